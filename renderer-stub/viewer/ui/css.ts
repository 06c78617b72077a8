// The CSS for a scene's UI components. Every value is a number or comes from a table, so no scene writes CSS of its own.
import type { PBUiTransform } from '@dcl/ecs/dist-cjs/index.js'

/** CSS properties by name. One without a value keeps the default of style.css. */
export type Style = Record<string, string | number | undefined>

export interface Rgba {
  r: number
  g: number
  b: number
  a: number
}

/** The CSS keyword for each value of the protocol's enums. */
const ALIGNS = ['auto', 'flex-start', 'center', 'flex-end', 'stretch', 'baseline', 'space-between', 'space-around']
const JUSTIFIES = ['flex-start', 'center', 'flex-end', 'space-between', 'space-around', 'space-evenly']
const DIRECTIONS = ['row', 'column', 'column-reverse', 'row-reverse']
const WRAPS = ['nowrap', 'wrap', 'wrap-reverse']
const OVERFLOWS = ['visible', 'clip', 'auto']
const POSITIONS = ['relative', 'absolute']
const DISPLAYS = ['flex', 'none']
const FONTS = ['inherit', 'serif', 'monospace']
/** The values of `YGUnit`. */
const UNITS = { point: 1, percent: 2, auto: 3 }
/** `TextAlignMode` counts from the top left, row by row. */
const MIDDLE_CENTRE = 4
const COLUMNS = ['left', 'center', 'right']
const ROWS = ['flex-start', 'center', 'flex-end']
const DEFAULT_FONT_SIZE = 10

const SIDES = ['Left', 'Top', 'Right', 'Bottom'] as const
const CORNERS = ['TopLeft', 'TopRight', 'BottomLeft', 'BottomRight'] as const

/** The fields of `UiTransform` that have a unit. */
type Measure = { [Key in keyof PBUiTransform]-?: Key extends `${infer Name}Unit` ? Name : never }[keyof PBUiTransform]

const kebab = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)

export function cssText(style: Style): string {
  return Object.entries(style)
    .flatMap(([name, value]) => (value === undefined ? [] : `${kebab(name)}: ${value}`))
    .join('; ')
}

export function cssColour(colour: Rgba | undefined): string | undefined {
  return colour && `rgb(${colour.r * 255} ${colour.g * 255} ${colour.b * 255} / ${colour.a})`
}

/** An absent field keeps the default that Decentraland's desktop explorer gives it, which style.css holds. */
export function layoutOf(transform: PBUiTransform): Style {
  function lengthOf(name: Measure): string | undefined {
    const unit: number | undefined = transform[`${name}Unit`]
    if (unit === UNITS.point) return `${transform[name] ?? 0}px`
    if (unit === UNITS.percent) return `${transform[name] ?? 0}%`
    // Yoga has no automatic minimum, and `auto` is the default of most other lengths.
    return unit === UNITS.auto && name.startsWith('margin') ? 'auto' : undefined
  }

  const style: Style = {
    display: DISPLAYS[transform.display],
    position: POSITIONS[transform.positionType],
    overflow: OVERFLOWS[transform.overflow],
    flexDirection: DIRECTIONS[transform.flexDirection],
    flexWrap: WRAPS[transform.flexWrap ?? -1],
    flexGrow: transform.flexGrow,
    flexShrink: transform.flexShrink,
    justifyContent: JUSTIFIES[transform.justifyContent],
    alignContent: ALIGNS[transform.alignContent ?? -1],
    alignItems: ALIGNS[transform.alignItems ?? -1],
    alignSelf: ALIGNS[transform.alignSelf],
    opacity: transform.opacity,
    zIndex: transform.zIndex,
  }
  for (const name of ['flexBasis', 'width', 'height', 'minWidth', 'minHeight', 'maxWidth', 'maxHeight'] as const)
    style[name] = lengthOf(name)
  for (const side of SIDES) {
    style[side.toLowerCase()] = lengthOf(`position${side}`)
    style[`margin${side}`] = lengthOf(`margin${side}`)
    style[`padding${side}`] = lengthOf(`padding${side}`)
    style[`border${side}Width`] = lengthOf(`border${side}Width`)
    style[`border${side}Color`] = cssColour(transform[`border${side}Color`])
  }
  for (const corner of CORNERS) style[`border${corner}Radius`] = lengthOf(`border${corner}Radius`)
  return style
}

/** For the fields that `UiText`, `UiInput` and `UiDropdown` share. */
export function letteringOf(text: { color?: Rgba; font?: number; fontSize?: number; textAlign?: number }): Style {
  const { color, font = 0, fontSize = DEFAULT_FONT_SIZE, textAlign = MIDDLE_CENTRE } = text
  return {
    color: cssColour(color),
    fontFamily: FONTS[font],
    fontSize: `${fontSize}px`,
    textAlign: COLUMNS[textAlign % 3],
    justifyContent: COLUMNS[textAlign % 3],
    alignItems: ROWS[Math.floor(textAlign / 3)],
  }
}
