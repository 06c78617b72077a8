/** A sample above this counts as speech. */
const LOUD = 0.02
/** The pauses between words are shorter than this. */
const HOLD_MS = 1200

/** Tells whether a sound holds speech. */
export class Level {
  readonly input: AnalyserNode
  private readonly samples: Float32Array<ArrayBuffer>
  private loudAt = Number.NEGATIVE_INFINITY

  constructor(audio: AudioContext) {
    this.input = new AnalyserNode(audio, { fftSize: 8192 })
    this.samples = new Float32Array(this.input.fftSize)
  }

  get isSpeaking(): boolean {
    this.input.getFloatTimeDomainData(this.samples)
    if (this.samples.some((sample) => Math.abs(sample) > LOUD)) this.loudAt = performance.now()
    return performance.now() - this.loudAt < HOLD_MS
  }
}
