// The far side of the Dawn and browser backends: it answers Python's requests with WebGPU calls.
// A message is the length of a JSON header in four bytes, that header, and a binary payload.
import { checked, Dispatches, Pipelines, record } from "./run.mjs";

const MAX_PIPELINES = 512;
const FEATURES = ["subgroups", "shader-f16", "timestamp-query"];

export class Backend {
  #gpu;
  #adapter;
  #device;
  #pipelines;
  #lost;
  // What Python holds, by the numbers that it chose.
  #objects = new Map();
  #staging;
  #queries;

  constructor(gpu) {
    this.#gpu = gpu;
  }

  /** Calls `send` with the parts of the reply, which are valid until it returns. */
  async answer(message, send) {
    const length = new DataView(message.buffer, message.byteOffset).getUint32(0, true);
    const { method, parameters, released } = JSON.parse(new TextDecoder().decode(message.subarray(4, 4 + length)));
    for (const id of released) this.#release(id);
    let reply;
    try {
      reply = { result: await this.#methods[method](parameters, message.subarray(4 + length)) };
    } catch (error) {
      reply = { error: error.message };
    }
    // A lost device goes on taking calls, and does nothing.
    if (this.#lost) reply = { error: `the device was lost: ${this.#lost.message}` };
    const isBinary = reply.result instanceof Uint8Array;
    const header = new TextEncoder().encode(JSON.stringify(isBinary ? {} : reply));
    send([new Uint8Array(Uint32Array.of(header.length).buffer), header, isBinary ? reply.result : new Uint8Array()]);
    if (isBinary) this.#staging.unmap();
  }

  close() {
    this.#device?.destroy();
  }

  #methods = {
    identify: async () => {
      this.#adapter = await this.#gpu?.requestAdapter({ powerPreference: "high-performance" });
      if (!this.#adapter) return null;
      const { info, features, limits } = this.#adapter;
      return { info: members(info), features: [...features], limits: members(limits), browser: await browserVersion() };
    },

    open: async ({ limits }) => {
      const requiredFeatures = FEATURES.filter((name) => this.#adapter.features.has(name));
      this.#device = await this.#adapter.requestDevice({ requiredFeatures, requiredLimits: limits });
      this.#device.lost.then((info) => (this.#lost = info));
      this.#pipelines = new Pipelines(this.#device, MAX_PIPELINES);
    },

    compile: async ({ dispatches }) => {
      const settled = await Promise.allSettled(dispatches.map((dispatch) => this.#pipelines.compile(dispatch)));
      return settled.map(({ reason }) => (reason ? { message: reason.message, line: reason.line } : null));
    },

    buffer: ({ id, size, usage }) =>
      checked(this.#device, () => {
        const flags = usage.reduce((all, name) => all | GPUBufferUsage[name], 0);
        this.#objects.set(id, this.#device.createBuffer({ size, usage: flags }));
      }),

    destroy: ({ id }) => this.#release(id),

    write: async ({ buffer, offset }, data) => {
      // Frees the staging memory of the piece before.
      if (offset) await this.#device.queue.onSubmittedWorkDone();
      await checked(this.#device, () => this.#device.queue.writeBuffer(this.#objects.get(buffer), offset, data));
    },

    read: async ({ buffer, offset, size, staging }) => {
      this.#staging = this.#objects.get(staging);
      await this.#submit((encoder) =>
        encoder.copyBufferToBuffer(this.#objects.get(buffer), offset, this.#staging, 0, size),
      );
      await this.#staging.mapAsync(GPUMapMode.READ, 0, size);
      return new Uint8Array(this.#staging.getMappedRange(0, size));
    },

    copy: ({ source, destination, spans }) =>
      this.#submit((encoder) => {
        for (const [offset, size] of spans) {
          encoder.copyBufferToBuffer(this.#objects.get(source), 0, this.#objects.get(destination), offset, size);
        }
      }),

    bind: async ({ id, dispatches, buffers }) => {
      const compiled = await this.#pipelines.compileAll(dispatches);
      const places = Object.entries(buffers).map(([name, buffer]) => [
        name,
        { buffer: this.#objects.get(buffer), offset: 0 },
      ]);
      await checked(this.#device, () => {
        const owner = new Dispatches(this.#device, compiled);
        this.#objects.set(id, { steps: owner.bind(Object.fromEntries(places)), destroy: () => owner.destroy() });
      });
    },

    encode: ({ id, passes, ticks }) =>
      checked(this.#device, () => {
        const encoder = this.#device.createCommandEncoder();
        let queries = 0;
        for (const { bound, repeats, timed } of passes) {
          if (timed)
            this.#queries ??= this.#device.createQuerySet({
              type: "timestamp",
              count: this.#objects.get(ticks).size / 8,
            });
          const timestampWrites = timed && {
            querySet: this.#queries,
            beginningOfPassWriteIndex: queries++,
            endOfPassWriteIndex: queries++,
          };
          const pass = encoder.beginComputePass(timed ? { timestampWrites } : {});
          for (let run = 0; run < repeats; run++) record(pass, this.#objects.get(bound).steps);
          pass.end();
        }
        if (queries) encoder.resolveQuerySet(this.#queries, 0, queries, this.#objects.get(ticks), 0);
        this.#objects.set(id, encoder.finish());
      }),

    submit: ({ commands }) => checked(this.#device, () => this.#device.queue.submit([this.#objects.get(commands)])),

    wait: () => this.#device.queue.onSubmittedWorkDone(),

    close: () => this.close(),
  };

  #submit(encode) {
    return checked(this.#device, () => {
      const encoder = this.#device.createCommandEncoder();
      encode(encoder);
      this.#device.queue.submit([encoder.finish()]);
    });
  }

  #release(id) {
    this.#objects.get(id)?.destroy?.();
    this.#objects.delete(id);
  }
}

/** WebGPU's objects keep their attributes on their prototypes, where JSON does not look. */
function members(object) {
  const plain = {};
  for (const name in object) plain[name] = object[name];
  return plain;
}

async function browserVersion() {
  const { userAgent = "", userAgentData } = globalThis.navigator ?? {};
  const { fullVersionList = [] } = (await userAgentData?.getHighEntropyValues(["fullVersionList"])) ?? {};
  return { userAgent, brands: fullVersionList };
}
