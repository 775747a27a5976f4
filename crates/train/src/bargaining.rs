//! Bargaining as an environment for the learner.

use std::sync::Arc;

use anyhow::Result;
use forespeak_dialogue::bargain::features::features;
use forespeak_dialogue::bargain::{Negotiation, Status};
use forespeak_dialogue::simulate::{Episode, Family, HumanModel, Scenario};
use forespeak_dialogue::{Act, OBJECTIVES, Random, Side, Values};
use rand::RngExt;

use crate::padpp::{Demonstration, Environment, Observation};

/// The opponents that training meets.
pub(crate) struct Population {
    pub(crate) families: Vec<Family>,
    pub(crate) human: Arc<HumanModel>,
}

impl Population {
    pub(crate) fn episode(&self, random: &mut Random) -> Episode {
        let family = self.families[random.random_range(0..self.families.len())];
        Episode::new(Scenario::varied(random), family, &self.human, random)
    }
}

fn observe(negotiation: &Negotiation) -> Observation {
    let actions = negotiation.choices().iter().map(|choice| choice.action.index()).collect();
    Observation { state: features(negotiation).into(), actions }
}

/// The place of a random choice among `open` ones. Uniform draws would nearly all be large
/// concessions, so half are near the `best`, and holding and accepting, first and last, get a share.
pub(crate) fn wander(open: usize, best: usize, random: &mut Random) -> usize {
    match random.random_range(0..8) {
        0 => 0,
        1 => open - 1,
        2..6 => random.random_range(best.saturating_sub(3)..open.min(best + 4)),
        _ => random.random_range(0..open),
    }
}

impl Environment for Population {
    type Episode = Episode;

    fn objectives(&self) -> usize {
        OBJECTIVES.len()
    }

    fn start(&self, random: &mut Random) -> Result<(Episode, Option<Observation>)> {
        let episode = self.episode(random);
        let observation = observe(&episode.negotiation);
        Ok((episode, Some(observation)))
    }

    fn step(&self, episode: &mut Episode, action: usize) -> Result<(Vec<f32>, Option<Observation>)> {
        let choice = episode.negotiation.choices().into_iter().find(|choice| choice.action.index() == action);
        episode.step(choice.expect("the learner takes only open actions").made);
        let negotiation = &episode.negotiation;
        let Values { gain, fairness, deal } = negotiation.outcome();
        let reward = vec![gain / negotiation.terms.gain_unit(), fairness, deal];
        Ok((reward, (!negotiation.is_over()).then(|| observe(negotiation))))
    }

    fn explore(&self, open: &[usize], greedy: usize, random: &mut Random) -> usize {
        open[wander(open.len(), open.iter().position(|&action| action == greedy).unwrap_or(0), random)]
    }
}

/// Our side's bargaining moves in a human negotiation.
pub(crate) fn demonstrations(whole: &Negotiation) -> Vec<Demonstration> {
    let mut before = Negotiation::new(whole.terms);
    let mut found = Vec::new();
    for &turn in &whole.turns {
        let bargains =
            turn.made.act.is_offer() || turn.made.act.is_objection() || turn.made.act == Act::Agree;
        if turn.side == Side::Us
            && bargains
            && before.status == Status::Open
            && before.forced_move().is_none()
        {
            let action = before.nearest_choice(turn.made).action;
            found.push(Demonstration { observation: observe(&before), action: action.index() });
        }
        before.play(turn.side, turn.made);
    }
    found
}
