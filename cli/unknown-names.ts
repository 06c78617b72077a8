import type { OpenKernel } from '../kernel/kernel.js'
import { say } from './terminal.js'

/** By then the other kernels of a world are known. */
const PATIENCE_MS = 10_000

/** Warns once of each name in a share's `with` that no scene has had: after a while, or when the result is called. */
export function watchSharedNames({ world, membership }: OpenKernel): () => void {
  const known = new Set<string>()
  world.events.on('scene', ({ name }) => known.add(name))

  function check(): void {
    const all = [...world.scenes.values(), ...(membership?.scenes ?? [])].map(({ name }) => name)
    for (const name of [...all, ...world.starts.names]) known.add(name)
    for (const {
      name: owner,
      owner: { shares },
    } of world.scenes.values()) {
      for (const name of shares.open.flatMap(({ scenes = [] }) => [...scenes])) {
        if (known.has(name) || name.startsWith('@')) continue
        known.add(name)
        say(`${owner} shares with "${name}", but no scene of that name has been loaded. Is it misspelt?`, {
          level: 'warning',
        })
      }
    }
  }

  const timer = setInterval(check, PATIENCE_MS).unref()
  return () => {
    clearInterval(timer)
    check()
  }
}
