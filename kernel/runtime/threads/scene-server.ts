import type { Transport } from '@dcl/rpc'
import { transportOver } from '../../../platform/rpc-transport.js'
import { HostedScene } from '../hosted-scene.js'
import type { TickOutput } from '../runner.js'
import type { WorkerReply, WorkerRequest } from './protocol.js'

export interface ServerListener {
  /** Gets the id of the scene whose code is running on this thread, or 0. */
  onRun?(id: number): void
  /** Gets the id of a scene when this thread starts on a message to or from its process. */
  onWork?(id: number): void
}

/** Hosts a thread's scenes, and returns the handler of requests. */
export function serveScenes(
  reply: (reply: WorkerReply) => void,
  { onRun, onWork }: ServerListener,
): (request: WorkerRequest) => void {
  const scenes = new Map<number, { scene: HostedScene; transport: Transport }>()

  return (request) => {
    const { id } = request
    const answer = (output: TickOutput): void => reply({ id, type: 'output', output })

    if (request.type === 'start') {
      const transport = transportOver((bytes) => reply({ id, type: 'rpc', bytes }))
      const scene = new HostedScene(request.spec, transport, {
        onRun: (isRunning) => onRun?.(isRunning ? id : 0),
        onWork: () => onWork?.(id),
      })
      scenes.set(id, { scene, transport })
      void scene.start().then(answer)
      return
    }

    const served = scenes.get(id)
    if (request.type === 'tick') void served?.scene.tick(request.input).then(answer)
    else if (request.type === 'call') void served?.scene.call(request.callId, request.name, request.args).then(answer)
    else if (request.type === 'rpc') served?.transport.emit('message', request.bytes)
    else if (scenes.delete(id)) served?.scene.close()
  }
}
