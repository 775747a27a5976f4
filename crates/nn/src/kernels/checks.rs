//! Checks of the kernels on a device, for `forespeak doctor`, the page and the tests.
//!
//! A shader that fails to compile can leave its output as zeros without an error, so a kernel is
//! trusted only once it has matched its twin.

use burn::tensor::{Device, Int, Tensor};
use forespeak_shaders::random::random_words;
use serde::Serialize;

use super::layers::{self, Tail, Vectors, Weight};
use super::{Commit, Draw, Draws, Offer, Sampling, Slot, sample, unmask};
use crate::transformer::Activation;
use crate::{Error, read_back, tensor};

const MASK: i32 = 1 << 20;
const SAMPLING: Sampling = Sampling { seed: 7, step: 3, draws: 1, temperature: 0.8, top_p: 1.0 };

/// The result of one check.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// What was checked.
    pub name: &'static str,
    /// Whether it held.
    pub passed: bool,
    /// What was measured.
    pub detail: String,
}

/// Runs every kernel check on `device`.
pub async fn run(device: &Device) -> Result<Vec<Check>, Error> {
    Ok(vec![
        sample_matches_twin("sample matches its twin", 1.0, device).await?,
        sample_matches_twin("top-p matches its twin", 0.7, device).await?,
        unmask_matches_twin(device).await?,
        layers_match_twins(device).await?,
        chi_square(device).await?,
        tail(device).await?,
    ])
}

/// Sizes that are no multiple of the workgroup, with banned tokens and one wholly banned position.
const SHAPE: [usize; 3] = [5, 71, 131];

fn awkward_draws(top_p: f32, device: &Device) -> Draws {
    let [canvases, width, vocab] = SHAPE;
    let noise = |index: usize| random_words([index as u32, 0, 0, 0])[0];
    let logit = |index| match noise(index) % 97 {
        0 => f32::NEG_INFINITY,
        1 => f32::NAN,
        _ => (noise(index) >> 20) as f32 / 400.0 - 5.0,
    };
    let logits: Vec<f32> = (0..canvases * width * vocab).map(logit).collect();
    let allowed: Vec<i32> =
        (0..width * vocab).map(|index| i32::from(index >= vocab && index % 5 != 0)).collect();
    let slot = |row| Slot {
        stream: (row / width) as u32,
        position: (2 + row % width) as u32,
        rule: (row % width) as u32,
    };
    let slots: Vec<Slot> = (0..canvases * width).map(slot).collect();
    sample(
        tensor(logits, [slots.len(), vocab], device),
        tensor(allowed, [width, vocab], device),
        &slots,
        Sampling { top_p, ..SAMPLING },
    )
}

async fn sample_matches_twin(name: &'static str, top_p: f32, device: &Device) -> Result<Check, Error> {
    let found = awkward_draws(top_p, device).read().await?;
    let expected = awkward_draws(top_p, &Device::flex()).read().await?;
    let agree = |(a, b): &(&Draw, &Draw)| {
        a.token == b.token
            && (a.confidence - b.confidence).abs() < 1e-4
            && (a.entropy - b.entropy).abs() < 1e-3
    };
    let agreeing = found.iter().zip(&expected).filter(agree).count();
    Ok(Check {
        name,
        passed: agreeing == expected.len(),
        detail: format!("{agreeing} of {} draws", expected.len()),
    })
}

async fn unmask_matches_twin(device: &Device) -> Result<Check, Error> {
    let unmasked = |device: &Device| {
        let (canvases, length) = (SHAPE[0], SHAPE[1] + 6);
        // The first canvas has no mask; the others have pinned positions among theirs.
        let token = |index| if index < length || index % 3 == 0 { 9 } else { MASK };
        let tokens: Vec<i32> = (0..canvases * length).map(token).collect();
        let canvas = tensor(tokens, [canvases, length], device);
        let offer = |canvas| Offer {
            start: canvas * SHAPE[1] as u32,
            end: (canvas + 1) * SHAPE[1] as u32,
            at_least: 4 * canvas,
        };
        let commit = Commit {
            offers: &(0..canvases as u32).map(offer).collect::<Vec<_>>(),
            tokens: Tensor::arange(100..100 + SHAPE[2] as i64, device),
            entropy_bound: 20.0,
            mask_token: MASK,
        };
        read_back::<i32, 2, Int>(unmask(canvas, awkward_draws(1.0, device), commit))
    };
    let (found, expected) = (unmasked(device).await?, unmasked(&Device::flex()).await?);
    let agreeing = found.iter().zip(&expected).filter(|(a, b)| a == b).count();
    Ok(Check {
        name: "unmask matches its twin",
        passed: agreeing == expected.len(),
        detail: format!("{agreeing} of {} positions", expected.len()),
    })
}

/// Every layer kernel with every option, one after another, at sizes that fill no tile.
fn through_layers(device: &Device) -> Tensor<3> {
    const WIDTH: usize = 72;
    fn noise<const D: usize>(key: u32, shape: [usize; D], device: &Device) -> Tensor<D> {
        let value =
            |at: usize| (random_words([at as u32, key, 0, 0])[0] >> 8) as f32 / (1 << 23) as f32 - 1.0;
        tensor((0..shape.iter().product()).map(value), shape, device)
    }
    let vectors = |start| Some(Vectors { values: noise(1, [2, 1, 3 * WIDTH], device), start });
    let mut hidden = noise(0, [2, 19, WIDTH], device);
    for (activation, key) in
        [Activation::Relu, Activation::Gelu, Activation::GeluTanh, Activation::Silu].into_iter().zip(2..)
    {
        let (is_even, weight, bias) =
            (key % 2 == 0, noise(key, [WIDTH, WIDTH], device), noise(key, [WIDTH], device));
        let weight = if is_even { Weight::ByInput(weight) } else { Weight::ByOutput(weight) };
        let tail =
            Tail { activation: Some(activation), factor: vectors(2 * WIDTH), residual: Some(hidden.clone()) };
        let fed = layers::linear(hidden.clone() * 0.3, weight, is_even.then(|| bias.clone()), tail);
        let value = layers::norm(
            fed,
            (bias, is_even.then(|| noise(7, [WIDTH], device))),
            (1e-5, is_even),
            vectors(0),
        );
        let key = layers::rotate(value.clone(), [8, 9].map(|key| noise(key, [1, 19, 1, 24], device)));
        let attended = layers::attend([hidden, key, value.clone()], 3, Some(&[19, 11]), is_even.then_some(4));
        hidden = (attended + value) * 0.5;
    }
    hidden
}

async fn layers_match_twins(device: &Device) -> Result<Check, Error> {
    let found: Vec<f32> = read_back(through_layers(device)).await?;
    let expected: Vec<f32> = read_back(through_layers(&Device::flex())).await?;
    let differences = found.iter().zip(expected).map(|(a, b)| (a - b).abs());
    let error = differences.max_by(f32::total_cmp).unwrap_or(f32::NAN);
    Ok(Check {
        name: "the layers match their twins",
        passed: error < 1e-3,
        detail: format!("largest difference {error:.1e}"),
    })
}

/// Tokens drawn from one row of logits, `draws` in each of `launches`.
async fn draw_many(
    logits: &[f32],
    launches: usize,
    draws: usize,
    device: &Device,
) -> Result<Vec<i32>, Error> {
    let row: Tensor<2> = tensor(logits.to_vec(), [1, logits.len()], device);
    let allowed = Tensor::ones([1, logits.len()], device);
    let mut tokens = Vec::new();
    for step in 0..launches {
        let sampling = Sampling { step, draws, temperature: 1.0, ..SAMPLING };
        let drawn =
            sample(row.clone(), allowed.clone(), &[Slot { stream: 0, position: 2, rule: 0 }], sampling);
        tokens.extend(drawn.read().await?.iter().map(|draw| draw.token));
    }
    Ok(tokens)
}

async fn chi_square(device: &Device) -> Result<Check, Error> {
    /// The 0.1% and 99.9% points of chi-square with 100 degrees of freedom.
    const PLAUSIBLE: std::ops::Range<f64> = 61.9..149.4;
    let logits: Vec<f32> = (0..101).map(|token| (token * 37 % 101) as f32 / 25.0).collect();
    let tokens = draw_many(&logits, 10, 10_000, device).await?;
    let normaliser: f64 = logits.iter().map(|&logit| f64::from(logit).exp()).sum();
    let term = |(&logit, token): (&f32, i32)| {
        let expected = tokens.len() as f64 * f64::from(logit).exp() / normaliser;
        let seen = tokens.iter().filter(|&&drawn| drawn == token).count() as f64;
        (seen - expected).powi(2) / expected
    };
    let statistic: f64 = logits.iter().zip(0..).map(term).sum();
    Ok(Check {
        name: "draws follow the distribution",
        passed: PLAUSIBLE.contains(&statistic),
        detail: format!("chi-square {statistic:.1} on 100 degrees of freedom"),
    })
}

/// One likely token and 262,144 that are 20.5 nats behind. Single-precision Gumbel noise never
/// draws one of those.
async fn tail(device: &Device) -> Result<Check, Error> {
    /// Holds 99.9% of a Poisson distribution with mean 32.8.
    const PLAUSIBLE: std::ops::RangeInclusive<usize> = 16..=53;
    let mut logits = vec![-20.5; 262_145];
    logits[0] = 0.0;
    let tokens = draw_many(&logits, 20, 5_000, device).await?;
    let hits = tokens.iter().filter(|&&token| token > 0).count();
    Ok(Check {
        name: "draws reach the tail",
        passed: PLAUSIBLE.contains(&hits),
        detail: format!("{hits} of 100,000 draws, 32.8 expected"),
    })
}
