//! A policy's returns across preferences: their hypervolume, and their expected utility.

use forespeak::decide::dot;
use serde::Serialize;

use super::{Estimate, Played};

/// One policy across a sweep.
#[derive(Clone, Debug, Serialize)]
pub struct Front {
    /// The policy.
    pub policy: String,
    /// Its mean return on each objective, under each preference.
    pub points: Vec<Vec<f32>>,
    /// The volume that those dominate, above the objectives' floors.
    pub hypervolume: Estimate,
    /// Its mean score over the preferences.
    pub expected_utility: Estimate,
}

/// Every preference whose weights are multiples of `1 / steps`.
pub fn simplex(objectives: usize, steps: usize) -> impl Iterator<Item = Vec<f32>> {
    fn shares(objectives: usize, left: usize) -> Box<dyn Iterator<Item = Vec<usize>>> {
        if objectives <= 1 {
            return Box::new(std::iter::once(vec![left]));
        }
        Box::new((0..=left).rev().flat_map(move |own| {
            shares(objectives - 1, left - own).map(move |rest| [vec![own], rest].concat())
        }))
    }
    shares(objectives, steps).map(move |it| it.into_iter().map(|share| share as f32 / steps as f32).collect())
}

/// The volume between the origin and `points`, slice by slice along the last objective.
fn hypervolume(points: &[&[f64]]) -> f64 {
    let is_beaten = |(at, point): (usize, &&[f64])| {
        let covers = |(other_at, other): (usize, &&[f64])| {
            other.iter().zip(*point).all(|(a, b)| a >= b) && (other != point || other_at < at)
        };
        point.iter().any(|&it| it <= 0.0) || points.iter().enumerate().any(covers)
    };
    let mut front: Vec<(&f64, &[f64])> = points
        .iter()
        .enumerate()
        .filter(|&it| !is_beaten(it))
        .filter_map(|(_, it)| it.split_last())
        .collect();
    front.sort_by(|a, b| b.0.total_cmp(a.0));
    let slice = |at: usize| {
        let bases: Vec<&[f64]> = front[..=at].iter().map(|(_, base)| *base).collect();
        (front[at].0 - front.get(at + 1).map_or(0.0, |it| *it.0))
            * if bases[0].is_empty() { 1.0 } else { hypervolume(&bases) }
    };
    (0..front.len()).fold(0.0, |volume, at| volume + slice(at))
}

pub(super) fn fronts(played: &Played) -> Vec<Front> {
    let setup = &played.setup;
    let (preferences, objectives) = (setup.preferences.len(), setup.objectives.len());
    let front = |policy: usize| {
        // A trial's returns under every preference, and a 1 that counts it.
        let trial = |trial: usize| {
            let episodes = (0..preferences).map(|preference| &played.of(preference, policy)[trial]);
            let returns = episodes.flat_map(|it| {
                (0..objectives).map(|at| it.rewards.iter().map(|paid| f64::from(paid[at])).sum())
            });
            (played.of(0, policy)[trial].case, returns.chain([1.0]).collect::<Vec<f64>>())
        };
        let is_complete = |&trial: &usize| {
            (0..preferences).all(|preference| played.of(preference, policy)[trial].aborted.is_none())
        };
        let trials: Vec<_> = (0..setup.trials).filter(is_complete).map(trial).collect();
        let points = |sums: &[f64]| -> Vec<Vec<f32>> {
            sums.chunks_exact(objectives)
                .take(preferences)
                .map(|it| it.iter().map(|sum| (sum / sums[sums.len() - 1]) as f32).collect())
                .collect()
        };
        let volume = |sums: &[f64]| {
            let raised: Vec<Vec<f64>> = points(sums)
                .iter()
                .map(|it| {
                    it.iter().zip(setup.objectives.values()).map(|(a, floor)| f64::from(a - floor)).collect()
                })
                .collect();
            hypervolume(&raised.iter().map(Vec::as_slice).collect::<Vec<_>>())
        };
        let utility = |sums: &[f64]| {
            points(sums).iter().zip(&setup.preferences).map(|(it, w)| f64::from(dot(it, w))).sum::<f64>()
                / preferences as f64
        };
        let totals: Vec<f64> =
            (0..=preferences * objectives).map(|at| trials.iter().map(|(_, it)| it[at]).sum()).collect();
        Front {
            policy: setup.policies[policy].clone(),
            points: points(&totals),
            hypervolume: Estimate::of(trials.iter().cloned(), volume),
            expected_utility: Estimate::of(trials, utility),
        }
    };
    (0..setup.policies.len()).filter(|_| preferences > 1).map(front).collect()
}

pub(super) fn cells(fronts: &[Front]) -> Vec<Vec<String>> {
    let row =
        |it: &Front| vec![it.policy.clone(), it.hypervolume.to_string(), it.expected_utility.to_string()];
    [["", "hypervolume", "expected utility"].map(String::from).into()]
        .into_iter()
        .chain(fronts.iter().map(row))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hypervolume_matches_the_known_figure_of_deep_sea_treasure() {
        let front = [
            (1, 0.7),
            (3, 8.2),
            (5, 11.5),
            (7, 14.0),
            (8, 15.1),
            (9, 16.1),
            (13, 19.6),
            (14, 20.3),
            (17, 22.4),
            (19, 23.7),
        ];
        let points = front.map(|(steps, treasure)| {
            [treasure * 0.99_f64.powi(steps - 1), 25.0 - (1.0 - 0.99_f64.powi(steps)) / 0.01]
        });
        assert!((hypervolume(&points.each_ref().map(|it| it.as_slice())) - 360.4009).abs() < 1e-3);
    }

    #[test]
    fn overlaps_copies_and_points_below_the_floor_add_nothing() {
        assert_eq!(
            hypervolume(&[
                &[2.0, 1.0, 1.0],
                &[1.0, 2.0, 1.0],
                &[1.0, 1.0, 2.0],
                &[2.0, 1.0, 1.0],
                &[9.0, 9.0, -1.0]
            ]),
            4.0
        );
        assert_eq!(simplex(3, 4).count(), 15);
    }
}
