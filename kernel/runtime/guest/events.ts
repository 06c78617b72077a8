import type { RoomEnd } from './room.js'

type EngineApi = Record<string, (args?: { eventId?: string }) => Promise<unknown>>

/**
 * The SDK calls `sendBatch` after every update of its engine. That call reaches the kernel only once the scene has
 * subscribed to an event other than its room's. Returns whether it has been called.
 */
export function pollWhenSubscribed(module: object, room: RoomEnd): () => boolean {
  const api = module as EngineApi
  const { subscribe, unsubscribe, sendBatch } = api
  let isSubscribed = false
  let hasPolled = false
  api.subscribe = async (args) => {
    if (args?.eventId === 'comms') room.wantsText = true
    else isSubscribed = true
    return subscribe?.(args)
  }
  api.unsubscribe = async (args) => {
    if (args?.eventId === 'comms') room.wantsText = false
    return unsubscribe?.(args)
  }
  api.sendBatch = async () => {
    hasPolled = true
    const batch = isSubscribed ? ((await sendBatch?.()) as { events: object[] }) : undefined
    return { events: [...(batch?.events ?? []), ...room.takeEvents()] }
  }
  return () => hasPolled
}
