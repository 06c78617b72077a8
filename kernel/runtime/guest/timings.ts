// The reader's side of the timings contract.
import { type Lease, TIMINGS_VERSION, type TimingsContract } from '../../../scenes/contract/timings.js'
import { HOST_NOW } from '../bridge.js'
import { type TimingsAnswer, type TimingsRequest, TOO_LARGE } from '../timings.js'
import { globals, post } from './host.js'

const now = globals[HOST_NOW] as () => number
delete globals[HOST_NOW]
let offered: { contract: TimingsContract } | undefined
let lease: Lease | undefined

const MEMBERS = ['requestRecording', 'snapshot'] as const
const REBUILD = 'Build the scene again with this version of scenelink'

/** Why an offer does not fit the contract. Only descriptors are read, so that none of the offer's getters run. */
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

/** Only the first offer counts. */
export function offerTimings(offer: unknown): void {
  offered ??= { contract: offer as TimingsContract }
}

function answerTo(request: TimingsRequest, contract: TimingsContract): TimingsAnswer {
  try {
    if (request === 'release') {
      const held = lease
      lease = undefined
      held?.release()
      return {}
    }
    if (!lease) {
      const mismatch = mismatchOf(contract)
      if (mismatch) return { mismatch }
      const taken = contract.requestRecording(now)
      if (typeof taken?.release !== 'function') return { mismatch: `its library's lease has no "release" function` }
      lease = taken
    }
    return { totals: contract.snapshot() ?? null }
  } catch (error) {
    return { mismatch: `its library threw ${error}` }
  }
}

export function answerTimings(request: TimingsRequest): void {
  try {
    post({ type: 'timings', answer: offered ? answerTo(request, offered.contract) : {} })
  } catch {
    post({ type: 'timings', answer: TOO_LARGE })
  }
}
