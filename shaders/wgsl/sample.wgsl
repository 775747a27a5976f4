// Draws tokens from rows of logits; one workgroup a row. Twin: src/sample.rs, which has the method.

// Must match `Params` in src/sample.rs.
struct Params {
    rows: u32,
    vocab: u32,
    draws: u32,
    seed: u32,
    step: u32,
    inverse_temperature: f32,
    top_p: u32,
}

// Burn carves its tensors out of shared buffers, so every binding has to be read_write.
// The logits are read as bits, because WGSL may assume that no float is infinite or NaN.
@group(0) @binding(0) var<storage, read_write> logits: array<u32>;
@group(0) @binding(1) var<storage, read_write> allowed: array<i32>;
@group(0) @binding(2) var<storage, read_write> slots: array<Slot>;
@group(0) @binding(3) var<storage, read_write> draws: array<Draw>;
@group(0) @binding(4) var<storage, read_write> params: Params;

const WHOLE = 0xffffffffu;
const LOWEST = -3.0e38;
const EXPONENT_BITS = 0x7f800000u;
const WIDEST_GAP = 28.0;

var<workgroup> sh_peak: array<f32, WORKGROUP_SIZE>;
var<workgroup> sh_mass: array<Wide, WORKGROUP_SIZE>;
var<workgroup> sh_surprise: array<f32, WORKGROUP_SIZE>;
// A branch around barriers must be provably uniform, which a read of `params` is not.
var<workgroup> sh_top_p: u32;

var<private> row: u32;
var<private> rule: u32;
var<private> peak: f32;

fn is_drawable(token: u32) -> bool {
    let finite = (logits[row * params.vocab + token] & EXPONENT_BITS) != EXPONENT_BITS;
    return finite && allowed[rule * params.vocab + token] != 0;
}

fn logit(token: u32) -> f32 {
    return bitcast<f32>(logits[row * params.vocab + token]);
}

// How far the token is behind the likeliest, in nats.
fn gap(token: u32) -> f32 {
    if !is_drawable(token) {
        return WIDEST_GAP;
    }
    return min(abs(peak - logit(token)) * params.inverse_temperature, WIDEST_GAP);
}

// Gaps are compared as bits, whose order is theirs, so that none is flushed to zero on the way.
fn weight(token_gap: f32, widest: u32) -> f32 {
    return select(0.0, exp(-token_gap), bitcast<u32>(token_gap) <= widest && token_gap < WIDEST_GAP);
}

// floor(weight * 2^40)
fn fixed_point(token_weight: f32) -> Wide {
    let scaled = token_weight * 256.0;
    return Wide(u32(fract(scaled) * 4294967296.0), u32(scaled));
}

// The mass of the tokens within `widest`. Each lane's part of it is left in `sh_mass`.
fn mass_within(widest: u32, lane: u32, start: u32, end: u32) -> Wide {
    var mass = Wide();
    var surprise = 0.0;
    for (var token = start; token < end; token++) {
        let token_gap = gap(token);
        let token_weight = weight(token_gap, widest);
        mass = wide_add(mass, fixed_point(token_weight));
        surprise += token_weight * token_gap;
    }
    workgroupBarrier();
    sh_mass[lane] = mass;
    sh_surprise[lane] = surprise;
    workgroupBarrier();
    var total = Wide();
    for (var other = 0u; other < WORKGROUP_SIZE; other++) {
        total = wide_add(total, sh_mass[other]);
    }
    return total;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    // A workgroup past the last row repeats it and writes nothing: returning here would leave the
    // barriers in non-uniform control flow.
    let wanted_row = group_number(group, groups);
    row = min(wanted_row, params.rows - 1u);
    let slot = slots[row];
    rule = slot.rule;
    let chunk = (params.vocab + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;
    let start = min(lane * chunk, params.vocab);
    let end = min(start + chunk, params.vocab);

    peak = LOWEST;
    for (var token = start; token < end; token++) {
        if is_drawable(token) {
            peak = max(peak, logit(token));
        }
    }
    sh_peak[lane] = peak;
    if lane == 0u {
        sh_top_p = params.top_p;
    }
    let top_p = workgroupUniformLoad(&sh_top_p);
    for (var other = 0u; other < WORKGROUP_SIZE; other++) {
        peak = max(peak, sh_peak[other]);
    }

    var widest = bitcast<u32>(WIDEST_GAP);
    var total = mass_within(widest, lane, start, end);
    if top_p != WHOLE {
        // The least gap whose tokens hold more than `wanted`, found bit by bit with no sort.
        let wanted = wide_scale(total, top_p);
        widest = 0u;
        for (var bit = 1u << 30u; bit > 0u; bit >>= 1u) {
            let held = mass_within(widest + bit - 1u, lane, start, end);
            widest += select(bit, 0u, wide_less(wanted, held));
        }
        total = mass_within(widest, lane, start, end);
    }
    if wanted_row >= params.rows || lane >= params.draws {
        return;
    }

    var surprise = 0.0;
    for (var other = 0u; other < WORKGROUP_SIZE; other++) {
        surprise += sh_surprise[other];
    }
    let normaliser = (f32(total.y) + f32(total.x) / 4294967296.0) / 256.0;

    for (var draw = lane; draw < params.draws; draw += WORKGROUP_SIZE) {
        var result = Draw(NO_TOKEN, 0.0, 0.0);
        if any(total != Wide()) {
            let noise = random_words(vec4(params.seed, slot.stream + draw, params.step, slot.position));
            let threshold = wide_add(wide_scale(total, noise.x), Wide(wide_scale(total, noise.y).y, 0u));

            var below = Wide();
            var owner = 0u;
            while owner < WORKGROUP_SIZE - 1u && !wide_less(threshold, wide_add(below, sh_mass[owner])) {
                below = wide_add(below, sh_mass[owner]);
                owner++;
            }
            for (var token = owner * chunk; token < params.vocab; token++) {
                let token_weight = weight(gap(token), widest);
                below = wide_add(below, fixed_point(token_weight));
                if wide_less(threshold, below) {
                    result = Draw(i32(token), token_weight / normaliser, log(normaliser) + surprise / normaliser);
                    break;
                }
            }
        }
        draws[row * params.draws + draw] = result;
    }
}
