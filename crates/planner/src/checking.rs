//! Whether a model's wording of a move may be sent.

use forespeak_dialogue::Side;
use forespeak_dialogue::request::MAX_MESSAGES;
use forespeak_dialogue::text::{fidelity, normalise};

use crate::situation::{Situation, Wording};
use crate::{Decision, Error, Message, Planner, Request};

/// The most characters in a wording that a model gives.
const LONGEST_WORDING: usize = 1000;

/// Checks any number of wordings of one move.
pub struct Checker<'a> {
    planner: &'a Planner,
    made: &'a Decision,
    plain: &'a Wording,
    /// The conversation with the plain wording as its last message.
    expected: Request,
    /// The text whose numbers, promises and addresses may be repeated.
    allowed: String,
    is_strict: bool,
}

impl Planner {
    /// A checker for wordings of `made`, which may also give the numbers of `facts`. A fact allows
    /// no promise, since the other side can choose which facts come up.
    pub fn checker<'a>(
        &'a self,
        request: &Request,
        made: &'a Decision,
        plain: &'a Wording,
        facts: &str,
    ) -> Result<Checker<'a>, Error> {
        let (item, situation) = (request.goal.negotiate().map_or("", |goal| &goal.item), self.read(request)?);
        let mut expected = Request { draft: None, planner: None, ..request.clone() };
        // The limit is on what callers send, and this message is ours.
        expected.messages.drain(..(request.messages.len() + 1).saturating_sub(MAX_MESSAGES));
        expected.messages.push(Message::new(Side::Us, &plain.reply));
        let numbers: Vec<String> = fidelity::figures(&normalise(facts)).iter().map(f64::to_string).collect();
        Ok(Checker {
            planner: self,
            made,
            plain,
            expected,
            allowed: normalise(&format!(
                "{} {} {item} {}",
                plain.reply,
                plain.instruction,
                numbers.join(" ; ")
            )),
            is_strict: situation.commits(made)? && !matches!(situation, Situation::Talk(_)),
        })
    }

    /// Whether `text` may be sent in place of the `plain` wording of `made`. See [`Checker::passes`].
    pub fn is_faithful(
        &self,
        request: &Request,
        made: &Decision,
        plain: &Wording,
        text: &str,
    ) -> Result<bool, Error> {
        self.checker(request, made, plain, "")?.passes(text)
    }
}

impl Checker<'_> {
    /// Whether `text` reads back as the same move, and adds no number, promise or address. A move that
    /// commits us may add only harmless words.
    pub fn passes(&self, text: &str) -> Result<bool, Error> {
        Ok(self.find_violation(text)?.is_none())
    }

    /// Why `text` does not [pass](Self::passes), if it does not.
    pub fn find_violation(&self, text: &str) -> Result<Option<&'static str>, Error> {
        let Self { planner, made, plain, expected, allowed, is_strict } = self;
        if text.chars().count() > LONGEST_WORDING {
            return Ok(Some("it is over the limit of 1,000 characters"));
        }
        let [said, reply, instruction] = [text, &plain.reply, &plain.instruction].map(normalise);
        if said.trim().is_empty() {
            return Ok(Some("it is empty"));
        } else if fidelity::adds_to(&said, allowed) {
            return Ok(Some("it has a number, a promise or a web address that the move does not have"));
        } else if fidelity::echoes(&said, &instruction, &reply) {
            return Ok(Some("it repeats the instruction"));
        } else if *is_strict && !fidelity::keeps_to(&said, allowed) {
            return Ok(Some("the move is binding, and it adds a word or a sign that could change the terms"));
        }
        let mut worded = expected.clone();
        worded.messages.last_mut().into_iter().for_each(|it| it.text = text.into());
        let is_same_move = match (planner.read(&worded)?, planner.read(expected)?) {
            (Situation::Bargain(worded), Situation::Bargain(expected)) => {
                worded.matches(&expected, made, text)
            }
            (Situation::Talk(worded), Situation::Talk(expected)) => worded.matches(&expected, text),
            (Situation::Errand(worded), _) => worded.ends_with(made, text, &plain.reply),
            _ => false,
        };
        Ok((!is_same_move).then_some("it would not be understood as this move"))
    }
}
