import { once } from 'node:events'
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { connectRenderer } from 'scenelink/renderer'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import { listening, statusOfUpgrade } from './kernels.js'

test('a page of another site is refused by its Origin, and by its Host', async () => {
  const { url, port } = (await listening([])).endpoint
  expect(await statusOfUpgrade(url, {})).toBe(101)
  expect(await statusOfUpgrade(url, { origin: `http://127.0.0.1:${port}` })).toBe(101)
  expect(await statusOfUpgrade(url, { origin: `http://localhost:${port}`, host: `localhost:${port}` })).toBe(101)
  for (const origin of ['https://site.example', 'null', `http://127.0.0.1:${port + 1}`])
    expect(await statusOfUpgrade(url, { origin })).toBe(403)
  for (const host of [`site.example:${port}`, `127.0.0.1.example:${port}`])
    expect(await statusOfUpgrade(url, { origin: `http://${host}`, host })).toBe(403)
})

test('a token has to be the same, and is required off loopback', async () => {
  const { kernel, connect } = await listening([], { token: 'sesame' })
  await expect(connect()).rejects.toThrow('The token is missing or wrong.')
  await expect(connect({ token: 'sesam' })).rejects.toThrow('The token is missing or wrong.')
  expect((await connect({ token: 'sesame' })).scenes).toHaveLength(1)
  await expect(kernel.listen({ host: '0.0.0.0', port: 0 })).rejects.toThrow('so it needs a token')
})

test('a port in use, a bad address and a bad wallet are named', async () => {
  const { kernel, endpoint, connect } = await listening([])
  await expect(kernel.listen({ port: endpoint.port })).rejects.toThrow(`Port ${endpoint.port} on 127.0.0.1 is in use.`)
  await expect(connectRenderer('localhost')).rejects.toThrow('"localhost" is no address of a kernel.')
  await expect(connect({ player: 'me' })).rejects.toThrow('"player" must be a wallet address')
})

test('a renderer past the limit is refused', async () => {
  const { endpoint, connect } = await listening([], { limits: { renderers: 1 } })
  await connect()
  expect(await statusOfUpgrade(endpoint.url, {})).toBe(503)
  await expect(connect()).rejects.toThrow('its limit "renderers" is reached')
})

test.each([
  ['text', 'hello'],
  ['noise', Buffer.from([255, 255, 255, 255, 255, 1])],
  ['nothing', Buffer.alloc(0)],
])('a frame of %s ends that connection and no other', async (_name, frame) => {
  const { endpoint, connect } = await listening([])
  const other = await connect()
  const socket = new WebSocket(endpoint.url)
  await once(socket, 'open')
  socket.send(frame)
  await once(socket, 'close')
  expect(await other.pull()).toMatchObject([{ scene: 'avatars' }])
})

test("readFile stays inside the scene's folder", async () => {
  const root = await mkdtemp(join(tmpdir(), 'scenelink-'))
  onTestFinished(() => rm(root, { recursive: true }))
  const folder = join(root, 'shop')
  await mkdir(join(folder, 'models'), { recursive: true })
  await writeFile(join(folder, 'scene.json'), JSON.stringify({ main: 'index.ts' }))
  await writeFile(join(folder, 'index.ts'), 'export function main() {}')
  await writeFile(join(folder, 'models/a.glb'), 'glTF')
  await writeFile(join(root, 'secret'), 'secret')
  await symlink(join(root, 'secret'), join(folder, 'link'))
  const connection = await (await listening([folder])).connect()

  expect(Buffer.from(await connection.readFile('shop', 'models\\a.glb')).toString()).toBe('glTF')
  const outside = ['../secret', 'models/../../secret', '..\\secret', 'link']
  for (const path of outside) await expect(connection.readFile('shop', path)).rejects.toThrow('outside the scene')
  const missing = [join(root, 'secret'), 'models', 'a\0b']
  for (const path of missing) await expect(connection.readFile('shop', path)).rejects.toThrow('There is no file')
  const found = await connection.findFiles('shop', ['models/a.glb', ...outside, ...missing])
  expect(found).toEqual([true, ...Array(7).fill(false)])
})
