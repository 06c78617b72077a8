import { TestingServiceDefinition as testing } from '../../../proto/generated/decentraland/kernel/apis/testing.js'

const { plan, logTestResult, setCameraTransform } = testing.methods

/** The part of `~system/Testing` that a kernel without a screen can carry out. */
export const SdkTestsService = { ...testing, methods: { plan, logTestResult, setCameraTransform } } as const
