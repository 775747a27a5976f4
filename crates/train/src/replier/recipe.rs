//! The `[replier]` section of a recipe.

use std::path::PathBuf;

use forespeak_dialogue::consistency::Dimensions;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplierRecipe {
    /// A hub name or a folder.
    pub(crate) backbone: PathBuf,
    pub(crate) revision: Option<String>,
    #[serde(default)]
    pub(crate) supervised: Supervised,
    pub(crate) ppo: Option<Ppo>,
    /// Files whose dialogues must not be trained on.
    #[serde(default)]
    pub(crate) exclude: Vec<PathBuf>,
    /// The most turns that a judge is asked to label.
    #[serde(default = "default_labelled_turns")]
    pub(crate) labelled_turns: usize,
}

fn default_labelled_turns() -> usize {
    2000
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Supervised {
    pub(crate) rank: usize,
    pub(crate) steps: usize,
    /// Dialogues in a step.
    pub(crate) batch: usize,
    pub(crate) learning_rate: f64,
}

impl Default for Supervised {
    fn default() -> Self {
        Self { rank: 8, steps: 200, batch: 2, learning_rate: 1e-3 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Ppo {
    /// Rounds of sampling.
    pub(crate) steps: usize,
    /// Updates on each round's replies.
    pub(crate) epochs: usize,
    /// Dialogues in a round, the turns of each, and the replies to each of those.
    pub(crate) batch: usize,
    pub(crate) turns: usize,
    pub(crate) samples: usize,
    /// Only this many blocks, from the last, are tuned; all if absent.
    pub(crate) layers: Option<usize>,
    pub(crate) learning_rate: f64,
    /// The paper's beta.
    pub(crate) kl: f32,
    pub(crate) clip: f32,
    pub(crate) gamma: f32,
    pub(crate) lambda: f32,
    /// The paper's alpha; 0 turns counterfactuals off.
    pub(crate) counterfactual: f32,
    pub(crate) dynamic_weights: bool,
    /// Dimensions that earn nothing.
    pub(crate) without: Vec<String>,
}

impl Default for Ppo {
    fn default() -> Self {
        Self {
            steps: 60,
            epochs: 1,
            batch: 2,
            turns: 4,
            samples: 4,
            layers: None,
            learning_rate: 3e-4,
            kl: 0.01,
            clip: 0.2,
            gamma: 1.0,
            lambda: 0.95,
            counterfactual: 0.3,
            dynamic_weights: true,
            without: Vec::new(),
        }
    }
}

impl ReplierRecipe {
    pub(crate) fn broken_rule(&self) -> Option<&'static str> {
        let (Supervised { rank, steps, batch, learning_rate }, ppo) =
            (self.supervised, self.ppo.clone().unwrap_or_default());
        let is_rate = |rate: &f64| *rate > 0.0 && *rate < 1.0;
        let is_share = |share: &f32| (0.0..=1.0).contains(share);
        let rules = [
            ((1..=1024).contains(&rank), "replier.supervised.rank must be from 1 to 1,024"),
            (
                [steps, ppo.steps].iter().all(|it| (1..=10_000_000).contains(it)),
                "a replier's steps must be from 1 to 10,000,000",
            ),
            (
                [batch, ppo.batch, ppo.epochs, ppo.layers.unwrap_or(1)]
                    .iter()
                    .all(|it| (1..=1024).contains(it)),
                "a replier's batch, epochs and layers must be from 1 to 1,024",
            ),
            ((1..=16).contains(&ppo.turns), "replier.ppo.turns must be from 1 to 16"),
            ((2..=16).contains(&ppo.samples), "replier.ppo.samples must be from 2 to 16"),
            (
                [learning_rate, ppo.learning_rate].iter().all(is_rate),
                "a replier's learning_rate must be between 0 and 1",
            ),
            (
                [ppo.kl, ppo.clip, ppo.gamma, ppo.lambda, ppo.counterfactual].iter().all(is_share),
                "replier.ppo.kl, clip, gamma, lambda and counterfactual must be from 0 to 1",
            ),
            (
                ppo.without.iter().all(|it| Dimensions::NAMES.contains(&it.as_str()))
                    && !Dimensions::NAMES.iter().all(|name| ppo.without.iter().any(|it| it == name)),
                "replier.ppo.without may name up to three of profile, history, knowledge and subgoal",
            ),
            (self.labelled_turns > 0, "replier.labelled_turns must be above zero"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map(|(_, rule)| rule)
    }
}
