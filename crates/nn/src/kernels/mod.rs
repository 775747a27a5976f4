//! The kernels as operations on burn tensors.
//!
//! On wgpu the WGSL runs on the tensors' own buffers; on the CPU its twin does. Tensors cross the
//! boundary flat, so that no kernel has to know a backend's strides.

pub mod checks;
mod cpu;
#[cfg(feature = "gpu")]
mod gpu;
pub(crate) mod layers;

use burn::backend::tensor::{FloatTensor, IntTensor};
use burn::backend::{Backend, Dispatch, backend_extension};
use burn::tensor::{Device, Int, Tensor};
use bytemuck::Pod;
use forespeak_shaders::{attend, linear, norm, rotate, sample, unmask};

pub use forespeak_shaders::sample::{Draw, NO_TOKEN, Slot};
pub use forespeak_shaders::unmask::Offer;

use crate::{Error, read_back, tensor};

#[backend_extension(Cube: cfg(feature = "gpu"), Flex)]
trait Kernels: Backend {
    fn sample(
        logits: FloatTensor<Self>,
        allowed: IntTensor<Self>,
        slots: IntTensor<Self>,
        params: sample::Params,
    ) -> IntTensor<Self>;

    fn unmask(
        canvas: IntTensor<Self>,
        offers: IntTensor<Self>,
        slots: IntTensor<Self>,
        draws: IntTensor<Self>,
        tokens: IntTensor<Self>,
        params: unmask::Params,
    ) -> IntTensor<Self>;

    fn linear(
        input: FloatTensor<Self>,
        weight: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        factors: FloatTensor<Self>,
        residual: FloatTensor<Self>,
        params: linear::Params,
    ) -> FloatTensor<Self>;

    fn norm(
        input: FloatTensor<Self>,
        gain: FloatTensor<Self>,
        shift: FloatTensor<Self>,
        modulation: FloatTensor<Self>,
        params: norm::Params,
    ) -> FloatTensor<Self>;

    fn rotate(
        input: FloatTensor<Self>,
        cosines: FloatTensor<Self>,
        sines: FloatTensor<Self>,
        params: rotate::Params,
    ) -> FloatTensor<Self>;

    fn attend(
        query: FloatTensor<Self>,
        key: FloatTensor<Self>,
        value: FloatTensor<Self>,
        lengths: IntTensor<Self>,
        params: attend::Params,
    ) -> FloatTensor<Self>;
}

/// How to draw from logits.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    /// Keys the generator.
    pub seed: u32,
    /// The denoising step.
    pub step: usize,
    /// Independent draws at each slot.
    pub draws: usize,
    /// What the logits are divided by; above zero.
    pub temperature: f32,
    /// Only the likeliest tokens that hold this share of the probability are drawn.
    pub top_p: f32,
}

impl Sampling {
    /// One draw a slot from the logits as they are.
    pub fn plain(seed: u32, step: usize) -> Self {
        Self { seed, step, draws: 1, temperature: 1.0, top_p: 1.0 }
    }
}

/// Draws that are still on the device.
pub struct Draws {
    words: Tensor<1, Int>,
    slots: Tensor<1, Int>,
}

impl Draws {
    /// Copies the draws to the host, ordered by slot and draw.
    pub async fn read(self) -> Result<Vec<Draw>, Error> {
        Ok(bytemuck::cast_slice(&read_back::<i32, 1, _>(self.words).await?).to_vec())
    }

    /// The draws of several launches, one after another.
    pub fn join(parts: impl IntoIterator<Item = Self>) -> Self {
        let (words, slots) = parts.into_iter().map(|part| (part.words, part.slots)).unzip();
        Self { words: crate::join(words, 0), slots: crate::join(slots, 0) }
    }
}

/// Draws tokens. A draw depends on the seed, the step and its slot, and not on the rest of the batch.
///
/// # Shapes
///
/// - `logits`: `[slots.len(), vocab]`
/// - `allowed`: `[rules, vocab]`, zero where a token is banned
pub fn sample(logits: Tensor<2>, allowed: Tensor<2, Int>, slots: &[Slot], sampling: Sampling) -> Draws {
    let [rules, vocab] = allowed.dims();
    assert_eq!(logits.dims(), [slots.len(), vocab]);
    assert!(slots.iter().all(|slot| (slot.rule as usize) < rules));
    let params = sample::Params {
        rows: slots.len() as u32,
        vocab: vocab as u32,
        draws: sampling.draws as u32,
        seed: sampling.seed,
        step: sampling.step as u32,
        inverse_temperature: sampling.temperature.recip(),
        top_p: (f64::from(sampling.top_p) * f64::from(sample::WHOLE)) as u32,
    };
    let slots = words(slots, &logits.device());
    let words = Dispatch::sample(
        logits.flatten::<1>(0, 1).into_dispatch(),
        allowed.flatten::<1>(0, 1).into_dispatch(),
        slots.clone().into_dispatch(),
        params,
    );
    Draws { words: Tensor::from_dispatch(words), slots }
}

/// How draws are committed.
pub struct Commit<'a> {
    /// Each canvas's slots.
    pub offers: &'a [Offer],
    /// The token of each column of the logits.
    pub tokens: Tensor<1, Int>,
    /// Beyond an offer's least, draws are committed until their entropies add up to this.
    pub entropy_bound: f32,
    /// The token that marks an open position.
    pub mask_token: i32,
}

/// Fills masks in each canvas with the surest of `draws`, which hold one draw a slot.
pub fn unmask(canvas: Tensor<2, Int>, draws: Draws, commit: Commit) -> Tensor<2, Int> {
    let Commit { offers, tokens, entropy_bound, mask_token } = commit;
    let [canvases, length] = canvas.dims();
    assert_eq!((offers.len(), draws.words.dims()), (canvases, draws.slots.dims()));
    let params =
        unmask::Params { canvases: canvases as u32, length: length as u32, entropy_bound, mask_token };
    let offers = words(offers, &canvas.device());
    let [canvas, offers, slots, draws, tokens] =
        [canvas.flatten(0, 1), offers, draws.slots, draws.words, tokens].map(Tensor::into_dispatch);
    let unmasked = Dispatch::unmask(canvas, offers, slots, draws, tokens, params);
    Tensor::<1, Int>::from_dispatch(unmasked).reshape([canvases, length])
}

fn words(structs: &[impl Pod], device: &Device) -> Tensor<1, Int> {
    let words: &[i32] = bytemuck::cast_slice(structs);
    tensor(words.to_vec(), [words.len()], device)
}
