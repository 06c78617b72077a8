import * as z from 'zod'
import { type Role, WALLET } from '../../scenes/contract/players.js'

const EVERYONE = 'everyone'

const notWallet = 'must be a wallet address: 0x and 40 hexadecimal digits'
const role = z.strictObject({
  players: z
    .array(z.string(notWallet).trim().toLowerCase().regex(WALLET, notWallet), 'must be a list of wallets')
    .optional(),
  can: z.array(z.string('must be text').trim(), 'must be a list of permissions, such as ["kick"]').default([]),
})

/** `scenelink.roles` of a `scene.json`. Only the role named `everyone` holds without a list of players. */
export const ROLES = z
  .record(z.string(), role, 'must be an object such as { "everyone": { "can": ["chat"] } }')
  .transform((roles, context): Role[] =>
    Object.entries(roles).map(([name, { players, can }]) => {
      const isEveryone = name === EVERYONE
      const problem = isEveryone ? 'is for all players, so it takes no "players"' : 'needs "players", a list of wallets'
      if (isEveryone === (players !== undefined)) context.addIssue({ code: 'custom', path: [name], message: problem })
      return { players, can }
    }),
  )
