//! Simulated users. They reply by the task's reactions, and where none applies as people did in the logs.

use std::sync::Arc;

use rand::RngExt;
use rand::seq::IndexedRandom;
use toml::Spanned;

use super::file::Trait;
use super::scope::Scope;
use super::{Habits, History, State, Task, TaskError};
use crate::{Parameters, Random, Side};

/// The users in a [`Crowd`].
const CROWD: usize = 24;
/// People do what no simulated user would, so no reply rules a user out.
const SURPRISE: f64 = 0.02;

/// One simulated user. A copy meets the same luck.
#[derive(Clone, Debug)]
pub struct User {
    pub(super) kind: usize,
    /// Where in its range each trait is.
    pub(super) draws: Arc<[f64]>,
    habits: Arc<Habits>,
    random: Random,
}

impl User {
    /// Draws a user of one of the task's kinds.
    pub fn new(task: &Task, kind: usize, habits: &Arc<Habits>, random: &mut Random) -> Self {
        let draws = task.traits.iter().map(|_| random.random()).collect();
        Self { kind, draws, habits: habits.clone(), random: crate::random(&[random.random()]) }
    }

    /// Draws a user of any kind that is not held out.
    pub fn familiar(task: &Task, habits: &Arc<Habits>, random: &mut Random) -> Self {
        Self::new(task, *task.kinds(false).choose(random).expect("the task was checked"), habits, random)
    }

    pub(super) fn definition<'a>(&self, task: &'a Task, place: usize) -> &'a Spanned<Trait> {
        let (name, common) = task.traits.get_index(place).expect("the place is a trait's");
        task.users[self.kind].get_ref().traits.get(name).unwrap_or(common)
    }

    /// The chance of each reply.
    fn chances(&self, state: &State) -> Result<Vec<f64>, TaskError> {
        let (task, scope) = (state.task(), Scope::with_user(state, self).into());
        let mut weights = vec![0.0; task.replies.len()];
        for reaction in &task.reactions {
            if state.holds(reaction.when.as_ref(), &scope)? {
                for (name, weight) in &reaction.replies {
                    let reply = task.find_act(Side::Them, name).expect("the task was checked");
                    weights[reply] = state.evaluate(weight, &scope)?.max(0.0);
                }
            }
            if weights.iter().any(|&it| it > 0.0) {
                break;
            }
        }
        if weights.iter().all(|&it| it == 0.0) {
            weights = self.habits.weights(state);
            weights[task.other(Side::Them)] += f64::MIN_POSITIVE;
        }
        let total: f64 = weights.iter().sum();
        Ok(weights.iter().map(|weight| weight / total).collect())
    }

    /// The place of its reply.
    pub fn reply(&mut self, state: &State) -> Result<usize, TaskError> {
        // One draw on every path, so that two policies meet the same luck.
        let (mut left, chances) = (self.random.random::<f64>(), self.chances(state)?);
        let drawn = chances.iter().position(|chance| {
            left -= chance;
            left < 0.0
        });
        Ok(drawn.unwrap_or(state.task().other(Side::Them)))
    }
}

/// A conversation with a simulated user, in acts alone. It always waits for our move.
#[derive(Clone, Debug)]
pub struct Rehearsal {
    /// Where it stands.
    pub state: State,
    user: User,
}

impl Rehearsal {
    /// Starts one. The user may speak first.
    pub fn new(mut state: State, mut user: User) -> Result<Self, TaskError> {
        if state.task().opener == Some(Side::Them) {
            state.record(Side::Them, user.reply(&state)?, &Parameters::new());
        }
        Ok(Self { state, user })
    }

    /// Plays our action and, unless that ends it, their reply. Gives what the rules pay.
    pub fn step(&mut self, action: usize) -> Result<Vec<f32>, TaskError> {
        self.state.play(action);
        if !self.state.is_over()? {
            self.state.record(Side::Them, self.user.reply(&self.state)?, &Parameters::new());
        }
        Ok(self.state.payments()?.into_iter().map(Option::unwrap_or_default).collect())
    }
}

/// Simulated users, each weighted by how well it explains what a real one has said.
pub struct Crowd(Vec<(User, f64)>);

impl Crowd {
    /// The crowd after `history`.
    pub fn new(history: &History, habits: &Arc<Habits>, random: &mut Random) -> Result<Self, TaskError> {
        let mut crowd =
            Self((0..CROWD).map(|_| (User::familiar(history.state.task(), habits, random), 1.0)).collect());
        for (state, reply) in &history.replies {
            let chances = crowd.chances(state)?;
            crowd.observe(&chances, *reply);
        }
        Ok(crowd)
    }

    fn chances(&self, state: &State) -> Result<Vec<Vec<f64>>, TaskError> {
        self.0.iter().map(|(user, _)| user.chances(state)).collect()
    }

    fn observe(&mut self, chances: &[Vec<f64>], reply: usize) {
        self.0.iter_mut().zip(chances).for_each(|((_, weight), own)| *weight *= own[reply] + SURPRISE);
        let total: f64 = self.0.iter().map(|(_, weight)| weight).sum();
        self.0.iter_mut().for_each(|(_, weight)| *weight /= total);
    }

    /// The likeliest reply in `state`, which the crowd then takes as made.
    pub fn expect(&mut self, state: &State) -> Result<usize, TaskError> {
        let chances = self.chances(state)?;
        let mean = |reply: &usize| {
            self.0.iter().zip(&chances).map(|((_, weight), own)| weight * own[*reply]).sum::<f64>()
        };
        let reply =
            (0..chances[0].len()).max_by(|a, b| mean(a).total_cmp(&mean(b))).expect("there is a reply");
        self.observe(&chances, reply);
        Ok(reply)
    }

    /// Goes on from `state` with one of the crowd, who has fresh luck.
    pub fn rehearse(&self, state: &State, random: &mut Random) -> Rehearsal {
        let (user, _) =
            self.0.choose_weighted(random, |(_, weight)| *weight).expect("the weights are above zero");
        Rehearsal {
            state: state.clone(),
            user: User { random: crate::random(&[random.random()]), ..user.clone() },
        }
    }
}
