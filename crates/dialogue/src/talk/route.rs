//! Routes: the turns that would take a talk from where it is to its goal.

use super::{Aim, Goal, Outcome, Progress};
use crate::{Act, ActName, Side};

/// The most keywords in one turn. A list that would need more runs past `max_turns`.
const FASTEST_PACE: usize = 5;
/// The turns that lead up to a target when there is no hurry.
const LONGEST_LEAD_IN: f32 = 3.0;
/// The most topics that are weighed as the next one.
const MOST_OPENINGS: usize = 3;

/// One turn of a [`Route`].
#[derive(Clone, Debug, PartialEq)]
pub struct Stop {
    /// Who speaks.
    pub side: Side,
    /// What they do.
    pub act: ActName,
    /// What comes up in it, in order.
    pub keywords: Vec<String>,
    /// Whether it says the goal's utterance, or proposes its item.
    pub is_target: bool,
}

/// One way to the goal.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// Its turns. The first is our move.
    pub stops: Vec<Stop>,
    /// What it achieves on each objective if it is followed.
    pub values: [f32; 2],
}

fn bare(side: Side, act: Act) -> Stop {
    Stop { side, act: act.into(), keywords: Vec::new(), is_target: act == Act::Say }
}

/// The routes that are open to a `keywords` or `reach` goal; never none. `hurry` is the weight of `brevity`.
pub fn routes(goal: &Goal, progress: &Progress, hurry: f32) -> Vec<Route> {
    let left = goal.max_turns.saturating_sub(progress.our_turns());
    let brevity =
        |turns: usize| (1.0 - (progress.our_turns() + turns) as f32 / goal.max_turns as f32).max(0.0);
    let ended = |values| {
        vec![Route {
            stops: vec![bare(Side::Us, if progress.has_left { Act::Quit } else { Act::Chat })],
            values,
        }]
    };
    match (&progress.outcome, &goal.aim) {
        (Outcome::Failed(_), _) => ended([0.0; 2]),
        (Outcome::Reached, _) => ended([1.0, brevity(0)]),
        (Outcome::Open, Aim::Keywords(all)) => {
            let needed =
                progress.remaining.len().div_ceil((2 * left).saturating_sub(1).max(1)).min(FASTEST_PACE);
            let fastest = (1 + (3.0 * hurry).round() as usize).min(progress.remaining.len()).max(needed);
            let route = |pace| {
                let stops = paced(&progress.remaining, pace, left <= 1);
                let late: usize = stops.iter().skip(2 * left).map(|stop| stop.keywords.len()).sum();
                Route {
                    values: [1.0 - late as f32 / all.len() as f32, brevity(stops.len().div_ceil(2))],
                    stops,
                }
            };
            (needed..=fastest).map(route).collect()
        }
        (Outcome::Open, _) => {
            let route = |topics: Vec<&String>| Route {
                values: [f32::from(left > 0), brevity(topics.len() + 1)],
                stops: by_way_of(&topics, bare(Side::Us, Act::Say)),
            };
            lead_ins(progress, left, hurry).into_iter().map(route).collect()
        }
    }
}

/// The keywords dealt out to both sides in turn. One that repeats waits for the next turn, unless
/// this is our last.
fn paced(mut keywords: &[String], pace: usize, is_last_turn: bool) -> Vec<Stop> {
    let mut stops = Vec::new();
    for side in [Side::Us, Side::Them].into_iter().cycle() {
        let most = pace.min(keywords.len());
        let repeat = (1..most).find(|&at| !is_last_turn && keywords[..at].contains(&keywords[at]));
        let (now, later) = keywords.split_at(repeat.unwrap_or(most));
        if now.is_empty() {
            break;
        }
        stops.push(Stop {
            keywords: now.into(),
            ..bare(side, if side == Side::Us { Act::Steer } else { Act::Chat })
        });
        keywords = later;
    }
    stops
}

/// The lists of topics that could come before the target.
fn lead_ins(progress: &Progress, left: usize, hurry: f32) -> Vec<Vec<&String>> {
    let unhurried = ((LONGEST_LEAD_IN * (1.0 - hurry)).round() as usize).saturating_sub(progress.our_turns());
    let wanted = if progress.is_prescribed { usize::MAX } else { unhurried };
    let (topics, turns) =
        (&progress.remaining, wanted.min(left.saturating_sub(1)).min(progress.remaining.len()));
    let openings = if progress.is_prescribed || turns == 0 { 1 } else { topics.len().min(MOST_OPENINGS) };
    let starting_with = |first: usize| {
        let order = [first].into_iter().chain((0..topics.len()).filter(|&other| other != first));
        order.take(turns).map(|index| &topics[index]).collect()
    };
    (0..openings).map(starting_with).collect()
}

fn by_way_of(topics: &[&String], target: Stop) -> Vec<Stop> {
    let exchange = |&topic: &&String| {
        [Stop { keywords: vec![topic.clone()], ..bare(Side::Us, Act::Steer) }, bare(Side::Them, Act::Chat)]
    };
    topics.iter().flat_map(exchange).chain([target]).collect()
}
