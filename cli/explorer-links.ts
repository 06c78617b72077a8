import { baseOf, placeScenes } from '../kernel/realm/placement.js'
import type { World } from '../kernel/world/world.js'
import { LOOPBACK } from '../platform/http/access.js'
import { formatParcel } from '../pulse/protocol/parcels.js'

/** An address that stands for all of a machine's, and that no explorer can dial. */
const ANY_HOST = /\/\/(0\.0\.0\.0|\[::\]):/

/** A line for each of Decentraland's explorers, with the link or the arguments that lead it to the first scene. */
export function explorerLinks(world: World, page: string): string[] {
  const realm = page.replace(/\/$/, '').replace(ANY_HOST, '//127.0.0.1:')
  const [first] = placeScenes(world)
  const position = first ? formatParcel(baseOf(first.definition)) : '0,0'
  const isLocal = LOOPBACK.test(new URL(realm).hostname)
  // The desktop explorer drops `local-scene` from a link to another machine, and the headless client goes to none.
  const desktop = isLocal
    ? `decentraland://realm=${realm}&position=${position}&local-scene=true`
    : `--realm ${realm} --position ${position} --local-scene true`
  return [
    `  desktop explorer: ${desktop}`,
    `  Bevy explorer:    --server ${realm} --location ${position} --preview`,
    `  Godot explorer:   decentraland://open?preview=${realm}&position=${position}`,
    ...(isLocal ? [`  headless client:  --realm=${realm}`] : []),
  ]
}
