//! Policies to measure the planner against. They keep the same rules as it does.

use serde::Serialize;

use super::Episode;
use crate::bargain::{Action, Choice, Ladder, Negotiation};
use crate::{Move, Preference};

/// A fixed concession schedule with an accept rule. Prices are depths on our ladder.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Schedule {
    /// The opening offer.
    pub start: f64,
    /// The last offer.
    pub end: f64,
    /// The turn, from 0, at which the last offer is reached.
    pub turns: f64,
    /// Below 1 concedes early; above 1, late.
    pub exponent: f64,
    /// Their offer is accepted if it is no more than this beyond the one that we would make.
    pub margin: f64,
    /// From this turn on, any offer within our limit is accepted.
    pub settle_from: f64,
}

/// The values tried for each of a schedule's settings, in the order of [`Schedule::settings`].
const GRID: [&[f64]; 6] = [
    &[0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0],
    &[0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
    &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0],
    &[0.35, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0],
    &[0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6],
    &[0.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0],
];

impl Schedule {
    /// Names one price throughout, and takes nothing worse.
    pub fn constant(depth: f64) -> Self {
        Self { start: depth, end: depth, turns: 1.0, exponent: 1.0, margin: 0.0, settle_from: f64::MAX }
    }

    fn settings(&mut self) -> [&mut f64; 6] {
        [
            &mut self.start,
            &mut self.end,
            &mut self.turns,
            &mut self.exponent,
            &mut self.margin,
            &mut self.settle_from,
        ]
    }

    /// The schedule's move.
    pub fn choose(&self, negotiation: &Negotiation) -> Move {
        let turn = negotiation.our_turns as f64;
        let wanted = self.start + (self.end - self.start) * (turn / self.turns).min(1.0).powf(self.exponent);
        let ladder = Ladder::new(&negotiation.terms);
        let depth = |choice: &Choice| choice.made.price.map_or(f64::MAX, |price| ladder.depth(price));
        let (accept, others): (Vec<_>, Vec<_>) =
            negotiation.choices().into_iter().partition(|it| it.action == Action::Accept);
        let good_enough =
            accept.first().filter(|it| turn >= self.settle_from || depth(it) <= wanted + self.margin);
        let nearest =
            others.iter().min_by(|a, b| (depth(a) - wanted).abs().total_cmp(&(depth(b) - wanted).abs()));
        good_enough.or(nearest).or(accept.first()).expect("some choice is always open").made
    }

    /// The mean score over `episodes`.
    pub fn score(&self, episodes: &[Episode], preference: Preference) -> f32 {
        let play = |episode: &Episode| episode.clone().play_out(|it| self.choose(it)).negotiation.outcome();
        episodes.iter().map(|episode| preference.score(play(episode))).sum::<f32>() / episodes.len() as f32
    }

    /// The best constant price on `episodes`.
    pub fn best_constant(episodes: &[Episode], preference: Preference) -> Self {
        best((0..=20).map(|step| Self::constant(f64::from(step) / 20.0)), episodes, preference)
    }

    /// The best schedule on `episodes`: coordinate ascent over a grid, from three different starts.
    pub fn tuned(episodes: &[Episode], preference: Preference) -> Self {
        let ascend = |mut schedule: Self| loop {
            let before = schedule;
            for (setting, values) in GRID.iter().enumerate() {
                let variants = values.iter().map(|&value| {
                    let mut variant = schedule;
                    *variant.settings()[setting] = value;
                    variant
                });
                schedule = best(variants.chain([schedule]), episodes, preference);
            }
            if schedule == before {
                return schedule;
            }
        };
        let steady = Self { start: 0.1, end: 0.8, turns: 9.0, exponent: 1.0, margin: 0.05, settle_from: 9.0 };
        let starts = [
            steady,
            Self { turns: 4.0, exponent: 0.7, ..steady },
            Self { start: 0.4, exponent: 3.0, settle_from: 4.0, ..steady },
        ];
        best(starts.map(ascend), episodes, preference)
    }
}

/// Of equals, the last.
fn best(
    schedules: impl IntoIterator<Item = Schedule>,
    episodes: &[Episode],
    preference: Preference,
) -> Schedule {
    let scored = schedules.into_iter().map(|schedule| (schedule.score(episodes, preference), schedule));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are schedules to compare").1
}

/// Plays as one who knows the opponent's limit, tactic and luck: it rehearses 312 schedules against
/// a copy of the opponent, with the choice of accepting at every turn, and keeps the best.
pub fn all_knowing(episode: &Episode, preference: Preference) -> Episode {
    let score = |episode: &Episode| {
        (preference.score(episode.negotiation.outcome()), -(episode.negotiation.our_turns as i64))
    };
    let mut best: Option<Episode> = None;
    let mut consider = |ended: Episode| {
        if best.as_ref().is_none_or(|best| score(&ended) > score(best)) {
            best = Some(ended);
        }
    };
    let walk_away = Ladder::new(&episode.scenario.terms).depth(episode.scenario.walk_away);
    for end in (0..=24).map(|step| f64::from(step) / 24.0).chain([walk_away]) {
        for (start, turns) in [0.0, end / 2.0, end]
            .into_iter()
            .flat_map(|start| [1.0, 3.0, 5.0, 8.0].map(|turns| (start, turns)))
        {
            let schedule = Schedule { start, turns, ..Schedule::constant(end) };
            let mut rehearsal = episode.clone();
            while !rehearsal.negotiation.is_over() {
                if let Some(accept) =
                    rehearsal.negotiation.choices().pop().filter(|it| it.action == Action::Accept)
                {
                    consider(rehearsal.clone().play_out(|_| accept.made));
                }
                rehearsal.step(schedule.choose(&rehearsal.negotiation));
            }
            consider(rehearsal);
        }
    }
    best.expect("a schedule was rehearsed")
}
