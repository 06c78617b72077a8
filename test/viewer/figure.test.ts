import { Vector3 } from 'three'
import { expect, test } from 'vitest'
import { Figure } from '../../renderer-stub/viewer/stage/figure.js'

const east = (x: number) => new Vector3(x, 0, 0)

test('a figure moves on every frame between updates, and comes to rest where its player is', () => {
  const figure = new Figure()
  const strides: number[] = []
  // 4 m/s, heard of 20 times a second and drawn 60 times.
  for (let frame = 0; frame < 120; frame++) {
    const before = figure.position.x
    figure.follow(east(Math.floor(frame / 3) * 0.2), 0, 0, 1 / 60, false)
    strides.push((figure.position.x - before) * 60)
  }
  expect(Math.min(...strides.slice(60))).toBeGreaterThan(3)
  expect(Math.max(...strides)).toBeLessThan(5)

  const isMoving = Array.from({ length: 120 }, () => figure.follow(east(8), 0, 0, 1 / 60, false))
  expect([isMoving[0], isMoving.at(-1)]).toEqual([true, false])
  expect(figure.position.x).toBeCloseTo(8)
})

test('a figure appears, and teleports, without gliding', () => {
  const figure = new Figure()
  figure.follow(east(100), 0, 0, 1 / 60, false)
  expect(figure.position.x).toBe(100)
  figure.follow(east(-50), 0, 1, 1 / 60, false)
  expect(figure.position.x).toBe(-50)
})
