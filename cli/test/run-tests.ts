import { openKernel } from '../../kernel/kernel.js'
import { FRAME_MS } from '../../kernel/world/ticker.js'
import type { World } from '../../kernel/world/world.js'
import { type TestWorldOptions, testWorldOn } from '../../test-kit/test-world.js'

export interface TestCase {
  readonly name: string
  /** A test is `skipped` if an earlier one kept it from starting. */
  status: 'passed' | 'failed' | 'skipped'
  /** By the scene's own clock. */
  seconds: number
  /** Why it failed or was skipped. The first line is the message, and the rest its stack. */
  error?: string
  /** What the scene logged while the test ran. */
  output: string[]
}

export interface Suite {
  readonly scene: string
  readonly tests: TestCase[]
}

/** The SDK plans its tests in the first tick. This allows for an `onStart` that waits. */
const TICKS_TO_PLAN = 30
/** The lines with which the SDK's runner follows its own progress. */
const SDK_PROGRESS = /^(🧪 Running test|🟢 Test passed|🔴 Test failed|⏱️ yield)/u
const MOST_OUTPUT_LINES = 200
const OUTSIDE_TESTS = '(outside any test)'

/** One scene's tests, which the SDK runs one at a time and in the order of its plan. */
class Progress implements Suite {
  readonly tests: TestCase[] = []
  private readonly waiting: TestCase[] = []
  private isPlanned = false
  /** The ticks since the current test started, or since the load. */
  private ticks = 0
  private outside: TestCase | undefined

  constructor(readonly scene: string) {}

  get isDone(): boolean {
    return this.waiting.length === 0 && (this.isPlanned || this.ticks >= TICKS_TO_PLAN)
  }

  plan(names: string[]): void {
    this.isPlanned = true
    this.ticks = 0
    for (const name of names) this.waiting.push(this.add(name))
  }

  finish(name: string, error: string | undefined): void {
    const index = this.waiting.findIndex((it) => it.name === name)
    const [test = this.add(name)] = index < 0 ? [] : this.waiting.splice(index, 1)
    test.error = error ?? test.error
    test.status = test.error === undefined ? 'passed' : 'failed'
    test.seconds = (this.ticks * FRAME_MS) / 1000
    this.ticks = 0
  }

  log(text: string): void {
    const output = this.waiting[0]?.output
    if (output && output.length < MOST_OUTPUT_LINES && !SDK_PROGRESS.test(text)) output.push(text)
  }

  /** An exception that no test caught fails the test that is running. */
  fail(error: string): void {
    if (this.waiting.length === 0) this.outside ??= this.add(OUTSIDE_TESTS)
    const test = (this.waiting[0] ?? this.outside) as TestCase
    test.status = 'failed'
    test.error ??= error
  }

  /** Fails the test that is running. The others can then never start. */
  abandon(error: string): void {
    this.fail(error)
    this.isPlanned = true
    const [current, ...rest] = this.waiting.splice(0)
    if (current) Object.assign(current, { error, seconds: (this.ticks * FRAME_MS) / 1000 })
    for (const test of rest) test.error = `It did not start, because "${current?.name}" did not end.`
  }

  tick(timeoutSeconds: number): void {
    if (++this.ticks * FRAME_MS > timeoutSeconds * 1000 && this.waiting.length > 0)
      this.abandon(`It did not end within ${timeoutSeconds} s of the scene's time. If it needs more, raise --timeout.`)
  }

  private add(name: string): TestCase {
    const test: TestCase = { name, status: 'skipped', seconds: 0, output: [] }
    this.tests.push(test)
    return test
  }
}

/** Loads the scenes into one test world, and steps it until all of their `@dcl/sdk/testing` tests have ended. */
export async function runTests(folders: string[], options: TestWorldOptions, timeoutSeconds: number): Promise<Suite[]> {
  const suites = new Map<string, Progress>()
  function suiteOf(scene: string): Progress {
    if (!suites.has(scene)) suites.set(scene, new Progress(scene))
    return suites.get(scene) as Progress
  }

  let world!: World
  const open: typeof openKernel = (settings) => {
    const opened = openKernel(settings)
    world = opened.world
    return opened
  }
  const { kernel, step, close } = await testWorldOn(open, { ...options, allowErrors: true })
  world.harness.tests = {
    onPlan: (scene, names) => suiteOf(scene).plan(names),
    onResult(scene, { name, ok, error = 'It failed, and gave no reason.', stack = '' }) {
      const frames = stack.split('\n').filter((line) => line.startsWith('    at '))
      suiteOf(scene).finish(name, ok ? undefined : [error, ...frames].join('\n'))
    },
  }
  kernel.on('log', ({ scene, level, text }) =>
    level === 'exception' ? suiteOf(scene).fail(text) : suiteOf(scene).log(text),
  )
  kernel.on('scene', ({ name, status, reason }) => {
    if (status === 'stopped') suiteOf(name).abandon(`The scene was stopped, because ${reason}.`)
  })

  try {
    for (const folder of folders) {
      await kernel.load(folder).then(
        ({ name }) => suiteOf(name),
        (error: Error) => suiteOf(folder).abandon(error.message),
      )
    }
    while ([...suites.values()].some(({ isDone }) => !isDone)) {
      // The scene's clock runs much faster than the network's.
      for (const scene of world.scenes.values()) scene.awaitsFetches = true
      await step()
      for (const suite of suites.values()) suite.tick(timeoutSeconds)
    }
    return [...suites.values()]
  } finally {
    await close()
  }
}
