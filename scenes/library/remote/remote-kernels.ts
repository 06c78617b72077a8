import { engine } from '@dcl/ecs'
import { PARCEL_METRES } from '../../../pulse/protocol/parcels.js'
import { invalid } from '../../contract/errors.js'
import type { Link } from '../../contract/link.js'
import { parseKernelAddress } from '../../explorer/line.js'
import { detachedLink } from '../detached-link.js'
import type { Requester } from '../requester/requester.js'
import type { Mirror, RequestOptions } from '../requester/types.js'
import { remoteKernel } from './remote-kernel.js'

declare const require: (name: '~system/Runtime') => {
  getSceneInformation(request: object): Promise<{ metadataJson: string }>
}

/** By address. One connection carries all of a scene's mirrors of one kernel. */
const kernels = new Map<string, Promise<Requester>>()

/** This scene as far as the library needs it: `mapEntities` puts entities where they are in the world. */
async function ownScene(): Promise<Link['scene']> {
  const { metadataJson } = await require('~system/Runtime').getSceneInformation({})
  const [x = 0, z = 0] = String(JSON.parse(metadataJson).scene?.base ?? '0,0')
    .split(',')
    .map(Number)
  return { ...detachedLink().scene, origin: { x: x * PARCEL_METRES, y: 0, z: z * PARCEL_METRES } }
}

/** `requestEntities` with the option `kernel`. */
export async function requestRemotely({ kernel, ...options }: RequestOptions): Promise<Mirror> {
  const address = typeof kernel === 'string' ? parseKernelAddress(kernel) : undefined
  if (!address) {
    const given = JSON.stringify(kernel)
    throw invalid(`requestEntities(): "kernel" must be an address such as 'wss://play.example.org', not ${given}.`)
  }
  const key = `${address.scheme} ${address.name}`
  const remote =
    kernels.get(key) ?? ownScene().then((scene) => remoteKernel(address, scene, () => engine.componentsIter()))
  kernels.set(key, remote)
  return (await remote).request(options)
}
