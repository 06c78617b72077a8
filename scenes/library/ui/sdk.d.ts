// The library imports React UI under the SDK's name, so that it gets the scene's own copy whatever its version: the
// scale of a UI is a variable of that copy.
declare module '@dcl/sdk/react-ecs' {
  export * from '@dcl/react-ecs'
}
