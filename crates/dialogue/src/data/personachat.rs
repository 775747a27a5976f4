//! PersonaChat, with keywords as DiffTOD ships it and as TGConv's sessions.

use serde::Deserialize;
use serde_json::Value;

use super::{Dialogue, Utterance, from_record};
use crate::Side;
use crate::bargain::Terms;
use crate::talk::{Aim, Goal};
use crate::text::patterns;

patterns! {
    LINE = r"^(?:\(keywords to mention: [^)]*\) )?(system|user): ?(.*)";
    SPACED_MARK = r" +([.,!?;:])";
    CAPITAL = r"(?:^|[.!?] )[a-z]|\bi\b";
}

/// The files are in lower case with a space before each mark, which no backbone or user writes.
fn as_typed(text: &str) -> String {
    let closed = SPACED_MARK.replace_all(text.trim(), "$1");
    CAPITAL.replace_all(&closed, |found: &regex::Captures| found[0].to_uppercase()).into()
}

/// DiffTOD's form: one text, whose first line ends with the keywords. None if `text` is not that.
pub(super) fn with_keywords(text: &str) -> Option<Result<Dialogue, String>> {
    let mut lines = text.lines();
    let (_, list) = lines.next()?.split_once("Ordered keywords list:")?;
    let keywords = list.trim().trim_end_matches('.').split(',').map(str::trim).filter(|it| !it.is_empty());
    let goal =
        Goal { aim: Aim::Keywords(keywords.map(String::from).collect()), max_turns: Terms::DEFAULT_TURNS };
    let utterance = |line: &str| {
        let (_, [speaker, text]) =
            LINE.captures(line).ok_or_else(|| format!("{line:?} is not an utterance"))?.extract();
        Ok(Utterance::said(if speaker == "system" { Side::Us } else { Side::Them }, as_typed(text)))
    };
    let utterances =
        lines.filter(|line| !line.trim().is_empty()).map(utterance).collect::<Result<_, String>>();
    let goal = goal.validate().is_ok().then_some(goal);
    Some(utterances.map(|utterances| Dialogue { goal, utterances, ..Dialogue::default() }))
}

/// TGConv's form: the utterances in turn, ours first.
pub(super) fn session(record: Value) -> Result<Dialogue, String> {
    #[derive(Deserialize)]
    struct Record {
        session: Vec<String>,
    }
    let Record { session } = from_record(record)?;
    let turns = [Side::Us, Side::Them].into_iter().cycle().zip(session);
    let utterances = turns.map(|(side, text)| Utterance::said(side, as_typed(&text))).collect();
    Ok(Dialogue { utterances, ..Dialogue::default() })
}
