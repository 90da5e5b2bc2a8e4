// An entry is an element's key and index. Entries are never equal, which is what makes ranking by counting work.

alias Entry = vec2<u32>;
const NOBODY = Entry(0u, 0xffffffffu);

fn beats(a: Entry, b: Entry) -> bool {
    return (a.x > b.x) | ((a.x == b.x) & (a.y < b.y));
}

fn better(a: Entry, b: Entry) -> Entry {
    return select(b, a, beats(a, b));
}
