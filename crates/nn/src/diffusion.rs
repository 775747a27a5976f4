//! The denoising loop for outlines. Nothing in it is read back: the canvas stays on the device.

use std::ops::Range;

use burn::tensor::{Int, Tensor};

use crate::kernels::{Commit, Offer, Sampling, Slot, sample, unmask};

/// A batch of canvases and the rules for filling them.
pub struct Diffusion {
    /// `[batch, length]`. Whatever is not `mask_token` is pinned.
    pub canvas: Tensor<2, Int>,
    /// `[length, vocab]`, zero where a token is banned.
    pub allowed: Tensor<2, Int>,
    /// One a canvas. Canvases with the same stream get the same random numbers.
    pub streams: Vec<u32>,
    /// The token that marks an open position.
    pub mask_token: i32,
    /// Keys the generator.
    pub seed: u32,
}

impl Diffusion {
    /// Unmasks `positions` from first to last. `logits` is given the canvas up to each, and returns
    /// `[batch, vocab]` for that last position.
    ///
    /// What is pinned later on then has no pull on what is drawn earlier, so the other side does not
    /// oblige a move that we have yet to make.
    pub fn in_time_order(
        self,
        positions: Range<usize>,
        logits: impl Fn(Tensor<2, Int>) -> Tensor<2>,
    ) -> Tensor<2, Int> {
        let Self { canvas, allowed, streams, mask_token, seed } = self;
        let tokens = Tensor::arange(0..allowed.dims()[1] as i64, &canvas.device());
        let offers: Vec<Offer> =
            (0..streams.len() as u32).map(|start| Offer { start, end: start + 1, at_least: 1 }).collect();
        positions.enumerate().fold(canvas, |canvas, (step, position)| {
            let slot = |&stream| Slot { stream, position: position as u32, rule: position as u32 };
            let slots: Vec<Slot> = streams.iter().map(slot).collect();
            let logits = logits(canvas.clone().narrow(1, 0, position + 1));
            let draws = sample(logits, allowed.clone(), &slots, Sampling::plain(seed, step));
            unmask(
                canvas,
                draws,
                Commit { offers: &offers, tokens: tokens.clone(), entropy_bound: 0.0, mask_token },
            )
        })
    }
}
