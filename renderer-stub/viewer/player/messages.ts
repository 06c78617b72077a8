import { clipped } from '../names.js'

const NOTICE_MS = 8000
const LONGEST_NOTICE = 400
/** Past these, the oldest notice goes, and a new prompt is turned down. */
const MOST_NOTICES = 3
const MOST_PROMPTS = 8
const MOST_SAID_ONCE = 32

/** A message that stays until the player answers it. */
export interface Prompt {
  readonly title: string
  /** A scene's own words, such as an address or a reason. */
  readonly quote: string
  readonly note?: string
  /** Absent if there is nothing to decide. */
  readonly accept?: { readonly label: string; run(): unknown }
}

/** What the page has to tell its player. */
export class Messages {
  readonly notices = new Map<string, ReturnType<typeof setTimeout>>()
  /** Only the first is shown, so that a scene cannot swap a question while the player answers it. */
  readonly prompts: Prompt[] = []
  /** By scene, the news of the latest kick, until the player has read it. */
  readonly kicks = new Map<string, Prompt>()
  private readonly said = new Set<string>()

  constructor(private readonly onChange: () => void) {}

  say(fullText: string): void {
    const { notices } = this
    const text = clipped(fullText, LONGEST_NOTICE)
    const remove = (notice: string): void => {
      clearTimeout(notices.get(notice))
      notices.delete(notice)
    }
    remove(text)
    for (const oldest of [...notices.keys()].slice(0, 1 - MOST_NOTICES)) remove(oldest)
    const expire = (): void => {
      remove(text)
      this.onChange()
    }
    notices.set(text, setTimeout(expire, NOTICE_MS))
    this.onChange()
  }

  sayOnce(text: string): void {
    if (this.said.has(text) || this.said.size >= MOST_SAID_ONCE) return
    this.said.add(text)
    this.say(text)
  }

  ask(prompt: Prompt): void {
    const { prompts } = this
    if (prompts.some(({ title, quote }) => title === prompt.title && quote === prompt.quote)) return
    if (prompts.length < MOST_PROMPTS) prompts.push(prompt)
    else this.sayOnce('Scenes are asking faster than you answer, so some of their requests were turned down.')
    this.onChange()
  }

  tellOfKick(scene: string, prompt: Prompt): void {
    this.kicks.set(scene, prompt)
    this.onChange()
  }

  async answer(prompt: Prompt, isAccepted: boolean): Promise<void> {
    if (this.prompts[0] === prompt) this.prompts.shift()
    for (const [scene, kick] of this.kicks) if (kick === prompt) this.kicks.delete(scene)
    this.onChange()
    try {
      if (isAccepted) await prompt.accept?.run()
    } catch (error) {
      this.say((error as Error).message)
    }
  }
}
