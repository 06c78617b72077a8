import { createHash } from 'node:crypto'
import { Document, NodeIO } from '@gltf-transform/core'
import { createIdentity } from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { expect, onTestFinished, test } from 'vitest'
import { picture } from './picture.js'
import { room, talking } from './room.js'

const TAKING = room(`onUpload(({ kind, src }) => console.log(kind, src)); export const remove = removeUpload`)

function model() {
  const document = new Document()
  const positions = document.createAccessor().setBuffer(document.createBuffer()).setType('VEC3')
  const triangle = document
    .createPrimitive()
    .setAttribute('POSITION', positions.setArray(Float32Array.of(0, 0, 0, 1, 0, 0, 0, 1, 0)))
  document.createScene().addChild(document.createNode().setMesh(document.createMesh().addPrimitive(triangle)))
  return new NodeIO().writeBinary(document)
}

test('a file is stored by its hash, and players can read it until it is removed', async () => {
  const { world, players, ask } = await talking(TAKING, 1)
  const files = { png: Buffer.concat([picture(), Buffer.alloc(40_000)]), glb: await model() }
  const paths = Object.entries(files).map(
    ([type, it]) => `uploads/${createHash('sha256').update(it).digest('hex')}.${type}`,
  )
  expect([await ask(players[0].upload(files.png)), await ask(players[0].upload(files.glb))]).toEqual(paths)
  expect(world.scene('room').logs).toEqual([`picture ${paths[0]}`, `model ${paths[1]}`])

  await world.scene('room').reload()
  const reader = await connectAsPlayer(world.kernel, { identity: createIdentity({ clock: world.kernel.clock }) })
  onTestFinished(reader.close)
  expect(Buffer.from(await ask(reader.readFile('room', paths[0])))).toEqual(files.png)
  await world.scene('room').call('remove', paths[0])
  await world.step(3)
  await expect(reader.readFile('room', paths[0])).rejects.toThrow()
})

test('what is no picture or model, or too large, is refused, and the scene hears nothing', async () => {
  const limits = { uploadBytes: 2000, uploadedBytes: 1000, uploadsPerMinute: 7 }
  const { world, players, ask, refusals } = await talking(TAKING, 1, { limits })
  const upload = (content) => ask(players[0].upload(Buffer.from(content)))
  expect(await upload('<script>alert(1)</script>')).toMatch('it is no PNG')
  expect(await upload('<svg xmlns="http://www.w3.org/2000/svg"/>')).toMatch('it is no PNG')
  expect(await upload(picture(undefined, 30_000))).toMatch('30000 by 30000 pixels')
  expect(await upload((await model()).subarray(0, 60))).toMatch('the model cannot be used')
  expect(await upload(Buffer.alloc(2001))).toMatch('"uploadBytes"')
  expect(await upload(Buffer.concat([picture(), Buffer.alloc(1500)]))).toMatch('"uploadedBytes"')

  expect(refusals).toHaveLength(6)
  expect(world.scene('room').logs.filter((line) => line.includes('uploads/'))).toEqual([])
})

test('a scene without onUpload takes no file', async () => {
  const { players, ask } = await talking(room(), 1)
  expect(await ask(players[0].upload(picture()))).toMatch('the scene has no onUpload()')
})
