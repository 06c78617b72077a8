import { parseSettings } from '../settings.js'

export class BanList {
  private wallets: Set<string>

  constructor(wallets: string[]) {
    this.wallets = new Set(wallets)
  }

  has(wallet: string): boolean {
    return this.wallets.has(wallet)
  }

  /** Throws, and keeps the old list, if one of these is no wallet. */
  replace(wallets: string[]): void {
    this.wallets = new Set(parseSettings({ banned: wallets }).banned)
  }
}
