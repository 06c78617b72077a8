import { Graph, layout } from '@dagrejs/dagre'
import { html, nothing, svg, type TemplateResult } from 'lit-html'
import { MirrorState } from '../../../proto/generated/scenelink/inspector.js'
import { clipped } from '../names.js'
import { colourOf } from '../palette.js'
import { counted } from './format.js'
import type { Model } from './model.js'
import { type Context, stateOf, type Tone, trafficOf } from './parts.js'

/** A graph with more edges would be too small to read. */
const MOST_EDGES = 24
const LONGEST_NAME = 20
const NODE = { height: 26, padding: 42, perCharacter: 6.8 }
const LABEL = { width: 124, height: 26 }

interface Point {
  x: number
  y: number
}

interface Edge {
  owner: string
  requester: string
  tone: Tone
  grant: string
  traffic: string
  isWritable?: boolean
  isFlowing?: boolean
}

type Node = Point & { name: string; width: number }

interface Layout {
  width: number
  height: number
  nodes: Node[]
  edges: (Point & { points: Point[]; from: Node; to: Node })[]
}

function edgesOf(model: Model): Edge[] {
  const { mirrors, refusals } = model.overview
  const refused = refusals.filter(({ code }) => code)
  const open = mirrors.map((mirror): Edge => {
    const { owner, requester, state } = mirror
    const components = mirror.grant.flatMap((clause) => clause.components)
    const names = [...new Set(components.map(({ name }) => name.replace(/^.*::/, '')))]
    const isLive = state === MirrorState.MIRROR_LIVE || state === MirrorState.MIRROR_NARROWED
    const isWritable = components.some(({ writable }) => writable)
    const grant = clipped(names[0] ?? '', 12) + (names.length > 1 ? ` +${names.length - 1}` : '')
    return {
      ...{ owner, requester, isWritable, tone: stateOf(mirror).tone },
      grant: isWritable ? `${grant} · write` : grant,
      traffic: isLive ? trafficOf(model, mirror) : stateOf(mirror).word,
      isFlowing: model.rateOf(mirror).updates > 0,
    }
  })
  const closed = refused.map(
    ({ owner, requester, code }): Edge => ({ owner, requester, tone: 'bad', grant: '', traffic: code }),
  )
  // Sorted by name and not by time, so that a repeated refusal does not rearrange the graph.
  closed.sort((a, b) => a.requester.localeCompare(b.requester) || a.owner.localeCompare(b.owner))
  return [...closed, ...open]
}

let latest: { key: string; layout: Layout } | undefined

/** Lays out the graph, cached until the edges change. Nodes get numeric ids, as dagre uses ids as object keys. */
function layoutOf(edges: readonly Edge[]): Layout {
  const key = JSON.stringify(edges.map(({ owner, requester }) => [owner, requester]))
  if (latest?.key === key) return latest.layout

  const names = [...new Set(edges.flatMap(({ owner, requester }) => [owner, requester]))]
  const ends = edges.map(({ owner, requester }, index) => ({
    v: `n${names.indexOf(owner)}`,
    // A scene that mirrors itself is drawn twice.
    w: `n${owner === requester ? names.push(owner) - 1 : names.indexOf(requester)}`,
    name: `e${index}`,
  }))
  const graph = new Graph({ multigraph: true })
  graph.setGraph({ rankdir: 'LR', nodesep: 8, edgesep: 9, ranksep: 56, marginx: 12, marginy: 4 })
  for (const [index, name] of names.entries()) {
    const width = NODE.padding + NODE.perCharacter * Math.min(name.length, LONGEST_NAME)
    graph.setNode(`n${index}`, { width, height: NODE.height })
  }
  for (const end of ends) graph.setEdge(end, { ...LABEL, labelpos: 'c' })
  layout(graph)

  const nodes = names.map((name, index) => ({ ...graph.node(`n${index}`), name }))
  const routes = ends.map((end) => ({ ...graph.edge(end), from: graph.node(end.v), to: graph.node(end.w) }))
  latest = { key, layout: { ...graph.graph(), nodes, edges: routes } }
  return latest.layout
}

/** An edge's SVG path, from the side of one node to the side of the other, horizontal through its label. */
function pathOf({ x, y, points, from, to }: Layout['edges'][number]): string {
  const way = Math.sign(to.x - from.x) || 1
  const between = points.slice(1, -1).flatMap((point) => {
    const reach = (way * (point.x === x && point.y === y ? LABEL.width - 20 : 40)) / 2
    return [-reach, reach].map((dx) => ({ x: point.x + dx, y: point.y }))
  })
  const [first, last] = [
    { x: from.x + (way * from.width) / 2, y: from.y },
    { x: to.x - (way * to.width) / 2, y: to.y },
  ]
  const stops = [first, ...between, last]
  const curves = stops.slice(1).map((stop, index) => {
    const former = stops[index] as Point
    const middle = (former.x + stop.x) / 2
    return `C${middle},${former.y} ${middle},${stop.y} ${stop.x},${stop.y}`
  })
  return `M${first.x},${first.y} ${curves.join(' ')}`
}

function picture({ model, select }: Context, edges: readonly Edge[]): TemplateResult {
  const { width, height, nodes, edges: routes } = layoutOf(edges)
  const scene = model.focus

  const lines = edges.map((edge, index) => {
    const { owner, requester, tone, grant, traffic, isFlowing } = edge
    const route = routes[index] as Layout['edges'][number]
    const path = pathOf(route)
    const isDimmed = scene !== undefined && scene !== owner && scene !== requester
    return svg`<g class="edge ${tone} ${isDimmed ? 'dimmed' : ''}" .style=${`--scene: ${colourOf(owner)}`}
        @click=${() => select({ scene: requester })}>
      <title>${requester} mirrors ${owner}</title>
      <path d=${path} marker-end="url(#arrow)" />${isFlowing ? svg`<path class="flow" d=${path} />` : nothing}
      <text class="grant" x=${route.x} y=${route.y - 4}>${grant}</text>
      <text class="traffic" x=${route.x} y=${route.y + (grant ? 11 : -4)}>${traffic}</text>
    </g>`
  })
  const boxes = nodes.map(({ name, x, y, width }) => {
    const isLoaded = model.overview.scenes.some((it) => it.name === name && it.stopped === undefined)
    return svg`<g class="node ${name === scene ? 'selected' : ''} ${isLoaded ? '' : 'absent'}"
        transform="translate(${x - width / 2} ${y})" .style=${`--scene: ${colourOf(name)}`}
        @click=${() => select(name === scene ? {} : { scene: name })}>
      <rect y=${-NODE.height / 2} width=${width} height=${NODE.height} rx=${NODE.height / 2} />
      <circle cx="14" r="3.5" /><text x="24" y="4">${clipped(name, LONGEST_NAME)}</text>
    </g>`
  })
  // The graph may shrink by a quarter to fit its panel, and scrolls if that is not enough.
  const size = `max-width: ${width * 1.15}px; min-width: ${width * 0.75}px; min-height: ${height * 0.75}px`
  return html`<svg viewBox="0 0 ${width} ${height}" .style=${size}>
    <marker id="arrow" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5" orient="auto">
      <polygon points="0,0 6,3 0,6" />
    </marker>
    ${lines}${boxes}
  </svg>`
}

/** Who mirrors whom. An arrow points the way that entities go, from the owner to the requester. */
export function graphPanel(context: Context): TemplateResult {
  const { focus, overview } = context.model
  const all = edgesOf(context.model)
  const near = all.filter(({ owner, requester }) => focus === owner || focus === requester)
  const shown = (all.length > MOST_EDGES && near.length > 0 ? near : all).slice(0, MOST_EDGES)
  const note = shown.length < all.length ? `${shown.length} shown. Select a scene for its own.` : 'owner → requester'
  return html`<section class="graph" aria-label="Mirrors">
    <h2>${counted(overview.mirrorCount, 'mirror')} <span class="aside">${note}</span></h2>
    <div class="scroll">
      ${shown.length > 0 ? picture(context, shown) : html`<p class="blank">No scene has called requestEntities().</p>`}
    </div>
  </section>`
}
