//! Labels for the weight model: an LLM's, as in the paper, or else derived from the gold replies.

use anyhow::Result;
use forespeak::task::{Goal, State};
use forespeak_dialogue::consistency::{GoldTurn, Weigher};
use forespeak_dialogue::random;
use forespeak_llm::Scene;
use rand::seq::SliceRandom;

use crate::arena::Cast;
use crate::workers;

/// A judge labels up to `most` of the turns.
pub(super) fn weigher(mut turns: Vec<&GoldTurn>, most: usize, cast: &Cast, seed: u64) -> Result<Weigher> {
    let random = &mut random(&[seed]);
    let Some(judge) = &cast.roles.judge else {
        let labelled = turns.iter().map(|it| (it.context.focus(), it.context.focus().importances(&it.reply)));
        return Ok(Weigher::fit(
            labelled,
            format!("derived by rule from what {} gold replies use", turns.len()),
            random,
        ));
    };
    turns.shuffle(random);
    turns.truncate(most);
    let task = forespeak::Task::built_in("keywords").expect("it is built in");
    let state = &State::new(&task, &Goal::of(serde_json::json!({ "target": "", "done": 0 }), 1))?;
    let labels = workers::map(cast.concurrency, turns.iter(), |turn| {
        Ok(Scene { state, messages: &turn.context.history, seed }.importances(judge, turn)?)
    })?;
    let source = format!("model-labelled by {} on {} turns", judge.model().unwrap_or("an LLM"), turns.len());
    Ok(Weigher::fit(turns.iter().map(|it| it.context.focus()).zip(labels), source, random))
}
