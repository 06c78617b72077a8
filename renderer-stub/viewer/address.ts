export const token = new URLSearchParams(location.search).get('token') ?? ''

export function socketUrl(path: '' | 'inspector' | 'pulse'): string {
  const url = new URL(`./${path}`, location.href)
  url.protocol = url.protocol.replace('http', 'ws')
  if (path && token) url.searchParams.set('token', token)
  return url.href
}
