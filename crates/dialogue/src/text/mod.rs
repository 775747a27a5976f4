//! What code finds in a message, and how a move is put into words.

pub mod amounts;
pub mod commitment;
pub mod cues;
pub mod fidelity;
pub mod questions;
pub mod reaction;
pub mod stance;
pub mod words;

mod currencies;
mod listing;
mod numbers;
mod phrase_book;
mod price_input;

use std::ops::Range;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

pub use phrase_book::{PhraseBook, Reply, instruction};
pub use price_input::{ParsedPrice, parse_price};

/// `text` as the finders in this module expect it: lower case, with plain spaces, digits and
/// apostrophes, and with nothing invisible or decorative.
pub fn normalise(text: &str) -> String {
    let plain = |letter| match letter {
        '\u{2018}' | '\u{2019}' | '`' => Some('\''),
        '\u{2013}' | '\u{2014}' | '\u{2212}' => Some('-'),
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{ad}' | '*' | '\r' => None,
        '\t' => Some(' '),
        letter => Some(letter),
    };
    let mut text: Vec<char> = text.nfkc().flat_map(char::to_lowercase).filter_map(plain).collect();
    text.dedup_by(|a, b| *a == ' ' && *b == ' ');
    text.into_iter().collect()
}

/// The sentences of `text`, each with its closing marks. A full stop inside a number closes nothing.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    let pieces = std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let is_mark = |at: usize| bytes.get(at).is_some_and(|byte| b".!?\n".contains(byte));
        let in_number = |at: usize| bytes[at] == b'.' && bytes.get(at + 1).is_some_and(u8::is_ascii_digit);
        let end = (0..bytes.len()).find(|&at| is_mark(at) && !is_mark(at + 1) && !in_number(at));
        let (sentence, after) = rest.split_at(end.map_or(bytes.len(), |at| at + 1));
        rest = after;
        Some(sentence).filter(|sentence| !sentence.is_empty())
    });
    pieces.map(str::trim).filter(|sentence| !sentence.is_empty())
}

/// Up to `reach` bytes of `text` before `span`, and as many after it.
fn around<'a>(text: &'a str, span: &Range<usize>, reach: usize) -> (&'a str, &'a str) {
    let start = text.ceil_char_boundary(span.start.saturating_sub(reach));
    (&text[start..span.start], &text[span.end..text.floor_char_boundary(span.end + reach)])
}

/// Compiles one of our own patterns. Word boundaries are ASCII ones, which keeps matching fast.
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(&source.replace(r"\b", r"(?-u:\b)")).expect("a built-in pattern is valid")
}

/// Declares patterns that are compiled on first use.
macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $($part:literal)+;)+) => {$(
        $(#[$doc])*
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| crate::text::pattern(concat!($($part),+)));
    )+};
}
pub(crate) use patterns;
