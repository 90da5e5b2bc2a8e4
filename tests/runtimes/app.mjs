// node app.mjs PACKAGE EXPORT BODY: runs BODY as an app would, and prints what it returns.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [dawn, folder, body] = process.argv.slice(2);
const { create, globals } = await import(pathToFileURL(`${dawn}/index.js`));
const { loadLibrary, runPlan } = await import(pathToFileURL(`${folder}/run.mjs`));
const gpu = create([]);
const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = globals.GPUBufferUsage;
const read = (path) => readFileSync(`${folder}/${path}`, "utf8");

/** A device with what the library asks for, or with `request`, and ways to use it. */
async function open(library, request) {
  const adapter = await gpu.requestAdapter();
  const device = await adapter.requestDevice(request ?? library.requirements(adapter));
  const buffer = (size = 256, usage = STORAGE | COPY_SRC | COPY_DST) => device.createBuffer({ size, usage });
  const counting = (size = 256) => {
    const made = buffer(size);
    device.queue.writeBuffer(
      made,
      0,
      Uint32Array.from({ length: size / 4 }, (_, index) => index),
    );
    return made;
  };
  const submit = (encode) => {
    const encoder = device.createCommandEncoder();
    encode(encoder);
    device.queue.submit([encoder.finish()]);
  };
  const words = async (source) => {
    const staging = buffer(source.size, MAP_READ | COPY_DST);
    submit((encoder) => encoder.copyBufferToBuffer(source, 0, staging, 0, source.size));
    await staging.mapAsync(1);
    return [...new Uint32Array(staging.getMappedRange())];
  };
  return { device, buffer, counting, submit, words };
}

/** The message of what `action` throws. */
const refusal = (action) =>
  (async () => action())().then(
    () => assert.fail(`accepted: ${action}`),
    (error) => error.message,
  );

const call = { op: "My_Op", inputs: { x: { shape: [64], dtype: "uint32" } } };
Object.assign(globalThis, { assert, gpu, loadLibrary, runPlan, read, open, refusal, call, STORAGE, COPY_DST });
const result = await new (async () => {}).constructor(body)();
process.stdout.write(JSON.stringify(result ?? null), () => process.exit(0));
