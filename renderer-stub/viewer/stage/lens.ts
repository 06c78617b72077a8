import {
  type Box3,
  DirectionalLight,
  Fog,
  Group,
  HemisphereLight,
  MathUtils,
  PerspectiveCamera,
  Raycaster,
  Scene,
  Vector2,
  Vector3,
  WebGLRenderer,
} from 'three'
import { OrbitControls } from 'three/addons/controls/OrbitControls.js'

const SKY = '#0d121c'
const FIELD_OF_VIEW = 36
/** The directions from the camera's target to the camera and to the sun, in three.js's frame. */
const OVERLOOK = new Vector3(0.25, 0.68, 1).normalize()
const SUN = new Vector3(-0.5, 1, 0.6).normalize()

/** Converts a vector between the SDK's left-handed frame and three.js's right-handed frame, in either direction. */
export const mirrored = ({ x, y, z }: Vector3): Vector3 => new Vector3(x, y, -z)

/** The canvas, the lights and an orbiting camera. Points passed in and out are in the SDK's world metres. */
export class Lens {
  /** The parent of all that is drawn. Its children are positioned in the SDK's world metres. */
  readonly world = new Group()
  private readonly renderer: WebGLRenderer
  private readonly scene = new Scene()
  private readonly camera = new PerspectiveCamera(FIELD_OF_VIEW)
  private readonly controls: OrbitControls
  private readonly sun = new DirectionalLight('#fff3e0', 2)
  private readonly fog = new Fog(SKY)
  private isSteered = false

  /** Throws where the browser has no WebGL. */
  constructor(
    readonly canvas: HTMLCanvasElement,
    onChange: () => void,
  ) {
    const { scene, sun, camera } = this
    this.renderer = new WebGLRenderer({ canvas, antialias: true })
    this.renderer.setClearColor(SKY)
    this.renderer.shadowMap.enabled = true
    sun.castShadow = true
    sun.shadow.mapSize.setScalar(MathUtils.clamp(MathUtils.ceilPowerOfTwo(canvas.clientWidth * 1.1), 512, 2048))
    sun.shadow.normalBias = 0.05
    scene.fog = this.fog
    scene.add(this.world, sun, sun.target, new HemisphereLight('#dfe9ff', '#6a6680', 1.7))
    this.world.scale.z = -1

    camera.position.copy(OVERLOOK).multiplyScalar(40)
    const limits = { minDistance: 2, maxDistance: 2000, maxPolarAngle: Math.PI * 0.49, screenSpacePanning: false }
    this.controls = Object.assign(new OrbitControls(camera, canvas), limits)
    this.controls.addEventListener('change', onChange)
    this.controls.addEventListener('start', () => {
      this.isSteered = true
    })
    canvas.addEventListener('webglcontextrestored', onChange)
    new ResizeObserver(onChange).observe(canvas)
  }

  get eye(): Vector3 {
    return mirrored(this.camera.position)
  }

  get target(): Vector3 {
    return mirrored(this.controls.target)
  }

  /** Radians from north, clockwise. */
  get heading(): number {
    return -this.controls.getAzimuthalAngle()
  }

  /** Radians below the horizon. */
  get pitch(): number {
    return Math.PI / 2 - this.controls.getPolarAngle()
  }

  lookAt(point: Vector3, distance = this.controls.getDistance()): void {
    this.isSteered = true
    this.aim(point, distance)
  }

  /** Swings the camera around its target, until it looks along `heading`. */
  turnTo(heading: number): void {
    const { camera, controls } = this
    camera.position
      .sub(controls.target)
      .applyAxisAngle(camera.up, this.heading - heading)
      .add(controls.target)
    controls.update()
  }

  private aim(point: Vector3, distance: number): void {
    const { camera, controls } = this
    camera.position.sub(controls.target).setLength(distance).add(mirrored(point))
    controls.target.copy(mirrored(point))
    controls.update()
  }

  /** Fits an area into view, unless the visitor or `lookAt` has already moved the camera. */
  frame(bounds: Box3, evenIfSteered: boolean): void {
    if (this.isSteered && !evenIfSteered) return
    const size = bounds.getSize(new Vector3())
    const radius = size.length() / 2
    const slope = Math.tan(MathUtils.degToRad(FIELD_OF_VIEW / 2))
    const aspect = this.canvas.clientWidth / this.canvas.clientHeight || 1
    // The ground is seen at a slant, so it needs less height than width.
    this.aim(bounds.getCenter(new Vector3()), Math.max(0.64 * radius, 0.57 * size.z, (1.1 * radius) / aspect) / slope)
  }

  /** A point's position in CSS pixels from the canvas's top left corner. Undefined if the point is out of view. */
  project(point: Vector3): Vector2 | undefined {
    const { x, y, z } = mirrored(point).project(this.camera)
    if (!(Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) <= 1)) return undefined
    return new Vector2(((1 + x) / 2) * this.canvas.clientWidth, ((1 - y) / 2) * this.canvas.clientHeight)
  }

  /** The ray under the mouse pointer, in three.js's frame. */
  rayThrough({ offsetX, offsetY }: MouseEvent): Raycaster {
    const { clientWidth, clientHeight } = this.canvas
    const caster = new Raycaster()
    caster.setFromCamera(new Vector2((2 * offsetX) / clientWidth - 1, 1 - (2 * offsetY) / clientHeight), this.camera)
    return caster
  }

  render(): void {
    const { renderer, camera, controls, sun, fog, canvas } = this
    const { clientWidth, clientHeight } = canvas
    const density = Math.min(devicePixelRatio, 2)
    if (canvas.width !== Math.floor(clientWidth * density) || canvas.height !== Math.floor(clientHeight * density))
      renderer.setDrawingBufferSize(clientWidth, clientHeight, density)

    // The depth range, the fog and the shadow map scale with the camera's distance, to stay precise near the target.
    const distance = controls.getDistance()
    Object.assign(camera, { aspect: clientWidth / clientHeight, near: distance / 20, far: distance * 4 + 200 })
    Object.assign(fog, { near: distance + 20, far: distance * 2 + 100 })
    const reach = Math.max(24, distance * 0.8)
    Object.assign(sun.shadow.camera, { left: -reach, right: reach, top: reach, bottom: -reach, far: 4 * reach })
    sun.target.position.copy(controls.target)
    sun.position.copy(controls.target).addScaledVector(SUN, 2 * reach)
    sun.shadow.camera.updateProjectionMatrix()
    camera.updateProjectionMatrix()
    renderer.render(this.scene, camera)
  }
}
