//! The supervised start: cross-entropy on people's actions, with `w · Q` as the logits. The preference
//! is the uniform one, unless the network is for another alone.

use anyhow::Result;
use burn::tensor::activation::log_softmax;
use burn::tensor::{Device, Tensor};
use forespeak_dialogue::random;
use forespeak_nn::qnet::QNetwork;
use forespeak_nn::tensor;
use rand::RngExt;

use super::{Course, Observation, Settings};
use crate::learner::Learner;

/// Stretches the scores into logits, so that Q starts on the scale of the rewards.
pub(super) const SHARPNESS: f32 = 20.0;
const CLOSED: f32 = -1e4;

/// What a person did.
#[derive(Clone, Debug)]
pub struct Demonstration {
    /// What they saw.
    pub observation: Observation,
    /// The action nearest to their move.
    pub action: usize,
}

/// The log-probability of each action that was taken, as `[steps, 1]`.
pub(super) fn log_chances(
    network: &QNetwork,
    steps: &[&Demonstration],
    w: &[f32],
    device: &Device,
) -> Tensor<2> {
    let states = steps.iter().flat_map(|it| it.observation.state.iter().copied());
    let w: Tensor<3> = tensor(w.to_vec(), [1, 1, w.len()], device);
    let q =
        network.forward(tensor(states, [steps.len(), steps[0].observation.state.len()], device), w.clone());
    let [rows, _, actions, _] = q.dims();
    let closed = steps.iter().flat_map(|it| {
        (0..actions).map(|action| if it.observation.actions.contains(&action) { 0.0 } else { CLOSED })
    });
    let scores = (q * w.unsqueeze()).sum_dim(3).reshape([rows, actions]);
    let chances = log_softmax(scores * SHARPNESS + tensor(closed, [rows, actions], device), 1);
    chances.gather(1, tensor(steps.iter().map(|it| it.action as i32), [rows, 1], device))
}

/// `network`, having learned to rank people's actions first.
pub fn imitate(
    network: QNetwork,
    demonstrations: &[Demonstration],
    objectives: usize,
    settings: &Settings,
    course: Course,
    device: &Device,
) -> Result<QNetwork> {
    let w = settings.preference.clone().unwrap_or(vec![1.0 / objectives as f32; objectives]);
    let mut learner = Learner::resume(network, course)?;
    while !learner.is_done() && !demonstrations.is_empty() {
        let mut random = random(&[settings.seed, learner.step as u64]);
        let batch: Vec<_> = (0..settings.batch)
            .map(|_| &demonstrations[random.random_range(0..demonstrations.len())])
            .collect();
        learner.descend(-log_chances(&learner.model, &batch, &w, device).mean(), String::new)?;
    }
    Ok(learner.model)
}
