//! `forespeak score`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use forespeak::consistency::{Consistency, Dimensions, Subgoal, gold_turns};
use forespeak_dialogue::data::read_dialogues;
use forespeak_train::BadInput;
use serde::Serialize;

use crate::log_flags::LogFlags;
use crate::options::Common;
use crate::show::printable;

const SHOWN_LENGTH: usize = 100;

#[derive(Args)]
pub(crate) struct Score {
    /// A bot's logs, as JSON lines or CSV, or any other dialogue file
    file: PathBuf,
    /// Print each reply's scores as one line of JSON
    #[arg(long)]
    json: bool,
    /// How many of the least consistent replies to list
    #[arg(long, value_name = "N", default_value_t = 10, conflicts_with = "json")]
    worst: usize,
    #[command(flatten)]
    log_flags: LogFlags,
}

#[derive(Serialize)]
struct Scored {
    /// Both are counted from 1.
    conversation: usize,
    message: usize,
    line: usize,
    reply: String,
    subgoal: Subgoal,
    #[serde(flatten)]
    consistency: Consistency,
}

impl Score {
    pub(crate) fn run(self, common: &Common) -> Result<ExitCode> {
        let (dialogues, weigher) = (
            read_dialogues(&self.file, &self.log_flags.to_format())?,
            &common.weigher()?.unwrap_or_default(),
        );
        let scored = (1..).zip(&dialogues).flat_map(|(conversation, dialogue)| {
            gold_turns(dialogue).map(move |turn| Scored {
                conversation,
                message: turn.place + 1,
                line: dialogue.utterances[turn.place].line,
                consistency: weigher.judge(&turn.context.focus(), &turn.reply),
                reply: turn.reply,
                subgoal: turn.context.subgoal,
            })
        });
        let (mut scored, mut out) = (scored.collect::<Vec<_>>(), BufWriter::new(std::io::stdout().lock()));
        if scored.is_empty() {
            bail!(BadInput(format!("{} holds no reply of the assistant's", self.file.display())));
        }
        if self.json {
            scored.iter().try_for_each(|it| writeln!(out, "{}", serde_json::json!(it)))?;
            return Ok(out.flush().map(|()| ExitCode::SUCCESS)?);
        }
        let columns = |it: &Scored| {
            let [profile, history, knowledge, subgoal] = it.consistency.scores.values();
            [it.consistency.total, profile, history, knowledge, subgoal].map(f64::from)
        };
        let cells = |values: [f64; 5]| values.map(|it| format!("{it:>10.2}")).concat();
        let means = std::array::from_fn(|at| {
            scored.iter().map(|it| columns(it)[at]).sum::<f64>() / scored.len() as f64
        });
        let bare = dialogues.iter().filter(|it| it.recommendation().is_none()).count();
        writeln!(out, "{} replies in {} conversations", scored.len(), dialogues.len())?;
        if dialogues.iter().flat_map(|it| &it.utterances).all(|it| it.subgoal.is_none() && it.act.is_none()) {
            writeln!(
                out,
                "No message has an `act` and a `topic`, so each reply counts as meeting its subgoal"
            )?;
        }
        if bare > 0 {
            writeln!(out, "{bare} have no `recommend` goal, and so no profile or knowledge: those score 0")?;
        }
        writeln!(
            out,
            "\n{:22}{:>10}{}",
            "",
            "total",
            Dimensions::NAMES.map(|it| format!("{it:>10}")).concat()
        )?;
        writeln!(out, "{:22}{}", "mean", cells(means))?;
        scored.sort_by(|a, b| a.consistency.total.total_cmp(&b.consistency.total));
        for it in scored.iter().take(self.worst) {
            let (place, reply) =
                (format!("line {}, message {}", it.line, it.message), it.reply.chars().take(SHOWN_LENGTH));
            writeln!(out, "{place:22}{}  {}", cells(columns(it)), printable(&reply.collect::<String>()))?;
        }
        Ok(out.flush().map(|()| ExitCode::SUCCESS)?)
    }
}
