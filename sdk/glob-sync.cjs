// The SDK's build calls fs.globSync, which Node 20 lacks. It asks for one path, or for "**/*" with an ending.
const fs = require('node:fs')

fs.globSync ??= (pattern, { cwd }) => {
  if (!pattern.startsWith('**/*')) return fs.existsSync(`${cwd}/${pattern}`) ? [pattern] : []
  return fs.readdirSync(cwd, { recursive: true }).filter((path) => path.endsWith(pattern.slice('**/*'.length)))
}
