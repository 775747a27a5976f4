//! Answers from the item's description, by quoting it. Whole sentences are quoted, because a part of
//! "no scratches, dents or cracks" would say the opposite.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use super::{normalise, patterns, sentences};
use crate::bargain::Goal;

/// The longest sentence that is quoted, in bytes.
const LONGEST_QUOTE: usize = 240;

const FILLER: &str = "a about again all also an and any anything are as at be been bit btw but by can come comes could did do does doing else exactly for from get got had has have hello hey hi how \
    hows i if in is it item its just kind know like little look many me more much my of ok okay on one or please question quick really s so some sort still tell thanks that the them there these they thing this \
    those to u ve was well were what whats when where which who why will with wondering would you your";

/// Words that ask about a topic, and words that speak to it.
const TOPICS: [(&str, &str); 11] = [
    (
        "size big large small tall wide long dimension measurement height width",
        "size cm mm inch ft feet sq sqft dimension tall wide long high deep",
    ),
    (
        "condition shape",
        "condition shape used worn wear mint damage scratch dent crack chip rust stain tear broken",
    ),
    (
        "wear wrong damage issue problem",
        "worn wear damage issue problem scratch dent crack chip rust stain tear broken",
    ),
    ("old age", "old bought built"),
    (
        "colour color",
        "colour color black white red blue green yellow grey gray silver gold brown pink orange purple",
    ),
    ("mileage mile km", "mileage mile km odometer"),
    ("weigh weight heavy", "weigh weight kg lb lbs pound"),
    ("tyre tire", "tyre tire"),
    (
        "deliver delivery ship shipping pick pickup collect",
        "deliver delivery ship shipping pickup pick collect collection",
    ),
    ("storage memory capacity", "storage memory gb tb"),
    ("made material", "made wood oak steel aluminium aluminum carbon leather plastic glass"),
];

patterns! {
    WORD = r"[^\x00-\x60\x7b-\x7f]+";
    /// A price in the description may be stale, or past our limit.
    MONEY = r"[$€£¥₹]|\b(?:price|priced|asking|obo|ono|firm|offers?|paid|cost|worth|dollars?|bucks|euros?|usd|eur|lowest|minimum|limit|target|accept|take)\b";
}

/// The part of the description that speaks to a question.
pub(super) struct Quote<'a> {
    pub(super) sentences: Vec<&'a str>,
    /// Whether they speak to all of the question, and nothing else in the description does.
    pub(super) is_complete: bool,
}

fn stem(word: &str) -> &str {
    let endings = ["ing", "ed", "es", "s", "e"].into_iter().filter(|_| !word.ends_with("ss"));
    endings.filter_map(|ending| word.strip_suffix(ending)).find(|stem| stem.len() > 2).unwrap_or(word)
}

fn stems(text: &str) -> BTreeSet<&str> {
    static FILLERS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());
    WORD.find_iter(text).map(|word| word.as_str()).filter(|word| !FILLERS.contains(word)).map(stem).collect()
}

/// The stems that speak to one of a question's, itself included.
fn telling(asked: &str) -> Vec<&str> {
    let topics = TOPICS.iter().filter(|(asking, _)| asking.split(' ').any(|word| stem(word) == asked));
    topics.flat_map(|(_, telling)| telling.split(' ').map(stem)).chain([asked]).collect()
}

/// Up to `most` sentences of the description that speak to a normalised `question`. All that do are
/// wanted: "the screen has no scratches" alone would hide a cracked back.
pub(super) fn quote<'a>(question: &str, goal: &'a Goal, most: usize) -> Quote<'a> {
    let item = normalise(&goal.item);
    let asked: Vec<_> = stems(question).difference(&stems(&item)).copied().take(12).map(telling).collect();
    let currency = normalise(goal.currency.as_str());
    let (mut quoted, mut is_covered, mut leaves_out) = (Vec::new(), false, false);
    for text in sentences(&goal.description) {
        let plain = normalise(text);
        let said = stems(&plain);
        let matched = asked.iter().filter(|words| words.iter().any(|word| said.contains(word))).count();
        if 2 * matched < asked.len() || (asked.is_empty() && !question.contains("about")) {
            continue;
        }
        let names_money = MONEY.is_match(&plain) || said.contains(stem(&currency));
        if names_money || text.len() > LONGEST_QUOTE || quoted.len() == most {
            leaves_out = true;
        } else {
            quoted.push(text.trim_start_matches(['-', '*', ' ']).trim_end_matches(['.', '!']));
            is_covered |= matched == asked.len();
        }
    }
    Quote { sentences: quoted, is_complete: is_covered && !leaves_out }
}
