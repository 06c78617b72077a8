// A shared text is two channels of its share. The kernel grants the second only with the right to write.
const READ = 'scenelink.text:'
const EDIT = 'scenelink.edit:'

export const readChannelOf = (text: string): string => READ + text
export const editChannelOf = (text: string): string => EDIT + text
export const textOfChannel = (channel: string): string | undefined =>
  channel.startsWith(READ) ? channel.slice(READ.length) : undefined

const isEditChannel = (channel: string): boolean => channel.startsWith(EDIT)

interface Rights {
  writableIds: number[]
  channels: string[]
}

export function allowsWriting({ writableIds, channels }: Rights): boolean {
  return writableIds.length > 0 || channels.some(isEditChannel)
}

export function readOnly<Clause extends Rights>(clause: Clause): Clause {
  return { ...clause, writableIds: [], channels: clause.channels.filter((channel) => !isEditChannel(channel)) }
}
