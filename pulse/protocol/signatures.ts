import { secp256k1 } from '@noble/curves/secp256k1.js'
import { keccak_256 } from '@noble/hashes/sha3.js'
import { bytesToHex, concatBytes, hexToBytes, utf8ToBytes } from '@noble/hashes/utils.js'

export const ADDRESS = /^0x[0-9a-f]{40}$/i
const SIGNATURE = /^0x[0-9a-f]{130}$/i
/** Ethereum adds this to the recovery bit. Some hardware wallets do not. */
const RECOVERY_OFFSET = 27

// The default window of 8 bits signs a quarter faster, but its table takes 0.1 s to make, at every start.
secp256k1.Point.BASE.precompute(5)

/** The digest of `personal_sign` (EIP-191). */
function digestOf(text: string): Uint8Array {
  const bytes = utf8ToBytes(text)
  return keccak_256(concatBytes(utf8ToBytes(`\x19Ethereum Signed Message:\n${bytes.length}`), bytes))
}

function addressOfPoint(uncompressed: Uint8Array): string {
  return `0x${bytesToHex(keccak_256(uncompressed.subarray(1)).subarray(-20))}`
}

export function addressOf(privateKey: Uint8Array): string {
  return addressOfPoint(secp256k1.getPublicKey(privateKey, false))
}

export function sign(text: string, privateKey: Uint8Array): string {
  const signed = secp256k1.sign(digestOf(text), privateKey, { prehash: false, format: 'recovered' })
  const recovery = (signed[0] as number) + RECOVERY_OFFSET
  return `0x${bytesToHex(signed.subarray(1))}${recovery.toString(16)}`
}

/** The lower-case address that signed `text`, or undefined if the signature is malformed. */
export function signerOf(text: string, signature: string): string | undefined {
  if (!SIGNATURE.test(signature)) return undefined
  const bytes = hexToBytes(signature.slice(2))
  const last = bytes[64] as number
  try {
    const point = secp256k1.Signature.fromBytes(bytes.subarray(0, 64), 'compact')
      .addRecoveryBit(last >= RECOVERY_OFFSET ? last - RECOVERY_OFFSET : last)
      .recoverPublicKey(digestOf(text))
    return addressOfPoint(point.toBytes(false))
  } catch {
    return undefined
  }
}
