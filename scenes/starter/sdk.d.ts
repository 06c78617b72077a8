// scenelink supplies these two to a scene. Delete this file if you install @dcl/sdk.
declare module '@dcl/sdk/ecs' {
  export * from '@dcl/ecs'
}

declare module '@dcl/sdk/math' {
  export * from '@dcl/ecs-math'
}
