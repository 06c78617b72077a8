import { existsSync } from 'node:fs'
import { resolve, sep } from 'node:path'
import { watch } from 'chokidar'
import { MEDIA } from '../kernel/loading/media.js'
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
  const folders = new Set(paths.map((path) => resolve(path)))
  const timers = new Map<string, NodeJS.Timeout>()
  const inputsOf = (folder: string): readonly string[] => world.sceneIn(folder)?.hosted?.definition.inputs ?? []
  const broken = new Set([...folders].filter((folder) => !world.sceneIn(folder)))

  const isIgnored = (path: string): boolean => /[\\/](node_modules|\.git|\.scenelink)$/.test(path)
  const watcher = watch([...folders, ...[...folders].flatMap(inputsOf)], { ignoreInitial: true, ignored: isIgnored })

  async function refresh(folder: string): Promise<void> {
    const scene = world.sceneIn(folder)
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

  /** The system's watch ends with a folder, so one that is gone is looked for until it is back. */
  function awaitReturn(folder: string): void {
    if (!existsSync(folder)) {
      whenQuiet(`return of ${folder}`, () => awaitReturn(folder))
      return
    }
    const paths = [folder, ...inputsOf(folder)]
    broken.add(folder)
    watcher.unwatch(paths).add(paths)
    whenQuiet(folder, () => refresh(folder))
  }

  /** Follows the scenes that an operator loads and unloads. */
  world.events.on('scene', ({ name, status }) => {
    const { folder } = world.scenes.get(name)?.hosted?.definition ?? {}
    if (folder && !folders.has(folder)) watcher.add([folder, ...inputsOf(folder)])
    if (folder) folders.add(folder)
    if (status !== 'unloaded') return
    const failed = world.loadFailures.all.map((failure) => failure.folder)
    for (const it of folders) if (!world.sceneIn(it) && !failed.includes(it)) folders.delete(it)
  })
  watcher.on('unlinkDir', (path) => folders.has(path) && awaitReturn(path))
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
