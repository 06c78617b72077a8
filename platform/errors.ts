/** An error whose message is safe to show: scenelink wrote it, so it holds no entitlement or ticket. */
export class PlainError extends Error {}

export class SettingError extends Error {
  constructor(
    readonly setting: string,
    readonly fault: string,
  ) {
    super(`The Pulse setting ${JSON.stringify(setting)} ${fault}.`)
  }
}
