import { RestrictedActionsServiceDefinition as actions } from '../../../proto/generated/decentraland/kernel/apis/restricted_actions.js'

/** The one restricted action that a kernel without a screen can carry out. */
export const MovePlayerService = { ...actions, methods: { movePlayerTo: actions.methods.movePlayerTo } } as const
