//! Low-rank adapters, in the files and names that the PEFT library uses.

use burn::tensor::{Device, Tensor, TensorData};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Config;
use super::arrays::{self, Array, Arrays, Encoded};
use crate::bundle::Bundle;
use crate::{Error, read_back};

/// An adapter's settings.
pub const CONFIG: &str = "adapter_config.json";
/// An adapter's weights.
pub const WEIGHTS: &str = "adapter_model.safetensors";
const PREFIX: &str = "base_model.model.";
const DOWN: &str = ".lora_A.weight";

/// The names of a layer's two matrices: `[rank, inputs]` and `[outputs, rank]`.
pub fn names(layer: &str) -> [String; 2] {
    [format!("{layer}{DOWN}"), format!("{layer}.lora_B.weight")]
}

/// What Forespeak reads of an `adapter_config.json`.
#[derive(Clone, Debug, Deserialize)]
pub struct AdapterConfig {
    /// The model that it adapts: a hub name or a folder.
    pub base_model_name_or_path: Option<String>,
    /// That model's revision on the hub.
    pub revision: Option<String>,
    peft_type: String,
    lora_alpha: Option<f32>,
    #[serde(default)]
    use_rslora: bool,
    #[serde(default)]
    use_dora: bool,
    #[serde(default)]
    fan_in_fan_out: bool,
    #[serde(default)]
    lora_bias: bool,
    #[serde(default)]
    ensure_weight_tying: bool,
    trainable_token_indices: Option<Value>,
    alpha_pattern: Option<Map<String, Value>>,
    layer_replication: Option<Value>,
    alora_invocation_tokens: Option<Value>,
    /// These ways of starting change the base model too.
    #[serde(default)]
    init_lora_weights: Value,
}

impl AdapterConfig {
    /// Reads and checks an `adapter_config.json`.
    pub fn from_json(bytes: &[u8]) -> Result<Self, Error> {
        let fault = |reason: String| Error::Checkpoint(format!("{CONFIG}: {reason}"));
        let config: Self = serde_json::from_slice(bytes).map_err(|error| fault(error.to_string()))?;
        let start =
            config.init_lora_weights.as_str().filter(|it| !["gaussian", "eva", "orthogonal"].contains(it));
        let unsupported = [
            (config.peft_type != "LORA", config.peft_type.as_str()),
            (config.use_dora, "use_dora"),
            (config.fan_in_fan_out, "fan_in_fan_out"),
            (config.lora_bias, "lora_bias"),
            (config.trainable_token_indices.is_some(), "trainable_token_indices"),
            (config.alpha_pattern.as_ref().is_some_and(|it| !it.is_empty()), "alpha_pattern"),
            (config.layer_replication.is_some(), "layer_replication"),
            (config.alora_invocation_tokens.is_some(), "alora_invocation_tokens"),
            (start.is_some(), start.unwrap_or_default()),
        ];
        match unsupported.iter().find(|(is_used, _)| *is_used) {
            Some((_, name)) => {
                Err(fault(format!("{name} is not supported; merge the adapter in PyTorch first")))
            }
            None => Ok(config),
        }
    }

    fn scale(&self, rank: usize) -> f32 {
        self.lora_alpha.unwrap_or(8.0) / if self.use_rslora { (rank as f32).sqrt() } else { rank as f32 }
    }

    /// Gives a tied base model its own output matrix if `adapter` changes the embedding or that matrix.
    /// PEFT tunes the two separately unless `ensure_weight_tying` is set.
    pub fn untie_embedding(&self, config: &Config, weights: &mut Arrays, adapter: &Arrays) {
        let names = config.token_tensors();
        let is_adapted = |weight_name: &str| {
            let layer = format!("{PREFIX}{}", weight_name.trim_end_matches("weight"));
            adapter.keys().any(|name| name.starts_with(&layer))
        };
        if config.is_tied()
            && !self.ensure_weight_tying
            && (is_adapted(&names.embedding) || is_adapted(names.decoder))
            && let Some(embedding) = weights.get(&names.embedding).cloned()
        {
            weights.entry(names.decoder.into()).or_insert(embedding);
        }
    }

    /// Adds `adapter` to `weights`. Its tensors that are no low-rank pair replace theirs.
    pub async fn merge(&self, weights: &mut Arrays, adapter: Arrays) -> Result<(), Error> {
        for (layer, pair) in self.pairs(weights, adapter)? {
            let [down, up] =
                pair.map(|it| Tensor::<2>::from_data(TensorData::new(it.values, it.shape), &Device::flex()));
            let change: Vec<f32> = read_back(up.matmul(down)).await?;
            let weight = weights.get_mut(&format!("{layer}.weight")).expect("the pair fits it");
            weight.values.iter_mut().zip(change).for_each(|(weight, change)| *weight += change);
        }
        Ok(())
    }

    /// As [`Self::merge`], but the pairs stay beside their layers, whose weights keep their precision.
    pub fn attach(&self, weights: &mut Arrays, adapter: Arrays) -> Result<(), Error> {
        let pairs = self.pairs(weights, adapter)?;
        weights.extend(pairs.into_iter().flat_map(|(layer, pair)| names(&layer).into_iter().zip(pair)));
        Ok(())
    }

    /// Each layer's pair, checked and scaled. The other tensors are moved into `weights`.
    fn pairs(&self, weights: &mut Arrays, adapter: Arrays) -> Result<Vec<(String, [Array; 2])>, Error> {
        if let Some(name) = adapter.keys().find(|name| name.contains(".lora_embedding_")) {
            return Err(Error::Checkpoint(format!(
                "{name}: LoRA on an embedding is not supported; merge the adapter in PyTorch first"
            )));
        }
        let bare = |name: String| name.strip_prefix(PREFIX).unwrap_or(&name).replace(".base_layer.", ".");
        let mut adapter: Arrays = adapter.into_iter().map(|(name, array)| (bare(name), array)).collect();
        let layers: Vec<String> =
            adapter.keys().filter_map(|it| it.strip_suffix(DOWN)).map(String::from).collect();
        let pairs: Vec<_> =
            layers.iter().map(|layer| names(layer).map(|name| adapter.remove(&name))).collect();
        weights.append(&mut adapter);
        let check = |(layer, pair): (String, [Option<Array>; 2])| {
            let misfit = || Error::Checkpoint(format!("the adapter's {layer} does not fit its base model"));
            let (Some(weight), [Some(down), Some(mut up)]) = (weights.get(&format!("{layer}.weight")), pair)
            else {
                return Err(misfit());
            };
            let rank = match (&down.shape[..], &up.shape[..]) {
                (&[rank, inputs], &[outputs, same])
                    if rank == same && rank > 0 && weight.shape == [outputs, inputs] =>
                {
                    rank
                }
                _ => return Err(misfit()),
            };
            up.values.iter_mut().for_each(|it| *it *= self.scale(rank));
            Ok((layer, [down, up]))
        };
        layers.into_iter().zip(pairs).map(check).collect()
    }
}

/// The adapter in a bundle, if it holds one.
pub fn in_bundle(bundle: &Bundle) -> Result<Option<(AdapterConfig, Arrays)>, Error> {
    let Ok(config) = bundle.file(CONFIG) else { return Ok(None) };
    Ok(Some((AdapterConfig::from_json(config)?, arrays::read(WEIGHTS, bundle.file(WEIGHTS)?)?)))
}

/// The two files of an adapter of scale 1 for the model `base`, in half precision.
pub fn files(
    adapter: &Arrays,
    base: &str,
    revision: Option<&str>,
) -> Result<[(&'static str, Vec<u8>); 2], Error> {
    let layers: Vec<&str> = adapter.keys().filter_map(|name| name.strip_suffix(DOWN)).collect();
    let rank = layers.first().map(|layer| adapter[&names(layer)[0]].shape[0]);
    let config = json!({
        "peft_type": "LORA", "base_model_name_or_path": base, "revision": revision,
        "r": rank, "lora_alpha": rank, "target_modules": layers,
    });
    let encode = |(name, it): (&String, &Array)| {
        Encoded::half(format!("{PREFIX}{name}"), it.shape.clone(), &it.values)
    };
    let tensors = adapter.iter().map(encode).collect::<Result<Vec<_>, _>>()?;
    Ok([(CONFIG, format!("{config:#}\n").into_bytes()), (WEIGHTS, arrays::write(&tensors))])
}
