//! The supported architectures, told from a model's `config.json`.

mod bert;
mod llama;
mod modernbert;
mod sedd;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::arrays::Arrays;
use super::weights::Loader;
use super::{LanguageModel, Weights};
use crate::Error;

/// Longer canvases would not fit their attention scores in one binding.
const LONGEST_WINDOW: usize = 1024;

#[derive(Clone, Debug)]
enum Architecture {
    Bert(bert::Bert),
    Llama(llama::Llama),
    ModernBert(modernbert::ModernBert),
    Sedd(sedd::Sedd),
}

/// A model's `config.json`.
#[derive(Clone, Debug)]
pub struct Config {
    json: Value,
    architecture: Architecture,
}

/// The tensors that have a row or an entry for each token.
pub struct TokenTensors {
    /// The input embeddings.
    pub embedding: String,
    /// The output matrix, which a checkpoint leaves out if it is the embedding.
    pub decoder: &'static str,
    /// The output bias.
    pub bias: &'static str,
}

fn parse<T: DeserializeOwned>(json: &Value) -> Result<T, Error> {
    T::deserialize(json).map_err(|error| Error::Checkpoint(format!("config.json: {error}")))
}

fn require(holds: bool, rule: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Checkpoint(format!("config.json: {rule}"))) }
}

fn check_sizes(layers: usize, width: usize, heads: usize, head_multiple: usize) -> Result<(), Error> {
    require(layers > 0 && width > 0, "the layers and their width must be above zero")?;
    require(width.is_multiple_of(heads.saturating_mul(head_multiple)), "the heads do not divide the width")
}

impl Config {
    /// Reads a `config.json`.
    pub fn from_json(bytes: &[u8]) -> Result<Self, Error> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let json = serde_json::from_slice(bytes);
        Self::new(json.map_err(|error| Error::Checkpoint(format!("config.json: {error}")))?)
    }

    pub(super) fn new(json: Value) -> Result<Self, Error> {
        let architecture = match json["model_type"].as_str() {
            Some("bert" | "roberta") => Architecture::Bert(parse(&json)?),
            Some("llama" | "mistral" | "qwen2") => Architecture::Llama(parse(&json)?),
            Some("modernbert") => Architecture::ModernBert(parse(&json)?),
            _ if json.get("graph").is_some() => Architecture::Sedd(parse(&json)?),
            other => {
                return Err(Error::Checkpoint(format!(
                    "the model type {} is not supported; bert, roberta, modernbert, SEDD, llama, mistral and qwen2 are",
                    other.unwrap_or("(none given)")
                )));
            }
        };
        Ok(Self { json, architecture })
    }

    /// Whether the model writes from left to right, and so replies instead of drafting.
    pub fn is_causal(&self) -> bool {
        matches!(self.architecture, Architecture::Llama(_))
    }

    /// One of the file's fields.
    pub fn field(&self, name: &str) -> &Value {
        &self.json[name]
    }

    /// The file's contents.
    pub fn to_json(&self) -> Vec<u8> {
        format!("{:#}\n", self.json).into_bytes()
    }

    /// The same model with another number of tokens, not counting SEDD's mask. `renumber` gives
    /// each special token's new id.
    pub fn with_tokens(&self, tokens: usize, renumber: impl Fn(u64) -> Option<u64>) -> Result<Self, Error> {
        let mut json = self.json.clone();
        json[if self.mask_token().is_some() { "tokens" } else { "vocab_size" }] = tokens.into();
        let fields = json.as_object_mut().into_iter().flatten();
        for (_, id) in fields.filter(|(name, _)| name.ends_with("_token_id")) {
            *id = id.as_u64().and_then(&renumber).into();
        }
        Self::new(json)
    }

    /// Sets `vocab_size` to the row count of the embedding in `arrays`, which an adapter may have resized.
    pub fn sync_vocab_size(&mut self, arrays: &Arrays) -> Result<(), Error> {
        let row_count = arrays.get(&self.token_tensors().embedding).and_then(|array| array.shape.first());
        if let Some(&row_count) = row_count.filter(|_| self.mask_token().is_none()) {
            self.json["vocab_size"] = row_count.into();
            *self = Self::new(self.json.clone())?;
        }
        Ok(())
    }

    /// The mask token of an architecture that has its own. The others take the tokenizer's.
    pub fn mask_token(&self) -> Option<i32> {
        match &self.architecture {
            Architecture::Sedd(sedd) => Some(sedd.tokens as i32),
            _ => None,
        }
    }

    /// What the model takes off every output for the size of its vocabulary.
    pub fn output_shift(&self) -> f32 {
        match &self.architecture {
            Architecture::Sedd(sedd) if sedd.model.scale_by_sigma => (sedd.tokens as f32).ln(),
            _ => 0.0,
        }
    }

    /// The tensors that depend on the vocabulary.
    pub fn token_tensors(&self) -> TokenTensors {
        match &self.architecture {
            Architecture::Bert(bert) => bert.token_tensors(),
            Architecture::Llama(_) => llama::token_tensors(),
            Architecture::ModernBert(_) => modernbert::token_tensors(),
            Architecture::Sedd(_) => sedd::token_tensors(),
        }
    }

    /// The parameters' names in PyTorch's order, where an unnamed list of them can be matched up.
    pub fn parameter_order(&self) -> Option<Vec<String>> {
        match &self.architecture {
            Architecture::Sedd(sedd) => Some(sedd.parameter_order()),
            _ => None,
        }
    }

    /// Whether the embedding is also the output matrix.
    pub fn is_tied(&self) -> bool {
        self.mask_token().is_none() && self.json["tie_word_embeddings"].as_bool().unwrap_or(!self.is_causal())
    }

    /// Drops what checkpoints hold besides the masked language model, and copies of tied tensors.
    pub fn tidy(&self, arrays: &mut Arrays) {
        const UNUSED: [&str; 5] =
            [".pooler.", "seq_relationship", "position_ids", "token_type_ids", "inv_freq"];
        arrays.retain(|name, _| !UNUSED.iter().any(|part| name.contains(part)));
        let TokenTensors { embedding, decoder, bias } = self.token_tensors();
        // safetensors keeps one name of a shared tensor, which may be either.
        if self.is_tied()
            && arrays.get(&embedding).is_none_or(|values| Some(values) == arrays.get(decoder))
            && let Some(values) = arrays.remove(decoder)
        {
            arrays.insert(embedding, values);
        }
        if let Some(twin) = arrays.remove(&decoder.replace(".weight", ".bias")) {
            arrays.insert(bias.into(), twin);
        }
    }

    /// Assembles the model. It shares the tensors, so this is cheap and gradients flow back to them.
    pub fn build(&self, weights: &Weights) -> Result<LanguageModel, Error> {
        let mut loader = Loader::new(weights);
        let decoder = self.token_tensors().decoder;
        require(
            self.is_tied() || loader.shape(decoder).is_some(),
            &format!("it calls for a tensor {decoder}"),
        )?;
        let mut model = match &self.architecture {
            Architecture::Bert(bert) => bert.build(&mut loader, true),
            Architecture::Llama(llama) => llama.build(&mut loader),
            Architecture::ModernBert(modern) => modern.build(&mut loader),
            Architecture::Sedd(sedd) => sedd.build(&mut loader),
        }?;
        model.window = model.window.min(LONGEST_WINDOW);
        loader.finish().map(|()| model)
    }

    /// Assembles a BERT or a RoBERTa with no head, for its states alone.
    pub(super) fn build_body(&self, weights: &Weights) -> Result<LanguageModel, Error> {
        let Architecture::Bert(bert) = &self.architecture else { return self.build(weights) };
        let mut loader = Loader::new(weights);
        bert.build(&mut loader, false).and_then(|model| loader.finish().map(|()| model))
    }
}

impl TokenTensors {
    /// The embedding and the decoder.
    fn load(&self, loader: &mut Loader, shape: [usize; 2]) -> Result<[super::table::Table; 2], Error> {
        let decoder = if loader.shape(self.decoder).is_some() { self.decoder } else { &self.embedding };
        Ok([loader.table(&self.embedding, &shape)?, loader.table(decoder, &shape)?])
    }
}
