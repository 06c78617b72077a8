// @module-tag slow
import { createKernel } from 'scenelink'
import { expect, onTestFinished, test } from 'vitest'
import { scenelink } from '../command.js'
import { scene, worldOf } from '../worlds.js'
import { samplesOf, statusOf } from './samples.js'

const idle = (name: string) => ({ name, bundle: 'exports.onUpdate = () => {}' })

async function listening(where = {}) {
  const kernel = createKernel({ threads: 0 })
  onTestFinished(() => kernel.close())
  return { kernel, ...(await kernel.listen({ port: 0, ...where })) }
}

test('scenes, players, mirrors and refusals are counted', async () => {
  const world = await worldOf([
    scene(
      'gate',
      `const door = engine.addEntity()
      Transform.create(door)
      shareEntities({ components: [Transform], writable: [Transform], guard: () => null })`,
    ),
    scene(
      'lever',
      `export async function main() {
        requestEntities({ scene: 'later' })
        await requestEntities({ scene: 'nowhere', timeoutMs: 1 }).catch(() => {})
        const gate = await requestEntities({ scene: 'gate', mode: 'write' })
        for (const [door] of gate.getEntitiesWith(Transform)) gate.getComponent(Transform).getMutable(door).position.x = 1
      }`,
    ),
  ])
  await world.join()
  await world.step(15)

  const { value } = samplesOf(await world.kernel.metrics())

  expect(value('scenelink_scenes', { status: 'running' })).toBe(3)
  expect(value('scenelink_players')).toBe(1)
  expect(['waiting', 'live', 'stale'].map((status) => value('scenelink_mirrors', { status }))).toEqual([1, 1, 0])
  expect(value('scenelink_refused_requests_total', { code: 'unknown-scene' })).toBe(1)
  expect(value('scenelink_mirror_refused_writes_total', { requester: 'lever', owner: 'gate' })).toBe(1)
  // One Transform in ADR-117 is 24 bytes of header and 44 of value.
  expect(value('scenelink_scene_pushed_bytes_total', { scene: 'gate' })).toBe(68)
  expect(value('scenelink_mirror_bytes_total', { requester: 'lever', owner: 'gate' })).toBeGreaterThanOrEqual(68)
  const { ticks } = world.kernel.scenes.find(({ name }) => name === 'gate')
  expect(value('scenelink_scene_tick_seconds_count', { scene: 'gate' })).toBe(ticks)
  expect(value('scenelink_scene_tick_seconds_bucket', { scene: 'gate', le: '+Inf' })).toBe(ticks)
})

test('a scene that had to be stopped shows', async () => {
  const { kernel } = await listening()
  await kernel.load({ name: 'deep', bundle: 'exports.onUpdate = function again() { again() }' })
  await kernel.step()

  const { value } = samplesOf(await kernel.metrics())

  expect([value('scenelink_scenes', { status: 'stopped' }), value('scenelink_scene_stops_total')]).toEqual([1, 1])
})

test('past 100 scenes the rest are one series, and no tick is lost', async () => {
  const { kernel } = await listening()
  for (let at = 0; at < 110; at++) await kernel.load(idle(`scene ${at}`))
  await kernel.step(2)

  const { all, value } = samplesOf(await kernel.metrics())

  expect([all('scenelink_scene_tick_seconds_count').length, all('scenelink_scene_entities').length]).toEqual([101, 101])
  expect(value('scenelink_scene_tick_seconds_count', { scene: 'other' })).toBe(2 * 11)
  expect(value('scenelink_scene_tick_seconds_count')).toBe(2 * 111)
})

test('/metrics is closed to other sites, and off loopback to all without the token', async () => {
  const local = await listening()
  const response = await fetch(`http://127.0.0.1:${local.port}/metrics`)
  expect(response.headers.get('content-type')).toBe('text/plain; version=0.0.4; charset=utf-8')
  expect(samplesOf(await response.text()).value('scenelink_scenes')).toBe(1)
  expect(await statusOf(local.port, '/metrics', { origin: 'https://site.example' })).toBe(403)
  expect(await statusOf(local.port, '/metrics', { host: `site.example:${local.port}` })).toBe(403)

  const { port } = await listening({ host: '0.0.0.0', token: 'sesame' })
  expect([await statusOf(port, '/metrics'), await statusOf(port, '/health')]).toEqual([401, 200])
  expect(await statusOf(port, '/metrics', { authorization: 'Bearer sesame' })).toBe(200)
})

test("the commands' tokens guard /metrics, on an embedded Pulse too", async () => {
  const run = scenelink(['run', 'scenes/examples/gate', '--port', '0', '--threads', '0', '--token', 'sesame'])
  const pulse = scenelink(['pulse', '--port', '0'], { env: { SCENELINK_PULSE_METRICS_TOKEN: 'sesame' } })
  const found = [run.printed(/hosting.*127\.0\.0\.1:(\d+)/), run.printed(/Pulse.*:(\d+)\n/), pulse.printed(/:(\d+)\n/)]

  for (const [, port] of await Promise.all(found)) {
    expect(await statusOf(Number(port), '/metrics')).toBe(401)
    expect(await statusOf(Number(port), '/metrics', { authorization: 'Bearer sesame' })).toBe(200)
  }
})
