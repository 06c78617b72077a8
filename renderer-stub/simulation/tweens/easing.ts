import * as d3 from 'd3-ease'

export type Easing = (progress: number) => number

/** The protocol uses the curves of easings.net, whose in-out back and elastic have constants other than d3's. */
const TWO_SIDED_OVERSHOOT = 1.70158 * 1.525
const TWO_SIDED_PERIOD = 0.45

/** In the order of `EasingFunction`: linear, then in, out and in-out for each kind of curve. */
const EASINGS: readonly Easing[] = [
  [d3.easeLinear],
  [d3.easeQuadIn, d3.easeQuadOut, d3.easeQuadInOut],
  [d3.easeSinIn, d3.easeSinOut, d3.easeSinInOut],
  [d3.easeExpIn, d3.easeExpOut, d3.easeExpInOut],
  [d3.easeElasticIn, d3.easeElasticOut, d3.easeElasticInOut.period(TWO_SIDED_PERIOD)],
  [d3.easeBounceIn, d3.easeBounceOut, d3.easeBounceInOut],
  [d3.easeCubicIn, d3.easeCubicOut, d3.easeCubicInOut],
  [d3.easePolyIn.exponent(4), d3.easePolyOut.exponent(4), d3.easePolyInOut.exponent(4)],
  [d3.easePolyIn.exponent(5), d3.easePolyOut.exponent(5), d3.easePolyInOut.exponent(5)],
  [d3.easeCircleIn, d3.easeCircleOut, d3.easeCircleInOut],
  [d3.easeBackIn, d3.easeBackOut, d3.easeBackInOut.overshoot(TWO_SIDED_OVERSHOOT)],
].flat()

export function ease(easingFunction: number, progress: number): number {
  if (progress <= 0 || progress >= 1) return progress
  return (EASINGS[easingFunction] ?? d3.easeLinear)(progress)
}
