import { type Limits, limitMessage } from '../../limits.js'
import { findEngine } from '../process/engine.js'
import { SANDBOXES, type SandboxName } from './sandbox.js'

const NO_ENGINE = 'The process sandbox needs the optional package "deno", on Linux with glibc or on macOS'

/** Decides which sandbox a scene that is not trusted gets: the one asked for, or else a process where it can. */
export class SandboxChoice {
  private readonly hasEngine = findEngine() !== undefined
  private hasWarned = false

  constructor(
    private readonly asked: SandboxName | undefined,
    private readonly limits: Limits,
  ) {
    if (asked !== undefined && !SANDBOXES.includes(asked))
      throw new RangeError(`"sandbox" must be 'process' or 'wasm', not ${JSON.stringify(asked)}.`)
    if (asked === 'process' && !this.hasEngine)
      throw new Error(`${NO_ENGINE}. Install it with "npm install --include=optional", or use the sandbox "wasm".`)
  }

  /** `processes` is how many of the kernel's scenes have one now. */
  next(processes: number, warn: (text: string) => void): SandboxName {
    const { asked, hasEngine, limits } = this
    if (asked) return asked
    if (hasEngine && processes < limits.processes) return 'process'
    const why = hasEngine
      ? `There are too many scenes to give each a process: ${limitMessage(limits, 'processes')}. Raise it`
      : `${NO_ENGINE}. Install it`
    if (!this.hasWarned)
      warn(`This scene and later ones run in the slower sandbox "wasm". ${why}, or choose a sandbox.`)
    this.hasWarned = true
    return 'wasm'
  }
}
