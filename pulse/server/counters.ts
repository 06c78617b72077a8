/** What a server has counted since it started. Only the first four ever fall. */
export class Counters {
  activePeers = 0
  preAuthInFlight = 0
  redeemsInFlight = 0
  entitlementsHeld = 0
  peersConnected = 0
  peersDisconnected = 0
  ticks = 0

  messagesReceived = 0
  bytesReceived = 0
  messagesSent = 0
  bytesSent = 0
  deltasSent = 0
  deltasEncoded = 0
  /** Updates put off to a later tick by an observer's budget. */
  updatesDeferred = 0

  serverFullRefused = 0
  preAuthRefused = 0
  preAuthIpLimitRefused = 0
  authTimedOut = 0
  unauthMessagesSkipped = 0
  handshakeRejected = 0
  handshakeAttemptsExceeded = 0
  handshakeReplayRejected = 0
  bannedRefused = 0
  ticketRefused = 0
  lobbyFailed = 0
  emotesDropped = 0
  inputRateThrottled = 0
  discreteEventThrottled = 0
  resyncThrottled = 0
  fieldValidationFailed = 0
  corruptedPacket = 0
  stalledPeersDropped = 0
}
