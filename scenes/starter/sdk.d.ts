// scenelink supplies these to a scene. Delete this file if you install @dcl/sdk.
declare module '@dcl/sdk/ecs' {
  export * from '@dcl/ecs'
}

declare module '@dcl/sdk/math' {
  export * from '@dcl/ecs-math'
}

declare module '@dcl/sdk/react-ecs' {
  export * from '@dcl/react-ecs'
  export { default } from '@dcl/react-ecs'
}
