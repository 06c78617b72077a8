import {
  LAST_CORE_COMPONENT,
  createOutlet,
  runtime
} from "./library-4COC6V5S.js";

// dist/scenes/entry.js
import { engine } from "@dcl/ecs";
function asBundle(scene) {
  const api = requireSystem("~system/EngineApi");
  const transport = {
    type: "renderer",
    ...createOutlet(({ componentId = 0 }) => componentId <= LAST_CORE_COMPONENT, async (data) => receive(await api.crdtSendToRenderer({ data })))
  };
  engine.addTransport(transport);
  function receive({ data }) {
    for (const bytes of data)
      transport.onmessage?.(bytes);
  }
  function runMain() {
    engine.removeSystem(runMain);
    new Promise((resolve) => resolve(scene.main?.())).catch(runtime().link.reportError);
  }
  engine.addSystem(runMain, Number.POSITIVE_INFINITY);
  return {
    ...scene,
    async onStart() {
      receive(await api.crdtGetState({ data: new Uint8Array() }));
      await scene.onStart?.();
    },
    async onUpdate(dt) {
      engine.seal();
      receive(await api.crdtGetMessageFromRenderer({}));
      await engine.update(dt);
      await scene.onUpdate?.(dt);
    }
  };
}
export {
  asBundle
};
