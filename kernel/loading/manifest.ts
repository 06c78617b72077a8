import * as z from 'zod'
import { toDotPath } from 'zod/v4/core'
import { LAST_NUMBER } from '../../crdt/entity.js'
import { GROW_ONLY } from '../../crdt/mirror/types.js'
import type { Vector } from '../../crdt/transform.js'
import type { Clause, Needs } from '../../proto/generated/scenelink/scene_communication.js'
import type { Parcel } from '../../proto/generated/scenelink/scene_info.js'
import { formatParcel, PARCEL_METRES } from '../../pulse/protocol/parcels.js'
import { builtInComponent, componentIdOf } from '../../scenes/components.js'
import { rangeError } from '../../scenes/contract/options.js'
import { PLAYERS, type Role } from '../../scenes/contract/players.js'
import type { Limits } from '../limits.js'
import { BACKSLASH_FIX } from './json.js'
import { LoadError } from './load-error.js'
import { ROLES } from './roles.js'

export const TICK_RATE = 30

/** A share as `scene.json` declares it. */
export interface Declaration {
  offer: Clause
  /** The scenes that may ask. Undefined allows every scene. */
  scenes: readonly string[] | undefined
  /** The permissions that a player must have to write, and to use channels. */
  needs?: Needs
}

export interface Manifest {
  /** The whole file. */
  readonly metadata: object
  readonly main: string
  readonly name: string | undefined
  readonly origin: Vector
  readonly parcels: Parcel[]
  /** Where a player starts, in the scene's frame. */
  readonly spawn: { position: Vector; cameraTarget?: Vector }
  readonly shares: Declaration[]
  readonly tickRate: number
  readonly wantsPlayers: boolean
  readonly maySleep: boolean
  /** Absent if the file leaves it to the operator. */
  readonly runs: 'once' | 'per-player' | undefined
  /** Whether there is a server's copy, when the scene runs for each player. */
  readonly isAuthoritative: boolean
  readonly roles: readonly Role[]
  /** The entity ids under which the scene's exported thin scene is deployed, in lower case. */
  readonly deployments: readonly string[]
  /** The SDK's major version, if the file says. */
  readonly sdk: string | undefined
  readonly warnings: string[]
}

type Place = { base: Parcel; parcels: Parcel[] }

const parcel = z.string('must be text such as "10,-5"').transform((text, context): Parcel => {
  const [, x, z] = /^\s*([-+]?\d{1,6})\s*,\s*([-+]?\d{1,6})\s*$/.exec(text) ?? []
  if (x === undefined) context.addIssue(`is "${text}", but must be two whole numbers such as "10,-5"`)
  // Adding 0 turns -0 into 0.
  return { x: Number(x) + 0, z: Number(z) + 0 }
})

const component = z.string('must be a name such as "core::Transform"').transform((name, context): number => {
  const isKnown = (candidate: string): boolean => builtInComponent(componentIdOf(candidate)) !== undefined
  if (name.startsWith('core::') && !isKnown(name))
    context.addIssue(`is "${name}", which is no core component. Check its spelling`)
  if (isKnown(`core::${name}`)) context.addIssue(`is "${name}". Write "core::${name}"`)
  return componentIdOf(name)
})

const components = z.array(component, 'must be a list such as ["core::Transform"]')
const entityNumber = z.number('must be an entity number such as 512')

const share = z
  .strictObject({
    from: entityNumber.default(0),
    to: entityNumber.default(LAST_NUMBER),
    components: components.min(1, 'must list at least one component'),
    having: components.default([]),
    writable: components.default([]),
    with: z.array(z.string().trim().normalize(), 'must be a list of scene names').optional(),
    needs: z
      .strictObject(
        { write: z.string('must be the name of a permission').trim() },
        'must be such as { "write": "edit" }',
      )
      .optional(),
  })
  .transform((it, context): Declaration => {
    const problem = rangeError(it.from, it.to)
    if (problem) context.addIssue(`is wrong: ${problem}`)
    if (it.writable.some((id) => !it.components.includes(id)))
      context.addIssue('has a "writable" that is not in "components". Add it there')
    if (it.writable.some((id) => builtInComponent(id)?.componentType === GROW_ONLY))
      context.addIssue('has a grow-only component in "writable". Remove it')
    const ids = { componentIds: it.components, havingIds: it.having, writableIds: it.writable }
    if (it.needs && !it.with?.includes(PLAYERS)) context.addIssue(`has "needs", so add "${PLAYERS}" to its "with"`)
    const needs = it.needs && { write: it.needs.write, channels: [] }
    return { offer: { entityFrom: it.from, entityTo: it.to, ...ids, channels: [] }, scenes: it.with, needs }
  })

const rate = `must be a number above 0, and ${TICK_RATE} at most`
const settings = z.looseObject({
  name: z.string('must be text').trim().optional(),
  share: z.array(share, 'must be a list of shares').default([]),
  tickRate: z.number(rate).positive(rate).max(TICK_RATE, rate).default(TICK_RATE),
  players: z.boolean('must be true or false').default(true),
  sleep: z.boolean('must be true or false').default(true),
  runs: z.enum(['once', 'per-player'], 'must be "once" or "per-player"').optional(),
  roles: ROLES.default([]),
  deployments: z.array(z.string('must be text').trim().toLowerCase(), 'must be a list of entity ids').default([]),
})

/** A coordinate or a range of them, which stands for its middle. */
const coordinate = z.union([
  z.number(),
  z
    .array(z.number())
    .min(1)
    .transform((ends) => (Math.min(...ends) + Math.max(...ends)) / 2),
])
const point = z.object({ x: coordinate, y: coordinate, z: coordinate })
const spawnPoint = z.object({
  default: z.boolean().optional(),
  position: point,
  cameraTarget: point.optional().catch(undefined),
})

const needsMain = 'must name the scene\'s code, such as "index.ts" or "bin/index.js"'
const file = z.object(
  {
    main: z
      .string(needsMain)
      .trim()
      .min(1, needsMain)
      // "dist\bundle.js" is valid JSON, with a backspace in it.
      .regex(/^\P{Cc}*$/u, `has a control character. ${BACKSLASH_FIX}`),
    scene: z
      .object({ base: parcel.optional(), parcels: z.array(parcel, 'must be a list such as ["10,-5"]').default([]) })
      .nullish(),
    scenelink: settings.prefault({}),
    // What follows belongs to other tools, so a wrong value is ignored.
    isPortableExperience: z.boolean().catch(false),
    authoritativeMultiplayer: z.boolean().catch(false),
    runtimeVersion: z.union([z.string(), z.number()]).optional().catch(undefined),
    spawnPoints: z.unknown().optional(),
  },
  'must be an object such as { "main": "index.ts" }',
)

/** `where` names the file in messages. */
export function readManifest(metadata: unknown, where: string, limits: Limits): Manifest {
  const { data, error } = file.safeParse(metadata)
  if (!data) throw new LoadError(`${where}: ${describe(error.issues[0] as z.core.$ZodIssue)}.`)
  const { scenelink } = data
  if (scenelink.share.length > limits.shares)
    throw new LoadError(`${where} declares over ${limits.shares} shares. Merge some.`)

  const { base, parcels } = placeOf(data.isPortableExperience ? undefined : data.scene, where)
  const unknown = Object.keys(scenelink).filter((key) => !(key in settings.shape))
  const known = Object.keys(settings.shape).join(', ')
  const warnings = unknown.map((key) => `${where}: "scenelink.${key}" is ignored. The settings there are ${known}.`)
  const { data: spawnPoints = [], error: spawnError } = z.array(spawnPoint).safeParse(data.spawnPoints ?? [])
  if (spawnError) {
    const path = toDotPath(['spawnPoints', ...(spawnError.issues[0]?.path ?? [])])
    warnings.push(`${where}: "${path}" cannot be read, so the guest stands at 0, 0, 0.`)
  }
  return {
    metadata: metadata as object,
    main: data.main,
    name: scenelink.name,
    origin: { x: base.x * PARCEL_METRES, y: 0, z: base.z * PARCEL_METRES },
    parcels,
    spawn: spawnPoints.find((it) => it.default) ?? spawnPoints[0] ?? { position: { x: 0, y: 0, z: 0 } },
    shares: scenelink.share,
    tickRate: scenelink.tickRate,
    wantsPlayers: scenelink.players,
    maySleep: scenelink.sleep,
    runs: scenelink.runs,
    isAuthoritative: data.authoritativeMultiplayer,
    roles: scenelink.roles,
    deployments: scenelink.deployments,
    sdk: data.runtimeVersion?.toString().trim() || undefined,
    warnings,
  }
}

/** Tells whether a place in the world lies in a scene. A portable scene is everywhere. */
export function areaOf({ parcels }: Manifest): (place: Vector) => boolean {
  const columns = new Map<number, Set<number>>()
  for (const { x, z } of parcels) columns.set(x, (columns.get(x) ?? new Set<number>()).add(z))
  return ({ x, z }) =>
    columns.size === 0 || !!columns.get(Math.floor(x / PARCEL_METRES))?.has(Math.floor(z / PARCEL_METRES))
}

function placeOf(scene: Partial<Place> | null | undefined, where: string): Place {
  const listed = new Map(scene?.parcels?.map((it) => [formatParcel(it), it]))
  const parcels = [...listed.values()]
  const base = scene?.base ?? parcels[0]
  if (!base) return { base: { x: 0, z: 0 }, parcels }
  if (parcels.length === 0) return { base, parcels: [base] }
  if (!scene?.base && parcels.length > 1)
    throw new LoadError(`${where}: "scene.base" is missing. Set it to one of the parcels.`)
  if (listed.has(formatParcel(base))) return { base, parcels }
  const fix = 'Add it, or choose one of them.'
  throw new LoadError(`${where}: "scene.base" is ${formatParcel(base)}, which is not in "scene.parcels". ${fix}`)
}

function describe(issue: z.core.$ZodIssue): string {
  const subject = issue.path.length > 0 ? `"${toDotPath(issue.path)}"` : 'the file'
  if (issue.code === 'unrecognized_keys') {
    // A misspelt "with" would open a share to everybody, so an unknown key in a share or a role is an error.
    const shareKeys =
      issue.path.at(-1) === 'needs'
        ? 'Here it takes write'
        : 'A share takes from, to, components, having, writable, with and needs'
    const keys = issue.path[1] === 'roles' ? 'A role takes players and can' : shareKeys
    return `${subject} has the unknown key "${issue.keys[0]}". ${keys}`
  }
  return `${subject} ${issue.message.replace(/^Invalid input: expected (\w+).*/, 'must be of the type $1')}`
}
