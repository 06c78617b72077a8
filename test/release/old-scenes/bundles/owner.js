import {
  shareEntities
} from "./library-QBD2U6V7.js";
import "./library-4COC6V5S.js";

// owner.ts
import { engine, Schemas, Transform } from "@dcl/ecs";
var MAX_ANGLE = 90;
var Door = engine.defineComponent("demo::Door", { angle: Schemas.Int });
var door = engine.addEntity();
Door.create(door, { angle: 10 });
Transform.create(door, { position: { x: 1, y: 2, z: 3 } });
var share = shareEntities({
  components: [Door, Transform],
  writable: [Door],
  channels: ["knock", "answer"],
  guard: ({ value }) => value && value.angle >= 0 ? { angle: Math.min(value.angle, MAX_ANGLE) } : null
});
share.onOwnership((entity, holder) => console.log(`${entity} is held by ${holder}`));
share.onMessage("knock", (times, scene) => share.send("answer", `${scene} knocked ${times} times`));
engine.addSystem(function idle() {
});
function lift(y) {
  Transform.getMutable(door).position.y = y;
}
var reclaim = () => share.reclaim(door);
export {
  lift,
  reclaim
};
