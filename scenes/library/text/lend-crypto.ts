// Yjs takes `crypto` from the globals as it loads, and a scene has none. It needs it only for ids that differ, so one is
// lent for that moment. It is not left behind, since other code would take it for a secure one.
const globals = globalThis as { crypto?: unknown }
const isLent = globals.crypto === undefined

/** The time is mixed in, because a seeded scene draws the same numbers after each reload. */
function getRandomValues(words: Uint32Array): Uint32Array {
  for (const at of words.keys()) words[at] = (Math.random() * 2 ** 32) ^ Math.imul(Date.now(), 0x9e3779b1)
  return words
}

if (isLent) globals.crypto = { getRandomValues }

export function takeCryptoBack(): void {
  if (isLent) delete globals.crypto
}
