// Runs the plans that `wgslbench export` wrote, on an app's own device. The types are in run.d.mts.
//
//   const library = await loadLibrary();
//   const device = await adapter.requestDevice(library.requirements(adapter));
//   const inputs = { x: { shape: [8, 512], dtype: "float32" } };
//   const softmax = await library.prepare(device, { op: "Softmax", inputs });
//   softmax.encode(encoder, { x, y });
//
// wgslbench measures in Dawn and in browsers through `Pipelines`, `Dispatches` and `record`, as a kernel runs here.

const FORMAT_VERSION = 2;
// WebGPU's constants, which Node does not have as globals.
const Usage = { MAP_READ: 1, COPY_SRC: 4, COPY_DST: 8, UNIFORM: 64, STORAGE: 128 };
const COMPUTE_STAGE = 4;

/** Reads an export's index. `source` is its folder's URL, or gives the text of a file in it. */
export async function loadLibrary(source = new URL(".", import.meta.url)) {
  const read = typeof source === "function" ? source : fetchFrom(source);
  const index = await readJson(read, "index.json");
  // An index of format 1 has only the plans' paths.
  const entries = await Promise.all(
    index.plans.map((entry) => (entry.variants ? entry : describePlans(read, [entry.plan]))),
  );
  return new Library(read, entries, await rangesFor(entries));
}

const rangesFor = (entries) => (entries.some(({ dims }) => dims) ? import("./ranges.mjs") : null);

/** Runs one plan from typed arrays to ArrayBuffers, on a device of its own. `read` gives the files of its folder. */
export async function runPlan(gpu, read, inputs, sizes) {
  const plan = await readJson(read, "plan.json");
  const entry = await describePlans(read, ["plan.json", ...(plan.alternatives ?? [])]);
  const ranges = await rangesFor([entry]);
  const library = new Library(read, [entry], ranges);
  if (ranges && !sizes) throw new Error(`the plan is a range's, and needs sizes for ${describeDims(entry.dims)}`);
  const adapter = await gpu.requestAdapter();
  if (!adapter) throw new Error("there is no WebGPU adapter");
  const device = await adapter.requestDevice(library.requirements(adapter));
  try {
    const kernel = await library.prepare(device, ranges?.entryAt(entry, sizes) ?? entry);
    const buffers = {};
    await checked(device, () => {
      for (const [name, { size }] of Object.entries({ ...kernel.inputs, ...kernel.outputs })) {
        buffers[name] = device.createBuffer({ size, usage: Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST });
      }
      for (const [name, { byteLength, size }] of Object.entries(kernel.inputs)) {
        const given = inputs[name];
        if (!ArrayBuffer.isView(given) || given.byteLength !== byteLength) {
          throw new Error(`${name} must be a typed array of ${byteLength} bytes`);
        }
        const padded = new Uint8Array(size);
        padded.set(new Uint8Array(given.buffer, given.byteOffset, byteLength));
        device.queue.writeBuffer(buffers[name], 0, padded);
      }
      submit(device, (encoder) => kernel.encode(encoder, buffers));
    });
    const outputs = {};
    for (const [name, { byteLength, size }] of Object.entries(kernel.outputs)) {
      outputs[name] = (await readBack(device, buffers[name], size)).slice(0, byteLength);
    }
    return outputs;
  } finally {
    device.destroy();
  }
}

class Library {
  #read;
  #entries;
  #ranges;
  #plans;
  #devices = new WeakMap();

  constructor(read, entries, ranges) {
    this.#read = remember(read);
    this.#plans = remember((path) => readJson(this.#read, path));
    this.#entries = entries;
    this.#ranges = ranges;
  }

  get calls() {
    const eachBucket = (entry) => entry.variants.map(({ tunedAt }) => this.#ranges.entryAt(entry, tunedAt));
    return this.#entries
      .flatMap((entry) => (entry.dims ? eachBucket(entry) : [entry]))
      .map(({ op, inputs, attrs, outputs, dims }) => ({ op, inputs, attrs, outputs, ...(dims && { dims }) }));
  }

  requirements(adapter, calls) {
    const features = new Set();
    const requiredLimits = {};
    for (const call of calls ?? this.calls) {
      const variants = calls ? this.#runnable(adapter, call) : this.#variants(call);
      for (const variant of variants.filter((variant) => !lacks(adapter, variant))) {
        for (const feature of variant.requiredFeatures) features.add(feature);
        for (const [name, value] of Object.entries(variant.greatestLimits ?? variant.requiredLimits)) {
          const granted = Math.min(value, adapter.limits[name] ?? value);
          requiredLimits[name] = Math.max(granted, requiredLimits[name] ?? 0);
        }
      }
    }
    return { requiredFeatures: [...features], requiredLimits };
  }

  async prepare(device, call) {
    const { kernels } = this.#state(device);
    const causes = new Set();
    for (const { plan: path, sizes } of this.#runnable(device, call).sort(bestFirst(device.adapterInfo))) {
      const key = sizes ? `${path} ${JSON.stringify(sizes)}` : path;
      const made = await once(kernels, key, () => this.#kernel(device, path, sizes, () => kernels.delete(key)));
      if (made instanceof Kernel) return made;
      kernels.delete(key);
      if (made) causes.add(made);
    }
    const cause = [...causes].join("; ") || "no bucket of its range that this device can run has these sizes";
    throw new Error(`no plan for ${describeCall(call)} can run: ${cause}`);
  }

  /** Else why there is none, or "" if the sizes are another bucket's. */
  async #kernel(device, path, sizes, forget) {
    const state = this.#state(device);
    const stored = await this.#plans(path);
    const plan = sizes ? this.#ranges.planAt(stored, sizes) : stored;
    if (!plan || lacks(device, plan)) return plan ? `it needs ${lacks(device, plan)}` : "";
    const compiled = await once(state.compiled, path, () => this.#compile(state, path, stored));
    if (!compiled) return "it needs full subgroups of consecutive threads, which this device lacks";
    if (!sizes) return checked(device, () => new Kernel(device, plan, ownResources(device, plan, compiled), forget));
    state.slabs ??= new this.#ranges.Slabs(device);
    const bucket = await once(state.buckets, path, () => new this.#ranges.Bucket(device, state.slabs, compiled));
    return new Kernel(device, plan, await bucket.resources(plan, (action) => checked(device, action)), forget);
  }

  async #compile({ pipelines, probe }, path, { dispatches, subgroupProbes = [], range }) {
    const withCode = async (dispatch) => ({ ...dispatch, code: await this.#read(beside(path, dispatch.shader)) });
    for (const dispatch of subgroupProbes) {
      if (!(await probe(JSON.stringify(await withCode(dispatch))))) return null;
    }
    const wanted = range ? dispatches.map(this.#ranges.withDynamicUniforms) : dispatches;
    return pipelines.compileAll(await Promise.all(wanted.map(withCode)));
  }

  #state(device) {
    if (!this.#devices.has(device)) {
      const pipelines = new Pipelines(device);
      const probe = remember((dispatch) => passesProbe(device, pipelines, JSON.parse(dispatch)));
      this.#devices.set(device, { kernels: new Map(), compiled: new Map(), buckets: new Map(), pipelines, probe });
    }
    return this.#devices.get(device);
  }

  #variants(call) {
    const ofOp = this.#entries.filter(({ op }) => plainName(op) === plainName(call.op));
    if (!ofOp.length) {
      const ops = new Set(this.#entries.map(({ op }) => op));
      throw new Error(`no plan for the op ${call.op}. Exported: ${[...ops].join(", ")}`);
    }
    const matching = ofOp.map((entry) => this.#sized(entry, call)).filter((entry) => entry && serves(entry, call));
    if (!matching.length) {
      const listed = ofOp.slice(0, 20).map(describeCall).join("; ") + (ofOp.length > 20 ? "; ..." : "");
      throw new Error(`no plan for ${describeCall(call)}. Exported: ${listed}`);
    }
    // Cases may differ only in which optional outputs they have. A call that names none gets the fewest.
    const fewest = Math.min(...matching.map(({ outputs }) => outputs.length));
    return matching.filter(({ outputs }) => outputs.length === fewest).flatMap(({ variants }) => variants);
  }

  /** A range's entry as one for the call's sizes, or null if they lie outside it. */
  #sized(entry, call) {
    if (!entry.dims) return entry;
    const sizes = this.#ranges.sizesOf(entry, call);
    const variants = entry.variants.map((variant) => ({ ...variant, sizes }));
    return sizes && { ...this.#ranges.entryAt(entry, sizes), variants };
  }

  #runnable(adapterOrDevice, call) {
    const variants = this.#variants(call);
    const runnable = variants.filter((variant) => !lacks(adapterOrDevice, variant));
    if (runnable.length) return runnable;
    const causes = variants.map((variant) => `${variant.plan} needs ${lacks(adapterOrDevice, variant)}`);
    throw new Error(`this device can run no plan for ${describeCall(call)}: ${causes.join("; ")}`);
  }
}

/** What the kernel of a fixed shape binds with. */
function ownResources(device, plan, compiled) {
  const dispatches = new Dispatches(device, compiled);
  const scratch = {};
  for (const { name, size } of withRole(plan, "scratch")) {
    const buffer = device.createBuffer({ label: `${plan.op} ${name}`, size, usage: Usage.STORAGE });
    scratch[name] = { buffer, offset: 0 };
  }
  return {
    bind: (places) => dispatches.bind({ ...places, ...scratch }),
    destroy() {
      for (const { buffer } of Object.values(scratch)) buffer.destroy();
      dispatches.destroy();
    },
  };
}

/** A compiled plan, with its scratch. */
class Kernel {
  #device;
  #resources;
  #forget;
  #tensors;
  // Has a level for each tensor, by buffer and then by offset. It keeps no buffer of the app's alive.
  #bound = new WeakMap();

  constructor(device, plan, resources, forget) {
    this.#device = device;
    this.#forget = forget;
    this.#resources = resources;
    const bindings = plan.dispatches.flatMap((dispatch) => dispatch.bindings);
    this.#tensors = plan.buffers
      .filter(({ role }) => role !== "scratch")
      .map((tensor) => ({ ...tensor, isBound: bindings.some(({ buffer }) => buffer === tensor.name) }));
    this.plan = plan;
    this.inputs = byName(withRole(plan, "input"));
    this.outputs = byName(withRole(plan, "output"));
  }

  encode(encoder, buffers) {
    const { copies, steps } = this.#lookUp(buffers);
    if (!encoder.beginComputePass) {
      if (copies.length)
        this.#refuse(
          `a compute pass cannot copy an input into its in-place output: pass one buffer as both, or an encoder`,
        );
      return record(encoder, steps);
    }
    for (const copy of copies) encoder.copyBufferToBuffer(...copy);
    const pass = encoder.beginComputePass();
    record(pass, steps);
    pass.end();
  }

  destroy() {
    if (!this.#bound) return;
    this.#resources.destroy();
    this.#bound = null;
    this.#forget();
  }

  #lookUp(buffers) {
    let level = this.#bound;
    for (const { name, startsAs } of this.#tensors) {
      const given = buffers[name] ?? buffers[startsAs];
      level = level?.get(given?.buffer ?? given)?.get(given.offset ?? 0);
    }
    return level?.get(this) ?? this.#add(buffers);
  }

  #add(buffers) {
    let level = this.#bound ?? this.#refuse("the kernel was destroyed");
    const places = {};
    for (const tensor of this.#tensors) {
      const { buffer, offset } = (places[tensor.name] = this.#place(tensor, buffers));
      if (!level.has(buffer)) level.set(buffer, new Map());
      const offsets = level.get(buffer);
      if (!offsets.has(offset)) offsets.set(offset, new WeakMap());
      level = offsets.get(offset);
    }
    return level.set(this, this.#bind(places)).get(this);
  }

  #place({ name, startsAs, size, isBound }, buffers) {
    const given = buffers[name] ?? buffers[startsAs];
    const [buffer, offset] = [given?.buffer ?? given, given?.offset ?? 0];
    if (typeof buffer?.usage !== "number") {
      this.#refuse(`${name} must be a GPUBuffer. It takes ${this.#tensors.map(({ name }) => name).join(", ")}`);
    }
    const alignment = this.#device.limits.minStorageBufferOffsetAlignment;
    if (offset < 0 || offset % alignment !== 0) {
      this.#refuse(`the offset of ${name}, ${offset}, is no multiple of ${alignment}`);
    }
    if (buffer.size < offset + size) {
      this.#refuse(`the buffer for ${name} is too small: it has ${buffer.size} bytes and needs ${offset + size}`);
    }
    if (isBound) this.#needsUsage(name, buffer, "STORAGE");
    return { buffer, offset };
  }

  #bind(places) {
    this.#checkSharing(places);
    const copies = [];
    for (const { name, startsAs, size } of this.#tensors) {
      const [from, to] = [places[startsAs], places[name]];
      if (!from || from.buffer === to.buffer) continue;
      this.#needsUsage(startsAs, from.buffer, "COPY_SRC");
      this.#needsUsage(name, to.buffer, "COPY_DST");
      copies.push([from.buffer, from.offset, to.buffer, to.offset, size]);
    }
    return { copies, steps: this.#resources.bind(places) };
  }

  /** WebGPU lets no dispatch read and write one buffer, even at different offsets. Outputs may lie side by side. */
  #checkSharing(places) {
    for (const output of this.#tensors.filter(({ role }) => role === "output")) {
      for (const other of this.#tensors) {
        const [own, theirs] = [places[output.name], places[other.name]];
        if (other === output || own.buffer !== theirs.buffer) continue;
        const isInPlace = other.name === output.startsAs && own.offset === theirs.offset && !other.isBound;
        const apart = own.offset + output.size <= theirs.offset || theirs.offset + other.size <= own.offset;
        if (other.role === "input" ? !isInPlace : !apart)
          this.#refuse(`${output.name} and ${other.name} need separate buffers`);
      }
    }
  }

  #needsUsage(name, buffer, usage) {
    if (!(buffer.usage & Usage[usage])) this.#refuse(`the buffer for ${name} lacks the usage ${usage}`);
  }

  #refuse(cause) {
    throw new Error(`${this.plan.op}: ${cause}`);
  }
}

/** Compiles each distinct pipeline once. Past `capacity`, it forgets the oldest. */
export class Pipelines {
  #device;
  #capacity;
  #compiled = new Map();

  constructor(device, capacity = Infinity) {
    this.#device = device;
    this.#capacity = capacity;
  }

  compileAll(dispatches) {
    return Promise.all(dispatches.map((dispatch) => this.compile(dispatch)));
  }

  /** The dispatch with its `pipeline` and `layouts`. A refusal has the `line` of the shader, where that is known. */
  async compile(dispatch) {
    const groups = perGroup(dispatch, ({ binding, type = "uniform", dynamic = false }) => ({
      binding,
      visibility: COMPUTE_STAGE,
      buffer: { type, hasDynamicOffset: dynamic },
    }));
    const key = JSON.stringify([groups, dispatch.entryPoint, dispatch.constants]) + dispatch.code;
    const compiled = once(this.#compiled, key, () => this.#create(dispatch, groups));
    if (this.#compiled.size > this.#capacity) this.#compiled.delete(this.#compiled.keys().next().value);
    return { ...dispatch, ...(await compiled) };
  }

  async #create({ code, entryPoint, constants = {} }, groups) {
    const device = this.#device;
    device.pushErrorScope("validation");
    const module = device.createShaderModule({ code });
    const layouts = groups.map((entries) => device.createBindGroupLayout({ entries }));
    const layout = device.createPipelineLayout({ bindGroupLayouts: layouts });
    const error = await device.popErrorScope();
    if (error) {
      const first = [...(await module.getCompilationInfo()).messages].find(({ type }) => type === "error");
      throw Object.assign(new Error((first ?? error).message), { line: first?.lineNum });
    }
    const compute = { module, constants, ...(entryPoint && { entryPoint }) };
    return { layouts, pipeline: await device.createComputePipelineAsync({ layout, compute }) };
  }
}

/** Compiled dispatches, with their uniforms on the device. */
export class Dispatches {
  #device;
  #dispatches;

  constructor(device, compiled) {
    const upload = ({ words, ...uniform }) => {
      const buffer = device.createBuffer({ size: 4 * words.length, usage: Usage.UNIFORM | Usage.COPY_DST });
      device.queue.writeBuffer(buffer, 0, new Uint32Array(words));
      return { ...uniform, resource: { buffer } };
    };
    this.#device = device;
    this.#dispatches = compiled.map((dispatch) => ({ ...dispatch, uniforms: (dispatch.uniforms ?? []).map(upload) }));
  }

  /** Steps to `record`. `places` has a `buffer` and an `offset` for each name. */
  bind(places) {
    const entry = ({ binding, buffer: name, offset, size, resource }) => ({
      binding,
      resource: resource ?? { buffer: places[name].buffer, offset: places[name].offset + offset, size },
    });
    return this.#dispatches.map((dispatch) => ({
      pipeline: dispatch.pipeline,
      groups: perGroup(dispatch, entry).map((entries, group) =>
        this.#device.createBindGroup({ layout: dispatch.layouts[group], entries }),
      ),
      workgroups: dispatch.workgroups,
    }));
  }

  destroy() {
    for (const { resource } of this.#dispatches.flatMap(({ uniforms }) => uniforms)) resource.buffer.destroy();
  }
}

export function record(pass, steps) {
  for (const { pipeline, groups, offsets, workgroups } of steps) {
    pass.setPipeline(pipeline);
    for (let group = 0; group < groups.length; group++) {
      if (offsets) pass.setBindGroup(group, groups[group], offsets[group]);
      else pass.setBindGroup(group, groups[group]);
    }
    pass.dispatchWorkgroups(workgroups[0], workgroups[1], workgroups[2]);
  }
}

/** The result of `action`, which makes its WebGPU calls at once. Their errors are thrown. */
export async function checked(device, action) {
  const filters = ["validation", "out-of-memory"];
  for (const filter of filters) device.pushErrorScope(filter);
  const [result, ...errors] = await Promise.all([
    (async () => action())(),
    ...filters.map(() => device.popErrorScope()),
  ]);
  const error = errors.find(Boolean);
  if (error) throw new Error(error.message);
  return result;
}

/** An entry for each binding and uniform, by bind group. A group that the shader skips is empty. */
function perGroup({ bindings, uniforms = [] }, toEntry) {
  const groups = [];
  for (const item of [...bindings, ...uniforms]) (groups[item.group ?? 0] ??= []).push(toEntry(item));
  return Array.from(groups, (entries) => entries ?? []);
}

/** WGSL does not promise what a plan with subgroups assumes of them. The probe counts the threads where it holds. */
async function passesProbe(device, pipelines, dispatch) {
  const buffer = device.createBuffer({ size: 4, usage: Usage.STORAGE | Usage.COPY_SRC });
  const steps = new Dispatches(device, await pipelines.compileAll([dispatch])).bind({
    agreeing: { buffer, offset: 0 },
  });
  submit(device, (encoder) => {
    const pass = encoder.beginComputePass();
    record(pass, steps);
    pass.end();
  });
  const [agreeing] = new Uint32Array(await readBack(device, buffer, 4));
  buffer.destroy();
  return agreeing === dispatch.threads;
}

function submit(device, encode) {
  const encoder = device.createCommandEncoder();
  encode(encoder);
  device.queue.submit([encoder.finish()]);
}

async function readBack(device, buffer, size) {
  const staging = device.createBuffer({ size, usage: Usage.MAP_READ | Usage.COPY_DST });
  submit(device, (encoder) => encoder.copyBufferToBuffer(buffer, 0, staging, 0, size));
  await staging.mapAsync(Usage.MAP_READ);
  const bytes = staging.getMappedRange().slice(0);
  staging.destroy();
  return bytes;
}

/** An entry of the index, from the plans of one case. */
async function describePlans(read, paths) {
  const variants = await Promise.all(paths.map(async (path) => ({ ...(await readJson(read, path)), plan: path })));
  const [plan] = variants;
  const outputs = withRole(plan, "output").map(({ name }) => name);
  const { dims, attrs = plan.attrs, inputs = byName(withRole(plan, "input")) } = plan.range ?? {};
  return { op: plan.op, dims, attrs, inputs, outputs, variants };
}

function serves(entry, call) {
  const inputs = ({ inputs = {} }) =>
    Object.keys(inputs)
      .sort()
      .map((name) => [name, [...(inputs[name].shape ?? "?")].join(), inputs[name].dtype]);
  const attrs = { ...entry.defaults };
  for (const [name, value] of Object.entries(call.attrs ?? {})) if (value !== undefined) attrs[name] = value;
  return (
    same(inputs(entry), inputs(call)) &&
    Object.keys({ ...entry.attrs, ...attrs }).every(
      (name) => name in entry.attrs && same(plainValue(entry.attrs[name]), plainValue(attrs[name])),
    ) &&
    (!call.outputs || same([...entry.outputs].sort(), [...call.outputs].sort()))
  );
}

/** JSON has no infinity, and a shader sees a fraction as an f32. */
function plainValue(value) {
  if (Array.isArray(value)) return value.map(plainValue);
  if (typeof value === "boolean") return Number(value);
  if (typeof value !== "number" || Number.isInteger(value)) return value ?? null;
  return Number.isFinite(value) ? Math.fround(value) : String(value);
}

/** What an adapter or a device lacks for a plan, in words, or "". */
function lacks({ features, limits }, { requiredFeatures, requiredLimits }) {
  return [
    ...requiredFeatures.filter((name) => !features.has(name)).map((name) => `the feature ${name}`),
    ...Object.entries(requiredLimits)
      .filter(([name, needed]) => needed > limits[name])
      .map(([name, needed]) => `${name} of ${needed}, not ${limits[name]}`),
  ].join(" and ");
}

/** Times from different hardware say little, so plans from the same kind of device and the same vendor go first. */
function bestFirst({ vendor = "", isFallbackAdapter = false } = {}) {
  const likeness = ({ device }) =>
    2 * (device.startsWith("software") === isFallbackAdapter) +
    Boolean(vendor && device.toLowerCase().includes(vendor));
  // A fixed shape's own plan goes before a range's, and a bucket that may have the sizes before the others.
  const isWithin = ({ sizes, bounds = {} }) =>
    Object.entries(bounds).every(([name, [low, high]]) => low <= sizes[name] && sizes[name] <= high);
  const distance = (variant) => (variant.sizes ? 2 - isWithin(variant) : 0);
  // Buckets were timed at sizes of their own, so they keep the export's order.
  const time = ({ timeUs, sizes }) => (sizes ? 0 : (timeUs ?? Number.MAX_VALUE));
  return (a, b) => likeness(b) - likeness(a) || distance(a) - distance(b) || time(a) - time(b);
}

function describeDims(dims) {
  const sizes = ({ min, max, values }) => (values ? `in {${values.join(", ")}}` : `from ${min} to ${max}`);
  return Object.entries(dims)
    .map(([name, dim]) => `${name} ${sizes(dim)}`)
    .join(" and ");
}

function describeCall({ op, inputs = {}, attrs = {}, outputs, dims }) {
  const tensors = Object.entries(inputs).map(([name, { dtype, shape }]) => `${name}: ${dtype}[${shape}]`);
  const settings = Object.entries(attrs).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const results = outputs ? ` -> ${outputs.join(", ")}` : "";
  return `${op}(${[...tensors, ...settings].join(", ")})${results}${dims ? ` for ${describeDims(dims)}` : ""}`;
}

function fetchFrom(folder) {
  return async (path) => {
    const url = `${String(folder).replace(/\/$/, "")}/${path.split("/").map(encodeURIComponent).join("/")}`;
    const response = await fetch(url);
    if (!response.ok) throw new Error(`cannot read ${url}: status ${response.status}`);
    return response.text();
  };
}

async function readJson(read, path) {
  const content = JSON.parse(await read(path));
  if (content.formatVersion <= FORMAT_VERSION) return content;
  throw new Error(`${path} has format ${content.formatVersion}, and this module reads up to ${FORMAT_VERSION}`);
}

/** The path of a file that a plan names, relative to what the plan's own path is relative to. */
function beside(plan, name) {
  const parts = plan.split("/").slice(0, -1);
  for (const part of name.split("/")) {
    if (part === ".." && parts.length && parts.at(-1) !== "..") parts.pop();
    else parts.push(part);
  }
  return parts.join("/");
}

/** The promise in `cache`, made on first use. A failure is not kept. */
function once(cache, key, make) {
  if (!cache.has(key)) {
    cache.set(key, (async () => make())());
    cache.get(key).catch(() => cache.delete(key));
  }
  return cache.get(key);
}

function remember(make) {
  const cache = new Map();
  return (key) => once(cache, key, () => make(key));
}

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const plainName = (op) => String(op).toLowerCase().replaceAll("_", "");
const withRole = (plan, wanted) => plan.buffers.filter(({ role }) => role === wanted);
const byName = (tensors) => Object.fromEntries(tensors.map((tensor) => [tensor.name, tensor]));
