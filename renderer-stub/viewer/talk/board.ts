import { standardKeymap } from '@codemirror/commands'
import { Compartment, EditorState, type Range } from '@codemirror/state'
import {
  Decoration,
  type DecorationSet,
  EditorView,
  keymap,
  placeholder,
  ViewPlugin,
  WidgetType,
} from '@codemirror/view'
import { yCollab, yUndoManagerKeymap } from 'y-codemirror.next'
import { sessionOf, type TextSession, Y } from '../../../scenes/library/text/index.js'
import type { Profile } from '../player/profile.js'

/** The attributes of rich text that the editor shows and sets. It keeps all others as they are. */
const FORMATS = { bold: 'Mod-b', italic: 'Mod-i' }
export type Format = keyof typeof FORMATS

const THEME = EditorView.theme(
  {
    '&': { height: '100%' },
    '&.cm-focused': { outline: 'none' },
    '.cm-scroller': { fontFamily: 'inherit', lineHeight: '1.7' },
    '.cm-content': { padding: '16px 8px' },
    '.bold': { fontWeight: '700' },
    '.italic': { fontStyle: 'italic' },
    '.selected': { background: 'color-mix(in srgb, var(--colour) 30%, transparent)' },
    '.caret': { position: 'relative', margin: '0 -1px', borderLeft: '2px solid var(--colour)' },
    '.caret::after': {
      content: 'attr(data-name)',
      position: 'absolute',
      bottom: '100%',
      left: '-2px',
      padding: '0 3px',
      background: 'var(--colour)',
      color: 'black',
      font: '600 9px / 11px sans-serif',
      whiteSpace: 'nowrap',
    },
  },
  { dark: true },
)

class Caret extends WidgetType {
  constructor(
    private readonly name: string,
    private readonly style: string,
  ) {
    super()
  }

  override eq(other: Caret): boolean {
    return other.name === this.name && other.style === this.style
  }

  toDOM(): HTMLElement {
    const caret = Object.assign(document.createElement('span'), { className: 'caret', style: this.style })
    caret.dataset.name = this.name
    return caret
  }
}

/** An editor of one shared text, with the other editors' cursors. */
export class Board {
  /** The editor is in a shadow root, where its styles need no `<style>`, which the page's policy would refuse. */
  readonly element = Object.assign(document.createElement('div'), { className: 'editor' })
  readonly session: TextSession
  private readonly view: EditorView
  private readonly editable = new Compartment()

  constructor(
    name: string,
    private readonly text: Y.Text,
    private readonly profileOf: (editor: string) => Required<Profile>,
  ) {
    const session = sessionOf(text)
    const undoManager = new Y.UndoManager(text)
    const root = this.element.attachShadow({ mode: 'open' })
    const formatKeys = Object.entries(FORMATS).map(([format, key]) => ({
      key,
      run: () => this.toggle(format as Format),
    }))
    this.session = session
    this.view = new EditorView({
      root,
      parent: root,
      doc: text.toString(),
      extensions: [
        // Any other line break would count as one character here and as two in the shared text.
        EditorState.lineSeparator.of('\n'),
        EditorView.clipboardInputFilter.of((pasted) => pasted.replace(/\r\n?/g, '\n')),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ 'aria-label': name }),
        placeholder('Nothing is written here yet.'),
        THEME,
        this.editable.of([]),
        keymap.of([...formatKeys, ...yUndoManagerKeymap, ...standardKeymap]),
        yCollab(text, null, { undoManager }),
        ViewPlugin.define(() => ({}), { decorations: () => this.decorations() }),
        EditorView.updateListener.of(({ selectionSet, focusChanged, view }) => {
          if (selectionSet || focusChanged) session.setCursor(view.hasFocus ? view.state.selection.main : null)
        }),
      ],
    })
    session.onReset(() => undoManager.clear())
    session.onChange(() => this.refresh())
    this.refresh()
  }

  /** Sets a format on the selection, or takes it off if the selection begins with it. */
  toggle(format: Format): boolean {
    const { from, to } = this.view.state.selection.main
    const isSet = this.runs().some((run) => run.from <= from && from < run.to && run.attributes[format])
    if (this.session.canEdit) this.text.format(from, to - from, { [format]: isSet ? null : true })
    this.view.focus()
    return true
  }

  /** Draws the cursors anew, with their editors' present names. */
  refresh(): void {
    this.view.dispatch({ effects: this.editable.reconfigure(EditorState.readOnly.of(!this.session.canEdit)) })
  }

  close(): void {
    this.view.destroy()
  }

  private runs(): { from: number; to: number; attributes: Record<string, unknown> }[] {
    let to = 0
    return (this.text.toDelta() as { insert: string; attributes?: Record<string, unknown> }[]).map(
      ({ insert, attributes = {} }) => {
        to += insert.length
        return { from: to - insert.length, to, attributes }
      },
    )
  }

  private decorations(): DecorationSet {
    const ranges: Range<Decoration>[] = []
    for (const { from, to, attributes } of this.runs())
      for (const format of Object.keys(FORMATS))
        if (attributes[format] && to > from) ranges.push(Decoration.mark({ class: format }).range(from, to))
    for (const [editor, { anchor, head }] of this.session.cursors()) {
      const { name, colour } = this.profileOf(editor)
      const style = `--colour: ${colour}`
      ranges.push(Decoration.widget({ widget: new Caret(name, style), side: 1 }).range(head))
      const mark = Decoration.mark({ class: 'selected', attributes: { style } })
      if (anchor !== head) ranges.push(mark.range(Math.min(anchor, head), Math.max(anchor, head)))
    }
    return Decoration.set(ranges, true)
  }
}
