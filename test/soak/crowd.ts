import { connectPlayer, dialUrl, type Player } from 'scenelink/pulse'
import type { View } from './report.js'
import { chance, pick } from './scenes/deeds.js'

const PLAYERS = 12

interface Walker {
  player: Player
  position: { x: number; y: number; z: number }
}

/** In whole metres, which Pulse's rounding leaves recognisable. */
const somewhere = () => ({ x: Math.floor(Math.random() * 80), y: 0, z: Math.floor(Math.random() * 16) })

/** Players who come and go, each with a new wallet, at the given addresses in turn. */
export function createCrowd(urls: string[], onFailure: (text: string) => void) {
  const walkers: Walker[] = []
  let logins = 0

  function join(): void {
    const position = somewhere()
    const walker = { position, player: connectPlayer({ dial: dialUrl(urls[logins++ % urls.length]), position }) }
    walkers.push(walker)
    walker.player.announceProfile(1)
    walker.player.ready.catch((error) => walkers.includes(walker) && onFailure(`A login failed: ${error.message}`))
  }

  function leave(walker: Walker): void {
    walkers.splice(walkers.indexOf(walker), 1)
    walker.player.close()
  }

  return {
    get logins() {
      return logins
    },
    act(): void {
      if (walkers.length < PLAYERS) join()
      else if (chance(0.2)) leave(pick(walkers))
      for (const walker of walkers.filter(() => chance(0.3))) {
        walker.position = somewhere()
        if (chance(0.05)) walker.player.teleport(walker.position)
        else walker.player.move({ position: walker.position })
        if (chance(0.05)) walker.player.emote('wave', { durationMs: 500 })
      }
    },
    /** Brings the crowd to its full size, so that samples are alike. */
    fill(): void {
      while (walkers.length < PLAYERS) join()
    },
    view: (): View =>
      Object.fromEntries(walkers.map(({ player, position: { x, z } }) => [player.address, `${x},${z}`])),
    close(): void {
      for (const walker of [...walkers]) leave(walker)
    },
  }
}
