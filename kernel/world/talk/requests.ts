import * as z from 'zod'
import { WALLET } from '../../../scenes/contract/players.js'
import { REACTIONS, type TalkRequest } from '../../../scenes/contract/talk.js'

/** Why a player's request is not carried out. The message completes "It was refused, because". */
export class Refused extends Error {}

const wallet = z.string().regex(WALLET).toLowerCase()
const call = z.strictObject({ voice: z.boolean(), screen: z.boolean() }).nullable()
const signal = z.union([
  z.strictObject({
    description: z.strictObject({ type: z.enum(['offer', 'answer']), sdp: z.string().startsWith('v=0') }),
  }),
  z.strictObject({ candidate: z.strictObject({ candidate: z.string().startsWith('candidate:'), sdpMid: z.string() }) }),
])
const of = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.strictObject({ type: z.literal(type), ...shape })

const REQUEST: z.ZodType<TalkRequest> = z.discriminatedUnion('type', [
  of('join', { call }),
  of('leave', {}),
  of('say', { text: z.string(), to: wallet.optional() }),
  of('react', { text: z.string().refine((text) => REACTIONS.includes(text)) }),
  of('mute', { player: wallet, isMuted: z.boolean() }),
  of('kick', { player: wallet }),
  of('call', { call }),
  of('signal', { link: z.int(), signal }),
  of('upload', { offset: z.int().min(0), size: z.int().min(1) }),
])

export function parseTalkRequest(json: string): TalkRequest {
  try {
    return REQUEST.parse(JSON.parse(json))
  } catch {
    throw new Refused('the request is malformed')
  }
}
