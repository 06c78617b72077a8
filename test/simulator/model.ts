// What the design promises, said as simply as possible. It shares no code with the kernel.

/** The parts of a scene's shares that a request gets. */
export function grantOf(owner, requester, request) {
  return [...(owner?.shares.values() ?? [])].flatMap((share) => {
    const isAllowed =
      (share.with?.includes(requester) ?? true) && share.deny !== requester && !share.revoked.has(requester)
    const from = Math.max(512, share.from ?? 0, request.from ?? 0)
    const to = Math.min(share.to ?? 0xffff, request.to ?? 0xffff, share.narrowTo ?? 0xffff)
    const components = share.components.filter((name) => request.components?.includes(name) ?? true)
    return isAllowed && from <= to && components.length > 0
      ? [{ from, to, components, having: share.having ?? [] }]
      : []
  })
}

/** The owner's entities, cut to a grant. */
export function cut(entities, grant) {
  const visible = {}
  for (const [id, values] of Object.entries(entities)) {
    const number = Number(id) & 0xffff
    for (const { from, to, components, having } of grant) {
      if (number < from || number > to || !having.every((name) => name in values)) continue
      for (const name of components) if (name in values) visible[id] = { ...visible[id], [name]: values[name] }
    }
  }
  return visible
}

/** The same entities as mapped into another scene at the same origin: a parent that is not there is no parent. */
export function mapped(contents, present) {
  const entries = Object.entries(contents).map(([id, values]) => {
    const { Transform } = values
    const parent = present.includes(Transform?.parent) ? Transform.parent : 0
    return [id, Transform ? { ...values, Transform: { ...Transform, parent } } : values]
  })
  return Object.fromEntries(entries)
}
