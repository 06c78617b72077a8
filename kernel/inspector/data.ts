import type { DataDetail } from '../../proto/generated/scenelink/inspector.js'
import { playersOf } from '../storage/archive.js'
import { AREA } from '../storage/engine.js'
import type { Storage } from '../storage/storage.js'
import { listValues } from '../storage/values.js'

const MOST_VALUES = 50
const LONGEST_VALUE = 500

/** What one scene has stored, against its quotas. */
export async function dataDetail(storage: Storage, name: string): Promise<DataDetail> {
  const { engine, limits } = storage
  return storage.dataOf(name).run(undefined, async (transaction) => {
    const values = await listValues(transaction, AREA.values, { limit: MOST_VALUES })
    return {
      name,
      place: engine.name,
      values: values.map(([key, json]) => ({ key: JSON.stringify(key), value: json.slice(0, LONGEST_VALUE) })),
      valueCount: (await transaction.keys(AREA.values)).length,
      playerCount: (await playersOf(storage, name)).length,
      quotas: [
        { what: "The scene's values", bytes: await transaction.bytesOf(AREA.values), limit: limits.sceneDataBytes },
        { what: 'Kept entities', bytes: await transaction.bytesOf(AREA.kept), limit: limits.keptBytes },
        { what: 'Uploads', bytes: await transaction.bytesOf(AREA.files), limit: limits.uploadedBytes },
        { what: 'All, with players', bytes: await engine.sizeOf(name), limit: limits.allDataBytes },
      ],
    }
  })
}
