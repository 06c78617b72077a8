import * as z from 'zod'

const KB = 1024
const MB = 1024 * KB

/** Every limit on a scene, a renderer or a player: its default, what it bounds, and what happens past it. */
export const LIMITS = {
  scenes: [1024, 'Scenes in one kernel', 'The load fails'],
  processes: [
    64,
    'Scenes that have a process, unless that sandbox was asked for',
    'The rest run in the sandbox `wasm`',
  ],
  fileBytes: [64 * MB, 'A bundle, `main.crdt`, or a file read through `readFile`', 'The load or read fails'],
  modelTriangles: [2_000_000, 'The triangles of one model', 'The model fails to load, with a warning'],
  assetMs: [20_000, 'The time for parsing one model, sound or video', 'The file fails to load, with a warning'],
  memoryBytes: [256 * MB, "A sandboxed scene's memory", 'The scene is stopped'],
  threadHeapMb: [
    4096,
    "A worker thread's heap in MB, which its trusted scenes share",
    'The running scene is stopped, and the others there start again',
  ],
  startMs: [30_000, "A scene's running time for loading, and for its first tick", 'The scene is stopped'],
  tickMs: [2000, "A scene's running time in each later tick", 'The scene is stopped'],
  debtMs: [
    5000,
    "The time of the kernel's thread that a scene has taken beyond its share, and has yet to rest for",
    'The scene is stopped',
  ],
  pushBytes: [
    16 * MB,
    'CRDT bytes pushed in one tick, or in one call by a renderer',
    'The scene is stopped, or the renderer is dropped',
  ],
  stateBytes: [128 * MB, "A scene's store", "The scene is stopped, or another's write is refused"],
  writerBytes: [
    16 * MB,
    'What one requester or renderer has added to the store of one scene',
    'The write is refused, and the writer is told',
  ],
  foreignBytes: [32 * MB, 'The same for all writers together. It does not count against the scene', 'The same'],
  decodedBytes: [32 * MB, "The objects and arrays that others' writes become in one scene's engine", 'The same'],
  unknownKinds: [16, 'Core components that others bring into one scene, and scenelink does not know', 'The same'],
  entities: [65_536, 'Live entities of a scene. Entity numbers allow no more', 'The scene is stopped'],
  valueBytes: [MB, 'One component value', 'The value is dropped and logged'],
  components: [512, 'Kinds of component that one scene writes', 'The value is dropped and logged'],
  appendLogEntries: [
    16_384,
    "Appended values kept for a scene's readers",
    'The oldest go, and a reader that misses them is told',
  ],
  appendLogBytes: [4 * MB, 'The same in bytes', 'The same'],
  shares: [32, 'Shares of one scene. A filter allows no more', '`shareEntities` throws'],
  declarationBytes: [2 * MB, "One scene's shares and custom schemas together", 'The next one is ignored and logged'],
  subscriptions: [256, 'Mirrors of one requester, open or asked for', 'The request fails as `limit`'],
  mirrorBytes: [
    64 * MB,
    'One mirror in a sandboxed scene, with 160 bytes for each value',
    'The request fails, or the mirror is closed, as `limit`',
  ],
  deliveryBytes: [
    8 * MB,
    'What the mirrors of a sandboxed scene or a player are given in one tick, before the last of them',
    'The other mirrors get theirs in the next ticks, in turn',
  ],
  pendingRequests: [128, 'Requests of one scene that have no answer yet', 'The request fails as `limit`'],
  proposalBytes: [
    MB,
    "One requester's writes and messages that one owner has yet to see, plus 64 bytes for each",
    'The writes are undone, and `send` resolves to false',
  ],
  messageBytes: [64 * KB, 'One channel message, as JSON', '`send` throws'],
  messageDepth: [128, 'The nesting of its arrays and objects', 'The same'],
  pendingMessages: [
    1024,
    "A mirror's messages on their way, a share's in one tick, or a channel's without a listener",
    '`send` throws, or the message is dropped and logged',
  ],
  unheardBytes: [
    2 * MB,
    'Messages of one mirror or share that wait for a listener',
    'The message is dropped and logged',
  ],
  backlogBytes: [8 * MB, 'Messages that one mirror has yet to receive', 'The mirror is closed as `limit`'],
  eventsPerTick: [
    16_384,
    'Sharing events that a scene sends in one tick, which `pushBytes` bounds in size',
    'The scene is stopped',
  ],
  pendingCalls: [4096, 'Calls to `~system` modules that have no answer yet', 'The call is rejected'],
  callBytes: [
    32 * MB,
    'The arguments of those calls together, and the answers given in a row',
    'The call is rejected, or its answer comes later',
  ],
  callValues: [1_048_576, 'Values in the arguments of one call, not counting bytes', 'The call is rejected'],
  callDepth: [512, 'The nesting of those values', 'The same'],
  callsInARow: [1024, 'Calls answered in a row, before the tick goes on', 'The rest are answered later'],
  connections: [64, "A scene's `fetch` calls and WebSockets at once", 'The call is rejected, or the socket fails'],
  networkBytes: [
    8 * MB,
    'One response, one WebSocket message, or what a socket has yet to send',
    'The call is rejected, or the socket fails',
  ],
  networkMs: [30_000, 'One `fetch` with its redirects, or the opening of a WebSocket', 'The same'],
  redirects: [20, 'Redirects of one `fetch`', 'The call is rejected'],
  logLinesPerSecond: [1000, "A scene's log lines", 'The rest are counted, not shown'],
  logBytesPerSecond: [2 * MB, 'The same in characters', 'The same'],
  logLineLength: [16 * KB, 'Characters in one log line', 'The line is cut'],
  profileFetches: [8, 'Profiles being fetched at once', 'The rest wait'],
  profileMs: [5000, 'One fetch of a profile', 'The avatar stays as it was'],
  cachedProfiles: [16_384, 'Profiles that are kept', 'The least recently used goes'],
  renderers: [64, 'Renderers connected at once', 'The connection is refused'],
  players: [1024, 'Players logged in through one kernel', 'The login is refused'],
  playersPerAddress: [
    256,
    "Connections to the players' port from one IP address, or one /64 of IPv6",
    'The connection is closed, with the reason',
  ],
  unprovenPlayers: [512, 'Connections there that have yet to prove a wallet', 'The same'],
  loginMs: [10_000, 'The time from connecting to the proof', 'The same'],
  playerFrameBytes: [64 * KB, 'One frame from a player', 'The same'],
  pendingPlayerFrames: [256, "A player's frames that wait their turn", 'The same'],
  playerPushBytes: [MB, 'What a scene in an explorer sends in one tick, in as many frames as it takes', 'The same'],
  presenceBytes: [KB, "A player's `Presence`, as JSON", 'The same'],
  playerFramesPerSecond: [
    600,
    "A player's frames, of which a large one counts once for each 256 bytes",
    'The rest wait their turn',
  ],
  playerMirrors: [
    16,
    'Mirrors of one scene in an explorer, and the requests for them in one second',
    'The request fails as `limit`',
  ],
  realmFiles: [
    16_384,
    "Files and folders that the realm or an export looks at in one scene's folder, less those that are ignored",
    'The rest are left out with a warning, or the export fails',
  ],
  realmRequests: [1024, 'Requests to the realm that are being answered, such as downloads', 'The request gets 503'],
  realmRequestsPerAddress: [256, 'The same from one IP address, or one /64 of IPv6', 'The request gets 429'],
  realmRequestBytes: [256 * KB, 'The body of a request for active entities', 'The request gets 413'],
  realmPointers: [16_384, 'The parcels or ids that it asks for', 'The request gets 400'],
  reloadSockets: [256, "Explorers that listen for the realm's hot reload", 'The socket is closed, with the reason'],
  silenceMs: [
    30_000,
    "The time for which a player's socket may answer no ping, or a download stand still",
    'The socket is cut',
  ],
  reconnectMs: [10_000, 'The time for which a player whose socket is lost stays in the world', 'The player leaves'],
  sceneRangeMetres: [64, 'The distance from a player to the parcels of a scene that they get', 'The scene is not sent'],
  sleepMs: [30_000, 'With `--sleep`, the time for which a scene runs on that nobody needs', 'The scene falls asleep'],
  inputsPerSecond: [
    60,
    "One player's input in all scenes of a kernel, with bursts of twice as many",
    'The input is refused, and the player is told',
  ],
  inputBytes: [4 * KB, 'One input, such as a typed text', 'The same'],
  pendingInputs: [256, "One player's input that a scene has yet to take", 'The same'],
  inputsPerTick: [
    1024,
    "All players' input in one tick of a scene",
    'The rest waits, and each player gets an equal part',
  ],
  actionBytes: [16 * KB, 'The argument of one restricted action, as JSON', 'The action fails, and that is logged'],
  pendingActions: [256, "Actions that a player's client has yet to take", 'The same'],
  kickMs: [300_000, 'The time for which a kicked player stays out of the scene', 'They may come back'],
  kicks: [4096, 'Kicks that hold in one scene', 'The oldest ends early'],
  talkPerSecond: [
    4,
    "One player's chat messages, reactions and other requests about talk, with bursts of five times as many",
    'The request is refused, and the player is told',
  ],
  chatLength: [1000, 'Characters in one chat message', 'The same'],
  signalsPerSecond: [40, "One player's WebRTC signals, with bursts of five times as many", 'The same'],
  signalBytes: [32 * KB, 'One signal, as JSON', 'The same'],
  uploadBytes: [4 * MB, 'One uploaded file', 'The same'],
  uploadsPerMinute: [6, "One player's uploads", 'The same'],
  pendingUploads: [16, 'The files that are on their way to one scene', 'The same'],
  uploadedBytes: [64 * MB, 'All files that one scene has been given. They count for `allDataBytes` too', 'The same'],
  chatHistory: [50, 'The messages to everyone that a joiner gets', 'The oldest go'],
  callPeers: [8, 'The others that one player of a call is connected to', 'The nearest are heard'],
  callRangeMetres: [32, 'The distance at which players of a call connect', 'They do not hear each other'],
  textBytes: [512 * KB, 'One shared text, as a Yjs update', "A mirror's edit is undone, unless it shortens the text"],
  textEditsPerSecond: [
    60,
    "One requester's updates of one text, with bursts of twice as many. The library sends one a tick at most",
    'The update is refused, and sent again later',
  ],
  copies: [256, "Players' copies of scenes in one kernel", 'A player gets no copy until another ends, with a warning'],
  roomMessageBytes: [13 * KB, "One message to a scene's room", 'The message is dropped, with a warning'],
  roomAddressees: [256, 'The addressees of such a message', 'The same'],
  roomMessagesPerTick: [512, 'The messages that one copy sends in a tick', 'The same'],
  roomMessagesPerSecond: [300, "The messages that one player's copy sends to the server", 'The same'],
  roomWaiting: [1024, 'The messages that one copy has yet to take', 'The same'],
  storedValueBytes: [768 * KB, 'One stored value, as JSON', 'The write rejects, and the old value stays'],
  playerDataBytes: [2 * MB, "One player's values in one scene, with their keys and 32 bytes for each", 'The same'],
  sceneDataBytes: [16 * MB, "A scene's own values, counted likewise", 'The same'],
  allDataBytes: [256 * MB, 'All that one scene has stored, for all its players too', 'The same'],
  keptBytes: [
    8 * MB,
    "A scene's kept entities, with 24 bytes for each value",
    'The last save stays, and `saved()` rejects',
  ],
  pendingStorageBytes: [
    32 * MB,
    "A scene's storage calls that have no answer yet, plus 1 KiB for each",
    'The call rejects',
  ],
  saveMs: [1000, 'The time between two saves of kept entities that nobody awaits', 'The next save begins'],
} satisfies Record<string, [value: number, bounds: string, beyond: string]>

export type Limits = Record<keyof typeof LIMITS, number>

/** These can only be lowered, since a format fixes them. */
const AT_MOST: Partial<Limits> = {
  storedValueBytes: 1000 * KB,
  shares: LIMITS.shares[0],
  entities: LIMITS.entities[0],
  memoryBytes: 2048 * MB,
}
/** The runtime's own code and stack take this much. */
const AT_LEAST: Partial<Limits> = { memoryBytes: 16 * MB, threadHeapMb: 32 }

export function limitsWith(overrides: Partial<Limits> = {}): Limits {
  const limits = Object.fromEntries(Object.entries(LIMITS).map(([name, [value]]) => [name, value])) as Limits
  for (const [name, value] of Object.entries(overrides) as [keyof Limits, unknown][]) {
    if (!Object.hasOwn(LIMITS, name)) {
      throw new RangeError(`There is no limit "${name}". The limits are ${Object.keys(LIMITS).join(', ')}.`)
    }
    const least = AT_LEAST[name] ?? 1
    const most = AT_MOST[name] ?? 2 ** 31 - 1
    const parsed = z.int().min(least).max(most).optional().safeParse(value)
    if (!parsed.success)
      throw new RangeError(`The limit "${name}" must be a whole number from ${least} to ${most}, not ${value}.`)
    limits[name] = parsed.data ?? limits[name]
  }
  return limits
}

export function limitMessage(limits: Limits, name: keyof Limits): string {
  return `the limit "${name}" is ${limits[name]}`
}
