//! The outline denoiser: predicts the masked turns of an outline. It takes no time input, so the
//! same network serves any order of unmasking.

use std::ops::Range;

use burn::module::{Module, Param};
use burn::nn::{Linear, LinearConfig};
use burn::tensor::activation::relu;
use burn::tensor::module::{embedding, linear};
use burn::tensor::{Device, Distribution, Int, Tensor};
use serde::{Deserialize, Serialize};

use crate::transformer::{Pass, Transformer, TransformerConfig, Wanted};

/// The shape of a [`Denoiser`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DenoiserConfig {
    /// Tokens, the mask among them.
    pub vocab: usize,
    /// Numbers that describe a token, such as its speaker and price level.
    pub token_traits: usize,
    /// The longest canvas.
    pub window: usize,
    /// Size of the vector that describes the goal.
    pub context: usize,
    /// The body.
    pub transformer: TransformerConfig,
}

impl DenoiserConfig {
    /// A denoiser with random weights.
    pub fn init(&self, device: &Device) -> Denoiser {
        let width = self.transformer.width;
        let linear = |inputs, outputs| LinearConfig::new(inputs, outputs).init(device);
        let table = |rows, spread| {
            Param::from_tensor(Tensor::random([rows, width], Distribution::Normal(0.0, spread), device))
        };
        Denoiser {
            tokens: table(self.vocab, 0.02),
            token_traits: linear(self.token_traits, width),
            from_start: table(self.window, 0.2),
            from_end: table(self.window, 0.2),
            context_hidden: linear(self.context, width),
            context_output: linear(width, width),
            transformer: self.transformer.init(device),
            head: linear(width, self.vocab),
            head_traits: linear(width, self.token_traits),
        }
    }
}

/// See the [module](self).
///
/// Tokens are embedded and scored through their traits as well as one by one, so that what is
/// learned about a price carries over to its neighbours.
#[derive(Module, Debug)]
pub struct Denoiser {
    tokens: Param<Tensor<2>>,
    token_traits: Linear,
    from_start: Param<Tensor<2>>,
    from_end: Param<Tensor<2>>,
    context_hidden: Linear,
    context_output: Linear,
    transformer: Transformer,
    head: Linear,
    head_traits: Linear,
}

impl Denoiser {
    /// Computes what stays the same while a batch is denoised.
    ///
    /// # Shapes
    ///
    /// - `traits`: `[vocab, token_traits]`
    /// - `context`: `[batch, context]`, or `[1, context]` for all canvases alike
    pub fn condition(&self, traits: Tensor<2>, context: Tensor<2>) -> Conditioned<'_> {
        let tokens = self.tokens.val() + self.token_traits.forward(traits.clone());
        let context = self.context_output.forward(relu(self.context_hidden.forward(context)));
        Conditioned { denoiser: self, tokens, context: context.unsqueeze_dim(1), traits }
    }
}

/// A denoiser with its goal given.
pub struct Conditioned<'a> {
    denoiser: &'a Denoiser,
    tokens: Tensor<2>,
    context: Tensor<3>,
    traits: Tensor<2>,
}

impl Conditioned<'_> {
    /// Logits at the positions in `wanted`.
    ///
    /// # Shapes
    ///
    /// - `canvas`: `[batch, length]`
    /// - output: `[batch, wanted.len(), vocab]`
    pub fn logits(&self, canvas: Tensor<2, Int>, wanted: Range<usize>) -> Tensor<3> {
        let Denoiser { from_start, from_end, transformer, head, head_traits, .. } = self.denoiser;
        let length = canvas.dims()[1];
        let window = from_end.dims()[0];
        let positions =
            from_start.val().narrow(0, 0, length) + from_end.val().narrow(0, window - length, length);
        let hidden = embedding(self.tokens.clone(), canvas) + (positions.unsqueeze() + self.context.clone());
        let hidden = transformer.forward(hidden, &Pass::default(), &Wanted::Positions(wanted));
        head.forward(hidden.clone())
            + linear(head_traits.forward(hidden), self.traits.clone().transpose(), None)
    }
}
