import type { RpcServerPort } from '@dcl/rpc'
import { registerService } from '@dcl/rpc/dist/codegen.js'
import { EntitlementServiceDefinition } from '../../proto/generated/scenelink/entitlements.js'
import type { Island } from '../../pulse/client/island.js'
import type { Subject } from '../../pulse/client/subjects.js'

type Source = Pick<Island, 'subjects' | 'getPlayerEntitlement'>

/** The players' entitlements, from the kernel's Pulse servers. They enter no store, so no mirror can read them. */
export class Entitlements {
  readonly sources = new Set<Source>()
  /** Each wallet's current server. During a move two servers know a player, and the new one's entitlement counts. */
  private readonly followed = new Map<string, Source>()

  readonly read = (address: string): Uint8Array | undefined => {
    const followed = this.followed.get(address.toLowerCase())
    return (followed ? [followed] : [...this.sources]).map((it) => it.getPlayerEntitlement(address)).find(Boolean)
  }

  /** Makes the server that sent this subject the player's current one, and returns the entitlement that it holds. */
  follow(subject: Subject): Uint8Array | undefined {
    for (const source of this.sources) {
      if (source.subjects.get(subject.address) === subject) this.followed.set(subject.address, source)
    }
    return this.read(subject.address)
  }

  unfollow(address: string): void {
    this.followed.delete(address)
  }
}

/** Serves `~system/Entitlements` to one scene. `entitlements` is absent unless the operator has given permission. */
export function serveEntitlements(
  port: RpcServerPort<object>,
  scene: string,
  entitlements: Entitlements | undefined,
): void {
  const fix = `Run it with --allow-entitlements ${scene}, or give it the permission "entitlements".`
  registerService(port, EntitlementServiceDefinition, async () => ({
    getPlayerEntitlement: async ({ address }) =>
      entitlements
        ? { entitlement: entitlements.read(address) }
        : { refusal: `"${scene}" may not read entitlements. ${fix}` },
  }))
}
