//! A Q-network that was trained in PyTorch, as the policy of a bargaining bundle.

use anyhow::Result;
use forespeak::{Bundle, model};
use forespeak_nn::Error;
use forespeak_nn::language::arrays::{self, Array, Arrays, Encoded};
use forespeak_nn::qnet::QNetworkConfig;

/// The tensor by which a checkpoint is known to hold one.
pub(super) const ANCHOR: &str = "advantage.weight";

/// `base` with the Q-network in `tensors`.
pub(super) fn bundle(mut tensors: Arrays, mut base: Bundle) -> Result<Bundle> {
    let config = model::policy_config(tensors[ANCHOR].row_length());
    let QNetworkConfig { features, actions, objectives, hidden } = config;
    let layers = [
        ("state", features, hidden),
        ("projector", hidden, hidden),
        ("preference", objectives, hidden),
        ("joint", hidden, hidden),
        ("value", hidden, objectives),
        ("advantage", hidden, actions * objectives),
    ];
    let mut take = |name: &str, shape: &[usize]| match tensors.remove(name) {
        Some(Array { shape: found, values }) if found == shape && hidden > 0 => Ok(values),
        Some(Array { shape: found, .. }) => Err(Error::Checkpoint(format!(
            "{name} has the shape {found:?}, but bargaining calls for {shape:?}"
        ))),
        None => Err(Error::Checkpoint(format!("the Q-network has no tensor {name}"))),
    };
    let mut encoded = Vec::new();
    for (layer, inputs, outputs) in layers {
        let (weight, bias) = (format!("{layer}.weight"), format!("{layer}.bias"));
        let by_output = take(&weight, &[outputs, inputs])?;
        let by_input: Vec<f32> =
            (0..inputs * outputs).map(|at| by_output[at % outputs * inputs + at / outputs]).collect();
        encoded.push(Encoded::single(weight, vec![inputs, outputs], &by_input));
        encoded.push(Encoded::single(bias.clone(), vec![outputs], &take(&bias, &[outputs])?));
    }
    if let Some(name) = tensors.keys().next() {
        return Err(Error::Checkpoint(format!(
            "the Q-network has a tensor {name}, for which its layout has no place"
        ))
        .into());
    }
    base.insert(model::POLICY_CONFIG, serde_json::to_vec_pretty(&config)?);
    base.insert(model::POLICY, arrays::write(&encoded));
    [model::POLICY_NOTES, model::CURVE].into_iter().for_each(|stale| base.remove(stale));
    Ok(base)
}
