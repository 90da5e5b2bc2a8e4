// node node.mjs PACKAGE SOCKET [DAWN_FLAG ...]: serves the backend on a socket, each message led by its length.
import { readSync, writeSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Backend } from "./backend.mjs";

const [AWAKE_MS, NAP_MS] = [0.5, 0.1];
const NEVER_SIGNALLED = new Int32Array(new SharedArrayBuffer(4));

const [folder, descriptor, ...flags] = process.argv.slice(2);
const socket = Number(descriptor);
const { create, globals } = await import(pathToFileURL(`${folder}/index.js`));
Object.assign(globalThis, globals);

// Standard input closes however Python ends. An orderly exit would wait for an endless shader.
const die = () => process.kill(process.pid, "SIGKILL");
process.stdin.on("end", die).resume();

let storage = new Uint8Array();

function receive(length) {
  if (storage.length < length) storage = new Uint8Array(length);
  for (let done = 0; done < length;) done += readSync(socket, storage, done, length - done) || die();
  return storage.subarray(0, length);
}

function send(parts) {
  const length = parts.reduce((total, part) => total + part.length, 0);
  for (const part of [new Uint8Array(Uint32Array.of(length).buffer), ...parts]) {
    for (let done = 0; done < part.length;) done += writeSync(socket, part, done);
  }
}

/** Dawn polls on every turn of the event loop, which would take a core from a software device. */
async function napDuring(promise) {
  let pending = true;
  promise.finally(() => (pending = false));
  const start = performance.now();
  // Node also frees Dawn's objects between turns, so there is at least one.
  for (await setImmediate(); pending; await setImmediate()) {
    if (performance.now() - start > AWAKE_MS) Atomics.wait(NEVER_SIGNALLED, 0, 0, NAP_MS);
  }
}

// Global, since Dawn ends when nothing refers to it.
globalThis.backend = new Backend(create(flags));
for (;;) {
  const length = new DataView(receive(4).buffer).getUint32(0, true);
  await napDuring(backend.answer(receive(length), send));
}
