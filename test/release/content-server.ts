// A realm that knows nothing of scenelink: one built project, under hashes, as a content server has a deployment.
import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { serveHttp } from '../http.js'

const hashOf = (bytes: Uint8Array | string) => `bafkrei${createHash('sha256').update(bytes).digest('hex').slice(0, 52)}`

export async function deploy(project: string) {
  const inFolder = (name: string) => readdirSync(join(project, name)).map((file) => `${name}/${file}`)
  const paths = ['scene.json', ...['bin', 'images'].filter((name) => existsSync(join(project, name))).flatMap(inFolder)]
  const files = new Map(paths.map((path) => [path.toLowerCase(), readFileSync(join(project, path))]))
  const content = [...files].map(([file, bytes]) => ({ file, hash: hashOf(bytes) }))
  const metadata = JSON.parse(String(files.get('scene.json')))
  const { parcels } = metadata.scene
  const id = hashOf(JSON.stringify(content))
  const entity = { id, version: 'v3', type: 'scene', pointers: parcels, timestamp: Date.now(), content, metadata }

  const { url: realm } = await serveHttp(({ url, method, body }, response) => {
    const path = url.replace(/\?.*/, '')
    response.setHeader('access-control-allow-origin', '*').setHeader('access-control-allow-headers', '*')
    if (method === 'OPTIONS') return [204, '']
    if (path === '/about') return [200, aboutOf(realm, parcels)]
    if (path === '/scene.json') return [200, metadata]
    if (path === '/content/entities/active')
      return [200, JSON.parse(body).pointers?.some((it) => parcels.includes(it)) ? [entity] : []]
    const found = content.find(({ hash }) => path === `/content/contents/${hash}`)
    return found ? void response.end(files.get(found.file)) : [404, '']
  })
  return { realm, id }
}

const aboutOf = (realm: string, localSceneParcels: string[]) => ({
  healthy: true,
  acceptingUsers: true,
  bff: { healthy: false, publicUrl: realm },
  content: { healthy: true, publicUrl: `${realm}/content` },
  lambdas: { healthy: true, publicUrl: `${realm}/lambdas` },
  comms: { healthy: true, protocol: 'v3', fixedAdapter: 'offline:offline' },
  configurations: { realmName: 'plain', networkId: 1, globalScenesUrn: [], scenesUrn: [], localSceneParcels },
})
