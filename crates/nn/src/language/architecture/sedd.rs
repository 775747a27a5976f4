//! SEDD's diffusion transformer (Lou, Meng and Ermon, 2024), in which the noise level modulates
//! every norm.

use serde::Deserialize;

use super::{TokenTensors, check_sizes, require};
use crate::Error;
use crate::language::LanguageModel;
use crate::language::model::{CLOCK_WAVES, Clock};
use crate::language::weights::Loader;
use crate::transformer::{Activation, Attention, Block, Style, Transformer};

const EPSILON: f64 = 1e-5;

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Sedd {
    pub(super) tokens: u32,
    graph: Kind,
    noise: Kind,
    pub(super) model: Sizes,
}

#[derive(Clone, Debug, Deserialize)]
struct Kind {
    r#type: String,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Sizes {
    hidden_size: usize,
    cond_dim: usize,
    length: usize,
    n_blocks: u16,
    n_heads: usize,
    pub(super) scale_by_sigma: bool,
}

pub(super) fn token_tensors() -> TokenTensors {
    TokenTensors {
        embedding: "vocab_embed.embedding".into(),
        decoder: "output_layer.linear.weight",
        bias: "output_layer.linear.bias",
    }
}

impl Sedd {
    pub(super) fn parameter_order(&self) -> Vec<String> {
        let plain = |name: String| vec![format!("{name}.weight")];
        let biased = |name: String| vec![format!("{name}.weight"), format!("{name}.bias")];
        let mut names = vec![token_tensors().embedding];
        names.extend(["0", "2"].into_iter().flat_map(|layer| biased(format!("sigma_map.mlp.{layer}"))));
        for block in 0..self.model.n_blocks {
            let at = |name| format!("blocks.{block}.{name}");
            names.extend(["norm1", "attn_qkv", "attn_out", "norm2"].map(at).into_iter().flat_map(plain));
            names.extend(["mlp.0", "mlp.2", "adaLN_modulation"].map(at).into_iter().flat_map(biased));
        }
        let at = |name| format!("output_layer.{name}");
        names.extend(plain(at("norm_final")));
        names.extend(["linear", "adaLN_modulation"].map(at).into_iter().flat_map(biased));
        names
    }

    pub(super) fn build(&self, loader: &mut Loader) -> Result<LanguageModel, Error> {
        let Sizes { hidden_size: width, cond_dim: condition, n_heads: heads, n_blocks, .. } = self.model;
        require(self.graph.r#type == "absorb", "only the absorbing graph is supported")?;
        require(self.noise.r#type == "loglinear", "only log-linear noise is supported")?;
        check_sizes(n_blocks.into(), width, heads, 2)?;
        let (names, rows) = (token_tensors(), self.tokens as usize + 1);
        let [embedding, decoder] = names.load(loader, [rows, width])?;
        let block = |index| {
            let at = |name| format!("blocks.{index}.{name}");
            let [query, key, value] = loader.fused(&at("attn_qkv"), width, width, false)?;
            Ok(Block {
                attention_norm: Some(loader.norm(&at("norm1"), width, EPSILON, false)?),
                query,
                key,
                value,
                attention_output: loader.dense(&at("attn_out"), width, width, false)?,
                feed_forward_norm: loader.norm(&at("norm2"), width, EPSILON, false)?,
                expand: loader.dense(&at("mlp.0"), width, 4 * width, true)?,
                multiplier: None,
                contract: loader.dense(&at("mlp.2"), 4 * width, width, true)?,
                modulation: Some(loader.dense(&at("adaLN_modulation"), condition, 6 * width, true)?),
                style: Style {
                    attention: Attention { heads, rotary_base: Some(10_000.0), reach: None },
                    activation: Activation::GeluTanh,
                    is_post_norm: false,
                },
            })
        };
        let blocks = (0..n_blocks).map(block).collect::<Result<_, Error>>()?;
        Ok(LanguageModel {
            embedding,
            positions: None,
            embedding_norm: None,
            clock: Some(Clock {
                first: loader.dense("sigma_map.mlp.0", 2 * CLOCK_WAVES, condition, true)?,
                second: loader.dense("sigma_map.mlp.2", condition, condition, true)?,
                scaled_tokens: self.model.scale_by_sigma.then_some(self.tokens),
            }),
            transformer: Transformer {
                blocks,
                norm: Some(loader.norm("output_layer.norm_final", width, EPSILON, false)?),
                modulation: Some(loader.dense(
                    "output_layer.adaLN_modulation",
                    condition,
                    2 * width,
                    true,
                )?),
            },
            transform: None,
            decoder: decoder.into(),
            bias: Some(loader.vector(names.bias, rows)?),
            window: self.model.length,
            rates: None,
            widest: 4 * width,
        })
    }
}
