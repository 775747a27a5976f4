// Unsigned 64-bit integers, which WGSL lacks, as (low word, high word).
alias Wide = vec2<u32>;

fn wide_add(a: Wide, b: Wide) -> Wide {
    let low = a.x + b.x;
    return Wide(low, a.y + b.y + u32(low < a.x));
}

fn wide_less(a: Wide, b: Wide) -> bool {
    return a.y < b.y || (a.y == b.y && a.x < b.x);
}

fn wide_product(a: u32, b: u32) -> Wide {
    let a_low = a & 0xffffu;
    let b_low = b & 0xffffu;
    let cross_a = (a >> 16u) * b_low;
    let cross_b = (b >> 16u) * a_low;
    let outer = Wide(a_low * b_low, (a >> 16u) * (b >> 16u));
    let cross = wide_add(Wide(cross_a << 16u, cross_a >> 16u), Wide(cross_b << 16u, cross_b >> 16u));
    return wide_add(outer, cross);
}

// floor(a * fraction / 2^32)
fn wide_scale(a: Wide, fraction: u32) -> Wide {
    return wide_add(wide_product(a.y, fraction), Wide(wide_product(a.x, fraction).y, 0u));
}
