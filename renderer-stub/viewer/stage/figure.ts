import type { PBAvatarShape } from '@dcl/ecs/dist-cjs/index.js'
import { Color, Matrix4, Vector3 } from 'three'
import type { Target } from '../selection.js'
import type { Batches, Solid } from './batches.js'
import { colourFrom } from './thing.js'

/** In this many seconds a figure covers two thirds of the way to where its player was last seen. */
const SMOOTHING = 0.1
const AT_REST = 0.002
/** `STRIDE` is radians of the walk cycle per metre walked, and `SWING` the widest angle of a limb. */
const STRIDE = 3.2
const SWING = 0.7
const TROUSERS: Solid = { shape: 'capsule', colour: new Color('#39435a') }

type Size = readonly [x: number, y: number, z: number]

const [body, part, step] = [new Matrix4(), new Matrix4(), new Matrix4()]
const size = new Vector3()
const before = new Vector3()

/** Draws an avatar as a simple doll in the avatar's colours, which glides between updates and swings its limbs. */
export class Figure {
  readonly position = new Vector3()
  yaw = 0
  private teleports: number | undefined
  private cycle = 0
  private swing = 0
  private look: { shape: PBAvatarShape; colour: string | undefined; skin: Solid; hair: Solid; shirt: Solid } | undefined

  /** Moves the figure towards `goal`, or straight there with `isExact`. Returns whether it is still moving. */
  follow(goal: Vector3, yaw: number, teleports: number, dt: number, isExact: boolean): boolean {
    const isJump = teleports !== this.teleports
    const share = 1 - Math.exp(-dt / SMOOTHING)
    const turn = Math.atan2(Math.sin(yaw - this.yaw), Math.cos(yaw - this.yaw))
    this.teleports = teleports
    before.copy(isJump ? goal : this.position)
    this.position.lerpVectors(before, goal, isExact ? 1 : share)
    this.yaw += turn * (isJump ? 1 : share)

    const walked = Math.hypot(this.position.x - before.x, this.position.z - before.z)
    this.cycle += Math.min(walked, 4 * dt) * STRIDE
    this.swing += (Math.min(1, dt > 0 ? walked / dt : 0) - this.swing) * share
    return Math.max(this.position.distanceTo(goal), Math.abs(turn), this.swing) > AT_REST
  }

  draw(batches: Batches, shape: PBAvatarShape, target: Target, colour?: string): void {
    if (this.look?.shape !== shape || this.look.colour !== colour) this.look = lookOf(shape, colour)
    const { skin, hair, shirt } = this.look
    const angle = Math.sin(this.cycle) * this.swing * SWING
    body.makeRotationY(this.yaw).setPosition(this.position)

    /** Draws a body part that hangs from `joint`, rotated about that joint by `turn`. */
    const hang = (solid: Solid, joint: Size, [x, y, z]: Size, turn = 0): void => {
      part.multiplyMatrices(body, step.makeRotationX(turn).setPosition(...joint))
      batches.draw(solid, part.multiply(step.makeTranslation(0, -y / 2, 0)).scale(size.set(x, y, z)), target)
    }
    hang(skin, [0, 1.86, 0.02], [0.42, 0.44, 0.42])
    hang(hair, [0, 1.93, -0.04], [0.47, 0.42, 0.47])
    hang(shirt, [0, 1.48, 0], [0.52, 0.82, 0.36])
    for (const side of [-1, 1]) {
      hang(TROUSERS, [0.12 * side, 0.88, 0], [0.22, 0.9, 0.22], angle * side)
      hang(shirt, [0.32 * side, 1.38, 0], [0.16, 0.66, 0.16], -angle * side)
    }
  }
}

function lookOf(shape: PBAvatarShape, colour: string | undefined): NonNullable<Figure['look']> {
  const { skinColor = { r: 0.6, g: 0.46, b: 0.36 }, hairColor = { r: 0.28, g: 0.14, b: 0 }, eyeColor } = shape
  // Wearables are not drawn, so without a chosen colour the shirt takes the hue of the eyes, to tell players apart.
  const { h } = colourFrom(eyeColor).getHSL({ h: 0, s: 0, l: 0 })
  return {
    shape,
    colour,
    skin: { shape: 'sphere', colour: colourFrom(skinColor) },
    hair: { shape: 'sphere', colour: colourFrom(hairColor) },
    shirt: { shape: 'capsule', colour: colour ? new Color(colour) : new Color().setHSL(h, 0.75, 0.42) },
  }
}
