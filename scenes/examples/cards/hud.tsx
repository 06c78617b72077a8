// What one player has on their screen. Nobody else receives it, so it can show their hand.
import { Color4 } from '@dcl/sdk/math'
import ReactEcs, { Button, Label, UiEntity } from '@dcl/sdk/react-ecs'
import { can, kick } from 'scenelink/scene'
import { uiFor } from 'scenelink/scene/ui'
import { canDeal, deal, leave, news, play, type Seat, seats, sit } from './game'
import { leaders } from './leaderboard'
import { nameOf } from './names'
import { CHAIRS } from './table'

export function showHuds(): void {
  uiFor((player) => <Hud player={player} />, { virtualWidth: 1280, virtualHeight: 720 })
}

function Hud({ player }: { player: string }) {
  // The HUD is unmounted when its player disconnects, walks away or is kicked.
  ReactEcs.useEffect(() => () => leave(player), [player])
  const seat = seats.get(player)

  return (
    <UiEntity
      uiTransform={{
        positionType: 'absolute',
        position: { left: 16, bottom: 16 },
        width: 400,
        padding: 12,
        flexDirection: 'column',
      }}
      uiBackground={{ color: Color4.create(0, 0, 0, 0.7) }}
    >
      <Line text={news} />
      {leaders.length > 0 && (
        <Line text={`All time: ${leaders.map(({ name, wins }) => `${name} ${wins}`).join(', ')}`} />
      )}
      {[...seats.values()].map((other) => (
        <UiEntity key={other.player}>
          <Line text={`${nameOf(other.player)}: ${other.score}${other.played ? ' (played)' : ''}`} />
          {other !== seat && can(player, 'kick') && (
            <Action
              text={`Kick ${nameOf(other.player)}`}
              run={() => kick(other.player, 'The host asked you to leave.')}
            />
          )}
        </UiEntity>
      ))}
      {seat && <Seated seat={seat} />}
      {!seat && seats.size < CHAIRS && <Action text="Sit down" run={() => sit(player)} />}
      {!seat && seats.size === CHAIRS && <Line text="The table is full" />}
    </UiEntity>
  )
}

function Seated({ seat }: { seat: Seat }) {
  return (
    <UiEntity uiTransform={{ flexDirection: 'column' }}>
      <Line text={`Your score: ${seat.score}`} />
      {seats.size < 2 && <Line text="Waiting for another player" />}
      {seat.played && <Line text={`You played ${seat.played.value}`} />}
      <UiEntity>
        {!seat.played &&
          seat.hand.map((card) => <Action key={card.value} text={`Play ${card.value}`} run={() => play(seat, card)} />)}
        {canDeal() && <Action text="Deal" run={deal} />}
      </UiEntity>
      <Action text="Stand up" run={() => leave(seat.player)} />
    </UiEntity>
  )
}

function Line({ text }: { text: string }) {
  return <Label value={text} fontSize={18} textAlign="middle-left" uiTransform={{ width: '100%', height: 30 }} />
}

function Action({ text, run }: { key?: number; text: string; run(): void }) {
  return <Button value={text} fontSize={16} uiTransform={{ width: 116, margin: 4, flexShrink: 0 }} onMouseDown={run} />
}
