//! How often a subgoal planner names the next act and topic, beside two trivial ways to.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, bail};
use forespeak::subgoals::Pathfinder;
use forespeak::{Bundle, Compute};
use forespeak_dialogue::consistency::Subgoal;
use forespeak_dialogue::data::Dialogue;
use forespeak_dialogue::talk::journey::{Journey, is_same_topic};
use serde::{Deserialize, Serialize};

use super::intervals::Estimate;
use crate::BadInput;

/// The bundle's file for the baseline that was counted from the planner's training data.
pub(crate) const BIGRAM: &str = "subgoals-bigram.json";
const BATCH: usize = 64;

/// The commonest subgoal after each. Topics go by their place, or none for "the same as before",
/// since few names recur.
#[derive(Serialize, Deserialize)]
pub(crate) struct Bigram(BTreeMap<String, (String, Option<usize>)>);

impl Bigram {
    fn key(journey: &Journey) -> String {
        let last = journey.past.last().cloned().unwrap_or_default();
        format!("{} {} {}", journey.target.act, last.act, journey.place_of(&last.topic).unwrap_or(2).min(2))
    }

    pub(crate) fn fit(examples: &[(Journey, Vec<Subgoal>)]) -> Self {
        let mut counts = BTreeMap::<String, BTreeMap<_, usize>>::new();
        for (journey, path) in examples {
            let is_same = journey.past.last().is_some_and(|it| is_same_topic(&it.topic, &path[0].topic));
            let place = journey.place_of(&path[0].topic).filter(|_| !is_same);
            *counts
                .entry(Self::key(journey))
                .or_default()
                .entry((path[0].act.clone(), place))
                .or_default() += 1;
        }
        Self(
            counts
                .into_iter()
                .filter_map(|(key, next)| Some((key, next.into_iter().max_by_key(|it| it.1)?.0)))
                .collect(),
        )
    }

    fn next(&self, journey: &Journey) -> Subgoal {
        let Some((act, place)) = self.0.get(&Self::key(journey)) else { return repeated(journey) };
        let topic =
            place.and_then(|it| journey.topics.get(it)).map_or(repeated(journey).topic, |it| it.0.clone());
        Subgoal { act: act.clone(), topic }
    }
}

fn repeated(journey: &Journey) -> Subgoal {
    journey.past.last().cloned().unwrap_or_default()
}

/// One way's accuracy.
#[derive(Serialize)]
pub struct Row {
    /// The way.
    pub name: String,
    /// On the next act.
    pub act: Estimate,
    /// On the next topic.
    pub topic: Estimate,
    /// On both at once.
    pub both: Estimate,
    /// The planner's lead over it on each of the three, paired by turn.
    pub planner_lead: [Estimate; 3],
}

/// See the [module](self).
#[derive(Serialize)]
pub struct Report {
    /// Our turns up to the target.
    pub turns: usize,
    /// The planner, then the baselines.
    pub rows: Vec<Row>,
}

/// Scores the bundle's subgoal planner, given the true subgoals of the turns before.
pub fn score(bundle: &Bundle, dialogues: &[Dialogue], compute: &Compute) -> Result<Report> {
    let Some(pathfinder) = Pathfinder::of(bundle, &compute.device)? else {
        bail!(BadInput("--model has no subgoal planner; a recipe's [subgoals] trains one".into()));
    };
    let turns = dialogues
        .iter()
        .enumerate()
        .flat_map(|(case, it)| Journey::recorded(it).into_iter().map(move |it| (case, it)));
    let turns: Vec<_> = turns.collect();
    if turns.is_empty() {
        bail!(BadInput("--cases holds no dialogue whose subgoals lead to a recommendation".into()));
    }
    let (journeys, mut planned): (Vec<&Journey>, Vec<Subgoal>) =
        (turns.iter().map(|(_, it)| &it.0).collect(), Vec::new());
    for batch in journeys.chunks(BATCH) {
        planned.extend(
            pollster::block_on(pathfinder.paths(batch, &|_| true))?.into_iter().map(|mut it| it.remove(0)),
        );
    }
    let bigram: Bigram = bundle.json(BIGRAM)?;
    let hits = |guesses: &[Subgoal], at: usize, part: usize| {
        let (guess, truth) = (&guesses[at], &turns[at].1.1[0]);
        let (act, topic) = (guess.act == truth.act, is_same_topic(&guess.topic, &truth.topic));
        f64::from([act, topic, act && topic][part])
    };
    let mean = |each: &dyn Fn(usize) -> f64| {
        Estimate::ratio((0..turns.len()).map(|at| (turns[at].0, each(at), 1.0)))
    };
    let row = |(name, guesses): (String, Vec<Subgoal>)| {
        let [act, topic, both] = [0, 1, 2].map(|part| mean(&|at| hits(&guesses, at, part)));
        let planner_lead =
            [0, 1, 2].map(|part| mean(&|at| hits(&planned, at, part) - hits(&guesses, at, part)));
        Row { name, act, topic, both, planner_lead }
    };
    let ways = [
        (format!("{:?}", pathfinder.config().method), planned.clone()),
        ("bigram".into(), journeys.iter().map(|it| bigram.next(it)).collect()),
        ("repeat the last".into(), journeys.iter().map(|it| repeated(it)).collect()),
    ];
    Ok(Report { turns: turns.len(), rows: ways.map(row).into() })
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{:<17}{:<14}{:<14}{:<14}planner's lead on each",
            format!("{} turns", self.turns),
            "next act",
            "next topic",
            "both"
        )?;
        self.rows.iter().enumerate().try_for_each(|(index, Row { name, act, topic, both, planner_lead })| {
            let lead = planner_lead.iter().filter(|_| index > 0).map(|it| format!("  {it:+}"));
            write!(out, "\n{name:<17}{act}  {topic}  {both}{}", lead.collect::<String>())
        })
    }
}
