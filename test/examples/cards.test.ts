import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createIdentity } from 'scenelink/pulse'
import { createTestWorld } from 'scenelink/testing'
import { expect, onTestFinished, test } from 'vitest'
import { folderWith } from '../command.js'

const EXAMPLES = join(import.meta.dirname, '../../scenes/examples')
const keyOf = (index: number) => String(index + 1).repeat(64)

const hud = (player): string[] =>
  player
    .scene('cards')
    .getEntitiesWith('core::UiText')
    .map(([, { value }]) => value)
const hand = (player) => hud(player).flatMap((text) => /^Play (\d+)$/.exec(text)?.slice(1).map(Number) ?? [])
const onTable = (player) =>
  player
    .scene('cards')
    .getEntitiesWith('core::TextShape')
    .map(([, { text }]) => Number(text))
const sorted = (values: number[]) => [...values].sort((a, b) => a - b)

async function table(names: unknown[], folder = join(EXAMPLES, 'cards'), data?: string) {
  const world = await createTestWorld({ scenes: [folder], data })
  onTestFinished(() => world.close())
  const players = []
  for (const [index, name] of names.entries())
    players.push(await world.join({ presence: { name }, privateKey: keyOf(index) }))
  await world.settle()

  async function press(player, text: string) {
    const view = player.scene('cards')
    expect(hud(player)).toContain(text)
    view.click(view.getEntitiesWith('core::UiText').find(([, { value }]) => value === text)[0])
    await world.settle()
  }
  async function deal() {
    for (const player of players) await press(player, 'Sit down')
    await press(players[0], 'Deal')
    return players.map(hand)
  }
  return { world, players, press, deal }
}

test('a click on the table seats that player, and moves nobody else', async () => {
  const { world, players } = await table(['Ada', 'Bob'])
  const [ada, bob] = players

  ada.scene('cards').click(ada.scene('cards').getEntitiesWith('core::MeshCollider')[0][0])
  await world.settle()

  expect(hud(ada)).toEqual(expect.arrayContaining(['Ada: 0', 'Your score: 0', 'Waiting for another player']))
  expect(hud(bob).toSorted()).toEqual(['Ada: 0', 'Highest card wins the trick', 'Sit down'])
  expect(JSON.stringify(ada.actions)).toMatch(/movePlayerTo.*"z":8\.5/)
  expect(bob.actions).toEqual([])
})

test('a card stays hidden until all have played, and the highest scores', async () => {
  const { world, players, press, deal } = await table(['Ada', 'Bob'])
  const [ada, bob] = players
  const [adas, bobs] = await deal()
  expect(new Set([...adas, ...bobs]).size).toBe(6)
  expect(players.map(onTable).map(sorted)).toEqual([adas, bobs].map(sorted))

  await press(ada, `Play ${adas[0]}`)
  expect(hud(bob)).toContain('Ada: 0 (played)')
  expect(sorted(onTable(bob))).toEqual(sorted(bobs))

  const faces = bob.scene('cards').getEntitiesWith('core::TextShape', 'core::Transform')
  bob.scene('cards').click(faces.find(([, { text }]) => text === String(bobs[0]))[2].parent)
  await world.settle()
  const [winner, loser] = adas[0] > bobs[0] ? [ada, bob] : [bob, ada]
  expect(sorted(onTable(bob))).toEqual(sorted([adas[0], ...bobs]))
  expect(hud(winner)).toContain('Your score: 1')
  expect(hud(loser)).toContain('Your score: 0')
  expect(hud(loser)).toContain(`${winner === ada ? 'Ada' : 'Bob'} wins the trick with ${Math.max(adas[0], bobs[0])}`)
})

test('a round is played by HUD alone, and the next can be dealt', async () => {
  const { players, press, deal } = await table(['Ada', 'Bob'])
  const [adas, bobs] = await deal()

  for (const [trick, value] of adas.entries()) {
    await press(players[0], `Play ${value}`)
    await press(players[1], `Play ${bobs[trick]}`)
  }
  await press(players[1], 'Deal')

  const won = adas.filter((value, trick) => value > bobs[trick]).length
  expect(hud(players[1])).toEqual(expect.arrayContaining([`Ada: ${won}`, `Bob: ${3 - won}`]))
  expect(players.map((player) => onTable(player).length)).toEqual([3, 3])
})

test('the leaderboard outlives a restart', async () => {
  const data = folderWith()
  const before = await table(['Ada', 'Bob'], undefined, data)
  const [[adas], [bobs]] = await before.deal()
  await before.press(before.players[0], `Play ${adas}`)
  await before.press(before.players[1], `Play ${bobs}`)
  await before.world.close()

  const { players } = await table(['Cy'], undefined, data)

  expect(hud(players[0])).toContain(`All time: ${adas > bobs ? 'Ada' : 'Bob'} 1`)
})

test('a trick does not wait for a player who has left, and a round ends with one player', async () => {
  const { world, players, press, deal } = await table(['Ada', 'Bob', 'Cy'])
  const [ada, bob, cy] = players
  const [adas, bobs] = await deal()
  await press(ada, `Play ${adas[0]}`)
  await press(bob, `Play ${bobs[0]}`)

  cy.leave()
  await world.settle()
  expect(sorted(onTable(ada))).toEqual(sorted([...adas, bobs[0]]))
  expect(hud(ada)).not.toContain('Cy: 0')

  await press(bob, 'Stand up')
  expect(hud(ada)).toContain('The round is over: too few players')
  expect(hand(ada)).toEqual([])
})

test('a fifth player watches, and a name is plain text or else the start of the wallet', async () => {
  const { players, press } = await table(['<b>Ada</b>', 7, ' ', 'D'.repeat(40), 'Eve'])

  for (const player of players.slice(0, 4)) await press(player, 'Sit down')

  const names = ['bAda/b', players[1].address.slice(0, 8), players[2].address.slice(0, 8), 'D'.repeat(16)]
  expect(hud(players[4])).toEqual(expect.arrayContaining([...names.map((name) => `${name}: 0`), 'The table is full']))
})

test('only the host of scene.json can kick, which frees the seat', async () => {
  const copy = mkdtempSync(join(tmpdir(), 'scenelink-cards-'))
  onTestFinished(() => rmSync(copy, { recursive: true }))
  cpSync(EXAMPLES, copy, { recursive: true })
  const manifest = join(copy, 'cards/scene.json')
  writeFileSync(
    manifest,
    readFileSync(manifest, 'utf8').replace(/0x\w+/, createIdentity({ privateKey: keyOf(0) }).address),
  )
  const { players, press, deal } = await table(['Ada', 'Bob'], join(copy, 'cards'))
  const [ada, bob] = players
  await deal()
  expect(hud(bob)).not.toContain('Kick Ada')

  await press(ada, 'Kick Bob')

  expect(hud(bob)).toEqual([])
  expect(hud(ada)).toContain('Waiting for another player')
})
