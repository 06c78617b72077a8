import { subscribe } from 'node:diagnostics_channel'
import type { Socket } from 'node:net'
import { allCpuMicros } from '../trials.js'
import type { Reading } from './workload.js'

const sockets: Socket[] = []
subscribe('net.server.socket', (message) => sockets.push((message as { socket: Socket }).socket))

/** The CPU of this process and its scenes, and the bytes that it has written to all sockets that it accepted. */
export function readingAt(ticks: number): Reading {
  const sentBytes = sockets.reduce((sum, { bytesWritten }) => sum + bytesWritten, 0)
  return { now: performance.now(), cpuMicros: allCpuMicros(), sentBytes, ticks }
}
