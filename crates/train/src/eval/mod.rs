//! Scores planners on any task, beside baselines, on the same episodes.

pub mod agreement;
pub mod bert_score;
pub mod perplexity;
pub mod plans;
pub mod reading;
pub mod replies;
pub mod subgoals;

mod baselines;
mod charts;
mod episode;
mod front;
mod intervals;
mod page;
mod players;
mod program;
mod protocol;
mod record;
mod report;

use std::path::Path;

use anyhow::Result;
use forespeak::Role;
use forespeak_dialogue::random;
use indexmap::IndexMap;

use crate::arena::{Arena, Case, Game};
use crate::padpp::Curve;
use crate::progress::Progress;
use crate::workers;
pub use baselines::Baseline;
pub use front::{Front, simplex};
pub use intervals::Estimate;
pub use players::Player;
pub use program::Program;
pub use protocol::Protocol;
pub use record::{Played, Setup, Shard, Transcript};
pub(crate) use report::table;
pub use report::{Report, Results, Row};

/// What to score.
pub struct Evaluation<'a> {
    /// The task, and who plays the other side.
    pub arena: &'a Arena<'a>,
    /// The planners, by name.
    pub players: Vec<(String, Player<'a>)>,
    /// What they are set beside.
    pub baselines: Vec<Baseline>,
    /// What the conversations are about.
    pub cases: &'a [Case],
    /// The kinds of user to meet.
    pub kinds: Vec<usize>,
    /// Draws of the opponent, for each case, role and kind.
    pub repeats: usize,
    /// The weights to play under.
    pub preferences: Vec<Vec<f32>>,
    /// Whose rules and measures to follow.
    pub protocol: Protocol,
    /// Keys every draw.
    pub seed: u64,
    /// Stands for the models, the cases and the LLMs, so that no other run is resumed or merged with it.
    pub identity: String,
    /// The planners' learning curves, for the report.
    pub curves: IndexMap<String, Curve>,
}

/// An episode yet to be played. Every planner meets the same one.
#[derive(Clone, Copy)]
struct Trial {
    case: usize,
    role: Role,
    kind: usize,
    repeat: usize,
}

impl Evaluation<'_> {
    fn trials(&self) -> Vec<Trial> {
        let roles = if self.is_bargaining() { self.protocol.roles() } else { &[Role::Buyer] };
        let mut trials = Vec::new();
        for (case, &role) in (0..self.cases.len()).flat_map(|case| roles.iter().map(move |role| (case, role)))
        {
            trials.extend(
                self.kinds.iter().flat_map(|&kind| {
                    (0..self.repeats).map(move |repeat| Trial { case, role, kind, repeat })
                }),
            );
        }
        trials
    }

    fn is_bargaining(&self) -> bool {
        self.arena.task.name() == forespeak::model::TASK
    }

    fn deal(&self, Trial { case, role, kind, repeat }: Trial) -> Result<Game> {
        let key = if self.is_bargaining() { self.arena.family(kind)? as u64 } else { kind as u64 };
        let mut random = random(&[self.seed, case as u64, role as u64, key, repeat as u64]);
        self.arena.deal(&self.cases[case], role, kind, self.protocol, &mut random)
    }

    /// Plays every episode of `shard`. With `out`, each is saved there as it ends, and those that are
    /// there already are not played again.
    pub fn play(&self, out: Option<&Path>, shard: Shard) -> Result<Played> {
        let (trials, task) = (self.trials(), &self.arena.task);
        let tuned = baselines::tune(self)?;
        let names = self
            .players
            .iter()
            .map(|(name, _)| name.clone())
            .chain(tuned[0].iter().map(|(it, _)| it.to_string()));
        let setup = Setup {
            format: record::FORMAT,
            identity: self.identity.clone(),
            task: task.name().into(),
            protocol: self.protocol,
            seed: self.seed,
            objectives: task.objectives.iter().map(|(name, it)| (name.clone(), it.get_ref().floor)).collect(),
            preferences: self.preferences.clone(),
            policies: names.collect(),
            planners: self.players.len(),
            tuned: tuned
                .iter()
                .map(|row| {
                    row.iter()
                        .filter_map(|(it, player)| Some((it.to_string(), player.settings(task)?)))
                        .collect()
                })
                .collect(),
            opponents: self.kinds.iter().map(|&kind| self.arena.kind_name(kind).into()).collect(),
            trials: trials.len(),
            curves: self.curves.clone(),
        };
        let (mut played, journal) = Played::open(setup, out, shard)?;
        let due = played.missing(shard);
        let progress = Progress::new("playing", 0, due.len());
        let play = |(preference, policy, trial): (usize, usize, usize)| {
            let player = self
                .players
                .get(policy)
                .map_or_else(|| &tuned[preference][policy - self.players.len()].1, |it| &it.1);
            let transcript = Transcript {
                preference,
                policy,
                trial,
                ..self.episode(trials[trial], player, &self.preferences[preference])?
            };
            journal.iter().try_for_each(|it| record::save(it, &transcript))?;
            progress.advance(String::new);
            Ok(played.setup.slim(transcript))
        };
        let fresh = workers::map(self.arena.cast.threads(), due.into_iter(), play)?;
        played.add(fresh);
        Ok(played)
    }
}
