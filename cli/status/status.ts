import { every, systemClock } from '../../platform/clock.js'
import { isLive, say, setFooter } from '../terminal.js'
import { Footer } from './footer.js'
import { type Line, render } from './layout.js'

const REFRESH_MS = 500
const SUMMARY_MS = 30_000
/** For a terminal that does not tell its size. */
const USUAL = { columns: 80, rows: 24 }
/** The most of the window that the status may take from the log. */
const SHARE_OF_ROWS = 2 / 3

export interface View {
  /** Called twice a second. */
  sample(): void
  /** Only the first `height` lines are shown. */
  lines(width: number, height: number): Line[]
  /** The status as one log line, for when there is no live display, with the same numbers as fields for a JSON log. */
  summary(): [text: string, figures: object]
}

/** Shows a view below the log in a terminal, and elsewhere as a line of the log now and then, until `signal`. */
export function showStatus(view: View, signal: AbortSignal): void {
  if (signal.aborted) return
  const stops = [every(systemClock, REFRESH_MS, () => view.sample())]
  view.sample()
  stops.push(isLive() ? showLive(view) : every(systemClock, SUMMARY_MS, () => summarize(view)))
  for (const stop of stops) signal.addEventListener('abort', stop)
}

function summarize(view: View): void {
  const [text, figures] = view.summary()
  say(text, { event: 'status', ...figures })
}

function showLive(view: View): () => void {
  const { stdout } = process
  const footer = new Footer(stdout)
  const erase = (): void => footer.erase()

  function refresh(): void {
    // The last column stays empty, because erasing the rest of a full line would take its last character.
    const width = (stdout.columns || USUAL.columns) - 1
    const height = Math.max(1, Math.floor((stdout.rows || USUAL.rows) * SHARE_OF_ROWS))
    const lines = view.lines(width, height).slice(0, height)
    footer.show(lines.map((line) => render(line, width, stdout.hasColors())))
  }

  const stopRefreshing = every(systemClock, REFRESH_MS, refresh)
  stdout.on('resize', refresh)
  // A crash is printed at the cursor, so the footer has to go first.
  process.on('exit', erase).on('uncaughtExceptionMonitor', erase)
  setFooter(footer)
  refresh()
  return () => {
    stopRefreshing()
    stdout.off('resize', refresh)
    process.off('exit', erase).off('uncaughtExceptionMonitor', erase)
    setFooter(undefined)
    erase()
  }
}
