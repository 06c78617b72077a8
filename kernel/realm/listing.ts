import type { RealmAddress } from './address.js'
import { type Content, contentOfBytes } from './content.js'
import { previewIdOf, worldIdOf } from './entity-id.js'
import { type Placed, pointersOf } from './placement.js'
import { THIN_MAIN, thinSceneJson, thinScriptOf } from './thin-files.js'

export interface ScannedScene extends Placed {
  /** By their paths, in lower case. */
  media: ReadonlyMap<string, Content>
}

/** A thin scene, as a content server has it. */
export interface Entity {
  id: string
  isGlobal: boolean
  pointers: string[]
  metadata: object
  json: Buffer
}

/** All that the realm serves at one time and address. */
export interface Listing extends RealmAddress {
  entities: Entity[]
  byPointer: Map<string, Entity>
  byId: Map<string, Entity>
  contents: Map<string, Content>
}

/** The same files must give the same id, so an entity does not carry the time of its making. */
const TIMESTAMP = 1

export function listingOf(scenes: readonly ScannedScene[], { url, style }: RealmAddress): Listing {
  const listing: Listing = { url, style, entities: [], byPointer: new Map(), byId: new Map(), contents: new Map() }
  function serve(content: Content): string {
    listing.contents.set(content.hash, content)
    return content.hash
  }

  for (const { definition, isGlobal, media } of scenes) {
    const metadata = thinSceneJson(definition)
    // Comms are offline, so the scenes on parcels draw the other players.
    const files = new Map(media)
      .set(THIN_MAIN, contentOfBytes(Buffer.from(thinScriptOf(definition, url, !isGlobal))))
      .set('scene.json', contentOfBytes(Buffer.from(JSON.stringify(metadata))))
    const content = [...files].map(([file, it]) => ({ file, hash: serve(it) }))
    const pointers = pointersOf(definition)
    const fields = { version: 'v3', type: 'scene', pointers, timestamp: TIMESTAMP, content, metadata }
    const id = style === 'preview' ? previewIdOf(definition) : worldIdOf(definition, JSON.stringify(fields))
    const json = Buffer.from(JSON.stringify({ id, ...fields }))
    serve({ ...contentOfBytes(json, id), isMutable: style === 'preview' })

    const entity = { id, isGlobal, pointers, metadata, json }
    listing.entities.push(entity)
    listing.byId.set(id, entity)
    if (!isGlobal) for (const pointer of pointers) listing.byPointer.set(pointer, entity)
  }
  return listing
}
