//! The `[drafter]` section of a recipe.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DrafterRecipe {
    /// A hub name, a folder or a checkpoint.
    pub(crate) backbone: PathBuf,
    pub(crate) revision: Option<String>,
    /// The adapter's rank. Without one, every weight is tuned.
    pub(crate) rank: Option<usize>,
    pub(crate) epochs: usize,
    pub(crate) learning_rate: f64,
    /// Tokens in a batch, padding included.
    #[serde(default = "default_batch_tokens")]
    pub(crate) batch_tokens: usize,
    /// Batches in a step.
    #[serde(default = "default_accumulation")]
    pub(crate) accumulation: usize,
    /// The decay of the weights' moving average; 0 keeps the last weights.
    #[serde(default = "default_ema")]
    pub(crate) ema: f32,
    /// The longest canvas.
    #[serde(default = "default_length")]
    pub(crate) length: usize,
    /// Whether it may write any token, and not only those of the dialogues.
    #[serde(default)]
    pub(crate) whole_vocabulary: bool,
    /// Files that are scored along the way.
    #[serde(default)]
    pub(crate) validation: Vec<PathBuf>,
    /// More files whose dialogues must not be trained on.
    #[serde(default)]
    pub(crate) exclude: Vec<PathBuf>,
}

fn default_batch_tokens() -> usize {
    2048
}

fn default_accumulation() -> usize {
    1
}

fn default_ema() -> f32 {
    0.99
}

fn default_length() -> usize {
    384
}

impl DrafterRecipe {
    pub(super) fn portable(&self) -> Self {
        Self { backbone: crate::recipe::portable(&self.backbone), ..self.clone() }
    }

    pub(crate) fn broken_rule(&self) -> Option<&'static str> {
        let rules = [
            (
                self.rank.is_none_or(|rank| (1..=1024).contains(&rank)),
                "drafter.rank must be from 1 to 1,024; leave it out to tune every weight",
            ),
            ((1..=100_000).contains(&self.epochs), "drafter.epochs must be from 1 to 100,000"),
            (
                self.batch_tokens > 0 && self.accumulation > 0,
                "drafter.batch_tokens and accumulation must be above zero",
            ),
            (
                self.learning_rate > 0.0 && self.learning_rate < 1.0,
                "drafter.learning_rate must be between 0 and 1",
            ),
            ((0.0..1.0).contains(&self.ema), "drafter.ema must be at least 0 and below 1"),
            (self.length >= 32, "drafter.length must be at least 32"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map(|(_, rule)| rule)
    }
}
