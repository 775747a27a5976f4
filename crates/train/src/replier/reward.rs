//! The adaptive consistency reward (Equations 6 and 7), as trials for PPO.
//!
//! Equation 7 adds the score of a counterfactual's reply to that of the real one. Only the
//! counterfactual's reply can change that score, so it is the one that is paid, at alpha.

use anyhow::Result;
use forespeak::reply::prompt;
use forespeak_dialogue::Random;
use forespeak_dialogue::consistency::{Change, Consistency, Context, Dimensions, GoldTurn, Weigher};
use forespeak_nn::language::chat::Chat;
use rand::seq::{IndexedRandom, SliceRandom};

use super::ppo::Trial;
use super::recipe::Ppo;

/// The dialogues that a counterfactual may borrow from.
const DONORS: usize = 32;

pub(super) struct Rewarder<'a> {
    pub(super) dialogues: &'a [&'a [GoldTurn]],
    pub(super) chat: &'a Chat,
    pub(super) room: usize,
    pub(super) weigher: &'a Weigher,
    pub(super) ppo: &'a Ppo,
}

impl<'a> Rewarder<'a> {
    /// Some turns of one dialogue, and a counterfactual of every second one.
    pub(super) fn trials(&self, random: &mut Random) -> Result<Vec<Trial<'a>>> {
        let dialogue = self.dialogues.choose(random).expect("there are dialogues");
        let turns: Vec<&GoldTurn> = dialogue.sample(random, self.ppo.turns).collect();
        let donors = self.dialogues.sample(random, DONORS).flat_map(|it| it.iter().map(|it| &it.context));
        let donors: Vec<&Context> = donors.collect();
        // There are fewer counterfactuals than turns, so each counts for more.
        let worth = self.ppo.counterfactual * turns.len() as f32 / turns.len().div_ceil(2) as f32;
        let mut trials = Vec::new();
        for (index, turn) in turns.into_iter().enumerate() {
            trials.push(self.trial(turn.context.clone(), Some(&turn.reply), 1.0)?);
            let mut changes = Change::ALL;
            changes.shuffle(random);
            let is_due = self.ppo.counterfactual > 0.0 && index.is_multiple_of(2);
            let changed = changes
                .into_iter()
                .filter(|_| is_due)
                .find_map(|it| turn.context.changed(it, &donors, random));
            trials.extend(changed.map(|it| self.trial(it, None, worth)).transpose()?);
        }
        Ok(trials)
    }

    pub(super) fn weights(&self, context: &Context) -> Dimensions {
        let weights =
            if self.ppo.dynamic_weights { self.weigher.weigh(&context.focus()) } else { Dimensions::EQUAL };
        let counts = |at: usize| !self.ppo.without.iter().any(|it| it == Dimensions::NAMES[at]);
        Dimensions::from(std::array::from_fn(|at| weights.values()[at] * f32::from(counts(at)))).normalised()
    }

    fn trial(&self, context: Context, reference: Option<&'a str>, worth: f32) -> Result<Trial<'a>> {
        let (chat, weights) = (self.chat, self.weights(&context));
        Ok(Trial {
            prompt: prompt(chat, &context, None, self.room)?,
            // A reply that never ends could not be sent.
            reward: Box::new(move |tokens| match chat.text(tokens) {
                (text, true) => {
                    worth * Consistency::new(context.focus().scores(&text, reference), weights).total
                }
                (_, false) => 0.0,
            }),
        })
    }
}
