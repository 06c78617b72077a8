import type { Suite } from '../main.js'

export const suite: Suite = async function* () {}
