//! The `[policy]` section of a recipe, and the stage that trains a Q-network by it.

use std::sync::Mutex;

use anyhow::Result;
use burn::module::Module;
use burn::tensor::Device;
use forespeak::decide::Notes;
use forespeak::{Bundle, ByObjective, Compute, Task, model};
use forespeak_nn::qnet::{QNetwork, QNetworkConfig};
use forespeak_nn::weights;
use serde::{Deserialize, Serialize};

use crate::BadInput;
use crate::padpp::{self, Algorithm, Course, Demonstration, Environment, Settings, Teacher};

/// The episodes that are played where each is costly: the paper's number.
const COSTLY_EPISODES: usize = 500;

/// A checkpoint is named after these settings, so later ones are left out while they have their defaults.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PolicyRecipe {
    pub(crate) hidden: usize,
    pub(crate) supervised_steps: usize,
    pub(crate) steps: usize,
    pub(crate) batch: usize,
    pub(crate) learning_rate: f64,
    pub(crate) tried: usize,
    pub(crate) contrast: f32,
    pub(crate) epsilon: f64,
    pub(crate) alpha: f32,
    pub(crate) teachers: usize,
    pub(crate) target_period: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) algorithm: Algorithm,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) teacher: Teacher,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) preference: ByObjective,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) encoder: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) episodes: Option<usize>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Default for PolicyRecipe {
    fn default() -> Self {
        Self {
            hidden: 96,
            supervised_steps: 300,
            steps: 6000,
            batch: 128,
            learning_rate: 2e-3,
            tried: 4,
            contrast: 5.0,
            epsilon: 0.2,
            alpha: 0.7,
            teachers: 2,
            target_period: 100,
            algorithm: Algorithm::default(),
            teacher: Teacher::default(),
            preference: ByObjective::default(),
            encoder: None,
            episodes: None,
        }
    }
}

/// A network whose weights depend on `seed` alone.
pub(crate) fn fresh(config: QNetworkConfig, seed: u64, device: &Device) -> Result<QNetwork> {
    // A device has one generator for all threads, and weights are drawn when they are first read.
    static SEEDING: Mutex<()> = Mutex::new(());
    let _alone = SEEDING.lock();
    device.seed(seed);
    let network = config.init(device);
    Ok(weights::save(&network).map(|_| network)?)
}

/// What the stage works with.
pub(crate) struct Stage<'a> {
    pub(crate) recipe: &'a PolicyRecipe,
    pub(crate) task: &'a Task,
    pub(crate) config: QNetworkConfig,
    pub(crate) gamma: f32,
    pub(crate) seed: u64,
    pub(crate) demonstrations: &'a [Demonstration],
    pub(crate) course: &'a dyn Fn(&'static str, usize) -> Result<Course>,
    pub(crate) compute: &'a Compute,
}

impl Stage<'_> {
    /// Trains the Q-network into `bundle`. Gives its line of the model card.
    pub(crate) fn train(&self, environment: &impl Environment, bundle: &mut Bundle) -> Result<String> {
        let (Self { recipe, demonstrations, course, .. }, device) =
            (self, self.compute.device.clone().autodiff());
        let PolicyRecipe {
            batch,
            tried,
            contrast,
            epsilon,
            alpha,
            teachers,
            target_period,
            algorithm,
            teacher,
            ..
        } = *self.recipe;
        let preference =
            algorithm.is_for_one_preference().then(|| self.task.weights(&recipe.preference)).transpose();
        let preference =
            preference.map_err(|error| BadInput(format!("policy.preference: {}", error.message)))?;
        let is_costly = environment.concurrency().is_some();
        let episodes = recipe.episodes.or(is_costly.then_some(COSTLY_EPISODES));
        let tried = if is_costly { 1 } else { tried };
        let (gamma, seed) = (self.gamma, self.seed);
        let settings = Settings {
            algorithm,
            teacher,
            preference,
            episodes,
            batch,
            tried,
            contrast,
            epsilon,
            persistence: 1,
            sparsity: forespeak_dialogue::SPARSITY,
            gamma,
            alpha,
            teachers,
            target_period,
            seed,
        };
        // REINFORCE learns only from fresh episodes.
        let steps = episodes
            .filter(|_| algorithm == Algorithm::Ppdpp)
            .map_or(recipe.steps, |most| most.min(recipe.steps));
        let network = fresh(self.config, seed, &device)?;
        let network = padpp::imitate(
            network,
            demonstrations,
            environment.objectives(),
            &settings,
            course("imitation", recipe.supervised_steps)?,
            &device,
        )?;
        let (network, curve) =
            padpp::train(network, environment, &settings, course("policy", steps)?, &device)?;

        let notes = Notes {
            preference: settings.preference,
            ranks_only: algorithm == Algorithm::Ppdpp,
            encoder: recipe.encoder.clone(),
        };
        bundle.remove(model::POLICY_NOTES);
        if notes != Notes::default() {
            bundle.insert(model::POLICY_NOTES, serde_json::to_vec_pretty(&notes)?);
        }
        bundle.insert(model::POLICY_CONFIG, serde_json::to_vec_pretty(&self.config)?);
        bundle.insert(model::POLICY, weights::save(&network.valid())?);
        bundle.insert(model::CURVE, serde_json::to_vec(&curve)?);
        let encoder = recipe.encoder.as_ref().map(|name| format!(" over {name}")).unwrap_or_default();
        Ok(format!(
            "{} parameters{encoder}; a start on {} human moves, then {steps} {algorithm} updates",
            network.num_params(),
            demonstrations.len()
        ))
    }
}
