import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Document, NodeIO } from '@gltf-transform/core'
import { createKernel } from 'scenelink'
import { components, connectRenderer, createRendererStub } from 'scenelink/renderer'
import { cpuMicros, type Experiment } from '../trials.js'

const RAYS = 500
const FRAMES = 20
const SIZE = 16

const heightAt = (x: number, z: number): number => Math.sin(x) * Math.cos(z)

/** Rays from all over the parcel, which slant down and are cast again in each frame, since their parent moves. */
const SOURCE = `import { engine, GltfContainer, Raycast, Transform } from '@dcl/sdk/ecs'
  GltfContainer.create(engine.addEntity(), { src: 'hills.glb' })
  const rig = engine.addEntity()
  Transform.create(rig)
  for (let index = 0; index < ${RAYS}; index++) {
    const ray = engine.addEntity()
    Transform.create(ray, { parent: rig, position: { x: -2 - (index % 25) * 0.45, y: 3, z: 2 + index / 45 } })
    const direction = { $case: 'globalDirection', globalDirection: { x: 0.2, y: -1, z: 0.1 } }
    Raycast.create(ray, { direction, maxDistance: 20, queryType: 0, continuous: true })
  }
  let tick = 0
  engine.addSystem(() => (Transform.getMutable(rig).position.x = Math.sin(tick++) / 2))`

function hills(triangles: number): Promise<Uint8Array> {
  const cells = Math.round(Math.sqrt(triangles / 2))
  const side = cells + 1
  const points = Array.from({ length: side ** 2 }, (_, index) => {
    const [x = 0, z = 0] = [index % side, Math.floor(index / side)].map((it) => (it * SIZE) / cells)
    return [x, heightAt(x, z), z]
  })
  const corners = Array.from({ length: cells ** 2 }, (_, cell) =>
    [0, side, 1, 1, side, side + 1].map((step) => cell + Math.floor(cell / cells) + step),
  )
  const document = new Document()
  const buffer = document.createBuffer()
  const primitive = document
    .createPrimitive()
    .setAttribute(
      'POSITION',
      document.createAccessor('', buffer).setType('VEC3').setArray(new Float32Array(points.flat())),
    )
    .setIndices(document.createAccessor('', buffer).setArray(new Uint32Array(corners.flat())))
  const node = document.createNode('hills_collider').setMesh(document.createMesh().addPrimitive(primitive))
  document.createScene().addChild(node)
  return new NodeIO().writeBinary(document)
}

export async function raysAmong(triangles: number): Promise<Experiment> {
  const folder = mkdtempSync(join(tmpdir(), 'scenelink-rays-'))
  writeFileSync(join(folder, 'scene.json'), JSON.stringify({ main: 'index.ts', scene: { base: '0,0' } }))
  writeFileSync(join(folder, 'index.ts'), SOURCE)
  writeFileSync(join(folder, 'hills.glb'), await hills(triangles))
  const kernel = createKernel()
  const { name } = await kernel.load(folder)
  // The results stay in the stub, so that the kernel's part does not hide that of the rays.
  const connection = await connectRenderer(kernel)
  const stub = createRendererStub(Object.assign(connection, { push: async () => [] }))

  async function sample(): Promise<number> {
    let micros = 0
    for (let frame = 0; frame < FRAMES; frame++) {
      await kernel.step()
      const before = cpuMicros()
      await stub.update(1 / 30)
      micros += cpuMicros() - before
    }
    return micros / (FRAMES * RAYS)
  }

  for (let round = 0; round < 3; round++) await sample()
  return {
    sample,
    async finish() {
      const results = stub.scene(name).getEntitiesWith(components.RaycastResult)
      const onHills = results.filter(([, { hits }]) => {
        const { x = 0, y = Number.NaN, z = 0 } = hits[0]?.position ?? {}
        return Math.abs(y - heightAt(-x, z)) < 0.3
      })
      await kernel.close()
      rmSync(folder, { recursive: true })
      if (onHills.length !== RAYS) throw new Error(`Only ${onHills.length} of ${RAYS} rays hit the hills.`)
    },
  }
}
