//! A recipe: everything that decides what `forespeak train` makes.

use std::path::{Path, PathBuf};

use anyhow::Result;
use forespeak_dialogue::data::{LogFormat, read_text};
use forespeak_dialogue::simulate::Family;
use forespeak_nn::transformer::TransformerConfig;
use serde::{Deserialize, Serialize};

use crate::BadInput;
use crate::drafter::DrafterRecipe;
use crate::padpp::{Algorithm, Teacher};
use crate::policy::PolicyRecipe;
use crate::replier::ReplierRecipe;
use crate::subgoals::SubgoalsRecipe;

/// A training recipe. A part with no section is kept from the base model.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The model's name, for its card.
    #[serde(default)]
    pub name: String,
    /// A task file, relative to the recipe, or a built-in goal type; bargaining if absent.
    pub task: Option<PathBuf>,
    /// Where the data came from and on what terms, for its card.
    #[serde(default)]
    pub credits: String,
    /// Keys every random choice.
    #[serde(default)]
    pub seed: u64,
    /// Files of human dialogues.
    #[serde(default)]
    pub dialogues: Vec<PathBuf>,
    /// How the chat logs among those are read.
    #[serde(skip)]
    pub log_format: LogFormat,
    /// The simulated opponents to train against.
    #[serde(default = "training_families")]
    pub opponents: Vec<Family>,
    pub(crate) reader: Option<ReaderRecipe>,
    pub(crate) policy: Option<PolicyRecipe>,
    pub(crate) denoiser: Option<DenoiserRecipe>,
    pub(crate) drafter: Option<DrafterRecipe>,
    pub(crate) replier: Option<ReplierRecipe>,
    pub(crate) subgoals: Option<SubgoalsRecipe>,
}

fn training_families() -> Vec<Family> {
    Family::TRAINING.into()
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReaderRecipe {
    /// Labels for messages of the first dialogue file.
    pub(crate) labels: PathBuf,
    /// Templates of messages that the dialogues lack.
    pub(crate) examples: PathBuf,
    pub(crate) epochs: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DenoiserRecipe {
    pub(crate) transformer: TransformerConfig,
    /// Simulated negotiations to learn from.
    pub(crate) episodes: usize,
    pub(crate) steps: usize,
    pub(crate) batch: usize,
    pub(crate) learning_rate: f64,
}

/// The default Q-network, and nothing else.
impl Default for Recipe {
    fn default() -> Self {
        toml::from_str("[policy]").expect("every setting has a default")
    }
}

impl Recipe {
    /// Sets the Q-network's updates.
    pub fn set_steps(&mut self, steps: usize) {
        self.policy.get_or_insert_default().steps = steps;
    }

    /// Reads and checks a recipe. Its reader's files and a backbone's folder are relative to it.
    pub fn open(path: &Path) -> Result<Self> {
        let fault = |message: String| BadInput(format!("{}: {message}", path.display()));
        let mut recipe: Self = toml::from_str(&read_text(path)?).map_err(|error| fault(error.to_string()))?;
        if let Some(rule) = recipe.broken_rule() {
            return Err(fault(rule.into()).into());
        }
        if let (Some(reader), Some(folder)) = (&mut recipe.reader, path.parent()) {
            reader.labels = folder.join(&reader.labels);
            reader.examples = folder.join(&reader.examples);
        }
        if let Some(task) = recipe.task.as_mut().filter(|it| it.extension().is_some()) {
            *task = path.with_file_name("").join(&task);
        }
        let backbones = recipe.drafter.iter_mut().map(|it| &mut it.backbone);
        for backbone in backbones.chain(recipe.replier.iter_mut().map(|it| &mut it.backbone)) {
            if let Ok(found) = path.with_file_name("").join(&backbone).canonicalize() {
                *backbone = found;
            }
        }
        Ok(recipe)
    }

    /// Whether it trains a drafter or a reply model, and not a planner.
    pub fn is_for_language_model(&self) -> bool {
        self.drafter.is_some() || self.replier.is_some()
    }

    fn broken_rule(&self) -> Option<&'static str> {
        let is_rate = |rate: f64| rate > 0.0 && rate < 1.0;
        let policy = |holds: &dyn Fn(&PolicyRecipe) -> bool| self.policy.as_ref().is_none_or(holds);
        let denoiser = |holds: &dyn Fn(&DenoiserRecipe) -> bool| self.denoiser.as_ref().is_none_or(holds);
        let sections = [
            self.reader.is_some(),
            self.policy.is_some(),
            self.denoiser.is_some(),
            self.drafter.is_some(),
            self.replier.is_some(),
            self.subgoals.is_some(),
        ];
        let rules = [
            (
                !self.is_for_language_model() || sections.iter().filter(|it| **it).count() == 1,
                "[drafter] and [replier] make bundles of their own, so each needs a recipe of its own",
            ),
            (self.drafter.is_none() || !self.dialogues.is_empty(), "[drafter] needs dialogues"),
            (
                policy(&|it| it.encoder.is_none()) || self.denoiser.is_none(),
                "[denoiser] learns from a policy with no encoder",
            ),
            (policy(&|it| it.episodes != Some(0)), "policy.episodes must be above zero"),
            (
                policy(&|it| it.preference.0.is_empty() || it.algorithm.is_for_one_preference()),
                "policy.preference is only for ddqn and ppdpp",
            ),
            (
                policy(&|it| it.teacher == Teacher::Gpi || it.algorithm == Algorithm::Padpp),
                "policy.teacher is only for padpp",
            ),
            (!self.opponents.is_empty(), "opponents must name a family"),
            (self.reader.is_none() || !self.dialogues.is_empty(), "[reader] needs dialogues"),
            (
                policy(&|it| it.hidden > 0 && it.batch > 0 && it.tried > 0 && it.target_period > 0),
                "policy.hidden, batch, tried and target_period must be above zero",
            ),
            (policy(&|it| is_rate(it.learning_rate)), "policy.learning_rate must be between 0 and 1"),
            (
                policy(&|it| (0.0..=1.0).contains(&it.epsilon) && (0.0..=1.0).contains(&it.alpha)),
                "policy.epsilon and alpha must be from 0 to 1",
            ),
            (
                denoiser(&|it| it.episodes > 0 && it.batch > 0),
                "denoiser.episodes and batch must be above zero",
            ),
            (denoiser(&|it| is_rate(it.learning_rate)), "denoiser.learning_rate must be between 0 and 1"),
            (
                denoiser(&|it| it.transformer.is_valid()),
                "denoiser.transformer needs sizes above zero, and heads that divide its width",
            ),
        ];
        rules
            .into_iter()
            .find(|(holds, _)| !holds)
            .map(|(_, rule)| rule)
            .or_else(|| self.drafter.as_ref()?.broken_rule())
            .or_else(|| self.subgoals.as_ref()?.broken_rule())
            .or_else(|| self.replier.as_ref()?.broken_rule())
    }
}

/// A backbone's name with no folder of this machine in it, so that a run can be moved or shared.
pub(crate) fn portable(backbone: &Path) -> PathBuf {
    backbone.file_name().filter(|_| backbone.is_absolute()).map_or(backbone.into(), PathBuf::from)
}
