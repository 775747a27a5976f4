//! DMCRL's four kinds of consistency: with the profile, the history, the knowledge and the subgoal.

mod counterfactual;
mod focus;
mod scores;
mod turns;
mod weigher;

use serde::{Deserialize, Serialize};

pub use counterfactual::Change;
pub use focus::{Focus, Phrase, Text};
pub use turns::{GoldTurn, gold_turns};
pub use weigher::Weigher;

use crate::request::Message;
use crate::talk::{Profile, Recommendation};

/// The latest messages that a context holds, and the characters of each.
const HISTORY_MESSAGES: usize = 40;
const LONGEST_MESSAGE: usize = 2000;

/// What one of our turns is for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subgoal {
    /// What it does.
    pub act: String,
    /// What it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
}

/// All that a reply is to be true to.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Context {
    /// What we know of them.
    pub profile: Profile,
    /// What has been said lately.
    pub history: Vec<Message>,
    /// Facts, as subject, relation and object.
    pub knowledge: Vec<[String; 3]>,
    /// What the reply is for.
    pub subgoal: Subgoal,
    /// The item that the conversation leads to.
    pub target: Option<String>,
}

impl Context {
    /// The context of the reply after `messages`. Only a recommendation has a profile and knowledge.
    pub fn new(about: Option<&Recommendation>, messages: &[Message], subgoal: Subgoal) -> Self {
        let recent = &messages[messages.len().saturating_sub(HISTORY_MESSAGES)..];
        let cut =
            |it: &Message| Message::new(it.side, it.text.chars().take(LONGEST_MESSAGE).collect::<String>());
        Self {
            profile: about.map(|it| it.profile.clone()).unwrap_or_default(),
            history: recent.iter().map(cut).collect(),
            knowledge: about.map(|it| it.knowledge.clone()).unwrap_or_default(),
            subgoal,
            target: about.map(|it| it.item.clone()),
        }
    }
}

/// A score or a weight for each kind of consistency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dimensions {
    /// With the user's profile.
    pub profile: f32,
    /// With what has been said.
    pub history: f32,
    /// With the facts.
    pub knowledge: f32,
    /// With the turn's act and topic.
    pub subgoal: f32,
}

impl Dimensions {
    /// Their names, in order.
    pub const NAMES: [&str; 4] = ["profile", "history", "knowledge", "subgoal"];
    /// The paper's static weights.
    pub const EQUAL: Self = Self { profile: 0.25, history: 0.25, knowledge: 0.25, subgoal: 0.25 };

    /// The four, in order.
    pub fn values(self) -> [f32; 4] {
        [self.profile, self.history, self.knowledge, self.subgoal]
    }

    /// These weights scaled to sum to 1; equal ones if they are all zero.
    pub fn normalised(self) -> Self {
        let total: f32 = self.values().iter().sum();
        if total > 0.0 { self.values().map(|it| it / total).into() } else { Self::EQUAL }
    }
}

impl From<[f32; 4]> for Dimensions {
    fn from([profile, history, knowledge, subgoal]: [f32; 4]) -> Self {
        Self { profile, history, knowledge, subgoal }
    }
}

/// How consistent a reply is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Consistency {
    /// The weighted sum of the scores.
    pub total: f32,
    /// From 0 to 1, or for the profile from -1.
    pub scores: Dimensions,
    /// How much each matters on this turn.
    pub weights: Dimensions,
}

impl Consistency {
    /// Weighs `scores`.
    pub fn new(scores: Dimensions, weights: Dimensions) -> Self {
        let total = scores.values().iter().zip(weights.values()).map(|(score, weight)| score * weight).sum();
        Self { total, scores, weights }
    }
}
