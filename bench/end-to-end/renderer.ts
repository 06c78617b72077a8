// The renderer stub over a WebSocket, at 60 frames a second.
import { components, connectRenderer, createRendererStub } from 'scenelink/renderer'
import { every, systemClock } from '../../platform/clock.js'
import type { Sighting } from './sightings.js'

export interface Renderer {
  /** The renderer's sightings since the last call. */
  take(): Sighting[]
}

const FRAME_MS = 1000 / 60

export async function startRenderer(url: string, timed: string[]): Promise<Renderer> {
  const stub = createRendererStub(await connectRenderer(url), { drive: false })
  await stub.update(0)
  const avatars = stub.scene('avatars')
  const addresses = new Map<number, string>()
  for (const [entity, { address }] of avatars.getEntitiesWith(components.PlayerIdentityData)) {
    if (timed.includes(address)) addresses.set(entity, address)
  }

  const sightings: Sighting[] = []
  stub.onChange(({ scene, entities }) => {
    if (scene !== 'avatars') return
    for (const [entity, address] of addresses) {
      if (!entities.has(entity)) continue
      const { x, z } = avatars.get(entity, components.Transform).position
      sightings.push([address, x, z, systemClock.now()])
    }
  })

  let isInFrame = false
  every(systemClock, FRAME_MS, async () => {
    if (isInFrame) return
    isInFrame = true
    await stub.update(FRAME_MS / 1000)
    isInFrame = false
  })
  return { take: () => sightings.splice(0) }
}
