//! One transformer over hidden states. Its parts and options make it BERT,
//! ModernBERT, Llama, SEDD's or the outline denoiser's.

mod attention;
mod block;
mod dense;
mod halved;
mod norm;
mod packed;
mod quantised;
mod tree;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use burn::module::Module;
use burn::tensor::{Device, Int, Tensor};
use serde::{Deserialize, Serialize};

pub(crate) use attention::{Attention, HIDDEN, rates};
pub(crate) use block::{Block, Style};
pub(crate) use dense::{Activation, Dense, held};
pub(crate) use norm::Norm;
pub use packed::Arithmetic;
pub(crate) use packed::{Packed, on_cpu_threads};
pub(crate) use tree::Memory;
pub use tree::{Sight, Tree};

use crate::kernels::layers::Vectors;

/// The shape of a [`Transformer`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TransformerConfig {
    /// Blocks.
    pub layers: usize,
    /// Size of a hidden state.
    pub width: usize,
    /// Attention heads; they divide `width`.
    pub heads: usize,
    /// Size of the feed-forward layer.
    pub feed_forward: usize,
}

impl TransformerConfig {
    /// Whether a network of this shape can be built.
    pub fn is_valid(&self) -> bool {
        self.layers > 0 && self.width > 0 && self.feed_forward > 0 && self.width.is_multiple_of(self.heads)
    }

    /// A pre-norm transformer with random weights.
    pub fn init(&self, device: &Device) -> Transformer {
        let dense = |inputs, outputs| Dense::init(inputs, outputs, device);
        let norm = || Norm::init(self.width, device);
        let block = |_| Block {
            attention_norm: Some(norm()),
            query: dense(self.width, self.width),
            key: dense(self.width, self.width),
            value: dense(self.width, self.width),
            attention_output: dense(self.width, self.width),
            feed_forward_norm: norm(),
            expand: dense(self.width, self.feed_forward),
            multiplier: None,
            contract: dense(self.feed_forward, self.width),
            modulation: None,
            style: Style {
                attention: Attention::plain(self.heads),
                activation: Activation::Relu,
                is_post_norm: false,
            },
        };
        Transformer { blocks: (0..self.layers).map(block).collect(), norm: Some(norm()), modulation: None }
    }
}

/// What a pass is told besides the hidden states.
#[derive(Default)]
pub struct Pass {
    /// Each canvas's own length, if some are padded at their ends.
    pub lengths: Option<Vec<usize>>,
    /// Added to the `[batch, heads, queries, keys]` attention scores, to hide any other keys.
    pub padding: Option<Tensor<4>>,
    /// `[batch, 1, size]`: what modulates the norms of a time-conditioned model.
    pub condition: Option<Tensor<3>>,
    /// For a causal model, what each token of its one canvas sees.
    pub sight: Option<Sight>,
    /// The canvas's rotary factors by the bits of their base, which the blocks share.
    pub(crate) waves: Mutex<HashMap<u64, [Tensor<4>; 2]>>,
}

impl Pass {
    fn waves(&self, base: f64, length: usize, head_width: usize, device: &Device) -> [Tensor<4>; 2] {
        let made = || attention::waves(&Vec::from_iter(0..length), &rates(base, head_width), device);
        self.waves.lock().expect("a pass has one thread").entry(base.to_bits()).or_insert_with(made).clone()
    }
}

/// The positions whose final states are wanted. The last block's feed-forward layer computes no others.
#[expect(clippy::large_enum_variant, reason = "a pass has only one")]
pub enum Wanted {
    /// The same ones of every canvas, as `[batch, positions, width]`.
    Positions(Range<usize>),
    /// These of the flattened batch, as `[1, rows, width]`.
    Rows(Tensor<1, Int>),
}

impl Wanted {
    fn keep(&self, states: Tensor<3>) -> Tensor<3> {
        match self {
            Self::Positions(range) if range.len() == states.dims()[1] => states,
            Self::Positions(range) => states.narrow(1, range.start, range.len()),
            Self::Rows(rows) => states.flatten::<2>(0, 1).select(0, rows.clone()).unsqueeze(),
        }
    }

    /// Lines up `[batch, 1, size]` with the kept states of canvases that were `length` long.
    fn spread(&self, by_canvas: Tensor<3>, length: usize) -> Tensor<3> {
        match self {
            Self::Positions(_) => by_canvas,
            Self::Rows(rows) => by_canvas.select(0, rows.clone() / length as i32).swap_dims(0, 1),
        }
    }
}

/// Blocks of self-attention and a feed-forward layer.
#[derive(Module, Debug)]
pub struct Transformer {
    pub(crate) blocks: Vec<Block>,
    pub(crate) norm: Option<Norm>,
    /// Gives the last norm's shift and scale.
    pub(crate) modulation: Option<Dense>,
}

impl Transformer {
    /// The wanted final states, from `[batch, length, width]`.
    pub fn forward(&self, hidden: Tensor<3>, pass: &Pass, wanted: &Wanted) -> Tensor<3> {
        on_cpu_threads(&hidden.device(), || self.remembering(hidden, pass, wanted, &mut []))
    }

    /// As [`Self::forward`], with each block's keys and values kept in `memory`.
    pub(crate) fn remembering(
        &self,
        mut hidden: Tensor<3>,
        pass: &Pass,
        wanted: &Wanted,
        memory: &mut [Memory],
    ) -> Tensor<3> {
        let length = hidden.dims()[1];
        let everything = Wanted::Positions(0..length);
        for (index, block) in self.blocks.iter().enumerate() {
            let is_last = index + 1 == self.blocks.len();
            hidden = block.forward(
                hidden,
                pass,
                if is_last { wanted } else { &everything },
                memory.get_mut(index),
            );
        }
        let modulation = self.modulation.as_ref().zip(pass.condition.clone());
        let modulation = modulation.map(|(dense, condition)| wanted.spread(dense.forward(condition), length));
        self.norm.iter().fold(hidden, |hidden, it| {
            it.forward(hidden, modulation.clone().map(|values| Vectors { values, start: 0 }))
        })
    }
}
