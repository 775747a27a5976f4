//! The outlines that the denoiser learns from.

use anyhow::Result;
use forespeak::decide::Policy;
use forespeak_dialogue::bargain::Negotiation;
use forespeak_dialogue::bargain::outline::{self, CONTEXT, WINDOW};
use forespeak_dialogue::simulate::Episode;
use forespeak_dialogue::{Preference, Random, Side};
use rand::RngExt;

use crate::bargaining::{Population, wander};

/// Episodes that are simulated together.
const GROUP: usize = 512;
/// The chance that a move of ours is random, so that replies to any move are seen.
const WANDERING: f64 = 0.2;

#[derive(Clone)]
pub(super) struct Outline {
    pub(super) tokens: Vec<i32>,
    pub(super) context: [f32; CONTEXT],
    /// Which turns are to be predicted: theirs, and ours where the policy chose them.
    pub(super) is_taught: Vec<bool>,
}

impl Outline {
    /// `by_policy` tells, for each of our turns in order, whether the policy chose it.
    pub(super) fn new(negotiation: &Negotiation, preference: Preference, by_policy: &[bool]) -> Self {
        let turns = || negotiation.turns.iter().take(WINDOW);
        let mut by_policy = by_policy.iter().copied();
        Self {
            tokens: turns().map(|&turn| outline::token(turn, negotiation.terms.list_price)).collect(),
            context: outline::context(&Negotiation::new(negotiation.terms), &[], preference),
            is_taught: turns()
                .map(|turn| turn.side == Side::Them || by_policy.next().unwrap_or(false))
                .collect(),
        }
    }
}

/// Negotiations of the policy, under random preferences, against the population.
pub(super) fn simulate(
    count: usize,
    population: &Population,
    policy: &Policy,
    random: &mut Random,
) -> Result<Vec<Outline>> {
    let mut outlines = Vec::with_capacity(count);
    while outlines.len() < count {
        let start = |_| (population.episode(random), Preference::random(random), Vec::new());
        let mut playing: Vec<(Episode, Preference, Vec<bool>)> =
            (0..GROUP.min(count - outlines.len())).map(start).collect();
        while !playing.is_empty() {
            let states: Vec<_> =
                playing.iter().map(|(episode, preference, _)| (&episode.negotiation, *preference)).collect();
            let ranked = pollster::block_on(policy.values(&states))?;
            for ((episode, _, by_policy), ranked) in playing.iter_mut().zip(ranked) {
                let wanders = random.random_bool(WANDERING);
                let choices = episode.negotiation.choices();
                let best = choices.iter().position(|&choice| choice == ranked[0].0).unwrap_or(0);
                let choice = choices[if wanders { wander(choices.len(), best, random) } else { best }];
                by_policy.push(!wanders);
                episode.step(choice.made);
            }
            let ended = playing.extract_if(.., |(episode, ..)| episode.negotiation.is_over());
            outlines.extend(ended.map(|(episode, preference, by_policy)| {
                Outline::new(&episode.negotiation, preference, &by_policy)
            }));
        }
    }
    Ok(outlines)
}
