// @module-tag slow
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { serveHttp } from '../http.js'
import { SANDBOXES } from '../runtime/probe.js'
import { scene, worldOf } from '../worlds.js'

const asking = (url, init = {}) =>
  scene(
    'game',
    `export const main = () => fetch('${url}', ${JSON.stringify(init)}).then(
      async (response) => console.log(response.status, await response.text()), (error) => console.log(error.message))`,
  )

describe.each(SANDBOXES)('in $sandbox', ({ chosen }) => {
  test.each([0, 1])('the test answers fetch for any host, through a redirect, with %i threads', async (threads) => {
    const fetch = async (request, name) =>
      request.url.endsWith('/old')
        ? Response.redirect('https://scores.test/new', 307)
        : Response.json([name, request.method, request.headers.get('x-a'), await request.text()], { status: 201 })
    const game = asking('https://scores.test/old', { method: 'PUT', headers: { 'x-a': 'b' }, body: 'é' })
    const world = await worldOf([game], { ...chosen, threads, fetch })

    await world.settle()

    expect(world.logs).toEqual(['[game] 201 ["game","PUT","b","é"]'])
  })
})

test('settle() waits for a server that is slower than the virtual clock', async () => {
  const server = await serveHttp(() => sleep(500, [200, 'late']))
  const world = await worldOf([asking(server.url)], { allowedHosts: [new URL(server.url).host] })

  await world.settle({ maxTicks: 20 })

  expect(world.logs).toEqual(['[game] 200 late'])
})

test.each([
  ['no answer leaves the request to the list of hosts', () => undefined, /may not reach scores\.test/],
  ['an error rejects the fetch', () => Promise.reject(new Error('offline')), /offline/],
  ['an answer of another type is named', () => 'text', /must give a Response/],
  ['a handler that never answers meets the limit', () => new Promise(() => {}), /networkMs/],
])('%s', async (_, fetch, message) => {
  const world = await worldOf([asking('https://scores.test/')], { fetch, limits: { networkMs: 300 } })

  await world.settle()

  expect(world.logs.at(-1)).toMatch(message)
})
