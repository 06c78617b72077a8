import { html, nothing, type TemplateResult } from 'lit-html'
import {
  type LoadFailureRow,
  ManageRequest_Action as Manage,
  MirrorState,
  type Overview,
  type RefusalRow,
} from '../../../proto/generated/scenelink/inspector.js'
import { entityName } from '../names.js'
import { componentName, timeName } from './format.js'
import { badge, type Context, manageButton, sceneLink, stateOf, type Tone } from './parts.js'

const MOST_CARDS = 50
const MOST_NAMES = 4
const ONGOING_MS = 2000
const URGENCY: Tone[] = ['bad', 'warn', 'note']

interface Finding {
  word: string
  tone: Tone
  scenes: string[]
  /** The words shown between those scenes and the owner, such as "asked for". */
  verb?: string
  owner?: string
  reason: string
  aside?: string
  remedies?: [label: string, action: Manage, target: string][]
}

function failureFinding({ scene, folder, message, isReload }: LoadFailureRow, { scenes }: Overview): Finding {
  const isRunning = isReload && scenes.some(({ name, stopped }) => name === scene && stopped === undefined)
  const retry: Finding['remedies'] = folder ? [['Try again', Manage.LOAD, folder]] : []
  return {
    ...{ tone: 'bad', scenes: [scene], reason: message },
    word: isReload ? 'not reloaded' : 'not loaded',
    aside: isRunning ? 'the old code still runs' : 'nothing of it runs',
    remedies: isReload ? [['Try again', Manage.RELOAD, scene]] : [...retry, ['Forget it', Manage.UNLOAD, scene]],
  }
}

/** A scene asks once, so after its owner is repaired the refusal stands until the scene is reloaded. */
function adviceFor({ requester, owner, code }: RefusalRow, { scenes }: Overview): Partial<Finding> {
  const runs = (scene: string): boolean => scenes.some(({ name, stopped }) => name === scene && stopped === undefined)
  if (!code || !runs(requester) || !runs(owner)) return {}
  const reason = `"${owner}" was not there in time, and runs now. Reload "${requester}", so that it asks again.`
  return { remedies: [[`Reload ${requester}`, Manage.RELOAD, requester]], ...(code === 'unknown-scene' && { reason }) }
}

function refusalFinding({ requester, owner, code, reason, component, entity, count, timeMs }: RefusalRow): Finding {
  const what = component ? `${componentName(component)} of ${entityName(entity)} in` : 'to'
  return {
    ...{ tone: 'bad', scenes: [requester], owner, reason },
    word: code || 'write refused',
    verb: code ? 'asked for' : `wrote ${what}`,
    aside: `${count > 1 ? `${count} times · ` : ''}${timeName(timeMs)}`,
  }
}

function mirrorFindings({ mirrors }: Overview): Finding[] {
  const findings = new Map<string, Finding>()
  for (const mirror of mirrors.filter(({ state }) => state !== MirrorState.MIRROR_LIVE)) {
    const { state, requester, owner, reason, timeoutMs } = mirror
    const key = JSON.stringify([state, owner, reason])
    const aside = timeoutMs === undefined ? undefined : `fails in ${Math.ceil(timeoutMs / 1000)} s`
    const finding = findings.get(key) ?? { ...stateOf(mirror), scenes: [], verb: '←', owner, reason, aside }
    if (!finding.scenes.includes(requester)) finding.scenes.push(requester)
    findings.set(key, finding)
  }
  return [...findings.values()]
}

function findingsOf(overview: Overview): Finding[] {
  const stops = overview.scenes.flatMap(({ name, stopped }): Finding[] =>
    stopped === undefined
      ? []
      : [
          {
            word: 'stopped',
            tone: 'bad',
            scenes: [name],
            reason: stopped,
            remedies: [['Start again', Manage.RELOAD, name]],
          },
        ],
  )
  // Refusals that keep recurring count as equally old, or their cards would keep changing places.
  const ageOf = ({ timeMs }: RefusalRow): number => Math.max(ONGOING_MS, overview.timeMs - timeMs)
  const nameOf = ({ requester, owner, component, reason }: RefusalRow): string => requester + owner + component + reason
  const refusals = overview.refusals.toSorted((a, b) => ageOf(a) - ageOf(b) || nameOf(a).localeCompare(nameOf(b)))
  const all = [
    ...overview.failures.map((it) => failureFinding(it, overview)),
    ...stops,
    ...refusals.map((it) => ({ ...refusalFinding(it), ...adviceFor(it, overview) })),
    ...mirrorFindings(overview),
  ]
  return all.sort((a, b) => URGENCY.indexOf(a.tone) - URGENCY.indexOf(b.tone))
}

function card(context: Context, finding: Finding): TemplateResult {
  const { tone, scenes, verb, owner, reason, aside, remedies = [] } = finding
  return html`<article class="card finding ${tone}">
    <header>
      ${badge(finding)} ${scenes.slice(0, MOST_NAMES).map((scene) => sceneLink(context, scene))}
      ${scenes.length > MOST_NAMES ? html`<span>and ${scenes.length - MOST_NAMES} more</span>` : nothing}
      ${owner === undefined ? nothing : html`<span class="faint">${verb}</span> ${sceneLink(context, owner)}`}
      <span class="aside">${aside}</span>
    </header>
    <p>${reason}</p>
    ${remedies.map((remedy) => manageButton(context, ...remedy))}
  </article>`
}

/** Lists failed loads, stopped scenes, refusals and mirrors that are not fully live. The selected scene's findings come first. */
export function attentionPanel(context: Context): TemplateResult {
  const { overview, selection } = context.model
  const isOwn = ({ scenes }: Finding): number => Number(scenes.includes(selection.scene ?? ''))
  const findings = findingsOf(overview).sort((a, b) => isOwn(b) - isOwn(a))
  return html`<section class="attention" aria-label="Needs attention">
    <h2>Needs attention <span class="count">${findings.length}</span></h2>
    <div class="scroll">
      ${findings.slice(0, MOST_CARDS).map((finding) => card(context, finding))}
      ${findings.length === 0 ? html`<p class="blank">Nothing is refused, waiting, stale or empty.</p>` : nothing}
    </div>
  </section>`
}
