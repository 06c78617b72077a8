/** Why the page shows nothing live. */
export interface Absence {
  readonly word: string
  readonly tone: 'note' | 'bad'
  readonly advice?: string
}

export const CONNECTING: Absence = { word: 'connecting', tone: 'note' }
export const SILENT: Absence = {
  word: 'not answering',
  tone: 'bad',
  advice: 'The kernel does not answer. It may be suspended or overloaded.',
}
export const AWAY: Absence = { word: 'waiting for the kernel', tone: 'bad' }
const WRONG_TOKEN: Absence = {
  word: 'wrong token',
  tone: 'bad',
  advice: 'The kernel does not take this token. Open the page with ?token= and its present one.',
}
const FULL: Absence = {
  word: 'too many pages',
  tone: 'bad',
  advice: 'The kernel has reached its limit "renderers". Close another page, and this one connects.',
}

/** A page cannot read why its socket was refused, so it asks for itself. Call it before a second try, and use it if that fails too. */
export async function explainRefusal(): Promise<Absence> {
  const { status } = await fetch(location.href, { method: 'HEAD' }).catch(() => ({ status: 0 }))
  if (status === 401 || status === 403) return WRONG_TOKEN
  return status === 200 ? FULL : AWAY
}
