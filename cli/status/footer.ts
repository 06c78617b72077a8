/** These keep a terminal from wrapping a line, even if it draws a character wider than we measured. */
const WRAP_OFF = '\x1b[?7l'
const WRAP_ON = '\x1b[?7h'
const ERASE_REST_OF_LINE = '\x1b[K'
const ERASE_BELOW = '\x1b[J'
const cursorUp = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : '')

/**
 * Lines that stay below all that is printed. The cursor rests on the first of them and no mode stays set, so they can be
 * erased whole after a resize has wrapped them, and a process that is killed leaves a terminal that works.
 */
export class Footer {
  private lines: readonly string[] = []
  private isDrawn = false
  private redraw: NodeJS.Immediate | undefined

  constructor(private readonly stream: NodeJS.WriteStream) {}

  show(lines: readonly string[]): void {
    this.lines = lines
    this.draw()
  }

  /** Erases the footer, and draws it again below whatever is printed in this turn of the event loop. */
  lift(): void {
    this.erase()
    this.redraw ??= setImmediate(() => this.draw())
  }

  erase(): void {
    clearImmediate(this.redraw)
    this.redraw = undefined
    if (this.isDrawn) this.stream.write(`\r${ERASE_BELOW}`)
    this.isDrawn = false
  }

  private draw(): void {
    const { lines } = this
    const body = lines.join(`${ERASE_REST_OF_LINE}\n`)
    this.stream.write(`\r${WRAP_OFF}${body}${ERASE_BELOW}${WRAP_ON}${cursorUp(lines.length - 1)}\r`)
    this.isDrawn = true
  }
}
