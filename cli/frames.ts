import { once } from 'node:events'
import { access, constants, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { OpenKernel } from '../kernel/kernel.js'
import { FRAME_MS } from '../kernel/world/ticker.js'
import { every, systemClock } from '../platform/clock.js'
import { connectRenderer } from '../renderer-stub/connection.js'
import { createRendererStub } from '../renderer-stub/stub.js'
import { complain } from './terminal.js'

const LAST_TICK_MS = 1000

function refuseDump(file: string, error: NodeJS.ErrnoException): never {
  throw new Error(`The dump cannot be written to ${file} (${error.code}). Name a file in a folder that exists.`)
}

export async function checkDumpFile(file: string): Promise<void> {
  await access(dirname(file), constants.W_OK).catch((error) => refuseDump(file, error))
}

/** Connects a renderer stub. The result runs ticks and frames until `signal` or for `ticks`, then writes the dump. */
export async function openFrames(
  { kernel, world }: OpenKernel,
  { ticks, dump }: { ticks?: number; dump?: string },
): Promise<(signal: AbortSignal) => Promise<void>> {
  // The stub runs on this kernel's time, which a pause stops, so it drives this kernel's scenes only.
  const connection = await connectRenderer(kernel, { standby: true, local: true, copies: true })
  const stubs = [createRendererStub(connection, { budget: world.ticker.time, waitsForFiles: ticks !== undefined })]
  // To dump a world of several kernels, a second stub watches them all.
  if (dump && world.settings.isOneOfMany)
    stubs.push(createRendererStub(await connectRenderer(kernel, { standby: true }), { drive: false }))

  async function render(ms: number): Promise<void> {
    for (const stub of stubs) await stub.update(ms / 1000)
  }

  async function inRealTime(signal: AbortSignal): Promise<void> {
    let frame: Promise<unknown> | undefined
    let lastFrameAt = world.now()
    const stopFrames = every(systemClock, FRAME_MS, () => {
      if (frame) return
      const ms = Math.max(0, world.now() - lastFrameAt)
      lastFrameAt = world.now()
      frame = render(ms)
        .catch((error) => complain(`The renderer stub skipped a frame: ${error.message}`))
        .finally(() => {
          frame = undefined
        })
    })
    kernel.start()
    if (!signal.aborted) await once(signal, 'abort')
    stopFrames()
    // A scene that is stuck in a tick does not keep the run from ending.
    await Promise.all([frame, Promise.race([kernel.stop(), sleep(LAST_TICK_MS, undefined, { ref: false })])])
  }

  return async (signal) => {
    if (ticks === undefined) await inRealTime(signal)
    for (let tick = 0; tick < (ticks ?? 0) && !signal.aborted; tick++) {
      await kernel.step()
      await render(FRAME_MS)
    }
    if (!dump) return
    await render(0)
    const json = JSON.stringify(stubs.at(-1)?.dump(), null, 2)
    await writeFile(dump, `${json}\n`).catch((error) => refuseDump(dump, error))
  }
}
