/** npm passes a Ctrl-C on to a command that has already had it from the terminal, so one this soon is the same one. */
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
