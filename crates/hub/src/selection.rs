//! Finds one model's tensors among all that a training checkpoint holds.

use std::collections::BTreeMap;

use forespeak_nn::Error;

/// What DDP, `torch.compile`, FSDP and activation checkpointing add to a name.
const WRAPPERS: [&str; 4] = ["module", "_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"];
/// The unnamed list in which SEDD and `torch_ema` keep a moving average.
const SHADOW: &str = "shadow_params.";

fn bare(name: &str) -> String {
    let name = name.split('.').filter(|part| !WRAPPERS.contains(part)).collect::<Vec<_>>().join(".");
    // The first BERT checkpoints have TensorFlow's names.
    name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
}

fn is_average(key: &str) -> bool {
    key.to_lowercase().split(['.', '_']).any(|word| ["ema", "averaged", "swa"].contains(&word))
}

/// The stored name of each of the model's tensors. See `Checkpoint::read_model`.
pub(crate) fn select<'a>(
    stored: &[&'a str],
    anchor: &str,
    order: Option<Vec<String>>,
    key: Option<&str>,
) -> Result<BTreeMap<String, &'a str>, Error> {
    let fault = |message: String| Err(Error::Checkpoint(message));
    let names: BTreeMap<String, &str> = stored.iter().map(|&name| (bare(name), name)).collect();
    if let Some(name) = names.keys().find(|name| name.contains(".lora_")) {
        return fault(format!(
            "{name} is an adapter's; save the adapter with `save_pretrained` and export that folder"
        ));
    }
    let prefixes = names.keys().filter_map(|name| name.strip_suffix(anchor));
    let prefixes: Vec<&str> = prefixes.filter(|prefix| prefix.is_empty() || prefix.ends_with('.')).collect();
    let keys =
        || prefixes.iter().map(|it| format!("{:?}", it.trim_end_matches('.'))).collect::<Vec<_>>().join(", ");

    let shadows =
        names.iter().filter_map(|(name, &stored)| Some((name.split_once(SHADOW)?.1.parse().ok()?, stored)));
    let shadows: BTreeMap<usize, &str> = shadows.collect();
    if key.is_none_or(is_average) && !shadows.is_empty() {
        return match order {
            Some(order) if order.len() == shadows.len() => {
                Ok(order.into_iter().zip(shadows.into_values()).collect())
            }
            Some(order) => fault(format!(
                "its moving average has {} tensors, but its config.json calls for {}",
                shadows.len(),
                order.len()
            )),
            None => fault(format!(
                "its moving average is a list with no names; save that as a state dict, or take the plain weights with --key {}",
                keys()
            )),
        };
    }

    let has_average = prefixes.iter().any(|prefix| is_average(prefix));
    let is_wanted = |prefix: &&&str| match key {
        Some(key) => prefix.trim_end_matches('.') == bare(key),
        None => is_average(prefix) == has_average,
    };
    let prefix = match prefixes.iter().filter(is_wanted).collect::<Vec<_>>()[..] {
        [prefix] => *prefix,
        _ if prefixes.is_empty() => {
            return fault(format!("it has no tensor {anchor}, so it is not that kind of model"));
        }
        _ if prefixes == [""] => return fault("its weights are under no key, so leave --key out".into()),
        _ => return fault(format!("it has weights under {}; choose one with --key", keys())),
    };
    let is_elsewhere = |name: &str| {
        name.ends_with("n_averaged")
            || name.contains(SHADOW)
            || prefixes.iter().any(|it| it.len() > prefix.len() && name.starts_with(it))
    };
    let own = names.iter().filter(|(name, _)| !is_elsewhere(name));
    Ok(own.filter_map(|(name, &stored)| Some((name.strip_prefix(prefix)?.to_owned(), stored))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_moving_average_wins_unless_another_key_is_named() {
        let stored =
            ["model.module._orig_mod.a.w", "model.module.b", "model_ema.a.w", "model_ema.b", "optimizer.0"];
        let chosen =
            |key| select(&stored, "a.w", None, key).map(|names| names.into_values().collect::<Vec<_>>());
        assert_eq!(chosen(None).unwrap(), stored[2..4]);
        assert_eq!(chosen(Some("model")).unwrap(), stored[..2]);
        assert!(chosen(Some("teacher")).unwrap_err().to_string().contains(r#""model", "model_ema""#));
        assert!(select(&["teacher.a.w", "student.a.w"], "a.w", None, None).is_err());
    }
}
