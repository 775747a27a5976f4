// A layer norm or an RMS norm, with its modulation; one workgroup a row. Twin: src/norm.rs

// Must match `Params` in src/norm.rs.
struct Params {
    rows: u32,
    width: u32,
    epsilon: f32,
    is_centred: u32,
    has_shift: u32,
    modulation: Shared,
}

@group(0) @binding(0) var<storage, read_write> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> gain: array<f32>;
@group(0) @binding(2) var<storage, read_write> shift: array<f32>;
@group(0) @binding(3) var<storage, read_write> modulation: array<f32>;
@group(0) @binding(4) var<storage, read_write> output: array<f32>;
@group(0) @binding(5) var<storage, read_write> params: Params;

var<workgroup> sh_sums: array<f32, WORKGROUP_SIZE>;

fn mean(own: f32, lane: u32) -> f32 {
    workgroupBarrier();
    sh_sums[lane] = own;
    workgroupBarrier();
    var sum = 0.0;
    for (var other = 0u; other < WORKGROUP_SIZE; other++) {
        sum += sh_sums[other];
    }
    return sum / f32(params.width);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    // A workgroup past the last row may not return before the barriers.
    let row = min(group_number(group, groups), params.rows - 1u);
    let start = row * params.width;
    var sum = 0.0;
    for (var column = lane; column < params.width; column += WORKGROUP_SIZE) {
        sum += input[start + column];
    }
    let centre = mean(sum, lane) * f32(params.is_centred);
    var squares = 0.0;
    for (var column = lane; column < params.width; column += WORKGROUP_SIZE) {
        let deviation = input[start + column] - centre;
        squares += deviation * deviation;
    }
    let scale = inverseSqrt(mean(squares, lane) + params.epsilon);
    if group_number(group, groups) >= params.rows {
        return;
    }
    for (var column = lane; column < params.width; column += WORKGROUP_SIZE) {
        var value = (input[start + column] - centre) * scale * gain[column];
        if params.has_shift != 0u {
            value += shift[column];
        }
        if params.modulation.rows != 0u {
            let at = shared_start(params.modulation, row) + column;
            value = value * (1.0 + modulation[at + params.width]) + modulation[at];
        }
        output[start + column] = value;
    }
}
