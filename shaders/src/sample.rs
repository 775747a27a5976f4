//! Draws tokens from rows of logits, by inverting the cumulative distribution.
//!
//! Weights are summed as integers, in units of 2^-40 of the likeliest token's, and the draw takes
//! 64 random bits. A single-precision sum or Gumbel noise would lose the tail. Integer sums are also
//! the same in any order, so the GPU's parallel sum agrees with this one.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Exp, MaxNum};

use crate::random::random_words;
use crate::{SMALLEST_JOB, vectorised};

/// The kernel's source.
pub const WGSL: &str = concat!(
    include_str!("../wgsl/grid.wgsl"),
    include_str!("../wgsl/random.wgsl"),
    include_str!("../wgsl/wide.wgsl"),
    include_str!("../wgsl/slot.wgsl"),
    include_str!("../wgsl/sample.wgsl"),
);

/// The token drawn from a row in which nothing may be drawn.
pub const NO_TOKEN: i32 = -1;
/// The `top_p` that keeps every token.
pub const WHOLE: u32 = u32::MAX;

const UNIT: f32 = (1u64 << 40) as f32;
/// Just over `ln(UNIT)`: a token this far behind weighs nothing in fixed point.
const WIDEST_GAP: f32 = 28.0;
/// Gaps are counted into bins, so that only the bin with the nucleus's edge has to be sorted.
const BINS_IN_A_NAT: f32 = 9.0;

/// Shapes and settings of one launch. Must match `Params` in `wgsl/sample.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Params {
    /// Rows of logits.
    pub rows: u32,
    /// Columns in a row.
    pub vocab: u32,
    /// Independent draws from each row; the n-th uses the slot's stream plus n.
    pub draws: u32,
    /// Keys the generator, with the stream, `step` and the position.
    pub seed: u32,
    /// The denoising step.
    pub step: u32,
    /// What the logits are multiplied by.
    pub inverse_temperature: f32,
    /// The share of the mass that the nucleus must hold, in units of 2^-32; or [`WHOLE`].
    pub top_p: u32,
}

/// What a row of logits is for. Must match `Slot` in `wgsl/slot.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Slot {
    /// Canvases with the same stream get the same random numbers.
    pub stream: u32,
    /// Where it stands in its canvas.
    pub position: u32,
    /// Its row of `allowed`.
    pub rule: u32,
}

/// One drawn token. Must match `Draw` in `wgsl/slot.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Draw {
    /// The token's column, or [`NO_TOKEN`].
    pub token: i32,
    /// The probability that it had.
    pub confidence: f32,
    /// The entropy of what it was drawn from, in nats.
    pub entropy: f32,
}

/// Draws `params.draws` tokens from each row. Banned tokens and non-finite logits are never drawn.
///
/// `logits` is `[rows, vocab]`, `allowed` is `[rules, vocab]` and `slots` has one entry a row.
pub fn sample(logits: &[f32], allowed: &[i32], slots: &[Slot], params: Params) -> Vec<Draw> {
    let vocab = params.vocab as usize;
    let rows = logits.par_chunks_exact(vocab).zip(slots).with_min_len(SMALLEST_JOB / vocab);
    let draws = rows.flat_map_iter(|(logits, slot)| {
        let gaps = gaps(logits, &allowed[slot.rule as usize * vocab..][..vocab], params.inverse_temperature);
        let masses = masses(&gaps);
        let widest = if params.top_p == WHOLE { WIDEST_GAP } else { nucleus(&gaps, &masses, params.top_p) };
        let distribution = Distribution::new(&gaps, masses, widest);
        (0..params.draws).map(move |draw| {
            let key = [params.seed, slot.stream.wrapping_add(draw), params.step, slot.position];
            distribution.draw(random_words(key))
        })
    });
    draws.collect()
}

/// How far each token is behind the likeliest, in nats.
fn gaps(logits: &[f32], allowed: &[i32], inverse_temperature: f32) -> Vec<f32> {
    let mut gaps = logits.to_vec();
    vectorised(
        #[inline(always)]
        || {
            for (logit, &allowed) in gaps.iter_mut().zip(allowed) {
                *logit = if allowed != 0 && logit.is_finite() { *logit } else { f32::NEG_INFINITY };
            }
            let peak = MaxNum::new(&gaps).dispatch().max(f32::MIN);
            gaps.iter_mut().for_each(|it| *it = ((peak - *it) * inverse_temperature).min(WIDEST_GAP));
        },
    );
    gaps
}

fn masses(gaps: &[f32]) -> Vec<u64> {
    let mut weights: Vec<f32> = gaps.iter().map(|gap| -gap).collect();
    Exp {}.map_mut(&mut weights);
    // At `WIDEST_GAP` this is zero. A signed conversion is one instruction.
    weights.iter().map(|weight| (weight * UNIT) as i64 as u64).collect()
}

/// floor(total * fraction / 2^32)
fn share(total: u64, fraction: u32) -> u64 {
    ((u128::from(total) * u128::from(fraction)) >> 32) as u64
}

/// The least gap within which the tokens hold more than `top_p` of the mass. Ties stay together.
fn nucleus(gaps: &[f32], masses: &[u64], top_p: u32) -> f32 {
    let (bin, mut bins) = (|gap: f32| (gap * BINS_IN_A_NAT) as u8, [0; 256]);
    let tokens = || gaps.iter().copied().zip(masses.iter().copied());
    tokens().for_each(|(gap, mass)| bins[usize::from(bin(gap))] += mass);
    let mut wanted = share(bins.iter().sum(), top_p);
    let mut is_past = |mass: u64| wanted.checked_sub(mass).map(|left| wanted = left).is_none();
    let edge = bins.into_iter().position(&mut is_past);
    let mut near: Vec<(f32, u64)> = tokens().filter(|&(gap, _)| Some(bin(gap).into()) == edge).collect();
    near.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    near.into_iter().find(|&(_, mass)| is_past(mass)).map_or(WIDEST_GAP, |(gap, _)| gap)
}

struct Distribution {
    cumulative: Vec<u64>,
    total: u64,
    entropy: f32,
}

impl Distribution {
    fn new(gaps: &[f32], mut masses: Vec<u64>, widest: f32) -> Self {
        let (mut total, mut surprise) = (0, 0.0);
        for (mass, &gap) in masses.iter_mut().zip(gaps) {
            if gap <= widest {
                total += *mass;
                surprise += *mass as i64 as f32 / UNIT * gap;
            }
            *mass = total;
        }
        let normaliser = total as f32 / UNIT;
        Self { cumulative: masses, total, entropy: normaliser.ln() + surprise / normaliser }
    }

    fn draw(&self, [high, low, ..]: [u32; 4]) -> Draw {
        if self.total == 0 {
            return Draw { token: NO_TOKEN, confidence: 0.0, entropy: 0.0 };
        }
        let threshold = share(self.total, high) + (share(self.total, low) >> 32);
        let token = self.cumulative.partition_point(|&mass| mass <= threshold);
        let below = token.checked_sub(1).map_or(0, |previous| self.cumulative[previous]);
        let confidence = (self.cumulative[token] - below) as f32 / self.total as f32;
        Draw { token: token as i32, confidence, entropy: self.entropy }
    }
}
