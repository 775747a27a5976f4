// Must match `Slot` in src/sample.rs.
struct Slot {
    stream: u32,
    position: u32,
    rule: u32,
}

// Must match `Draw` in src/sample.rs.
struct Draw {
    token: i32,
    confidence: f32,
    entropy: f32,
}

const NO_TOKEN = -1;
