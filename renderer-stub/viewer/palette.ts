const COLOURS = ['#e8c468', '#6fb7ff', '#5fd4c4', '#f29e6d', '#c49bff', '#a5d76a', '#ff9ac1', '#8fa2ff', '#6fe0f2']

const assigned = new Map<string, string>()

/** A scene has one colour on the stage, in the graph and in the log. */
export function colourOf(scene: string): string {
  const colour = assigned.get(scene) ?? (COLOURS[assigned.size % COLOURS.length] as string)
  assigned.set(scene, colour)
  return colour
}
