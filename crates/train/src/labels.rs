//! Labels for messages of a dialogue file, kept apart from it: one JSON line each.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use forespeak_dialogue::data::{Dialogue, read_text};
use forespeak_dialogue::{Act, Price};
use serde::Deserialize;

use crate::BadInput;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Label {
    /// Counted from 0, empty dialogues included.
    dialogue: usize,
    /// Counted from 0.
    turn: usize,
    /// The amount that the speaker offers.
    pub(crate) offer: Option<Price>,
    pub(crate) act: Option<Act>,
}

/// The labels in a file, by dialogue and turn.
pub(crate) fn read(path: &Path, dialogues: &[Dialogue]) -> Result<HashMap<(usize, usize), Label>> {
    let fault = |message: String| BadInput(format!("{}: {message}", path.display()));
    let check = |label: serde_json::Result<Label>| {
        let label = label.map_err(|error| fault(error.to_string()))?;
        let Label { dialogue, turn, .. } = label;
        match dialogues.get(dialogue) {
            Some(found) if turn < found.utterances.len() && found.case.is_some() => {
                Ok(((dialogue, turn), label))
            }
            _ => {
                Err(fault(format!("the dialogue file has no turn {turn} in a priced dialogue {dialogue}"))
                    .into())
            }
        }
    };
    serde_json::Deserializer::from_str(&read_text(path)?).into_iter().map(check).collect()
}
