// The scene of the fault tests. Each trader owns moving entities, and mirrors, writes to and messages the other two.
// It prints all that it applies and is told, and holds still while a scene named "hush" is in the world.
import { engine, Schemas, Transform } from '@dcl/sdk/ecs'
import { requestEntities, shareEntities, watchScenes } from 'scenelink/scene'

const NAMES = ['a', 'b', 'c']
const Tally = engine.defineComponent('test::Tally', { id: Schemas.String })
const Knock = engine.defineValueSetComponentFromSchema(
  'test::Knock',
  Schemas.Map({ life: Schemas.Int, n: Schemas.Int }),
  {
    timestampFunction: ({ n }) => n,
    maxElements: 100,
  },
)

const note = (type, fields) => console.log(JSON.stringify({ type, ...fields }))
const rowsOf = (source) =>
  [Transform, Tally].map((it) =>
    [...source.getEntitiesWith(it)]
      .filter(([entity]) => entity >= 512)
      .map(([entity, value]) => `${entity}=${value.id ?? value.position.x}`)
      .sort(),
  )

export function trade(self) {
  const life = Math.floor(Math.random() * 2 ** 30)
  // One entity for each trader to hold and write.
  const slots = NAMES.map(() => engine.addEntity())
  for (const slot of slots) Tally.create(slot)
  const movers = Array.from({ length: 8 }, () => engine.addEntity())
  const mirrors = new Map()
  let isHushed = false
  let unanswered = 0
  let n = 0

  const share = shareEntities({
    components: [Transform, Tally, Knock],
    writable: [Tally],
    channels: ['chat'],
    guard({ value }) {
      note('applied', { id: `write ${value.id}` })
      return value
    },
  })
  share.onMessage('chat', (id) => note('applied', { id }))
  share.onOwnership((entity, holder) => note('holder', { slot: NAMES[slots.indexOf(entity)], holder }))
  watchScenes(({ name, loaded }) => {
    if (name === 'hush') isHushed = loaded
  })

  for (const owner of NAMES.filter((name) => name !== self)) {
    requestEntities({ scene: owner, mode: 'write', timeoutMs: Infinity }).then((mirror) => {
      const onStatus = (status) => {
        note('status', { owner, status })
        if (status === 'live') mirror.takeOwnership(slots[NAMES.indexOf(self)])
      }
      mirrors.set(owner, mirror)
      mirror.onStatus(onStatus)
      mirror.getComponent(Knock).onChange((_, knock) => knock && note('knock', { owner, ...knock }))
      onStatus('live')
    })
  }

  function act() {
    n++
    engine.removeEntity(movers.shift())
    movers.push(engine.addEntity())
    for (const mover of movers) Transform.createOrReplace(mover, { position: { x: n, y: 0, z: 0 } })
    Knock.addValue(slots[0], { life, n })
    for (const [owner, mirror] of mirrors) {
      const xs = new Set([...mirror.getEntitiesWith(Transform)].map(([, { position }]) => position.x))
      if (xs.size > 1) note('torn', { owner })
      const id = `${self} ${life} ${owner} ${n}`
      mirror.getComponent(Tally).getMutable(slots[NAMES.indexOf(self)]).id = id
      unanswered++
      mirror.send('chat', id).then((ok) => {
        unanswered--
        note('receipt', { id, owner, ok })
      })
    }
  }

  let ticks = 0
  engine.addSystem(() => {
    if (!isHushed) act()
    else if (++ticks % 5 === 0) {
      const live = [...mirrors].filter(([, { status }]) => status === 'live')
      note('state', {
        own: rowsOf(engine),
        mirrors: Object.fromEntries(live.map(([name, it]) => [name, rowsOf(it)])),
        unanswered,
      })
    }
  })
}
