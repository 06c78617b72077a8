// A scene's text inputs and dropdowns. What the player enters stays until the scene sets another value.
import type { PBUiDropdown, PBUiInput } from '@dcl/ecs/dist-cjs/index.js'
import { cssColour, cssText, letteringOf } from './css.js'

/** A scene's value that the player typed within this time is an echo, and must not undo what they have typed since. */
const ECHO_MS = 3000
const MOST_OPTIONS = 1000

export class TextField {
  readonly element = document.createElement('input')
  private given: string | undefined
  private typed: { text: string; at: number }[] = []

  constructor(send: (text: string, submit: boolean) => void) {
    const { element } = this
    element.autocomplete = 'off'
    element.addEventListener('input', () => {
      this.typed = [...this.recent(), { text: element.value, at: performance.now() }]
      send(element.value, false)
    })
    element.addEventListener('keydown', ({ key, isComposing }) => {
      if (key !== 'Enter' || isComposing) return
      send(element.value, true)
      element.value = ''
    })
  }

  update(input: PBUiInput): void {
    const { element } = this
    const { placeholder, disabled, value } = input
    Object.assign(element, { placeholder, disabled })
    element.style.cssText = cssText({ ...letteringOf(input), '--placeholder': cssColour(input.placeholderColor) })
    if (value === this.given) return
    this.given = value
    if (value === undefined || this.recent().some(({ text }) => text === value)) return
    const { selectionStart, selectionEnd } = element
    const isAtEnd = selectionStart === element.value.length
    element.value = value
    if (!isAtEnd) element.setSelectionRange(selectionStart, selectionEnd)
  }

  private recent(): TextField['typed'] {
    return this.typed.filter(({ at }) => performance.now() - at < ECHO_MS)
  }
}

export class ChoiceField {
  readonly element = document.createElement('select')
  private given: { options?: string; index?: number } = {}

  constructor(send: (index: number) => void) {
    const { element } = this
    let isByPointer = false
    element.addEventListener('pointerdown', () => {
      isByPointer = true
    })
    element.addEventListener('change', () => {
      send(Number(element.value))
      // With the focus still here, the keys for walking would choose other options.
      if (isByPointer) element.blur()
      isByPointer = false
    })
  }

  update(dropdown: PBUiDropdown): void {
    const { element, given } = this
    const { acceptEmpty, emptyLabel = '', disabled, selectedIndex: index = acceptEmpty ? -1 : 0 } = dropdown
    const labels = dropdown.options.slice(0, MOST_OPTIONS)
    const chosen = index === given.index ? element.value : String(index)
    this.given = { options: JSON.stringify([labels, acceptEmpty, emptyLabel]), index }
    if (this.given.options !== given.options) {
      const empty = acceptEmpty ? [new Option(emptyLabel, '-1')] : []
      element.replaceChildren(...empty, ...labels.map((label, at) => new Option(label, String(at))))
    }
    if (element.value !== chosen) element.value = chosen
    if (element.selectedIndex < 0) element.selectedIndex = 0
    element.disabled = disabled
    element.style.cssText = cssText(letteringOf(dropdown))
  }
}
