import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { createTestWorld } from 'scenelink/testing'

/** The SDK waits 5 s for other players before it calls a lone player's state in sync. */
const WAIT_TICKS = 160

async function start(context) {
  const world = await createTestWorld({ scenes: [join(import.meta.dirname, 'tiles')], seed: 1 })
  context.after(() => world.close())
  const players = [await world.join(), await world.join()]
  await world.step(WAIT_TICKS)
  return { world, players }
}

const tilesOf = (player) =>
  player
    .scene('tiles')
    .getEntitiesWith('core::PointerEvents')
    .map(([tile]) => tile)

test('players on a bad network agree with one who comes late', async (context) => {
  const { world, players } = await start(context)
  const [first, second] = players
  first.network.delay(50, 400)
  second.network.disconnect()

  first.scene('tiles').click(tilesOf(first)[0])
  await world.settle()
  second.network.reconnect()
  const late = await world.join()
  await world.settle()

  assert.deepEqual(world.scene('tiles').differences(), [])
  assert.equal((await late.scene('tiles').call('owners'))[0], first.address)
})

test('everybody hears who has won', async (context) => {
  const { world, players } = await start(context)
  const [first, second] = players

  for (const tile of tilesOf(first)) first.scene('tiles').click(tile)
  await world.settle()

  assert.deepEqual(first.scene('tiles').logs, ['You have won'])
  assert.deepEqual(second.scene('tiles').logs, [`${first.address} has won`])
})
