//! Second thoughts on a reading, wherever it would make or unmake a deal. The model reads one
//! message; these rules also know what came before it and what follows.

use forespeak_dialogue::bargain::{Negotiation, Role, Status};
use forespeak_dialogue::request::Message;
use forespeak_dialogue::text::questions::Question;
use forespeak_dialogue::text::{commitment, cues, normalise, sentences};
use forespeak_dialogue::{Act, Move, Reading, Side};

use super::DOUBTFUL;

/// How many of their next messages may still qualify this one.
const AFTERTHOUGHTS: usize = 3;

/// What a bare yes to our last message would answer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Invitation {
    /// Perhaps something other than the price.
    #[default]
    Unclear,
    /// A new offer.
    Offer,
    /// Our request to confirm a price.
    Confirmation,
}

impl Invitation {
    /// Of our message `text`, which `negotiation` has just recorded and which answered `questions`.
    pub(super) fn of(text: &str, negotiation: &Negotiation, questions: &[Question]) -> Self {
        let asks_something_else =
            sentences(text).last().is_some_and(|it| it.ends_with('?') && !it.contains(char::is_numeric));
        let answers = questions.iter().any(|question| matches!(question, Question::Other(_)));
        match negotiation.turns.last().map(|turn| turn.made) {
            Some(Move { act: Act::Confirm, price: Some(_) }) => Self::Confirmation,
            _ if negotiation.ours.stalls == 0 && !asks_something_else && !answers => Self::Offer,
            _ => Self::Unclear,
        }
    }
}

/// Where a message stands in its conversation.
pub(super) struct Setting<'a> {
    pub(super) side: Side,
    pub(super) before: &'a Negotiation,
    pub(super) invitation: Invitation,
    pub(super) later: &'a [Message],
}

impl Setting<'_> {
    /// `reading` of normalised `text`, made safe to act on.
    pub(super) fn review(&self, reading: Reading, text: &str, asks: bool) -> Reading {
        match (self.side, self.before.status) {
            (Side::Us, _) => self.ours(reading, text),
            (Side::Them, _) if self.calls_off(&reading, text) => Move::from(Act::Quit).into(),
            (Side::Them, Status::Reached(_)) if reading.price.is_none() => self.after_deal(reading, text),
            // Whoever comes back with a question is told our price again.
            (Side::Them, Status::Failed(_)) if reading.price.is_none() && asks => {
                Reading { asks_price: true, ..self.theirs(reading, text) }
            }
            (Side::Them, _) => self.with_afterthoughts(self.theirs(reading, text)),
        }
    }

    /// The caller's own LLM often repeats their price, or thanks them, on the way to refusing it.
    fn ours(&self, reading: Reading, text: &str) -> Reading {
        let echoes = reading.price.is_some() && reading.price == self.before.theirs.standing();
        let means_it = commitment::commits(text)
            || commitment::only_closes(text)
            || (echoes && commitment::names_as_own(text));
        match reading.act {
            Act::Agree if means_it && !reading.is_doubtful() => reading,
            act if act == Act::Agree || echoes => Move::from(Act::Inform).into(),
            _ => reading,
        }
    }

    fn calls_off(&self, reading: &Reading, text: &str) -> bool {
        let is_offer = reading.price.is_some() && reading.price != self.before.ours.standing();
        let leaves =
            self.before.deal().is_none() && commitment::is_farewell(text) && !commitment::commits(text);
        !is_offer && (leaves || commitment::calls_off(text, self.before.terms.role == Role::Buyer))
    }

    fn after_deal(&self, reading: Reading, text: &str) -> Reading {
        let is_harmless = match reading.act {
            Act::Quit => commitment::only_closes(text),
            act => act.is_objection() && !commitment::is_about_price(text),
        };
        if commitment::disowns(text) {
            Move::from(Act::Disagree).into()
        } else if commitment::adds_terms(text) {
            let condition = cues::condition(text);
            Reading {
                act: Act::Counter,
                price: condition.as_ref().and(self.before.deal()),
                condition,
                ..reading
            }
        } else if is_harmless {
            Reading { act: Act::Inform, ..reading }
        } else {
            reading
        }
    }

    fn theirs(&self, reading: Reading, text: &str) -> Reading {
        if !matches!(reading.act, Act::Agree | Act::Affirm) {
            return reading;
        }
        if commitment::puts_off(text) && !commitment::commits(text) {
            return Move::from(Act::Inform).into();
        }
        let is_about_the_price = match reading.price {
            Some(_) => cues::has_assent(text) || commitment::names_as_own(text),
            None if self.invitation == Invitation::Offer => !commitment::acknowledges(text),
            None => commitment::commits(text),
        };
        let is_plain = is_about_the_price && commitment::only_closes(text);
        let ceiling = if is_plain || self.invitation == Invitation::Confirmation { 1.0 } else { DOUBTFUL };
        Reading { confidence: reading.confidence.min(ceiling), ..reading }
    }

    /// People send "ok" and "if you deliver" as two messages.
    fn with_afterthoughts(&self, mut reading: Reading) -> Reading {
        if reading.price.is_some() || reading.act == Act::Agree {
            for later in self.later.iter().take_while(|it| it.side == Side::Them).take(AFTERTHOUGHTS) {
                let text = normalise(&later.text);
                reading.condition = reading.condition.or_else(|| cues::condition(&text));
                if commitment::puts_off(&text) {
                    reading.confidence = reading.confidence.min(DOUBTFUL);
                }
            }
        }
        reading
    }
}
