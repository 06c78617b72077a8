/** In `preview` an explorer asks for the scenes around it, and reloads them when told. In `world` it is given their ids. */
export type Style = 'preview' | 'world'

/** Where on the players' port the realm is, in each style. */
export const STYLE_PATHS: Record<Style, string> = { preview: '', world: '/world' }

/** One way to reach the realm. */
export interface RealmAddress {
  /** The address of the players' port, with `ws` or `wss`. */
  url: string
  style: Style
}
