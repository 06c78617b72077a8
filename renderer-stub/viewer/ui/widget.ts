import type { PBUiBackground, PBUiText, PBUiTransform } from '@dcl/ecs/dist-cjs/index.js'
import { type ClickOptions, components } from '../../index.js'
import { buttonFor, type Entries, listensFor, listensForPress } from '../buttons.js'
import type { Reader } from '../reader.js'
import { cssColour, cssText, layoutOf, letteringOf } from './css.js'
import { ChoiceField, TextField } from './fields.js'
import type { Textures } from './textures.js'

/** Values of `PointerFilterMode`, `YGOverflow` and `TextWrap`. */
const BLOCK = 1
const SCROLL = 2
const NO_WRAP = 1
const LONGEST_TEXT = 20_000

/** What a widget needs of its scene. */
export interface WidgetHost {
  readonly textures: Textures
  click(entity: number, options: ClickOptions): void
  type(entity: number, text: string, submit: boolean): void
  select(entity: number, index: number): void
  warn(text: string): void
}

function divOf(className: string): HTMLElement {
  return Object.assign(document.createElement('div'), { className })
}

/** One entity of a scene's UI, as an element that lasts as long as the entity is shown. */
export class Widget {
  readonly element = divOf('ui-widget')
  parent = 0
  rightOf = 0
  private entries: Entries = []
  private isPressed = false
  private texture: { key: string; element: HTMLElement } | undefined
  private text: HTMLElement | undefined
  private input: TextField | undefined
  private dropdown: ChoiceField | undefined

  constructor(
    readonly entity: number,
    private readonly host: WidgetHost,
  ) {
    this.listen()
  }

  /** The elements that show the entity's own components. They come before its children's. */
  get parts(): HTMLElement[] {
    return [this.texture?.element, this.text, this.input?.element, this.dropdown?.element].flatMap((it) => it ?? [])
  }

  update(transform: PBUiTransform, read: Reader): void {
    const { element, entity, host } = this
    const background = read(components.UiBackground) as PBUiBackground | undefined
    const input = read(components.UiInput)
    const dropdown = read(components.UiDropdown) as Parameters<ChoiceField['update']>[0] | undefined
    this.parent = transform.parent
    this.rightOf = transform.rightOf
    this.entries = read(components.PointerEvents)?.pointerEvents ?? []

    const isButton = listensForPress(this.entries, 'pointer') && !input && !dropdown
    const takesPointer = this.entries.length > 0 || transform.pointerFilter === BLOCK || transform.overflow === SCROLL
    const fill = background?.texture?.tex ? undefined : cssColour(background?.color)
    element.style.cssText = cssText({
      ...layoutOf(transform),
      // A field's text is black by default, so one without a background gets a white one.
      backgroundColor: !background && (input || dropdown) ? 'white' : fill,
      pointerEvents: takesPointer ? 'auto' : undefined,
    })
    element.role = isButton ? 'button' : null
    if (isButton) element.tabIndex = 0
    else element.removeAttribute('tabindex')

    this.showTexture(background)
    this.showText(read(components.UiText))
    this.input = input && (this.input ?? new TextField((text, submit) => host.type(entity, text, submit)))
    this.dropdown = dropdown && (this.dropdown ?? new ChoiceField((index) => host.select(entity, index)))
    if (input) this.input?.update(input)
    if (dropdown) this.dropdown?.update(dropdown)
  }

  private showText(text: PBUiText | undefined): void {
    this.text = text && (this.text ?? divOf('ui-text'))
    if (!text || !this.text) return
    this.text.textContent = text.value.slice(0, LONGEST_TEXT)
    this.text.style.cssText = cssText({
      ...letteringOf(text),
      whiteSpace: text.textWrap === NO_WRAP ? 'pre' : undefined,
    })
  }

  private showTexture(background: PBUiBackground | undefined): void {
    const source = background?.texture?.tex
    const key = JSON.stringify(background)
    if (!source) this.texture = undefined
    if (!source || key === this.texture?.key) return
    const texture = { key, element: this.texture?.element ?? divOf('ui-texture') }
    const show = (style: string): void => {
      if (this.texture === texture) texture.element.style.cssText = style
    }
    this.texture = texture
    this.host.textures.styleOf(background).then(
      (style) => show(cssText(style)),
      ({ message }: Error) => {
        const name = source.$case === 'texture' ? `The image “${source.texture.src}”` : 'An image'
        show('')
        this.host.warn(`${name} of a scene's UI cannot be shown. ${message}`)
      },
    )
  }

  private listen(): void {
    const { element } = this
    const send = (options: ClickOptions): void => this.host.click(this.entity, options)
    const isOwnPress = ({ target, button }: MouseEvent): boolean =>
      button === 0 && (target as Element).closest('.ui-widget') === element && listensForPress(this.entries, 'pointer')
    const hover = (gesture: 'enter' | 'leave'): void => {
      const button = buttonFor(this.entries, gesture)
      if (button) send({ gesture, button })
    }

    element.addEventListener('pointerenter', () => hover('enter'))
    element.addEventListener('pointerleave', () => hover('leave'))
    // A button that is pressed with the mouse leaves the focus where it is, so that the keys go on walking or typing.
    element.addEventListener('mousedown', (event) => element.role && isOwnPress(event) && event.preventDefault())
    element.addEventListener('pointerdown', (event) => {
      if (!isOwnPress(event)) return
      // A press often removes its button, so the release goes along with it unless the scene waits for that.
      this.isPressed = listensFor(this.entries, 'up', 'pointer')
      send({ gesture: this.isPressed ? 'down' : 'click' })
    })
    element.addEventListener('pointerup', (event) => {
      if (this.isPressed && isOwnPress(event)) send({ gesture: 'up' })
      this.isPressed = false
    })
    element.addEventListener('keydown', ({ target, key, repeat }) => {
      if (target === element && element.role && !repeat && (key === 'Enter' || key === ' ')) send({ gesture: 'click' })
    })
  }
}
