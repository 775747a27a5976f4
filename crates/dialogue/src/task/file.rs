//! The form of a task file. docs/tasks.md explains it.

use std::ops::Range;

use indexmap::IndexMap;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use toml::Spanned;

use super::{Expression, FORMAT, Field, OTHER, Template};
use crate::Side;
use crate::bargain::Terms;

/// Named entries in the file's order, each with its place.
type Table<T> = IndexMap<String, Spanned<T>>;

/// See the [module](self).
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskFile {
    #[serde(default, rename = "format")]
    _format: u32,
    pub(super) name: Spanned<String>,
    /// What reads and words its messages.
    #[serde(default)]
    pub rules: Rules,
    /// Who is talking and why, for prompts. The other side may see it.
    pub setting: Spanned<Template>,
    /// The question by which a judge tells whether it went well.
    pub success: Option<Spanned<Template>>,
    /// The `max_turns` of a goal that gives none.
    pub(super) max_turns: Option<Spanned<usize>>,
    /// Who speaks first in a simulation.
    pub opener: Option<Side>,
    /// The goal's fields.
    #[serde(default)]
    pub goal: Table<Field>,
    #[serde(default)]
    pub(super) facts: Table<Expression>,
    /// Our acts.
    #[serde(default)]
    pub acts: Table<ActRules>,
    /// Their acts.
    #[serde(default)]
    pub replies: Table<ActRules>,
    #[serde(default)]
    pub(super) limits: Table<Expression>,
    #[serde(default)]
    pub(super) endings: Table<Ending>,
    /// What counts.
    #[serde(default)]
    pub objectives: Table<Objective>,
    #[serde(default)]
    pub(super) traits: Table<Trait>,
    /// The kinds of simulated user.
    #[serde(default)]
    pub users: Table<UserKind>,
    #[serde(default)]
    pub(super) reactions: Vec<Reaction>,
    #[serde(default)]
    pub(super) prompts: IndexMap<Prompt, Spanned<Template>>,
}

/// What reads and words a task's messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rules {
    /// The file alone.
    #[default]
    File,
    /// The code of the built-in goal type of this name, which fills in the goal's fields.
    BuiltIn,
}

/// An act of either side.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ActRules {
    /// What it means, for an LLM that labels or chooses acts.
    #[serde(default)]
    pub description: String,
    pub(super) instruction: Option<Spanned<Template>>,
    #[serde(default)]
    pub(super) phrases: Vec<Spanned<Template>>,
    /// More messages that have this act, for the reader.
    #[serde(default)]
    pub examples: Vec<String>,
    #[serde(default, deserialize_with = "pattern")]
    pub(super) pattern: Option<Regex>,
    pub(super) detect: Option<Spanned<Expression>>,
    /// Whether the reader may guess it, where no phrase or pattern says so.
    #[serde(default = "yes")]
    pub guess: bool,
    /// The values that each parameter may take.
    #[serde(default)]
    pub parameters: IndexMap<String, Vec<Value>>,
    pub(super) when: Option<Spanned<Expression>>,
    pub(super) most: Option<usize>,
    pub(super) forced: Option<Spanned<Expression>>,
    /// Whether a person should take over after it.
    #[serde(default)]
    pub needs_human: bool,
}

impl ActRules {
    /// Whether it has a `forced`.
    pub fn can_be_forced(&self) -> bool {
        self.forced.is_some()
    }
}

/// A way for a conversation to end.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ending {
    pub(super) when: Spanned<Expression>,
    /// Whether the goal is then reached.
    pub reached: bool,
    /// Why it failed; by default the ending's name.
    pub reason: Option<String>,
}

/// Something that counts. Its return is the sum of what it pays after each exchange.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Objective {
    #[serde(default = "one")]
    pub(super) weight: f32,
    pub(super) when: Option<Spanned<Expression>>,
    /// What it pays by rule.
    pub value: Option<Spanned<Expression>>,
    /// The name or folder of a model that classifies their reply.
    pub classifier: Option<String>,
    /// A question for an LLM.
    pub judge: Option<Spanned<Template>>,
    /// What each label or verdict pays.
    #[serde(default)]
    pub scores: IndexMap<String, f32>,
    /// A return that no planner falls below, from which hypervolume is measured.
    #[serde(default)]
    pub floor: f32,
}

/// Something hidden about a simulated user.
#[derive(Clone, Debug)]
pub(super) enum Trait {
    Between(f64, f64),
    Computed(Expression),
}

/// A kind of simulated user.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserKind {
    /// Whether training leaves it out, so that it can be scored against.
    #[serde(default)]
    pub held_out: bool,
    pub(super) persona: Option<Spanned<Template>>,
    #[serde(default)]
    pub(super) traits: Table<Trait>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reaction {
    pub(super) when: Option<Spanned<Expression>>,
    pub(super) replies: Table<Expression>,
}

/// What an LLM is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Prompt {
    /// Word our move.
    Speaker,
    /// Play the other side.
    User,
    /// Answer a question about the conversation.
    Judge,
    /// Rate the conversation from 1 to 5.
    Quality,
    /// Name the last message's act.
    Labeller,
    /// Say a sentence in other words.
    Paraphraser,
    /// Choose our move.
    Planner,
    /// Choose our move after reasoning about it.
    Procot,
    /// Say how much each kind of consistency matters to a reply.
    Weigher,
}

impl Prompt {
    /// What its template is given, besides `setting` and `transcript`.
    pub(super) fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Speaker => &["instruction", "example", "notes"],
            Self::Weigher => &["profile", "knowledge", "subgoal", "reply"],
            Self::User => &["persona"],
            Self::Judge => &["question", "verdicts"],
            Self::Quality => &[],
            Self::Labeller => &["acts"],
            Self::Paraphraser => &["sentence"],
            Self::Planner | Self::Procot => &["aim", "preferences", "moves"],
        }
    }
}

fn yes() -> bool {
    true
}

fn one() -> f32 {
    1.0
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    // Word boundaries are ASCII ones, which keeps matching fast.
    let source = String::deserialize(deserializer)?.replace(r"\b", r"(?-u:\b)");
    if source.contains('\u{8}') {
        return Err(de::Error::custom(
            r"between double quotes \b is a backspace; put the pattern in single ones",
        ));
    }
    RegexBuilder::new(&source).case_insensitive(true).build().map(Some).map_err(de::Error::custom)
}

impl<'de> Deserialize<'de> for Trait {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Array(ends) => match ends.iter().map(Value::as_f64).collect::<Vec<_>>()[..] {
                [Some(low), Some(high)] if low <= high => Ok(Self::Between(low, high)),
                _ => Err(de::Error::custom("a range is two numbers, the lower first")),
            },
            other => Expression::deserialize(other).map(Self::Computed).map_err(de::Error::custom),
        }
    }
}

impl TaskFile {
    pub(super) fn parse(source: &str) -> Result<Self, (Option<Range<usize>>, String)> {
        #[derive(Deserialize)]
        struct Versioned {
            format: Option<Spanned<u32>>,
        }
        let fault = |error: toml::de::Error| (error.span(), error.message().to_owned());
        match toml::from_str::<Versioned>(source).map_err(fault)?.format {
            Some(format) if *format.get_ref() > FORMAT => Err((
                Some(format.span()),
                format!("it has format {}, and this release reads up to {FORMAT}", format.get_ref()),
            )),
            _ => toml::from_str(source).map_err(fault),
        }
    }

    pub(super) fn with_defaults(mut self, defaults: &Self) -> Self {
        self.acts.entry(OTHER.into()).or_insert_with(|| defaults.acts[OTHER].clone());
        self.replies.entry(OTHER.into()).or_insert_with(|| defaults.replies[OTHER].clone());
        if self.users.is_empty() {
            self.users = defaults.users.clone();
        }
        for (&prompt, template) in &defaults.prompts {
            self.prompts.entry(prompt).or_insert_with(|| template.clone());
        }
        self
    }

    /// One side's acts.
    pub fn acts_of(&self, side: Side) -> &Table<ActRules> {
        if side == Side::Us { &self.acts } else { &self.replies }
    }

    /// The `max_turns` of a goal that gives none.
    pub fn max_turns(&self) -> usize {
        self.max_turns.as_ref().map_or(Terms::DEFAULT_TURNS, |it| *it.get_ref())
    }

    /// Whether it says how a simulated user replies.
    pub fn has_reactions(&self) -> bool {
        !self.reactions.is_empty()
    }

    /// The kinds of user that training meets or, with `held_out`, those that it does not.
    pub fn kinds(&self, held_out: bool) -> Vec<usize> {
        (0..self.users.len()).filter(|&kind| self.users[kind].get_ref().held_out == held_out).collect()
    }
}
