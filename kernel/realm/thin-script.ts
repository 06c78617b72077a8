import { readFileSync } from 'node:fs'
import type { ThinConfig } from '../../scenes/contract/thin-config.js'

export type { ThinConfig }

let bundle: string | undefined

/** The whole text of a thin scene's script. It is a function, since the web explorer hides top-level declarations. */
export function thinScript({ url, scene, origin, parcels, drawsPlayers }: ThinConfig): string {
  bundle ??= readFileSync(new URL('../../thin/scene.js', import.meta.url), 'utf8')
  const config: ThinConfig = { url, scene, origin, parcels, drawsPlayers }
  return `"use strict";(function(SCENELINK){${bundle}})(${JSON.stringify(config)});\n`
}
