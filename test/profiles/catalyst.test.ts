import { CATALYST_API } from '@dcl/catalyst-api-specs'
import { Ajv } from 'ajv'
import { catalystProfiles } from 'scenelink'
import { components } from 'scenelink/testing'
import { expect, test } from 'vitest'
import { serveHttp } from '../http.js'
import { worldOf } from '../worlds.js'

const WALLET = `0x${'ab'.repeat(20)}`
const { paths, components: described } = CATALYST_API
const isProfile = new Ajv({ strict: false }).compile(described.schemas.profile)
const EXAMPLE = described.examples['200-profiles-id'].value

function operationOf({ method, url }) {
  const path = Object.keys(paths).find((template) =>
    new RegExp(`^${template.replace(/\{\w+\}/g, '[^/?]+')}$`).test(url),
  )
  return paths[path]?.[method.toLowerCase()]
}

/** A Catalyst that has only the published operation, and gives only what the published schema allows. */
function catalystWith(profile) {
  expect(isProfile(profile), JSON.stringify(isProfile.errors)).toBe(true)
  return serveHttp((request) => (operationOf(request)?.operationId === 'getAvatarDetails' ? [200, profile] : [400, {}]))
}

const ask = (url, address = WALLET) =>
  catalystProfiles(url)({ address, version: 1, signal: new AbortController().signal })

test("the API's own example dresses an avatar", async () => {
  const { url, requests } = await catalystWith(EXAMPLE)
  const world = await worldOf([], { hooks: { fetchProfile: catalystProfiles(url) } })
  const player = await world.join()
  const [{ name, version, avatar }] = EXAMPLE.avatars
  const shape = () => world.renderer.scene('avatars').get(player.entity, components.AvatarShape)

  player.announceProfile(version)
  await world.step(5)
  await expect.poll(() => world.step().then(shape), { timeout: 60_000 }).toMatchObject({ name })

  const { bodyShape, wearables, skin, hair, eyes } = avatar
  expect(shape()).toMatchObject({
    bodyShape,
    wearables,
    skinColor: skin.color,
    hairColor: hair.color,
    eyeColor: eyes.color,
  })
  expect(requests.map((request) => request.url)).toEqual([`/lambdas/profiles/${player.address}`])
})

test.each(['', '/', '/lambdas', '/lambdas/'])('the address may end in "%s"', async (ending) => {
  const { url } = await catalystWith(EXAMPLE)

  expect(await ask(url + ending)).toMatchObject({ name: EXAMPLE.avatars[0].name })
})

test('emotes come in the order of their slots', async () => {
  const emotes = [{ slot: 4, urn: 'clap' }, { slot: 0, urn: 'wave' }, { slot: 2 }]
  const { url } = await catalystWith({ avatars: [{ avatar: { emotes } }] })

  expect((await ask(url)).emotes).toEqual(['wave', 'clap'])
})

test('any one field may be missing, as the schema allows', async () => {
  function* without(value) {
    if (typeof value !== 'object') return
    for (const key of Object.keys(value)) {
      const put = (inner) => Object.assign(structuredClone(value), { [key]: inner })
      if (!Array.isArray(value)) yield put(undefined)
      for (const inner of without(value[key])) yield put(inner)
    }
  }
  const variants = [...without(EXAMPLE)].filter((variant) => isProfile(variant))
  const { url, requests } = await serveHttp(() => [200, variants[requests.length - 1]])

  expect(variants.length).toBeGreaterThan(30)
  for (const { avatars } of variants) expect((await ask(url))?.name).toBe(avatars?.[0].name)
})

test.each([
  [404, { error: 'Not Found' }],
  [200, { avatars: [], timestamp: 0 }],
])('a wallet without a profile has none: %i', async (...answer) => {
  expect(await ask((await serveHttp(() => answer)).url)).toBeUndefined()
})

test.each([
  [[503, 'busy'], 'status 503'],
  [[302, '', { location: '/elsewhere' }], 'status 302'],
  [[200, '<html>'], 'its answer is faulty'],
  [[200, { avatars: [{ name: 7 }] }], 'avatars.0.name is faulty'],
  [[200, ' '.repeat(300_000)], 'larger than 262144 bytes'],
])('a wrong answer is an error that says why', async (answer, message) => {
  await expect(ask((await serveHttp(() => answer)).url)).rejects.toThrow(message)
})

test('only a wallet is ever put into a path, and only an HTTP address is taken', async () => {
  const { url, requests } = await catalystWith(EXAMPLE)

  expect([await ask(url, '../status'), requests]).toEqual([undefined, []])
  expect(() => catalystProfiles('localhost')).toThrow('must be an http:// or https:// address')
})
