// Types for run.mjs. WebGPU's own come from the DOM library or the package @webgpu/types.

/** Gives the text of a file, by its path in a folder. */
export type Read = (path: string) => string | Promise<string>;

export interface TensorType {
  shape: readonly number[];
  /** NumPy's name, such as "float32". */
  dtype: string;
}

export interface Tensor extends TensorType {
  name: string;
  role: "input" | "output" | "scratch";
  /** Of the data. */
  byteLength: number;
  /** What its buffer must hold: `byteLength`, padded to 16. */
  size: number;
  /** For an in-place output, the input that it holds when the plan starts. */
  startsAs?: string;
}

/** What a plan is found by. */
export interface Call {
  op: string;
  inputs: Record<string, TensorType>;
  /** Those that have their default value may be left out. */
  attrs?: Record<string, number | string | boolean | readonly number[] | null | undefined>;
  /** Needed only to ask for optional outputs. */
  outputs?: readonly string[];
}

/** The sizes that a range takes for one name. Both ends count. */
export type Dim = { min: number; max: number } | { values: readonly number[] };

export interface Requirements {
  requiredFeatures: GPUFeatureName[];
  requiredLimits: Record<string, number>;
}

export interface Binding {
  group?: number;
  binding: number;
  buffer: string;
  offset: number;
  size: number;
  type: "storage" | "read-only-storage";
}

export interface Dispatch {
  label?: string;
  entryPoint?: string | null;
  constants?: Record<string, number>;
  bindings: Binding[];
  uniforms?: { group: number; binding: number; words: number[] }[];
  workgroups: [number, number, number];
}

export interface Plan extends Requirements {
  formatVersion: number;
  op: string;
  case: string;
  attrs: NonNullable<Call["attrs"]>;
  /** Where it was measured. */
  device: string;
  point: Record<string, number | string | boolean>;
  timeUs: number | null;
  /** For a call within a range: the value of each dim, and the bucket that has them. */
  sizes?: Record<string, number>;
  range?: { dims: Record<string, Dim>; bucket: string };
  buffers: Tensor[];
  dispatches: (Dispatch & { shader: string })[];
}

export interface Kernel {
  readonly plan: Plan;
  readonly inputs: Record<string, Tensor>;
  readonly outputs: Record<string, Tensor>;
  /**
   * Records the plan. `buffers` has each input and output; an in-place output that is left out overwrites its input.
   * Throws if a buffer is missing, too small or lacks a usage.
   */
  encode(
    encoder: GPUCommandEncoder | GPUComputePassEncoder,
    buffers: Record<string, GPUBuffer | { buffer: GPUBuffer; offset?: number }>,
  ): void;
  /**
   * Frees its scratch and uniforms, for everyone who prepared the same call on this device. The scratch of a range's
   * kernel stays, since other sizes share it.
   */
  destroy(): void;
}

export interface Library {
  /** Every call that has a plan. Of a range, it has one in each bucket, with the range's `dims`. */
  readonly calls: (Call & { dims?: Record<string, Dim> })[];
  /** What to pass to `requestDevice`: for these calls and their ranges, or for every plan that the adapter can run. */
  requirements(adapter: GPUAdapter, calls?: readonly Call[]): Requirements;
  /** Compiles the best plan that the device can run. The same call gives the same kernel. */
  prepare(device: GPUDevice, call: Call): Promise<Kernel>;
}

/** Reads an export's index, by default from the folder of this module. */
export function loadLibrary(source?: string | URL | Read): Promise<Library>;

/** Runs one plan on a device of its own. `read` gives the files of the plan's folder. A range needs `sizes`. */
export function runPlan(
  gpu: GPU,
  read: Read,
  inputs: Record<string, ArrayBufferView>,
  sizes?: Record<string, number>,
): Promise<Record<string, ArrayBuffer>>;

// The parts that a kernel is made of, which wgslbench measures with.

export interface Compiled extends Dispatch {
  pipeline: GPUComputePipeline;
  layouts: GPUBindGroupLayout[];
}

export interface Step {
  pipeline: GPUComputePipeline;
  groups: GPUBindGroup[];
  /** Each group's dynamic offsets. */
  offsets?: number[][];
  workgroups: [number, number, number];
}

export class Pipelines {
  constructor(device: GPUDevice, capacity?: number);
  compile(dispatch: Dispatch & { code: string }): Promise<Compiled>;
  compileAll(dispatches: (Dispatch & { code: string })[]): Promise<Compiled[]>;
}

export class Dispatches {
  constructor(device: GPUDevice, compiled: Compiled[]);
  bind(places: Record<string, { buffer: GPUBuffer; offset: number }>): Step[];
  destroy(): void;
}

export function record(pass: GPUComputePassEncoder, steps: Step[]): void;

export function checked<Result>(device: GPUDevice, action: () => Result): Promise<Result>;
