//! Whether a model's wording of a move adds to it or takes it back. All take normalised text.

use std::ops::Range;

use super::numbers::numbers;
use super::words::words;
use super::{patterns, sentences};

/// Words that change no terms. As with a yes, there is no end to those that do.
const HARMLESS_WORDS: &str = "a able about accept afraid agree agreed all alright also am amount an and any appreciate are as ask asking at awesome be best bucks business but \
    buy by can certainly check come confirm consider could counter counteroffer course deal definitely do does doing dollars done down euros excellent fair fantastic feel fine firm \
    for from generous give glad go going good got great happy have hear hello help hey hi hope hoping how however i i'd i'll i'm in instead interest interested is it just kind know \
    let like listed look love lovely make maybe me mean meet message much my nice now of offer offering oh ok okay on our perfect perhaps please pleasure pounds price propose really \
    reasonable right say see sell settle shall so sold sorry sound sounds stay stick still suggest suit sure take thank thanks that the then there think thinking this to understand \
    us very we we'll well what will willing with wonderful work works would yes you you'd you're you've your yours";

patterns! {
    DIGIT_RUN = r"[0-9]+";
    DENIES = r"\b(?:not|never|cannot|unable|refuse|no way|too (?:low|high|much|little))\b|n't\b";
    CLOSES = r"(?:^|[.,!] ?)(?:deal|sold|agreed)\b(?: *[.,!]|$| at\b)|\b(?:it's|you've got|you have|you got|we have|we've got) (?:yourself )?a deal\b(?: *[.,!]|$| at\b)|\bi(?:'ll| will)? (?:accept|take it)\b";
    PROMISES = r"\b(?:free|refund|warranty|guarantee[ds]?|shipping|deliver(?:y|ed)?|throw in|coupon|voucher|credit|discount|upgrade|waive[d]?|half|percent|forever|for life)\b|%";
    SIGN = r"[^\w\s.,!?'\x22:;()—–-]|(?:^|\s)[-–]\S?[0-9]";
    WEB_ADDRESS = r"https?://\S+|www\.\S+|\S+@\S+\.[a-z]+|\b[a-z0-9-]+(?:\.[a-z]{2,})+\b";
}

/// The numbers in `text` and where they stand, but for "one", which is seldom a number.
fn placed(text: &str) -> Vec<(Range<usize>, f64)> {
    let mut found: Vec<_> = numbers(text)
        .into_iter()
        .filter(|it| !it.in_words || it.value != 1.0)
        .map(|it| (it.span, it.value))
        .collect();
    // What cannot be money, such as a time, is still something that was not to be said.
    let is_new = |run: &regex::Match| found.iter().all(|(span, _)| !span.contains(&run.start()));
    let others: Vec<_> = DIGIT_RUN.find_iter(text).take(100).filter(is_new).collect();
    found.extend(others.iter().filter_map(|run| Some((run.range(), run.as_str().parse().ok()?))));
    found
}

/// The numbers in `text`.
pub fn figures(text: &str) -> Vec<f64> {
    placed(text).into_iter().map(|(_, value)| value).collect()
}

/// Whether `text` has a number, a promise or an address that `plain` lacks.
pub fn adds_to(text: &str, plain: &str) -> bool {
    let allowed = figures(plain);
    figures(text).iter().any(|figure| !allowed.contains(figure))
        || PROMISES.find_iter(text).chain(WEB_ADDRESS.find_iter(text)).any(|it| !plain.contains(it.as_str()))
}

/// Whether `text` repeats a sentence of the `instruction` that was meant for its author alone.
pub fn echoes(text: &str, instruction: &str, plain: &str) -> bool {
    let has = |whole, sentence: &Vec<String>| sentences(whole).any(|it| words(it) == *sentence);
    sentences(text).map(words).any(|sentence| has(instruction, &sentence) && !has(plain, &sentence))
}

/// Whether `text` has only harmless words and punctuation besides what `plain` has.
pub fn keeps_to(text: &str, plain: &str) -> bool {
    let own = words(plain);
    let is_own =
        |word: &String| own.iter().any(|it| it == word || it.trim_start_matches(['$', '€', '£']) == word);
    words(text).iter().all(|word| is_own(word) || HARMLESS_WORDS.split(' ').any(|it| it == word))
        && SIGN.find_iter(text).all(|sign| plain.contains(sign.as_str()))
}

/// Whether `text` names `figure`, and never in a sentence that denies something.
pub fn stands_by(text: &str, figure: f64) -> bool {
    let mut naming = sentences(text).filter(|sentence| figures(sentence).contains(&figure)).peekable();
    naming.peek().is_some() && naming.all(|sentence| !denies(sentence))
}

/// Whether `text` denies something.
pub fn denies(text: &str) -> bool {
    DENIES.is_match(text)
}

/// Whether `text` says that there is a deal.
pub fn closes(text: &str) -> bool {
    CLOSES.is_match(text)
}
