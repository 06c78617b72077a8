import { engine } from '@dcl/sdk/ecs'
import { requestEntities, type Share } from 'scenelink/scene'

declare const require: (name: '~system/EngineApi') => { crdtSendToRenderer(request: { data: Uint8Array }): unknown }

const kept: Uint8Array[] = []

const everyTick = (action: (share: Share) => void) => (share: Share) => engine.addSystem(() => action(share))

/** What the scene `rogue` does on an order, until it is reloaded. */
export const MISDEEDS: Record<string, (share: Share) => void> = {
  throws: everyTick(() => {
    throw new Error(`On purpose, at ${Math.random()}`)
  }),
  floods: everyTick((share) => {
    for (let count = 0; count < 1200; count++) console.log('flood', count)
    for (let count = 0; count < 10; count++) requestEntities({ scene: `nobody ${Math.random()}` }).catch(() => {})
    for (let count = 0; count < 50; count++) share.send('noise', 'x'.repeat(500))
  }),
  'sends bad bytes': everyTick(() => {
    const data = Uint8Array.from({ length: 200 }, () => Math.random() * 256)
    require('~system/EngineApi').crdtSendToRenderer({ data })
  }),
  loops: everyTick(() => {
    for (;;);
  }),
  allocates: everyTick(() => {
    for (;;) kept.push(new Uint8Array(2 ** 20).fill(1))
  }),
}
