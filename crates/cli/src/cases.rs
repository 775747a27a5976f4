//! The cases that `eval` and `study` play.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use forespeak::Task;
use forespeak_dialogue::data::Dialogue;
use forespeak_dialogue::random;
use forespeak_train::BadInput;
use forespeak_train::arena::Case;

const MADE_UP_CASES: usize = 200;

/// The goals of a file's dialogues, or else made-up ones.
pub(crate) fn cases(file: Option<(&Path, &[Dialogue])>, task: &Arc<Task>, seed: u64) -> Result<Vec<Case>> {
    let Some((path, dialogues)) = file else {
        let mut random = random(&[seed]);
        return (0..MADE_UP_CASES).map(|_| Case::made_up(task, &mut random)).collect();
    };
    let mut cases = Vec::new();
    for dialogue in dialogues {
        match Case::of(dialogue, task, path)? {
            Some(case) => cases.push(case),
            // Some of DuRecDial's dialogues recommend nothing.
            None if dialogue.terms.is_some() => {}
            None => bail!(BadInput(format!(
                "{}: line {}: the conversation has no `goal`",
                path.display(),
                dialogue.line
            ))),
        }
    }
    if cases.is_empty() {
        bail!(BadInput(format!("{} holds no goal for {}", path.display(), task.name())));
    }
    Ok(cases)
}
