import { styleText } from 'node:util'
import stringWidth from 'string-width'
import { printable } from '../terminal.js'

export type Style = 'bold' | 'dim' | 'cyan' | 'yellow' | 'red'
/** Text becomes escape sequences only in `render`, so nothing that a scene wrote can be taken for one. */
export type Span = string | { text: string; style: Style | undefined }
export type Line = readonly Span[]

export interface Column<Row> {
  title: string
  /** A column of figures has a fixed width, so that the table does not jitter. */
  width: number
  /** In a narrow window, the column of the lowest rank is dropped first. */
  rank: number
  cell(row: Row): Span
}

const GAP = '  '
const LABEL_WIDTH = 9
const SEPARATOR: Span = { text: ' · ', style: 'dim' }
/** Text is cut to this length before it is measured, which is slow. No window is wider. */
const LONGEST_TEXT = 1000
const graphemes = new Intl.Segmenter()

export const styled = (style: Style | undefined, text: string): Span => ({ text, style })

export const textOf = (span: Span): string =>
  printable((typeof span === 'string' ? span : span.text).slice(0, LONGEST_TEXT)).replaceAll('\t', ' ')
const styleOf = (span: Span): Style | undefined => (typeof span === 'string' ? undefined : span.style)
const measure = (text: string): number => (/^[ -~·─]*$/.test(text) ? text.length : stringWidth(text))

const widthOf = (line: Line): number => line.reduce((width: number, span) => width + measure(textOf(span)), 0)

function truncate(line: Line, width: number): Line {
  if (widthOf(line) <= width) return line
  const kept: Span[] = []
  let left = width - 1
  for (const span of line) {
    let text = ''
    for (const { segment } of graphemes.segment(textOf(span))) {
      left -= measure(segment)
      if (left < 0) return [...kept, styled(styleOf(span), width > 0 ? `${text}…` : '')]
      text += segment
    }
    kept.push(styled(styleOf(span), text))
  }
  return kept
}

function padding(line: Line, width: number): string {
  return ' '.repeat(Math.max(0, width - widthOf(line)))
}

export function render(line: Line, width: number, hasColours: boolean): string {
  const paint = (span: Span): string => {
    const style = hasColours && styleOf(span)
    return style ? styleText(style, textOf(span)) : textOf(span)
  }
  return truncate(line, width).map(paint).join('')
}

/** A rule with a name and as many of the facts as fit. */
export function heading(name: string, facts: readonly string[], width: number): Line {
  const line: Span[] = [styled('dim', '── '), styled('bold', name)]
  for (const fact of facts) if (widthOf([...line, SEPARATOR, fact]) < width) line.push(SEPARATOR, fact)
  return [...line, styled('dim', ` ${'─'.repeat(Math.max(0, width - widthOf(line) - 1))}`)]
}

/** Items after a label, on as many lines as they take. */
export function flow(label: string, items: readonly Span[], width: number): Line[] {
  const lines: Span[][] = []
  for (const item of items) {
    const last = lines.at(-1)
    if (last && widthOf([...last, SEPARATOR, item]) <= width) last.push(SEPARATOR, item)
    else lines.push([styled('dim', (last ? '' : label).padEnd(LABEL_WIDTH)), item])
  }
  return lines
}

/** A name, the figures that fit, and a note for each row. Figures give way to the notes, up to half of the width. */
export function table<Row>(
  rows: readonly Row[],
  parts: { titles: [name: string, note: string]; name(row: Row): Span; figures: Column<Row>[]; note(row: Row): Line },
  width: number,
): Line[] {
  const names = [[styled('dim', parts.titles[0])], ...rows.map((row) => [parts.name(row)])]
  const notes = [[styled('dim', parts.titles[1])], ...rows.map(parts.note)]
  const nameWidth = Math.min(Math.max(...names.map(widthOf)), Math.floor(width / 3))
  let left = width - nameWidth - GAP.length - Math.min(Math.max(...notes.map(widthOf)), Math.floor(width / 2))
  const fitting = parts.figures
    .toSorted((a, b) => b.rank - a.rank)
    .filter((column) => {
      left -= column.width + GAP.length
      return left >= 0
    })
  const figures = parts.figures.filter((column) => fitting.includes(column))

  return names.map((whole, at) => {
    const name = truncate(whole, nameWidth)
    const cells = figures.flatMap((column) => {
      const cell = at === 0 ? styled('dim', column.title) : column.cell(rows[at - 1] as Row)
      return [GAP + padding([cell], column.width), cell]
    })
    return [...name, padding(name, nameWidth), ...cells, GAP, ...(notes[at] ?? [])]
  })
}
