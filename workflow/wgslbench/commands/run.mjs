// Runs a plan that `wgslbench export` wrote, in a browser or in Node with the `webgpu` package.
//
//   const read = async (name) => (await fetch(`topk/my-case/${name}`)).text();
//   const { values, indices } = await runPlan(navigator.gpu, read, { x: new Float32Array(...) });
//
// `read` gives the text of a file in the plan's folder. Outputs come back as ArrayBuffers.
export async function runPlan(gpu, read, inputs) {
  const plan = JSON.parse(await read("plan.json"));
  const adapter = await gpu.requestAdapter();
  const device = await adapter.requestDevice({ requiredFeatures: plan.requiredFeatures, requiredLimits: plan.requiredLimits });
  device.pushErrorScope("validation");

  const buffers = {};
  for (const { name, role, size, byteLength } of plan.buffers) {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC;
    buffers[name] = device.createBuffer({ size, usage, mappedAtCreation: role === "input" });
    if (role !== "input") continue;
    const given = inputs[name];
    if (given?.byteLength !== byteLength) throw new Error(`${name} must be a typed array of ${byteLength} bytes`);
    new Uint8Array(buffers[name].getMappedRange()).set(new Uint8Array(given.buffer, given.byteOffset, byteLength));
    buffers[name].unmap();
  }

  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  for (const { shader, bindings, workgroups } of plan.dispatches) {
    const layout = device.createBindGroupLayout({
      entries: bindings.map(({ binding, type }) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } })),
    });
    const entries = bindings.map(({ binding, buffer, offset, size }) => ({ binding, resource: { buffer: buffers[buffer], offset, size } }));
    const module = device.createShaderModule({ code: await read(shader) });
    pass.setPipeline(device.createComputePipeline({ layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }), compute: { module } }));
    pass.setBindGroup(0, device.createBindGroup({ layout, entries }));
    pass.dispatchWorkgroups(...workgroups);
  }
  pass.end();

  const results = plan.buffers.filter(({ role }) => role === "output").map(({ name, size, byteLength }) => {
    const staging = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    encoder.copyBufferToBuffer(buffers[name], 0, staging, 0, size);
    return { name, byteLength, staging };
  });
  device.queue.submit([encoder.finish()]);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);

  const outputs = {};
  for (const { name, byteLength, staging } of results) {
    await staging.mapAsync(GPUMapMode.READ);
    outputs[name] = staging.getMappedRange().slice(0, byteLength);
  }
  device.destroy();
  return outputs;
}
