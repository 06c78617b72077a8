// What a renderer's and a player's connections share: making updates of the kernel's answers, and asking in batches.
import { MessageWriter } from '../crdt/framing.js'
import type { FindFilesResponse, PullResponse } from '../proto/generated/scenelink/renderer.js'
import type { SceneInfo } from '../scenes/contract/scene-info.js'

export interface SceneUpdate {
  scene: string
  /** The renderer must discard its state of this scene before applying `bytes`. */
  reset: boolean
  /** ADR-117 messages. */
  bytes: Uint8Array
  /** Present if some appended values were dropped before this renderer pulled them. */
  missedEvents?: true
}

/** Joins successive pulls into one update for each scene that is still listed. */
export function updatesOf(pulls: readonly PullResponse[], scenes: readonly SceneInfo[]): SceneUpdate[] {
  const byScene = new Map<string, SceneUpdate>()
  for (const { scene, reset, data, missedEvents } of pulls.flatMap(({ updates }) => updates)) {
    const before = reset ? undefined : byScene.get(scene)
    const bytes = before ? new MessageWriter().framed(before.bytes).framed(data).take() : data
    byScene.set(scene, { scene, reset: before?.reset ?? reset, bytes, ...(missedEvents && { missedEvents }) })
  }
  return [...byScene.values()].filter((update) => scenes.some(({ name }) => name === update.scene))
}

export async function findInBatches(
  all: readonly string[],
  size: number,
  find: (paths: string[]) => Promise<FindFilesResponse>,
): Promise<boolean[]> {
  const found: boolean[] = []
  while (found.length < all.length) {
    const paths = all.slice(found.length, found.length + size)
    const answer = await find(paths)
    found.push(...paths.map((_, index) => answer.found[index] ?? false))
  }
  return found
}
