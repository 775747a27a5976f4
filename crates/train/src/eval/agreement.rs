//! How often a planner makes the move that a person made next.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use forespeak::{Planner, Request, Side, Task};
use forespeak_dialogue::data::LogFormat;
use serde::Serialize;

use super::Estimate;
use crate::BadInput;
use crate::tasks::{logs::Logs, replay};

/// Agreement with the labelled messages of a log.
#[derive(Clone, Debug, Serialize)]
pub struct Agreement {
    /// Our messages that have an act.
    pub messages: usize,
    /// The share of those whose act the planner chose.
    pub planner: Estimate,
    /// The same for always choosing the file's commonest act.
    pub commonest: Estimate,
}

/// Scores `planner` on the logs in `file`. `ask` fills a request in.
pub fn score(
    planner: &Planner,
    task: &Arc<Task>,
    file: &Path,
    log_format: &LogFormat,
    ask: impl Fn(Request) -> Request,
) -> Result<Agreement> {
    let mut found = Vec::new();
    for (number, log) in Logs::read(task, &[file.into()], log_format)?.all.iter().enumerate() {
        replay(planner, log, |_, before, message| {
            if let Some((act, _)) = task
                .label(0, message)?
                .filter(|(act, _)| message.side == Side::Us && *act != task.other(Side::Us))
            {
                let chosen =
                    pollster::block_on(planner.plan(&ask(Request { lookahead: Some(0), ..before.clone() })))?
                        .next_move
                        .act;
                found.push((number, act, chosen == task.act(Side::Us, act).0));
            }
            Ok(())
        })?;
    }
    let mut counts = BTreeMap::<usize, usize>::new();
    found.iter().for_each(|(_, act, _)| *counts.entry(*act).or_default() += 1);
    let Some((commonest, _)) = counts.into_iter().max_by_key(|(_, count)| *count) else {
        bail!(BadInput(format!("no assistant message in {} has an act", file.display())));
    };
    Ok(Agreement {
        messages: found.len(),
        planner: Estimate::ratio(found.iter().map(|&(log, _, agrees)| (log, agrees.into(), 1.0))),
        commonest: Estimate::ratio(found.iter().map(|&(log, act, _)| (log, (act == commonest).into(), 1.0))),
    })
}

impl fmt::Display for Agreement {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "Agreement on {} moves: the planner {}, the commonest act {}",
            self.messages, self.planner, self.commonest
        )
    }
}
