import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** What each scene logs in its first tick. */
export const READY = 'has ticked'

const sourceOf = (index: number): string => `import { engine, Transform } from '@dcl/ecs'
const entity = engine.addEntity()
Transform.create(entity, { position: { x: 8, y: ${index}, z: 8 } })
let ticks = 0
engine.addSystem(() => {
  if (ticks++ === 0) console.log('${READY}')
  Transform.getMutable(entity).position.y = ticks
})
`

/** Makes a folder for a small scene on each parcel, and a compile cache of their own, for as long as `use` runs. */
export async function withScenes<T>(parcels: string[], use: (folders: string[]) => Promise<T>): Promise<T> {
  const root = await mkdtemp(join(tmpdir(), 'scenelink-bench-'))
  process.env.SCENELINK_CACHE = join(root, 'cache')
  try {
    const folders = parcels.map((_, index) => join(root, `scene-${index}`))
    for (const [index, folder] of folders.entries()) {
      await mkdir(folder)
      await writeFile(join(folder, 'index.ts'), sourceOf(index))
      await writeFile(join(folder, 'scene.json'), JSON.stringify({ main: 'index.ts', scene: { base: parcels[index] } }))
    }
    return await use(folders)
  } finally {
    delete process.env.SCENELINK_CACHE
    await rm(root, { recursive: true })
  }
}
