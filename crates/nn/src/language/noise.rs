//! Absorbing diffusion with log-linear noise: its schedule, its two losses and its reverse step.
//!
//! At time `t` a token is masked with probability `0.999 t`. Score entropy is from Lou, Meng and
//! Ermon (2024). A model with no time input reduces it to cross-entropy on the masked tokens.

use burn::tensor::activation::log_softmax;
use burn::tensor::{Int, Tensor};

use crate::tensor;

/// The share of the tokens that are masked at time 1.
pub const MASKED_AT_END: f32 = 0.999;

/// The total noise at time `t`.
pub fn sigma(t: f32) -> f32 {
    -(-MASKED_AT_END * t).ln_1p()
}

/// The derivative of [`sigma`].
pub fn rate(t: f32) -> f32 {
    MASKED_AT_END / (1.0 - MASKED_AT_END * t)
}

fn column(values: impl ExactSizeIterator<Item = f32>, like: &Tensor<2>) -> Tensor<2> {
    let rows = values.len();
    tensor(values, [rows, 1], &like.device())
}

fn of_truth(values: Tensor<2>, truth: &[i32]) -> Tensor<2> {
    let columns = tensor::<2, Int, _>(truth.to_vec(), [truth.len(), 1], &values.device());
    values.gather(1, columns)
}

/// The cross-entropy of each masked row, as `[rows, 1]`. `truth` has each row's right column.
pub fn cross_entropy(logits: Tensor<2>, truth: &[i32]) -> Tensor<2> {
    -of_truth(log_softmax(logits, 1), truth)
}

/// The score entropy of each masked row at its time, as `[rows, 1]`, before it is weighted by
/// [`rate`]. `log_scores` has no column for the mask.
pub fn score_entropy(log_scores: Tensor<2>, truth: &[i32], times: &[f32]) -> Tensor<2> {
    let ratios = || times.iter().map(|&t| sigma(t).exp_m1().recip());
    let (ratio, constant) =
        (column(ratios(), &log_scores), column(ratios().map(|r| r * (r.ln() - 1.0)), &log_scores));
    log_scores.clone().exp().sum_dim(1) - ratio * of_truth(log_scores, truth) + constant
}

/// The weight with which a mask turns into each token between `t` and `t - dt`. What a row lacks
/// of 1 is the chance that it stays. Under this noise the analytic and Euler steps are the same.
pub fn step_weights(log_scores: Tensor<2>, t: f32, dt: f32) -> Tensor<2> {
    log_scores.exp() * (dt * rate(t))
}
