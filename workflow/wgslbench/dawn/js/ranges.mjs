// The part of run.mjs that serves ranges of sizes. It is loaded only for an export that has one.

const Usage = { COPY_DST: 8, UNIFORM: 64, STORAGE: 128 };
const SLAB_BYTES = 2 ** 20;
const LEAST_SCRATCH_BYTES = 2 ** 16;
// Every device takes so many in a pipeline.
const MAX_DYNAMIC_UNIFORMS = 8;

/** What a call gives for each of an entry's dims, or null if it lies outside the range. */
export function sizesOf(entry, call) {
  const sizes = {};
  const take = (written, given) => {
    if (Array.isArray(written)) written.forEach((item, index) => take(item, given?.[index]));
    else if (isDim(entry.dims, written)) sizes[written] ??= given;
  };
  for (const [name, { shape }] of Object.entries(entry.inputs)) take(shape, call.inputs?.[name]?.shape);
  for (const [name, value] of Object.entries(entry.attrs)) take(value, call.attrs?.[name] ?? entry.defaults?.[name]);
  const holds = ([name, { min, max, values }]) =>
    values?.includes(sizes[name]) ?? (Number.isInteger(sizes[name]) && min <= sizes[name] && sizes[name] <= max);
  return Object.entries(entry.dims).every(holds) ? sizes : null;
}

/** An entry with numbers in place of its dims. */
export function entryAt(entry, sizes) {
  const put = (value) => (Array.isArray(value) ? value.map(put) : isDim(entry.dims, value) ? sizes[value] : value);
  const inputs = mapValues(entry.inputs, (tensor) => ({ ...tensor, shape: put(tensor.shape) }));
  return { ...entry, inputs, attrs: mapValues(entry.attrs, put) };
}

/** A bucket's plan for those sizes, or null if they are another bucket's. */
export function planAt(plan, sizes) {
  const numbers = evaluate(plan.range.region, sizes) && evaluate(plan.range.numbers, sizes);
  if (!numbers) return null;
  const next = () => numbers.shift();
  const dispatches = plan.dispatches.map((dispatch) => ({
    ...dispatch,
    workgroups: dispatch.workgroups.map(next),
    bindings: dispatch.bindings.map((binding) => ({ ...binding, offset: next(), size: next() })),
    uniforms: dispatch.uniforms.map((uniform) => ({ ...uniform, words: uniform.words.map(next) })),
  }));
  const { inputs, attrs } = entryAt(plan.range, sizes);
  const shapes = mapValues(inputs, ({ shape }) => shape);
  for (const role of ["scratch", "output"]) {
    for (const { name, shape } of plan.buffers.filter((buffer) => buffer.role === role)) shapes[name] = shape.map(next);
  }
  const buffers = plan.buffers.map((buffer) => {
    const shape = shapes[buffer.name];
    const byteLength = Math.ceil(shape.reduce((product, extent) => product * extent, buffer.bits) / 8);
    return { ...buffer, shape, byteLength, size: Math.max(roundUp(byteLength, 16), buffer.minSize) };
  });
  const bindings = dispatches.flatMap((dispatch) => dispatch.bindings);
  for (const binding of bindings) {
    const { size } = buffers.find(({ name }) => name === binding.buffer);
    binding.mayGrow = !binding.measured && binding.offset === 0 && binding.size >= size;
    // Without the guard that the checker binds.
    binding.size = Math.min(binding.size, size - binding.offset);
  }
  const largest = (items) => Math.max(0, ...items.map(({ size }) => size));
  const limits = { maxBufferSize: largest(buffers), maxStorageBufferBindingSize: largest(bindings) };
  return { ...plan, sizes, attrs, buffers, dispatches, requiredLimits: { ...plan.requiredLimits, ...limits } };
}

/** A dispatch whose uniforms are bound at dynamic offsets, so that one bind group serves every size. */
export function withDynamicUniforms(dispatch) {
  const uniforms = dispatch.uniforms.map((uniform, index) => ({ ...uniform, dynamic: index < MAX_DYNAMIC_UNIFORMS }));
  return { ...dispatch, uniforms };
}

/** Room for uniforms. Each size has its own, since several sizes may be encoded before one submit. */
export class Slabs {
  #device;
  #slab;
  #used = SLAB_BYTES;
  #free = new Map();

  constructor(device) {
    this.#device = device;
  }

  write(words) {
    const bytes = roundUp(4 * words.length, this.#device.limits.minUniformBufferOffsetAlignment);
    const slot = this.#free.get(bytes)?.pop() ?? this.#take(bytes);
    this.#device.queue.writeBuffer(slot.buffer, slot.offset, new Uint32Array(words));
    return slot;
  }

  release(slot) {
    lookUp(this.#free, slot.bytes, () => []).push(slot);
  }

  #take(bytes) {
    if (this.#used + bytes > SLAB_BYTES) {
      const size = Math.max(bytes, SLAB_BYTES);
      this.#slab = this.#device.createBuffer({ label: "uniforms", size, usage: Usage.UNIFORM | Usage.COPY_DST });
      this.#used = 0;
    }
    this.#used += bytes;
    return { buffer: this.#slab, offset: this.#used - bytes, bytes };
  }
}

/** What the kernels of one bucket share: pipelines, scratch and bind groups. */
export class Bucket {
  #device;
  #slabs;
  #compiled;
  #scratch = new Map();
  // For each layout, a level for each binding: by buffer, and then by offset and size.
  #groups = new Map();

  constructor(device, slabs, compiled) {
    this.#device = device;
    this.#slabs = slabs;
    this.#compiled = compiled;
  }

  /** What a kernel binds with. `checked` runs an action on the device, and throws its errors. */
  async resources(plan, checked) {
    const scratch = {};
    for (const { name, size: needed } of plan.buffers.filter(({ role }) => role === "scratch")) {
      const doubled = Math.max(2 ** Math.ceil(Math.log2(needed)), LEAST_SCRATCH_BYTES);
      const size = Math.min(doubled, this.#device.limits.maxBufferSize);
      const key = `${size} ${name}`;
      const create = () => this.#device.createBuffer({ label: `${plan.op} ${name}`, size, usage: Usage.STORAGE });
      if (!this.#scratch.has(key)) this.#scratch.set(key, await checked(create));
      scratch[name] = { buffer: this.#scratch.get(key), offset: 0 };
    }
    const slots = plan.dispatches.map(({ uniforms }) => uniforms.map(({ words }) => this.#slabs.write(words)));
    return {
      bind: (places) =>
        plan.dispatches.map((dispatch, index) =>
          this.#step(this.#compiled[index], dispatch, slots[index], { ...places, ...scratch }),
        ),
      destroy: () => slots.flat().forEach((slot) => this.#slabs.release(slot)),
    };
  }

  #step({ pipeline, layouts, uniforms }, { bindings, workgroups }, slots, places) {
    const entries = [
      ...bindings.map((binding) => ({ ...binding, resource: this.#resource(binding, places) })),
      ...uniforms.map((uniform, index) => {
        const { buffer, offset } = slots[index];
        const resource = { buffer, offset: uniform.dynamic ? 0 : offset, size: 4 * uniform.words.length };
        return { ...uniform, offset, resource, mayGrow: true };
      }),
    ].sort((a, b) => a.binding - b.binding);
    const byGroup = layouts.map((_, number) => entries.filter(({ group }) => group === number));
    return {
      pipeline,
      groups: layouts.map((layout, number) => this.#group(layout, byGroup[number])),
      offsets: byGroup.map((members) => members.filter(({ dynamic }) => dynamic).map(({ offset }) => offset)),
      workgroups,
    };
  }

  /** All the rest of its buffer where that does no harm, since that stays the same for the next size. */
  #resource({ buffer: name, offset, size, mayGrow }, places) {
    const { buffer, offset: start } = places[name];
    const isShared = Object.entries(places).some(([other, place]) => other !== name && place.buffer === buffer);
    const rest = Math.min(buffer.size - start, this.#device.limits.maxStorageBufferBindingSize);
    return { buffer, offset: start + offset, size: mayGrow && !isShared ? Math.max(size, rest - (rest % 16)) : size };
  }

  #group(layout, members) {
    const entries = members.map(({ binding, resource }) => ({ binding, resource }));
    const create = () => this.#device.createBindGroup({ layout, entries });
    if (!members.every(({ mayGrow }) => mayGrow)) return create();
    let level = lookUp(this.#groups, layout, () => new WeakMap());
    for (const { resource } of entries) {
      const spans = lookUp(level, resource.buffer, () => new Map());
      level = lookUp(spans, `${resource.offset} ${resource.size}`, () => new WeakMap());
    }
    return lookUp(level, layout, create);
  }
}

/** The numbers of the piece whose guards hold, or null. kernel/expressions.py evaluates the same. */
function evaluate({ nodes, pieces }, sizes) {
  const known = new Map();
  const value = (place) =>
    lookUp(known, place, () => {
      const [kind, ...operands] = nodes[place];
      if (kind === "dim") return BigInt(sizes[operands[0]]);
      if (kind === "int") return BigInt(operands[0]);
      if (kind === "real") return Number(operands[0]);
      const given = operands.map(value);
      const areWhole = given.every((operand) => typeof operand === "bigint");
      return areWhole && kind in WHOLE ? WHOLE[kind](...given) : REAL[kind](...given.map(Number));
    });
  return pieces.find(({ guards }) => guards.every(value))?.numbers.map((place) => Number(value(place))) ?? null;
}

// Python's operators. Integers have any size, and division rounds down.
const modulo = (a, b) => (a % b && a < 0 !== b < 0 ? (a % b) + b : a % b);
const magnitude = (a) => (a < 0n ? -a : a);
const gcd = (a, b) => (b ? gcd(b, a % b) : magnitude(a));
const EITHER = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "%": modulo,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  min: (a, b) => (b < a ? b : a),
  max: (a, b) => (b > a ? b : a),
};
const WHOLE = {
  ...EITHER,
  "//": (a, b) => (a - modulo(a, b)) / b,
  "**": (a, b) => (b < 0n ? Number(a) ** Number(b) : a ** b),
  "<<": (a, b) => a << b,
  ">>": (a, b) => a >> b,
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  gcd,
  bit_length: (a) => BigInt(a ? magnitude(a).toString(2).length : 0),
};
const REAL = {
  ...EITHER,
  "/": (a, b) => a / b,
  "//": (a, b) => Math.round((a - modulo(a, b)) / b),
  "**": (a, b) => a ** b,
  floor: (a) => BigInt(Math.floor(a)),
  round: (a) => BigInt(Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a)),
  float: (a) => a,
  sqrt: Math.sqrt,
  log2: Math.log2,
  log: Math.log,
  f32_bits: (a) => BigInt(new Uint32Array(Float32Array.of(a).buffer)[0]),
};

function lookUp(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

const isDim = (dims, value) => typeof value === "string" && Object.hasOwn(dims, value);
const roundUp = (bytes, unit) => Math.ceil(bytes / unit) * unit;
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
