import type { RpcServerPort } from '@dcl/rpc'
import { registerService } from '@dcl/rpc/dist/codegen.js'
import { EntitlementServiceDefinition } from '../../proto/generated/scenelink/entitlements.js'
import type { Island } from '../../pulse/client/island.js'
import type { Subject } from '../../pulse/client/subjects.js'

type Source = Pick<Island, 'subjects' | 'getPlayerEntitlement'>

/** The entitlements that a kernel's Pulse servers have sent it. They enter no store. */
export class Entitlements {
  readonly sources = new Set<Source>()
  /** The server on which each player is followed. It has the word, and not one that the player is leaving. */
  private readonly followed = new Map<string, Source>()

  readonly read = (address: string): Uint8Array | undefined => {
    const followed = this.followed.get(address.toLowerCase())
    return (followed ? [followed] : [...this.sources]).map((it) => it.getPlayerEntitlement(address)).find(Boolean)
  }

  /** Takes the word of the server that this subject is from, and returns what that says. */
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

/** Serves `~system/Entitlements` to one scene. Without `entitlements`, which the operator must allow, it refuses. */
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
