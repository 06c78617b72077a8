// dist/scenes/link.js
var LAST_CORE_COMPONENT = 2048;
var MAPPED_NAME = "scenelink::Mapped";

// dist/scenes/library/outlet.js
import { NetworkParent } from "@dcl/ecs";

// dist/crdt/bytes.js
var NO_BYTES = new Uint8Array(0);
var SHORT_COPY = 96;
function viewOf(bytes) {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
function memoryOf(bytes) {
  return { bytes, view: viewOf(bytes) };
}
var NO_MEMORY = memoryOf(NO_BYTES);
function grown(memory, needed) {
  if (needed <= memory.bytes.length)
    return memory;
  const bytes = new Uint8Array(Math.max(needed, memory.bytes.length * 2));
  bytes.set(memory.bytes);
  return memoryOf(bytes);
}
function copy(source, start, length, target, offset) {
  if (length > SHORT_COPY) {
    target.bytes.set(source.bytes.subarray(start, start + length), offset);
    return;
  }
  const from = source.view;
  const to = target.view;
  let index = 0;
  for (; index + 4 <= length; index += 4)
    to.setInt32(offset + index, from.getInt32(start + index, true), true);
  for (; index < length; index++)
    to.setUint8(offset + index, from.getUint8(start + index));
}
function copyOf({ bytes }, start, length) {
  return new Uint8Array(bytes.subarray(start, start + length));
}
function compareValues(left, right) {
  if (!left || !right)
    return Number(!!left) - Number(!!right);
  if (left.length !== right.length)
    return left.length - right.length;
  const index = left.findIndex((byte, at) => byte !== right[at]);
  return index < 0 ? 0 : left[index] - right[index];
}

// dist/crdt/arena.js
var ABSENT = -1;
var BLOCK_OVERHEAD = 512;
var SLACK_PER_SPAN = 48;
var SLACK = 4096;
function blockOf({ bytes, view }) {
  const { buffer, byteOffset, length } = bytes;
  const floats = byteOffset % 4 === 0 ? new Float32Array(buffer, byteOffset, length >>> 2) : void 0;
  return { bytes, view, floats, cost: buffer.byteLength + BLOCK_OVERHEAD, values: 0 };
}
var NO_BLOCK = blockOf(NO_MEMORY);
var Arena = class {
  constructor() {
    this.liveBytes = 0;
    this.heldBytes = 0;
  }
  write(span, block, offset, length) {
    if (span.length !== ABSENT && --span.block.values === 0)
      this.heldBytes -= span.block.cost;
    if (block.values++ === 0)
      this.heldBytes += block.cost;
    if (length !== span.length)
      this.resize(span, length);
    span.block = block;
    span.offset = offset;
  }
  release(span) {
    if (span.length !== ABSENT && --span.block.values === 0)
      this.heldBytes -= span.block.cost;
    this.resize(span, ABSENT);
    span.block = NO_BLOCK;
  }
  /** Spans without a value count too, so that walking them all is paid for by the waste that it frees. */
  isWasteful(spanCount) {
    return this.heldBytes > 2 * this.liveBytes + SLACK_PER_SPAN * spanCount + SLACK;
  }
  /** Each value starts on a multiple of four, so that its floats can be read as such. */
  compact(spans, spanCount) {
    const block = blockOf(memoryOf(new Uint8Array(this.liveBytes + 3 * spanCount)));
    let end = 0;
    for (const span of spans) {
      if (span.length === ABSENT)
        continue;
      copy(span.block, span.offset, span.length, block, end);
      this.write(span, block, end, span.length);
      end += span.length + 3 & ~3;
    }
  }
  resize(span, length) {
    this.liveBytes += Math.max(length, 0) - Math.max(span.length, 0);
    span.length = length;
  }
};

// dist/crdt/transform.js
var TRANSFORM_ID = 1;
var TRANSFORM_BYTES = 44;
var ROTATION_OFFSET = 12;
var SCALE_OFFSET = 28;
var PARENT_OFFSET = 40;
var scratch = blockOf(memoryOf(new Uint8Array(TRANSFORM_BYTES)));
function borrow(transform) {
  scratch.bytes.set(transform);
  return scratch.view;
}
function decodeTransform({ bytes, view, floats }, at) {
  if (!floats || at & 3) {
    borrow(bytes.subarray(at, at + TRANSFORM_BYTES));
    return decodeTransform(scratch, 0);
  }
  const index = at >>> 2;
  return {
    position: { x: floats[index], y: floats[index + 1], z: floats[index + 2] },
    rotation: { x: floats[index + 3], y: floats[index + 4], z: floats[index + 5], w: floats[index + 6] },
    scale: { x: floats[index + 7], y: floats[index + 8], z: floats[index + 9] },
    parent: view.getUint32(at + PARENT_OFFSET, true)
  };
}
function positionAt(view, at) {
  return { x: view.getFloat32(at, true), y: view.getFloat32(at + 4, true), z: view.getFloat32(at + 8, true) };
}
function positionIn(transform) {
  return positionAt(borrow(transform), 0);
}
function parentIn(transform) {
  return borrow(transform).getUint32(PARENT_OFFSET, true);
}
function reframed(transform, parent, frames) {
  const view = borrow(transform);
  view.setUint32(PARENT_OFFSET, parent, true);
  if (frames) {
    const { x, y, z } = positionAt(view, 0);
    view.setFloat32(0, x + frames.from.x - frames.to.x, true);
    view.setFloat32(4, y + frames.from.y - frames.to.y, true);
    view.setFloat32(8, z + frames.from.z - frames.to.z, true);
  }
  return scratch.bytes.slice();
}

// dist/crdt/framing.js
var PUT = 1;
var DELETE_COMPONENT = 2;
var DELETE_ENTITY = 3;
var APPEND = 4;
var FORGET = 128;
var HEADER_BYTES = 8;
var DELETE_ENTITY_BYTES = 12;
var DELETE_COMPONENT_BYTES = 20;
var VALUE_OFFSET = 24;
var MessageReader = class {
  constructor(bytes, onFault) {
    this.onFault = onFault;
    this.type = 0;
    this.entity = 0;
    this.componentId = 0;
    this.timestamp = 0;
    this.valueStart = 0;
    this.valueLength = 0;
    this.end = 0;
    this.memory = memoryOf(bytes);
    this.view = this.memory.view;
    this.size = bytes.length;
  }
  /**
   * Moves to the next sound message. A wrong length ends the buffer, since nothing after it can be trusted.
   * Nearly every message is a put, so a sound one is read here, without the calls that an interpreter pays for.
   */
  next() {
    const { view, size, end: start } = this;
    if (start + VALUE_OFFSET > size || view.getUint32(start + 4, true) !== PUT)
      return this.nextOfAnyKind();
    const length = view.getUint32(start, true);
    const componentId = view.getUint32(start + 12, true);
    const valueLength = view.getUint32(start + 20, true);
    const isSound = length === VALUE_OFFSET + valueLength && start + length <= size && (componentId !== TRANSFORM_ID || valueLength === TRANSFORM_BYTES);
    if (!isSound)
      return this.nextOfAnyKind();
    this.type = PUT;
    this.entity = view.getUint32(start + 8, true);
    this.componentId = componentId;
    this.timestamp = view.getUint32(start + 16, true);
    this.valueStart = start + VALUE_OFFSET;
    this.valueLength = valueLength;
    this.end = start + length;
    return true;
  }
  /** A copy of the value. */
  value() {
    return copyOf(this.memory, this.valueStart, this.valueLength);
  }
  /** The whole message, as a view of the buffer. */
  message() {
    return this.memory.bytes.subarray(this.start, this.end);
  }
  get start() {
    return this.valueStart - VALUE_OFFSET;
  }
  nextOfAnyKind() {
    const { view } = this;
    while (this.end < this.size) {
      const start = this.end;
      this.valueStart = start + VALUE_OFFSET;
      const left = this.size - start;
      if (left < HEADER_BYTES)
        return this.giveUp(`${left} bytes are too few for a message`);
      const length = view.getUint32(start, true);
      if (length < HEADER_BYTES || length > left)
        return this.giveUp(`a message claims ${length} of ${left} bytes`);
      this.end = start + length;
      this.type = view.getUint32(start + 4, true);
      const expected = this.lengthByContent(length);
      if (expected === void 0) {
        this.onFault(`a message has the unknown type ${this.type}`);
      } else if (expected !== length) {
        return this.giveUp(`a message of type ${this.type} claims ${length} bytes, but its content needs ${expected}`);
      } else if (this.readFields()) {
        return true;
      }
    }
    return false;
  }
  lengthByContent(length) {
    switch (this.type) {
      case PUT:
      case APPEND:
        return VALUE_OFFSET + (length < VALUE_OFFSET ? 0 : this.view.getUint32(this.start + 20, true));
      case DELETE_COMPONENT:
      case FORGET:
        return DELETE_COMPONENT_BYTES;
      case DELETE_ENTITY:
        return DELETE_ENTITY_BYTES;
      default:
        return void 0;
    }
  }
  readFields() {
    const { view, start } = this;
    const hasComponent = this.type !== DELETE_ENTITY;
    this.entity = view.getUint32(start + 8, true);
    this.componentId = hasComponent ? view.getUint32(start + 12, true) : 0;
    this.timestamp = hasComponent ? view.getUint32(start + 16, true) : 0;
    this.valueLength = Math.max(0, this.end - this.valueStart);
    if (this.componentId !== TRANSFORM_ID)
      return true;
    if (this.type === APPEND)
      this.onFault("a Transform cannot be appended");
    else if (this.type !== PUT || this.valueLength === TRANSFORM_BYTES)
      return true;
    else
      this.onFault(`a Transform has ${this.valueLength} bytes in place of ${TRANSFORM_BYTES}`);
    return false;
  }
  giveUp(reason) {
    this.end = this.size;
    this.onFault(`${reason}, so the buffer was dropped from byte ${this.start}`);
    return false;
  }
};
var MessageWriter = class {
  constructor() {
    this.memory = NO_MEMORY;
    this.length = 0;
  }
  /** The bytes written since the last `take`. */
  get size() {
    return this.length;
  }
  /** A put, or a component delete where there is no value. */
  write(entity, componentId, timestamp, value) {
    if (value)
      this.withBytes(PUT, entity, componentId, timestamp, value);
    else
      this.header(DELETE_COMPONENT_BYTES, DELETE_COMPONENT, entity, componentId, timestamp);
    return this;
  }
  append(entity, componentId, value) {
    this.withBytes(APPEND, entity, componentId, 0, value);
    return this;
  }
  forget(entity, componentId) {
    this.header(DELETE_COMPONENT_BYTES, FORGET, entity, componentId, 0);
    return this;
  }
  deleteEntity(entity) {
    this.begin(DELETE_ENTITY_BYTES, DELETE_ENTITY, entity);
    return this;
  }
  /** A put whose value lies inside a larger block. */
  putFrom(entity, componentId, timestamp, source, start, length) {
    const at = this.roomForValue(PUT, entity, componentId, timestamp, length);
    copy(source, start, length, this.memory, at);
  }
  /** Messages that are framed already. */
  framed(messages) {
    const at = this.reserve(messages.length);
    this.memory.bytes.set(messages, at);
    return this;
  }
  /** Everything written so far, in a buffer of its own. The writer is empty afterwards. */
  take() {
    const bytes = this.length === 0 ? NO_BYTES : this.memory.bytes.slice(0, this.length);
    this.length = 0;
    return bytes;
  }
  /** It makes no view of the value, since that moves a small array out of the heap, which is slow. */
  withBytes(type, entity, componentId, timestamp, value) {
    const at = this.roomForValue(type, entity, componentId, timestamp, value.length);
    this.memory.bytes.set(value, at);
  }
  /** Writes all of a put or an append but its value, and returns where that goes. */
  roomForValue(type, entity, componentId, timestamp, length) {
    const at = this.header(VALUE_OFFSET + length, type, entity, componentId, timestamp);
    this.memory.view.setUint32(at + 20, length, true);
    return at + VALUE_OFFSET;
  }
  header(length, type, entity, componentId, timestamp) {
    const at = this.begin(length, type, entity);
    this.memory.view.setUint32(at + 12, componentId, true);
    this.memory.view.setUint32(at + 16, timestamp, true);
    return at;
  }
  begin(length, type, entity) {
    const at = this.reserve(length);
    const { view } = this.memory;
    view.setUint32(at, length, true);
    view.setUint32(at + 4, type, true);
    view.setUint32(at + 8, entity, true);
    return at;
  }
  reserve(length) {
    const at = this.length;
    this.length += length;
    this.memory = grown(this.memory, this.length);
    return at;
  }
};

// dist/scenes/library/outlet.js
function createOutlet(wants, send) {
  const out = new MessageWriter();
  const taken = /* @__PURE__ */ new Set();
  return {
    filter(outgoing) {
      const message = outgoing;
      if (!wants(message))
        return false;
      if (message.type !== PUT)
        return true;
      const { entityId, componentId, timestamp, data, messageBuffer } = message;
      if (messageBuffer)
        return !taken.has(data);
      if (NetworkParent.has(entityId))
        return true;
      out.write(entityId, componentId, timestamp, data);
      taken.add(data);
      return false;
    },
    async send(rest) {
      taken.clear();
      await send(out.framed(rest).take());
    }
  };
}

// dist/scenes/library/runtime.js
import { engine } from "@dcl/ecs";

// dist/scenes/library/errors.js
var ScenelinkError = class extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
    this.name = "ScenelinkError";
  }
};
function invalid(message) {
  return new ScenelinkError("invalid-request", message);
}

// dist/scenes/library/owner/owner.js
import { EntityState } from "@dcl/ecs";

// dist/crdt/mirror/codec.js
import utf8 from "@protobufjs/utf8";
var Window = class {
  constructor() {
    this.memory = NO_MEMORY;
    this.base = 0;
    this.read = 0;
    this.written = 0;
    this.buffer = () => copyOf(this.memory, this.base, this.written);
    this.toBinary = this.buffer;
    this.toCopiedBinary = this.buffer;
    this.bufferLength = () => this.written;
    this.currentReadOffset = () => this.read;
    this.currentWriteOffset = () => this.written;
    this.remainingBytes = () => this.written - this.read;
    this.getFloat32 = (offset) => this.memory.view.getFloat32(this.base + offset, true);
    this.setFloat32 = (offset, value) => this.memory.view.setFloat32(this.base + offset, value, true);
    this.readFloat32 = () => this.getFloat32(this.incrementReadOffset(4));
    this.writeFloat32 = (value) => this.setFloat32(this.incrementWriteOffset(4), value);
    this.getFloat64 = (offset) => this.memory.view.getFloat64(this.base + offset, true);
    this.setFloat64 = (offset, value) => this.memory.view.setFloat64(this.base + offset, value, true);
    this.readFloat64 = () => this.getFloat64(this.incrementReadOffset(8));
    this.writeFloat64 = (value) => this.setFloat64(this.incrementWriteOffset(8), value);
    this.getInt8 = (offset) => this.memory.view.getInt8(this.base + offset);
    this.setInt8 = (offset, value) => this.memory.view.setInt8(this.base + offset, value);
    this.readInt8 = () => this.getInt8(this.incrementReadOffset(1));
    this.writeInt8 = (value) => this.setInt8(this.incrementWriteOffset(1), value);
    this.getInt16 = (offset) => this.memory.view.getInt16(this.base + offset, true);
    this.setInt16 = (offset, value) => this.memory.view.setInt16(this.base + offset, value, true);
    this.readInt16 = () => this.getInt16(this.incrementReadOffset(2));
    this.writeInt16 = (value) => this.setInt16(this.incrementWriteOffset(2), value);
    this.getInt32 = (offset) => this.memory.view.getInt32(this.base + offset, true);
    this.setInt32 = (offset, value) => this.memory.view.setInt32(this.base + offset, value, true);
    this.readInt32 = () => this.getInt32(this.incrementReadOffset(4));
    this.writeInt32 = (value) => this.setInt32(this.incrementWriteOffset(4), value);
    this.getInt64 = (offset) => this.memory.view.getBigInt64(this.base + offset, true);
    this.setInt64 = (offset, value) => this.memory.view.setBigInt64(this.base + offset, value, true);
    this.readInt64 = () => this.getInt64(this.incrementReadOffset(8));
    this.writeInt64 = (value) => this.setInt64(this.incrementWriteOffset(8), value);
    this.getUint8 = (offset) => this.memory.view.getUint8(this.base + offset);
    this.setUint8 = (offset, value) => this.memory.view.setUint8(this.base + offset, value);
    this.readUint8 = () => this.getUint8(this.incrementReadOffset(1));
    this.writeUint8 = (value) => this.setUint8(this.incrementWriteOffset(1), value);
    this.getUint16 = (offset) => this.memory.view.getUint16(this.base + offset, true);
    this.setUint16 = (offset, value) => this.memory.view.setUint16(this.base + offset, value, true);
    this.readUint16 = () => this.getUint16(this.incrementReadOffset(2));
    this.writeUint16 = (value) => this.setUint16(this.incrementWriteOffset(2), value);
    this.getUint32 = (offset) => this.memory.view.getUint32(this.base + offset, true);
    this.setUint32 = (offset, value) => this.memory.view.setUint32(this.base + offset, value, true);
    this.readUint32 = () => this.getUint32(this.incrementReadOffset(4));
    this.writeUint32 = (value) => this.setUint32(this.incrementWriteOffset(4), value);
    this.getUint64 = (offset) => this.memory.view.getBigUint64(this.base + offset, true);
    this.setUint64 = (offset, value) => this.memory.view.setBigUint64(this.base + offset, value, true);
    this.readUint64 = () => this.getUint64(this.incrementReadOffset(8));
    this.writeUint64 = (value) => this.setUint64(this.incrementWriteOffset(8), value);
  }
  over(memory, offset, length) {
    this.memory = memory;
    this.base = offset;
    this.read = 0;
    this.written = length;
    return this;
  }
  incrementReadOffset(amount) {
    const at = this.read;
    if (at + amount > this.written)
      throw new RangeError(`the value ends after ${this.written} bytes`);
    this.read += amount;
    return at;
  }
  incrementWriteOffset(amount) {
    const at = this.written;
    this.written += amount;
    this.memory = grown(this.memory, this.base + this.written);
    return at;
  }
  resetBuffer() {
    this.read = 0;
    this.written = 0;
  }
  readBuffer() {
    const length = this.readUint32();
    return copyOf(this.memory, this.base + this.incrementReadOffset(length), length);
  }
  writeBuffer(value, writeLength = true) {
    if (writeLength)
      this.writeUint32(value.length);
    const at = this.incrementWriteOffset(value.length);
    this.memory.bytes.set(value, this.base + at);
  }
  readUtf8String() {
    const length = this.readUint32();
    const start = this.base + this.incrementReadOffset(length);
    return utf8.read(this.memory.bytes, start, start + length);
  }
  writeUtf8String(value, writeLength = true) {
    const length = utf8.length(value);
    if (writeLength)
      this.writeUint32(length);
    const at = this.incrementWriteOffset(length);
    utf8.write(value, this.memory.bytes, this.base + at);
  }
};
var reader = new Window();
var writer = new Window();
function decodeAt(schema, memory, offset, length) {
  return schema.deserialize(reader.over(memory, offset, length));
}
function decode(schema, bytes) {
  return decodeAt(schema, memoryOf(bytes), 0, bytes.length);
}
function encode(schema, value) {
  writer.resetBuffer();
  schema.serialize(value, writer);
  return writer.toCopiedBinary();
}
function withDefaults(schema, value) {
  if (value === void 0)
    return schema.create();
  return schema.extend ? schema.extend(value) : value;
}

// dist/crdt/mirror/types.js
var GROW_ONLY = 1;

// dist/crdt/mirror/listeners.js
var NONE = [];
var Listeners = class {
  constructor(onError) {
    this.onError = onError;
    this.entries = NONE;
  }
  get size() {
    return this.entries.length;
  }
  /** `past` is replayed to this callback alone. */
  add(callback, past = []) {
    if (typeof callback !== "function")
      throw new TypeError(`A callback must be a function, not ${typeof callback}.`);
    const entry = { callback, active: true };
    this.entries = [...this.entries, entry];
    for (const args of past)
      this.call(callback, args);
    return () => {
      entry.active = false;
      this.entries = this.entries.filter((other) => other !== entry);
    };
  }
  emit(...args) {
    for (const { callback, active } of this.entries)
      if (active)
        this.call(callback, args);
  }
  call(callback, args) {
    try {
      const result = callback(...args);
      if (result instanceof Promise)
        result.catch(this.onError);
    } catch (error) {
      this.onError(error);
    }
  }
};

// dist/scenes/library/channels.js
import utf82 from "@protobufjs/utf8";
var Channels = class {
  constructor(link2) {
    this.link = link2;
    this.channels = /* @__PURE__ */ new Map();
  }
  serialize(channel, value) {
    const json = JSON.stringify(value ?? null);
    if (json === void 0)
      throw invalid(`A message on "${channel}" must be a value that JSON can hold.`);
    const limit = this.link.limits.messageBytes;
    if (utf82.length(json) > limit) {
      const size = `${utf82.length(json)} bytes as JSON`;
      throw new ScenelinkError("limit", `A message on "${channel}" has ${size}, and the limit "messageBytes" is ${limit}.`);
    }
    return json;
  }
  listen(channel, callback) {
    const { listeners, waiting } = this.channel(channel);
    return listeners.add(callback, waiting.splice(0));
  }
  deliver(channel, json, scene) {
    const { listeners, waiting } = this.channel(channel);
    const message = [JSON.parse(json), scene];
    if (listeners.size > 0)
      listeners.emit(...message);
    else if (waiting.length < this.link.limits.pendingMessages)
      waiting.push(message);
    else
      this.link.warn(`A message from "${scene}" was dropped: ${waiting.length} on "${channel}" wait for an onMessage().`);
  }
  channel(name) {
    const channel = this.channels.get(name) ?? { listeners: new Listeners(this.link.reportError), waiting: [] };
    this.channels.set(name, channel);
    return channel;
  }
};

// dist/crdt/entity.js
var FIRST_SCENE_NUMBER = 512;
var LAST_NUMBER = 65535;
function numberOf(entity) {
  return entity & LAST_NUMBER;
}
function versionOf(entity) {
  return entity >>> 16;
}
function formatEntity(entity) {
  return `${numberOf(entity)}:${versionOf(entity)}`;
}

// dist/scenes/library/options.js
function checkKeys(call, options, known) {
  if (typeof options !== "object" || options === null || Array.isArray(options))
    throw invalid(`${call} takes an object of options.`);
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown)
    throw invalid(`${call} has no option "${unknown}". It takes ${known.join(", ")}.`);
}
function rangeFault(from, to) {
  for (const [name, value] of Object.entries({ from, to })) {
    if (!Number.isInteger(value) || value < 0 || value > LAST_NUMBER) {
      return `"${name}" is ${value}, but must be an entity number from 0 to ${LAST_NUMBER} (an id without its version)`;
    }
  }
  if (from > to)
    return `the range ${from} to ${to} is reversed. Swap "from" and "to"`;
  if (to < FIRST_SCENE_NUMBER)
    return `the range ${from} to ${to} lies below ${FIRST_SCENE_NUMBER}, where nothing is shared`;
  return void 0;
}
function rangeOf(call, options) {
  const { from = 0, to = LAST_NUMBER } = options;
  const fault = rangeFault(from, to);
  if (fault)
    throw invalid(`${call}: ${fault}.`);
  return { entityFrom: from, entityTo: to };
}
function idsOf(call, option, components = []) {
  if (!Array.isArray(components) || !components.every((component) => component?.schema)) {
    throw invalid(`${call}: "${option}" must be an array of component definitions, such as [Transform].`);
  }
  return [...new Set(components.map(({ componentId }) => componentId))];
}
function namesOf(call, option, names = []) {
  if (!Array.isArray(names) || !names.every((name) => typeof name === "string" && name !== "")) {
    throw invalid(`${call}: "${option}" must be an array of names.`);
  }
  return [...names];
}
function checkAmount(call, option, value) {
  if (value !== void 0 && !(typeof value === "number" && value >= 0)) {
    throw invalid(`${call}: "${option}" is ${value}, but must be a number that is not negative.`);
  }
}
function schemaOf({ componentId, componentName, componentType, schema }) {
  const jsonSchema = JSON.stringify(schema.jsonSchema ?? {});
  return { componentId, name: componentName, growOnly: componentType === GROW_ONLY, jsonSchema };
}

// dist/scenes/library/owner/share.js
var CALL = "shareEntities()";
var OPTIONS = ["components", "from", "to", "having", "writable", "with", "channels", "onRequest", "guard"];
function offerOf(options) {
  checkKeys(CALL, options, OPTIONS);
  const componentIds = idsOf(CALL, "components", options.components);
  const writableIds = idsOf(CALL, "writable", options.writable);
  const channels = namesOf(CALL, "channels", options.channels);
  if (componentIds.length === 0 && channels.length === 0) {
    throw invalid(`${CALL}: "components" must list what to share, such as [Transform].`);
  }
  for (const { componentId, componentName, componentType } of options.writable ?? []) {
    if (!componentIds.includes(componentId))
      throw invalid(`${CALL}: ${componentName} is writable, so add it to "components".`);
    if (componentType === GROW_ONLY)
      throw invalid(`${CALL}: ${componentName} is grow-only and cannot be writable. Use a channel.`);
  }
  const havingIds = idsOf(CALL, "having", options.having);
  return { ...rangeOf(CALL, options), componentIds, havingIds, writableIds, channels };
}
var DeclaredShare = class {
  constructor(participant, shareId, options) {
    this.participant = participant;
    this.shareId = shareId;
    this.options = options;
    this.isWithdrawn = false;
    this.sent = 0;
    this.holders = /* @__PURE__ */ new Map();
    this.offer = offerOf(options);
    this.channels = new Channels(participant.link);
    this.ownershipListeners = new Listeners(participant.link.reportError);
    const scenes = namesOf(CALL, "with", options.with);
    participant.say({ $case: "share", share: { shareId, offer: this.offer, restricted: !!options.with, scenes } });
  }
  revoke(scene) {
    if (scene === void 0)
      this.isWithdrawn = true;
    this.participant.say({ $case: "revoke", revoke: { shareId: this.shareId, scene } });
  }
  holderOf(entity) {
    return this.holders.get(entity) ?? null;
  }
  reclaim(entity) {
    if (!this.holders.has(entity))
      return;
    this.participant.say({ $case: "reclaim", reclaim: { entity, shareIds: [this.shareId] } });
    this.setHolder(entity, void 0);
  }
  onOwnership(callback) {
    return this.ownershipListeners.add(callback);
  }
  send(channel, value, scene) {
    this.checkChannel(channel);
    const json = this.channels.serialize(channel, value);
    const limit = this.participant.link.limits.pendingMessages;
    if (++this.sent > limit) {
      throw new ScenelinkError("limit", `A share can send ${limit} messages in one tick (limit "pendingMessages").`);
    }
    this.participant.say({ $case: "shareMessage", shareMessage: { shareId: this.shareId, channel, json, scene } });
  }
  onMessage(channel, callback) {
    this.checkChannel(channel);
    return this.channels.listen(channel, (value, scene) => callback(value, scene));
  }
  setHolder(entity, scene) {
    if (this.holders.get(entity) === scene)
      return;
    if (scene === void 0)
      this.holders.delete(entity);
    else
      this.holders.set(entity, scene);
    this.ownershipListeners.emit(entity, scene ?? null);
  }
  /** For a share that will hear no more, though a hold may outlast it while the holder's last writes are dealt with. */
  dropHolders() {
    for (const entity of this.holders.keys())
      this.setHolder(entity, void 0);
  }
  /** An `onRequest` that fails denies, since sharing is closed by default. */
  answer({ questionId, scene, clause }) {
    const { onRequest } = this.options;
    if (!onRequest || !clause)
      return { questionId, clause, denial: "" };
    const mode = clause.writableIds.length > 0 ? "write" : "read";
    const componentIds = [...clause.componentIds];
    try {
      const verdict = onRequest({ scene, from: clause.entityFrom, to: clause.entityTo, componentIds, mode });
      if (typeof verdict !== "object" || verdict === null || verdict instanceof Promise) {
        throw invalid("onRequest() must return the request or { deny: reason }, and cannot be async.");
      }
      if ("deny" in verdict)
        return { questionId, clause: void 0, denial: String(verdict.deny) };
      return { questionId, clause: narrowed(clause, verdict), denial: "" };
    } catch (error) {
      this.participant.link.reportError(error);
      return { questionId, clause: void 0, denial: "its onRequest() failed" };
    }
  }
  checkChannel(channel) {
    if (this.offer.channels.includes(channel))
      return;
    throw invalid(`This share has no channel "${channel}". Add it to "channels" in ${CALL}.`);
  }
};
function narrowed(clause, verdict) {
  checkKeys("The result of onRequest()", verdict, ["scene", "from", "to", "componentIds", "mode"]);
  const { from = clause.entityFrom, to = clause.entityTo, componentIds = clause.componentIds, mode } = verdict;
  if (Number.isNaN(Number(from) + Number(to)))
    throw invalid('onRequest() must return numbers for "from" and "to".');
  return {
    ...clause,
    entityFrom: Math.max(clause.entityFrom, Math.min(from, clause.entityTo + 1)),
    entityTo: Math.min(clause.entityTo, Math.max(to, 0)),
    componentIds: clause.componentIds.filter((id) => componentIds.includes(id)),
    writableIds: mode === "read" ? [] : clause.writableIds
  };
}

// dist/scenes/library/owner/owner.js
var REFUSALS_REPORTED = 1024;
var Owner = class {
  constructor(participant, engine2) {
    this.participant = participant;
    this.engine = engine2;
    this.shares = /* @__PURE__ */ new Map();
    this.withdrawn = [];
    this.lastShareId = 0;
    this.refusals = 0;
    this.questions = [];
    participant.roles.push(this);
  }
  share(options) {
    const limit = this.participant.link.limits.shares;
    if ([...this.shares.values()].filter(({ isWithdrawn }) => !isWithdrawn).length >= limit) {
      throw new ScenelinkError("limit", `This scene has as many shares as it may (limit "shares"). Revoke one, or use "having".`);
    }
    const share = new DeclaredShare(this.participant, ++this.lastShareId, options);
    this.shares.set(this.lastShareId, share);
    return share;
  }
  begin(events) {
    for (const event of events) {
      if (event.$case === "question") {
        this.questions.push(event.question);
      } else if (event.$case === "writes") {
        for (const write of event.writes.writes)
          this.consider(write, event.writes.scene);
      } else if (event.$case === "holder") {
        for (const id of event.holder.shareIds)
          this.shares.get(id)?.setHolder(event.holder.entity, event.holder.scene);
      } else if (event.$case === "shareMessage") {
        const { shareId, channel, json, scene = "" } = event.shareMessage;
        this.shares.get(shareId)?.channels.deliver(channel, json, scene);
      }
    }
    for (const id of this.withdrawn.splice(0)) {
      this.shares.get(id)?.dropHolders();
      this.shares.delete(id);
    }
  }
  end() {
    this.refusals = 0;
    for (const question of this.questions.splice(0)) {
      const answer = this.shares.get(question.shareId)?.answer(question);
      if (answer)
        this.participant.say({ $case: "answer", answer });
    }
    for (const [id, share] of this.shares) {
      share.sent = 0;
      if (share.isWithdrawn)
        this.withdrawn.push(id);
    }
  }
  consider(write, scene) {
    let reason;
    try {
      reason = this.apply(write, scene);
    } catch (error) {
      this.participant.link.reportError(error);
      reason = "the guard failed";
    }
    if (!reason || ++this.refusals > REFUSALS_REPORTED)
      return;
    const { entity, componentId } = write;
    this.participant.say({ $case: "refusedWrite", refusedWrite: { scene, entity, componentId, reason } });
  }
  /** Returns the reason, if the write is dropped. */
  apply(write, scene) {
    const entity = write.entity;
    const component = this.engine.getComponentOrNull(write.componentId);
    if (!component || Number(component.componentType) === GROW_ONLY)
      return "the owner cannot write that component";
    if (!this.isAlive(entity))
      return "the entity is gone";
    const isDelete = write.value === void 0;
    let value;
    try {
      value = write.value && decode(component.schema, write.value);
    } catch {
      return "the value does not fit the schema";
    }
    for (const id of write.shareIds) {
      const share = this.shares.get(id);
      if (!share)
        return "its share has been withdrawn";
      const { guard } = share.options;
      if (!guard)
        continue;
      const given = value;
      value = guard({ scene, entity, component, value });
      if (value === null)
        return "the guard dropped it";
      const fits = value === void 0 ? isDelete : typeof value === typeof (given ?? component.schema.create());
      if (!fits || value instanceof Promise) {
        throw invalid("guard() must return the value to apply, or null to drop it, and cannot be async.");
      }
    }
    if (value === void 0 && isDelete) {
      component.deleteFrom(entity);
    } else {
      encode(component.schema, withDefaults(component.schema, value));
      component.createOrReplace(entity, value);
    }
    return void 0;
  }
  /** An entity that was removed since the last update is not `Removed` yet, but has no components. */
  isAlive(entity) {
    const state = this.engine.getEntityState(entity);
    if (state !== EntityState.Unknown)
      return state === EntityState.UsedEntity;
    return [...this.engine.componentsIter()].some((component) => component.has(entity));
  }
};

// dist/scenes/library/owner/publisher.js
function publishCustomComponents(participant, engine2) {
  engine2.addTransport(createOutlet(({ componentId = 0, type }) => componentId > LAST_CORE_COMPONENT && type <= APPEND, (bytes) => bytes.length > 0 && participant.link.push(bytes)));
  const announced = /* @__PURE__ */ new Set();
  participant.roles.push({
    begin() {
    },
    end() {
      for (const component of engine2.componentsIter()) {
        if (component.componentId <= LAST_CORE_COMPONENT || announced.has(component.componentId))
          continue;
        announced.add(component.componentId);
        participant.say({ $case: "schema", schema: schemaOf(component) });
      }
    }
  });
}

// dist/scenes/library/participant.js
var Participant = class {
  constructor(link2) {
    this.link = link2;
    this.roles = [];
    this.said = [];
    link2.joinTick(this);
  }
  say(event) {
    this.said.push({ event });
  }
  async begin(frame) {
    const { events } = frame.hasEvents ? await this.link.pullEvents({}) : { events: [] };
    const heard = events.flatMap(({ event }) => event ?? []);
    for (const role of this.roles)
      role.begin(heard, frame);
  }
  async end() {
    for (const role of this.roles)
      role.end?.();
    const events = this.said;
    if (events.length === 0)
      return;
    this.said = [];
    await this.link.pushEvents({ events });
  }
};

// dist/crdt/mirror/component-view.js
var NOTHING = /* @__PURE__ */ Symbol("nothing");
var ComponentView = class {
  constructor(engine2, component) {
    this.engine = engine2;
    this.component = component;
    this.ofEntity = /* @__PURE__ */ new Map();
    this.componentId = component.componentId;
    this.isSet = component.componentType === GROW_ONLY;
    this.ofAll = new Listeners(engine2.host.onError);
  }
  has(entity) {
    if (this.componentId === TRANSFORM_ID && this.engine.isPlain)
      return this.engine.replica.has(entity, TRANSFORM_ID);
    return this.read(entity) !== NOTHING;
  }
  get(entity) {
    const value = this.read(entity);
    if (value !== NOTHING)
      return value;
    if (this.isSet)
      return /* @__PURE__ */ new Set();
    const what = `${this.component.componentName} on entity ${formatEntity(entity)}`;
    throw new Error(`The mirror of "${this.engine.host.name()}" has no ${what}. Use has() or getOrNull().`);
  }
  getOrNull(entity) {
    const value = this.read(entity);
    return value === NOTHING ? null : value;
  }
  onChange(target, callback) {
    this.engine.replica.tracksValues = true;
    if (typeof target === "function")
      return this.ofAll.add(target);
    const listeners = this.ofEntity.get(target) ?? new Listeners(this.engine.host.onError);
    this.ofEntity.set(target, listeners);
    const remove = listeners.add(callback);
    return () => {
      remove();
      if (this.ofEntity.get(target)?.size === 0)
        this.ofEntity.delete(target);
    };
  }
  getMutable(entity) {
    this.engine.checkWrite(entity, this.component);
    const open = this.engine.drafts.get(entity, this.componentId)?.open;
    return open ? open.value : this.draft(entity, this.get(entity));
  }
  createOrReplace(entity, value) {
    this.engine.checkWrite(entity, this.component);
    return this.draft(entity, withDefaults(this.component.schema, value));
  }
  deleteFrom(entity) {
    this.engine.checkWrite(entity, this.component);
    const last = this.getOrNull(entity);
    this.engine.drafts.write(entity, this.componentId, {});
    return last;
  }
  /** The value as its reader should see it, or `NOTHING`. */
  read(entity) {
    const { engine: engine2, componentId } = this;
    if (this.isSet) {
      const values = engine2.setOf(entity, componentId).map((bytes) => this.decodeOrNothing(entity, bytes));
      const sound = values.filter((value) => value !== NOTHING);
      return sound.length > 0 ? new Set(sound) : NOTHING;
    }
    if (!engine2.isPlain)
      return this.decodeOrNothing(entity, engine2.bytesOf(entity, componentId));
    const cell = engine2.replica.cell(entity, componentId);
    return cell ? this.readCell(cell) : NOTHING;
  }
  /** The same for a cell of this component, without looking it up. */
  readCell(cell) {
    if (this.isSet || !this.engine.isPlain)
      return this.read(cell.entity);
    if (cell.length === ABSENT)
      return NOTHING;
    if (this.componentId === TRANSFORM_ID)
      return decodeTransform(cell.block, cell.offset);
    try {
      return decodeAt(this.component.schema, cell.block, cell.offset, cell.length);
    } catch (error) {
      return this.unsound(cell.entity, error);
    }
  }
  /** Tells the listeners that an entity's value changed or went, or that `appended` joined its set. */
  announce(entity, appended) {
    const own = this.ofEntity.get(entity);
    if (!own && this.ofAll.size === 0)
      return;
    const value = appended ? this.decodeOrNothing(entity, appended) : this.isSet ? NOTHING : this.read(entity);
    if (appended && value === NOTHING)
      return;
    own?.emit(value === NOTHING ? void 0 : value);
    this.ofAll.emit(entity, value === NOTHING ? void 0 : value);
  }
  /** An id that has been deleted never comes back in this epoch, so nothing is kept for it. */
  release(entity) {
    this.ofEntity.delete(entity);
  }
  draft(entity, value) {
    this.engine.drafts.write(entity, this.componentId, { open: { schema: this.component.schema, value } });
    return value;
  }
  decodeOrNothing(entity, bytes) {
    try {
      return bytes ? decode(this.component.schema, bytes) : NOTHING;
    } catch (error) {
      return this.unsound(entity, error);
    }
  }
  unsound(entity, error) {
    const what = `${this.component.componentName} of entity ${formatEntity(entity)}`;
    this.engine.host.onFault(`${what} does not fit its schema: ${error instanceof Error ? error.message : error}`);
    return NOTHING;
  }
};

// dist/crdt/mirror/drafts.js
var Drafts = class {
  constructor(replica, onError) {
    this.replica = replica;
    this.onError = onError;
    this.isEmpty = true;
    this.byComponent = /* @__PURE__ */ new Map();
    this.sequence = 0;
  }
  get(entity, componentId) {
    return this.byComponent.get(componentId)?.get(entity);
  }
  /** The entities with a draft of this component, of which the replica knows nothing. */
  *additionsTo(componentId) {
    for (const entity of this.byComponent.get(componentId)?.keys() ?? []) {
      if (!this.replica.cell(entity, componentId))
        yield entity;
    }
  }
  /** The bytes that a reader should see for a draft. */
  bytesOf({ open, bytes }) {
    return open ? encode(open.schema, open.value) : bytes;
  }
  write(entity, componentId, content) {
    const drafts = this.byComponent.get(componentId) ?? /* @__PURE__ */ new Map();
    this.byComponent.set(componentId, drafts);
    this.isEmpty = false;
    drafts.set(entity, { open: content.open, bytes: content.bytes, isDirty: true, sent: drafts.get(entity)?.sent });
  }
  /** This tick's writes as one proposal, less those that would change nothing. */
  propose() {
    if (this.isEmpty)
      return void 0;
    const sequence = this.sequence + 1;
    const out = new MessageWriter();
    this.removeWhere((draft, entity, componentId) => {
      if (!draft.isDirty)
        return false;
      if (!this.close(draft))
        return true;
      const known = draft.sent ? draft.sent.bytes : this.replica.value(entity, componentId);
      if (compareValues(draft.bytes, known) === 0)
        return !draft.sent;
      out.write(entity, componentId, 0, draft.bytes);
      draft.sent = { sequence, bytes: draft.bytes };
      return false;
    });
    const data = out.take();
    if (data.length === 0)
      return void 0;
    this.sequence = sequence;
    return { sequence, data };
  }
  /** The owner's state now reflects every proposal up to `sequence`. */
  settle(sequence) {
    this.removeWhere(({ isDirty, sent }, entity, componentId) => {
      const isSettled = !isDirty && sent !== void 0 && sent.sequence <= sequence;
      if (isSettled)
        this.replica.noteChange(entity, componentId);
      return isSettled;
    });
  }
  /** Gives up the drafts of these entities, or of all. */
  discard(only) {
    this.removeWhere((_draft, entity, componentId) => {
      if (only && !only.has(entity))
        return false;
      this.replica.noteChange(entity, componentId);
      return true;
    });
  }
  /** False if the writer left the value in a state that its schema cannot write. */
  close(draft) {
    try {
      draft.bytes = this.bytesOf(draft);
    } catch (error) {
      this.onError(error);
      return false;
    }
    draft.open = void 0;
    draft.isDirty = false;
    return true;
  }
  removeWhere(isDone) {
    for (const [componentId, drafts] of this.byComponent) {
      for (const [entity, draft] of drafts)
        if (isDone(draft, entity, componentId))
          drafts.delete(entity);
      if (drafts.size === 0)
        this.byComponent.delete(componentId);
    }
    this.isEmpty = this.byComponent.size === 0;
  }
};

// dist/crdt/mirror/query.js
var DONE = { done: true, value: void 0 };
var Query = class {
  /** `drafted` gives the entities that have the first component by a draft alone. */
  constructor(cells, drafted, first, others) {
    this.cells = cells;
    this.drafted = drafted;
    this.first = first;
    this.others = others;
    this.nextNumber = 0;
  }
  [Symbol.iterator]() {
    return this;
  }
  next() {
    const { cells, first } = this;
    for (; ; ) {
      const cell = cells?.get(this.nextNumber) ?? cells?.firstFrom(this.nextNumber);
      if (!cell)
        return this.nextDrafted();
      const { entity } = cell;
      this.nextNumber = (entity & LAST_NUMBER) + 1;
      const value = first.readCell(cell);
      if (value === NOTHING)
        continue;
      const row = this.others.length > 0 ? this.joined(entity, value) : [entity, value];
      if (row)
        return { done: false, value: row };
    }
  }
  nextDrafted() {
    for (let entity = this.drafted.next(); !entity.done; entity = this.drafted.next()) {
      const value = this.first.read(entity.value);
      const row = value !== NOTHING && this.joined(entity.value, value);
      if (row)
        return { done: false, value: row };
    }
    return DONE;
  }
  joined(entity, first) {
    const row = [entity, first];
    for (const view of this.others) {
      const value = view.read(entity);
      if (value === NOTHING)
        return void 0;
      row.push(value);
    }
    return row;
  }
};

// dist/crdt/number-map.js
var PAGE_BITS = 5;
var PAGE_SIZE = 1 << PAGE_BITS;
var PAGE_MASK = PAGE_SIZE - 1;
var NumberMap = class {
  constructor() {
    this.pages = [];
  }
  get(number) {
    const { pages } = this;
    const index = number >>> PAGE_BITS;
    return index < pages.length ? pages[index]?.[number & PAGE_MASK] : void 0;
  }
  set(number, value) {
    var _a;
    const index = number >>> PAGE_BITS;
    while (this.pages.length <= index)
      this.pages.push(void 0);
    (_a = this.pages)[index] ?? (_a[index] = new Array(PAGE_SIZE).fill(void 0));
    this.pages[index][number & PAGE_MASK] = value;
  }
  delete(number) {
    const index = number >>> PAGE_BITS;
    const page = this.pages[index];
    if (!page)
      return;
    page[number & PAGE_MASK] = void 0;
    if (!page.some(Boolean))
      this.pages[index] = void 0;
  }
  /** The object with the lowest number from `number` on. */
  firstFrom(number) {
    let place = number & PAGE_MASK;
    for (let index = number >>> PAGE_BITS; index < this.pages.length; index++, place = 0) {
      const page = this.pages[index];
      for (; page !== void 0 && place < PAGE_SIZE; place++)
        if (page[place] !== void 0)
          return page[place];
    }
    return void 0;
  }
  values() {
    const values = [];
    for (const page of this.pages)
      for (const value of page ?? [])
        if (value)
          values.push(value);
    return values;
  }
};

// dist/crdt/number-table.js
var PAGE_BITS2 = 8;
var PAGE_MASK2 = (1 << PAGE_BITS2) - 1;
var NumberTable = class {
  constructor() {
    this.pages = [];
  }
  get(number) {
    const index = number >>> PAGE_BITS2;
    return index < this.pages.length && this.pages[index]?.[number & PAGE_MASK2] || 0;
  }
  set(number, value) {
    var _a;
    const index = number >>> PAGE_BITS2;
    while (this.pages.length <= index)
      this.pages.push(void 0);
    (_a = this.pages)[index] ?? (_a[index] = new Int32Array(1 << PAGE_BITS2));
    this.pages[index][number & PAGE_MASK2] = value;
  }
  clear() {
    this.pages = [];
  }
};

// dist/crdt/state.js
var SET_LIMIT = 100;
var UNWRITTEN = -1;
var birthOf = (entity) => versionOf(entity) * 2 + 1;
var deathOf = (entity) => birthOf(entity) + 1;
var isBirth = (stage) => stage % 2 === 1;
var CrdtState = class {
  constructor() {
    this.columns = /* @__PURE__ */ new Map();
    this.arena = new Arena();
    this.entityCount = 0;
    this.cellCount = 0;
    this.setBytes = 0;
    this.lives = new NumberTable();
  }
  /** Called when the entity that had this number is gone. */
  didDie(_number) {
  }
  isAlive(entity) {
    return this.lives.get(numberOf(entity)) === birthOf(entity);
  }
  cell(entity, componentId) {
    const cell = this.columns.get(componentId)?.cells.get(numberOf(entity));
    return cell?.entity === entity ? cell : void 0;
  }
  /** Whether the entity has a value of this component, or a set of them. */
  has(entity, componentId) {
    const cell = this.cell(entity, componentId);
    return cell !== void 0 && (cell.length !== ABSENT || this.setOf(entity, componentId).length > 0);
  }
  /** A copy of a last-writer-wins value. */
  value(entity, componentId) {
    const cell = this.cell(entity, componentId);
    return cell && cell.length !== ABSENT ? copyOf(cell.block, cell.offset, cell.length) : void 0;
  }
  /** The appended values, oldest first. */
  setOf(entity, componentId) {
    return this.isAlive(entity) && this.columns.get(componentId)?.sets.get(numberOf(entity)) || [];
  }
  /** The timestamp with which a write would win. */
  nextTimestamp(entity, componentId) {
    return Math.max(0, this.cell(entity, componentId)?.timestamp ?? 0) + 1;
  }
  *cells() {
    for (const column of this.columns.values())
      yield* column.cells.values();
  }
  /** Removes a cell without a trace. */
  forget(entity, componentId) {
    const column = this.columns.get(componentId);
    if (column && this.cell(entity, componentId))
      this.drop(column, numberOf(entity));
  }
  /** Values are left where they are, so `bytes` must never change again. */
  apply(bytes, onFault, admits) {
    const message = new MessageReader(bytes, onFault);
    const block = blockOf(message.memory);
    let column;
    while (message.next()) {
      if (admits && !admits(message))
        continue;
      const { type, entity, componentId } = message;
      if (type === DELETE_ENTITY)
        this.advanceLife(numberOf(entity), deathOf(entity));
      else if (type === FORGET)
        this.forget(entity, componentId);
      else {
        if (column?.componentId !== componentId)
          column = this.columnFor(componentId);
        const known = column.cells.get(entity & LAST_NUMBER);
        const cell = known?.entity === entity ? known : this.addCell(column, entity);
        if (!cell)
          continue;
        if (type === APPEND)
          this.append(column, cell, message.value());
        else
          this.write(column, cell, message, block);
      }
    }
    if (this.arena.isWasteful(this.cellCount))
      this.arena.compact(this.cells(), this.cellCount);
  }
  drop(column, number) {
    const cell = column.cells.get(number);
    if (!cell)
      return;
    this.willDrop(column, cell);
    this.arena.release(cell);
    this.cellCount--;
    for (const value of column.sets.get(number) ?? [])
      this.setBytes -= value.length;
    column.cells.delete(number);
    column.sets.delete(number);
  }
  /** Back to the empty state, deleted generations included. */
  clear() {
    for (const column of this.columns.values()) {
      for (const { entity } of column.cells.values())
        this.drop(column, numberOf(entity));
    }
    this.lives.clear();
    this.entityCount = 0;
  }
  columnFor(componentId) {
    const column = this.columns.get(componentId) ?? { componentId, cells: new NumberMap(), sets: /* @__PURE__ */ new Map() };
    this.columns.set(componentId, column);
    return column;
  }
  /** Nothing, if the entity is dead. */
  addCell(column, entity) {
    this.advanceLife(numberOf(entity), birthOf(entity));
    if (!this.isAlive(entity))
      return void 0;
    const cell = this.createCell(entity, column.componentId);
    column.cells.set(numberOf(entity), cell);
    this.cellCount++;
    return cell;
  }
  advanceLife(number, life) {
    const current2 = this.lives.get(number);
    if (life <= current2)
      return;
    if (isBirth(current2)) {
      for (const column of this.columns.values())
        this.drop(column, number);
      this.didDie(number);
      this.entityCount--;
    }
    if (isBirth(life))
      this.entityCount++;
    this.lives.set(number, life);
  }
  write(column, cell, message, block) {
    const { timestamp } = message;
    if (timestamp <= cell.timestamp && !this.winsTie(cell, message))
      return;
    const present = message.type === PUT;
    this.willChange(column, cell, present);
    cell.timestamp = timestamp;
    if (present)
      this.arena.write(cell, block, message.valueStart, message.valueLength);
    else
      this.arena.release(cell);
  }
  winsTie(cell, message) {
    if (message.timestamp !== cell.timestamp || message.type === DELETE_COMPONENT)
      return false;
    return compareValues(message.value(), this.value(cell.entity, message.componentId)) > 0;
  }
  /** Equal values are all kept, as the stock engine keeps them. */
  append(column, cell, value) {
    this.willAppend(column, cell, value);
    const set = column.sets.get(numberOf(cell.entity)) ?? [];
    column.sets.set(numberOf(cell.entity), set);
    set.push(value);
    this.setBytes += value.length;
    if (set.length > SET_LIMIT)
      this.setBytes -= set.shift()?.length ?? 0;
  }
};

// dist/crdt/mirror/replica.js
var Replica = class extends CrdtState {
  constructor(onFault) {
    super();
    this.onFault = onFault;
    this.tracksValues = false;
  }
  feed(bytes, reset = false) {
    if (reset)
      this.clear();
    this.apply(bytes, this.onFault);
  }
  /** What there is to tell since the last call. New values for the same cells are nothing, unless they are tracked. */
  takeChanges() {
    if (!this.noted)
      return void 0;
    const { wasHere: presence, ...changes } = this.noted;
    for (const [entity, wasHere] of presence) {
      const isHere = this.contains(entity);
      if (isHere && !wasHere)
        changes.entered.push(entity);
      if (isHere || !wasHere)
        changes.left.delete(entity);
    }
    this.noted = void 0;
    return changes;
  }
  /** Adds to what the next `takeChanges` reports. */
  noteChange(entity, componentId) {
    if (!this.tracksValues)
      return;
    const { changed } = this.notes;
    changed.set(componentId, (changed.get(componentId) ?? /* @__PURE__ */ new Set()).add(entity));
  }
  contains(entity) {
    for (const componentId of this.columns.keys())
      if (this.has(entity, componentId))
        return true;
    return false;
  }
  entities() {
    const entities = /* @__PURE__ */ new Set();
    for (const { componentId, cells } of this.columns.values()) {
      for (const { entity } of cells.values())
        if (this.has(entity, componentId))
          entities.add(entity);
    }
    return entities;
  }
  createCell(entity) {
    return { entity, timestamp: UNWRITTEN, block: NO_BLOCK, offset: 0, length: ABSENT };
  }
  willChange(column, cell, present) {
    if (!present) {
      this.willLose(cell.entity, column.componentId);
      return;
    }
    if (cell.length === ABSENT)
      this.notePresence(cell.entity);
    if (this.tracksValues)
      this.noteChange(cell.entity, column.componentId);
  }
  willAppend({ componentId }, { entity }, value) {
    this.notePresence(entity);
    if (this.tracksValues)
      this.notes.appended.push({ entity, componentId, value });
  }
  willDrop({ componentId }, { entity }) {
    this.willLose(entity, componentId);
  }
  willLose(entity, componentId) {
    if (!this.has(entity, componentId))
      return;
    this.notePresence(entity);
    this.noteChange(entity, componentId);
    const { left } = this.notes;
    const remains = { value: this.value(entity, componentId), set: this.setOf(entity, componentId) };
    left.set(entity, (left.get(entity) ?? /* @__PURE__ */ new Map()).set(componentId, remains));
  }
  notePresence(entity) {
    const { wasHere } = this.notes;
    if (!wasHere.has(entity))
      wasHere.set(entity, this.contains(entity));
  }
  get notes() {
    this.noted ?? (this.noted = { entered: [], left: /* @__PURE__ */ new Map(), changed: /* @__PURE__ */ new Map(), appended: [], wasHere: /* @__PURE__ */ new Map() });
    return this.noted;
  }
};

// dist/crdt/mirror/engine.js
var MirrorEngine = class {
  constructor(host) {
    this.host = host;
    this.views = /* @__PURE__ */ new Map();
    this.unannounced = [];
    this.isAnnouncing = false;
    this.replica = new Replica(host.onFault);
    this.drafts = new Drafts(this.replica, host.onError);
    this.changeListeners = new Listeners(host.onError);
    this.enterListeners = new Listeners(host.onError);
    this.leaveListeners = new Listeners(host.onError);
  }
  /** Whether readers see the replica as it is, with nothing laid over it. */
  get isPlain() {
    return this.leaving === void 0 && this.drafts.isEmpty;
  }
  /** Applies a batch. Callbacks wait for `announce`, so that several mirrors can be brought up to date first. */
  feed(bytes, { reset = false, settled = 0 } = {}) {
    this.replica.feed(bytes, reset);
    if (reset)
      this.drafts.discard();
    else
      this.drafts.settle(settled);
    const changes = this.replica.takeChanges();
    if (!changes)
      return;
    if (changes.left.size > 0)
      this.drafts.discard(changes.left);
    this.unannounced.push(changes);
  }
  /** Calls back for what was fed: leaves, then entries, then changes. */
  announce() {
    if (this.isAnnouncing)
      return;
    this.isAnnouncing = true;
    for (let changes = this.unannounced.shift(); changes; changes = this.unannounced.shift())
      this.announceOne(changes);
    this.isAnnouncing = false;
  }
  getComponent(component) {
    return this.viewOf(component);
  }
  getEntitiesWith(...components) {
    const [first, ...others] = components.map((component) => this.viewOf(component));
    if (!first)
      throw new TypeError("getEntitiesWith() needs at least one component.");
    const cells = this.replica.columns.get(first.componentId)?.cells;
    const query = new Query(cells, this.drafts.additionsTo(first.componentId), first, others);
    return query;
  }
  onEnter(callback) {
    const present = this.replica.entities();
    for (const { entered } of this.unannounced)
      for (const entity of entered)
        present.delete(entity);
    return this.enterListeners.add(callback, [...present].map((entity) => [entity]));
  }
  onLeave(callback) {
    return this.leaveListeners.add(callback);
  }
  /** A value's bytes as a reader should see them. */
  bytesOf(entity, componentId) {
    if (this.leaving?.entity === entity)
      return this.leaving.remains.get(componentId)?.value;
    const draft = this.drafts.get(entity, componentId);
    return draft ? this.drafts.bytesOf(draft) : this.replica.value(entity, componentId);
  }
  setOf(entity, componentId) {
    if (this.leaving?.entity === entity)
      return this.leaving.remains.get(componentId)?.set ?? [];
    return this.replica.setOf(entity, componentId);
  }
  checkWrite(entity, component) {
    const { host } = this;
    if (!host.refuseWrite)
      throw new Error(`This view of "${host.name()}" is read-only.`);
    const refusal = host.refuseWrite(entity, component);
    if (refusal)
      throw refusal;
    if (!this.replica.contains(entity)) {
      throw new Error(`"${host.name()}" shares no entity ${formatEntity(entity)}. Only its live entities can be written.`);
    }
  }
  viewOf(component) {
    if (!component?.schema)
      throw new TypeError(`Expected a component definition, but got ${String(component)}.`);
    const view = this.views.get(component.componentId) ?? new ComponentView(this, component);
    this.views.set(component.componentId, view);
    return view;
  }
  announceOne(changes) {
    const { entered, left, changed, appended } = changes;
    this.changeListeners.emit(changes);
    this.unannounced.unshift(changes);
    for (const [entity, remains] of left) {
      this.leaving = { entity, remains };
      this.leaveListeners.emit(entity);
    }
    this.leaving = void 0;
    entered.reverse();
    for (let entity = entered.pop(); entity !== void 0; entity = entered.pop()) {
      this.enterListeners.emit(entity);
    }
    this.unannounced.shift();
    for (const [componentId, entities] of changed) {
      const view = this.views.get(componentId);
      for (const entity of view ? entities : [])
        if (!this.drafts.get(entity, componentId))
          view?.announce(entity);
    }
    for (const { entity, componentId, value } of appended)
      this.views.get(componentId)?.announce(entity, value);
    for (const entity of left.keys()) {
      if (!this.replica.isAlive(entity))
        for (const view of this.views.values())
          view.release(entity);
    }
  }
};

// dist/scenes/library/timings/contract.js
var TIMINGS_VERSION = 1;
var MAX_TIMING_KEYS = 16384;

// dist/scenes/library/timings/recording.js
var NAMED_KEYS = MAX_TIMING_KEYS - 4;
var NAME_LENGTH = 128;
var EXCERPT_LENGTH = 60;
var Recording = class {
  constructor(now) {
    this.now = now;
    this.totals = /* @__PURE__ */ new Map();
    this.ofSystem = /* @__PURE__ */ new WeakMap();
  }
  totalOf(kind, name) {
    const wanted = `${kind}.${name.slice(0, NAME_LENGTH)}`;
    const key = this.totals.size < NAMED_KEYS || this.totals.has(wanted) ? wanted : `${kind}.other`;
    const total = this.totals.get(key) ?? [key, 0, 0];
    this.totals.set(key, total);
    return total;
  }
  /** Most systems have no name, so the start of their code stands for one. */
  totalOfSystem(kind, system) {
    let total = this.ofSystem.get(system);
    if (!total) {
      total = this.totalOf(kind, String(system.name || excerptOf(system.fn)));
      this.ofSystem.set(system, total);
    }
    return total;
  }
  add(total, startedAt, calls = 1) {
    total[1] += this.now() - startedAt;
    total[2] += calls;
  }
};
function excerptOf(system) {
  const code = String(system).replace(/\s+/g, " ");
  return code.length > EXCERPT_LENGTH ? `${code.slice(0, EXCERPT_LENGTH)}\u2026` : code;
}
var current;
function offerTimings(attach) {
  const leases = /* @__PURE__ */ new Set();
  let detach;
  return {
    version: TIMINGS_VERSION,
    requestRecording(now) {
      if (!current) {
        const recording = new Recording(now);
        detach = attach(recording);
        current = recording;
      }
      const lease = {
        release() {
          if (!leases.delete(lease) || leases.size > 0)
            return;
          detach?.();
          current = void 0;
        }
      };
      leases.add(lease);
      return lease;
    },
    snapshot: () => Array.from(current?.totals.values() ?? [], (total) => [...total])
  };
}
function timedMirrorSystem(system) {
  if (typeof system !== "function")
    return system;
  const added = { fn: system, name: system.name };
  return (dt) => {
    const recording = current;
    if (!recording)
      return system(dt);
    const total = recording.totalOfSystem("system.mirror", added);
    const startedAt = recording.now();
    try {
      return system(dt);
    } finally {
      recording.add(total, startedAt);
    }
  };
}

// dist/scenes/library/requester/dialogue.js
var Dialogue = class {
  constructor(participant, pairingId, mirror) {
    this.participant = participant;
    this.pairingId = pairingId;
    this.mirror = mirror;
    this.held = /* @__PURE__ */ new Set();
    this.tickets = /* @__PURE__ */ new Map();
    this.lastTicket = 0;
    this.channels = new Channels(participant.link);
    this.ownershipListeners = new Listeners(participant.link.reportError);
  }
  get isWaiting() {
    return this.tickets.size > 0;
  }
  send(channel, value) {
    const json = this.channels.serialize(channel, value);
    return this.ask((ticket) => {
      this.participant.say({ $case: "message", message: { pairingId: this.pairingId, channel, json, ticket } });
    });
  }
  take(entity) {
    return this.ask((ticket) => this.sayOwnership(entity, true, ticket));
  }
  release(entity) {
    this.sayOwnership(entity, false, 0);
  }
  hear(event) {
    if (event.$case === "receipt") {
      this.tickets.get(event.receipt.ticket)?.(event.receipt.ok);
      this.tickets.delete(event.receipt.ticket);
    }
    if (this.mirror.status === "closed")
      return;
    if (event.$case === "ownership")
      this.setHeld(event.ownership.entity, event.ownership.held);
    if (event.$case === "message")
      this.channels.deliver(event.message.channel, event.message.json, this.mirror.scene);
  }
  /** No receipt will come any more. */
  abandon() {
    for (const resolve of this.tickets.values())
      resolve(false);
    this.tickets.clear();
  }
  dropOwnership() {
    for (const entity of this.held)
      this.setHeld(entity, false);
  }
  setHeld(entity, held) {
    if (this.held.has(entity) === held)
      return;
    if (held)
      this.held.add(entity);
    else
      this.held.delete(entity);
    this.ownershipListeners.emit(entity, held);
  }
  sayOwnership(entity, held, ticket) {
    this.participant.say({ $case: "ownership", ownership: { pairingId: this.pairingId, entity, held, ticket } });
  }
  ask(say) {
    const { scene, status } = this.mirror;
    if (status !== "live")
      return Promise.resolve(false);
    const limit = this.participant.link.limits.pendingMessages;
    if (this.tickets.size >= limit) {
      const fix = 'Await some before sending more (limit "pendingMessages").';
      throw new ScenelinkError("limit", `${limit} messages are already on their way to "${scene}". ${fix}`);
    }
    const ticket = ++this.lastTicket;
    say(ticket);
    return new Promise((resolve) => this.tickets.set(ticket, resolve));
  }
};

// dist/scenes/library/requester/types.js
var ACCESS_MODES = ["read", "write"];

// dist/scenes/library/requester/world-position.js
function scenePosition(entity, transformOf) {
  let point = { x: 0, y: 0, z: 0 };
  const visited = /* @__PURE__ */ new Set();
  for (let current2 = entity; !visited.has(current2); ) {
    const transform = transformOf(current2);
    if (!transform)
      break;
    visited.add(current2);
    point = intoParent(point, transform);
    current2 = parentIn(transform);
  }
  return point;
}
function intoParent(point, transform) {
  const view = viewOf(transform);
  const vectorAt = (offset) => ({
    x: view.getFloat32(offset, true),
    y: view.getFloat32(offset + 4, true),
    z: view.getFloat32(offset + 8, true)
  });
  const scale = vectorAt(SCALE_OFFSET);
  const axis = vectorAt(ROTATION_OFFSET);
  const w = view.getFloat32(ROTATION_OFFSET + 12, true);
  const position = positionIn(transform);
  const scaled = { x: point.x * scale.x, y: point.y * scale.y, z: point.z * scale.z };
  const once = cross(axis, scaled);
  const twice = cross(axis, once);
  const along = (key) => position[key] + scaled[key] + 2 * (w * once[key] + twice[key]);
  return { x: along("x"), y: along("y"), z: along("z") };
}
function cross(a, b) {
  return { x: a.y * b.z - a.z * b.y, y: a.z * b.x - a.x * b.z, z: a.x * b.y - a.y * b.x };
}

// dist/scenes/library/requester/mirror.js
var PairedMirror = class {
  constructor(participant, pairingId, askedMode) {
    this.participant = participant;
    this.pairingId = pairingId;
    this.askedMode = askedMode;
    this.scene = "";
    this.grant = { from: 0, to: 0, componentIds: [], mode: "read" };
    this.status = "stale";
    this.origin = { x: 0, y: 0, z: 0 };
    this.clauses = [];
    this.read = /* @__PURE__ */ new Set();
    const { reportError, warn } = participant.link;
    this.engine = new MirrorEngine({
      name: () => this.scene,
      onError: reportError,
      onFault: (reason) => warn(`Dropped bad bytes from "${this.scene}": ${reason}.`),
      refuseWrite: (entity, component) => this.refuseWrite(entity, component)
    });
    this.systems = new Listeners(reportError);
    this.statusListeners = new Listeners(reportError);
    this.missedListeners = new Listeners(reportError);
  }
  getEntitiesWith(...components) {
    const query = this.engine.getEntitiesWith(...components);
    for (const component of components)
      this.noteReading(component);
    return query;
  }
  getComponent(component) {
    const view = this.engine.getComponent(component);
    this.noteReading(component);
    return view;
  }
  worldPosition(entity) {
    if (!this.grant.componentIds.includes(TRANSFORM_ID)) {
      throw new ScenelinkError("denied", `worldPosition() needs Transform, which the grant from "${this.scene}" lacks.`);
    }
    const { x, y, z } = scenePosition(entity, (each) => this.engine.bytesOf(each, TRANSFORM_ID));
    return { x: this.origin.x + x, y: this.origin.y + y, z: this.origin.z + z };
  }
  onEnter(callback) {
    return this.engine.onEnter(callback);
  }
  onLeave(callback) {
    return this.engine.onLeave(callback);
  }
  onStatus(callback) {
    return this.statusListeners.add(callback);
  }
  onMissedEvents(callback) {
    return this.missedListeners.add(callback);
  }
  addSystem(system) {
    return this.systems.add(timedMirrorSystem(system));
  }
  takeOwnership(entity) {
    return this.dialogue.take(entity);
  }
  releaseOwnership(entity) {
    if (this.status !== "live")
      return;
    this.propose();
    this.dialogue.release(entity);
  }
  onOwnership(callback) {
    return this.dialogue.ownershipListeners.add(callback);
  }
  send(channel, value) {
    if (!this.clauses.some(({ channels }) => channels.includes(channel))) {
      const fix = `Add it to "channels" in the shareEntities() of "${this.scene}".`;
      throw new ScenelinkError("denied", `"${this.scene}" has not granted the channel "${channel}". ${fix}`);
    }
    return this.dialogue.send(channel, value);
  }
  onMessage(channel, callback) {
    return this.dialogue.channels.listen(channel, (value) => callback(value));
  }
  close() {
    if (this.status === "closed")
      return;
    this.propose();
    this.participant.say({ $case: "close", close: { pairingId: this.pairingId } });
    this.end(void 0);
  }
  /** Whether receipts are still due, even if the mirror is closed. */
  get isWaiting() {
    return this.openDialogue?.isWaiting ?? false;
  }
  mayWrite(entity, componentId) {
    const number = numberOf(entity);
    return this.clauses.some((it) => number >= it.entityFrom && number <= it.entityTo && it.writableIds.includes(componentId));
  }
  regrant({ owner, entityFrom, entityTo, componentIds, mode, clauses }) {
    this.scene = owner?.name ?? this.scene;
    this.origin = owner?.origin ?? this.origin;
    this.clauses = clauses;
    const unsigned = componentIds.map((id) => id >>> 0);
    this.grant = { from: entityFrom, to: entityTo, componentIds: unsigned, mode: ACCESS_MODES[mode] };
  }
  /** Brings the state up to date, and returns the function that tells the listeners. */
  feed({ bytes, reset, settled, missedEvents }) {
    if (this.status === "closed")
      return () => {
      };
    const isBack = reset && this.status === "stale";
    if (isBack)
      this.status = "live";
    this.engine.feed(bytes, { reset, settled });
    return () => {
      if (isBack && this.status === "live")
        this.statusListeners.emit("live");
      this.engine.announce();
      if (missedEvents)
        this.missedListeners.emit();
    };
  }
  hear(event) {
    this.dialogue.hear(event);
  }
  runSystems(dt) {
    if (this.status !== "closed")
      this.systems.emit(dt);
  }
  /** Sends the writes made so far. Without an owner to take them, they are undone. */
  propose() {
    if (this.engine.drafts.isEmpty)
      return;
    if (this.status !== "live") {
      this.undoDrafts();
      return;
    }
    const proposal = this.engine.drafts.propose();
    if (proposal)
      this.participant.say({ $case: "proposal", proposal: { pairingId: this.pairingId, ...proposal } });
  }
  goStale() {
    if (this.status !== "live")
      return;
    this.status = "stale";
    this.undoDrafts();
    this.openDialogue?.dropOwnership();
    if (this.status === "stale")
      this.statusListeners.emit("stale");
  }
  end(error) {
    if (this.status === "closed")
      return;
    this.status = "closed";
    this.error = error;
    this.openDialogue?.dropOwnership();
    this.engine.feed(NO_BYTES, { reset: true });
    this.engine.announce();
    this.statusListeners.emit("closed");
  }
  abandon() {
    this.openDialogue?.abandon();
  }
  get dialogue() {
    this.openDialogue ?? (this.openDialogue = new Dialogue(this.participant, this.pairingId, this));
    return this.openDialogue;
  }
  /** No error, since an owner may narrow a grant, or widen it later. But it would read as an empty world. */
  noteReading(component) {
    if (this.read.has(component))
      return;
    this.read.add(component);
    if (this.grant.componentIds.includes(component.componentId))
      return;
    const fix = `Add it to "components", both in the request and in the share.`;
    this.participant.link.warn(`The grant from "${this.scene}" lacks ${component.componentName}, so no entity has it. ${fix}`);
  }
  undoDrafts() {
    this.engine.drafts.discard();
    this.engine.feed(NO_BYTES);
    this.engine.announce();
  }
  refuseWrite(entity, { componentId, componentName }) {
    if (this.status !== "closed" && this.mayWrite(entity, componentId))
      return void 0;
    const owner = `"${this.scene}"`;
    if (this.status === "closed") {
      return new ScenelinkError("denied", `The mirror of ${owner} is closed. Call requestEntities() for a new one.`);
    }
    if (this.askedMode === "read") {
      return new ScenelinkError("denied", `The mirror of ${owner} is read-only. Pass mode: 'write' to requestEntities().`);
    }
    const what = `${componentName} of entity ${formatEntity(entity)}`;
    const fix = `Add it to "writable" in the share of ${owner}.`;
    return new ScenelinkError("denied", `${owner} does not share ${what} for writing. ${fix}`);
  }
};

// dist/scenes/library/requester/requester.js
var CALL2 = "requestEntities()";
var OPTIONS2 = ["scene", "from", "to", "components", "mode", "threshold", "maxRate", "timeoutMs"];
var Requester = class {
  /** `defined` gives the scene's components, any of which it may read where a request names none. */
  constructor(participant, defined = () => []) {
    this.participant = participant;
    this.defined = defined;
    this.mirrors = /* @__PURE__ */ new Map();
    this.waiting = /* @__PURE__ */ new Map();
    participant.roles.push(this);
  }
  async request(options) {
    const { refusal, pairingId } = await this.participant.link.requestEntitiesUpdates(this.toRequest(options));
    if (refusal)
      throw errorOf(refusal);
    this.mirrors.set(pairingId, new PairedMirror(this.participant, pairingId, options.mode ?? "read"));
    return new Promise((resolve, reject) => this.waiting.set(pairingId, { resolve, reject }));
  }
  begin(events, { feeds, dt }) {
    const responses = events.flatMap((event) => event.$case === "response" ? event.response : []);
    for (const response of responses)
      if (!response.refusal)
        this.mirrors.get(response.pairingId)?.regrant(response);
    const announcements = feeds.map((feed) => this.mirrors.get(feed.pairingId)?.feed(feed));
    for (const announce of announcements)
      announce?.();
    for (const event of events)
      this.hear(event);
    for (const [pairingId, mirror] of this.mirrors) {
      if (mirror.status === "live")
        this.answer(pairingId)?.resolve(mirror);
      if (mirror.status === "closed" && !mirror.isWaiting)
        this.mirrors.delete(pairingId);
      mirror.runSystems(dt);
    }
  }
  end() {
    for (const mirror of this.mirrors.values())
      mirror.propose();
  }
  /** Ends every mirror and request, for a requester that outlives its kernel. */
  abandon(refusal) {
    for (const [pairingId, mirror] of this.mirrors) {
      this.refuse({ pairingId, refusal });
      mirror.abandon();
    }
  }
  hear(event) {
    if (event.$case === "response")
      this.refuse(event.response);
    else if (event.$case === "stale")
      this.mirrors.get(event.stale.pairingId)?.goStale();
    else if (event.$case === "receipt")
      this.mirrors.get(event.receipt.pairingId)?.hear(event);
    else if (event.$case === "ownership")
      this.mirrors.get(event.ownership.pairingId)?.hear(event);
    else if (event.$case === "message")
      this.mirrors.get(event.message.pairingId)?.hear(event);
  }
  refuse({ pairingId, refusal }) {
    if (!refusal)
      return;
    this.answer(pairingId)?.reject(errorOf(refusal));
    this.mirrors.get(pairingId)?.end(errorOf(refusal));
  }
  answer(pairingId) {
    const promise = this.waiting.get(pairingId);
    this.waiting.delete(pairingId);
    return promise;
  }
  toRequest(options) {
    checkKeys(CALL2, options, OPTIONS2);
    const { scene, components, mode = "read", threshold, maxRate, timeoutMs } = options;
    if (typeof scene === "string" ? scene === "" : !Number.isInteger(scene)) {
      throw invalid(`${CALL2}: "scene" must be a scene's name or id, not ${JSON.stringify(scene)}.`);
    }
    if (!ACCESS_MODES.includes(mode))
      throw invalid(`${CALL2}: "mode" must be 'read' or 'write', not ${JSON.stringify(mode)}.`);
    if (threshold !== void 0)
      checkKeys(`"threshold" of ${CALL2}`, threshold, ["position", "rotation"]);
    checkAmount(CALL2, "threshold.position", threshold?.position);
    checkAmount(CALL2, "threshold.rotation", threshold?.rotation);
    checkAmount(CALL2, "maxRate", maxRate);
    checkAmount(CALL2, "timeoutMs", timeoutMs);
    const componentIds = idsOf(CALL2, "components", components);
    const readable = components ?? [...this.defined()];
    return {
      sceneId: typeof scene === "number" ? scene : 0,
      sceneName: typeof scene === "string" ? scene : "",
      ...rangeOf(CALL2, options),
      componentIds,
      messagesOnly: components?.length === 0,
      mode: ACCESS_MODES.indexOf(mode),
      schemas: readable.filter(({ componentId }) => componentId > LAST_CORE_COMPONENT).map(schemaOf),
      timeoutMs: finite(timeoutMs),
      maxRate: finite(maxRate),
      positionThreshold: finite(threshold?.position),
      rotationThreshold: finite(threshold?.rotation)
    };
  }
};
function finite(amount) {
  return amount === void 0 ? void 0 : Math.min(amount, Number.MAX_VALUE);
}
function errorOf({ code, message }) {
  return new ScenelinkError(code, message);
}

// dist/scenes/library/timings/probes.js
function systemsOf(engine2) {
  const { findIndex } = Array.prototype;
  let systems;
  Array.prototype.findIndex = function() {
    systems = this;
    return -1;
  };
  try {
    engine2.removeSystem(() => {
    });
  } finally {
    Array.prototype.findIndex = findIndex;
  }
  return systems;
}
function probeSystems(systems, recording) {
  function* timed() {
    for (const item of systems.values()) {
      const total = recording.totalOfSystem("system.engine", item);
      const startedAt = recording.now();
      try {
        yield item;
      } finally {
        recording.add(total, startedAt);
      }
    }
  }
  Object.defineProperty(systems, Symbol.iterator, { value: timed, configurable: true });
  return () => Reflect.deleteProperty(systems, Symbol.iterator);
}
function probeComponent(component, recording) {
  const { componentName, getCrdtUpdates, updateFromCrdt } = component;
  function* timedUpdates(touched) {
    const startedAt = recording.now();
    try {
      yield* getCrdtUpdates.call(component);
    } finally {
      recording.add(recording.totalOf("component.send", componentName), startedAt, touched);
    }
  }
  component.getCrdtUpdates = () => {
    const touched = [...component.dirtyIterator()].length;
    return touched > 0 ? timedUpdates(touched) : getCrdtUpdates.call(component);
  };
  component.updateFromCrdt = (message) => {
    const startedAt = recording.now();
    try {
      return updateFromCrdt.call(component, message);
    } finally {
      recording.add(recording.totalOf("component.receive", componentName), startedAt);
    }
  };
  return () => Object.assign(component, { getCrdtUpdates, updateFromCrdt });
}
function probeEngine(engine2, recording) {
  const systems = systemsOf(engine2);
  const components = [...engine2.componentsIter()];
  const removers = components.map((component) => probeComponent(component, recording));
  if (systems)
    removers.push(probeSystems(systems, recording));
  return () => {
    for (const remove of removers)
      remove();
  };
}

// dist/scenes/library/watcher.js
function sceneInfoOf({ id, name, origin, parcels, loaded }) {
  return { id, name, origin: origin ?? { x: 0, y: 0, z: 0 }, parcels, loaded };
}
var Watcher = class {
  constructor(participant) {
    this.participant = participant;
    this.loaded = /* @__PURE__ */ new Map();
    this.isWatching = false;
    this.listeners = new Listeners(participant.link.reportError);
    participant.roles.push(this);
  }
  watch(callback) {
    if (!this.isWatching)
      this.participant.say({ $case: "watchScenes", watchScenes: {} });
    this.isWatching = true;
    return this.listeners.add(callback, [...this.loaded.values()].map((scene) => [scene]));
  }
  begin(events) {
    for (const event of events) {
      if (event.$case !== "scene")
        continue;
      const scene = sceneInfoOf(event.scene);
      if (scene.loaded)
        this.loaded.set(scene.id, scene);
      else
        this.loaded.delete(scene.id);
      this.listeners.emit(scene);
    }
  }
};

// dist/scenes/library/runtime.js
function findLink() {
  try {
    const link2 = requireSystem("~system/SceneCommunication");
    return link2?.joinTick ? link2 : void 0;
  } catch {
    return void 0;
  }
}
function join(link2) {
  const participant = new Participant(link2);
  publishCustomComponents(participant, engine);
  link2.offerTimings?.(offerTimings((recording) => probeEngine(engine, recording)));
  const watcher = new Watcher(participant);
  const requester = new Requester(participant, () => engine.componentsIter());
  return { link: link2, watcher, requester, owner: new Owner(participant, engine) };
}
var link = findLink();
var joined = link && join(link);
function runtime() {
  if (joined)
    return joined;
  throw new ScenelinkError("unsupported", "This runtime has no ~system/SceneCommunication. Run the scene with scenelink.");
}

export {
  invalid,
  compareValues,
  decode,
  GROW_ONLY,
  FIRST_SCENE_NUMBER,
  LAST_NUMBER,
  numberOf,
  checkKeys,
  TRANSFORM_ID,
  parentIn,
  reframed,
  PUT,
  DELETE_COMPONENT,
  DELETE_ENTITY,
  APPEND,
  MessageReader,
  MessageWriter,
  LAST_CORE_COMPONENT,
  MAPPED_NAME,
  createOutlet,
  PairedMirror,
  sceneInfoOf,
  runtime
};
