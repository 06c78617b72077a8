import { LRUCache } from 'lru-cache'
import pLimit from 'p-limit'
import type { Definition } from '../loading/definition.js'
import { contentPathOf, listMedia } from '../loading/media-list.js'
import type { World } from '../world/world.js'
import type { RealmAddress } from './address.js'
import { type Content, contentOfFile } from './content.js'
import { type Listing, listingOf, type ScannedScene } from './listing.js'
import { placeScenes } from './placement.js'

/** A port without a public address has listings for each network interface on which it is asked. */
const ADDRESSES = 32
const REMEMBERED_WARNINGS = 1024

const keyOf = ({ url, style }: RealmAddress): string => `${style} ${url}`

/** The media of one folder, by their paths. */
type Media = ReadonlyMap<string, Content>

/** The thin scenes of this kernel's scenes. A folder is read when an explorer first asks, and again after a change. */
export class Realm {
  private readonly listeners = new Set<() => void>()
  private readonly listings = new LRUCache<string, Promise<Listing>>({ max: ADDRESSES })
  private readonly warned = new LRUCache<string, true>({ max: REMEMBERED_WARNINGS })
  private readonly inTurn = pLimit(1)
  private scanned: Promise<ScannedScene[]> | undefined
  private media = new Map<string, Media>()
  private readonly changedFolders = new Set<string>()

  constructor(private readonly world: World) {}

  /** Keeps up with the kernel's scenes, until the returned function is called. */
  follow(): () => void {
    const { events, scenes } = this.world
    const onScene = ({ name }: { name: string }): void => this.invalidate(scenes.get(name)?.hosted?.definition.folder)
    const onMedia = (folder: string): void => this.invalidate(folder)
    events.on('scene', onScene)
    events.on('media', onMedia)
    return () => {
      events.off('scene', onScene)
      events.off('media', onMedia)
    }
  }

  /** The listener is called when a listing may have changed. Returns a function that removes it. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener)
    return () => this.listeners.delete(listener)
  }

  listing(address: RealmAddress): Promise<Listing> {
    this.scanned ??= this.inTurn(() => this.scan())
    const listing = this.listings.get(keyOf(address)) ?? this.scanned.then((scenes) => listingOf(scenes, address))
    this.listings.set(keyOf(address), listing)
    return listing
  }

  /** What has this hash now. A file that has changed since it was hashed makes the realm read its folder again. */
  async find(address: RealmAddress, hash: string): Promise<Content | undefined> {
    const listing = this.listing(address)
    const content = (await listing).contents.get(hash)
    if (!content || (await content.isIntact())) return content
    // Many requests find the same change, and one reading serves them all.
    if (listing === this.listings.get(keyOf(address))) this.invalidate(...this.media.keys())
    // The file may have been saved with the same bytes, or have a twin.
    return (await this.listing(address)).contents.get(hash)
  }

  private invalidate(...folders: (string | undefined)[]): void {
    for (const folder of folders) if (folder !== undefined) this.changedFolders.add(folder)
    this.scanned = undefined
    this.listings.clear()
    for (const listener of this.listeners) listener()
  }

  private async scan(): Promise<ScannedScene[]> {
    const byFolder = new Map<string, Media>()
    const scenes: ScannedScene[] = []
    for (const placed of placeScenes(this.world, (scene, text) => this.warn(scene, text))) {
      const { folder } = placed.definition
      const media = folder === undefined ? new Map() : await this.mediaOf(placed.definition, folder)
      if (folder !== undefined) byFolder.set(folder, media)
      scenes.push({ ...placed, media })
    }
    this.media = byFolder
    return scenes
  }

  private async mediaOf({ name }: Definition, folder: string): Promise<Media> {
    const known = this.media.get(folder)
    if (!this.changedFolders.delete(folder) && known) return known
    const warn = (text: string): void => this.warn(name, text)
    const media = new Map<string, Content>()
    const files = await listMedia(folder, this.world.settings.limits, warn).catch((error: Error) => {
      warn(`Explorers get none of this scene's files. ${error.message}`)
      return []
    })
    for (const { path, real } of files) {
      const former = known?.get(contentPathOf(path))
      try {
        const isKept = former?.path === real && (await former.isIntact())
        media.set(contentPathOf(path), isKept ? former : await contentOfFile(real))
      } catch (error) {
        warn(`Explorers do not get "${path}", which cannot be read (${(error as NodeJS.ErrnoException).code}).`)
      }
    }
    return media
  }

  private warn(scene: string, text: string): void {
    if (!this.warned.has(`${scene}\n${text}`)) this.world.onLog({ scene, level: 'warning', text })
    this.warned.set(`${scene}\n${text}`, true)
  }
}
