// Outside a kernel nobody calls the library around `onUpdate`, so two systems of the scene's own engine stand in.
import { engine } from '@dcl/ecs'

/** Runs `begin` before the scene's systems, and `end` after them. */
export function aroundSystems(begin: (dt: number) => void, end: () => void): void {
  // The engine sorts its systems as one is added, so adding one from inside a system would run that system twice.
  void Promise.resolve().then(() => {
    engine.addSystem((dt) => begin(dt), Number.MAX_SAFE_INTEGER)
    engine.addSystem(() => end(), Number.NEGATIVE_INFINITY)
  })
}
