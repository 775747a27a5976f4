//! The learner's settings.

use forespeak_dialogue::{Random, random_weights};
use serde::{Deserialize, Serialize};

/// What learns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// One network for every preference, taught by those that it has learned.
    #[default]
    Padpp,
    /// Envelope Q-learning (Yang et al., 2019): the same, taught by random preferences.
    Envelope,
    /// Double DQN for one preference.
    Ddqn,
    /// REINFORCE for one preference, as in PPDPP.
    Ppdpp,
}

impl Algorithm {
    /// Whether it needs [`Settings::preference`].
    pub fn is_for_one_preference(self) -> bool {
        matches!(self, Self::Ddqn | Self::Ppdpp)
    }
}

impl std::fmt::Display for Algorithm {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(["PADPP", "Envelope", "DDQN", "REINFORCE"][*self as usize])
    }
}

/// Which remembered preference teaches PADPP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Teacher {
    /// The one that does best.
    #[default]
    Gpi,
    /// The nearest one.
    MinDistance,
    /// None.
    None,
}

/// See the [module](self).
#[derive(Clone, Debug)]
pub struct Settings {
    /// What learns.
    pub algorithm: Algorithm,
    /// Who teaches it.
    pub teacher: Teacher,
    /// The only preference to learn; every one if absent.
    pub preference: Option<Vec<f32>>,
    /// The chance that a drawn preference gives an objective no weight. The paper's is 0.
    pub sparsity: f64,
    /// The most episodes to play; as many as the updates can use if absent.
    pub episodes: Option<usize>,
    /// States in an update.
    pub batch: usize,
    /// Actions tried from each state, on copies of the episode. The paper tries 1.
    pub tried: usize,
    /// The weight of the differences between those actions in the loss.
    pub contrast: f32,
    /// The chance of exploring.
    pub epsilon: f64,
    /// The most steps for which an exploring action is repeated, to reach far states. The paper's is 1.
    pub persistence: usize,
    /// The discount.
    pub gamma: f32,
    /// The weight of knowledge reuse against self-learning.
    pub alpha: f32,
    /// Past preferences among which an update's teachers are sought: the paper's |W|.
    pub teachers: usize,
    /// Updates between copies of the online network to the target network.
    pub target_period: usize,
    /// Keys every random choice.
    pub seed: u64,
}

/// PADPP as the paper has it, with a small memory.
impl Default for Settings {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::Padpp,
            teacher: Teacher::Gpi,
            preference: None,
            sparsity: 0.0,
            episodes: None,
            batch: 128,
            tried: 1,
            contrast: 0.0,
            epsilon: 0.1,
            persistence: 1,
            gamma: 0.99,
            alpha: 0.7,
            teachers: 4,
            target_period: 100,
            seed: 0,
        }
    }
}

impl Settings {
    pub(super) fn draw_preference(&self, objectives: usize, random: &mut Random) -> Vec<f32> {
        self.preference.clone().unwrap_or_else(|| random_weights(objectives, self.sparsity, random))
    }
}
