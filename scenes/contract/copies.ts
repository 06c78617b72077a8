// The names of a scene that runs once for each player.

/** The name of the server's copy in a room, which the SDK compares exactly. */
export const SERVER = 'authoritative-server'

/** No scene that is loaded can have this name, since it starts with an @. */
export const copyName = (scene: string, player: string): string => `@${player}/${scene}`

/** Whose copy of which scene a name stands for, if it is that of a player's copy. */
export function copyOf(name: string): { scene: string; player: string } | undefined {
  const [, player, scene] = /^@(0x[0-9a-f]{40})\/(.+)$/s.exec(name) ?? []
  return player && scene ? { scene, player } : undefined
}
