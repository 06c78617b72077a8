import { CHANNEL_COUNT, CONTROL_CHANNEL, type Command, createCommand, type Kind, NO_PEER, WANTS_ACK } from './wire.js'

/** The connection parameters that ENet's CONNECT proposes and its VERIFY_CONNECT confirms. */
export interface ConnectParams {
  /** The sender's number for the connection, which the other side puts in its headers. */
  peerId: number
  /** Two-bit session ids, which tell a connection's datagrams from those of the previous connection in its slot. */
  sessionToClient: number
  sessionToServer: number
  mtu: number
  windowBytes: number
  channelCount: number
  /** The client's throttle settings and connect id, which the server must return unchanged. */
  echo: number[]
}

const PEER_ID = 4
const SESSION_TO_CLIENT = 6
const SESSION_TO_SERVER = 7
const MTU = 8
const WINDOW = 12
const CHANNELS = 16
const ECHO = [28, 32, 36, 40]

const MIN_MTU = 576
/** Pulse's ENet library negotiates a larger MTU if asked, but then drops any datagram larger than this. */
export const MAX_MTU = 1280
const MIN_WINDOW = 4096
const MAX_WINDOW = 65_536
const DEFAULT_THROTTLE = [5000, 2, 2]
const NO_SESSION = 0xff

const clamp = (value: number, min: number, max: number): number => Math.min(max, Math.max(min, value))

export function proposeConnectParams(connectId: number): ConnectParams {
  return {
    peerId: 0,
    sessionToClient: NO_SESSION,
    sessionToServer: NO_SESSION,
    mtu: MAX_MTU,
    windowBytes: MAX_WINDOW,
    channelCount: CHANNEL_COUNT,
    echo: [...DEFAULT_THROTTLE, connectId],
  }
}

function nextSession(proposed: number, previous: number = NO_SESSION): number {
  const next = ((proposed === NO_SESSION ? previous : proposed) + 1) & 3
  return next === previous ? (next + 1) & 3 : next
}

/** The server's answer to a CONNECT. `previous` is its answer to the previous connection in this slot. */
export function negotiateConnectParams(
  proposed: ConnectParams,
  slot: number,
  previous: ConnectParams | undefined,
): ConnectParams {
  return {
    ...proposed,
    peerId: slot,
    sessionToClient: nextSession(proposed.sessionToClient, previous?.sessionToClient),
    sessionToServer: nextSession(proposed.sessionToServer, previous?.sessionToServer),
  }
}

/** Reads the other side's parameters, clamped to what this side supports. Undefined if they are invalid. */
export function readConnectParams(command: Command): ConnectParams | undefined {
  const peerId = command.u16(PEER_ID)
  const channelCount = command.u32(CHANNELS)
  if (peerId >= NO_PEER || channelCount < 1 || channelCount > CONTROL_CHANNEL) return undefined
  return {
    peerId,
    sessionToClient: command.u8(SESSION_TO_CLIENT),
    sessionToServer: command.u8(SESSION_TO_SERVER),
    mtu: clamp(command.u32(MTU), MIN_MTU, MAX_MTU),
    windowBytes: clamp(command.u32(WINDOW), MIN_WINDOW, MAX_WINDOW),
    channelCount: Math.min(channelCount, CHANNEL_COUNT),
    echo: ECHO.map((offset) => command.u32(offset)),
  }
}

export function writeConnectParams(kind: Kind.Connect | Kind.VerifyConnect, params: ConnectParams): Buffer {
  const command = createCommand(kind, WANTS_ACK, CONTROL_CHANNEL)
  command.writeUInt16BE(params.peerId, PEER_ID)
  command.writeUInt8(params.sessionToClient, SESSION_TO_CLIENT)
  command.writeUInt8(params.sessionToServer, SESSION_TO_SERVER)
  command.writeUInt32BE(params.mtu, MTU)
  command.writeUInt32BE(params.windowBytes, WINDOW)
  command.writeUInt32BE(params.channelCount, CHANNELS)
  for (const [index, word] of params.echo.entries()) command.writeUInt32BE(word, ECHO[index])
  return command
}
