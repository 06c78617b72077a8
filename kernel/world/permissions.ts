import { existsSync, realpathSync } from 'node:fs'
import { basename, resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { checkKeys } from '../../scenes/contract/options.js'
import type { Definition } from '../loading/definition.js'
import { checkVariables } from '../loading/variables.js'
import { commonHosts, parseHosts } from '../runtime/system/hosts.js'

/** What the operator allows a scene. A scene cannot set these for itself. */
export interface Permissions {
  /** Runs the scene in the kernel's own process, in place of a sandbox. That is no security boundary. Default: false. */
  trusted?: boolean
  /** The hosts that `fetch` and `WebSocket` may reach, such as `example.org` or `127.0.0.1:8080`. Default: none. */
  allowedHosts?: readonly string[]
  /** Lets the scene call `getPlayerEntitlement`. Default: false. */
  entitlements?: boolean
  /** What the scene's server reads with the SDK's `EnvVar`. They outrank those of its `.env`. Default: none. */
  variables?: Readonly<Record<string, string>>
}

export const realFolder = (path: string): string => (existsSync(path) ? realpathSync.native(path) : resolve(path))

function checked(where: string, permissions: Permissions): Permissions {
  checkKeys(where, permissions, ['trusted', 'allowedHosts', 'entitlements', 'variables'])
  checkVariables(permissions.variables ?? {}, '"variables"')
  parseHosts(permissions.allowedHosts ?? [])
  return structuredClone(permissions)
}

const choseOwnName = ({ name, folder }: Definition): boolean => !!folder && name !== basename(folder).normalize()

/** Decides each scene's permissions: the general ones, overridden by those of its name, its folder and its `load`. */
export class PermissionPolicy {
  readonly byName: ReadonlyMap<string, Permissions>
  private readonly byFolder: [string, Permissions][]
  private readonly byLoad = new Map<string, Permissions>()
  /** For each name in `byName`, every folder that has ever claimed it. `undefined` stands for an inline scene. */
  private readonly claims = new Map<string, Set<string | undefined>>()
  private readonly granted = new WeakMap<Definition, Permissions>()

  constructor(
    private readonly general: Permissions,
    byName: Record<string, Permissions> = {},
    byFolder: Record<string, Permissions> = {},
  ) {
    // A scene's name has its accents composed, however its folder spells them.
    this.byName = new Map(Object.entries(byName).map(([name, it]) => [name.normalize(), it]))
    this.byFolder = Object.entries(byFolder).map(([path, it]) => [resolve(path), checked('"folderPermissions"', it)])
    for (const permissions of [general, ...this.byName.values()]) {
      parseHosts(permissions?.allowedHosts ?? [])
      checkVariables(permissions?.variables ?? {}, '"variables"')
    }
  }

  /** Records that a scene wants this name, whether or not it goes on to load. */
  readonly claim = (name: string, folder: string | undefined): void => {
    if (this.byName.has(name)) this.claims.set(name, new Set(this.claims.get(name)).add(folder))
  }

  /** These last until the next `load` of the name. */
  bindToLoad(name: string, permissions: Permissions = {}): void {
    this.byLoad.set(name, checked('"permissions"', permissions))
  }

  grant(definition: Definition, warn: (text: string) => void): Required<Permissions> {
    const { name, folder } = definition
    const rivals = this.rivalsFor(definition)
    const fix = 'Bind them to a folder, as in --trust ./FOLDER or "folderPermissions".'
    if (rivals) warn(`The permissions of the name "${name}" are withheld, because ${rivals} claim it. ${fix}`)
    else if (this.byName.has(name) && choseOwnName(definition))
      warn(`${folder} has the permissions of the name "${name}", which it chose itself in scene.json. ${fix}`)
    const permissions = this.permissionsOf(definition)
    this.granted.set(definition, permissions)
    return permissions
  }

  /** Whether a scene was started with permissions that a later claim to its name has taken away. */
  isRevoked(definition: Definition): boolean {
    const isContested = this.rivalsFor(definition) !== undefined
    return isContested && !isDeepStrictEqual(this.granted.get(definition), this.permissionsOf(definition))
  }

  /** Lists who claims a scene's name, if the name is contested. An inline scene contests only a self-chosen name. */
  private rivalsFor(definition: Definition): string | undefined {
    const claims = [...(this.claims.get(definition.name) ?? [])].filter((folder) => folder || choseOwnName(definition))
    const rivals = new Set(claims.map((folder) => (folder ? realFolder(folder) : 'an inline scene')))
    return rivals.size > 1 ? [...rivals].sort().join(' and ') : undefined
  }

  private permissionsOf(definition: Definition): Required<Permissions> {
    const { name, folder } = definition
    const { general } = this
    const named = { ...general, ...this.byName.get(name) }
    // A contested name grants nothing, and still restricts.
    if (this.rivalsFor(definition)) {
      named.trusted &&= general.trusted
      named.entitlements &&= general.entitlements
      named.variables = general.variables
      named.allowedHosts = commonHosts(named.allowedHosts ?? [], general.allowedHosts ?? [])
    }
    const bound = this.byFolder.filter(([path]) => folder && realFolder(path) === realFolder(folder))
    const all: Permissions = Object.assign(named, ...bound.map(([, it]) => it), this.byLoad.get(name))
    const { trusted, allowedHosts, entitlements, variables = {} } = all
    return { trusted: !!trusted, allowedHosts: allowedHosts ?? [], entitlements: entitlements === true, variables }
  }
}
