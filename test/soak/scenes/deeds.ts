let counts: Record<string, number> = {}

/** Counts what a scene does, so that a run in which something never happened can fail. */
export const deeds = {
  note(deed: string): void {
    counts[deed] = (counts[deed] ?? 0) + 1
  },
  take(): Record<string, number> {
    const taken = counts
    counts = {}
    return taken
  },
}

export const chance = (probability: number): boolean => Math.random() < probability
export const pick = <T>(items: readonly T[]): T => items[Math.floor(Math.random() * items.length)] as T
export const somewhere = () => ({ x: Math.random() * 16, y: Math.random() * 16, z: Math.random() * 16 })
