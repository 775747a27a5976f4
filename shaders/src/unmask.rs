//! Commits the surest draws to their canvases, leaving pinned positions alone.
//!
//! Slots are ranked by entropy, which does not depend on what was drawn, so the choice favours no
//! token. This is the entropy-bounded rule of Ben-Hamu et al. (2025).

use bytemuck::{Pod, Zeroable};

use crate::sample::{Draw, NO_TOKEN, Slot};

/// The kernel's source.
pub const WGSL: &str = concat!(
    include_str!("../wgsl/grid.wgsl"),
    include_str!("../wgsl/slot.wgsl"),
    include_str!("../wgsl/unmask.wgsl")
);

/// Entropies are rounded, so that they add up alike in any order.
const STEPS_IN_A_NAT: f32 = 256.0;

/// Shapes and settings of one launch. Must match `Params` in `wgsl/unmask.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Params {
    /// Canvases in the batch.
    pub canvases: u32,
    /// Positions in a canvas.
    pub length: u32,
    /// A draw is committed while those before it hold less entropy than this, in nats.
    pub entropy_bound: f32,
    /// The token that marks an open position.
    pub mask_token: i32,
}

/// The slots that one canvas may commit. Must match `Offer` in `wgsl/unmask.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Offer {
    /// Its first slot.
    pub start: u32,
    /// The one after its last.
    pub end: u32,
    /// How many are committed whatever their entropy.
    pub at_least: u32,
}

/// The canvases with their surest draws filled in; among equals, those offered first.
///
/// `canvas` is `[canvases, length]`, `offers` has one entry a canvas, `draws` has one a slot, and
/// `tokens` has the token of each column of the logits.
pub fn unmask(
    canvas: &[i32],
    offers: &[Offer],
    slots: &[Slot],
    draws: &[Draw],
    tokens: &[i32],
    params: Params,
) -> Vec<i32> {
    let rounded = |entropy: f32| (entropy.max(0.0) * STEPS_IN_A_NAT + 0.5) as u32;
    let mut unmasked = canvas.to_vec();
    for (row, offer) in unmasked.chunks_exact_mut(params.length as usize).zip(offers) {
        let mut open: Vec<(usize, Draw)> = (offer.start as usize..offer.end as usize)
            .map(|slot| (slots[slot].position as usize, draws[slot]))
            .filter(|&(position, draw)| row[position] == params.mask_token && draw.token != NO_TOKEN)
            .collect();
        open.sort_by_key(|(_, draw)| rounded(draw.entropy));
        let mut spent = 0;
        for ((position, draw), ahead) in open.into_iter().zip(0..) {
            if ahead < offer.at_least || spent < rounded(params.entropy_bound) {
                row[position] = tokens[draw.token as usize];
            }
            spent += rounded(draw.entropy);
        }
    }
    unmasked
}
