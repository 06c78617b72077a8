// What the play page keeps across reloads. It is in sessionStorage, so each tab is a player of its own.
import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import { createIdentity, type Identity } from '../../../pulse/client/identity.js'
import { type Profile, profileOf } from './profile.js'

const KEY_BYTES = 32

/** Kernels behind one proxy share an origin, and differ by their paths. */
const nameOf = (item: string): string => `scenelink ${item} ${location.pathname}`

function load<T>(item: string, parse: (text: string) => T): T | undefined {
  try {
    const text = sessionStorage.getItem(nameOf(item))
    return text === null ? undefined : parse(text)
  } catch {
    // The item is damaged, or the browser forbids storage.
    return undefined
  }
}

function save(item: string, text: string): void {
  try {
    sessionStorage.setItem(nameOf(item), text)
  } catch (error) {
    console.warn(`This browser cannot keep the guest's ${item}, so a reload will lose it.`, error)
  }
}

export function newWallet(): Identity {
  const privateKey = bytesToHex(randomBytes(KEY_BYTES))
  save('wallet', privateKey)
  return createIdentity({ privateKey })
}

export function loadWallet(): Identity {
  return load('wallet', (privateKey) => createIdentity({ privateKey })) ?? newWallet()
}

export function loadProfile(): Profile | undefined {
  return load('profile', (json) => profileOf(JSON.parse(json)))
}

export function saveProfile(profile: Profile): void {
  save('profile', JSON.stringify(profile))
}
