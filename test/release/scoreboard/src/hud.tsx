import ReactEcs, { Button, Label, ReactEcsRenderer } from '@dcl/sdk/react-ecs'
import { actingPlayer } from 'scenelink/scene'
import { uiFor } from 'scenelink/scene/ui'

function Hud({ player }: { player: string }) {
  const [text, setText] = ReactEcs.useState(`Hello, ${player}`)
  return <Button value={text} uiTransform={{ width: 100 }} onMouseDown={() => setText(`Thanks, ${actingPlayer()}`)} />
}

export function showHuds() {
  ReactEcsRenderer.setUiRenderer(() => <Label value="For all" />)
  uiFor((player) => <Hud player={player} />, { virtualWidth: 1000, virtualHeight: 500 })
}
