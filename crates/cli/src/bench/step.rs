//! The sampling and unmasking step alone, by our kernels and by burn's tensor operations.
//!
//! Those have no sort on the device, so both draw from the whole distribution and fill every slot.

use anyhow::{Result, ensure};
use burn::tensor::activation::softmax;
use burn::tensor::{Device, Distribution, IndexingUpdateOp, Int, Tensor};
use forespeak_nn::kernels::{Commit, Offer, Sampling, Slot, sample, unmask};
use forespeak_nn::{read_back, tensor};
use pollster::block_on;

/// Steps between two reads, as in a draft, so that the wait for the device is not what is timed.
const STEPS: usize = 32;
const MASK: i32 = -1;
const TEMPERATURE: f32 = 0.8;

type Run<'a> = &'a mut dyn FnMut() -> Result<Option<usize>>;

/// `filled` masks at the start of each canvas get their tokens from `vocab`.
pub(super) fn run(
    [batch, length, filled, vocab]: [usize; 4],
    device: &Device,
    time: impl Fn(&str, Run) -> Result<()>,
) -> Result<()> {
    let rows = batch * filled;
    let canvas: Tensor<2, Int> = tensor(vec![MASK; batch * length], [batch, length], device);
    let (tokens, allowed): (Tensor<1, Int>, Tensor<2, Int>) =
        (tensor(0..vocab as i32, [vocab], device), tensor(vec![1; vocab], [1, vocab], device));
    let slot = |row: usize| Slot { stream: (row / filled) as u32, position: (row % filled) as u32, rule: 0 };
    let offer = |at: usize| Offer {
        start: (at * filled) as u32,
        end: ((at + 1) * filled) as u32,
        at_least: filled as u32,
    };
    let (slots, offers) = (Vec::from_iter((0..rows).map(slot)), Vec::from_iter((0..batch).map(offer)));
    let by_kernels = |logits: Tensor<2>, step| {
        let draws = sample(
            logits,
            allowed.clone(),
            &slots,
            Sampling { temperature: TEMPERATURE, ..Sampling::plain(0, step) },
        );
        let commit = Commit { offers: &offers, tokens: tokens.clone(), entropy_bound: 0.0, mask_token: MASK };
        unmask(canvas.clone(), draws, commit)
    };

    let bans: Tensor<2> = tensor(vec![0.0_f32; vocab], [1, vocab], device);
    let places: Tensor<2, Int> = tensor(slots.iter().map(|it| it.position as i32), [batch, filled], device);
    let by_tensors = |logits: Tensor<2>, _| {
        let chances = softmax(logits / TEMPERATURE + bans.clone(), 1);
        let _entropy = (chances.clone() * chances.clone().clamp_min(1e-30).log()).sum_dim(1);
        // An exponential race, which is much quicker here than a cumulative sum.
        let clocks = -Tensor::random([rows, vocab], Distribution::Uniform(1e-10, 1.0), device).log();
        let drawn = tokens.clone().select(0, (chances / clocks).argmax(1).reshape([rows]));
        canvas.clone().scatter(
            1,
            places.clone(),
            drawn.reshape([batch, filled]) - MASK,
            IndexingUpdateOp::Add,
        )
    };

    let logits = |peak: f32| -> Tensor<2> {
        let logit = |at: usize| {
            (at * 7919 % 1000) as f32 / 100.0 + if at % vocab == at / vocab * 31 % vocab { peak } else { 0.0 }
        };
        tensor((0..rows * vocab).map(logit), [rows, vocab], device)
    };
    let ways: [(&str, &dyn Fn(_, _) -> _); 2] =
        [("kernels", &by_kernels), ("tensor operations", &by_tensors)];
    let sure = ways.map(|(_, way)| block_on(read_back::<i32, 2, _>(way(logits(100.0), 0))).ok());
    ensure!(sure[0].is_some() && sure[0] == sure[1], "the two steps disagree, so neither was timed");
    let logits = logits(0.0);
    for (name, way) in ways {
        time(&format!("{STEPS} steps by {name}"), &mut || {
            let last =
                (0..STEPS).map(|step| way(logits.clone(), step)).reduce(|_, it| it).expect("there are steps");
            Ok(block_on(read_back::<i32, 2, _>(last)).map(|_| None)?)
        })?;
    }
    Ok(())
}
