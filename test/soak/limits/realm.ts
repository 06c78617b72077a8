import { mkdir, writeFile } from 'node:fs/promises'
import { request } from 'node:http'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { WebSocket } from 'ws'
import { type Provocation, type Trial, times } from './trial.js'

const realmOf = async ({ kernel }: Trial): Promise<string> => (await kernel.listenForPlayers({ port: 0 })).page

/** Asks for active entities, and hears the answer. Without a body, the request never ends. */
function ask({ hear }: Trial, realm: string, body?: string): void {
  const asking = request(`${realm}content/entities/active`, { method: 'POST', agent: false }).on('error', () => {})
  asking.on('response', (response) => text(response).then(hear, () => {}))
  if (body === undefined) asking.flushHeaders()
  else asking.end(body)
}

const asking = (bodyOf: (amount: number) => string): Provocation => ({
  offer: async (trial, amount) => ask(trial, await realmOf(trial), bodyOf(amount)),
})

/** Opens connections a few at a time, since the kernel shares this thread. */
const crowding = (open: (trial: Trial, realm: string) => unknown, more: Partial<Provocation>): Provocation => ({
  async offer(trial, amount) {
    const realm = await realmOf(trial)
    for (let count = 0; count < amount; count += 50)
      await sleep(
        20,
        times(50, () => open(trial, realm)),
      )
  },
  ...more,
})

export const REALM = {
  realmFiles: {
    value: 1000,
    async offer(trial, amount) {
      await mkdir('many')
      await writeFile('many/scene.json', '{ "main": "index.js" }')
      await writeFile('many/index.js', 'exports.onUpdate = () => {}')
      for (let count = 0; count < amount; count++) await writeFile(`many/${count}.png`, '')
      await trial.kernel.load('many')
      trial.offeredAt = performance.now()
      await fetch(`${await realmOf(trial)}about`)
    },
  },
  realmRequests: crowding(ask, { value: 100 }),
  realmRequestsPerAddress: crowding(ask, { value: 100 }),
  realmRequestBytes: asking((amount) => ' '.repeat(amount)),
  realmPointers: {
    limits: { realmRequestBytes: 2 ** 21 },
    ...asking((amount) => JSON.stringify({ pointers: Array(amount).fill('0,0') })),
  },
  reloadSockets: crowding(
    ({ hear }, realm) => new WebSocket(realm).on('error', () => {}).on('close', (_, reason) => hear(String(reason))),
    { value: 100 },
  ),
} satisfies Record<string, Provocation>
