// Attention with a running softmax, which stores no score; one lane a query's head. Twin: src/attend.rs

// Must match `Params` in src/attend.rs.
struct Params {
    canvases: u32,
    heads: u32,
    head_width: u32,
    queries: u32,
    keys: u32,
    reach: u32,
}

@group(0) @binding(0) var<storage, read_write> query: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read_write> key: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> value: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> lengths: array<u32>;
@group(0) @binding(4) var<storage, read_write> output: array<vec4<f32>>;
@group(0) @binding(5) var<storage, read_write> params: Params;

// Known when the kernel is compiled, so that a head stays in registers.
const QUADS = {{size}}u / 4u;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    // Neighbouring lanes share a head, and so read the same keys at the same time.
    let job = group_number(group, groups) * WORKGROUP_SIZE + lane;
    let position = job % params.queries;
    let head = job / params.queries % params.heads;
    let canvas = job / params.queries / params.heads;
    if canvas >= params.canvases {
        return;
    }
    let own = ((canvas * params.queries + position) * params.heads + head) * QUADS;
    var asking: array<vec4<f32>, QUADS>;
    var sums: array<vec4<f32>, QUADS>;
    for (var quad = 0u; quad < QUADS; quad++) {
        asking[quad] = query[own + quad] * inverseSqrt(f32(params.head_width));
    }

    var peak = -3.0e38;
    var total = 0.0;
    let end = min(lengths[canvas], position + params.reach + 1u);
    for (var other = position - min(position, params.reach); other < end; other++) {
        let at = ((canvas * params.keys + other) * params.heads + head) * QUADS;
        var products = vec4(0.0);
        for (var quad = 0u; quad < QUADS; quad++) {
            products += asking[quad] * key[at + quad];
        }
        let score = dot(products, vec4(1.0));
        let higher = max(peak, score);
        let kept = exp(max(peak - higher, -80.0));
        let weight = exp(score - higher);
        for (var quad = 0u; quad < QUADS; quad++) {
            sums[quad] = sums[quad] * kept + value[at + quad] * weight;
        }
        total = total * kept + weight;
        peak = higher;
    }
    // The best key weighs 1, so the total is less only where padding has no key in reach.
    for (var quad = 0u; quad < QUADS; quad++) {
        output[own + quad] = sums[quad] / max(total, 1.0);
    }
}
