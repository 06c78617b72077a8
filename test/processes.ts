// What Linux says of a process and those that it has started. Elsewhere, no process has any children here.
import { existsSync, readdirSync, readFileSync } from 'node:fs'

/** No text if the process has ended. */
function read(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8')
  } catch {
    return ''
  }
}

const threadsOf = (pid: number): string[] => (existsSync(`/proc/${pid}/task`) ? readdirSync(`/proc/${pid}/task`) : [])

export const HAS_PROC = existsSync('/proc/self/stat')

export function childrenOf(pid: number): number[] {
  const all = HAS_PROC ? readdirSync('/proc').map(Number).filter(Boolean) : []
  return all.filter(
    (other) =>
      read(other, 'stat')
        .replace(/^.*\) /s, '')
        .split(' ')[1] === String(pid),
  )
}

/** The processes of a kernel's scenes. */
export const scenesOf = (pid: number): number[] =>
  childrenOf(pid).filter((child) => read(child, 'cmdline').includes('child.bundle.js'))

/** A process that has ended and waits to be reaped does not count. */
export const isRunning = (pid: number): boolean => /\) [^Z]/.test(read(pid, 'stat'))

export const residentMb = (pid: number): number => Number(/RssAnon:\s*(\d+)/.exec(read(pid, 'status'))?.[1] ?? 0) / 1024

export const peakMb = (pid: number): number => Number(/VmHWM:\s*(\d+)/.exec(read(pid, 'status'))?.[1] ?? 0) / 1024

export function cpuMicrosOf(pid: number): number {
  const nanos = threadsOf(pid).map((thread) => Number(read(pid, `task/${thread}/schedstat`).split(' ')[0]))
  return nanos.reduce((sum, it) => sum + it, 0) / 1000
}
