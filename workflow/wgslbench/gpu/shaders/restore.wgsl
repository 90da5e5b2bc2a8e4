// Puts an input back into the output that a plan changes in place. Word by word, so that it ends where the tensor does.

@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> destination: array<u32>;

const THREADS = 256u;

fn put(place: u32, word: u32) {
    if place < arrayLength(&destination) {
        destination[place] = word;
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let places = (group.x * 4u + vec4(0u, 1u, 2u, 3u)) * THREADS + thread;
    let inside = min(places, vec4(arrayLength(&destination) - 1u));
    let words = vec4(source[inside.x], source[inside.y], source[inside.z], source[inside.w]);
    put(places.x, words.x);
    put(places.y, words.y);
    put(places.z, words.z);
    put(places.w, words.w);
}
