// The page of the players' port: the stage and the scenes' UI, as one player has them.

import { html, render, type TemplateResult } from 'lit-html'
import type { Vector } from '../../crdt/transform.js'
import type { PlayerConnection, RendererStub } from '../index.js'
import { BRAND } from './brand.js'
import { middleOfParcel } from './player/actions.js'
import { Guest } from './player/guest.js'
import { LONGEST_NAME, type Profile, profileOf } from './player/profile.js'
import { find, GUEST_HELP, stagePanel } from './player/stage-panel.js'
import { loadProfile, loadWallet, newWallet, saveProfile } from './player/tab-storage.js'
import { listenForInput } from './stage/input.js'
import { Stage } from './stage/stage.js'
import { Conversation } from './talk/conversation.js'
import { TalkPanel } from './talk/panel.js'

const BADGES = {
  connecting: { word: 'connecting', tone: 'note' },
  live: { word: 'live', tone: 'good' },
  away: { word: 'reconnecting', tone: 'bad' },
  ended: { word: 'disconnected', tone: 'bad' },
}
const SHIRTS = ['#e5534b', '#e8923c', '#e3c14a', '#57ab5a', '#39b8b0', '#4c8dff', '#a371f7', '#ec6cb9']

let identity = loadWallet()
let profile: Profile = loadProfile() ?? { colour: SHIRTS[Number(identity.address.slice(0, 6)) % SHIRTS.length] }
let stage: Stage | undefined
let guest: Guest | undefined
let panel: TalkPanel | undefined

/** The parcel that the address names, as in `?position=2,-1`. */
function requestedPosition(): Vector | undefined {
  const text = new URLSearchParams(location.search).get('position')
  const [, x, z] = /^(-?\d{1,6}),(-?\d{1,6})$/.exec(text ?? '') ?? []
  return x && z ? middleOfParcel(Number(x), Number(z)) : undefined
}

/** The player talks in the scene in which they stand, or stood last while they still have that one. */
function onFrame({ connection, stub }: { connection: PlayerConnection; stub: RendererStub }): void {
  if (!stage || !guest) return
  const { place, messages } = guest
  const former = panel?.conversation.scene
  const scene = place ?? connection.scenes.find(({ name }) => name === former)?.name
  if (scene !== former) {
    leaveConversation()
    const context = { connection, stub, stage, say: (text: string) => messages.say(text), onChange: () => draw() }
    panel = scene ? new TalkPanel(new Conversation(scene, context), draw) : undefined
    draw()
  }
  panel?.conversation.update(true)
}

function leaveConversation(): void {
  panel?.conversation.close()
  panel = undefined
}

function onChange(): void {
  if (guest?.status.kind === 'ended') leaveConversation()
  else if (guest?.status.kind === 'away') panel?.conversation.update(false)
  draw()
}

function join(): void {
  if (!stage) return
  leaveConversation()
  guest?.close()
  const position = requestedPosition()
  guest = new Guest(stage, find('.scene-ui'), { identity, position, standsAside: true, profile, onChange, onFrame })
  if (!position && new URLSearchParams(location.search).has('position'))
    guest.messages.say('The position in the address was ignored. Name a parcel, as in ?position=2,-1.')
  draw()
}

function joinAsAnother(): void {
  identity = newWallet()
  join()
}

function editProfile({ target }: Event): void {
  const { name, value } = target as HTMLInputElement
  profile = profileOf({ ...profile, [name]: value })
  saveProfile(profile)
  guest?.setProfile(profile)
}

function leaveProfile({ key }: KeyboardEvent): void {
  if (key === 'Enter') stage?.lens.canvas.focus()
}

function toolbar(): TemplateResult {
  const { word, tone } = BADGES[guest?.status.kind ?? 'ended']
  return html`<header class="toolbar">
    ${BRAND}
    <span role="status" class="badge ${tone}">${word}</span>
    <span class="summary faint">${guest?.status.kind === 'live' ? (guest.place ?? 'Outside any scene') : ''}</span>
    <div class="profile" title="Your guest wallet is ${identity.address}" @change=${editProfile} @keydown=${leaveProfile}>
      <input type="text" name="name" aria-label="Your name" placeholder="Your name" autocomplete="off"
        maxlength=${LONGEST_NAME} value=${profile.name ?? ''} />
      <input type="color" name="colour" aria-label="Your colour" value=${profile.colour ?? ''} />
    </div>
    ${panel?.opener()}
  </header>`
}

function draw(alert?: string): void {
  const remedies = html`<button @click=${joinAsAnother}>Join as a new guest</button>
    <button class="primary" @click=${join}>Join again</button>`
  render(
    html`${toolbar()} <main>${stagePanel(guest, { alert, remedies })}${panel?.view()}</main>
      <footer class="faint">${GUEST_HELP}</footer>`,
    document.body,
  )
}

function openStage(): void {
  try {
    stage = new Stage(find('canvas'), find('.labels'), find('.tools'))
  } catch {
    draw(
      'This browser has no WebGL 2, so the scenes cannot be drawn. Turn on its graphics acceleration, or use another.',
    )
    return
  }
  stage.animate(listenForInput(stage, find('.hint'), { stub: () => guest?.stub, player: () => guest?.controls }))
}

draw()
openStage()
join()
