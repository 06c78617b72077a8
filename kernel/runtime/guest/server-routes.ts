import { SERVER_ROUTES } from '../bridge.js'
import { request } from './host.js'

/** The SDK puts the realm's address, which is empty here, before a route. Outside a preview it uses these hosts. */
const ROUTE = /^(?:https:\/\/storage\.decentraland\.(?:org|zone))?(\/(?:values|players|env)(?:[/?].*)?)$/s

type SignedFetch = Record<string, (args?: { url?: string; init?: { method?: string; body?: string } }) => unknown>

/** Has the kernel answer the requests of the SDK's `Storage` and `EnvVar`. It decides itself who may use them. */
export function divertServerRoutes(module: object): void {
  const api = module as SignedFetch
  const { signedFetch } = api
  api.signedFetch = (args) => {
    const [, path] = ROUTE.exec(args?.url ?? '') ?? []
    if (path === undefined) return signedFetch?.(args)
    return request(SERVER_ROUTES, 'request', {
      path,
      method: args?.init?.method ?? 'GET',
      body: args?.init?.body ?? '',
    })
  }
}
