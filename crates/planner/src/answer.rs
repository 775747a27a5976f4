//! The answer to a request. It serialises to the JSON that every interface returns.

use forespeak_dialogue::consistency::Consistency;
use forespeak_dialogue::request::{ByObjective, Message};
use forespeak_dialogue::talk::Stop;
use forespeak_dialogue::task::Outcome;
use forespeak_dialogue::{Act, ActName, Move, Parameters, Price, Reading, Side};
use serde::Serialize;

use crate::Candidate;
use crate::situation::Wording;

/// What was heard, what to do, and what is expected to follow.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// How the other side's last message was read; none if they have not spoken.
    pub heard: Option<Heard>,
    /// Where the conversation stands before our move.
    pub status: Status,
    /// The deal, if one has been reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deal: Option<Deal>,
    /// Why it failed, if it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Whether there is a question that we cannot answer, or the history is already past our limit.
    pub needs_human: bool,
    /// Each side's latest offer; none outside bargaining.
    pub standing: Standing,
    /// The decision.
    #[serde(rename = "move")]
    pub next_move: Decision,
    /// The move in words, fit to send as it is.
    pub reply: String,
    /// `caller`, `llm`, `replier` or `phrase book`, if it was to be worded by one of the first three.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worded_by: Option<&'static str>,
    /// How consistent the reply is, if it was chosen from candidates or the request has `explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consistency: Option<Consistency>,
    /// Those candidates, best first. Only the faithful ones are fit to send.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
    /// The move as an instruction to the caller's own LLM. It holds nothing private.
    pub instruction: String,
    /// The expected rest of the conversation, starting with the move. Keep it from the other side.
    pub plan: Vec<PlannedTurn>,
    /// The moves weighed, best first. Keep them from the other side.
    pub options: Vec<Alternative>,
    /// The tree of a bargaining search, if the request has `explain`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tree: Vec<Branch>,
    /// The drafter's passes, if the plan was drafted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passes: Option<usize>,
    /// What the networks ran on.
    pub device: String,
    /// How long it took.
    pub timing_ms: Timing,
}

impl Answer {
    /// An open conversation's move, with nothing heard, weighed or planned.
    pub(crate) fn new(
        next_move: Decision,
        Wording { reply, instruction, needs_human }: Wording,
        device: &str,
    ) -> Self {
        Self {
            heard: None,
            status: Status::Open,
            deal: None,
            reason: None,
            needs_human,
            standing: Standing::default(),
            next_move,
            reply,
            worded_by: None,
            consistency: None,
            candidates: Vec::new(),
            instruction,
            plan: Vec::new(),
            options: Vec::new(),
            tree: Vec::new(),
            passes: None,
            device: device.into(),
            timing_ms: Timing::default(),
        }
    }

    /// The move in words.
    pub fn wording(&self) -> Wording {
        Wording {
            reply: self.reply.clone(),
            instruction: self.instruction.clone(),
            needs_human: self.needs_human,
        }
    }
}

/// How a message of any task was read.
pub type Heard = Reading<ActName>;

/// An act, with what it is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// What is done.
    pub act: ActName,
    /// The price that is offered, accepted or asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The first of `keywords`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    /// What comes up in the turn, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keywords: Vec<String>,
    /// The parameters of a task file's act.
    #[serde(flatten)]
    pub parameters: Parameters,
    /// Whether it says a talk's utterance, or proposes its item.
    #[serde(skip)]
    pub(crate) is_target: bool,
}

impl Decision {
    pub(crate) fn of(act: impl Into<ActName>) -> Self {
        Self {
            act: act.into(),
            price: None,
            topic: None,
            keywords: Vec::new(),
            parameters: Parameters::new(),
            is_target: false,
        }
    }

    pub(crate) fn to_move(&self) -> Move {
        Move { act: self.act.built_in().unwrap_or(Act::Inform), price: self.price }
    }

    /// Our message with this text, labelled so that it is read back as this move whatever the words.
    pub fn message(&self, text: impl Into<String>) -> Message {
        Message {
            act: Some(self.act.clone()),
            price: self.price,
            parameters: self.parameters.clone(),
            ..Message::new(Side::Us, text)
        }
    }
}

impl std::fmt::Display for Decision {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let parameters = self.parameters.iter().map(|(name, value)| format!("{name}={value}"));
        let about: Vec<String> =
            self.price.iter().map(Price::to_string).chain(self.keywords.clone()).chain(parameters).collect();
        out.write_str(format!("{} {}", self.act, about.join(", ")).trim_end())
    }
}

impl From<Move> for Decision {
    fn from(Move { act, price }: Move) -> Self {
        Self { price, ..Self::of(act) }
    }
}

impl From<&Stop> for Decision {
    fn from(Stop { act, keywords, is_target, .. }: &Stop) -> Self {
        Self {
            topic: keywords.first().cloned(),
            keywords: keywords.clone(),
            is_target: *is_target,
            ..Self::of(act.clone())
        }
    }
}

impl From<&Decision> for Stop {
    fn from(made: &Decision) -> Self {
        Self {
            side: Side::Us,
            act: made.act.clone(),
            keywords: made.keywords.clone(),
            is_target: made.is_target,
        }
    }
}

/// One turn of the plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PlannedTurn {
    /// Who speaks.
    #[serde(rename = "role")]
    pub side: Side,
    /// What they do.
    #[serde(flatten)]
    pub made: Decision,
    /// Its words, if the plan was drafted. They are raw model output, and not fit to send.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Whether those words are the goal's own, and so take no pins.
    #[serde(rename = "fixed", skip_serializing_if = "std::ops::Not::not")]
    pub is_fixed: bool,
}

impl PlannedTurn {
    pub(crate) fn new(side: Side, made: impl Into<Decision>) -> Self {
        Self { side, made: made.into(), text: None, is_fixed: false }
    }
}

/// A move that was weighed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Alternative {
    /// The move.
    #[serde(flatten)]
    pub made: Decision,
    /// The values, weighted by the preferences.
    pub score: f32,
    /// The expected value of each objective.
    pub values: ByObjective,
}

/// One of our moves in a search tree.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Branch {
    /// The move, with its value.
    #[serde(flatten)]
    pub option: Alternative,
    /// The descents through it.
    pub visits: usize,
    /// What they were imagined to reply, commonest first.
    pub replies: Vec<Fork>,
}

/// One of their replies in a search tree.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fork {
    /// The reply.
    #[serde(flatten)]
    pub made: Decision,
    /// How often it was drawn.
    pub count: usize,
    /// Our moves after it that have a value, best first.
    pub moves: Vec<Branch>,
}

/// Whether the conversation has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It goes on.
    Open,
    /// The goal is achieved.
    Reached,
    /// A side walked away, or they refused. What they say next may reopen it.
    Failed,
}

impl Status {
    /// The status of an outcome, and the reason if it has failed.
    pub(crate) fn of(outcome: Outcome) -> (Self, Option<String>) {
        match outcome {
            Outcome::Open => (Self::Open, None),
            Outcome::Reached => (Self::Reached, None),
            Outcome::Failed(reason) => (Self::Failed, Some(reason)),
        }
    }
}

/// What was agreed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Deal {
    /// The price.
    pub price: Price,
}

/// Each side's latest offer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Standing {
    /// Ours.
    pub ours: Option<Price>,
    /// Theirs.
    pub theirs: Option<Price>,
}

/// Milliseconds spent.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Timing {
    /// On reading the messages.
    pub read: f32,
    /// On choosing the move.
    pub decide: f32,
    /// On everything.
    pub total: f32,
}
