// Compiles each shader of a JSON file, {name: code}, with Chrome's compiler, and prints the errors as JSON.
import { readFileSync } from "node:fs";
import { create } from "webgpu";

globalThis.gpu = create(["backend=null"]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: ["subgroups", "shader-f16"] });
const errors = {};
for (const [name, code] of Object.entries(JSON.parse(readFileSync(process.argv[2], "utf8")))) {
  device.pushErrorScope("validation");
  device.createShaderModule({ code });
  const error = await device.popErrorScope();
  if (error) errors[name] = error.message.slice(0, 1500);
}
process.stdout.write(JSON.stringify(errors), () => process.exit(0));
