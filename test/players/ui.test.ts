// @module-tag slow
import { describe, expect, test } from 'vitest'
import { SANDBOXES } from '../runtime/probe.js'
import { IN, scene, worldOf } from '../worlds.js'

const IMPORTS = `
  import ReactEcs, { Button, Dropdown, Input, Label, ReactEcsRenderer, UiEntity } from '@dcl/sdk/react-ecs'
  import { uiFor } from 'scenelink/scene/ui'
`

const COUNTER = `
  function Counter({ player }) {
    const [count, setCount] = ReactEcs.useState(0)
    ReactEcs.useEffect(() => {
      console.log('mount', player)
      return () => console.log('unmount', player)
    }, [])
    return <Button value={player + ' ' + count} onMouseDown={() => setCount(count + 1)} />
  }
  export const stop = uiFor((player) => <Counter player={player} />)
`

const textsIn = (view): string[] =>
  view
    .getEntitiesWith('core::UiText')
    .map(([, { value }]) => value)
    .sort()
const texts = (player) => textsIn(player.scene('game'))
const first = (player, component: string) => player.scene('game').getEntitiesWith(component)[0][0]
const press = (player) => player.scene('game').click(first(player, 'core::PointerEvents'))

const PARCEL = { base: '0,0', parcels: ['0,0'] }

async function joined(source: string, options = {}, more = {}) {
  const world = await worldOf([scene('game', IMPORTS + source, { ...PARCEL, ...more })], options)
  const [ada, bob] = [await world.join(), await world.join()]
  await world.settle()
  return { world, ada, bob, game: world.scene('game') }
}

describe.each(SANDBOXES)('in $sandbox', ({ chosen }) => {
  test('each player has their own UI and state, beside the UI for all', async () => {
    const shared = `ReactEcsRenderer.setUiRenderer(() => <Label value="all" />)`
    const { world, ada, bob } = await joined(COUNTER + shared, chosen)

    for (const player of [ada, bob, ada]) press(player)
    await world.settle()

    expect(texts(ada)).toEqual([`${ada.address} 2`, 'all'])
    expect(texts(bob)).toEqual([`${bob.address} 1`, 'all'])
  })

  test('actingPlayer() is right in onMouseDown, onChange and onSubmit', async () => {
    const source = `
      const log = (what) => (value) => console.log(what, actingPlayer(), value ?? '-')
      export const main = () => uiFor(() => (
        <UiEntity>
          <Button value="Go" onMouseDown={log('down')} />
          <Input onChange={log('change')} onSubmit={log('submit')} />
          <Dropdown options={['a', 'b']} onChange={log('choose')} />
        </UiEntity>
      ))`
    const { world, game, ada, bob } = await joined(source, chosen)

    for (const player of [ada, bob]) {
      press(player)
      player.scene('game').type(first(player, 'core::UiInput'), 'hi')
      player.scene('game').select(first(player, 'core::UiDropdown'), 1)
    }
    await world.settle()

    const linesOf = ({ address }) =>
      ['down % -', 'change % hi', 'submit % hi', 'choose % 1'].map((it) => it.replace('%', address))
    expect([...game.logs].sort()).toEqual([ada, bob].flatMap(linesOf).sort())
  })
})

test("a player's UI is unmounted and its entities are freed when they leave, and starts afresh when they are back", async () => {
  const { world, game, ada, bob } = await joined(COUNTER)
  const { position } = world.scene('avatars').get(bob.entity, 'core::Transform')
  press(bob)
  await world.settle()

  bob.teleport({ x: 900, y: 0, z: 900 })
  await world.settle()
  expect(game.logs.at(-1)).toBe(`unmount ${bob.address}`)
  expect(game.getEntitiesWith('core::UiTransform')).toEqual(ada.scene('game').getEntitiesWith('core::UiTransform'))

  bob.teleport(position)
  await world.settle()
  expect(texts(bob)).toEqual([`${bob.address} 0`])
})

test('a player who leaves is gone at once, without the wait for a lost connection', async () => {
  const { world, game, ada } = await joined(COUNTER)

  ada.leave()
  await world.step(2)

  expect(game.logs.at(-1)).toBe(`unmount ${ada.address}`)
})

test('several calls add up, a late one reaches those who are here, and each ends by itself', async () => {
  const late = `export const add = () => void uiFor(() => <Label value="late" />)`
  const { world, game, ada, bob } = await joined(COUNTER + late)

  await game.call('add')
  await world.settle()
  expect(texts(ada)).toEqual([`${ada.address} 0`, 'late'])

  await game.call('stop')
  const cy = await world.join()
  await world.settle()
  expect([ada, bob, cy].map(texts)).toEqual([['late'], ['late'], ['late']])
  expect(game.logs.slice(2)).toEqual([`unmount ${ada.address}`, `unmount ${bob.address}`])
})

test('a UI can end itself in the middle of a render', async () => {
  const { world, game, ada } = await joined(`
    let isOver = false
    const stop = uiFor(() => {
      if (isOver) stop()
      return <Button value="Close" onMouseDown={() => (isOver = true)} />
    })`)

  press(ada)
  await world.settle()

  expect(game.getEntitiesWith('core::UiTransform')).toEqual([])
})

test("no entity of a player's UI reaches another in any tick, whether a render, a click or an effect makes it", async () => {
  const world = await worldOf([
    scene(
      'game',
      `${IMPORTS}
      function Churn({ player }) {
        const [key, setKey] = ReactEcs.useState(0)
        ReactEcs.useEffect(() => { if (key % 3) setKey(key + 1) }, [key])
        return <Button key={key} value={player} onMouseDown={() => setKey(key + 1)} />
      }
      let owner
      uiFor((player) => (owner ??= player) === player && <Churn player={player} />, { screenInset: 'none' })`,
    ),
  ])
  const [ada, bob] = [await world.join(), await world.join()]
  const [adas, bobs] = [new Set(), new Set()]

  for (let tick = 0; tick < 30; tick++) {
    if (tick % 6 === 1 && tick < 24) press(ada)
    if (tick === 25) ada.leave()
    await world.step()
    for (const entity of ada.scene('game').entities()) if (entity >= 512) adas.add(entity)
    for (const entity of bob.scene('game').entities()) if (entity >= 512) bobs.add(entity)
  }

  expect(adas.size).toBeGreaterThan(4)
  expect([...bobs]).toEqual([])
})

describe('the screen', () => {
  const canvas = (width: number, height: number, more = {}) => ({
    canvas: { width, height, devicePixelRatio: 1, ...more },
  })
  const widths = (player) => {
    const labels = player.scene('game').getEntitiesWith('core::UiText', 'core::UiTransform')
    return Object.fromEntries(labels.map(([, { value }, { width }]) => [value, width]))
  }

  test("sizes follow each player's own canvas and each call's options, and leave the UI for all alone", async () => {
    const { world, ada, bob } = await joined(`
      const box = (name, width) => <Label value={name} uiTransform={{ width }} />
      uiFor(() => box('scaled', 100), { virtualWidth: 1000, virtualHeight: 500 })
      uiFor(() => box('unscaled', 100), { virtualWidth: 0, virtualHeight: 0 })
      uiFor(() => <>{box('vw', '10vw')}{box('read', ecs.UiCanvasInformation.getOrNull(engine.RootEntity)?.height)}</>,
        { virtualWidth: 0, virtualHeight: 0 })
      uiFor(() => box('default', 960))
      ReactEcsRenderer.setUiRenderer(() => box('all', 100), { virtualWidth: 0, virtualHeight: 0 })`)

    ada.setViewpoint(canvas(2000, 1500))
    bob.setViewpoint(canvas(500, 400))
    await world.settle()

    expect(widths(ada)).toEqual({ scaled: 200, unscaled: 100, vw: 200, read: 1500, default: 1000, all: 100 })
    expect(widths(bob)).toEqual({ scaled: 50, unscaled: 100, vw: 50, read: 400, default: 250, all: 100 })
  })

  test("one player's notch moves no other's UI", async () => {
    const { world, ada, bob } = await joined(COUNTER)
    const top = (player) =>
      player
        .scene('game')
        .getEntitiesWith('core::UiTransform')
        .find(([, { parent }]) => !parent)[1].positionTop

    ada.setViewpoint(canvas(1920, 1080, { screenInsetArea: { top: 40, left: 0, right: 0, bottom: 0 } }))
    await world.settle()

    expect([ada, bob].map(top)).toEqual([40, 0])
  })
})

test("one player's render error costs no other, is logged, leaves no entity, and the UI comes back", async () => {
  const source = `
    const setters = new Map()
    let broken
    function Fragile({ player, round }) {
      if (player === broken) throw new Error('no HUD')
      return <Label value={'round ' + round} />
    }
    uiFor((player) => {
      const [round, setRound] = ReactEcs.useState(0)
      setters.set(player, setRound)
      return <><Label key={round} value="title" /><Fragile player={player} round={round} /></>
    })
    export function breakFor(player) {
      broken = player
      for (const setRound of setters.values()) setRound(1)
    }
    export const repair = () => void (broken = undefined)`
  const { world, game, ada, bob } = await joined(source, { allowErrors: true })

  await game.call('breakFor', ada.address)
  await world.step(100)
  expect(texts(bob)).toEqual(['round 1', 'title'])
  expect(game.getEntitiesWith('core::UiTransform')).toEqual(bob.scene('game').getEntitiesWith('core::UiTransform'))
  expect(game.logs.join()).toContain('Error: no HUD')

  await game.call('repair')
  await world.until(() => texts(ada).length > 0)
  expect(texts(ada)).toEqual(['round 0', 'title'])
})

test('a render error fails a test, as any error of a scene does', async () => {
  await expect(joined(`uiFor(() => <Label value={null.name} />)`)).rejects.toThrow(/TypeError/)
})

test("a clean-up that throws does not keep a player's entities, or stop the others' UIs", async () => {
  const source = `${COUNTER}
    uiFor(() => {
      ReactEcs.useEffect(() => () => { throw new Error('no clean-up') }, [])
      return <Label value="untidy" />
    })`
  const { world, game, ada, bob } = await joined(source, { allowErrors: true })

  ada.leave()
  press(bob)
  await world.settle()

  expect(textsIn(game)).toEqual([`${bob.address} 1`, 'untidy'])
  expect(game.logs.join()).toContain('Error: no clean-up')
})

test('an element in place of a function is refused', async () => {
  await expect(joined(`uiFor(<Label value="" />)`)).rejects.toThrow('uiFor() takes a function')
})

test('in a scene without player entities, each player still has a UI', async () => {
  const { ada } = await joined(COUNTER, {}, { scenelink: { players: false } })

  expect(texts(ada)).toEqual([`${ada.address} 0`])
})

test('UIs with an input field come and go without filling the memory of a scene', async () => {
  const source = `
    let stop
    engine.addSystem(() => {
      stop?.()
      stop = uiFor(() => <Input onChange={() => {}} />)
    })`
  const limits = { memoryBytes: 16 * 2 ** 20 }
  const world = await worldOf([scene('game', IMPORTS + source)], { ...IN.wasm, limits })
  const ada = await world.join()

  await world.step(300)

  expect(ada.scene('game').getEntitiesWith('core::UiInput')).toHaveLength(1)
})

test('a button or a field under display: none takes no input', async () => {
  const { world, ada } = await joined(`uiFor(() => (
    <UiEntity uiTransform={{ display: 'none' }}>
      <Button value="Win" onMouseDown={() => console.log('won')} />
      <Input onSubmit={() => console.log('typed')} />
    </UiEntity>
  ))`)

  press(ada)
  ada.scene('game').type(first(ada, 'core::UiInput'), 'text')
  await world.settle()

  expect(ada.refusals).toEqual(Array(2).fill("the entity is in a part of the UI whose display is 'none'"))
  expect(world.scene('game').logs.join()).not.toMatch(/won|typed/)
})
