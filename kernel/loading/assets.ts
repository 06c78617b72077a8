// The files of a scene that a renderer may have.
export { findInScene as findAsset, readInScene as readAsset } from './files.js'
