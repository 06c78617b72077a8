// @module-tag external
import { beforeEach, expect, test } from 'vitest'
import { serveHttp } from '../http.js'
import { BUILDER, glbOf, pngOf, stageWith, wavOf } from '../renderer/media.js'
import { eventually, needChromium, openViewer, spotsOf } from './browser.js'
import { playing } from './kernels.js'

beforeEach(needChromium)

const [RED, GREEN, BLUE, YELLOW] = [
  [255, 0, 0],
  [0, 255, 0],
  [0, 0, 255],
  [255, 255, 0],
]
/** A model's colours are lit, so they are found more loosely than an unlit box's. */
const LOOSELY = 70
const tile = (more: object, options = {}) => glbOf([{ name: 'tile', size: 3, ...more }], options)
const adding = (...entities: object[]) => BUILDER + entities.map((it) => `\nadd(${JSON.stringify(it)})`).join('')
const model = (src: string, x: number, more = {}) => ({
  GltfContainer: { src },
  Transform: { position: { x, y: 0.5, z: 8 } },
  ...more,
})
const hosted = (files: object, source: string) => playing([stageWith(files, source)])

test('models are drawn with their textures, compressed or not, and so is a textured box', async () => {
  const files = {
    'red.glb': await tile({ colour: [1, 0, 0] }, { compression: 'draco' }),
    'Green.glb': await tile({ image: pngOf(0, 255, 0) }, { compression: 'meshopt' }),
    'hidden.glb': await tile({ name: 'wall_collider', colour: [1, 1, 0] }),
    'blue.png': pngOf(0, 0, 255),
  }
  const texture = { tex: { $case: 'texture', texture: { src: 'blue.png' } } }
  const box = {
    Transform: { position: { x: 14, y: 1, z: 8 }, scale: { x: 2, y: 2, z: 2 } },
    MeshRenderer: { mesh: { $case: 'box', box: { uvs: [] } } },
    Material: { material: { $case: 'unlit', unlit: { texture } } },
  }
  const source = adding(model('red.glb', 2), model('green.glb', 6), model('hidden.glb', 10), box)
  const page = await openViewer((await hosted(files, source)).viewer)

  await eventually(() => spotsOf(page, [RED, GREEN, BLUE], LOOSELY)).not.toContain(null)
  const [red, green, blue, hidden] = await spotsOf(page, [RED, GREEN, BLUE, YELLOW], LOOSELY)
  expect([red.x < green.x, green.x < blue.x, hidden]).toEqual([true, true, null])

  const outline = [[0, 255, 128]]
  expect(await spotsOf(page, outline, 20)).toEqual([null])
  await page.getByLabel('Colliders').check()
  await eventually(() => spotsOf(page, outline, 20)).not.toContain(null)
})

test('an animation plays to its end and holds, on the play page', async () => {
  const files = {
    'lift.glb': await tile({ colour: [1, 0, 0], size: 1.5, isUpright: true }, { clips: { rise: 1 } }),
    'mark.glb': await tile({ colour: [0, 1, 0], size: 1.5, isUpright: true, at: [0, 2, 0] }),
  }
  const Animator = { states: [{ clip: 'rise', playing: true, loop: false }] }
  const source = `${adding(model('lift.glb', 6), model('mark.glb', 10))}
    set(512, { Animator: { states: [] } })
    onInput(() => set(512, { Animator: ${JSON.stringify(Animator)} }))`
  const page = await openViewer((await hosted(files, source)).page)
  const isAbove = () => spotsOf(page, [RED, GREEN], LOOSELY).then(([lift, mark]) => lift && mark && lift.y < mark.y)
  await eventually(isAbove).toBe(false)

  await page.locator('canvas').press('KeyE')

  await eventually(isAbove).toBe(true)
})

test('a bad model is a warning with its name, and none makes the page fetch anything', async () => {
  const requests = []
  const { url } = await serveHttp((request) => [200, String(requests.push(request.url))])
  const mesh = { primitives: [{ attributes: { POSITION: 0 } }] }
  const leak = {
    ...{ asset: { version: '2.0' }, scenes: [{ nodes: [0] }], scene: 0, nodes: [{ mesh: 0 }], meshes: [mesh] },
    accessors: [{ bufferView: 0, count: 3, type: 'VEC3', componentType: 5126 }],
    bufferViews: [{ buffer: 0, byteLength: 36 }],
    buffers: [{ uri: `${url}/a.bin`, byteLength: 36 }],
  }
  const files = { 'text.glb': '<b>no model</b>', 'leak.gltf': leak }
  const source = adding(model('text.glb', 2), model('leak.gltf', 6), model('none.glb', 10), model(`${url}/b.glb`, 14))
  const page = await openViewer((await hosted(files, source)).viewer)

  await page.getByText('4 warnings').click()

  const names = ['text.glb', 'leak.gltf', 'none.glb', 'b.glb']
  for (const name of names) await page.locator('details li', { hasText: `${name}" cannot be used` }).waitFor()
  expect(requests).toEqual([])
})

test('a sound plays after the first key, with its samples', async () => {
  const source = adding({
    Transform: { position: { x: 8, y: 1, z: 8 } },
    AudioSource: { audioClipUrl: 'bell.wav', playing: true, loop: true },
  })
  function listen() {
    const { connect } = AudioNode.prototype
    AudioNode.prototype.connect = function (to) {
      if (to instanceof AudioDestinationNode) window.heard = connect.call(this, new AnalyserNode(this.context))
      return connect.call(this, to)
    }
  }
  function loudness() {
    const samples = new Float32Array(512)
    window.heard?.getFloatTimeDomainData(samples)
    return Math.max(...samples)
  }
  const page = await openViewer((await hosted({ 'bell.wav': wavOf(1) }, source)).page, (it) => it.addInitScript(listen))
  await page.locator('.label.guest').waitFor({ state: 'attached' })

  await page.locator('canvas').press('KeyE')

  await eventually(() => page.evaluate(loudness)).toBeGreaterThan(0.1)
  await page.getByLabel('Sound').uncheck()
  await eventually(() => page.evaluate(loudness)).toBe(0)
})
