// The reader's side of the timings contract. It is bundled into the guest, so it may import nothing of the host.
import { type Lease, TIMINGS_VERSION, type TimingsContract } from '../../scenes/contract/timings.js'

/** What the kernel asks of a scene after a tick. `read` also takes a lease, if there is none. */
export type TimingsOrder = 'read' | 'release'

/** It comes from inside the sandbox, so each part is checked again. Neither is there if the scene offers no timings. */
export interface TimingsAnswer {
  totals?: unknown
  mismatch?: unknown
}

/** The longest keys of a full snapshot take half of this. */
export const MAX_ANSWER_BYTES = 6 * 1024 * 1024
export const TOO_LARGE: TimingsAnswer = { mismatch: "its library's snapshot is too large, or is no plain data" }

const MEMBERS = ['requestRecording', 'snapshot'] as const
const REBUILD = 'Build the scene again with this version of scenelink'

/** Why an offer is not the contract. It reads descriptors, so nothing of an offer runs before its shape is known. */
function mismatchOf(offer: unknown): string | undefined {
  if (typeof offer !== 'object' || offer === null) return 'what its library offers is not an object'
  const version = Object.getOwnPropertyDescriptor(offer, 'version')
  if (!version) return `its library's offer has no "version". ${REBUILD}`
  if (!Number.isInteger(version.value)) return `its library's "version" is not a plain whole number`
  if (version.value !== TIMINGS_VERSION) {
    const fix = version.value > TIMINGS_VERSION ? 'Update scenelink' : REBUILD
    return `its library offers version ${version.value}, and this kernel reads version ${TIMINGS_VERSION}. ${fix}`
  }
  for (const name of MEMBERS) {
    const member = Object.getOwnPropertyDescriptor(offer, name)
    if (!member) return `its library's offer has no "${name}"`
    if (typeof member.value !== 'function') return `its library's "${name}" is not a plain function`
  }
  return undefined
}

/** Carries out the kernel's orders on what a scene has offered. */
export class TimingsBinding {
  private lease: Lease | undefined

  constructor(
    private readonly offer: unknown,
    private readonly now: () => number,
  ) {}

  obey(order: TimingsOrder): TimingsAnswer {
    try {
      if (order === 'read') return this.read()
      const { lease } = this
      this.lease = undefined
      lease?.release()
      return {}
    } catch (error) {
      return { mismatch: `its library threw ${error}` }
    }
  }

  private read(): TimingsAnswer {
    const contract = this.offer as TimingsContract
    if (!this.lease) {
      const mismatch = mismatchOf(contract)
      if (mismatch) return { mismatch }
      const lease = contract.requestRecording(this.now)
      if (typeof lease?.release !== 'function') return { mismatch: `its library's lease has no "release" function` }
      this.lease = lease
    }
    return { totals: contract.snapshot() ?? null }
  }
}
