import type { z } from 'zod'

/** Decodes a protobuf message from the network. Undefined if the bytes are malformed. */
export function tryDecode<T>(type: { decode(bytes: Uint8Array): T }, bytes: Uint8Array): T | undefined {
  try {
    return type.decode(bytes)
  } catch {
    return undefined
  }
}

/** Parses JSON from the network. Undefined if the text is no JSON or does not fit the schema. */
export function tryParseJson<T>(text: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(text))
  } catch {
    return undefined
  }
}
