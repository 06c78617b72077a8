export interface Sibling {
  readonly entity: number
  /** The sibling that comes before this one, or 0. */
  readonly rightOf: number
}

/** Siblings in the order of their `rightOf`. A player may be shown only some, so gaps, forks and rings lose nobody. */
export function inOrder<T extends Sibling>(siblings: readonly T[]): T[] {
  const byId = siblings.toSorted((a, b) => a.entity - b.entity)
  const ids = new Set(byId.map(({ entity }) => entity))
  const followers = new Map<number, T[]>()
  for (const sibling of byId) {
    if (!followers.has(sibling.rightOf)) followers.set(sibling.rightOf, [])
    followers.get(sibling.rightOf)?.push(sibling)
  }

  const ordered = new Set<T>()
  const heads = [...(followers.get(0) ?? []), ...byId.filter(({ rightOf }) => !ids.has(rightOf)), ...byId]
  const stack = heads.reverse()
  for (let next = stack.pop(); next; next = stack.pop()) {
    if (ordered.has(next)) continue
    ordered.add(next)
    for (const follower of followers.get(next.entity)?.toReversed() ?? []) stack.push(follower)
  }
  return [...ordered]
}
