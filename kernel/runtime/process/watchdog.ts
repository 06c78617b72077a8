import pidusage from 'pidusage'
import { Broken, Exhausted, type SandboxOptions } from '../sandbox/sandbox.js'

/** A process is looked at once for each time that it has been in calls for this long. */
const LOOK_MS = 20
/** What a process takes before it has a scene, most of which it shares with the others. */
const ENGINE_BYTES = 64 * 1024 * 1024
/** For how long `pidusage` keeps a process's file open after a look. */
const KEPT = { maxage: 2000 }

interface Call {
  readonly ms: number
  readonly startedAt: number
  /** The process's CPU time at the first look during this call, and at the latest. */
  firstCpuMs?: number
  cpuMs?: number
  /** The kernel's own time for this call's messages. */
  kernelMs: number
  idleLooks: number
}

/**
 * Holds a process to its time and memory, by what the operating system says of it. Time is CPU time, so it does not
 * pass while the process or the kernel is suspended, or waits for a core.
 */
export class Watchdog {
  private call: Call | undefined
  private unwatchedMs = 0
  private isLooking = false
  private readonly timer = setTimeout(() => this.onTimer(), LOOK_MS)

  constructor(
    private readonly pid: number,
    private readonly limits: Pick<SandboxOptions, 'memoryBytes' | 'silenceMs'>,
    private readonly stop: (error: Error) => void,
  ) {}

  /** The timer also keeps the kernel's process alive until the call ends. */
  begin(ms: number): void {
    this.call = { ms, startedAt: performance.now(), kernelMs: 0, idleLooks: 0 }
    this.timer.refresh().ref()
  }

  charge(kernelMs: number): void {
    if (this.call) this.call.kernelMs += kernelMs
  }

  /** Returns how long the call ran: by the process's own word, which leaves out its wait for a core, or as it was seen. */
  end(reportedMs: number): number {
    const { call } = this
    if (!call) return reportedMs
    this.call = undefined
    this.timer.unref()
    this.unwatchedMs += reportedMs
    if (this.unwatchedMs > LOOK_MS) void this.look()
    return Math.max(reportedMs, (call.cpuMs ?? 0) - (call.firstCpuMs ?? 0))
  }

  close(): void {
    this.call = undefined
    clearTimeout(this.timer)
  }

  private onTimer(): void {
    if (!this.call) return
    this.timer.refresh()
    void this.look()
  }

  private async look(): Promise<void> {
    if (this.isLooking) return
    const { call, limits } = this
    this.isLooking = true
    this.unwatchedMs = 0
    // A process that has just ended cannot be looked at. One that never can be counts as idle, and is stopped for that.
    const usage = await pidusage(this.pid, KEPT).catch(() => undefined)
    this.isLooking = false
    if (usage && usage.memory > limits.memoryBytes + ENGINE_BYTES) this.stop(new Exhausted('memory'))
    if (!call || call !== this.call) return

    const cpuMs = usage?.ctime ?? call.cpuMs
    call.idleLooks = cpuMs === call.cpuMs ? call.idleLooks + 1 : 0
    call.cpuMs = cpuMs
    call.firstCpuMs ??= cpuMs
    // V8 compiles and collects on other threads, so the CPU time can be more than the time that has passed.
    const usedMs = (cpuMs ?? 0) - (call.firstCpuMs ?? 0) + call.kernelMs
    if (Math.min(usedMs, performance.now() - call.startedAt) > call.ms) this.stop(new Exhausted('time'))
    else if (call.idleLooks * LOOK_MS > limits.silenceMs)
      this.stop(new Broken(`its process neither ran nor answered: the limit "startMs" is ${limits.silenceMs}`))
  }
}
