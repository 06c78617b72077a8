import {
  APPEND,
  DELETE_COMPONENT,
  DELETE_ENTITY,
  FIRST_SCENE_NUMBER,
  GROW_ONLY,
  LAST_NUMBER,
  MAPPED_NAME,
  MessageReader,
  MessageWriter,
  PUT,
  PairedMirror,
  TRANSFORM_ID,
  checkKeys,
  compareValues,
  decode,
  invalid,
  numberOf,
  parentIn,
  reframed,
  runtime,
  sceneInfoOf
} from "./library-4COC6V5S.js";

// dist/scenes/library/mapping/mapping.js
import { engine as engine3 } from "@dcl/ecs";

// dist/scenes/library/mapping/engine-port.js
import { engine } from "@dcl/ecs";
var EnginePort = class {
  constructor() {
    this.watched = /* @__PURE__ */ new Map();
    this.clock = 0;
    this.out = new MessageWriter();
    this.transport = {
      filter: (message) => this.isLocalEdit(message),
      send: async (bytes) => this.report(bytes)
    };
    engine.addTransport(this.transport);
  }
  /** The engine takes it in at its next update. It is also applied now, so that it can be read at once. */
  write(entity, componentId, value) {
    const timestamp = ++this.clock;
    const component = engine.getComponentOrNull(componentId);
    if (component?.componentType === GROW_ONLY) {
      component.entityDeleted(entity, false);
      return;
    }
    const type = value ? PUT : DELETE_COMPONENT;
    component?.updateFromCrdt({ type, entityId: entity, componentId, timestamp, data: value });
    this.out.write(entity, componentId, timestamp, value);
  }
  append(entity, componentId, value) {
    const component = engine.getComponentOrNull(componentId);
    if (component)
      decode(component.schema, value);
    this.out.append(entity, componentId, value);
  }
  /** Messages for an entity that are still waiting in the engine would bring it back after a plain `removeEntity`. */
  remove(entity) {
    engine.removeEntity(entity);
    this.out.deleteEntity(entity);
  }
  flush() {
    const bytes = this.out.take();
    if (bytes.length > 0)
      this.transport.onmessage?.(bytes);
  }
  /** Messages with a `transportId` came from elsewhere, such as a renderer, and are only passing through. */
  isLocalEdit(message) {
    if (!this.watched.has(message.entityId))
      return false;
    this.clock = Math.max(this.clock, message.timestamp ?? 0);
    return message.transportId === void 0 && message.type < APPEND;
  }
  report(bytes) {
    const message = new MessageReader(bytes, () => {
    });
    const writes = [];
    while (message.next()) {
      const local = message.entity;
      if (message.type === DELETE_ENTITY)
        this.watched.get(local)?.onRemove(local);
      else
        writes.push([local, message.componentId, message.type === PUT ? message.value() : void 0]);
    }
    for (const [local, componentId, value] of writes)
      this.watched.get(local)?.onWrite(local, componentId, value);
  }
};

// dist/scenes/library/mapping/local-ids.js
import { EntityState, engine as engine2 } from "@dcl/ecs";
var Mapped = /* @__PURE__ */ engine2.defineComponent(MAPPED_NAME, {});
function allocatedIds() {
  return {
    take() {
      const local = engine2.addEntity();
      Mapped.create(local);
      return local;
    },
    areKept: false,
    close() {
    }
  };
}
var openRanges = /* @__PURE__ */ new Set();
function fixedIds(at, { from, to }, scene) {
  if (!Number.isInteger(at) || at < FIRST_SCENE_NUMBER || at > LAST_NUMBER) {
    throw invalid(`mapEntities(): "at" is ${at}, but must be an entity number from ${FIRST_SCENE_NUMBER} to ${LAST_NUMBER}.`);
  }
  const range = { first: at, last: Math.min(at + to - from, LAST_NUMBER), scene };
  const overlap = (what) => {
    const fix = 'Choose another "at", or request a narrower range.';
    return invalid(`mapEntities(): "${scene}" would take the numbers ${range.first} to ${range.last}, but ${what}. ${fix}`);
  };
  const allocator = engine2.entityContainer;
  for (const other of openRanges) {
    if (other.first <= range.last && range.first <= other.last) {
      throw overlap(`"${other.scene}" is mapped to ${other.first} to ${other.last}`);
    }
  }
  for (const entity of allocator.getExistingEntities()) {
    const number = numberOf(entity);
    if (number >= range.first && number <= range.last && !isSpare(entity))
      throw overlap(`this scene uses ${number}`);
  }
  openRanges.add(range);
  return {
    take(foreign) {
      const local = at + numberOf(foreign) - from;
      if (local < range.first || local > range.last)
        throw overlap(`its entity ${numberOf(foreign)} does not fit there`);
      if (!isSpare(local)) {
        const isFree = engine2.getEntityState(local) === EntityState.Unknown && componentsOf(local).length === 0;
        if (!isFree)
          throw overlap(`this scene has used ${local}`);
        allocator.updateUsedEntity(local);
        Mapped.create(local);
        reserved.add(local);
      }
      return local;
    },
    areKept: true,
    close: () => openRanges.delete(range)
  };
}
var reserved = /* @__PURE__ */ new Set();
function isSpare(entity) {
  return reserved.has(entity) && Mapped.has(entity);
}
function componentsOf(entity) {
  const held = [...engine2.componentsIter()].filter((component) => component !== Mapped && component.has(entity));
  return held.map(({ componentId }) => componentId);
}

// dist/scenes/library/mapping/mapping.js
var sharedPort;
function mapEntities(mirror, options = {}) {
  checkKeys("mapEntities()", options, ["at", "parent"]);
  if (!(mirror instanceof PairedMirror))
    throw invalid("mapEntities() takes a mirror. Did you await requestEntities()?");
  if (mirror.status === "closed")
    throw invalid(`mapEntities(): the mirror of "${mirror.scene}" is closed.`);
  const ids = options.at === void 0 ? allocatedIds() : fixedIds(options.at, mirror.grant, mirror.scene);
  sharedPort ?? (sharedPort = new EnginePort());
  return new EntityMapping(mirror, ids, options.parent ?? engine3.RootEntity, sharedPort, runtime().link);
}
var EntityMapping = class {
  constructor(mirror, ids, root, port, link) {
    this.mirror = mirror;
    this.ids = ids;
    this.root = root;
    this.port = port;
    this.link = link;
    this.locals = /* @__PURE__ */ new Map();
    this.foreigns = /* @__PURE__ */ new Map();
    this.parents = /* @__PURE__ */ new Map();
    this.children = /* @__PURE__ */ new Map();
    this.toUndo = [];
    this.localOrigin = sceneInfoOf(link.scene).origin;
    mirror.engine.replica.tracksValues = true;
    this.subscriptions = [
      mirror.engine.changeListeners.add((changes) => this.follow(changes)),
      mirror.addSystem(() => this.undo()),
      mirror.onStatus((status) => status === "closed" && this.close())
    ];
    try {
      const present = mirror.engine.replica.entities();
      for (const foreign of present)
        this.enter(foreign);
      for (const foreign of present)
        this.copyAll(foreign);
      port.flush();
    } catch (error) {
      this.close();
      throw error;
    }
  }
  toLocal(entity) {
    return this.locals.get(entity);
  }
  toForeign(entity) {
    return this.foreigns.get(entity);
  }
  close() {
    for (const unsubscribe of this.subscriptions.splice(0))
      unsubscribe();
    for (const foreign of this.locals.keys())
      this.leave(foreign);
    this.ids.close();
    this.port.flush();
  }
  onWrite(local, componentId, value) {
    const foreign = this.foreigns.get(local);
    if (foreign === void 0 || !this.mirror.grant.componentIds.includes(componentId))
      return;
    const mirrored = this.mirror.engine.bytesOf(foreign, componentId);
    const isTransform = componentId === TRANSFORM_ID;
    if (compareValues(value, mirrored && isTransform ? this.inLocalFrame(mirrored) : mirrored) === 0)
      return;
    if (this.mirror.mayWrite(foreign, componentId)) {
      const bytes = value && isTransform ? this.inOwnerFrame(value, mirrored) : value;
      if (bytes || !value)
        this.mirror.engine.drafts.write(foreign, componentId, { bytes });
      else
        this.refuse(foreign, componentId, "its parent is an entity that the owner does not have");
    } else if (mirrored) {
      this.refuse(foreign, componentId, "it is not granted for writing");
    }
  }
  /** The scene removed a mapped entity. It stays out until it enters the mirror again. */
  onRemove(local) {
    const foreign = this.foreigns.get(local);
    if (foreign === void 0)
      return;
    this.unlink(foreign, local);
    this.port.remove(local);
    for (const child of this.children.get(foreign) ?? [])
      this.toUndo.push([child, TRANSFORM_ID]);
  }
  follow({ left, entered, changed, appended }) {
    for (const foreign of left.keys())
      this.leave(foreign);
    for (const foreign of entered)
      this.attempt(() => this.enter(foreign));
    for (const [componentId, entities] of changed)
      for (const foreign of entities)
        this.copy(foreign, componentId);
    for (const parent of [...left.keys(), ...entered]) {
      for (const child of [...this.children.get(parent) ?? []])
        this.copy(child, TRANSFORM_ID);
    }
    for (const { entity, componentId, value } of appended)
      this.append(entity, componentId, value);
    this.port.flush();
  }
  enter(foreign) {
    if (this.locals.has(foreign))
      return;
    const local = this.ids.take(foreign);
    this.locals.set(foreign, local);
    this.foreigns.set(local, foreign);
    this.port.watched.set(local, this);
  }
  leave(foreign) {
    const local = this.locals.get(foreign);
    if (local === void 0)
      return;
    this.unlink(foreign, local);
    if (!this.ids.areKept) {
      this.port.remove(local);
      return;
    }
    const componentIds = /* @__PURE__ */ new Set([...componentsOf(local), ...this.mirror.engine.replica.columns.keys()]);
    for (const componentId of componentIds)
      this.port.write(local, componentId, void 0);
  }
  unlink(foreign, local) {
    this.locals.delete(foreign);
    this.foreigns.delete(local);
    this.port.watched.delete(local);
    this.setParent(foreign, 0);
  }
  copyAll(foreign) {
    const { replica } = this.mirror.engine;
    for (const componentId of replica.columns.keys()) {
      if (this.mirror.engine.bytesOf(foreign, componentId))
        this.copy(foreign, componentId);
      for (const value of replica.setOf(foreign, componentId))
        this.append(foreign, componentId, value);
    }
  }
  copy(foreign, componentId) {
    const local = this.locals.get(foreign);
    if (local === void 0)
      return;
    const value = this.mirror.engine.bytesOf(foreign, componentId);
    const isTransform = componentId === TRANSFORM_ID;
    if (isTransform)
      this.setParent(foreign, value ? parentIn(value) : 0);
    this.attempt(() => this.port.write(local, componentId, value && isTransform ? this.inLocalFrame(value) : value));
  }
  append(foreign, componentId, value) {
    const local = this.locals.get(foreign);
    if (local !== void 0)
      this.attempt(() => this.port.append(local, componentId, value));
  }
  /** An entity whose parent is not mapped is a root: the parent's number means something else here. */
  inLocalFrame(transform) {
    const parent = this.locals.get(parentIn(transform));
    if (parent !== void 0)
      return reframed(transform, parent);
    return reframed(transform, this.root, { from: this.mirror.origin, to: this.localOrigin });
  }
  inOwnerFrame(transform, mirrored) {
    const localParent = parentIn(transform);
    const parent = this.foreigns.get(localParent);
    if (parent !== void 0)
      return reframed(transform, parent);
    if (localParent !== this.root)
      return void 0;
    const formerParent = mirrored ? parentIn(mirrored) : 0;
    const hiddenParent = this.locals.has(formerParent) ? 0 : formerParent;
    return reframed(transform, hiddenParent, { from: this.localOrigin, to: this.mirror.origin });
  }
  setParent(child, parent) {
    const former = this.parents.get(child) ?? 0;
    if (former === parent)
      return;
    this.children.get(former)?.delete(child);
    if (this.children.get(former)?.size === 0)
      this.children.delete(former);
    this.parents.delete(child);
    if (parent === 0)
      return;
    this.parents.set(child, parent);
    this.children.set(parent, (this.children.get(parent) ?? /* @__PURE__ */ new Set()).add(child));
  }
  refuse(foreign, componentId, reason) {
    const name = engine3.getComponentOrNull(componentId)?.componentName;
    this.link.warn(`A change to ${name} of an entity mapped from "${this.mirror.scene}" is undone: ${reason}.`);
    this.toUndo.push([foreign, componentId]);
  }
  undo() {
    for (const [foreign, componentId] of this.toUndo.splice(0))
      this.copy(foreign, componentId);
    this.port.flush();
  }
  /** One entity that cannot be mapped does not keep the others out. */
  attempt(action) {
    try {
      action();
    } catch (error) {
      this.link.reportError(error);
    }
  }
};

// dist/scenes/library/avatar-motion.js
import { engine as engine4, Schemas } from "@dcl/ecs";

// dist/scenes/library/interpolate.js
import { Transform } from "@dcl/ecs";
import { Quaternion, Vector3 } from "@dcl/ecs-math";

// dist/scenes/library/index.js
function shareEntities(options) {
  return runtime().owner.share(options);
}
async function requestEntities(options) {
  return runtime().requester.request(options);
}
function watchScenes(callback) {
  return runtime().watcher.watch(callback);
}

export {
  mapEntities,
  shareEntities,
  requestEntities,
  watchScenes
};
