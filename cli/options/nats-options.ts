import { type Command, Option } from 'commander'
import { type NatsOptions, natsSettingsOf, STALE_MS } from '../../kernel/cluster/options.js'
import { say } from '../terminal.js'

type NatsFlag = 'nats' | 'world' | 'kernelName' | 'staleMs' | 'natsCreds' | 'natsCa' | 'natsCert' | 'natsKey'
export type NatsFlags = Partial<Record<NatsFlag, string>> & { natsTlsFirst?: boolean }

/** The flag behind each name that an error of the options can mention. */
const FLAGS = {
  world: '--world',
  name: '--kernel-name',
  staleMs: '--stale-ms',
  credentialsFile: '--nats-creds',
  'tls.caFile': '--nats-ca',
  'tls.certFile': '--nats-cert',
  'tls.keyFile': '--nats-key',
  tlsFirst: '--nats-tls-first',
}

export function addNatsOptions(command: Command): Command {
  return command
    .addOption(
      new Option('--nats <URL>', 'be one of several kernels, through NATS (nats:// or tls://); can be repeated')
        .argParser((url, previous?: string) => (previous ? `${previous},${url}` : url))
        .env('SCENELINK_NATS'),
    )
    .option('--world <NAME>', 'with --nats: meet only the kernels of this world (default: main)')
    .option(
      '--kernel-name <NAME>',
      "with --nats: what to call this kernel (default: the machine's name and process id)",
    )
    .option('--stale-ms <N>', `with --nats: a silent kernel is gone within this time (default: ${STALE_MS.usual})`)
    .option('--nats-creds <FILE>', 'a NATS .creds file, or one with an NKey seed')
    .option('--nats-ca <FILE>', "the authority that signed the NATS server's certificate; insists on TLS")
    .option('--nats-cert <FILE>', "this kernel's certificate, where NATS asks for one")
    .option('--nats-key <FILE>', 'the private key of that certificate')
    .option('--nats-tls-first', 'for a server that wants TLS before its greeting')
}

/** The flags are checked here and not by Commander, whose errors would print an address with its password. */
export function natsOptionsOrExit(command: Command, flags: NatsFlags & { ticks?: number }): NatsOptions | undefined {
  const { nats: servers, world, kernelName, staleMs, natsCreds, natsCa, natsCert, natsKey, natsTlsFirst, ticks } = flags
  const refuse = (text: string): never => command.error(`error: ${text}`)
  const isFromEnvironment = command.getOptionValueSource('nats') === 'env'
  if (servers === undefined || (isFromEnvironment && (servers === '' || ticks !== undefined))) {
    const given = [world, kernelName, staleMs, natsCreds, natsCa, natsCert, natsKey, natsTlsFirst].findIndex(
      (it) => it !== undefined,
    )
    return given < 0 ? undefined : refuse(`${Object.values(FLAGS)[given]} needs --nats`)
  }
  if (ticks !== undefined) refuse('--ticks runs one kernel on a virtual clock, and cannot be used with --nats')

  const hasTls = [natsCa, natsCert, natsKey].some((path) => path !== undefined)
  const options = {
    servers,
    world,
    name: kernelName,
    staleMs: staleMs === undefined ? undefined : Number(staleMs),
    credentialsFile: natsCreds,
    tls: hasTls ? { caFile: natsCa, certFile: natsCert, keyFile: natsKey } : undefined,
    tlsFirst: natsTlsFirst,
    onStatus: (text: string) => say(`NATS: ${text}`),
  }
  try {
    natsSettingsOf(options)
  } catch (error) {
    refuse((error as Error).message.replace(/"([\w.]+)"/, (quoted, key: keyof typeof FLAGS) => FLAGS[key] ?? quoted))
  }
  return options
}
