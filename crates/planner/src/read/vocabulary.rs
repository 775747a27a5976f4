//! The reader's word pieces.

use forespeak_nn::Error;
use serde_json::json;
use tokenizers::{EncodeOptions, Tokenizer};

/// Stands for an amount. No other digit reaches the tokenizer, so text cannot forge one.
pub(super) const AMOUNT: &str = "0";
/// Stands for digits that are no amount.
pub(super) const DIGITS: &str = "9";
const UNKNOWN: &str = "[UNK]";
const ENDINGS: [&str; 9] = ["s", "ed", "ing", "er", "est", "ly", "es", "ish", "able"];

/// A WordPiece tokenizer, so that a misspelt or unseen word still shares pieces with known ones.
pub struct Vocabulary {
    tokenizer: Tokenizer,
    amount: u32,
    clause_ends: Vec<u32>,
}

impl Vocabulary {
    /// The `tokenizer.json` of a vocabulary with `words`, single characters and common endings.
    pub fn json(words: impl IntoIterator<Item = String>) -> String {
        let letters = ('a'..='z').map(String::from);
        let marks =
            ('!'..='~').filter(char::is_ascii_punctuation).chain("€£👍🤝👌👎".chars()).map(String::from);
        let continuations =
            letters.clone().chain(ENDINGS.map(String::from)).map(|piece| format!("##{piece}"));
        let pieces = [UNKNOWN, AMOUNT, DIGITS]
            .map(String::from)
            .into_iter()
            .chain(letters)
            .chain(marks)
            .chain(continuations)
            .chain(words);
        let mut vocab = serde_json::Map::new();
        for piece in pieces {
            let id = vocab.len();
            vocab.entry(piece).or_insert(id.into());
        }
        json!({
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": true, "lowercase": true},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "model": {"type": "WordPiece", "unk_token": UNKNOWN, "continuing_subword_prefix": "##", "max_input_chars_per_word": 24, "vocab": vocab},
        })
        .to_string()
    }

    /// Loads a `tokenizer.json`.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        let fault = |reason: String| Error::Bundle(format!("the tokenizer: {reason}"));
        let tokenizer = tokenizers::from_bytes(json).map_err(|error| fault(error.to_string()))?;
        let amount =
            tokenizer.token_to_id(AMOUNT).ok_or_else(|| fault("it has no token for an amount".into()))?;
        let clause_ends = [".", "!", "?", ",", ";", "but"]
            .iter()
            .filter_map(|piece| tokenizer.token_to_id(piece))
            .collect();
        Ok(Self { tokenizer, amount, clause_ends })
    }

    pub(super) fn encode(&self, text: &str) -> Vec<u32> {
        // With an unknown token in the vocabulary, WordPiece has no input that it fails on.
        let encodings = self.tokenizer.encode(text, &EncodeOptions::no_specials()).wait().unwrap_or_default();
        encodings.first().map_or_else(Vec::new, |encoding| encoding.ids().to_vec())
    }

    pub(super) fn is_amount(&self, token: u32) -> bool {
        token == self.amount
    }

    pub(super) fn ends_clause(&self, token: u32) -> bool {
        self.clause_ends.contains(&token)
    }
}
