type EngineApi = Record<string, (args?: { eventId?: string }) => Promise<unknown>>

/**
 * The SDK calls `sendBatch` after every update of its engine. That call reaches the kernel only once the scene has
 * subscribed to an event. Returns whether it has been called.
 */
export function pollWhenSubscribed(module: object): () => boolean {
  const api = module as EngineApi
  const { subscribe, sendBatch } = api
  let isSubscribed = false
  let hasPolled = false
  api.subscribe = async (args) => {
    // Every scene with a MessageBus subscribes to `comms`, and its room is empty.
    isSubscribed ||= args?.eventId !== 'comms'
    return subscribe?.(args)
  }
  api.sendBatch = async () => {
    hasPolled = true
    return isSubscribed ? sendBatch?.() : { events: [] }
  }
  return () => hasPolled
}
