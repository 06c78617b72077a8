// The page that the kernel serves: a stage, which is a renderer like any other, and the inspector around it.

import { html, nothing, render } from 'lit-html'
import { messageOf } from '../../platform/rpc-transport.js'
import { Pace } from '../../proto/generated/scenelink/inspector.js'
import { Feed } from './feed.js'
import { Guest } from './guest.js'
import { attentionPanel } from './inspector/attention.js'
import { detailPanel } from './inspector/detail.js'
import { graphPanel } from './inspector/graph.js'
import { logPanel } from './inspector/log.js'
import { Model } from './inspector/model.js'
import { scenesPanel } from './inspector/scenes.js'
import { type Controls, toolbar } from './inspector/toolbar.js'
import type { Selection } from './selection.js'
import { listenForInput } from './stage/input.js'
import { Stage } from './stage/stage.js'

/** The cap on a frame's `dt` in seconds, so that nothing jumps after a long frame. */
const LONGEST_FRAME = 0.25
const NOTICE_MS = 8000
const HELP = {
  onlooker: 'Drag to turn · right-drag to move · scroll to zoom · Alt-click to select without clicking',
  guest: 'W A S D to walk · Shift to run · Space to jump · drag to turn',
}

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

function becomeGuest(next: Guest | undefined): void {
  guest?.player.close()
  guest = next
  if (feed) feed.player = next?.player.address
  stage?.follow(next)
  stage?.lens.canvas.focus()
  draw()
}

const controls: Controls = {
  get isGuest() {
    return stage && guest !== undefined
  },
  control: (action) => model.control(action).catch((error) => showNotice(messageOf(error))),
  toggleGuest() {
    const { realm, serverId } = model.overview
    const next =
      stage && !guest && realm !== undefined
        ? new Guest(stage.lens.target, { realm, serverId, onStatus: showNotice })
        : undefined
    becomeGuest(next)
    next?.player.ready.catch(({ message }) => {
      if (guest !== next) return
      becomeGuest(undefined)
      showNotice(message)
    })
  },
}

function draw(): void {
  const context = { model, select }
  const { pace, timeMs } = model.overview
  if (feed) feed.stillAt = pace === Pace.PACE_REAL_TIME ? undefined : timeMs
  const failure = model.status === 'connected' && feed?.failure && `The stage is not connected. ${feed.failure}`
  const alert = notice && notice.until > performance.now() ? notice.text : failure
  const page = html`${toolbar(model, controls)}
    <main class="${model.status} ${pace === Pace.PACE_REAL_TIME ? '' : 'still'}">
      <section class="stage" aria-label="Stage">
        <canvas tabindex="0"></canvas>
        <div class="labels"></div>
        <div class="hint"></div>
        ${alert ? html`<p class="notice" role="alert">${alert}</p>` : nothing}
        <p class="help">${guest ? HELP.guest : HELP.onlooker}</p>
      </section>
      <div class="below">${graphPanel(context)} ${logPanel(context)}</div>
      <aside>${scenesPanel(context)} ${attentionPanel(context)} ${detailPanel(context)}</aside>
    </main>`
  render(page, document.body)
}

function openStage(): void {
  const find = <T extends HTMLElement>(selector: string): T => document.querySelector(selector) as T
  try {
    stage = new Stage(find('canvas'), find('.labels'))
  } catch {
    showNotice('This browser has no WebGL 2, so the scenes cannot be drawn. The inspector works without it.', Infinity)
    return
  }
  feed = new Feed(stage)
  void feed.run()
  const keys = listenForInput(stage, find('.hint'), { stub: () => feed?.stub, onSelect: select })
  let lastAt = performance.now()
  requestAnimationFrame(function frame(now) {
    requestAnimationFrame(frame)
    stage?.update(Math.min(LONGEST_FRAME, Math.max(0, now - lastAt) / 1000), keys)
    lastAt = now
  })
}

addEventListener('keydown', ({ key }) => key === 'Escape' && select({}))
draw()
openStage()
void model.run()
