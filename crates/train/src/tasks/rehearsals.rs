//! Conversations in acts alone, as an environment for the learner.

use std::sync::Arc;

use anyhow::Result;
use forespeak::task::{Habits, Rehearsal, State, User};
use forespeak_dialogue::Random;
use rand::RngExt;

use crate::padpp::{Environment, Observation};

pub(super) struct Rehearsals {
    pub(super) goals: Vec<State>,
    pub(super) habits: Arc<Habits>,
}

fn observe(state: &State) -> Result<Option<Observation>> {
    if state.is_over()? {
        return Ok(None);
    }
    let actions = state.open()?;
    Ok(Some(Observation { state: state.features(&actions)?, actions }))
}

impl Environment for Rehearsals {
    type Episode = Rehearsal;

    fn objectives(&self) -> usize {
        self.goals[0].task().objectives.len()
    }

    fn start(&self, random: &mut Random) -> Result<(Rehearsal, Option<Observation>)> {
        let blank = &self.goals[random.random_range(0..self.goals.len())];
        let rehearsal = Rehearsal::new(blank.clone(), User::familiar(blank.task(), &self.habits, random))?;
        observe(&rehearsal.state).map(|observation| (rehearsal, observation))
    }

    fn step(&self, rehearsal: &mut Rehearsal, action: usize) -> Result<(Vec<f32>, Option<Observation>)> {
        Ok((rehearsal.step(action)?, observe(&rehearsal.state)?))
    }
}
