//! `forespeak eval`.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};
use forespeak::Request;
use forespeak_dialogue::data::{Dialogue, read_dialogues};
use forespeak_train::BadInput;
use forespeak_train::arena::Case;
use forespeak_train::eval::{agreement, reading};
use serde::Serialize;

use crate::eval_drafts::Drafts;
use crate::eval_play::Play;
use crate::eval_replies::Replies;
use crate::log_flags::LogFlags;
use crate::options::Common;

/// The flags that only playing has a use for.
const OF_PLAY: [&str; 8] = ["planner", "sweep", "opponents", "seeds", "out", "merge", "protocol", "program"];

#[derive(Args)]
#[command(group(ArgGroup::new("of_drafter").conflicts_with_all(["labels", "agreement", "preferences"]).conflicts_with_all(OF_PLAY)))]
#[command(group(ArgGroup::new("of_recorded_turns").conflicts_with_all(["labels", "agreement", "preferences", "of_drafter"]).conflicts_with_all(OF_PLAY)))]
pub(crate) struct Eval {
    /// A dialogue file whose goals are played or drafted [default: 200 made-up goals]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Take only the first N cases
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Score the bargaining reader on these labels for the messages in --cases
    #[arg(long, value_name = "FILE", requires = "cases", conflicts_with_all = OF_PLAY, conflicts_with_all = ["preferences", "limit"])]
    labels: Option<PathBuf>,
    /// Score how often the planner chooses the act that the assistant has in --cases
    #[arg(long, requires = "cases", conflicts_with_all = OF_PLAY, conflicts_with_all = ["labels", "limit", "preferences"])]
    agreement: bool,
    /// Print each report as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    play: Play,
    #[command(flatten)]
    drafts: Drafts,
    #[command(flatten)]
    replies: Replies,
    #[command(flatten)]
    log_flags: LogFlags,
}

impl Eval {
    pub(crate) fn run(self, common: &Common) -> Result<ExitCode> {
        let log_format = &self.log_flags.to_format();
        let mut dialogues: Vec<Dialogue> = self
            .cases
            .as_deref()
            .map(|file| read_dialogues(file, log_format))
            .transpose()?
            .unwrap_or_default();
        if self.limit == Some(0) {
            bail!(BadInput("--limit must be above zero".into()));
        }
        if self.drafts.is_wanted()? {
            dialogues.truncate(self.limit.unwrap_or(usize::MAX));
            return self.drafts.run(dialogues, self.json, common).map(|()| ExitCode::SUCCESS);
        }
        if self.replies.is_wanted() {
            dialogues.retain(|it| it.recommendation().is_some());
            dialogues.truncate(self.limit.unwrap_or(usize::MAX));
            return self.replies.run(&dialogues, self.json, common).map(|()| ExitCode::SUCCESS);
        }
        let planner = common.planner()?;
        if let Some(labels) = &self.labels {
            return print(&reading::score(planner.reader(), &dialogues, labels)?, self.json)
                .map(|()| ExitCode::SUCCESS);
        }
        let task = common.task_in(&planner, dialogues.iter().find_map(Case::goal_type))?;
        if let Some(file) = self.cases.as_deref().filter(|_| self.agreement) {
            let agreement = agreement::score(&planner, &task, file, log_format, |request| Request {
                seed: common.seed,
                ..request
            })?;
            return print(&agreement, self.json).map(|()| ExitCode::SUCCESS);
        }
        let cases = crate::cases::cases(
            self.cases.as_deref().map(|it| (it, &dialogues[..])),
            &task,
            common.seed.unwrap_or(0),
        )?;
        self.play.run(&planner, &task, cases, self.limit, self.json, common)
    }
}

pub(crate) fn print(report: &(impl Serialize + Display), json: bool) -> Result<()> {
    let text = if json { serde_json::to_string(report)? } else { report.to_string() };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
