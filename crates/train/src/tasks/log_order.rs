//! Detects a newest-first log that has no timestamps, from where the task's endings fall in it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use forespeak::task::State;
use forespeak::{Message, Task};

use super::logs::{Logs, blank};
use crate::BadInput;

/// The conversations of each file that are examined.
const SAMPLE_SIZE: usize = 200;

/// Refuses a file whose labelled conversations run to an ending far better backwards than forwards.
pub(super) fn check_order(task: &Arc<Task>, logs: &Logs, files: &[PathBuf]) -> Result<()> {
    for (file_index, file) in files.iter().enumerate() {
        let (mut sample_count, mut forward_count, mut backward_count) = (0, 0, 0);
        for log in logs.all.iter().filter(|log| log.unordered_file == Some(file_index)).take(SAMPLE_SIZE) {
            let (state, messages) = (blank(task, log)?, &log.request.messages);
            let forward = count_messages_to_ending(state.clone(), messages.iter())?;
            let backward = count_messages_to_ending(state, messages.iter().rev())?;
            sample_count += 1;
            forward_count += usize::from(forward > backward);
            backward_count += usize::from(backward > forward);
        }
        if backward_count > 2 * forward_count && 5 * backward_count >= sample_count {
            bail!(BadInput(format!(
                "{}: its messages seem to be newest first, since {backward_count} of {sample_count} conversations fit \
                 the task's endings better backwards; give --log-order newest-first, or oldest-first if they are not",
                file.display()
            )));
        }
    }
    Ok(())
}

/// How many of `messages` are read when an ending first holds; none if no ending does.
fn count_messages_to_ending<'a>(
    mut state: State,
    messages: impl Iterator<Item = &'a Message>,
) -> Result<Option<usize>> {
    for (index, message) in messages.enumerate() {
        if let Some((act, parameters)) = state.task().label(index, message)? {
            state.record(message.side, act, &parameters);
        }
        if state.ending()?.is_some() {
            return Ok(Some(index + 1));
        }
    }
    Ok(None)
}
