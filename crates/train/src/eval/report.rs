//! The figures of an evaluation, as data and as tables.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use anyhow::{Result, bail};
use forespeak::ByObjective;
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Estimate, Front, Played, Setup, Transcript, front, page};
use crate::BadInput;
use crate::checkpoint::write_atomically;

const RESULTS: &str = "results.json";
const PAGE: &str = "report.html";

/// Refuses `out` if it has a `results.json` or a `report.html` that no evaluation wrote.
pub(super) fn check_output_directory(out: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct StoredResults {
        #[serde(rename = "setup")]
        _setup: Setup,
    }
    // The page is written after the results, so ours is never alone.
    let is_replaceable = match std::fs::read(out.join(RESULTS)) {
        Ok(bytes) => serde_json::from_slice::<StoredResults>(&bytes).is_ok(),
        Err(_) => !out.is_file() && !out.join(RESULTS).exists() && !out.join(PAGE).exists(),
    };
    if !is_replaceable {
        bail!(BadInput(format!(
            "{} holds files that this run would replace: choose another --out",
            out.display()
        )));
    }
    Ok(())
}

/// Everything that an evaluation found.
#[derive(Clone, Debug, Serialize)]
pub struct Results {
    /// What was played.
    pub setup: Setup,
    /// One for each preference.
    pub reports: Vec<Report>,
    /// One for each policy, if there were several preferences.
    pub fronts: Vec<Front>,
    /// The episodes for which the judge gave no readable verdict.
    pub unjudged: usize,
    /// The episodes that an LLM gave no usable message for. No figure includes them.
    pub aborted: usize,
}

/// The scores under one preference.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The preference.
    pub preference: IndexMap<String, f32>,
    /// The kinds of user that were met.
    pub opponents: Vec<String>,
    /// Episodes that each policy played.
    pub episodes: usize,
    /// The policy that the others are compared with: the first baseline, or else the last planner.
    pub reference: String,
    /// The planners, then the baselines.
    pub rows: Vec<Row>,
}

/// One policy's scores.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The policy.
    pub policy: String,
    /// Each measure's mean over the episodes that have it, and the `entropy` of our acts in bits.
    pub mean: IndexMap<String, Estimate>,
    /// A planner's means less the reference's, paired by episode.
    pub minus_reference: IndexMap<String, Estimate>,
    /// A planner's relative lead in score over the reference: in `all`, and by role and kind of user.
    pub lead: IndexMap<String, Estimate>,
    /// The mean of what a model expected at its first move.
    pub predicted: Option<ByObjective>,
    /// Each act's share of our messages.
    pub acts: IndexMap<String, f32>,
    /// The mean score that has been earned after each of our turns.
    pub score_by_turn: Vec<f32>,
}

impl Row {
    fn new(setup: &Setup, weights: &[f32], own: &[Transcript], reference: Option<&[Transcript]>) -> Self {
        let mut names: Vec<&String> = own
            .iter()
            .flat_map(|it| it.measures.keys())
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect();
        names.sort_by_key(|name| name.starts_with("paper_"));
        let mean_of = |name: &String| {
            Estimate::ratio(
                own.iter().filter_map(|it| Some((it.case, (*it.measures.get(name)?).into(), 1.0))),
            )
        };
        let mut mean: IndexMap<String, Estimate> =
            names.iter().map(|&name| (name.clone(), mean_of(name))).collect();
        let used: Vec<&String> =
            own.iter().flat_map(|it| &it.acts).collect::<BTreeSet<_>>().into_iter().collect();
        let counts = |it: &Transcript| {
            used.iter()
                .map(|&act| it.acts.iter().filter(|said| *said == act).count() as f64)
                .collect::<Vec<_>>()
        };
        mean.insert("entropy".into(), Estimate::of(own.iter().map(|it| (it.case, counts(it))), entropy));

        let pairs = || own.iter().zip(reference.unwrap_or_default());
        let both = |name: &str, (ours, theirs): (&Transcript, &Transcript)| {
            Some((ours.case, f64::from(*ours.measures.get(name)?), f64::from(*theirs.measures.get(name)?)))
        };
        let difference = |name: &&String| {
            (
                (*name).clone(),
                Estimate::ratio(
                    pairs().filter_map(|it| both(name, it)).map(|(case, a, b)| (case, a - b, 1.0)),
                ),
            )
        };
        let groups: BTreeSet<&str> = pairs()
            .flat_map(|(it, _)| &it.groups)
            .map(String::as_str)
            .chain(reference.map(|_| "all"))
            .collect();
        let lead = |group: &str| {
            let scores = pairs()
                .filter(|(it, _)| group == "all" || it.groups.iter().any(|own| own == group))
                .filter_map(|it| both("score", it));
            let terms = scores.map(|(case, ours, theirs)| (case, vec![ours - theirs, theirs]));
            (group.to_owned(), Estimate::of(terms, |sums| sums[0] / sums[1].abs()))
        };
        let share = 1.0 / own.iter().filter(|transcript| transcript.aborted.is_none()).count() as f32;
        let predicted =
            |at: usize| own.iter().filter_map(|it| Some(it.predicted.as_ref()?[at] * share)).sum::<f32>();
        let messages = own.iter().map(|it| it.acts.len()).sum::<usize>() as f32;
        let earned = |turns: usize| {
            own.iter()
                .flat_map(|it| it.rewards.iter().take(turns))
                .map(|paid| forespeak::decide::dot(paid, weights) * share)
                .sum()
        };
        Self {
            policy: setup.policies[own[0].policy].clone(),
            mean,
            minus_reference: names.iter().map(difference).filter(|(_, it)| it.value.is_finite()).collect(),
            lead: groups.into_iter().map(lead).filter(|(_, it)| it.value.is_finite()).collect(),
            predicted: own.iter().any(|it| it.predicted.is_some()).then(|| {
                ByObjective::new(
                    setup.objectives.keys().map(String::as_str),
                    (0..weights.len()).map(predicted),
                )
            }),
            acts: used
                .iter()
                .map(|&act| {
                    (
                        act.clone(),
                        own.iter().flat_map(|it| &it.acts).filter(|said| *said == act).count() as f32
                            / messages,
                    )
                })
                .collect(),
            score_by_turn: (1..=own.iter().map(|it| it.rewards.len()).max().unwrap_or(0))
                .map(earned)
                .collect(),
        }
    }
}

fn entropy(counts: &[f64]) -> f64 {
    let total: f64 = counts.iter().sum();
    counts
        .iter()
        .filter(|&&count| count > 0.0)
        .fold(0.0, |bits, count| bits + count / total * (total / count).log2())
}

impl Results {
    /// The figures of an evaluation that has been played to its end.
    pub fn new(played: &Played) -> Self {
        let setup = &played.setup;
        let reference = setup.planners.min(setup.policies.len() - 1);
        let report = |(preference, weights): (usize, &Vec<f32>)| {
            let compared = |policy| {
                (policy < setup.planners && policy != reference).then(|| played.of(preference, reference))
            };
            Report {
                preference: setup.objectives.keys().cloned().zip(weights.iter().copied()).collect(),
                opponents: setup.opponents.clone(),
                episodes: setup.trials,
                reference: setup.policies[reference].clone(),
                rows: (0..setup.policies.len())
                    .into_par_iter()
                    .map(|it| Row::new(setup, weights, played.of(preference, it), compared(it)))
                    .collect(),
            }
        };
        Self {
            reports: setup.preferences.iter().enumerate().map(report).collect(),
            fronts: front::fronts(played),
            unjudged: played.transcripts.iter().filter(|it| it.unjudged.is_some()).count(),
            aborted: played.transcripts.iter().filter(|transcript| transcript.aborted.is_some()).count(),
            setup: setup.clone(),
        }
    }

    /// Writes `results.json` and `report.html`.
    pub fn write(&self, played: &Played, out: &Path) -> Result<()> {
        check_output_directory(out)?;
        std::fs::create_dir_all(out)?;
        write_atomically(&out.join(RESULTS), &serde_json::to_vec_pretty(self)?)?;
        write_atomically(&out.join(PAGE), page::render(self, played)?.as_bytes())
    }
}

/// Lines up `rows`: the first column to the left, and the others to the right.
pub(crate) fn table(out: &mut fmt::Formatter, rows: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    rows.iter().try_for_each(|row| {
        let cells = row.iter().enumerate().map(|(at, cell)| {
            if at == 0 { format!("{cell:<0$}", width(0)) } else { format!("  {cell:>0$}", width(at)) }
        });
        writeln!(out, "{}", cells.collect::<String>().replace(char::is_control, " ").trim_end())
    })
}

impl Report {
    pub(super) fn title(&self) -> String {
        self.preference
            .iter()
            .map(|(name, weight)| format!("{name} {weight:.2}"))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// A measure a row, and a policy a column. A planner's has its paired difference after it.
    pub(super) fn cells(&self) -> Vec<Vec<String>> {
        let compared = || self.rows.iter().filter(|row| !row.minus_reference.is_empty());
        let heading = self
            .rows
            .iter()
            .map(|row| row.policy.clone())
            .chain(compared().map(|row| format!("{} less {}", row.policy, self.reference)));
        let names: indexmap::IndexSet<&String> = self.rows.iter().flat_map(|row| row.mean.keys()).collect();
        let line = |name: &String| {
            let means = self.rows.iter().map(|row| row.mean.get(name).map(ToString::to_string));
            let differences = compared().map(|row| row.minus_reference.get(name).map(|it| format!("{it:+}")));
            [Some(name.replace('_', " "))]
                .into_iter()
                .chain(means)
                .chain(differences)
                .map(Option::unwrap_or_default)
                .collect()
        };
        [[String::new()].into_iter().chain(heading).collect()]
            .into_iter()
            .chain(names.into_iter().map(line))
            .collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Preference: {}. Opponents: {}.", self.title(), self.opponents.join(", "))?;
        writeln!(out, "{} episodes. Intervals are 95%.\n", self.episodes)?;
        table(out, &self.cells())?;
        for row in &self.rows {
            if !row.lead.is_empty() {
                writeln!(out, "\n{}'s lead in score over {}", row.policy, self.reference)?;
                table(
                    out,
                    &row.lead
                        .iter()
                        .map(|(group, lead)| vec![format!("  {group}"), lead.percent()])
                        .collect::<Vec<_>>(),
                )?;
            }
            if let Some(predicted) = &row.predicted {
                let values: Vec<String> =
                    self.preference.keys().map(|name| format!("{name} {:.3}", predicted[name])).collect();
                writeln!(out, "{} predicted at its first move: {}", row.policy, values.join(", "))?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Results {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.reports.iter().try_for_each(|report| writeln!(out, "{report}"))?;
        if self.fronts.is_empty() { Ok(()) } else { table(out, &front::cells(&self.fronts)) }
    }
}
