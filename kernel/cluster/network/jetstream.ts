// What the JetStream engine needs of the NATS client, in one module that is imported only when it is first used.
export { JetStreamApiCodes, jetstreamManager } from '@nats-io/jetstream'
export { Kvm } from '@nats-io/kv'
export { headers } from '@nats-io/transport-node'
export { dialNats } from './nats.js'
