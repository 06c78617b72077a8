// biome-ignore-all assist/source/organizeImports: `crypto` has to be there before Yjs loads.
import { takeCryptoBack } from './lend-crypto.js'
import * as Y from 'yjs'

takeCryptoBack()

export { Y }
