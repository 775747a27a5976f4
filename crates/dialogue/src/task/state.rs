//! Where a task's conversation stands, and what we may do in it.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use toml::Spanned;

use super::expression::number;
use super::fields::{squash, tidy};
use super::scope::Scope;
use super::{Ending, Expression, Goal, Task, TaskError};
use crate::bargain::Terms;
use crate::request::RequestError;
use crate::{Parameters, Side};

/// The replies from which a [`History`] lets the user's traits be inferred.
const REMEMBERED_REPLIES: usize = 10;

/// Whether a conversation has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It goes on.
    Open,
    /// The goal is achieved.
    Reached,
    /// It is given up, for this reason.
    Failed(String),
}

/// How often an act has come up, and in which message last.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub(super) count: usize,
    pub(super) at: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub(super) task: Arc<Task>,
    pub(super) goal: Arc<Vec<Value>>,
    pub(super) max_turns: usize,
    pub(super) turn: usize,
    pub(super) messages: usize,
    /// Ours, then theirs.
    pub(super) tallies: [Vec<Tally>; 2],
    /// Where our last message, and their last run of messages, start.
    pub(super) latest_from: [usize; 2],
    pub(super) last_acts: [Option<usize>; 2],
    pub(super) is_answered: bool,
    /// The last value of each parameter.
    pub(super) parameters: Vec<Option<Value>>,
    pub(super) facts: Vec<OnceLock<Result<minijinja::Value, TaskError>>>,
    ending: OnceLock<Result<Option<usize>, TaskError>>,
}

/// See the [module](self). It is cheap to copy.
#[derive(Clone, Debug)]
pub struct State(pub(super) Arc<Record>);

impl State {
    /// A conversation in which nothing has been said.
    pub fn new(task: &Arc<Task>, goal: &Goal) -> Result<Self, RequestError> {
        let max_turns = goal.max_turns.unwrap_or(task.max_turns());
        Terms::check_turns(max_turns)?;
        Ok(Self(Arc::new(Record {
            goal: Arc::new(task.admit(&goal.fields)?),
            max_turns,
            turn: 0,
            messages: 0,
            tallies: [task.acts.len(), task.replies.len()].map(|acts| vec![Tally::default(); acts]),
            latest_from: [0; 2],
            last_acts: [None; 2],
            is_answered: false,
            parameters: vec![None; task.parameters.len()],
            facts: vec![OnceLock::new(); task.facts.len()],
            ending: OnceLock::new(),
            task: task.clone(),
        })))
    }

    fn change(&mut self) -> &mut Record {
        let record = Arc::make_mut(&mut self.0);
        record.facts.fill(OnceLock::new());
        record.ending = OnceLock::new();
        record
    }

    /// Its task.
    pub fn task(&self) -> &Arc<Task> {
        &self.0.task
    }

    /// Our messages so far.
    pub fn turn(&self) -> usize {
        self.0.turn
    }

    pub(super) fn turns_left(&self) -> usize {
        self.0.max_turns.saturating_sub(self.0.turn)
    }

    /// The place of one side's last act.
    pub fn last_act(&self, side: Side) -> Option<usize> {
        self.0.last_acts[side as usize]
    }

    /// The last value that we gave each parameter.
    pub fn parameters(&self) -> &[Option<Value>] {
        &self.0.parameters
    }

    /// The same state with another value in one of the goal's fields, if it has that field.
    pub fn with_field(mut self, name: &str, value: impl Into<Value>) -> Self {
        if let Some(place) = self.task().goal.get_index_of(name) {
            Arc::make_mut(&mut self.change().goal)[place] = value.into();
        }
        self
    }

    /// Records a message by the place of its act.
    pub fn record(&mut self, side: Side, act: usize, parameters: &Parameters) {
        let record = self.change();
        if side == Side::Us || !record.is_answered {
            record.latest_from[side as usize] = record.messages;
        }
        let tally = &mut record.tallies[side as usize][act];
        *tally = Tally { count: tally.count + 1, at: Some(record.messages) };
        record.last_acts[side as usize] = Some(act);
        record.messages += 1;
        record.turn += usize::from(side == Side::Us);
        record.is_answered = side == Side::Them;
        for ((name, _), latest) in record.task.parameters.iter().zip(&mut record.parameters) {
            *latest = parameters.get(name).map(tidy).or(latest.take());
        }
    }

    /// Records one of the task's actions as our move.
    pub fn play(&mut self, action: usize) {
        let task = self.task().clone();
        self.record(Side::Us, task.actions[action].act, &task.actions[action].parameters);
    }

    /// Whether an act was our last, or is among their last run of messages.
    pub(super) fn is_latest(&self, side: Side, act: usize) -> bool {
        self.0.tallies[side as usize][act].at.is_some_and(|at| at >= self.0.latest_from[side as usize])
    }

    pub(super) fn evaluate(
        &self,
        it: &Spanned<Expression>,
        scope: &minijinja::Value,
    ) -> Result<f64, TaskError> {
        let value = it.get_ref().evaluate(scope).and_then(|value| number(&value));
        value.map_err(|message| self.task().fault(it.span(), message))
    }

    /// An absent condition holds.
    pub(super) fn holds(
        &self,
        it: Option<&Spanned<Expression>>,
        scope: &minijinja::Value,
    ) -> Result<bool, TaskError> {
        let Some(it) = it else { return Ok(true) };
        it.get_ref()
            .evaluate(scope)
            .map(|value| value.is_true())
            .map_err(|message| self.task().fault(it.span(), message))
    }

    pub(super) fn fact(&self, place: usize) -> Result<minijinja::Value, TaskError> {
        let (task, fact) = (self.task(), &self.task().facts[place]);
        let evaluate =
            || fact.get_ref().evaluate(&Scope::of(self).into()).map_err(|it| task.fault(fact.span(), it));
        self.0.facts[place].get_or_init(evaluate).clone()
    }

    /// The first ending that holds, with its name.
    pub fn ending(&self) -> Result<Option<(&str, &Ending)>, TaskError> {
        let endings = &self.task().endings;
        let find = || {
            let scope = Scope::of(self).into();
            for (place, ending) in endings.values().enumerate() {
                if self.holds(Some(&ending.get_ref().when), &scope)? {
                    return Ok(Some(place));
                }
            }
            Ok(None)
        };
        let place = self.0.ending.get_or_init(find).clone()?;
        Ok(place.and_then(|it| endings.get_index(it)).map(|(name, ending)| (name.as_str(), ending.get_ref())))
    }

    /// What that ending means.
    pub fn outcome(&self) -> Result<Outcome, TaskError> {
        Ok(match self.ending()? {
            Some((_, ending)) if ending.reached => Outcome::Reached,
            Some((name, ending)) => Outcome::Failed(ending.reason.as_deref().unwrap_or(name).into()),
            None => Outcome::Open,
        })
    }

    /// Whether nothing is left to plan: it has ended, or they have answered our last planned message.
    pub fn is_over(&self) -> Result<bool, TaskError> {
        Ok(self.ending()?.is_some() || (self.turns_left() == 0 && self.0.is_answered))
    }

    /// The actions that we may take; never none. Limits are masks, so no weight can buy a move past one.
    pub fn open(&self) -> Result<Vec<usize>, TaskError> {
        let (task, has_ended) = (self.task(), self.ending()?.is_some());
        let (mut open, mut forced) = (Vec::new(), Vec::<usize>::new());
        for (place, action) in task.actions.iter().enumerate() {
            let rules = task.acts[action.act].get_ref();
            let scope = Scope { candidate: Some(place), ..Scope::of(self) }.into();
            let is_forced = rules.forced.is_some() && self.holds(rules.forced.as_ref(), &scope)?;
            let is_spent = rules.most.is_some_and(|most| self.0.tallies[0][action.act].count >= most);
            let is_free = !has_ended && !is_spent && (rules.when.is_some() || rules.forced.is_none());
            let mut is_open = is_forced || (is_free && self.holds(rules.when.as_ref(), &scope)?);
            for limit in task.limits.values() {
                is_open = is_open && self.holds(Some(limit), &scope)?;
            }
            // Of several forced acts, the first in the file wins.
            if is_open
                && is_forced
                && forced.first().is_none_or(|&first| task.actions[first].act == action.act)
            {
                forced.push(place);
            }
            open.extend(is_open.then_some(place));
        }
        let last_resort =
            || task.actions.iter().position(|it| it.act == task.other(Side::Us)).into_iter().collect();
        Ok([forced, open].into_iter().find(|it| !it.is_empty()).unwrap_or_else(last_resort))
    }

    /// What each objective pays by rule for the exchange that has just ended; none where it is not due.
    pub fn payments(&self) -> Result<Vec<Option<f32>>, TaskError> {
        let mut exchange = self.clone();
        if !self.0.is_answered {
            // What they said before our last message has been paid for.
            exchange.change().latest_from[Side::Them as usize] = usize::MAX;
            Arc::make_mut(&mut exchange.0).ending = self.0.ending.clone();
        }
        let scope = Scope::of(&exchange).into();
        let pay = |objective: &Spanned<super::Objective>| {
            let objective = objective.get_ref();
            if !self.holds(objective.when.as_ref(), &scope)? {
                return Ok(None);
            }
            Ok(Some(objective.value.as_ref().map_or(Ok(0.0), |it| self.evaluate(it, &scope))? as f32))
        };
        self.task().objectives.values().map(pay).collect()
    }

    /// The size of [`Self::features`].
    pub fn width(task: &Task) -> usize {
        let fields: usize = task.goal.values().map(|it| it.get_ref().features(&Value::Null).len()).sum();
        4 + 2 * (task.acts.len() + task.replies.len())
            + task.parameters.len()
            + fields
            + task.facts.len()
            + task.actions.len()
    }

    /// What the Q-network sees, given the actions that are `open`.
    pub fn features(&self, open: &[usize]) -> Result<Vec<f32>, TaskError> {
        let (task, Record { turn, tallies, goal, parameters, .. }) = (self.task(), &*self.0);
        let capped = |count: usize, most: usize| count.min(most) as f32 / most as f32;
        let left = self.turns_left();
        let mut features = vec![capped(*turn, 10), capped(left, 10), capped(left, 3), f32::from(left <= 1)];
        for side in [Side::Us, Side::Them] {
            for (act, tally) in tallies[side as usize].iter().enumerate() {
                features.extend([f32::from(self.is_latest(side, act)), capped(tally.count, 4)]);
            }
        }
        for ((_, size), latest) in task.parameters.iter().zip(parameters) {
            let number = latest.as_ref().and_then(Value::as_f64).unwrap_or(0.0);
            features.push((number / size.max(f64::MIN_POSITIVE)).clamp(-2.0, 2.0) as f32);
        }
        features
            .extend(task.goal.values().zip(goal.iter()).flat_map(|(field, it)| field.get_ref().features(it)));
        for place in 0..task.facts.len() {
            features.push(squash(number(&self.fact(place)?).unwrap_or(0.0)));
        }
        features.extend((0..task.actions.len()).map(|action| f32::from(open.contains(&action))));
        Ok(features)
    }
}

/// A state, with the latest replies that led to it.
#[derive(Clone, Debug)]
pub struct History {
    /// Where the conversation stands.
    pub state: State,
    /// Each reply, with the state that it was made in.
    pub(super) replies: VecDeque<(State, usize)>,
}

impl From<State> for History {
    fn from(state: State) -> Self {
        Self { state, replies: VecDeque::new() }
    }
}

impl History {
    /// As [`State::record`].
    pub fn record(&mut self, side: Side, act: usize, parameters: &Parameters) {
        if side == Side::Them {
            self.replies.push_back((self.state.clone(), act));
            self.replies.drain(..self.replies.len().saturating_sub(REMEMBERED_REPLIES));
        }
        self.state.record(side, act, parameters);
    }
}
