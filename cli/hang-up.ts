import { resolve } from 'node:path'
import type { World } from '../kernel/world/world.js'
import { complain, say } from './terminal.js'

/**
 * On SIGHUP, reloads the scenes whose files have changed and those that are stopped, loads the listed folders that are
 * not loaded, and unloads those that are listed no more. Returns a function that stops listening.
 */
export function reloadOnHangUp(
  world: World,
  listFolders: () => string[],
  load: (folder: string) => Promise<{ name: string }>,
): () => void {
  const list = (): string[] => listFolders().map((folder) => resolve(folder))
  let listed = list()
  let working = Promise.resolve()

  async function refresh(): Promise<void> {
    const former = listed
    listed = list()
    const done: string[] = []
    const attempt = (task: () => Promise<string | false>): Promise<unknown> =>
      task().then(
        (what) => what && done.push(what),
        ({ message }) => world.isClosed || complain(message),
      )
    const isDropped = (folder = ''): boolean => former.includes(folder) && !listed.includes(folder)

    for (const { scene, folder } of world.loadFailures.all) if (isDropped(folder)) world.loadFailures.forget(scene)
    for (const { name, hosted } of [...world.scenes.values()]) {
      if (isDropped(hosted?.definition.folder)) await attempt(() => world.unload(name).then(() => `unloaded ${name}`))
      else if (hosted) await attempt(async () => (await world.reloadIfChanged(name)) && `reloaded ${name}`)
    }
    for (const folder of listed)
      if (!world.sceneIn(folder)) await attempt(async () => `loaded ${(await load(folder)).name}`)
    say(`SIGHUP: ${done.join(', ') || 'no scene was changed'}`)
  }

  function onHangUp(): void {
    working = working.then(refresh).catch(({ message }) => complain(message))
  }
  process.on('SIGHUP', onHangUp)
  return () => void process.off('SIGHUP', onHangUp)
}
