/** A scene that fails on each frame must not fill the memory with its reports. */
const MOST_REPORTS = 100

const reported = new Set<string>()

/** Writes a fault to the explorer's console, once. */
export function report(fault: unknown): void {
  const text = `scenelink: ${(fault as Error)?.message ?? fault}`
  if (reported.has(text) || reported.size >= MOST_REPORTS) return
  reported.add(text)
  console.error(text)
}
