import { resolve, sep } from 'node:path'
import { watch } from 'chokidar'
import { MEDIA } from '../kernel/loading/media.js'
import type { Scene } from '../kernel/world/scene.js'
import type { World } from '../kernel/world/world.js'
import { complain, say } from './terminal.js'

/** A reload waits this long after the last change, since editors and bundlers write in several steps. */
const QUIET_MS = 100

/**
 * Reloads a scene when one of its inputs changes, or a broken scene on any change, and tells the realm of changed
 * media. Returns a function that stops.
 */
export async function watchFolders(
  world: World,
  paths: readonly string[],
  load: (folder: string) => Promise<{ name: string }>,
): Promise<() => Promise<void>> {
  const folders = paths.map((path) => resolve(path))
  const timers = new Map<string, NodeJS.Timeout>()
  const sceneIn = (folder: string): Scene | undefined =>
    [...world.scenes.values()].find((it) => it.hosted?.definition.folder === folder)
  const inputsOf = (folder: string): readonly string[] => sceneIn(folder)?.hosted?.definition.inputs ?? []
  const broken = new Set(folders.filter((folder) => !sceneIn(folder)))

  const isIgnored = (path: string): boolean => /[\\/](node_modules|\.git|\.scenelink)$/.test(path)
  const watcher = watch([...folders, ...folders.flatMap(inputsOf)], { ignoreInitial: true, ignored: isIgnored })

  async function refresh(folder: string): Promise<void> {
    const scene = sceneIn(folder)
    try {
      const { name } = await (scene ? world.reload(scene.name) : load(folder))
      broken.delete(folder)
      watcher.add([...inputsOf(folder)])
      say(`reloaded ${name}`)
    } catch (error) {
      broken.add(folder)
      if (!world.isClosed) complain((error as Error).message)
    }
  }

  function whenQuiet(subject: string, act: () => void): void {
    clearTimeout(timers.get(subject))
    timers.set(subject, setTimeout(act, QUIET_MS))
  }

  watcher.on('error', (error) => complain(`Files cannot be watched: ${(error as Error).message}`))
  watcher.on('all', (_event, path) => {
    for (const folder of folders) {
      const isInside = path.startsWith(folder + sep)
      if (isInside && MEDIA.test(path)) whenQuiet(`media of ${folder}`, () => world.events.emit('media', folder))
      if (inputsOf(folder).includes(path) || (isInside && broken.has(folder))) whenQuiet(folder, () => refresh(folder))
    }
  })
  await new Promise<void>((ready) => watcher.once('ready', ready))
  say('watching for changes')

  return () => {
    for (const timer of timers.values()) clearTimeout(timer)
    return watcher.close()
  }
}
