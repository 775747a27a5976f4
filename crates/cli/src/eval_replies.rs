//! `forespeak eval --replies` and `--subgoals`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use forespeak_dialogue::data::Dialogue;
use forespeak_train::eval::{replies, subgoals};

use crate::eval::print;
use crate::options::{Common, candidates, model_path};

#[derive(Args)]
#[command(next_help_heading = "Scoring replies and subgoals")]
pub(crate) struct Replies {
    /// Have these reply models answer each turn of --cases. The rest are paired with the first
    #[arg(
        long,
        value_name = "DIR|NAME,..",
        value_delimiter = ',',
        group = "of_recorded_turns",
        requires = "cases"
    )]
    replies: Vec<PathBuf>,
    /// The replies that are ranked for each turn
    #[arg(long, value_name = "N", default_value_t = 4, requires = "replies", value_parser = candidates())]
    candidates: usize,
    /// Keep the replies in this file, and reuse those that it has
    #[arg(long, value_name = "FILE", requires = "replies")]
    written: Option<PathBuf>,
    /// Score --model's subgoal planner on the next act and topic of --cases
    #[arg(long, group = "of_recorded_turns", requires = "cases")]
    subgoals: bool,
}

impl Replies {
    pub(crate) fn is_wanted(&self) -> bool {
        self.subgoals || !self.replies.is_empty()
    }

    pub(crate) fn run(&self, dialogues: &[Dialogue], json: bool, common: &Common) -> Result<()> {
        if self.subgoals {
            return print(&subgoals::score(&common.bundle()?, dialogues, &common.compute()?)?, json);
        }
        let replies = replies::Replies {
            models: &self.replies.iter().map(|it| model_path(it)).collect::<Vec<_>>(),
            dialogues,
            candidates: self.candidates,
            weigher: common.weigher()?,
            written: self.written.as_deref(),
            seed: common.seed.unwrap_or(0),
            compute: common.drafting_compute()?,
        };
        print(&replies.run()?, json)
    }
}
