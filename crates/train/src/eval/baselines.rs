//! The trivial planners, tuned on the cases that are scored, which favours them, but against the
//! scripted users of training.

use anyhow::Result;
use forespeak::decide::dot;
use forespeak::{Preference, Role};
use forespeak_dialogue::random;
use forespeak_dialogue::simulate::baselines::Schedule;
use forespeak_dialogue::simulate::{Episode, Family, Scenario};
use rayon::prelude::*;
use serde::Deserialize;

use super::{Evaluation, Player};
use crate::arena::Case;

/// Episodes of each role on which the schedules are tuned.
const TUNING_EPISODES: usize = 3000;
/// Episodes in which each constant act is tried.
const CONSTANT_EPISODES: usize = 150;

/// See the [module](self). The first that a task has is what the others are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Baseline {
    /// The best concession schedule, in bargaining.
    Schedule,
    /// The best constant act, or in bargaining the best constant price.
    Constant,
    /// Any open move.
    Random,
    /// One that knows a scripted bargainer's limit, tactic and luck.
    AllKnowing,
}

impl std::fmt::Display for Baseline {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(["tuned schedule", "best constant", "random", "all-knowing"][*self as usize])
    }
}

/// For each preference, the baselines that apply.
pub(super) fn tune(evaluation: &Evaluation) -> Result<Vec<Vec<(Baseline, Player<'static>)>>> {
    let (is_bargaining, is_scripted) =
        (evaluation.is_bargaining(), evaluation.arena.cast.roles.user.is_none());
    let mut wanted = evaluation.baselines.clone();
    wanted.retain(|it| match it {
        Baseline::Schedule => is_bargaining,
        Baseline::AllKnowing => is_bargaining && is_scripted,
        _ => true,
    });
    wanted.sort();
    wanted.dedup();
    let is_tuned = wanted.first().is_some_and(|it| *it <= Baseline::Constant);
    let episodes = (is_tuned && is_bargaining)
        .then(|| [Role::Buyer, Role::Seller].map(|role| tuning_episodes(evaluation, role)));
    let returns = if is_tuned && !is_bargaining { constant_returns(evaluation)? } else { Vec::new() };
    let player = |baseline: Baseline, weights: &[f32]| match (baseline, &episodes) {
        (Baseline::Random, _) => Player::Random,
        (Baseline::AllKnowing, _) => Player::AllKnowing,
        (_, Some([buying, selling])) => {
            let search =
                if baseline == Baseline::Schedule { Schedule::tuned } else { Schedule::best_constant };
            let preference = Preference::normalised(weights);
            Player::Schedule(Box::new(
                rayon::join(|| search(buying, preference), || search(selling, preference)).into(),
            ))
        }
        _ => Player::Constant(
            (0..returns.len())
                .max_by(|&a, &b| dot(&returns[a], weights).total_cmp(&dot(&returns[b], weights)))
                .unwrap_or(0),
        ),
    };
    Ok(evaluation
        .preferences
        .iter()
        .map(|weights| wanted.iter().map(|&it| (it, player(it, weights))).collect())
        .collect())
}

fn tuning_episodes(evaluation: &Evaluation, role: Role) -> Vec<Episode> {
    let (mut random, families) = (random(&[evaluation.seed, role as u64]), Family::TRAINING);
    let episode = |number: usize| {
        let Case::Listing { prices, .. } = evaluation.cases[number / families.len() % evaluation.cases.len()]
        else {
            return None;
        };
        let scenario = evaluation.protocol.scenario(Scenario::random(prices, role, &mut random));
        let mut episode =
            Episode::new(scenario, families[number % families.len()], &evaluation.arena.human, &mut random);
        evaluation.protocol.open(&mut episode);
        Some(episode)
    };
    (0..TUNING_EPISODES).filter_map(episode).collect()
}

/// The summed return of each constant action.
fn constant_returns(evaluation: &Evaluation) -> Result<Vec<Vec<f32>>> {
    let (arena, cases) = (evaluation.arena.by_rule(), evaluation.cases);
    let (kinds, objectives) = (arena.task.kinds(false), arena.task.objectives.len());
    let try_out = |action| {
        let (player, mut total) = (Player::Constant(action), vec![0.0; objectives]);
        for number in 0..CONSTANT_EPISODES {
            let (case, kind) = (&cases[number % cases.len()], kinds[number % kinds.len()]);
            let mut game = arena.deal(
                case,
                Role::Buyer,
                kind,
                evaluation.protocol,
                &mut random(&[evaluation.seed, number as u64]),
            )?;
            game.open(&arena)?;
            let mut turns = player.prepare(&game, &[]);
            while !game.is_over {
                game.step(&arena, turns.next(&arena, &game)?.0)?;
            }
            game.rewards
                .iter()
                .flat_map(|paid| paid.iter().enumerate())
                .for_each(|(at, paid)| total[at] += paid);
        }
        Ok(total)
    };
    (0..arena.task.actions().len()).into_par_iter().map(try_out).collect()
}
