//! How people replied in a task's logs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::State;
use crate::Side;

/// A context counts for as much as the wider one around it after this many replies.
const PRIOR: f64 = 4.0;

/// The count of each reply in each context.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Habits(BTreeMap<String, BTreeMap<String, u32>>);

/// Ever narrower: any reply, our act, our offers so far, and their reply before.
fn contexts(state: &State) -> [String; 4] {
    let name = |side| state.last_act(side).map_or("-", |act| state.task().act(side, act).0);
    let offers = format!("{} {}", name(Side::Us), serde_json::json!(state.parameters()));
    [String::new(), name(Side::Us).into(), offers.clone(), format!("{offers} {}", name(Side::Them))]
}

impl Habits {
    /// Whether it has seen no reply.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Counts a reply that was made in `state`.
    pub fn observe(&mut self, state: &State, reply: usize) {
        for context in contexts(state) {
            *self
                .0
                .entry(context)
                .or_default()
                .entry(state.task().act(Side::Them, reply).0.into())
                .or_default() += 1;
        }
    }

    /// The weight of each reply in `state`.
    pub(super) fn weights(&self, state: &State) -> Vec<f64> {
        let replies = &state.task().replies;
        let mut chances = vec![0.0; replies.len()];
        for counts in contexts(state).iter().map_while(|context| self.0.get(context)) {
            let total = f64::from(counts.values().sum::<u32>());
            for (chance, name) in chances.iter_mut().zip(replies.keys()) {
                *chance =
                    (f64::from(counts.get(name).copied().unwrap_or(0)) + PRIOR * *chance) / (total + PRIOR);
            }
        }
        chances
    }
}
