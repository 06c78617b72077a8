// The process of one experiment. It ends with the benchmark that started it.
import type { Experiment } from './trials.js'

let experiment: Experiment

process.on('disconnect', () => process.exit())
process.on('message', async (order: 'sample' | 'finish' | [module: string, name: string, ...args: unknown[]]) => {
  if (Array.isArray(order)) {
    const [module, name, ...args] = order
    experiment = await (await import(module))[name](...args)
  }
  process.send?.((Array.isArray(order) ? 0 : await experiment[order]()) ?? 0)
})
