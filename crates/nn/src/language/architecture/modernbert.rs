//! ModernBERT: rotary positions, gated feed-forward layers, and mostly local attention.

use serde::Deserialize;

use super::{TokenTensors, check_sizes, require};
use crate::Error;
use crate::language::LanguageModel;
use crate::language::model::Transform;
use crate::language::weights::Loader;
use crate::transformer::{Activation, Attention, Block, Style, Transformer};

/// `transformers` 5 writes `layer_types` and `rope_parameters`; version 4 wrote the four fields
/// after them.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct ModernBert {
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    local_attention: usize,
    norm_eps: f64,
    norm_bias: bool,
    attention_bias: bool,
    mlp_bias: bool,
    classifier_bias: bool,
    decoder_bias: bool,
    hidden_activation: Activation,
    classifier_activation: Activation,
    #[serde(default)]
    layer_types: Vec<LayerType>,
    rope_parameters: Option<Ropes>,
    rope_scaling: Option<Rope>,
    global_attn_every_n_layers: Option<usize>,
    global_rope_theta: Option<f64>,
    local_rope_theta: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LayerType {
    FullAttention,
    SlidingAttention,
}

#[derive(Clone, Debug, Deserialize)]
struct Ropes {
    full_attention: Option<Rope>,
    sliding_attention: Option<Rope>,
}

#[derive(Clone, Debug, Deserialize)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f64>,
}

pub(super) fn token_tensors() -> TokenTensors {
    TokenTensors {
        embedding: "model.embeddings.tok_embeddings.weight".into(),
        decoder: "decoder.weight",
        bias: "decoder.bias",
    }
}

impl ModernBert {
    fn attention(&self, layer: usize) -> Result<Attention, Error> {
        let is_global = match self.layer_types.get(layer) {
            Some(&kind) => kind == LayerType::FullAttention,
            None => layer.is_multiple_of(self.global_attn_every_n_layers.unwrap_or(3)),
        };
        let ropes = self.rope_parameters.as_ref();
        let (layer_rope, default_theta) = if is_global {
            (
                ropes.and_then(|ropes| ropes.full_attention.as_ref()),
                self.global_rope_theta.unwrap_or(160_000.0),
            )
        } else {
            (
                ropes.and_then(|ropes| ropes.sliding_attention.as_ref()),
                self.local_rope_theta.unwrap_or(10_000.0),
            )
        };
        // As in `transformers`, the fields of `rope_scaling` override those of `rope_parameters`.
        let by_priority = || self.rope_scaling.iter().chain(layer_rope);
        let rope_type = by_priority()
            .find_map(|rope| rope.rope_type.as_deref().or(rope.r#type.as_deref()))
            .unwrap_or("default");
        require(
            rope_type == "default",
            &format!("the rope_type {rope_type} is not supported for ModernBERT; default is"),
        )?;
        let base = by_priority().find_map(|rope| rope.rope_theta).unwrap_or(default_theta);
        let reach = (!is_global).then_some(self.local_attention / 2);
        Ok(Attention { heads: self.num_attention_heads, rotary_base: Some(base), reach })
    }

    pub(super) fn build(&self, loader: &mut Loader) -> Result<LanguageModel, Error> {
        let Self { hidden_size: width, intermediate_size: inner, attention_bias, mlp_bias, .. } = *self;
        check_sizes(self.num_hidden_layers, width, self.num_attention_heads, 2)?;
        let norm = |loader: &mut Loader, name: &str| loader.norm(name, width, self.norm_eps, self.norm_bias);
        let names = token_tensors();
        let [embedding, decoder] = names.load(loader, [self.vocab_size, width])?;
        let block = |index| {
            let at = |name| format!("model.layers.{index}.{name}");
            let [query, key, value] = loader.fused(&at("attn.Wqkv"), width, width, attention_bias)?;
            let [expand, multiplier] = loader.fused(&at("mlp.Wi"), width, inner, mlp_bias)?;
            Ok(Block {
                // The embeddings' norm serves the first block.
                attention_norm: (index > 0).then(|| norm(loader, &at("attn_norm"))).transpose()?,
                query,
                key,
                value,
                attention_output: loader.dense(&at("attn.Wo"), width, width, attention_bias)?,
                feed_forward_norm: norm(loader, &at("mlp_norm"))?,
                expand,
                multiplier: Some(multiplier),
                contract: loader.dense(&at("mlp.Wo"), inner, width, mlp_bias)?,
                modulation: None,
                style: Style {
                    attention: self.attention(index)?,
                    activation: self.hidden_activation,
                    is_post_norm: false,
                },
            })
        };
        let blocks = (0..self.num_hidden_layers).map(block).collect::<Result<_, Error>>()?;
        Ok(LanguageModel {
            embedding,
            positions: None,
            embedding_norm: Some(norm(loader, "model.embeddings.norm")?),
            clock: None,
            transformer: Transformer {
                blocks,
                norm: Some(norm(loader, "model.final_norm")?),
                modulation: None,
            },
            transform: Some(Transform {
                dense: loader.dense("head.dense", width, width, self.classifier_bias)?,
                activation: self.classifier_activation,
                norm: norm(loader, "head.norm")?,
            }),
            decoder: decoder.into(),
            bias: self.decoder_bias.then(|| loader.vector(names.bias, self.vocab_size)).transpose()?,
            window: self.max_position_embeddings,
            rates: None,
            widest: inner.max(width),
        })
    }
}
