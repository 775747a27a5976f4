// Rotary positions; one lane an element. Twin: src/rotate.rs

// Must match `Params` in src/rotate.rs.
struct Params {
    rows: u32,
    width: u32,
    head_width: u32,
    positions: u32,
}

@group(0) @binding(0) var<storage, read_write> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> cosines: array<f32>;
@group(0) @binding(2) var<storage, read_write> sines: array<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<f32>;
@group(0) @binding(4) var<storage, read_write> params: Params;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let at = group_number(group, groups) * WORKGROUP_SIZE + lane;
    if at >= params.rows * params.width {
        return;
    }
    let column = at % params.head_width;
    let partner = at - column + (column + params.head_width / 2u) % params.head_width;
    let wave = at / params.width % params.positions * params.head_width + column;
    output[at] = input[at] * cosines[wave] + input[partner] * sines[wave];
}
