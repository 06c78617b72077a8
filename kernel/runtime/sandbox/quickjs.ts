import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import releaseSync from '@jitl/quickjs-wasmfile-release-sync'
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSHandle,
  type QuickJSSyncVariant,
} from 'quickjs-emscripten-core'
import { GUEST_POST, HOST_NOW, HOST_POST } from '../bridge.js'
import { onThread, type Realm } from './on-thread.js'
import { type CreateSandbox, coarseNow, Exhausted } from './sandbox.js'

const PAGE_BYTES = 65_536
/** The initial memory that the WebAssembly module requires. */
const INITIAL_PAGES = 256
/** QuickJS's stack limit. It is low enough that QuickJS throws before Node's own stack overflows. */
const STACK_BYTES = 256 * 1024
/** QuickJS does not interrupt a built-in function, and some never end. Those are cut off at this multiple of a deadline. */
const PATIENCE = 4

let compiled: Promise<WebAssembly.Module> | undefined

async function compile(): Promise<WebAssembly.Module> {
  const path = createRequire(import.meta.url).resolve('@jitl/quickjs-wasmfile-release-sync/wasm')
  return WebAssembly.compile(await readFile(path))
}

/**
 * QuickJS in a WebAssembly instance of its own. The cap is on that instance's memory, because QuickJS's own limit misses
 * arrays and buffers. Nothing is freed piece by piece: the whole instance is left to the garbage collector.
 */
export const createQuickJsSandbox: CreateSandbox = async (options) => {
  const { admit, onPost, memoryBytes } = options
  const memory = new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum: Math.floor(memoryBytes / PAGE_BYTES) })

  // A scene can catch "out of memory", so the cap is watched here. The allocator retries with less, hence the reset.
  let couldNotGrow = false
  const grow = memory.grow.bind(memory)
  memory.grow = (pages) => {
    couldNotGrow = true
    const before = grow(pages)
    couldNotGrow = false
    return before
  }

  compiled ??= compile()
  const variant = newVariant(releaseSync as unknown as QuickJSSyncVariant, {
    wasmModule: await compiled,
    wasmMemory: memory,
  })
  const runtime = (await newQuickJSWASMModuleFromVariant(variant)).newRuntime()
  const context = runtime.newContext()
  runtime.setMaxStackSize(STACK_BYTES)
  let isLate = (): boolean => false
  let wasLate = false
  function mustStop(): boolean {
    wasLate ||= isLate()
    return wasLate || couldNotGrow
  }
  runtime.setInterruptHandler(mustStop)

  const post = context.newFunction(HOST_POST, (text = context.undefined, ...buffers) => {
    if (context.typeof(text) !== 'string') return
    // An interrupt unwinds into the guest's handlers, which must not report it as the scene's exception.
    if (wasLate) return
    let size = context.getProp(text, 'length').consume((length) => context.getNumber(length))
    admit(size)
    const copyOf = (buffer: QuickJSHandle): ArrayBuffer =>
      context.getArrayBuffer(buffer).consume(({ value }) => {
        size += value.length
        admit(size)
        return value.slice().buffer as ArrayBuffer
      })
    onPost(context.getString(text), ...buffers.map(copyOf))
  })
  context.setProp(context.global, HOST_POST, post)
  const now = context.newFunction(HOST_NOW, () => context.newNumber(coarseNow()))
  context.setProp(context.global, HOST_NOW, now)
  let receive: QuickJSHandle | undefined

  function runJobs(): void {
    // Jobs run one at a time, since an endless chain of short jobs never meets the interrupt handler.
    while (runtime.hasPendingJob() && !mustStop()) runtime.executePendingJobs(1).dispose()
  }

  function run(deadline: () => boolean, action: () => void): void {
    isLate = deadline
    try {
      action()
      runJobs()
    } catch (error) {
      if (error instanceof RangeError && /call stack/.test(error.message)) throw new Exhausted('stack')
      if (!couldNotGrow && !wasLate) throw (error as Error).cause ?? error
    }
    if (couldNotGrow) throw new Exhausted('memory')
    if (wasLate) throw new Exhausted('time')
  }

  const realm: Realm = {
    patience: PATIENCE,
    evaluate(source, filename, deadline) {
      run(deadline, () => context.unwrapResult(context.evalCode(source, filename, { type: 'global' })).dispose())
    },
    post([text, ...buffers], deadline) {
      run(deadline, () => {
        receive ??= context.getProp(context.global, GUEST_POST)
        const args = [context.newString(text), ...buffers.map((buffer) => context.newArrayBuffer(buffer))]
        const result = context.callFunction(receive, context.undefined, args)
        for (const arg of args) arg.dispose()
        context.unwrapResult(result).dispose()
      })
    },
  }
  return onThread(realm, options)
}
