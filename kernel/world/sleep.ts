import { positionIn, TRANSFORM_ID, type Vector } from '../../crdt/transform.js'
import { metresTo, PARCEL_METRES } from '../../pulse/protocol/parcels.js'
import type { Limits } from '../limits.js'
import type { Scene } from './scene.js'

/** How often, in kernel time, the scenes are looked over. */
const LOOK_MS = 250

interface SleepContext {
  readonly scenes: ReadonlyMap<string, Scene>
  readonly avatars: Scene
  now(): number
}

/** Decides which scenes are needed: those near a player, those that never sleep, and all that any of these mirror. */
export class Sleep {
  private lookedAt = Number.NEGATIVE_INFINITY
  private readonly neededAt = new WeakMap<Scene, number>()

  constructor(
    private readonly world: SleepContext,
    private readonly limits: Limits,
  ) {}

  get isDue(): boolean {
    return this.world.now() - this.lookedAt >= LOOK_MS
  }

  /** The sleeping scenes that are needed, and the running ones that have not been for `sleepMs`. */
  look(): { toWake: Scene[]; toRest: Scene[] } {
    const now = this.world.now()
    this.lookedAt = now
    const scenes = [...this.world.scenes.values()].filter(({ hosted, stopped }) => hosted && stopped === undefined)
    const needed = this.neededOf(scenes)
    const awake = scenes.filter(({ isAsleep }) => !isAsleep)
    for (const scene of awake) if (needed.has(scene) || !this.neededAt.has(scene)) this.neededAt.set(scene, now)
    return {
      toWake: [...needed].filter(({ isAsleep }) => isAsleep),
      toRest: awake.filter((scene) => now - (this.neededAt.get(scene) as number) >= this.limits.sleepMs),
    }
  }

  /** Scenes that only mirror each other are not needed, so the mirrors are followed from the scenes that are. */
  private neededOf(scenes: Scene[]): Set<Scene> {
    const isNearPlayer = this.nearnessTest()
    const needed = new Set(
      scenes.filter(
        (scene) =>
          !scene.hosted?.definition.manifest.maySleep ||
          scene.visitors.present.size > 0 ||
          scene.owner.hasOutsideRequester ||
          isNearPlayer(scene),
      ),
    )
    for (const { connection } of needed) {
      for (const { owner, isEnded } of connection.pairings.values()) {
        const scene = owner && !isEnded ? this.world.scenes.get(owner.info.name) : undefined
        if (scene?.hosted && scene.owner === owner) needed.add(scene)
      }
    }
    return needed
  }

  /** Lists each player in the squares around their own, so that a scene meets only the players of its squares. */
  private nearnessTest(): (scene: Scene) => boolean {
    const { store } = this.world.avatars
    const range = this.limits.sceneRangeMetres
    const side = range + PARCEL_METRES
    const squareAt = (x: number, z: number): number => Math.floor(x / side) * 2 ** 20 + Math.floor(z / side)
    const around = new Map<number, Vector[]>()
    for (const entity of store.entitiesWith(TRANSFORM_ID)) {
      const position = positionIn(store.value(entity, TRANSFORM_ID) as Uint8Array)
      for (const dx of [-side, 0, side]) {
        for (const dz of [-side, 0, side]) {
          const square = squareAt(position.x + dx, position.z + dz)
          if (!around.get(square)?.push(position)) around.set(square, [position])
        }
      }
    }
    return ({ info }) =>
      info.parcels.length === 0
        ? around.size > 0
        : info.parcels.some((parcel) =>
            around
              .get(squareAt(parcel.x * PARCEL_METRES, parcel.z * PARCEL_METRES))
              ?.some((position) => metresTo([parcel], position) <= range),
          )
  }
}
