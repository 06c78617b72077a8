const [QUOTE, COMMA, BACKSLASH] = [0x22, 0x2c, 0x5c]
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d]

/** The place of the quote that ends the string which starts at `start`. */
function endOfString(json: string, start: number): number {
  for (let end = json.indexOf('"', start + 1); end >= 0; end = json.indexOf('"', end + 1)) {
    let escapes = 0
    while (json.charCodeAt(end - escapes - 1) === BACKSLASH) escapes++
    if (escapes % 2 === 0) return end
  }
  return json.length
}

/** Whether JSON text nests deeper, or has more values, than it may. It is not parsed, so this takes no stack or memory. */
export function outgrows(json: string, { depth = json.length, values = json.length }): boolean {
  if (json.length <= Math.min(depth, values)) return false
  let level = 0
  let count = 0
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at)
    if (code === QUOTE) at = endOfString(json, at)
    else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) level--
    else if (code === COMMA && ++count > values) return true
    else if ((code === OPEN_ARRAY || code === OPEN_OBJECT) && (++level > depth || ++count > values)) return true
  }
  return false
}
