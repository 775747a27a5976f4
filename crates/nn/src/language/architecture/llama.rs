//! The Llama family and Qwen2: causal, with RMS norms, gated feed-forward layers and shared key heads.

use std::f64::consts::TAU;

use serde::Deserialize;

use super::{TokenTensors, check_sizes, require};
use crate::Error;
use crate::language::LanguageModel;
use crate::language::weights::Loader;
use crate::transformer::{Activation, Attention, Block, Norm, Style, Transformer, rates};

/// `transformers` 5 writes `rope_parameters`; version 4 wrote the two fields after it.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Llama {
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    rms_norm_eps: f32,
    hidden_act: Activation,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
    sliding_window: Option<usize>,
    use_sliding_window: Option<bool>,
    rope_parameters: Option<Rope>,
    rope_scaling: Option<Rope>,
    rope_theta: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f64>,
    factor: f64,
    low_freq_factor: f64,
    high_freq_factor: f64,
    original_max_position_embeddings: f64,
}

pub(super) fn token_tensors() -> TokenTensors {
    TokenTensors {
        embedding: "model.embed_tokens.weight".into(),
        decoder: "lm_head.weight",
        bias: "lm_head.bias",
    }
}

impl Llama {
    fn rates(&self, head_width: usize) -> Result<Vec<f64>, Error> {
        // As in `transformers`, a non-empty `rope_scaling` replaces `rope_parameters`.
        let scaling = self.rope_scaling.clone().filter(|scaling| *scaling != Rope::default());
        let rope = scaling.or(self.rope_parameters.clone()).unwrap_or_default();
        let kind = rope.rope_type.as_deref().or(rope.r#type.as_deref()).unwrap_or("default");
        let is_known = ["default", "linear", "llama3"].contains(&kind);
        require(is_known, &format!("the rope_type {kind} is not supported; default, linear and llama3 are"))?;
        // Llama 3 slows its long waves, leaves its short ones, and blends those between.
        let kept = |rate: f64| match kind {
            "llama3" => ((rope.original_max_position_embeddings * rate / TAU - rope.low_freq_factor)
                / (rope.high_freq_factor - rope.low_freq_factor))
                .clamp(0.0, 1.0),
            _ => 0.0,
        };
        let mut rates = rates(rope.rope_theta.or(self.rope_theta).unwrap_or(10_000.0), head_width);
        if kind != "default" {
            rates.iter_mut().for_each(|rate| *rate *= kept(*rate) + (1.0 - kept(*rate)) / rope.factor);
        }
        require(rates.iter().all(|it| it.is_finite()), "its rope settings are incomplete").map(|()| rates)
    }

    pub(super) fn build(&self, loader: &mut Loader) -> Result<LanguageModel, Error> {
        let Self {
            hidden_size: width, intermediate_size: inner, num_attention_heads: heads, mlp_bias, ..
        } = *self;
        let head_width = self.head_dim.unwrap_or(width / heads.max(1));
        let key_heads = self.num_key_value_heads.unwrap_or(heads);
        let [query_width, key_width] = [heads, key_heads].map(|it| it.saturating_mul(head_width));
        check_sizes(self.num_hidden_layers, query_width, heads, 2)?;
        require(heads.is_multiple_of(key_heads), "the key heads do not divide the heads")?;
        let has_bias = self.attention_bias || self.model_type == "qwen2";
        let norm = |loader: &mut Loader, name: &str| {
            loader.norm(name, width, self.rms_norm_eps.into(), false).map(Norm::uncentred)
        };
        let [embedding, decoder] = token_tensors().load(loader, [self.vocab_size, width])?;
        let block = |index| {
            let at = |name| format!("model.layers.{index}.{name}");
            Ok(Block {
                attention_norm: Some(norm(loader, &at("input_layernorm"))?),
                query: loader.dense(&at("self_attn.q_proj"), width, query_width, has_bias)?,
                key: loader.dense(&at("self_attn.k_proj"), width, key_width, has_bias)?,
                value: loader.dense(&at("self_attn.v_proj"), width, key_width, has_bias)?,
                attention_output: loader.dense(
                    &at("self_attn.o_proj"),
                    query_width,
                    width,
                    self.attention_bias,
                )?,
                feed_forward_norm: norm(loader, &at("post_attention_layernorm"))?,
                expand: loader.dense(&at("mlp.gate_proj"), width, inner, mlp_bias)?,
                multiplier: Some(loader.dense(&at("mlp.up_proj"), width, inner, mlp_bias)?),
                contract: loader.dense(&at("mlp.down_proj"), inner, width, mlp_bias)?,
                modulation: None,
                style: Style {
                    attention: Attention::plain(heads),
                    activation: self.hidden_act,
                    is_post_norm: false,
                },
            })
        };
        let blocks = (0..self.num_hidden_layers).map(block).collect::<Result<_, Error>>()?;
        // Within a sliding window, attention is the same as without one.
        let slide =
            self.sliding_window.filter(|_| self.use_sliding_window.unwrap_or(self.model_type == "mistral"));
        Ok(LanguageModel {
            embedding,
            positions: None,
            embedding_norm: None,
            clock: None,
            transformer: Transformer { blocks, norm: Some(norm(loader, "model.norm")?), modulation: None },
            transform: None,
            decoder: decoder.into(),
            bias: None,
            rates: Some(self.rates(head_width)?),
            window: self.max_position_embeddings.min(slide.unwrap_or(usize::MAX)),
            widest: inner.max(width),
        })
    }
}
