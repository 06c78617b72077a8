import { resolve } from 'node:path'
import { Command, Option } from 'commander'
import { messageOf } from '../platform/rpc-transport.js'
import { ManageRequest_Action as Action, type SceneRow } from '../proto/generated/scenelink/inspector.js'
import { type InspectorClient, openInspector } from '../renderer-stub/inspector-client.js'
import { printable, say } from './terminal.js'

const stateOf = ({ stopped, isAsleep, kernel }: SceneRow): string =>
  (stopped === undefined ? (isAsleep ? 'asleep' : 'running') : `stopped: ${stopped}`) + (kernel && ` on ${kernel}`)

async function list(inspector: InspectorClient): Promise<void> {
  const { scenes, failures } = await inspector.look({ logAfter: Number.MAX_SAFE_INTEGER, logOf: '' })
  const rows = [
    ...scenes.map((scene) => [scene.name, stateOf(scene)]),
    ...failures.map(({ scene, message, isReload }) => [
      scene,
      `${isReload ? 'not reloaded' : 'not loaded'}: ${message}`,
    ]),
  ]
  for (const [name, state = ''] of rows) console.log(printable(`${name}\t${state.split('\n', 1)}`))
}

export function scenesCommand(): Command {
  const command = new Command('scenes')
    .description('list, load, reload and unload the scenes of a kernel that is running')
    .option('--kernel <URL>', "the address of that kernel's viewer", 'http://127.0.0.1:7800')
    .addOption(new Option('--token <TEXT>', 'its token').env('SCENELINK_TOKEN'))
    .exitOverride()

  async function using(task: (inspector: InspectorClient) => Promise<void>): Promise<void> {
    const { kernel, token } = command.opts()
    const url = `${kernel.replace(/\/+$/, '')}/inspector`
    const { service, transport } = await openInspector(token ? `${url}?${new URLSearchParams({ token })}` : url)
    await task(service)
      .catch((error) => Promise.reject(new Error(messageOf(error))))
      .finally(() => transport.close())
  }

  const managing =
    (action: Action, done: string, targetOf = (given: string): string => given) =>
    (given: string[]) =>
      using(async (inspector) => {
        for (const it of given) say(`${done} ${(await inspector.manage({ action, target: targetOf(it) })).scene}`)
      })

  command
    .command('list', { isDefault: true })
    .description('each scene with its state')
    .action(() => using(list))
  command
    .command('load <DIR...>')
    .description("load folders of the kernel's machine")
    .action(managing(Action.LOAD, 'loaded', (folder) => resolve(folder)))
  command
    .command('reload <NAME...>')
    .description('read scenes again, and start them')
    .action(managing(Action.RELOAD, 'reloaded'))
  command
    .command('unload <NAME...>')
    .description('stop scenes, and forget them')
    .action(managing(Action.UNLOAD, 'unloaded'))
  return command
}
