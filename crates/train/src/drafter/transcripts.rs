//! Recorded dialogues as canvases.

use std::collections::HashSet;

use anyhow::Result;
use forespeak::Move;
use forespeak::draft::{Canvas, Layout};
use forespeak::read::Reader;
use forespeak_dialogue::data::{Dialogue, Utterance};
use forespeak_dialogue::script::{Line, Script, Words, talk_header, without_amounts};
use forespeak_dialogue::text::words::words;

use crate::corpus;

/// The canvases of `dialogues`. Bargaining turns are tagged as `reader` hears them, which is how
/// they will be tagged in use.
pub(crate) fn canvases(dialogues: &[Dialogue], reader: &Reader, layout: &Layout) -> Result<Vec<Canvas>> {
    let mut canvases = Vec::new();
    for dialogue in dialogues {
        canvases.extend(layout.record(&script(dialogue, reader))?);
    }
    Ok(canvases)
}

fn script(dialogue: &Dialogue, reader: &Reader) -> Script {
    let has_words = |utterance: &Utterance| !utterance.text.trim().is_empty();
    let Some(case) = dialogue.case else {
        let history =
            dialogue.utterances.iter().filter(|it| has_words(it)).map(|it| Line::said(it.side(), &it.text));
        return Script {
            header: talk_header(dialogue.goal.as_ref()),
            history: history.collect(),
            ..Script::default()
        };
    };
    let plain = |text: &str| without_amounts(text, case.list_price);
    let readings =
        corpus::follow(dialogue, case, |_, utterance, context| corpus::read(reader, utterance, context));
    let turns = dialogue.utterances.iter().zip(readings).filter(|(utterance, _)| has_words(utterance));
    let history = turns.map(|(utterance, (role, reading))| {
        let made = Move { act: reading.act, price: reading.price };
        Line::bargaining(role, Some(made), case.list_price, Words::Given(plain(&utterance.text)))
    });
    Script { header: plain(&dialogue.description), history: history.collect(), ..Script::default() }
}

/// Drops the dialogues that open as one of `held_out` does: with the same listing or item, if any, and the
/// same first two utterances. Gives their number.
pub(crate) fn remove_overlaps<'a>(
    dialogues: &mut Vec<Dialogue>,
    held_out: impl Iterator<Item = &'a Dialogue>,
) -> usize {
    let opening = |dialogue: &Dialogue| -> Vec<Vec<String>> {
        let said = dialogue.utterances.iter().take(2).map(|utterance| &utterance.text);
        let about = dialogue.recommendation().map_or(&dialogue.description, |it| &it.item);
        [about].into_iter().chain(said).map(|text| words(text)).collect()
    };
    let taken: HashSet<_> = held_out.map(opening).collect();
    dialogues
        .extract_if(.., |dialogue| !dialogue.utterances.is_empty() && taken.contains(&opening(dialogue)))
        .count()
}
