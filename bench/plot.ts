import type { Figure, Section } from './report.js'

const [WIDTH, NAMES, BARS, ROW] = [760, 190, 490, 22]

function bar({ name, median, low, high }: Figure, longest: number, y: number): string {
  const x = (value: number): string => (NAMES + (BARS * Math.max(0, value)) / longest).toFixed(1)
  const colour = name.startsWith('scenelink') ? '#2f6fd6' : '#9aa3b2'
  return `<text x="${NAMES - 8}" y="${y}" text-anchor="end">${name}</text>
<path d="M${NAMES} ${y - 4}H${x(median)}" stroke="${colour}" stroke-width="14"/>
<path d="M${x(low)} ${y - 4}H${x(high)}" stroke="black"/>
<text x="${x(high)}" dx="6" y="${y}">${Number(median.toPrecision(2))} µs</text>`
}

/** A bar for each figure in µs, with a line between its quartiles. Each section has its own scale. */
export function plotOf(sections: readonly Section[]): string {
  const parts: string[] = []
  let y = 0
  for (const { title, figures } of sections) {
    const times = figures.filter(({ unit }) => unit === 'µs')
    if (times.length === 0) continue
    y += 1.5 * ROW
    parts.push(`<text x="12" y="${y}" font-weight="bold">${title}</text>`)
    for (const figure of times) {
      y += ROW
      parts.push(bar(figure, Math.max(...times.map(({ high }) => high)), y))
    }
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y + ROW}" font-family="sans-serif" font-size="13">
<title>CPU time, beside the peers</title>
<rect width="100%" height="100%" fill="white"/>
${parts.join('\n')}
</svg>
`
}
