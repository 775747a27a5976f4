//! Who said what, as an act and a price.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{ActName, Price};

/// A party to the conversation. We are always the assistant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    /// Our side.
    #[serde(rename = "assistant")]
    Us,
    /// The other side.
    #[serde(rename = "user")]
    Them,
}

/// What a message does: CraigslistBargain's eleven acts, `quit`, and four that lead a talk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Act {
    /// Says hello.
    Greet,
    /// Asks a question.
    Inquire,
    /// Gives information.
    Inform,
    /// Names the first price of the conversation.
    Propose,
    /// Names a later price.
    Counter,
    /// Pushes for a better price without naming one.
    CounterNoprice,
    /// Asks whether something was understood rightly.
    Confirm,
    /// Answers yes.
    Affirm,
    /// Answers no.
    Deny,
    /// Accepts the other side's standing offer.
    Agree,
    /// Turns that offer down.
    Disagree,
    /// Walks away.
    Quit,
    /// Turns the talk to a topic.
    Steer,
    /// Says what a `reach` goal is to say.
    Say,
    /// Proposes the item.
    Recommend,
    /// Talks with no aim.
    Chat,
}

impl Act {
    /// Every act of bargaining, in the order in which models number them.
    pub const ALL: [Self; 12] = [
        Self::Greet,
        Self::Inquire,
        Self::Inform,
        Self::Propose,
        Self::Counter,
        Self::CounterNoprice,
        Self::Confirm,
        Self::Affirm,
        Self::Deny,
        Self::Agree,
        Self::Disagree,
        Self::Quit,
    ];

    /// Whether the act names a new price.
    pub fn is_offer(self) -> bool {
        matches!(self, Self::Propose | Self::Counter)
    }

    /// Whether the act objects to the price without naming another.
    pub fn is_objection(self) -> bool {
        matches!(self, Self::CounterNoprice | Self::Disagree)
    }
}

impl fmt::Display for Act {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A decision: an act, with its price where it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Move {
    /// What is done.
    pub act: Act,
    /// The price that is offered, accepted or asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
}

impl Move {
    /// A move with a price.
    pub fn priced(act: Act, price: Price) -> Self {
        Self { act, price: Some(price) }
    }
}

impl From<Act> for Move {
    fn from(act: Act) -> Self {
        Self { act, price: None }
    }
}

/// One side's move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Turn {
    /// Who moved.
    #[serde(rename = "role")]
    pub side: Side,
    /// What they did.
    #[serde(flatten)]
    pub made: Move,
}

/// How a message was read.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reading<A = Act> {
    /// What the message does.
    pub act: A,
    /// The amount that the speaker now offers.
    pub price: Option<Price>,
    /// The amount's currency, where that is not the goal's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
    /// What the speaker asks for besides the price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// How sure the reader is, from 0 to 1.
    pub confidence: f32,
    /// Whether the message asks for our price, our limit or our target.
    #[serde(skip)]
    pub asks_price: bool,
}

impl Reading {
    /// Below this confidence nothing is agreed to until the other side has confirmed it.
    pub const SURE: f32 = 0.7;

    /// The same reading, with its act as any task would name it.
    pub fn named(self) -> Reading<ActName> {
        let Self { act, price, currency, condition, confidence, asks_price } = self;
        Reading { act: act.into(), price, currency, condition, confidence, asks_price }
    }
}

impl<A> Reading<A> {
    /// A sure reading of an act with no price.
    pub fn of(act: A) -> Self {
        Self { act, price: None, currency: None, condition: None, confidence: 1.0, asks_price: false }
    }

    /// Whether the reading is too unsure to agree on.
    pub fn is_doubtful(&self) -> bool {
        self.confidence < Reading::SURE
    }
}

impl From<Move> for Reading {
    fn from(Move { act, price }: Move) -> Self {
        Self { price, ..Self::of(act) }
    }
}
