// Put a vector of y together from single elements of x, and store it.
// Needs axes.wgsl, common/packed.wgsl, the buffers x and y, and what `Axes.gather_constants` gives:
//   ELEMENT_BYTES, STORE_BYTES  the sizes of an element and of a vector of y
//   WRAPS_ONCE                  whether axis 0 is at least as long as a vector
// An element may be several narrow ones that stay together, so ELEMENT_BYTES does not tell the tensor's type.

const BITS = 8u * ELEMENT_BYTES;
const PER_WORD = 4u / ELEMENT_BYTES;
const STORE_WIDTH = STORE_BYTES / ELEMENT_BYTES;

// Of the element that follows in y. The first follows the last.
fn next_in_y(coordinates: ByAxis) -> ByAxis {
    var next = ByAxis();
    var carry = true;
    @unroll for (var axis = 0u; axis < RANK; axis++) {
        let raised = coordinates[axis] + u32(carry);
        carry = raised == extents()[axis];
        next[axis] = select(raised, 0u, carry);
    }
    return next;
}

// Vector number `index` of y.
fn gather(index: u32) -> vec4<u32> {
    var coordinates = coordinates_in_y(index * STORE_WIDTH);
    var offsets = array<u32, STORE_WIDTH>();
    if WRAPS_ONCE {
        // The elements lie in two stretches along axis 0: `left` of them in the first, and the rest in the second.
        let left = select(extents()[0] - coordinates[0], STORE_WIDTH, extents()[0] % STORE_WIDTH == 0u);
        let first = offset_of(coordinates, x_strides());
        coordinates[0] = extents()[0] - 1u;
        let second = offset_of(next_in_y(coordinates), x_strides()) - left * x_strides()[0];
        @unroll for (var part = 0u; part < STORE_WIDTH; part++) {
            offsets[part] = select(second, first, part < left) + part * x_strides()[0];
        }
    } else {
        @unroll for (var part = 0u; part < STORE_WIDTH; part++) {
            offsets[part] = offset_of(coordinates, x_strides());
            coordinates = next_in_y(coordinates);
        }
    }
    var vector = vec4(0u);
    @unroll for (var part = 0u; part < STORE_WIDTH; part++) {
        vector |= placed(load_x_piece(offsets[part], ELEMENT_BYTES), part, BITS);
    }
    return vector;
}

# from "common/buffers.wgsl" import output_end with context
{{ output_end("y", width=STORE_BYTES // tensors.y.itemsize) }}

fn store_up_to_end(index: u32, vector: vec4<u32>) {
    store_y_up_to(index, vector, (sizes.elements + PER_WORD - 1u) / PER_WORD);
}
