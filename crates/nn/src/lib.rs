//! Forespeak's networks, and what they run on: devices, kernel launches and bundles.

pub mod bundle;
pub mod denoiser;
pub mod device;
pub mod diffusion;
pub mod kernels;
pub mod language;
pub mod qnet;
pub mod tpnet;
pub mod transformer;
pub mod weights;

use burn::tensor::kind::Basic;
use burn::tensor::{Device, Element, Tensor, TensorData};

/// Why a model could not be loaded or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No adapter could be opened.
    #[error("no usable GPU adapter: {0}")]
    NoAdapter(String),
    /// The device failed while computing.
    #[error("the device failed: {0}")]
    Device(String),
    /// A bundle is incomplete, damaged or from a later release.
    #[error("bad model bundle: {0}")]
    Bundle(String),
    /// A checkpoint is truncated, does not match its configuration, or is of a kind that is not supported.
    #[error("bad checkpoint: {0}")]
    Checkpoint(String),
    /// A model could not be fetched.
    #[error("cannot download {0}")]
    Download(String),
}

impl Error {
    /// Whether the fault is in files that the caller gave.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Bundle(_) | Self::Checkpoint(_))
    }
}

/// The most bytes in one tensor: WebGPU's default limit on a binding.
pub const BINDING_BYTES: usize = 128 << 20;

/// Concatenates tensors. A single one is not copied.
pub fn join<const D: usize, K: Basic>(mut parts: Vec<Tensor<D, K>>, dimension: usize) -> Tensor<D, K> {
    if parts.len() == 1 { parts.remove(0) } else { Tensor::cat(parts, dimension) }
}

/// The weighted sum of values, on the host.
pub fn dot(values: &[f32], weights: &[f32]) -> f32 {
    values.iter().zip(weights).map(|(a, b)| a * b).sum()
}

/// Scores as probabilities, on the host.
pub fn softmax(scores: &[f32]) -> Vec<f32> {
    let peak = scores.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = scores.iter().map(|score| (score - peak).exp()).sum();
    scores.iter().map(|score| (score - peak).exp() / total).collect()
}

/// Copies values to a tensor on `device`.
pub fn tensor<const D: usize, K: Basic, E: Element>(
    values: impl IntoIterator<Item = E>,
    shape: [usize; D],
    device: &Device,
) -> Tensor<D, K> {
    Tensor::from_data(TensorData::new(values.into_iter().collect(), shape), device)
}

/// Copies a tensor to the host. A browser cannot wait for its GPU, so every read goes through here.
pub async fn read_back<E: Element, const D: usize, K: Basic>(tensor: Tensor<D, K>) -> Result<Vec<E>, Error> {
    let data = tensor.into_data_async().await.map_err(|error| Error::Device(error.to_string()))?;
    Ok(data.iter().collect())
}
