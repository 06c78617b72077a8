import type { Transport } from '@dcl/rpc'
import { transportOver } from '../../../platform/rpc-transport.js'
import { HostedScene } from '../hosted-scene.js'
import type { TickOutput } from '../runner.js'
import type { Order, Report } from './protocol.js'

/** The scenes of one thread. Returns the function that takes the kernel's orders. `onRun` names who runs, or 0. */
export function serveScenes(report: (report: Report) => void, onRun?: (id: number) => void): (order: Order) => void {
  const scenes = new Map<number, { scene: HostedScene; transport: Transport }>()

  return (order) => {
    const { id } = order
    const answer = (output: TickOutput): void => report({ id, type: 'output', output })

    if (order.type === 'start') {
      const transport = transportOver((bytes) => report({ id, type: 'rpc', bytes }))
      const scene = new HostedScene(order.spec, transport, (isRunning) => onRun?.(isRunning ? id : 0))
      scenes.set(id, { scene, transport })
      void scene.start().then(answer)
      return
    }

    const served = scenes.get(id)
    if (order.type === 'tick') void served?.scene.tick(order.input).then(answer)
    else if (order.type === 'call') void served?.scene.call(order.callId, order.name, order.args).then(answer)
    else if (order.type === 'rpc') served?.transport.emit('message', order.bytes)
    else if (scenes.delete(id)) served?.scene.close()
  }
}
