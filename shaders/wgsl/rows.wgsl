// Must match `Shared` in src/linear.rs.
struct Shared {
    rows: u32,
    stride: u32,
    start: u32,
}

fn shared_start(it: Shared, row: u32) -> u32 {
    return row / it.rows * it.stride + it.start;
}
