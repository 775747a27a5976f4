//! Which tokens may be drawn where.

use std::collections::HashSet;

use forespeak_dialogue::Act;
use forespeak_dialogue::script::{Script, TAGS, Tag, tag_text};
use forespeak_dialogue::text::words::Keyword;
use forespeak_nn::Error;
use forespeak_nn::language::Tokenizer;

use super::Cell;

/// The rows of allowed tokens that a canvas has.
pub(super) const RULES: usize = 4;

/// A cell's row of [`Lexicon::allowed`].
pub(super) fn rule(cell: Cell) -> usize {
    match cell {
        Cell::OpenFirst => 1,
        Cell::OpenAfterPin => 2,
        Cell::OpenTag => 3,
        _ => 0,
    }
}

struct Entry {
    /// In lower case, with no space.
    text: String,
    starts_word: bool,
    /// Whether it is printable text that cannot be taken for a new turn or for money.
    is_plain: bool,
    tag: Option<usize>,
}

/// The tokens that a drafter writes.
pub(super) struct Lexicon {
    /// In rising order.
    pub(super) tokens: Vec<i32>,
    entries: Vec<Entry>,
}

impl Lexicon {
    pub(super) fn new(tokenizer: &Tokenizer, vocabulary: Option<Vec<i32>>) -> Result<Self, Error> {
        let all = 0..tokenizer.tokens() as i32;
        let tokens = vocabulary.unwrap_or_else(|| all.clone().collect());
        if tokens.is_empty()
            || !tokens.is_sorted_by(|a, b| a < b)
            || !tokens.iter().all(|token| all.contains(token))
        {
            return Err(Error::Bundle(
                "its vocabulary does not list the tokenizer's ids in rising order".into(),
            ));
        }
        let entry = |&token: &i32| {
            let text = tokenizer.decode(&[token]);
            let is_odd = |letter: char| letter.is_control() || "\u{fffd}:$€£".contains(letter);
            Entry {
                is_plain: !tokenizer.is_control(token) && !text.trim().is_empty() && !text.contains(is_odd),
                text: text.trim().to_lowercase(),
                starts_word: tokenizer.starts_word(token),
                tag: None,
            }
        };
        let mut entries: Vec<Entry> = tokens.iter().map(entry).collect();
        // An offer is tagged by its level.
        for tag in (0..TAGS).filter(|&tag| !Act::ALL.get(tag).is_some_and(|act| act.is_offer())) {
            if let [token] = tokenizer.encode(&format!(" {}", tag_text(tag)))?[..]
                && let Ok(column) = tokens.binary_search(&token)
            {
                entries[column].tag = Some(tag);
            }
        }
        Ok(Self { tokens, entries })
    }

    pub(super) fn tag_of(&self, token: i32) -> Option<usize> {
        self.entries[self.tokens.binary_search(&token).ok()?].tag
    }

    /// `[RULES, tokens]`, zero where a token is banned.
    pub(super) fn allowed(&self, script: &Script) -> Vec<i32> {
        let avoided: HashSet<String> =
            script.avoided.iter().flat_map(|word| Keyword::new(word).forms().to_vec()).collect();
        let is_bargaining = script.plan.iter().any(|line| line.tag != Tag::None);
        let is_free = |entry: &Entry| {
            let is_amount = is_bargaining && entry.text.contains(|letter: char| letter.is_ascii_digit());
            entry.is_plain && !is_amount && !(entry.starts_word && avoided.contains(&entry.text))
        };
        let rules: [&dyn Fn(&Entry) -> bool; RULES] = [
            &is_free,
            &|entry| is_free(entry) && entry.starts_word && entry.text.starts_with(char::is_alphanumeric),
            // Anything else would make another word of the pin: "cat" and "alog".
            &|entry| {
                is_free(entry) && (entry.starts_word || entry.text.chars().all(|mark| ".,!?;".contains(mark)))
            },
            &|entry| entry.tag.is_some(),
        ];
        rules.iter().flat_map(|rule| self.entries.iter().map(move |entry| rule(entry).into())).collect()
    }
}
