//! A frozen BERT, RoBERTa or DistilBERT that reads a text whole: for its first token's state, or for
//! the label that its classification head gives.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use burn::tensor::Device;
use serde_json::Value;

use super::arrays::{Array, Arrays};
use super::{Batch, Config, LanguageModel, Tokenizer, Weights};
use crate::{Error, read_back};

/// The texts whose vectors are kept. The cache starts afresh when it is full.
const MOST_CACHED: usize = 50_000;
/// More characters than this never fit in the window, so they are not tokenised.
const LONGEST_TEXT: usize = 8000;
/// DistilBERT is BERT under other names.
const DISTILBERT_NAMES: [(&str, &str); 11] = [
    ("distilbert.transformer.", "bert.encoder."),
    ("distilbert.", "bert."),
    ("q_lin", "self.query"),
    ("k_lin", "self.key"),
    ("v_lin", "self.value"),
    ("out_lin", "output.dense"),
    ("sa_layer_norm", "attention.output.LayerNorm"),
    ("ffn.lin1", "intermediate.dense"),
    ("ffn.lin2", "output.dense"),
    ("output_layer_norm", "output.LayerNorm"),
    ("pre_classifier", "bert.pooler.dense"),
];
const DISTILBERT_SIZES: [(&str, &str); 5] = [
    ("hidden_size", "dim"),
    ("intermediate_size", "hidden_dim"),
    ("num_hidden_layers", "n_layers"),
    ("num_attention_heads", "n_heads"),
    ("hidden_act", "activation"),
];

/// Two small layers on one vector, which is less work than a dispatch.
struct Head {
    layers: [[Array; 2]; 2],
    activation: fn(f32) -> f32,
    labels: Vec<String>,
}

/// See the [module](self).
pub struct Encoder {
    model: LanguageModel,
    tokenizer: Tokenizer,
    head: Option<Head>,
    width: usize,
    cache: Mutex<HashMap<String, Arc<[f32]>>>,
}

impl Encoder {
    /// Assembles one from its `config.json`, its tensors and its `tokenizer.json`.
    pub fn new(
        mut config: Value,
        mut arrays: Arrays,
        tokenizer: &[u8],
        device: &Device,
    ) -> Result<Self, Error> {
        let kind = config["model_type"].as_str().unwrap_or("(none given)").to_owned();
        let (layers, activation): (_, fn(f32) -> f32) = match kind.as_str() {
            "roberta" => (["classifier.dense", "classifier.out_proj"], f32::tanh),
            "bert" => (["bert.pooler.dense", "classifier"], f32::tanh),
            "distilbert" => (["bert.pooler.dense", "classifier"], |it| it.max(0.0)),
            _ => {
                return Err(Error::Checkpoint(format!(
                    "the model type {kind} cannot encode or classify; bert, roberta and distilbert can"
                )));
            }
        };
        if kind == "distilbert" {
            arrays = as_bert(&mut config, arrays);
        }
        let mut take = |layer| {
            Some([arrays.remove(&format!("{layer}.weight"))?, arrays.remove(&format!("{layer}.bias"))?])
        };
        let head = take(layers[0]).zip(take(layers[1])).map(|(inner, outer)| {
            let named: BTreeMap<usize, String> =
                serde_json::from_value(config["id2label"].clone()).unwrap_or_default();
            let label =
                |index| named.get(&index).map_or_else(|| format!("label_{index}"), |it| it.to_lowercase());
            Head {
                labels: (0..outer[1].values.len()).map(label).collect(),
                layers: [inner, outer],
                activation,
            }
        });
        let width = config["hidden_size"].as_u64().unwrap_or(0) as usize;
        let fits = |[weight, bias]: &[Array; 2]| weight.shape == [bias.values.len(), width];
        if head
            .as_ref()
            .is_some_and(|it| !it.layers.iter().all(fits) || it.layers[0][1].values.len() != width)
        {
            return Err(Error::Checkpoint("its classification head does not fit its config.json".into()));
        }
        let config = Config::new(config)?;
        config.tidy(&mut arrays);
        arrays.retain(|name, _| name.starts_with("bert.") || name.starts_with("roberta."));
        let (model, tokenizer) =
            (config.build_body(&Weights::new(arrays, device)?)?, Tokenizer::from_json(tokenizer, None)?);
        if tokenizer.tokens() > model.tokens() {
            return Err(Error::Checkpoint("its tokenizer has more tokens than the model".into()));
        }
        Ok(Self { model, tokenizer, head, width, cache: Mutex::default() })
    }

    /// The size of a text's vector.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Its labels, in lower case; none if it is no classifier.
    pub fn labels(&self) -> &[String] {
        self.head.as_ref().map_or(&[], |head| &head.labels)
    }

    /// The first token's final state. Of a text that is too long, the end is kept.
    pub async fn embed(&self, text: &str) -> Result<Arc<[f32]>, Error> {
        let text = &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_TEXT))..];
        let cache = || self.cache.lock().expect("nothing panics while it holds the lock");
        if let Some(known) = cache().get(text) {
            return Ok(known.clone());
        }
        let (Tokenizer { start, end, .. }, words) = (&self.tokenizer, self.tokenizer.encode(text)?);
        let kept = &words[words.len().saturating_sub(self.model.window().saturating_sub(2))..];
        let tokens = [start.as_slice(), kept, end.as_slice()].concat();
        let states = self.model.states(Batch::new(&[&tokens], vec![0.0], &self.model.device()), &[(0, 0)]);
        let vector: Arc<[f32]> = read_back::<f32, 2, _>(states.values).await?.into();
        let mut cache = cache();
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        cache.insert(text.into(), vector.clone());
        Ok(vector)
    }

    /// The probability of each of its [labels](Self::labels).
    pub async fn classify(&self, text: &str) -> Result<Vec<f32>, Error> {
        let head =
            self.head.as_ref().ok_or_else(|| Error::Checkpoint("it has no classification head".into()))?;
        let apply = |[weight, bias]: &[Array; 2], input: &[f32]| -> Vec<f32> {
            let rows = weight.values.chunks_exact(input.len()).zip(&bias.values);
            rows.map(|(row, bias)| bias + crate::dot(row, input)).collect()
        };
        let inner: Vec<f32> =
            apply(&head.layers[0], &self.embed(text).await?).into_iter().map(head.activation).collect();
        Ok(crate::softmax(&apply(&head.layers[1], &inner)))
    }
}

fn as_bert(config: &mut Value, arrays: Arrays) -> Arrays {
    DISTILBERT_SIZES.iter().for_each(|(ours, theirs)| config[ours] = config[theirs].clone());
    (config["model_type"], config["type_vocab_size"]) = ("bert".into(), 1.into());
    let rename =
        |name: String| DISTILBERT_NAMES.iter().fold(name, |name, (theirs, ours)| name.replace(theirs, ours));
    let mut arrays: Arrays = arrays.into_iter().map(|(name, array)| (rename(name), array)).collect();
    let width = arrays.get("bert.embeddings.word_embeddings.weight").map_or(1, Array::row_length);
    arrays.insert(
        "bert.embeddings.token_type_embeddings.weight".into(),
        Array { shape: vec![1, width], values: vec![0.0; width] },
    );
    arrays
}
