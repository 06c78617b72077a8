import type { PBTextShape } from '@dcl/ecs/dist-cjs/index.js'
import {
  CanvasTexture,
  DoubleSide,
  Group,
  type Matrix4,
  Mesh,
  MeshBasicMaterial,
  PlaneGeometry,
  SRGBColorSpace,
} from 'three'
import type { Target } from '../selection.js'
import { colourFrom, within } from './thing.js'

const LONGEST_TEXT = 1000
/** A font size of 10 is a metre. */
const METRES_A_POINT = 0.1
const LARGEST_FONT = 1e6
const FONT_PIXELS = 72
const LINE_HEIGHT = 1.2
const MOST_PIXELS = 1024 * 256
const LONGEST_SIDE = 2048

export interface Inscription extends Target {
  readonly text: PBTextShape | undefined
  readonly world: Matrix4
}

type Sign = Mesh<PlaneGeometry, MeshBasicMaterial>

function wrapped(line: string, fits: (line: string) => boolean): string[] {
  const lines: string[] = []
  for (const word of line.split(' ')) {
    const longer = `${lines.at(-1)} ${word}`
    if (lines.length > 0 && fits(longer)) lines[lines.length - 1] = longer
    else lines.push(word)
  }
  return lines
}

/** Paints a `TextShape` onto a textured plane. Markup in the text is not interpreted. */
function signOf(shape: PBTextShape): Sign {
  const { text, fontSize = 10, textAlign = 4, textColor, outlineColor, outlineWidth = 0, width = 1 } = shape
  const metresAPixel = (within(fontSize, LARGEST_FONT) * METRES_A_POINT) / FONT_PIXELS
  const font = `600 ${FONT_PIXELS}px ${['system-ui, sans-serif', 'serif', 'monospace'][shape.font ?? 0] ?? 'sans-serif'}`
  const canvas = document.createElement('canvas')
  const pen = canvas.getContext('2d') as CanvasRenderingContext2D
  pen.font = font
  const widthOf = (line: string): number => pen.measureText(line).width
  const fits = (line: string): boolean => !shape.textWrapping || widthOf(line) * metresAPixel <= width
  const lines = text
    .slice(0, LONGEST_TEXT)
    .split('\n')
    .flatMap((line) => wrapped(line, fits))

  const margin = FONT_PIXELS / 4
  const across = Math.max(...lines.map(widthOf)) + 2 * margin
  const down = lines.length * FONT_PIXELS * LINE_HEIGHT
  const zoom = Math.min(1, Math.sqrt(MOST_PIXELS / (across * down)), LONGEST_SIDE / Math.max(across, down))
  canvas.width = Math.ceil(across * zoom)
  canvas.height = Math.ceil(down * zoom)

  // `TextAlignMode` counts from the top left, row by row.
  const [column, row] = [textAlign % 3, Math.floor(textAlign / 3)]
  pen.scale(zoom, zoom)
  pen.font = font
  pen.textAlign = (['left', 'center', 'right'] as const)[column] ?? 'center'
  pen.textBaseline = 'middle'
  pen.lineJoin = 'round'
  pen.lineWidth = Math.min(outlineWidth, 1) * margin * 2
  pen.fillStyle = colourFrom(textColor).getStyle()
  pen.strokeStyle = colourFrom(outlineColor).getStyle()
  for (const [index, line] of lines.entries()) {
    const at = [margin + (column * (across - 2 * margin)) / 2, (index + 0.5) * FONT_PIXELS * LINE_HEIGHT] as const
    if (outlineWidth > 0) pen.strokeText(line, ...at)
    pen.fillText(line, ...at)
  }

  const map = new CanvasTexture(canvas)
  map.colorSpace = SRGBColorSpace
  map.anisotropy = 4
  const plane = new PlaneGeometry().translate((1 - column) / 2, (row - 1) / 2, 0)
  const settings = { map, transparent: true, opacity: textColor?.a ?? 1, depthWrite: false, side: DoubleSide }
  const sign = new Mesh(plane.scale(across * metresAPixel, down * metresAPixel, 1), new MeshBasicMaterial(settings))
  sign.matrixAutoUpdate = false
  return sign
}

/** The visible `TextShape`s. Each is painted to a texture once, and again only when it changes. */
export class Texts extends Group {
  private signs = new Map<string, Sign>()

  show(things: readonly Inscription[]): void {
    const former = this.signs
    this.signs = new Map()
    for (const thing of things) {
      const text = thing.text as PBTextShape
      const key = JSON.stringify([thing.scene, thing.entity, { ...text, text: text.text.slice(0, LONGEST_TEXT) }])
      const sign = former.get(key) ?? signOf(text)
      if (!former.delete(key)) this.add(sign)
      sign.matrix.copy(thing.world)
      sign.matrixWorldNeedsUpdate = true
      sign.userData = { scene: thing.scene, entity: thing.entity } satisfies Target
      this.signs.set(key, sign)
    }
    for (const sign of former.values()) {
      sign.removeFromParent().geometry.dispose()
      sign.material.map?.dispose()
      sign.material.dispose()
    }
  }
}
