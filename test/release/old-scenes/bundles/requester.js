import {
  mapEntities,
  requestEntities,
  watchScenes
} from "./library-QBD2U6V7.js";
import "./library-4COC6V5S.js";

// requester.ts
import { engine, Schemas, Transform } from "@dcl/ecs";
var Door = engine.defineComponent("demo::Door", { angle: Schemas.Int });
var door = 512;
var mirror;
var mapping;
var scenes = [];
watchScenes(({ name, loaded }) => scenes.push(`${name} ${loaded ? "loaded" : "unloaded"}`));
async function main() {
  mirror = await requestEntities({ scene: "owner", components: [Door, Transform], mode: "write" });
  mapping = mapEntities(mirror);
  mirror.onStatus((status) => console.log(status));
  mirror.onOwnership((entity, held) => console.log(`${held ? "holds" : "lost"} ${entity}`));
  mirror.onMessage("answer", (text) => console.log(text));
  mirror.addSystem(function follow() {
  });
}
var watched = () => scenes;
var angle = () => mirror.getComponent(Door).get(door).angle;
var mapped = () => mapping.toLocal(door);
var take = () => mirror.takeOwnership(door);
var knock = (times) => mirror.send("knock", times);
function turn(angle2) {
  mirror.getComponent(Door).getMutable(door).angle = angle2;
}
export {
  angle,
  knock,
  main,
  mapped,
  take,
  turn,
  watched
};
