/**
 * Whose input a scene's engine may get in one tick. The library tells players apart by their events. A scene without
 * it gets one player's input at a time, so that its restricted actions can go to that player.
 */
export class Turn {
  player: string | undefined

  constructor(private readonly isForOne: boolean) {}

  /** The first player who asks has the turn. */
  admits(player: string): boolean {
    if (!this.isForOne) return true
    this.player ??= player
    return this.player === player
  }
}
