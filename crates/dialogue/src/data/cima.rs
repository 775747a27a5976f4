//! CIMA as PPDPP ships it: a lesson so far, and the act that a tutor chose next.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Dialogue, Utterance, from_record};
use crate::{Side, task};

#[derive(Deserialize)]
struct Record {
    sentence: String,
    target: String,
    dialog: Vec<Line>,
    strategy: String,
}

#[derive(Deserialize)]
struct Line {
    speaker: String,
    text: String,
}

/// The chosen act becomes a last message with no text.
pub(super) fn dialogue(record: Value) -> Result<Dialogue, String> {
    let Record { sentence, target, dialog, strategy } = from_record(record)?;
    let said =
        |line: Line| Utterance::said(if line.speaker == "sys" { Side::Us } else { Side::Them }, line.text);
    let chosen =
        Utterance { act: Some(strategy.to_lowercase().into()), ..Utterance::said(Side::Us, String::new()) };
    let goal = task::Goal::of(json!({ "sentence": sentence, "target": target }), 0);
    Ok(Dialogue {
        task_goal: Some(task::Goal { max_turns: None, ..goal }),
        utterances: dialog.into_iter().map(said).chain([chosen]).collect(),
        terms: Some("CIMA (Stasaski, Kao and Hearst, BEA 2020) is under CC BY 2.5."),
        ..Dialogue::default()
    })
}
