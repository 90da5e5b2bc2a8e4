// node run_exported.js EXPORT_FOLDER PLAN_FOLDER DATA_FOLDER: reads <input>.bin and writes <output>.bin.
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { create, globals } from "webgpu";

Object.assign(globalThis, globals, { gpu: create([]) });
const [exported, planFolder, data] = process.argv.slice(2);
const { runPlan } = await import(pathToFileURL(`${exported}/run.mjs`));
const read = (name) => readFileSync(`${planFolder}/${name}`, "utf8");
const names = JSON.parse(read("plan.json")).buffers.filter(({ role }) => role === "input").map(({ name }) => name);
const inputs = Object.fromEntries(names.map((name) => [name, readFileSync(`${data}/${name}.bin`)]));
for (const [name, bytes] of Object.entries(await runPlan(gpu, read, inputs))) {
  writeFileSync(`${data}/${name}.bin`, new Uint8Array(bytes));
}
process.exit(0);
