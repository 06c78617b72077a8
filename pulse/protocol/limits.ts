// Limits that both ends must agree on, and so are not settings.
export const MAX_MESSAGE_BYTES = 4096
/** ENet has 12 bits for a peer's id, and one value means "none". */
export const MAX_PEERS = 4095
export const MAX_REALM_LENGTH = 255
export const MAX_EMOTE_ID_LENGTH = 512
export const MAX_EMOTE_MS = 60_000
export const MAX_STATE_FLAGS = 0xffff
export const MAX_GLIDE_STATE = 0xff
