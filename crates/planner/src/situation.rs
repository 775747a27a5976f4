//! A request of any type, read: where it stands, which moves are open, and how each is worded.
//! Baselines, simulations and LLM speakers work through this.

use forespeak_dialogue::bargain::{Negotiation, features::features};
use forespeak_dialogue::task::{Outcome, State};
use forespeak_dialogue::{Side, Values};

pub use crate::bargaining::Bargain;
pub use crate::talking::Talk;
pub use crate::tasking::Errand;
use crate::{Decision, Error, Goal, Planner, Request};

/// See the [module](self).
pub enum Situation<'a> {
    /// A `negotiate` goal.
    Bargain(Box<Bargain<'a>>),
    /// A `keywords`, `reach` or `recommend` goal.
    Talk(Box<Talk<'a>>),
    /// The goal of a task file.
    Errand(Box<Errand<'a>>),
}

/// A move in words.
#[derive(Clone, Debug)]
pub struct Wording {
    /// What to send.
    pub reply: String,
    /// The same as an instruction to an LLM.
    pub instruction: String,
    /// Whether a person should look at the conversation.
    pub needs_human: bool,
}

impl Planner {
    /// Checks and reads a request.
    pub fn read<'a>(&'a self, request: &'a Request) -> Result<Situation<'a>, Error> {
        request.validate()?;
        let specialist = self.specialist(request.goal.type_name())?;
        Ok(match &request.goal {
            Goal::Negotiate(goal) => {
                Situation::Bargain(Bargain::read(self.reader(), &specialist.task, goal, request).into())
            }
            Goal::Talk(goal) => Situation::Talk(Talk::read(specialist, goal, request)?.into()),
            Goal::Task(goal) => Situation::Errand(Errand::read(specialist, goal, request)?.into()),
        })
    }
}

impl Situation<'_> {
    /// The negotiation, if it is one.
    pub fn negotiation(&self) -> Option<&Negotiation> {
        if let Self::Bargain(it) = self { Some(&it.understanding.negotiation) } else { None }
    }

    /// The conversation as its task file sees it. That of a negotiation has its goal and nothing more.
    pub fn state(&self) -> Result<State, Error> {
        Ok(match self {
            Self::Bargain(it) => it.state()?,
            Self::Talk(it) => it.progress.history.state.clone(),
            Self::Errand(it) => it.history.state.clone(),
        })
    }

    /// The moves that are open, each with its action's number; never none.
    pub fn moves(&self) -> Result<Vec<(usize, Decision)>, Error> {
        Ok(match self {
            Self::Bargain(it) => it.moves(),
            Self::Talk(it) => {
                it.moves()?.into_iter().map(|(action, stop)| (action, (&stop).into())).collect()
            }
            Self::Errand(it) => it
                .history
                .state
                .open()?
                .into_iter()
                .map(|action| (action, it.decision(Side::Us, action)))
                .collect(),
        })
    }

    /// Words one of those.
    pub fn word(&self, action: usize, made: &Decision) -> Result<Wording, Error> {
        match self {
            Self::Bargain(it) => Ok(it.word(made.to_move())),
            Self::Talk(it) => it.word(&made.into(), 0),
            Self::Errand(it) => it.word(action),
        }
    }

    /// Whether a move commits us: it has a parameter, or it is forced, or it closes. In bargaining every
    /// move does, since anything that is said there may be taken for a term of the deal.
    pub fn commits(&self, made: &Decision) -> Result<bool, Error> {
        let state = self.state()?;
        let is_forced = state
            .task()
            .find_act(Side::Us, &made.act.to_string())
            .is_some_and(|it| state.task().act(Side::Us, it).1.can_be_forced());
        Ok(self.negotiation().is_some()
            || !made.parameters.is_empty()
            || (is_forced && matches!(self, Self::Errand(_)))
            || self.is_over()?)
    }

    /// What the Q-network sees, text aside.
    pub fn features(&self) -> Result<Vec<f32>, Error> {
        if let Some(negotiation) = self.negotiation() {
            return Ok(features(negotiation).into());
        }
        let state = self.state()?;
        Ok(state.features(&state.open()?)?)
    }

    /// Whether nothing is left to plan.
    pub fn is_over(&self) -> Result<bool, Error> {
        match self {
            Self::Bargain(it) => Ok(it.understanding.negotiation.is_over()),
            Self::Talk(it) if it.progress.has_left => Ok(true),
            _ => Ok(self.state()?.is_over()?),
        }
    }

    /// Whether the goal is reached.
    pub fn is_reached(&self) -> Result<bool, Error> {
        match self.negotiation() {
            Some(negotiation) => Ok(negotiation.deal().is_some()),
            None => Ok(self.state()?.outcome()? == Outcome::Reached),
        }
    }

    /// What each objective pays by rule for the exchange that has just ended; none where it is not due.
    pub fn payments(&self) -> Result<Vec<Option<f32>>, Error> {
        match self.negotiation().map(Negotiation::outcome) {
            Some(Values { gain, fairness, deal }) => Ok([gain, fairness, deal].map(Some).into()),
            None => Ok(self.state()?.payments()?),
        }
    }
}
