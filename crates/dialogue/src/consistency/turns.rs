//! The assistant's turns in a recorded dialogue, each with its context.

use super::{Context, Subgoal};
use crate::Side;
use crate::data::Dialogue;
use crate::task::OTHER;

/// What was really said in a context.
#[derive(Clone, Debug, serde::Serialize)]
pub struct GoldTurn {
    /// Its place among the dialogue's messages.
    pub place: usize,
    /// What it was to be true to.
    pub context: Context,
    /// Its text.
    pub reply: String,
}

/// A turn's subgoal is its `act` and `topic`. One with neither is about the item if it names it.
pub fn gold_turns(dialogue: &Dialogue) -> impl Iterator<Item = GoldTurn> {
    let (about, messages) = (dialogue.recommendation(), dialogue.messages());
    dialogue.utterances.iter().enumerate().filter_map(move |(place, said)| {
        if messages[place].side != Side::Us {
            return None;
        }
        let subgoal = said.subgoal.clone().unwrap_or_else(|| {
            let item = about.filter(|it| it.is_named_in(&said.text)).map(|it| it.item.clone());
            Subgoal {
                act: said.act.as_ref().map_or(OTHER.into(), ToString::to_string),
                topic: said.parameters.get("topic").and_then(|it| it.as_str()).map(String::from).or(item),
            }
        });
        Some(GoldTurn {
            place,
            context: Context::new(about, &messages[..place], subgoal),
            reply: said.text.clone(),
        })
    })
}
