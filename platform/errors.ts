/** An error whose message we wrote, and so know to be free of entitlements and tickets. */
export class PlainError extends Error {}

export class SettingError extends Error {
  constructor(
    readonly setting: string,
    readonly fault: string,
  ) {
    super(`The Pulse setting ${JSON.stringify(setting)} ${fault}.`)
  }
}
