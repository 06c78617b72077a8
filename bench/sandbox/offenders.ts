// Scenes that would hurt a neighbour, each as the source of an `index.ts`.
import { components } from 'scenelink'

export interface Offence {
  /** Scenes that are loaded after the neighbour, by name. */
  scenes: Record<string, string>
  /** Their `scenelink` settings. */
  settings?: object
  /** The neighbour mirrors the scene `offender`, and reads nothing of it. */
  isMirrored?: boolean
  /** How many entities the neighbour offers for writing. */
  entities?: number
  /** Nothing reads the command's output while the neighbour is measured. */
  isUnread?: boolean
}

export const IMPORTS = `
import { engine, Transform, Tween } from '@dcl/sdk/ecs'
import { requestEntities, shareEntities } from 'scenelink/scene'
const link = require('~system/SceneCommunication')
const times = (count, action) => { for (let index = 0; index < count; index++) action(index) }
/** ADR-117 puts of four bytes, for each entity and component in turn. */
function puts(entities, ids) {
  const words = new Uint32Array(entities * ids.length * 7)
  for (let index = 0, at = 0; at < words.length; index++, at += 7) {
    words[at] = 28, words[at + 1] = 1, words[at + 2] = 512 + (index % entities)
    words[at + 3] = ids[Math.floor(index / entities)], words[at + 4] = 1, words[at + 5] = 4
  }
  return new Uint8Array(words.buffer)
}
`

const { Billboard, Material, MeshRenderer, NftShape, TextShape } = components
const FIVE = [Billboard, Material, MeshRenderer, NftShape, TextShape]

const onEachTick = (code: string, before = ''): string =>
  `export async function main() { ${before}; let tick = 0; engine.addSystem(() => { tick++; ${code} }) }`
const MIRROR = `const mirror = await requestEntities({ scene: 'neighbour', mode: 'write', timeoutMs: Infinity })`
const one = (offender: string, more: Omit<Offence, 'scenes'> = {}): Offence => ({ scenes: { offender }, ...more })

export const OFFENCES: Record<string, Offence> = {
  none: one(onEachTick('')),
  stacks: one(onEachTick(`console.log(new Error().stack.split('\\n')[1].repeat(900))`)),
  nesting: one(
    onEachTick(
      `link.pushEvents({ events: [{ event: { $case: 'message', message: { pairingId: 1, channel: 'chat', json } } }] })`,
      `${MIRROR}; const json = '['.repeat(32_000) + ']'.repeat(32_000)`,
    ),
  ),
  messages: one(
    onEachTick(
      `times(4, () => share.send('news', text))`,
      `const share = shareEntities({ components: [], channels: ['news'] }), text = 'x'.repeat(63_000)`,
    ),
    { isMirrored: true },
  ),
  snapshot: one(
    `export const main = () => link.push(puts(60_000, ${JSON.stringify(FIVE.map((it) => it.componentId))}))`,
    {
      settings: { share: [{ components: FIVE.map((it) => it.componentName) }] },
      isMirrored: true,
    },
  ),
  writes: one(
    onEachTick(
      `times(7900, (index) => (mirror.getComponent(Transform).getMutable(513 + index).position.x = tick))`,
      MIRROR,
    ),
    { entities: 7900 },
  ),
  pushes: one(
    onEachTick('link.push(bytes)', 'const bytes = puts(59_000, Array.from({ length: 10 }, (_, n) => 5000 + n))'),
  ),
  tweens: one(
    `export const main = () => times(3000, () => {
      const entity = engine.addEntity()
      Transform.create(entity)
      Tween.create(entity, { duration: 1e6, easingFunction: 0, mode: Tween.Mode.Move({ start: { x: 0, y: 0, z: 0 }, end: { x: 9, y: 0, z: 0 } }) })
    })`,
  ),
  'slow-ticks': one(onEachTick('for (const end = Date.now() + 1500; Date.now() < end; );'), {
    settings: { tickRate: 0.6 },
  }),
  'loading-loops': { scenes: { offender: 'for (;;);', second: 'for (;;);' } },
  'unread-log': one(onEachTick(`times(33, () => console.log(text))`, `const text = 'x'.repeat(16_000)`), {
    isUnread: true,
  }),
  mirrors: one(
    onEachTick(`times(40, () => requestEntities({ scene: 'neighbour' }).then((it) => it.close(), () => {}))`),
  ),
  calls: one(onEachTick(`times(4000, () => require('~system/EngineApi').crdtGetState({}).catch(() => {}))`)),
}
