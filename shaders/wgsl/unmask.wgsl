// Commits the surest draws to their canvases; one workgroup a canvas. Twin: src/unmask.rs

// Must match `Params` in src/unmask.rs.
struct Params {
    canvases: u32,
    length: u32,
    entropy_bound: f32,
    mask_token: i32,
}

// Must match `Offer` in src/unmask.rs.
struct Offer {
    start: u32,
    end: u32,
    at_least: u32,
}

@group(0) @binding(0) var<storage, read_write> canvas: array<i32>;
@group(0) @binding(1) var<storage, read_write> offers: array<Offer>;
@group(0) @binding(2) var<storage, read_write> slots: array<Slot>;
@group(0) @binding(3) var<storage, read_write> draws: array<Draw>;
@group(0) @binding(4) var<storage, read_write> tokens: array<i32>;
@group(0) @binding(5) var<storage, read_write> unmasked: array<i32>;
@group(0) @binding(6) var<storage, read_write> params: Params;

const STEPS_IN_A_NAT = 256.0;

fn rounded(entropy: f32) -> u32 {
    return u32(max(entropy, 0.0) * STEPS_IN_A_NAT + 0.5);
}

fn can_commit(row: u32, slot: u32) -> bool {
    return canvas[row * params.length + slots[slot].position] == params.mask_token && draws[slot].token != NO_TOKEN;
}

fn commits(row: u32, offer: Offer, slot: u32) -> bool {
    let entropy = rounded(draws[slot].entropy);
    var ahead = 0u;
    var spent = 0u;
    for (var other = offer.start; other < offer.end; other++) {
        let rival = rounded(draws[other].entropy);
        if can_commit(row, other) && (rival < entropy || (rival == entropy && other < slot)) {
            ahead++;
            spent += rival;
        }
    }
    return ahead < offer.at_least || spent < rounded(params.entropy_bound);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let row = group_number(group, groups);
    if row >= params.canvases {
        return;
    }
    let offer = offers[row];
    for (var position = lane; position < params.length; position += WORKGROUP_SIZE) {
        var token = canvas[row * params.length + position];
        for (var slot = offer.start; slot < offer.end; slot++) {
            if slots[slot].position == position && can_commit(row, slot) && commits(row, offer, slot) {
                token = tokens[draws[slot].token];
            }
        }
        unmasked[row * params.length + position] = token;
    }
}
