// The page that the kernel serves: a stage, which is a renderer like any other, and the inspector around it.

import { html, render } from 'lit-html'
import type { Vector } from '../../crdt/transform.js'
import { messageOf } from '../../platform/rpc-transport.js'
import { type ManageRequest_Action as Manage, Pace } from '../../proto/generated/scenelink/inspector.js'
import { createIdentity } from '../../pulse/client/identity.js'
import { Feed } from './feed.js'
import { attentionPanel } from './inspector/attention.js'
import { detailPanel } from './inspector/detail.js'
import { graphPanel } from './inspector/graph.js'
import { logPanel } from './inspector/log.js'
import { Model } from './inspector/model.js'
import { scenesPanel } from './inspector/scenes.js'
import { type Controls, toolbar } from './inspector/toolbar.js'
import { middleOfParcel } from './player/actions.js'
import { Guest } from './player/guest.js'
import { find, GUEST_HELP, stagePanel } from './player/stage-panel.js'
import type { Selection } from './selection.js'
import { listenForInput } from './stage/input.js'
import { Stage } from './stage/stage.js'

const NOTICE_MS = 8000
const HELP = 'Drag to turn · right-drag to move · scroll to zoom · Alt-click to select without clicking'

const PAUSED = 'The kernel is paused. Your avatar appears and acts when it ticks: click Resume or Step.'

let shownRun = ''
const model = new Model(draw)
let stage: Stage | undefined
let feed: Feed | undefined
let guest: Guest | undefined
let notice: { text: string; until: number } | undefined

function showNotice(text: string, ms = NOTICE_MS): void {
  notice = { text, until: performance.now() + ms }
  draw()
}

function select(selection: Selection): void {
  stage?.select(selection)
  model.select(selection)
}

function manage(action: Manage, target: string): void {
  model.manage({ action, target }).catch((error) => showNotice(messageOf(error)))
}

/** After a restart of the kernel, a selection of a scene that is gone would leave the panels blank. */
function followRun(): void {
  const { runId, scenes } = model.overview
  if (runId === shownRun) return
  shownRun = runId
  if (model.selection.scene && !scenes.some(({ name }) => name === model.selection.scene)) select({})
}

function becomeGuest(next: Guest | undefined): void {
  guest?.close()
  guest = next
  feed?.setPlayer(next?.address)
  stage?.lens.canvas.focus()
  draw()
}

function findStart(): Vector | undefined {
  const parcel = feed?.firstParcel
  return parcel && middleOfParcel(parcel.x, parcel.z)
}

function onGuestChange(): void {
  if (guest?.status.kind === 'ended') {
    showNotice(guest.status.reason)
    becomeGuest(undefined)
  }
  draw()
}

const controls: Controls = {
  get isGuest() {
    return stage && guest !== undefined
  },
  control(action) {
    model.control(action).catch((error) => showNotice(messageOf(error)))
    // The guest's next Space would otherwise press this button again.
    if (guest) stage?.lens.canvas.focus()
  },
  toggleGuest() {
    if (!stage || guest) return becomeGuest(undefined)
    const position = stage.lens.target.setY(0)
    becomeGuest(
      new Guest(stage, find('.scene-ui'), { identity: createIdentity(), position, findStart, onChange: onGuestChange }),
    )
  },
}

function draw(): void {
  const context = { model, select, manage }
  const { pace, timeMs } = model.overview
  followRun()
  if (feed) feed.stillAt = pace === Pace.PACE_REAL_TIME ? undefined : timeMs
  const isHeldUp = guest && pace !== Pace.PACE_REAL_TIME && PAUSED
  const failure = model.absence
    ? model.absence.advice
    : feed?.failure
      ? `The stage is not connected. ${feed.failure}`
      : isHeldUp
  const alert = notice && notice.until > performance.now() ? notice.text : failure
  const page = html`${toolbar(model, controls)}
    <main class="${model.absence ? 'away' : 'connected'} ${pace === Pace.PACE_REAL_TIME ? '' : 'still'}">
      ${stagePanel(guest, { alert: alert || undefined, help: guest ? GUEST_HELP : HELP })}
      <div class="below">${graphPanel(context)} ${logPanel(context)}</div>
      <aside>${scenesPanel(context)} ${attentionPanel(context)} ${detailPanel(context)}</aside>
    </main>`
  render(page, document.body)
}

function openStage(): void {
  try {
    stage = new Stage(find('canvas'), find('.labels'), find('.tools'))
  } catch {
    showNotice('This browser has no WebGL 2, so the scenes cannot be drawn. The inspector works without it.', Infinity)
    return
  }
  feed = new Feed(stage)
  void feed.run()
  const keys = listenForInput(stage, find('.hint'), {
    stub: () => (guest ?? feed)?.stub,
    player: () => guest?.controls,
    onSelect: select,
  })
  stage.animate(keys)
}

addEventListener('keydown', ({ key }) => key === 'Escape' && select({}))
draw()
openStage()
void model.run()
