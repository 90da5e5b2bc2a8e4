// The host's time to record each plan of an export: through the library, and by WebGPU calls written out.
import { loadLibrary } from "./run.mjs";

const [ROUNDS, CALLS] = [41, 5000];

/** For each plan: its op, its dispatches, and the median microseconds of a call by hand and by the library. */
export async function compare(gpu, read) {
  const library = await loadLibrary(read);
  const adapter = await gpu.requestAdapter();
  const device = await adapter.requestDevice(library.requirements(adapter));
  const rows = [];
  for (const call of library.calls) {
    const kernel = await library.prepare(device, call);
    const create = ({ name, size }) => [name, device.createBuffer({ size, usage: 128 })];
    const buffers = Object.fromEntries(kernel.plan.buffers.map(create));
    const ways = [await byHand(device, kernel.plan, buffers, read), (encoder) => kernel.encode(encoder, buffers)];
    const times = ways.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const way of round % 2 ? [0, 1] : [1, 0]) times[way].push(await time(device, ways[way]));
    }
    rows.push([call.op, kernel.plan.dispatches.length, ...times.map((all) => all.sort((a, b) => a - b)[ROUNDS >> 1])]);
  }
  return rows;
}

async function byHand(device, plan, buffers, read) {
  const steps = [];
  for (const { shader, entryPoint, bindings, workgroups } of plan.dispatches) {
    const module = device.createShaderModule({ code: await read(shader.replace("../../", "")) });
    const compute = { module, entryPoint: entryPoint ?? undefined };
    const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute });
    const entries = bindings.map(({ binding, buffer, offset, size }) => ({
      binding,
      resource: { buffer: buffers[buffer], offset, size },
    }));
    const [x, y, z] = workgroups;
    steps.push({
      pipeline,
      group: device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }),
      x,
      y,
      z,
    });
  }
  return (encoder) => {
    const pass = encoder.beginComputePass();
    for (const { pipeline, group, x, y, z } of steps) {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(x, y, z);
    }
    pass.end();
  };
}

/** Only the recording is timed. Making, finishing and submitting an encoder cost both ways the same. */
async function time(device, record) {
  device.pushErrorScope("validation");
  const encoder = device.createCommandEncoder();
  const start = performance.now();
  for (let call = 0; call < CALLS; call++) record(encoder);
  const elapsed = performance.now() - start;
  encoder.finish();
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  await new Promise((resolve) => setTimeout(resolve));
  return (1000 * elapsed) / CALLS;
}
