import type { Change, Engine, Place } from '../engine.js'

interface Records {
  head: number
  readonly areas: Map<string, Map<string, Uint8Array>>
}

/** Keeps records for as long as the kernel runs. */
export class MemoryEngine implements Engine {
  readonly name = 'memory'
  readonly base = '/'
  readonly isAtomic = true
  private readonly all = new Map<string, Records>()

  async scenes(): Promise<string[]> {
    return [...this.all.keys()]
  }

  async head(scene: string): Promise<number> {
    return this.all.get(scene)?.head ?? 0
  }

  async sizeOf(scene: string): Promise<number> {
    const areas = [...(this.all.get(scene)?.areas.values() ?? [])]
    return areas.flatMap((area) => [...area]).reduce((sum, [key, value]) => sum + key.length + value.length, 0)
  }

  async areas(scene: string): Promise<string[]> {
    return [...(this.all.get(scene)?.areas ?? [])].flatMap(([name, { size }]) => (size > 0 ? name : []))
  }

  async get(scene: string, { area, key }: Place): Promise<Uint8Array | undefined> {
    return this.all.get(scene)?.areas.get(area)?.get(key)
  }

  async entries(scene: string, area: string): Promise<[string, Uint8Array][]> {
    return [...(this.all.get(scene)?.areas.get(area) ?? [])]
  }

  async write(scene: string, head: number, changes: readonly Change[]): Promise<number | undefined> {
    const records: Records = this.all.get(scene) ?? { head: 0, areas: new Map() }
    if (records.head !== head) return undefined
    this.all.set(scene, records)
    for (const { area, key, value } of changes) {
      const values = records.areas.get(area) ?? new Map<string, Uint8Array>()
      records.areas.set(area, values)
      if (value) values.set(key, new Uint8Array(value))
      else values.delete(key)
    }
    return ++records.head
  }

  async close(): Promise<void> {}
}
