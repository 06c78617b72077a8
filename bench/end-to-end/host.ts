// A kernel in real time with a Pulse server in its process, wired as `scenelink run` wires them.
import { fileURLToPath } from 'node:url'
import { createKernel } from 'scenelink'
import { createIdentity, createPulseServer } from 'scenelink/pulse'
import { readThisProcess, type ServerReading } from '../pulse/servers.js'
import type { Sighting } from './sightings.js'

export interface Readers {
  trusted: boolean
  /** Whether each scene's own engine also gets the players, as it does by default. */
  players: boolean
}

export interface Host {
  urls(): { pulse: string; renderer: string }
  read(): ServerReading
  load(readers: Readers, timed: string[]): Promise<void>
  /** Unloads the scenes and returns each one's sightings. Throws unless each mirrored this many players. */
  unload(players: number): Promise<Sighting[][]>
}

export const SCENES = 10
const SOURCE = JSON.stringify(fileURLToPath(new URL('scene.ts', import.meta.url)))

const namesOf = (trusted: boolean): string[] =>
  Array.from({ length: SCENES }, (_, index) => `${trusted ? 'trusted' : 'sandboxed'}-${index}`)

export async function startHost(): Promise<Host> {
  const identity = createIdentity()
  const server = createPulseServer({ listeners: [identity.address] })
  const kernel = createKernel({
    // This process's CPU is what gets reported, and so the scenes run in it.
    sandbox: 'wasm',
    permissions: Object.fromEntries(namesOf(true).map((name) => [name, { trusted: true }])),
  })
  const urls = { pulse: (await server.listen({ port: 0 })).udpUrl, renderer: (await kernel.listen({ port: 0 })).url }
  const logs = new Map<string, string[]>()
  kernel.on('log', ({ scene, level, text }) => {
    if (level !== 'log') throw new Error(`${scene}: ${text}`)
    logs.get(scene)?.push(text)
  })
  await kernel.joinPulse({ server: server.dial, identity, area: 'island' })
  kernel.start()

  return {
    urls: () => urls,
    read: readThisProcess,
    async load({ trusted, players }, timed) {
      const source = `import { watch } from ${SOURCE}\nexport const main = () => watch(${JSON.stringify(timed)})`
      for (const name of namesOf(trusted)) {
        logs.set(name, [])
        await kernel.load({ name, source, scenelink: { players } })
      }
    },
    async unload(players) {
      for (const name of logs.keys()) await kernel.unload(name)
      const byScene = [...logs].map(([name, lines]) => {
        const ticks: { count: number; sightings: Sighting[] }[] = lines.map((line) => JSON.parse(line))
        if (ticks.some(({ count }) => count !== players)) throw new Error(`${name} did not mirror ${players} players.`)
        return ticks.flatMap(({ sightings }) => sightings)
      })
      logs.clear()
      return byScene
    },
  }
}
