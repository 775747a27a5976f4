//! A frozen backbone with an adapter, part of which is being tuned.

use anyhow::Result;
use burn::tensor::{Device, Tensor};
use forespeak_nn::language::arrays::Arrays;
use forespeak_nn::language::{Config, LanguageModel, Weights};

use crate::tuned::Tuned;

/// See the [module](self).
pub(super) struct Adapted<'a> {
    config: &'a Config,
    frozen: Weights,
    /// The names and shapes of what is tuned, with its first values.
    pub(super) start: Weights,
    pub(super) device: Device,
    /// Dialogues that are worked on at once.
    pub(super) threads: usize,
}

impl<'a> Adapted<'a> {
    /// Of `adapter`, the last `layers` blocks' share is tuned. Gradients then stop short of the rest.
    pub(super) fn new(
        config: &'a Config,
        backbone: &Weights,
        adapter: Arrays,
        layers: Option<usize>,
        device: &Device,
    ) -> Result<Self> {
        let block = |name: &str| name.split('.').find_map(|part| part.parse::<usize>().ok()).unwrap_or(0);
        let blocks = adapter.keys().map(|name| block(name) + 1).max().unwrap_or(0);
        let first = blocks.saturating_sub(layers.unwrap_or(blocks));
        let (tuned, kept) = adapter.into_iter().partition(|(name, _)| block(name) >= first);
        Ok(Self {
            config,
            frozen: backbone.overlaid(Weights::new(kept, device)?),
            start: Weights::new(tuned, device)?,
            device: device.clone(),
            threads: crate::workers::on(device),
        })
    }

    fn with(&self, tuned: impl Iterator<Item = Tensor<2>>, each: fn(Tensor<2>) -> Tensor<2>) -> Weights {
        let frozen = self.frozen.with_parts(self.frozen.parts().cloned().map(each));
        frozen.overlaid(self.start.with_parts(tuned))
    }

    /// The model through which gradients flow to `tuned`.
    pub(super) fn learning(&self, tuned: &Tuned) -> Result<LanguageModel> {
        Ok(self.config.build(&self.with(tuned.live(), Tensor::detach))?)
    }

    /// The model with no gradients, which on the CPU takes the fast path.
    pub(super) fn fixed(&self, tuned: &Tuned) -> Result<LanguageModel> {
        Ok(self.config.build(&self.with(tuned.live().map(Tensor::inner), Tensor::inner))?)
    }

    /// The tuned part of the adapter, on the host.
    pub(super) fn read(&self, tuned: &Tuned) -> Result<Arrays> {
        Ok(pollster::block_on(self.start.with_parts(tuned.live()).read())?)
    }
}
