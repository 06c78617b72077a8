/** Unreliable messages of one type, each up to 255 bytes, as ranges of one buffer. Copy any bytes that you keep. */
export class Batch {
  count = 0
  totalBytes = 0
  readonly source: DataView
  readonly starts: Int32Array
  readonly lengths: Uint8Array

  constructor(
    private readonly bytes: Uint8Array,
    capacity: number,
  ) {
    this.source = new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
    this.starts = new Int32Array(capacity)
    this.lengths = new Uint8Array(capacity)
  }

  add(start: number, length: number): void {
    this.starts[this.count] = start
    this.lengths[this.count++] = length
    this.totalBytes += length
  }

  clear(): void {
    this.count = 0
    this.totalBytes = 0
  }

  copyAt(index: number): Uint8Array {
    const start = this.starts[index] as number
    return this.bytes.slice(start, start + (this.lengths[index] as number))
  }
}
