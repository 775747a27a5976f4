//! BERT and RoBERTa: learned positions, and a norm after each residual.

use serde::Deserialize;

use super::{TokenTensors, check_sizes, require};
use crate::Error;
use crate::language::LanguageModel;
use crate::language::model::Transform;
use crate::language::weights::Loader;
use crate::transformer::{Activation, Attention, Block, Style, Transformer};

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Bert {
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    layer_norm_eps: Option<f64>,
    pad_token_id: Option<usize>,
    position_embedding_type: Option<String>,
    #[serde(default)]
    hidden_act: Activation,
    #[serde(default)]
    is_decoder: bool,
}

impl Bert {
    fn is_roberta(&self) -> bool {
        self.model_type == "roberta"
    }

    pub(super) fn token_tensors(&self) -> TokenTensors {
        let (decoder, bias) = if self.is_roberta() {
            ("lm_head.decoder.weight", "lm_head.bias")
        } else {
            ("cls.predictions.decoder.weight", "cls.predictions.bias")
        };
        TokenTensors {
            embedding: format!("{}.embeddings.word_embeddings.weight", self.model_type),
            decoder,
            bias,
        }
    }

    pub(super) fn build(&self, loader: &mut Loader, has_head: bool) -> Result<LanguageModel, Error> {
        let Self { hidden_size: width, intermediate_size: inner, model_type: ref root, .. } = *self;
        // RoBERTa numbers its positions from just past the padding token.
        let first = if self.is_roberta() { self.pad_token_id.unwrap_or(1).saturating_add(1) } else { 0 };
        check_sizes(self.num_hidden_layers, width, self.num_attention_heads, 1)?;
        require(self.max_position_embeddings > first, "max_position_embeddings is too small")?;
        require(!self.is_decoder, "a causal model (is_decoder) cannot denoise")?;
        let is_absolute = self.position_embedding_type.as_deref().is_none_or(|it| it == "absolute");
        require(is_absolute, "only absolute position embeddings are supported")?;

        let epsilon = self.layer_norm_eps.unwrap_or(1e-12);
        let names = self.token_tensors();
        let [embedding, decoder] = names.load(loader, [self.vocab_size, width])?;
        let mut table =
            |name, rows| loader.matrix(&format!("{root}.embeddings.{name}.weight"), [rows, width]);
        let window = self.max_position_embeddings - first;
        let positions = table("position_embeddings", self.max_position_embeddings)?.narrow(0, first, window)
            + table("token_type_embeddings", self.type_vocab_size)?.narrow(0, 0, 1);
        let block = |index| {
            let at = |name| format!("{root}.encoder.layer.{index}.{name}");
            Ok(Block {
                query: loader.dense(&at("attention.self.query"), width, width, true)?,
                key: loader.dense(&at("attention.self.key"), width, width, true)?,
                value: loader.dense(&at("attention.self.value"), width, width, true)?,
                attention_output: loader.dense(&at("attention.output.dense"), width, width, true)?,
                attention_norm: Some(loader.norm(&at("attention.output.LayerNorm"), width, epsilon, true)?),
                expand: loader.dense(&at("intermediate.dense"), width, inner, true)?,
                multiplier: None,
                contract: loader.dense(&at("output.dense"), inner, width, true)?,
                feed_forward_norm: loader.norm(&at("output.LayerNorm"), width, epsilon, true)?,
                modulation: None,
                style: Style {
                    attention: Attention::plain(self.num_attention_heads),
                    activation: self.hidden_act,
                    is_post_norm: true,
                },
            })
        };
        let blocks = (0..self.num_hidden_layers).map(block).collect::<Result<_, Error>>()?;
        let (dense, activation, norm) = if self.is_roberta() {
            ("lm_head.dense", Activation::Gelu, "lm_head.layer_norm")
        } else {
            ("cls.predictions.transform.dense", self.hidden_act, "cls.predictions.transform.LayerNorm")
        };
        let mut transform = || {
            Ok::<_, Error>(Transform {
                dense: loader.dense(dense, width, width, true)?,
                activation,
                norm: loader.norm(norm, width, epsilon, true)?,
            })
        };
        let transform = has_head.then(&mut transform).transpose()?;
        Ok(LanguageModel {
            embedding,
            positions: Some(positions),
            embedding_norm: Some(loader.norm(
                &format!("{root}.embeddings.LayerNorm"),
                width,
                epsilon,
                true,
            )?),
            clock: None,
            transformer: Transformer { blocks, norm: None, modulation: None },
            transform,
            decoder: decoder.into(),
            bias: has_head.then(|| loader.vector(names.bias, self.vocab_size)).transpose()?,
            window,
            rates: None,
            widest: inner.max(width),
        })
    }
}
