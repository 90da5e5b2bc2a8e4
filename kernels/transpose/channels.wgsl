// A few interleaved channels become planes (`split`), or planes become interleaved channels (`join`).
// A thread takes WIDTH neighbouring pixels, and rearranges them in registers. Interleaved, they are CHANNELS vectors in
// a row. Otherwise they are one vector in each plane.
//
// The axes count such groups of pixels, and the channels' axis has an extent of 1. The strides of the planar tensor
// count its vectors, and `sizes.plane_stride` is its stride along the channels.
// From channels.py: CHANNELS, and the sizes ELEMENT_BYTES and VECTOR_BYTES.

# from "common/buffers.wgsl" import input, output with context
# include "common/grid.wgsl"
# include "common/packed.wgsl"
# include "axes.wgsl"
{{ input("x", binding=0, width=VECTOR_BYTES // tensors.x.itemsize) }}
{{ output("y", binding=1, width=VECTOR_BYTES // tensors.y.itemsize) }}

const WIDTH = VECTOR_BYTES / ELEMENT_BYTES;
const BITS = 8u * ELEMENT_BYTES;

@compute @workgroup_size(WORKGROUP_SIZE)
fn split(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let index = cell_of(group).block * WORKGROUP_SIZE + thread;
    if is_past_grid(group) || index >= sizes.elements {
        return;
    }
    let coordinates = coordinates_in_y(index);
    var pixels = array<vec4<u32>, CHANNELS>();
    @unroll for (var number = 0u; number < CHANNELS; number++) {
        pixels[number] = load_x_vector(offset_of(coordinates, x_strides()) * CHANNELS + number);
    }
    @unroll for (var channel = 0u; channel < CHANNELS; channel++) {
        var plane = vec4(0u);
        @unroll for (var pixel = 0u; pixel < WIDTH; pixel++) {
            const PLACE = pixel * CHANNELS + channel;
            plane |= placed(element_at(pixels[PLACE / WIDTH], PLACE % WIDTH, BITS), pixel, BITS);
        }
        store_y_vector(offset_of(coordinates, y_strides()) + channel * sizes.plane_stride, plane);
    }
}

// Stores must fill whole sectors at once, so threads hand their vectors over for neighbours to store side by side.
// An odd number of words for each thread spreads them over the memory's banks.
const WORDS = VECTOR_BYTES / 4u;
const THREAD_WORDS = (CHANNELS * WORDS) | 1u;
var<workgroup> joined: array<array<u32, THREAD_WORDS>, WORKGROUP_SIZE>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn join(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let first = cell_of(group).block * WORKGROUP_SIZE;
    // Threads past the end cannot return before the barrier, so they load the last pixels again.
    let offset = offset_of(coordinates_in_y(min(first + thread, sizes.elements - 1u)), x_strides());
    var planes = array<vec4<u32>, CHANNELS>();
    @unroll for (var channel = 0u; channel < CHANNELS; channel++) {
        planes[channel] = load_x_vector(offset + channel * sizes.plane_stride);
    }
    var words = array<u32, THREAD_WORDS>();
    @unroll for (var place = 0u; place < CHANNELS * WIDTH; place++) {
        let element = element_at(planes[place % CHANNELS], place / CHANNELS, BITS);
        words[place * BITS / 32u] |= element << (place * BITS % 32u);
    }
    joined[thread] = words;
    workgroupBarrier();

    @unroll for (var item = 0u; item < CHANNELS; item++) {
        let number = item * WORKGROUP_SIZE + thread;
        var vector = vec4(0u);
        @unroll for (var word = 0u; word < WORDS; word++) {
            vector[word] = joined[number / CHANNELS][number % CHANNELS * WORDS + word];
        }
        if first + number / CHANNELS < sizes.elements {
            store_y_vector(first * CHANNELS + number, vector);
        }
    }
}
