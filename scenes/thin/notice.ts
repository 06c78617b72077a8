import { TRANSFORM_ID } from '../../crdt/transform.js'
import { encodeFields, type FieldWriter, writeMessage } from '../explorer/frames.js'
import { BILLBOARD, TEXT_SHAPE, UI_BACKGROUND, UI_TEXT, UI_TRANSFORM } from './component-ids.js'
import type { ExplorerEntities } from './explorer-entities.js'

/** Above the heads, in the middle of the base parcel: position, rotation, scale and no parent. */
const SIGN_PLACE = new Uint8Array(Float32Array.of(8, 3, 8, 0, 0, 0, 1, 1, 1, 1, 0).buffer)
/** Values of `YGPositionType` and `YGUnit`. */
const ABSOLUTE = 1
const PERCENT = 2

/** Says why the scene is not live: on a sign for those who look from outside, and on the screen of those inside. */
export class Notice {
  private text = ''
  private shownAs: number[] = []

  constructor(private readonly entities: ExplorerEntities) {}

  /** An empty text takes the notice away. */
  show(text: string): void {
    if (text === this.text) return
    const { entities } = this
    this.text = text
    for (const entity of this.shownAs.splice(0)) entities.remove(entity)
    if (!text) return

    console.log(`scenelink: ${text}`)
    const [sign, banner] = [entities.add(), entities.add()]
    const put = (entity: number, componentId: number, write: FieldWriter): void =>
      entities.set(entity, componentId, encodeFields(write))
    // Explorers read tags in a text.
    const plain = text.replace(/</g, '‹')
    this.shownAs = [sign, banner]
    entities.set(sign, TRANSFORM_ID, SIGN_PLACE)
    put(sign, BILLBOARD, () => {})
    put(sign, TEXT_SHAPE, signText(plain))
    put(banner, UI_TRANSFORM, bannerPlace)
    put(banner, UI_BACKGROUND, (pbf) => writeMessage(pbf, 1, (color) => color.writeFloatField(4, 0.8)))
    put(banner, UI_TEXT, (pbf) => {
      pbf.writeStringField(1, plain)
      pbf.writeVarintField(5, 18)
    })
  }
}

/** The text, its size, a width of 8 m, and wrapping. */
function signText(text: string): FieldWriter {
  return (pbf) => {
    pbf.writeStringField(1, text)
    pbf.writeFloatField(3, 3)
    pbf.writeFloatField(6, 8)
    pbf.writeBooleanField(14, true)
  }
}

const bannerPlace: FieldWriter = (pbf) => {
  // Each length is two fields: its unit, then its value.
  const percents = { 16: 50, 18: 12, 28: 25, 30: 10 }
  pbf.writeVarintField(7, ABSOLUTE)
  for (const [field, percent] of Object.entries(percents)) {
    pbf.writeVarintField(Number(field), PERCENT)
    pbf.writeFloatField(Number(field) + 1, percent)
  }
}
