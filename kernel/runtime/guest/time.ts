import { guarded } from './console.js'
import { globals } from './host.js'

let virtualNow: number | undefined
const immediates: (() => void)[] = []

export function setVirtualNow(now: number | undefined): void {
  virtualNow = now
}

export function runImmediates(): void {
  for (const callback of immediates.splice(0)) guarded(callback)
}

/** Gives the scene `setImmediate` and `performance`, and on a virtual clock a `Date` that follows it. */
export function installTime(start: number | undefined): void {
  const RealDate = Date
  const now = (): number => virtualNow ?? RealDate.now()
  virtualNow = start
  const timeOrigin = now()
  globals.performance = { timeOrigin, now: () => now() - timeOrigin }
  globals.setImmediate = (callback: (...args: unknown[]) => void, ...args: unknown[]): void => {
    immediates.push(() => callback(...args))
  }
  if (start === undefined) return

  const dateNow = (): number => Math.floor(now())
  globals.Date = new Proxy(RealDate, {
    apply: () => new RealDate(dateNow()).toString(),
    construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [dateNow()], newTarget),
    get: (target, key) => (key === 'now' ? dateNow : Reflect.get(target, key)),
  })
}
