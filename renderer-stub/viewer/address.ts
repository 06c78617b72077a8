export const token = new URLSearchParams(location.search).get('token') ?? ''

/** The page's own address, for `connectAsPlayer`. It keeps a proxy's path prefix, and the token of an operator's port. */
export function playersUrl(): string {
  const url = new URL(location.origin)
  url.pathname = location.pathname
  if (token) url.searchParams.set('token', token)
  return url.href
}

export function socketUrl(path: '' | 'inspector'): string {
  const url = new URL(`./${path}`, location.href)
  url.protocol = url.protocol.replace('http', 'ws')
  if (path && token) url.searchParams.set('token', token)
  return url.href
}
