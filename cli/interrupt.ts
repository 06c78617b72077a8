/** npm forwards a Ctrl-C that the terminal has already delivered, so a second SIGINT within this time is ignored. */
const ECHO_MS = 1000

/** The first Ctrl-C calls `stop`, and SIGTERM `terminate`. A second of either ends the process at once. */
export function onInterrupt(stop: () => void, terminate = stop): void {
  process.once('SIGTERM', terminate)
  process.once('SIGINT', () => {
    const ignore = (): void => {}
    process.on('SIGINT', ignore)
    setTimeout(() => process.off('SIGINT', ignore), ECHO_MS).unref()
    stop()
  })
}
