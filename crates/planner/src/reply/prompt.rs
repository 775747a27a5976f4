//! The chat that a reply model reads. Tuned models depend on this layout.
//!
//! What is particular to a turn comes last, in notes after their message. The turns of a dialogue
//! then share all that comes before, and so does a counterfactual.

use forespeak_dialogue::Side;
use forespeak_dialogue::consistency::Context;
use forespeak_nn::Error;
use forespeak_nn::language::chat::{Chat, Said};

const SYSTEM: &str =
    "Chat with the user. Follow the private notes in brackets, and reply in one or two short sentences.";
/// The most characters of a message, or of an instruction.
const LONGEST_TEXT: usize = 600;

/// On one line and with no brackets, so that no message can pose as the notes.
fn line(text: &str) -> String {
    text.replace('[', "(")
        .replace(']', ")")
        .split_whitespace()
        .flat_map(|word| word.chars().chain([' ']))
        .take(LONGEST_TEXT)
        .collect::<String>()
        .trim()
        .into()
}

/// The prompt for a reply in `context`, of at most `room` tokens. The earliest messages give way
/// first, and then the start of the prompt. An `instruction` stands in place of the subgoal.
pub fn prompt(
    chat: &Chat,
    context: &Context,
    instruction: Option<&str>,
    room: usize,
) -> Result<Vec<i32>, Error> {
    let subgoal = &context.subgoal;
    let topic = subgoal.topic.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
    let aim = instruction.map_or_else(|| format!("{}{topic}", subgoal.act.replace('-', " ")), String::from);
    let notes = [context.focus().notes(), vec![format!("Aim: {}", line(&aim))]].concat().join("\n");
    let mut history = context.history.as_slice();
    loop {
        // Many templates insist that the sides alternate, starting with the user.
        let mut said = vec![
            Said { role: "system", content: SYSTEM.into() },
            Said { role: "user", content: String::new() },
        ];
        let lines = history.iter().map(|it| (it.side, line(&it.text), " "));
        for (side, text, separator) in lines.chain([(Side::Them, format!("[{notes}]"), "\n")]) {
            let role = if side == Side::Us { "assistant" } else { "user" };
            match said.last_mut().filter(|last| last.role == role) {
                Some(last) => last.content = format!("{}{separator}{text}", last.content).trim_start().into(),
                None => said.push(Said { role, content: text }),
            }
        }
        let mut tokens = chat.prompt(&said)?;
        if tokens.len() <= room || history.is_empty() {
            return Ok(tokens.split_off(tokens.len().saturating_sub(room)));
        }
        history = &history[history.len().div_ceil(4)..];
    }
}
