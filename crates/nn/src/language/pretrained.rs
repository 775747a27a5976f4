//! A whole model on the host, and its bundle.

use burn::tensor::Device;

use super::arrays::{self, Arrays};
use super::chat::CHAT;
use super::shards::{self, Precision};
use super::{Config, LanguageModel, Tokenizer, Weights, lora};
use crate::Error;
use crate::bundle::Bundle;
use crate::kernels::NO_TOKEN;
use crate::transformer::Arithmetic;

/// The task of a drafter's bundle.
pub const TASK: &str = "draft";
/// The task of a reply model's bundle.
pub const REPLY_TASK: &str = "reply";
/// The model's configuration.
pub const CONFIG: &str = "config.json";
/// Its tokenizer.
pub const TOKENIZER: &str = "tokenizer.json";
/// The ids of the tokens that it was trained to write.
pub const VOCABULARY: &str = "vocabulary.json";

/// An embedding table may be padded to a round size. Qwen2's has about 400 rows to spare.
const MOST_SPARE_ROWS: usize = 512;

/// See the [module](self).
#[derive(Clone)]
pub struct Pretrained {
    /// Its architecture and sizes.
    pub config: Config,
    /// Its weights.
    pub arrays: Arrays,
    /// Its `tokenizer.json`, without which it gives logits but drafts nothing.
    pub tokenizer: Option<Vec<u8>>,
    /// The tokens that it writes, in rising order; all if absent.
    pub vocabulary: Option<Vec<i32>>,
    /// A causal model's `tokenizer_config.json`, with its chat template; otherwise null.
    pub chat: serde_json::Value,
}

impl Pretrained {
    /// Reads a bundle that holds the whole model.
    pub fn from_bundle(bundle: &Bundle) -> Result<Self, Error> {
        if ![TASK, REPLY_TASK].contains(&bundle.task()) {
            return Err(Error::Bundle(format!(
                "it is for the task {:?}, and holds no drafter or reply model",
                bundle.task()
            )));
        }
        if bundle.file(lora::CONFIG).is_ok() {
            return Err(Error::Bundle(
                "it is only an adapter; `forespeak export` makes a whole model of it".into(),
            ));
        }
        Ok(Self {
            config: Config::from_json(bundle.file(CONFIG)?)?,
            arrays: shards::read(bundle.files().filter(|(name, _)| shards::is_shard(name)))?,
            tokenizer: bundle.file(TOKENIZER).ok().map(Vec::from),
            vocabulary: Self::vocabulary_of(bundle)?,
            chat: bundle.json_or_default(CHAT)?,
        })
    }

    /// The masked model of a bundle that holds an adapter, from the files of its base as the hub has them.
    pub async fn from_adapter(
        bundle: &Bundle,
        [config, tokenizer, weights]: [Vec<u8>; 3],
    ) -> Result<Self, Error> {
        let (config, mut arrays) = (Config::from_json(&config)?, arrays::read("the base model", &weights)?);
        drop(weights);
        config.tidy(&mut arrays);
        let (settings, adapter) =
            lora::in_bundle(bundle)?.ok_or_else(|| Error::Bundle("it has no adapter".into()))?;
        settings.merge(&mut arrays, adapter).await?;
        let vocabulary = Self::vocabulary_of(bundle)?;
        Ok(Self { config, arrays, tokenizer: Some(tokenizer), vocabulary, chat: serde_json::Value::Null })
    }

    /// The vocabulary in a bundle, if it has one.
    pub fn vocabulary_of(bundle: &Bundle) -> Result<Option<Vec<i32>>, Error> {
        bundle.file(VOCABULARY).is_ok().then(|| bundle.json(VOCABULARY)).transpose()
    }

    /// A bundle that holds the whole model, in files of at most `shard_bytes`.
    pub fn to_bundle(&self, precision: Precision, shard_bytes: usize) -> Result<Bundle, Error> {
        let mut bundle = Bundle::new(if self.config.is_causal() { REPLY_TASK } else { TASK });
        if !self.chat.is_null() {
            bundle.insert(CHAT, self.chat.to_string().into_bytes());
        }
        bundle.insert(CONFIG, self.config.to_json());
        for (name, bytes) in shards::write(&self.arrays, precision, shard_bytes)? {
            bundle.insert(&name, bytes);
        }
        if let Some(tokenizer) = &self.tokenizer {
            bundle.insert(TOKENIZER, tokenizer.clone());
        }
        if let Some(vocabulary) = &self.vocabulary {
            bundle.insert(VOCABULARY, serde_json::to_vec(vocabulary).expect("these are plain numbers"));
        }
        Ok(bundle)
    }

    /// Its tokenizer, checked against the model.
    pub fn load_tokenizer(&self) -> Result<Tokenizer, Error> {
        let missing = || Error::Checkpoint(format!("it has no {TOKENIZER}; export it with --tokenizer"));
        let mask = if self.config.is_causal() { Some(NO_TOKEN) } else { self.config.mask_token() };
        let tokenizer = Tokenizer::from_json(self.tokenizer.as_ref().ok_or_else(missing)?, mask)?;
        let embedding = self.arrays.get(&self.config.token_tensors().embedding);
        match embedding.and_then(|it| it.shape.first()) {
            Some(&rows)
                if rows.checked_sub(tokenizer.tokens()).is_none_or(|spare| spare > MOST_SPARE_ROWS) =>
            {
                Err(Error::Checkpoint(format!(
                    "its tokenizer has {} tokens, but the model has {rows}",
                    tokenizer.tokens()
                )))
            }
            _ => Ok(tokenizer),
        }
    }

    /// Fails unless it is a masked model.
    pub fn for_drafting(self) -> Result<Self, Error> {
        if self.config.is_causal() {
            return Err(Error::Checkpoint(
                "a causal model cannot draft; it words replies, with --replier".into(),
            ));
        }
        Ok(self)
    }

    /// Moves the model to `device`.
    pub fn into_model(self, device: &Device) -> Result<LanguageModel, Error> {
        self.into_model_in(Arithmetic::F32, device)
    }

    /// The same, to compute in `arithmetic`.
    pub fn into_model_in(self, arithmetic: Arithmetic, device: &Device) -> Result<LanguageModel, Error> {
        self.config.build(&Weights::new(self.arrays, device)?.computing_in(arithmetic))
    }
}
