//! Chooses and foresees moves in a task file's conversation.

use std::sync::{Arc, OnceLock};

use forespeak_dialogue::request::{Request, RequestError, Strategy};
use forespeak_dialogue::task::{Crowd, Habits, History, Rehearsal, Rules, State, Task};
use forespeak_dialogue::{Parameters, Side, random};
use rand::seq::IndexedRandom;

use super::{Critic, dot};
use crate::Error;
use crate::read::ActReader;
use crate::subgoals::Pathfinder;

/// What a payment keeps of its worth for each of our turns that it is put off.
pub const TASK_DISCOUNT: f32 = 0.99;
/// Roll-outs for each move of a search, and the turns that each looks ahead.
const ROLL_OUTS: usize = 48;
const DEPTH: usize = 20;

/// A task, with whatever has been learned about it.
#[derive(Clone)]
pub struct Specialist {
    /// The task.
    pub task: Arc<Task>,
    /// How people replied in its logs.
    pub habits: Arc<Habits>,
    /// Its Q-network. Without one, moves are chosen by search.
    pub critic: Option<Critic>,
    /// Its subgoal planner, which lays out a recommendation's plan.
    pub pathfinder: Option<Arc<Pathfinder>>,
    /// Its reader. Without logs, that is learned from the file when it is first needed.
    pub(crate) reader: OnceLock<ActReader>,
}

/// An action, with the expected value of each objective.
pub(crate) type Valued = (usize, Vec<f32>);

/// One decision: a specialist, with the request's weights and luck.
pub(crate) struct Deliberation<'a> {
    habits: &'a Arc<Habits>,
    critic: Option<Critic>,
    history: &'a History,
    weights: &'a [f32],
    seed: u64,
}

impl Specialist {
    /// One that has learned nothing.
    pub fn untrained(task: Arc<Task>) -> Self {
        Self { task, habits: Arc::default(), critic: None, pathfinder: None, reader: OnceLock::new() }
    }

    /// The same with this reader.
    pub fn reading_by(self, reader: ActReader) -> Self {
        Self { reader: reader.into(), ..self }
    }

    pub(crate) fn reader(&self, blank: &State) -> Result<&ActReader, RequestError> {
        if self.reader.get().is_none() {
            // A made-up goal keeps one request from shaping how the next is read.
            let made_up =
                self.task.draw_goal(&mut random(&[])).ok().and_then(|it| State::new(&self.task, &it).ok());
            let reader = ActReader::learn(made_up.as_ref().unwrap_or(blank), &[])?;
            return Ok(self.reader.get_or_init(|| reader));
        }
        Ok(self.reader.get().expect("it was just seen"))
    }
}

impl<'a> Deliberation<'a> {
    pub(crate) async fn new(
        specialist: &'a Specialist,
        history: &'a History,
        request: &Request,
        weights: &'a [f32],
        seed: u64,
    ) -> Result<Self, Error> {
        let critic = match &specialist.critic {
            Some(critic) => Some(critic.seeing(&request.messages).await?),
            None => None,
        };
        Ok(Self { habits: &specialist.habits, critic, history, weights, seed })
    }

    /// The open actions, best first.
    pub(crate) async fn weigh(&self, strategy: Strategy) -> Result<Vec<Valued>, Error> {
        let state = &self.history.state;
        let mut valued = match (&self.critic, strategy) {
            _ if state.ending()?.is_some() => {
                state.open()?.into_iter().map(|it| (it, vec![0.0; self.weights.len()])).collect()
            }
            (Some(critic), Strategy::Policy | Strategy::Text) => {
                self.estimate(critic, &[state]).await?.remove(0)
            }
            (critic, _) => {
                self.search(state, critic.as_ref().filter(|_| strategy == Strategy::Hybrid)).await?
            }
        };
        valued.sort_by(|a, b| dot(&b.1, self.weights).total_cmp(&dot(&a.1, self.weights)));
        Ok(valued)
    }

    async fn estimate(&self, critic: &Critic, states: &[&State]) -> Result<Vec<Vec<Valued>>, Error> {
        let (mut open, mut inputs) = (Vec::new(), Vec::new());
        for state in states {
            let actions = state.open()?;
            inputs.push((state.features(&actions)?, self.weights));
            open.push(actions);
        }
        let (q, objectives) = (critic.q(&inputs).await?, self.weights.len());
        let tables = open.into_iter().zip(q.chunks_exact(q.len() / states.len()));
        Ok(tables
            .map(|(open, q)| {
                open.into_iter().map(|it| (it, q[it * objectives..][..objectives].into())).collect()
            })
            .collect())
    }

    fn best(&self, valued: Vec<Valued>) -> usize {
        let score = |it: &Valued| dot(&it.1, self.weights);
        valued.into_iter().max_by(|a, b| score(a).total_cmp(&score(b))).expect("some action is open").0
    }

    /// Values each open action by roll-outs against simulated users, which all meet the same luck. Our
    /// later moves are the critic's, or else random.
    async fn search(&self, state: &State, critic: Option<&Critic>) -> Result<Vec<Valued>, Error> {
        let (task, open, mut random) = (state.task(), state.open()?, random(&[self.seed]));
        let is_by_rule = task.objectives.values().all(|it| it.get_ref().value.is_some());
        if task.rules == Rules::File && !(is_by_rule && (task.has_reactions() || !self.habits.is_empty())) {
            let cause = "a search needs a `value` in every objective, and reactions or logs; train the task and use `policy`";
            return Err(RequestError::at("planner", cause).into());
        }
        let crowd = Crowd::new(self.history, self.habits, &mut random)?;
        let users: Vec<Rehearsal> = (0..ROLL_OUTS).map(|_| crowd.rehearse(state, &mut random)).collect();
        let mut valued: Vec<Valued> =
            open.iter().map(|&action| (action, vec![0.0; self.weights.len()])).collect();
        let starts = open
            .iter()
            .enumerate()
            .flat_map(|(root, &action)| users.iter().map(move |it| (root, it.clone(), action)));
        let mut live: Vec<(usize, Rehearsal, usize)> = starts.collect();
        for depth in 0..DEPTH {
            let mut going_on = Vec::new();
            for (root, mut rehearsal, action) in live {
                let share = TASK_DISCOUNT.powi(depth as i32) / ROLL_OUTS as f32;
                valued[root]
                    .1
                    .iter_mut()
                    .zip(rehearsal.step(action)?)
                    .for_each(|(sum, paid)| *sum += share * paid);
                going_on.extend((!rehearsal.state.is_over()?).then_some((root, rehearsal)));
            }
            let states: Vec<&State> = going_on.iter().map(|(_, it)| &it.state).collect();
            let mut next = Vec::new();
            match critic.filter(|_| !states.is_empty()) {
                Some(critic) => {
                    next.extend(self.estimate(critic, &states).await?.into_iter().map(|it| self.best(it)))
                }
                None => {
                    for state in states {
                        next.push(*state.open()?.choose(&mut random).expect("some action is open"));
                    }
                }
            }
            live = going_on
                .into_iter()
                .zip(next)
                .map(|((root, rehearsal), action)| (root, rehearsal, action))
                .collect();
        }
        Ok(valued)
    }

    /// Up to `turns` of the likeliest conversation after `first`: our actions and their acts, by place.
    /// With no Q-network it stops at their reply, since each further move would take a search.
    pub(crate) async fn expect(&self, first: usize, turns: usize) -> Result<Vec<(Side, usize)>, Error> {
        let (mut state, mut plan) = (self.history.state.clone(), vec![(Side::Us, first)]);
        if turns > 1 && state.ending()?.is_none() {
            let mut crowd = Crowd::new(self.history, self.habits, &mut random(&[self.seed]))?;
            state.play(first);
            while plan.len() < turns && !state.is_over()? {
                let reply = crowd.expect(&state)?;
                state.record(Side::Them, reply, &Parameters::new());
                plan.push((Side::Them, reply));
                let is_over = state.is_over()?;
                let Some(critic) = self.critic.as_ref().filter(|_| !is_over) else { break };
                let action = self.best(self.estimate(critic, &[&state]).await?.remove(0));
                state.play(action);
                plan.push((Side::Us, action));
            }
        }
        plan.truncate(turns);
        Ok(plan)
    }
}
