// The rules. They run once, for all players, so nobody's client knows another's cards.
import { type Entity, engine, Transform } from '@dcl/sdk/ecs'
import { actingPlayer, actionsFor, showTo } from 'scenelink/scene'
import { countWin } from './leaderboard'
import { nameOf } from './names'
import { addCard, CHAIRS, onClick, placeAt, TABLE } from './table'

const DECK_SIZE = 20
const HAND_SIZE = 3

export interface Card {
  value: number
  entity: Entity
}

export interface Seat {
  player: string
  chair: number
  score: number
  hand: Card[]
  /** The card that they have chosen for this trick. It stays hidden until all have chosen. */
  played?: Card
}

export const seats = new Map<string, Seat>()
/** What happened last, for all to read. */
export let news = 'Highest card wins the trick'
/** The cards of the last trick, which lie face up. */
let faceUp: Card[] = []

/** Those who are in this round. Whoever sits down during a round waits for the next. */
const playing = (): Seat[] => [...seats.values()].filter(({ hand, played }) => hand.length > 0 || played)

export const canDeal = (): boolean => seats.size >= 2 && playing().length === 0

export function sit(player: string): void {
  if (seats.has(player) || seats.size === CHAIRS) return
  const taken = [...seats.values()].map(({ chair }) => chair)
  let chair = 0
  while (taken.includes(chair)) chair++
  seats.set(player, { player, chair, score: 0, hand: [] })
  actionsFor(player)
    .movePlayerTo({ newRelativePosition: placeAt(chair, 2.5), cameraTarget: TABLE })
    .catch((error) => console.log(`${nameOf(player)} plays from where they stand: ${error.message}`))
}

export function leave(player: string): void {
  const seat = seats.get(player)
  if (!seat) return
  discardHand(seat)
  seats.delete(player)

  const [first, second] = playing()
  if (first && !second) {
    discardHand(first)
    news = 'The round is over: too few players'
  }
  finishTrick()
}

export function deal(): void {
  if (!canDeal()) return
  turnUp([])
  const deck = Array.from({ length: DECK_SIZE }, (_, index) => index + 1)
  for (const seat of seats.values()) {
    for (let slot = 0; slot < HAND_SIZE; slot++) {
      const [value] = deck.splice(Math.floor(Math.random() * deck.length), 1)
      const card = { value, entity: addCard(value, seat.player, placeAt(seat.chair, 1.3, (slot - 1) * 0.5)) }
      onClick(card.entity, 'Play', () => {
        if (actingPlayer() === seat.player) play(seat, card)
      })
      seat.hand.push(card)
    }
  }
  news = 'The cards are dealt'
}

export function play(seat: Seat, card: Card): void {
  if (seat.played || !seat.hand.includes(card)) return
  seat.hand = seat.hand.filter((other) => other !== card)
  seat.played = card
  moveCard(card, seat, 0.8)
  finishTrick()
}

function finishTrick(): void {
  const trick = playing().flatMap((seat) => (seat.played ? { seat, card: seat.played } : []))
  if (trick.length === 0 || trick.length < playing().length) return
  for (const { seat, card } of trick) {
    seat.played = undefined
    moveCard(card, seat, 0.35)
  }
  turnUp(trick.map(({ card }) => card))
  const [best] = trick.sort((a, b) => b.card.value - a.card.value)
  best.seat.score++
  countWin(best.seat.player).catch((error) => console.log(`That win was not counted: ${error.message}`))
  news = `${nameOf(best.seat.player)} wins the trick with ${best.card.value}`
}

function moveCard({ entity }: Card, { chair }: Seat, out: number): void {
  const { x, z } = placeAt(chair, out)
  Object.assign(Transform.getMutable(entity).position, { x, z })
}

function turnUp(cards: Card[]): void {
  for (const { entity } of faceUp) engine.removeEntityWithChildren(entity)
  for (const { entity } of cards) showTo(entity, null)
  faceUp = cards
}

function discardHand(seat: Seat): void {
  for (const { entity } of seat.hand.concat(seat.played ?? [])) engine.removeEntityWithChildren(entity)
  seat.hand = []
  seat.played = undefined
}
