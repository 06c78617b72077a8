// The checks that hold once a simulation has been drained.
import assert from 'node:assert/strict'
import { connectRenderer, createRendererStub } from 'scenelink/renderer'
import { cut, grantOf, mapped } from './model.js'

const asJson = (value) => JSON.parse(JSON.stringify(value))
const isShown = (values) => Object.keys(values).length > 0

/** `scenes` is the model of each loaded scene, and `reports` what each says of itself. */
export function checkMirrors(scenes, reports, addresses) {
  for (const [name, { requests }] of scenes) {
    for (const [id, request] of requests) {
      const mirror = reports[name].mirrors[id]
      const label = `mirror ${id} of "${request.scene}" in "${name}"`
      if (request.scene === 'avatars') {
        const seen = Object.values(mirror.contents ?? {}).map((it) => it.PlayerIdentityData.address)
        if (mirror.status !== 'closed')
          assert.deepEqual(seen.sort(), addresses.toSorted(), `${label} has the wrong players`)
      } else {
        checkMirror(
          label,
          mirror,
          request,
          grantOf(scenes.get(request.scene), name, request),
          reports[request.scene]?.own,
        )
      }
    }
  }
}

function checkMirror(label, mirror, request, grant, ownerEntities) {
  assert.notEqual(mirror.status, 'pending', `${label} never got an answer`)
  if (mirror.status === 'closed' || mirror.status === 'refused') {
    assert.ok(request.mayEnd, `${label} is ${mirror.status}, though it always had a grant`)
    assert.deepEqual(
      [mirror.contents ?? {}, mirror.present ?? [], mirror.held ?? []],
      [{}, [], []],
      `${label} is not empty`,
    )
    return
  }
  assert.equal(mirror.status, grant.length > 0 ? 'live' : 'stale', `${label} has the wrong status`)
  if (mirror.status === 'live')
    assert.deepEqual(mirror.contents, cut(ownerEntities, grant), `${label} has not converged`)
  const unannounced = Object.keys(mirror.contents).filter((entity) => !mirror.present.includes(Number(entity)))
  assert.deepEqual(unannounced, [], `${label} holds entities that never entered`)
  if (mirror.mapped)
    assert.deepEqual(mirror.mapped, mapped(mirror.contents, mirror.present), `${label} is mapped wrongly`)
}

export function checkOwnership(scenes, reports) {
  for (const [owner, { shares }] of scenes) {
    const held = [...scenes].flatMap(([name, { requests }]) =>
      [...requests].flatMap(([id, { scene }]) =>
        (scene === owner ? (reports[name].mirrors[id].held ?? []) : []).map((entity) => `${entity} ${name}`),
      ),
    )
    assert.equal(
      new Set(held.map((it) => it.split(' ')[0])).size,
      held.length,
      `an entity of "${owner}" has two holders`,
    )
    const known = [...new Set(reports[owner].holders.map((pair) => pair.join(' ')))]
    // A share that only scene.json declares has no handle to ask.
    const expected = shares.has('declared') ? held.filter((it) => known.includes(it)) : held
    assert.deepEqual(known.sort(), expected.sort(), `"${owner}" and its holders disagree`)
  }
}

export function checkMessages({ received, receipts }) {
  const lastByLine = new Map()
  for (const { line, serial } of received) {
    assert.ok(serial > (lastByLine.get(line) ?? 0), `message ${serial} came twice or out of order at ${line}`)
    lastByLine.set(line, serial)
  }
  const arrived = new Set(received.map(({ serial }) => serial))
  for (const [serial, isDelivered] of Object.entries(receipts)) {
    if (isDelivered) assert.ok(arrived.has(Number(serial)), `message ${serial} was confirmed, but never arrived`)
  }
}

export async function checkRenderer(world, reports) {
  const dump = asJson(world.renderer.dump())
  for (const [name, { all }] of Object.entries(reports)) {
    // Hostile writers leave their TextShapes, which no scene reports.
    const rendered = Object.entries(dump[name])
      .filter(([entity]) => (Number(entity) & 0xffff) >= 512)
      .map(([entity, { 'core::TextShape': _text, ...values }]) => [entity, values])
    const expected = Object.entries(all).map(([entity, { Transform, Billboard, PlayerIdentityData }]) => [
      entity,
      asJson({
        'core::Transform': Transform,
        'core::Billboard': Billboard,
        'core::PlayerIdentityData': PlayerIdentityData,
      }),
    ])
    const shown = expected.filter(([, values]) => isShown(values))
    assert.deepEqual(
      Object.fromEntries(rendered),
      Object.fromEntries(shown),
      `the renderer's "${name}" has not converged`,
    )
  }

  const connection = await connectRenderer(world.kernel, { standby: true })
  const late = createRendererStub(connection)
  await late.update(0)
  connection.close()
  assert.deepEqual(asJson(late.dump()), dump, 'a late renderer differs from an old one')
}
