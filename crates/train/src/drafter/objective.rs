//! Masking, and the loss that bounds a canvas's negative log-likelihood.
//!
//! With no time input: mask `k` of the `n` positions, `k` uniform, and weight their cross-entropy by
//! `n / k`. With one: mask each with probability `0.999 t`, and weight its score entropy by `sigma'(t)`.

use burn::tensor::Tensor;
use forespeak::draft::Canvas;
use forespeak_dialogue::Random;
use forespeak_nn::language::{Batch, LanguageModel, noise};
use forespeak_nn::{join, tensor};
use rand::RngExt;
use rand::seq::SliceRandom;

/// SEDD's earliest time.
const EARLIEST: f32 = 1e-3;

/// A canvas with some of its positions masked.
pub(crate) struct Noised<'a> {
    pub(crate) canvas: &'a Canvas,
    pub(crate) masked: Vec<usize>,
    /// The positions that could have been.
    pub(crate) maskable: usize,
    time: f32,
    weight: f32,
}

impl<'a> Noised<'a> {
    /// Masks about the share `time` of `maskable`.
    pub(crate) fn new(
        canvas: &'a Canvas,
        maskable: Vec<usize>,
        time: f32,
        is_timed: bool,
        random: &mut Random,
    ) -> Self {
        let (count, mut masked) = (maskable.len(), maskable);
        let time = if is_timed { EARLIEST + (1.0 - EARLIEST) * time } else { time };
        let weight = if is_timed {
            masked.retain(|_| random.random::<f32>() < noise::MASKED_AT_END * time);
            noise::rate(time)
        } else {
            masked.shuffle(random);
            masked.truncate((time * count as f32) as usize + 1);
            count as f32 / masked.len().max(1) as f32
        };
        Self { canvas, masked, maskable: count, time, weight }
    }
}

/// A model and the tokens of its columns.
pub(crate) struct Objective<'a> {
    pub(crate) model: &'a LanguageModel,
    pub(crate) vocabulary: &'a [i32],
    pub(crate) mask: i32,
}

impl Objective<'_> {
    /// The weighted loss of each masked position, canvas after canvas; none if nothing is masked.
    pub(crate) fn losses(&self, batch: &[Noised]) -> Option<Tensor<1>> {
        let (mut inputs, mut rows, mut truth, mut times, mut weights) =
            (vec![], vec![], vec![], vec![], vec![]);
        for (index, noised) in batch.iter().enumerate() {
            let mut tokens = noised.canvas.tokens.clone();
            for &position in &noised.masked {
                let column =
                    self.vocabulary.binary_search(&tokens[position]).expect("only known tokens are masked");
                tokens[position] = self.mask;
                rows.push((index, position));
                truth.push(column as i32);
                times.push(noised.time);
                weights.push(noised.weight);
            }
            inputs.push(tokens);
        }
        if rows.is_empty() {
            return None;
        }
        let (device, inputs) = (&self.model.device(), inputs.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let sigmas = batch.iter().map(|noised| noise::sigma(noised.time)).collect();
        let states = self.model.states(Batch::new(&inputs, sigmas, device), &rows);
        let losses = self.model.logits(&states).map(|(lot, logits)| {
            if self.model.is_timed() {
                noise::score_entropy(logits, &truth[lot.clone()], &times[lot])
            } else {
                noise::cross_entropy(logits, &truth[lot])
            }
        });
        Some(join(losses.collect(), 0).reshape([rows.len()]) * tensor(weights, [rows.len()], device))
    }
}
