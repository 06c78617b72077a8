// The script that an explorer runs in place of a hosted scene. It has no SDK. docs/thin-scene.md says what it does.
import { ACTIONS, type ActionName } from '../contract/players.js'
import type { ThinConfig } from '../contract/thin-config.js'
import { parseKernelAddress } from '../explorer/line.js'
import type { Action } from './pull.js'
import { report } from './report.js'
import { ThinScene } from './thin-scene.js'

type CrdtCall = (request: { data: Uint8Array }) => Promise<{ data?: ArrayLike<number>[] }>

declare const SCENELINK: ThinConfig
declare function require(name: '~system/EngineApi'): { crdtGetState: CrdtCall; crdtSendToRenderer: CrdtCall }
declare function require(name: '~system/RestrictedActions'): Record<string, ((args: object) => unknown) | undefined>

const engine = require('~system/EngineApi')
const address = parseKernelAddress(SCENELINK.url)
if (!address) throw new Error(`scenelink: "${SCENELINK.url}" is not the address of a players' port.`)
// No tick waits for an action, since the explorer may ask its player first.
const scene = new ThinScene(SCENELINK, address, (action) => void perform(action).catch(report))

async function perform({ name, json }: Action): Promise<void> {
  const actions = require('~system/RestrictedActions')
  if (!ACTIONS.includes(name as ActionName) || !actions[name]) throw new Error(`This explorer has no action ${name}.`)
  await actions[name](JSON.parse(json))
}

export async function onStart(): Promise<void> {
  // Without `data` in the request, explorers end the scene.
  const { data = [] } = await engine.crdtGetState({ data: new Uint8Array(0) })
  scene.endTick(0, data)
}

export async function onUpdate(dt: number): Promise<void> {
  const { data = [] } = await engine.crdtSendToRenderer({ data: scene.beginTick(dt) })
  scene.endTick(dt, data)
}
