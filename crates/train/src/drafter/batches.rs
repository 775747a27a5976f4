//! Batches of canvases of about one length, and their masks.

use forespeak::draft::{Canvas, Cell};
use forespeak_dialogue::Random;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::objective::Noised;

/// Canvases whose lengths round up to the same multiple of this may share a batch.
const BUCKET: usize = 16;
/// Below this share of masks, one token's weight would swamp its batch.
const LEAST_MASKED: f32 = 0.05;
/// One canvas in this many has a clean history, as in replanning.
const WITH_HISTORY: u32 = 4;

/// One epoch's batches, in random order. `most` gives the canvases in a batch of a length. Every
/// epoch has as many.
pub(crate) fn epoch<'a>(
    canvases: &'a [Canvas],
    most: impl Fn(usize) -> usize,
    random: &mut Random,
) -> Vec<Vec<&'a Canvas>> {
    let bucket = |canvas: &Canvas| canvas.tokens.len().next_multiple_of(BUCKET);
    let mut order: Vec<&Canvas> = canvases.iter().collect();
    order.shuffle(random);
    order.sort_by_key(|canvas| bucket(canvas));
    let buckets = order.chunk_by(|a, b| bucket(a) == bucket(b));
    let mut batches: Vec<_> =
        buckets.flat_map(|alike| alike.chunks(most(bucket(alike[0])).max(1)).map(Vec::from)).collect();
    batches.shuffle(random);
    batches
}

/// Masks a batch's words and tags, at times spread evenly over it.
pub(super) fn noised<'a>(batch: &[&'a Canvas], is_timed: bool, random: &mut Random) -> Vec<Noised<'a>> {
    let (offset, least) = (random.random::<f32>(), if is_timed { 0.0 } else { LEAST_MASKED });
    let noise = |(index, &canvas): (usize, &&'a Canvas)| {
        let cells = &canvas.cells;
        let turn_ends: Vec<usize> = (1..cells.len() - 1)
            .filter(|&at| cells[at - 1] == Cell::Said && cells[at] == Cell::Frame)
            .collect();
        let has_history = !turn_ends.is_empty() && random.random_ratio(1, WITH_HISTORY);
        let start = if has_history { turn_ends[random.random_range(0..turn_ends.len())] } else { 0 };
        let maskable = (start..cells.len()).filter(|&at| cells[at] != Cell::Frame).collect();
        let time = least + (1.0 - least) * (index as f32 + offset) / batch.len() as f32;
        Noised::new(canvas, maskable, time, is_timed, random)
    };
    batch.iter().enumerate().map(noise).collect()
}
