import { CanvasTexture } from 'three'

const [WIDTH, HEIGHT] = [1280, 720]
const FRAME_MS = 1000 / 15

/** The texture of a scene's shared screen. Its size is fixed, since a texture on the graphics card cannot be resized. */
export class Screen {
  readonly texture = new CanvasTexture(
    Object.assign(document.createElement('canvas'), { width: WIDTH, height: HEIGHT }),
  )
  video: HTMLVideoElement | undefined
  private drawnAt = Number.NEGATIVE_INFINITY
  private shown: { video: HTMLVideoElement | undefined; time: number | undefined } | undefined

  /** Draws the video's present frame, whole and centred. Returns whether the picture has changed. */
  draw(): boolean {
    const video = this.video?.videoWidth ? this.video : undefined
    if (performance.now() - this.drawnAt < FRAME_MS) return false
    if (this.shown && this.shown.video === video && this.shown.time === video?.currentTime) return false
    this.drawnAt = performance.now()
    this.shown = { video, time: video?.currentTime }

    const pen = this.texture.image.getContext('2d') as CanvasRenderingContext2D
    pen.fillStyle = '#10141c'
    pen.fillRect(0, 0, WIDTH, HEIGHT)
    if (video) {
      const scale = Math.min(WIDTH / video.videoWidth, HEIGHT / video.videoHeight)
      const [width, height] = [video.videoWidth * scale, video.videoHeight * scale]
      pen.drawImage(video, (WIDTH - width) / 2, (HEIGHT - height) / 2, width, height)
    } else {
      Object.assign(pen, { fillStyle: '#8b98b3', font: '80px sans-serif', textAlign: 'center', textBaseline: 'middle' })
      pen.fillText('No screen is shared', WIDTH / 2, HEIGHT / 2)
    }
    this.texture.needsUpdate = true
    return true
  }
}
