// activation(input weight + bias) factor + residual; one workgroup a tile of the output. Twin: src/linear.rs

// Must match `Params` in src/linear.rs.
struct Params {
    rows: u32,
    inputs: u32,
    outputs: u32,
    is_transposed: u32,
    activation: u32,
    has_bias: u32,
    has_residual: u32,
    factor: Shared,
}

@group(0) @binding(0) var<storage, read_write> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> weight: array<f32>;
@group(0) @binding(2) var<storage, read_write> bias: array<f32>;
@group(0) @binding(3) var<storage, read_write> factors: array<f32>;
@group(0) @binding(4) var<storage, read_write> residual: array<f32>;
@group(0) @binding(5) var<storage, read_write> output: array<f32>;
@group(0) @binding(6) var<storage, read_write> params: Params;

const TILE = 32u;
// A lane sums four rows by four columns, and a tile is this many lanes each way.
const QUADS = 8u;
const DEPTH = 16u;

var<workgroup> sh_input: array<vec4<f32>, DEPTH * QUADS>;
var<workgroup> sh_weight: array<vec4<f32>, DEPTH * QUADS>;
var<workgroup> sh_inputs: u32;

fn four_inputs(row: u32, depth: u32) -> vec4<f32> {
    let at = min(row + vec4(0u, 1u, 2u, 3u), vec4(params.rows - 1u)) * params.inputs + depth;
    return vec4(input[at.x], input[at.y], input[at.z], input[at.w]);
}

fn four_weights(column: u32, depth: u32) -> vec4<f32> {
    let columns = min(column + vec4(0u, 1u, 2u, 3u), vec4(params.outputs - 1u));
    let at = select(depth * params.outputs + columns, columns * params.inputs + depth, params.is_transposed != 0u);
    return vec4(weight[at.x], weight[at.y], weight[at.z], weight[at.w]);
}

// Abramowitz and Stegun's 7.1.26, which is right to 1.5e-7.
fn erf(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.3275911 * abs(x));
    let series = t * (0.2548296 + t * (-0.28449674 + t * (1.4214137 + t * (-1.453152 + t * 1.0614054))));
    return sign(x) * (1.0 - series * exp(-x * x));
}

fn sigmoid(x: f32) -> f32 {
    return 1.0 / (1.0 + exp(min(-x, 80.0)));
}

// The cases are those of `activation` in src/linear.rs.
fn activate(x: f32) -> f32 {
    switch params.activation {
        case 1u: { return max(x, 0.0); }
        case 2u: { return 0.5 * x * (1.0 + erf(x * 0.70710678)); }
        case 3u: { return x * sigmoid(1.5957691 * (x + 0.044715 * x * x * x)); }
        case 4u: { return x * sigmoid(x); }
        default: { return x; }
    }
}

fn finish(row: u32, column: u32, sum: f32) {
    if row >= params.rows || column >= params.outputs {
        return;
    }
    var value = sum;
    if params.has_bias != 0u {
        value += bias[column];
    }
    value = activate(value);
    if params.factor.rows != 0u {
        value *= factors[shared_start(params.factor, row) + column];
    }
    if params.has_residual != 0u {
        value += residual[row * params.outputs + column];
    }
    output[row * params.outputs + column] = value;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let across = (params.outputs + TILE - 1u) / TILE;
    let top = group_number(group, groups) / across * TILE;
    let left = group_number(group, groups) % across * TILE;
    if lane == 0u {
        sh_inputs = params.inputs;
    }
    let inputs = workgroupUniformLoad(&sh_inputs);

    var sums = mat4x4<f32>();
    for (var start = 0u; start < inputs; start += DEPTH) {
        let depth = start + lane % DEPTH;
        for (var quad = lane / DEPTH; quad < QUADS; quad += WORKGROUP_SIZE / DEPTH) {
            let place = lane % DEPTH * QUADS + quad;
            let within = min(depth, inputs - 1u);
            sh_input[place] = select(vec4(0.0), four_inputs(top + 4u * quad, within), depth < inputs);
            sh_weight[place] = four_weights(left + 4u * quad, within);
        }
        workgroupBarrier();
        for (var place = 0u; place < DEPTH * QUADS; place += QUADS) {
            let a = sh_input[place + lane / QUADS];
            let b = sh_weight[place + lane % QUADS];
            sums += mat4x4(a.x * b, a.y * b, a.z * b, a.w * b);
        }
        workgroupBarrier();
    }
    for (var cell = 0u; cell < 16u; cell++) {
        finish(top + lane / QUADS * 4u + cell / 4u, left + lane % QUADS * 4u + cell % 4u, sums[cell / 4u][cell % 4u]);
    }
}
