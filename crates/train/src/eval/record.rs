//! What an evaluation stores: its set-up, then a transcript a line. Every figure comes from these alone.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use forespeak::Message;
use forespeak_llm::journal::Journal;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Protocol;
use crate::BadInput;
use crate::padpp::Curve;
use crate::print_status;

/// The newest transcript format that this release reads, and the one that it writes.
pub(super) const FORMAT: u32 = 1;
const STEM: &str = "transcripts";
/// The trials whose messages the report shows.
const SHOWN_TRIALS: usize = 12;

/// What was played.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub(super) format: u32,
    pub(super) identity: String,
    /// The goal type.
    pub task: String,
    /// Whose rules it followed.
    pub protocol: Protocol,
    /// What keyed it.
    pub seed: u64,
    /// Each objective, with the floor that hypervolume is measured from.
    pub objectives: IndexMap<String, f32>,
    /// The weights.
    pub preferences: Vec<Vec<f32>>,
    /// The planners, then the baselines.
    pub policies: Vec<String>,
    /// How many of those are planners.
    pub planners: usize,
    /// The baselines' settings under each preference.
    pub tuned: Vec<BTreeMap<String, Value>>,
    /// The kinds of user.
    pub opponents: Vec<String>,
    /// The episodes of one policy under one preference.
    pub trials: usize,
    /// The planners' learning curves.
    pub curves: IndexMap<String, Curve>,
}

/// One episode.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Transcript {
    /// The preference's place in the set-up.
    pub preference: usize,
    /// The policy's place.
    pub policy: usize,
    /// The trial's number, which is the same for every policy.
    pub trial: usize,
    /// The case's number.
    pub case: usize,
    /// Our role or the item's domain, and the kind of user.
    pub groups: Vec<String>,
    /// The goal, as in a request.
    pub goal: Value,
    /// The messages, as in a request.
    pub messages: Vec<Message>,
    /// Our acts.
    pub acts: Vec<String>,
    /// What each of our turns paid on each objective.
    pub rewards: Vec<Vec<f32>>,
    /// Its figures.
    pub measures: IndexMap<String, f32>,
    /// What a model expected at its first move.
    pub predicted: Option<Vec<f32>>,
    /// Why the judge's figures are missing, if they are.
    pub unjudged: Option<String>,
    /// Why it could not be played to its end, if it could not. It then has no measures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aborted: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Setup(Box<Setup>),
    Transcript(Box<Transcript>),
}

pub(super) fn save(journal: &Journal, transcript: &Transcript) -> Result<()> {
    Ok(journal.append(&BTreeMap::from([("transcript", transcript)]))?)
}

/// One part of the trials. `0/n` is `n/n`, so an array of jobs may count from either 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// All the trials.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    fn file(self) -> String {
        if self == Self::WHOLE {
            format!("{STEM}.jsonl")
        } else {
            format!("{STEM}-{}-of-{}.jsonl", self.index, self.count)
        }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(index, count)| (index.parse::<usize>(), count.parse())) {
            Some((Ok(index), Ok(count))) if count > 0 && index <= count => {
                Ok(Self { index: index % count, count })
            }
            _ => Err("expected i/n, with i no more than n"),
        }
    }
}

impl Setup {
    pub(super) fn is_shown(&self, trial: usize) -> bool {
        // An odd stride takes in every role and kind.
        trial.is_multiple_of(self.trials.div_ceil(SHOWN_TRIALS) | 1)
    }

    /// The transcript with only what the report needs.
    pub(super) fn slim(&self, transcript: Transcript) -> Transcript {
        if self.is_shown(transcript.trial) {
            transcript
        } else {
            Transcript { goal: Value::Null, messages: Vec::new(), ..transcript }
        }
    }
}

/// A set-up, and the episodes of it that have been played.
pub struct Played {
    /// The set-up.
    pub setup: Setup,
    /// In order of preference, policy and trial.
    pub transcripts: Vec<Transcript>,
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let is_ours = |path: &PathBuf| {
        path.file_name()
            .and_then(|it| it.to_str())
            .is_some_and(|it| it.starts_with(STEM) && it.ends_with(".jsonl"))
    };
    folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).filter(is_ours).collect()
}

fn bad(error: std::io::Error) -> BadInput {
    BadInput(error.to_string())
}

impl Played {
    /// Whatever of `setup` has been played into `out`, and the journal to go on with.
    pub(super) fn open(setup: Setup, out: Option<&Path>, shard: Shard) -> Result<(Self, Option<Journal>)> {
        let mut played = Self { setup, transcripts: Vec::new() };
        let Some(out) = out else { return Ok((played, None)) };
        super::report::check_output_directory(out)?;
        std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
        let path = out.join(shard.file());
        let (journal, lines) = Journal::open(&path).map_err(bad)?;
        if lines.is_empty() {
            journal.append(&BTreeMap::from([("setup", &played.setup)]))?;
        }
        played.take(lines, &path)?;
        if !played.transcripts.is_empty() {
            print_status!(
                "resuming after {} episodes, which are taken from {}",
                played.transcripts.len(),
                path.display()
            );
        }
        Ok((played, Some(journal)))
    }

    /// Joins the shards in `folders`. They must be of one set-up, and leave nothing out.
    pub fn merge(folders: &[PathBuf]) -> Result<Self> {
        let mut played: Option<Self> = None;
        for path in folders.iter().flat_map(|it| files(it)) {
            let lines: Vec<Line> = Journal::read(&path).map_err(bad)?;
            let Some(Line::Setup(setup)) = lines.first() else {
                bail!(BadInput(format!("{}: line 1: expected the set-up", path.display())))
            };
            played
                .get_or_insert_with(|| Self { setup: *setup.clone(), transcripts: Vec::new() })
                .take(lines, &path)?;
        }
        let played = played.ok_or_else(|| BadInput(format!("there is no {STEM}*.jsonl to merge")))?;
        match played.missing(Shard::WHOLE)[..] {
            [] => Ok(played),
            ref missing => bail!(BadInput(format!(
                "{} episodes are missing, the first in trial {}: run every shard to its end",
                missing.len(),
                missing[0].2
            ))),
        }
    }

    fn take(&mut self, lines: Vec<Line>, path: &Path) -> Result<()> {
        let (setup, mut found) = (&self.setup, Vec::new());
        for (index, line) in lines.into_iter().enumerate() {
            let fault = |cause: &str| BadInput(format!("{}: line {}: {cause}", path.display(), index + 1));
            let objectives = setup.objectives.len();
            match line {
                Line::Setup(own) if own.format > FORMAT => bail!(fault(&format!(
                    "it has format {}, and this release reads up to {FORMAT}",
                    own.format
                ))),
                Line::Setup(own) if *own != *setup => bail!(fault(
                    "it is from a run with other settings, models or cases; keep each run in its own folder"
                )),
                Line::Setup(_) => {}
                Line::Transcript(it) => {
                    let is_placed = it.preference < setup.preferences.len()
                        && it.policy < setup.policies.len()
                        && it.trial < setup.trials;
                    if !is_placed || it.rewards.iter().chain(&it.predicted).any(|it| it.len() != objectives) {
                        bail!(fault("the transcript does not fit the set-up"));
                    }
                    found.push(setup.slim(*it));
                }
            }
        }
        self.add(found);
        Ok(())
    }

    pub(super) fn add(&mut self, transcripts: Vec<Transcript>) {
        self.transcripts.extend(transcripts);
        self.transcripts.sort_by_key(|it| (it.preference, it.policy, it.trial));
        self.transcripts.dedup_by_key(|it| (it.preference, it.policy, it.trial));
    }

    /// The preference, policy and trial of each episode of `shard` that is yet to be played.
    pub(super) fn missing(&self, shard: Shard) -> Vec<(usize, usize, usize)> {
        let (done, setup): (HashSet<_>, _) =
            (self.transcripts.iter().map(|it| (it.preference, it.policy, it.trial)).collect(), &self.setup);
        let pairs = (0..setup.preferences.len())
            .flat_map(|preference| (0..setup.policies.len()).map(move |policy| (preference, policy)));
        let all = pairs.flat_map(|(preference, policy)| {
            (shard.index..setup.trials).step_by(shard.count).map(move |trial| (preference, policy, trial))
        });
        all.filter(|key| !done.contains(key)).collect()
    }

    /// One policy's episodes under one preference, once all have been played.
    pub fn of(&self, preference: usize, policy: usize) -> &[Transcript] {
        &self.transcripts[(preference * self.setup.policies.len() + policy) * self.setup.trials..]
            [..self.setup.trials]
    }
}
