//! Scores reply models turn by turn on gold history and gold subgoals, as DMCRL does.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use forespeak::reply::{Written, weigher_of};
use forespeak::{Bundle, Compute, Replier};
use forespeak_dialogue::consistency::{Consistency, GoldTurn, Weigher, gold_turns};
use forespeak_dialogue::data::Dialogue;
use forespeak_dialogue::metrics::{Overlap, Tally, distinct_pairs};
use forespeak_llm::journal::Journal;
use forespeak_nn::bundle::checksum;
use indexmap::IndexMap;
use pollster::block_on;
use serde::{Deserialize, Serialize};

use super::intervals::Estimate;
use crate::progress::Progress;
use crate::replier::PACKED_TURNS;
use crate::{BadInput, workers};

/// Subgoal failures are counted for each of our first turns, with the later ones among the last.
const TURNS_SHOWN: usize = 8;

/// What to score.
pub struct Replies<'a> {
    /// Bundles, folders or hub names. The first one's greedy replies are what the rest are paired with.
    pub models: &'a [PathBuf],
    /// The cases.
    pub dialogues: &'a [Dialogue],
    /// The replies that are ranked.
    pub candidates: usize,
    /// What ranks them, in place of each model's own weights.
    pub weigher: Option<Weigher>,
    /// A file that keeps what was written, so that a run can go on.
    pub written: Option<&'a Path>,
    /// Keys the sampling.
    pub seed: u64,
    /// Where the models run.
    pub compute: Compute,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// Stands for the model, the settings and the turns.
    key: String,
    model: String,
    replies: Vec<Vec<Written>>,
}

/// One way of replying.
#[derive(Serialize)]
pub struct Row {
    /// The model, and whether its replies were ranked.
    pub name: String,
    /// Each measure, in percent.
    pub scores: IndexMap<&'static str, Estimate>,
    /// The same less the first model's, paired by dialogue.
    pub changes: IndexMap<&'static str, Estimate>,
    /// Dist-2, which has no interval because it depends on the number of replies.
    pub distinct: f64,
    /// The mean words in a reply.
    pub words: f64,
    /// Failures to name the subgoal's topic, and chances to, on each of our turns.
    pub failures_by_turn: [[usize; 2]; TURNS_SHOWN],
}

/// See the [module](self).
#[derive(Serialize)]
pub struct Report {
    /// The dialogues.
    pub dialogues: usize,
    /// Our turns in them.
    pub turns: usize,
    /// Each model with and without ranking, then the trivial baselines and the people themselves.
    pub rows: Vec<Row>,
}

/// A turn, with its dialogue's number and its own among our turns.
type Case = (usize, usize, GoldTurn);

impl Replies<'_> {
    /// Has each model reply to every turn.
    pub fn run(&self) -> Result<Report> {
        let turns = self.dialogues.iter().enumerate();
        let cases: Vec<Case> = turns
            .flat_map(|(case, it)| gold_turns(it).enumerate().map(move |(at, it)| (case, at, it)))
            .collect();
        if cases.is_empty() {
            bail!(BadInput("--cases holds no reply of the assistant's in a dialogue that recommends".into()));
        }
        let (journal, entries) = self
            .written
            .map(Journal::open::<Entry>)
            .transpose()
            .map_err(|it| BadInput(it.to_string()))?
            .unzip();
        let known = entries.into_iter().flatten().map(|it| (it.key, it.replies)).collect();
        let (mut ways, mut judge) = (Vec::new(), self.weigher.clone());
        for model in self.models {
            let bundle = Bundle::task_of(model).map(|_| Bundle::open(model)).transpose()?;
            let weigher = self.weigher.clone().or(bundle.as_ref().map(weigher_of).transpose()?.flatten());
            let name = model.file_name().unwrap_or(model.as_os_str()).display().to_string();
            let identity = bundle.map_or_else(|| stamp(model), |it| it.manifest());
            let written = self.write((model, &name, &identity), &cases, &known, journal.as_ref())?;
            ways.push((name.clone(), written.iter().map(|it| it[0].text.clone()).collect()));
            judge = judge.or(weigher.clone());
            if self.candidates > 1 {
                let weigher = &weigher.unwrap_or_default();
                ways.push((
                    format!("{name}, ranked"),
                    written.iter().zip(&cases).map(|(it, case)| best(it, &case.2, weigher)).collect(),
                ));
            }
        }
        let each = |reply: fn(&GoldTurn) -> String| cases.iter().map(|it| reply(&it.2)).collect::<Vec<_>>();
        let recited = |it: &GoldTurn| {
            Vec::from_iter(
                it.context
                    .subgoal
                    .topic
                    .clone()
                    .into_iter()
                    .chain(it.context.focus().fact_lines().into_iter().take(1)),
            )
            .join(". ")
        };
        ways.push((
            "echo their message".into(),
            each(|it| it.context.history.last().map(|it| it.text.clone()).unwrap_or_default()),
        ));
        ways.push(("topic and first fact".into(), each(recited)));
        ways.push(("people".into(), each(|it| it.reply.clone())));

        let judge = &judge.unwrap_or_default();
        let first = terms(&cases, &ways[0].1, judge);
        let rows =
            ways.into_iter().map(|(name, replies)| Row::new(name, &cases, &replies, &first, judge)).collect();
        Ok(Report { dialogues: self.dialogues.len(), turns: cases.len(), rows })
    }

    fn write(
        &self,
        (model, name, identity): (&Path, &str, &str),
        cases: &[Case],
        known: &HashMap<String, Vec<Vec<Written>>>,
        journal: Option<&Journal>,
    ) -> Result<Vec<Vec<Written>>> {
        let keyed = |piece: &[Case]| {
            let turns: Vec<_> = piece.iter().map(|it| &it.2).collect();
            Ok(checksum(&serde_json::to_vec(&(identity, self.candidates, self.seed, turns))?))
        };
        let pieces: Vec<&[Case]> =
            cases.chunk_by(|a, b| a.0 == b.0).flat_map(|it| it.chunks(PACKED_TURNS)).collect();
        let keys = pieces.iter().map(|it| keyed(it)).collect::<Result<Vec<_>>>()?;
        let missing = keys.iter().filter(|it| !known.contains_key(*it)).count();
        let replier =
            (missing > 0).then(|| block_on(Replier::open(model, self.compute.clone()))).transpose()?;
        let progress = Progress::new(name, 0, missing);
        let written =
            workers::map(workers::on(&self.compute.device), pieces.into_iter().zip(keys), |(piece, key)| {
                let Some(replier) = replier.as_ref().filter(|_| !known.contains_key(&key)) else {
                    return Ok(known[&key].clone());
                };
                let contexts: Vec<_> = piece.iter().map(|it| (&it.2.context, None)).collect();
                let entry = Entry {
                    key,
                    model: name.into(),
                    replies: block_on(replier.write(&contexts, self.candidates, self.seed))?,
                };
                journal.map(|it| it.append(&entry)).transpose()?;
                progress.advance(String::new);
                Ok(entry.replies)
            })?;
        let written = written.concat();
        if written.len() != cases.len() || written.iter().any(|it| it.len() != self.candidates) {
            bail!(BadInput("--written is damaged: an entry lacks some of its replies".into()));
        }
        Ok(written)
    }
}

/// What stands for a model that is no bundle: its name, and the size and age of any files.
fn stamp(model: &Path) -> String {
    let stamp = |file: std::fs::DirEntry| {
        file.metadata().ok().map(|it| (file.file_name(), it.len(), it.modified().ok()))
    };
    let files: BTreeSet<_> = model.read_dir().into_iter().flatten().flatten().filter_map(stamp).collect();
    format!("{} {files:?}", model.display())
}

fn consistency(reply: &str, turn: &GoldTurn, weigher: &Weigher) -> Consistency {
    weigher.judge(&turn.context.focus(), reply)
}

/// The most consistent of the replies that came to an end. The earlier wins a tie.
fn best(written: &[Written], turn: &GoldTurn, weigher: &Weigher) -> String {
    let scored = written.iter().rev().map(|it| (it, consistency(&it.text, turn, weigher).total));
    let best = scored.max_by(|(a, of_a), (b, of_b)| a.is_whole.cmp(&b.is_whole).then(of_a.total_cmp(of_b)));
    best.map(|(it, _)| it.text.clone()).unwrap_or_default()
}

const MEASURES: [&str; 7] =
    ["word F1", "BLEU-2", "knowledge F1", "success", "subgoal failure", "stray target", "consistency"];

/// For each turn, the numerator and denominator of each of [`MEASURES`].
fn terms(cases: &[Case], replies: &[String], judge: &Weigher) -> Vec<[[f64; 2]; MEASURES.len()]> {
    let f1 = |it: Overlap| [2 * it.both, it.reply + it.reference].map(|it| it as f64);
    let share = |it: Option<bool>| it.map_or([0.0; 2], |it| [it.into(), 1.0]);
    let of = |((_, _, turn), reply): (&Case, &String)| {
        let Tally { words, bleu, knowledge, names_topic, succeeds, intrudes } = Tally::new(reply, turn);
        let total = consistency(reply, turn, judge).total;
        [
            f1(words),
            [bleu, 1.0],
            f1(knowledge),
            share(succeeds),
            share(names_topic.map(|it| !it)),
            share(intrudes),
            [total.into(), 1.0],
        ]
    };
    cases.iter().zip(replies).map(of).collect()
}

impl Row {
    fn new(
        name: String,
        cases: &[Case],
        replies: &[String],
        first: &[[[f64; 2]; MEASURES.len()]],
        judge: &Weigher,
    ) -> Self {
        let own = terms(cases, replies, judge);
        let percent = |sums: &[f64]| 100.0 * sums[0] / sums[1].max(1.0);
        let measures = |statistic: &dyn Fn(&[f64]) -> f64| {
            let paired = |at: usize| {
                (0..cases.len())
                    .map(|turn| (cases[turn].0, [own[turn][at], first[turn][at]].concat()))
                    .collect::<Vec<_>>()
            };
            (0..MEASURES.len()).map(|at| (MEASURES[at], Estimate::of(paired(at), statistic))).collect()
        };
        let mut failures_by_turn = [[0; 2]; TURNS_SHOWN];
        for ((_, turn, _), [.., failure, _, _]) in cases.iter().zip(&own) {
            failures_by_turn[(*turn).min(TURNS_SHOWN - 1)]
                .iter_mut()
                .zip(failure)
                .for_each(|(sum, it)| *sum += *it as usize);
        }
        Self {
            name,
            scores: measures(&percent),
            changes: measures(&|sums| percent(sums) - percent(&sums[2..])),
            distinct: distinct_pairs(replies.iter().map(String::as_str)),
            words: replies.iter().map(|it| forespeak_dialogue::text::words::words(it).len()).sum::<usize>()
                as f64
                / cases.len() as f64,
            failures_by_turn,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let width = self.rows.iter().map(|it| it.name.chars().count()).fold(24, usize::max);
        let cells =
            |cells: &mut dyn Iterator<Item = String>| cells.map(|it| format!("{it:>17}")).collect::<String>();
        let names = cells(&mut MEASURES.into_iter().map(String::from));
        writeln!(
            out,
            "{} turns of {} dialogues, in percent, with 95% intervals\n",
            self.turns, self.dialogues
        )?;
        writeln!(out, "{:width$}{names}  Dist-2  words", "")?;
        for row in &self.rows {
            let scores = cells(&mut row.scores.values().map(|it| format!("{it:.1}")));
            writeln!(out, "{:width$}{scores}{:>8.1}{:>7.1}", row.name, 100.0 * row.distinct, row.words)?;
        }
        writeln!(out, "\nChange from {}, paired", self.rows[0].name)?;
        for row in &self.rows[1..] {
            writeln!(
                out,
                "{:width$}{}",
                row.name,
                cells(&mut row.changes.values().map(|it| format!("{it:+.1}")))
            )?;
        }
        write!(out, "\nSubgoal failures on our turns 1 to {TURNS_SHOWN} and later")?;
        self.rows.iter().try_for_each(|row| {
            let failures =
                row.failures_by_turn.map(|[failed, all]| format!("{:>9}", format!("{failed}/{all}")));
            write!(out, "\n{:width$}{}", row.name, failures.concat())
        })
    }
}
