import { access, constants, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import type { Kernel } from '../kernel/kernel.js'
import { FRAME_MS } from '../kernel/world/ticker.js'
import type { World } from '../kernel/world/world.js'
import { every, systemClock } from '../platform/clock.js'
import { connectRenderer } from '../renderer-stub/connection.js'
import { createRendererStub, type RendererStub } from '../renderer-stub/stub.js'
import { complain } from './terminal.js'

function refuseDump(file: string, error: NodeJS.ErrnoException): never {
  throw new Error(`The dump cannot be written to ${file} (${error.code}). Name a file in a folder that exists.`)
}

export async function checkDumpFile(file: string): Promise<void> {
  await access(dirname(file), constants.W_OK).catch((error) => refuseDump(file, error))
}

/** The ticks of a run, each with a frame of its renderer stub. */
export class Frames {
  /**
   * The stub goes by this kernel's time, which a pause stops, so it drives this kernel's scenes only. To dump a world of
   * several kernels, a second stub watches them all.
   */
  static async open(kernel: Kernel, world: World, dump: string | undefined): Promise<Frames> {
    const stubs = [createRendererStub(await connectRenderer(kernel, { standby: true, local: true }))]
    if (dump && world.settings.isOneOfMany)
      stubs.push(createRendererStub(await connectRenderer(kernel, { standby: true }), { drive: false }))
    return new Frames(kernel, world, stubs, dump)
  }

  private constructor(
    private readonly kernel: Kernel,
    private readonly world: World,
    private readonly stubs: readonly RendererStub[],
    private readonly dump: string | undefined,
  ) {}

  async inLockstep(ticks: number, signal: AbortSignal): Promise<void> {
    for (let tick = 0; tick < ticks && !signal.aborted; tick++) {
      await this.kernel.step()
      await this.render(FRAME_MS)
    }
  }

  async inRealTime(signal: AbortSignal): Promise<void> {
    const { kernel, world } = this
    let frame: Promise<unknown> | undefined
    let lastFrameAt = world.now()
    const stopFrames = every(systemClock, FRAME_MS, () => {
      if (frame) return
      const ms = Math.max(0, world.now() - lastFrameAt)
      lastFrameAt = world.now()
      frame = this.render(ms)
        .catch((error) => complain(`The renderer stub skipped a frame: ${error.message}`))
        .finally(() => {
          frame = undefined
        })
    })
    kernel.start()
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve))
    stopFrames()
    await Promise.all([frame, kernel.stop()])
  }

  /** Takes in the last tick, and writes the dump. */
  async finish(): Promise<void> {
    const { dump, stubs } = this
    if (!dump) return
    await this.render(0)
    const json = JSON.stringify(stubs.at(-1)?.dump(), null, 2)
    await writeFile(dump, `${json}\n`).catch((error) => refuseDump(dump, error))
  }

  private async render(ms: number): Promise<void> {
    for (const stub of this.stubs) await stub.update(ms / 1000)
  }
}
