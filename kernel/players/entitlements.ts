import type { RpcServerPort } from '@dcl/rpc'
import { registerService } from '@dcl/rpc/dist/codegen.js'
import { EntitlementServiceDefinition } from '../../proto/generated/scenelink/entitlements.js'
import type { Island } from '../../pulse/client/island.js'

type Source = Pick<Island, 'subjects' | 'getPlayerEntitlement'>

/** The entitlements that a kernel's Pulse servers have sent it. They enter no store. */
export class Entitlements {
  readonly sources = new Set<Source>()

  /** The server that a player is on has the word, and not one that it has just left. */
  readonly read = (address: string): Uint8Array | undefined => {
    const sources = [...this.sources]
    const present = sources.filter(({ subjects }) => subjects.has(address.toLowerCase()))
    const answers = (present.length > 0 ? present : sources).map((source) => source.getPlayerEntitlement(address))
    return answers.find(Boolean)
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
