//! A backbone's tokenizer, with its control tokens.

use std::collections::BTreeMap;

use serde::Deserialize;
use tokenizers::{DecodeOptions, EncodeOptions};

use crate::Error;

/// How byte-level and SentencePiece vocabularies mark the start of a word.
const SPACES: [char; 2] = ['Ġ', '▁'];

/// See the [module](self).
pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    controls: BTreeMap<i32, String>,
    marks_spaces: bool,
    /// Marks an open position.
    pub mask: i32,
    /// Opens a canvas, where the model expects that.
    pub start: Option<i32>,
    /// Closes a canvas.
    pub end: Option<i32>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    added_tokens: Vec<Added>,
}

#[derive(Deserialize)]
struct Added {
    id: i32,
    content: String,
}

impl Tokenizer {
    /// Loads a `tokenizer.json`. `mask` is the model's own mask token, if it has one.
    pub fn from_json(json: &[u8], mask: Option<i32>) -> Result<Self, Error> {
        let fault = |reason: String| Error::Checkpoint(format!("tokenizer.json: {reason}"));
        let inner = tokenizers::from_bytes(json).map_err(|error| fault(error.to_string()))?;
        let file: File = serde_json::from_slice(json).map_err(|error| fault(error.to_string()))?;
        let controls: BTreeMap<i32, String> =
            file.added_tokens.into_iter().map(|it| (it.id, it.content)).collect();
        let named = |names: &[&str]| {
            names
                .iter()
                .filter_map(|name| inner.token_to_id(name))
                .map(|id| id as i32)
                .find(|id| controls.contains_key(id))
        };
        Ok(Self {
            mask: mask
                .or(named(&["<mask>", "[MASK]"]))
                .ok_or_else(|| fault("it has no mask token".into()))?,
            start: named(&["<s>", "[CLS]"]),
            end: named(&["</s>", "[SEP]", "<|endoftext|>"]),
            marks_spaces: SPACES.iter().any(|space| inner.token_to_id(&space.to_string()).is_some()),
            controls,
            inner,
        })
    }

    /// The number of tokens.
    pub fn tokens(&self) -> usize {
        self.inner.get_vocab_size(true)
    }

    /// The tokens of `text`. A `<mask>` in it stays text.
    pub fn encode(&self, text: &str) -> Result<Vec<i32>, Error> {
        self.tokens_of(text, true)
    }

    /// The tokens of a text in which control tokens are written out.
    pub(super) fn encode_marked(&self, text: &str) -> Result<Vec<i32>, Error> {
        self.tokens_of(text, false)
    }

    /// `text` with a space in each control token, so that it stays text beside real ones.
    pub(super) fn defused(&self, text: &str) -> String {
        self.controls.values().filter(|it| text.contains(*it)).fold(text.into(), |text, control| {
            let (first, rest) = control.split_at(control.ceil_char_boundary(1));
            text.replace(control, &format!("{first} {rest}"))
        })
    }

    fn tokens_of(&self, text: &str, is_plain: bool) -> Result<Vec<i32>, Error> {
        let options = EncodeOptions::no_specials()
            .with_encode_special_tokens(is_plain)
            .without_padding()
            .without_truncation();
        let encodings = self.inner.encode(text, &options).wait();
        let encodings =
            encodings.map_err(|error| Error::Checkpoint(format!("the tokenizer failed: {error}")))?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).map(|&id| id as i32).collect())
    }

    /// The text of `tokens`.
    pub fn decode(&self, tokens: &[i32]) -> String {
        let ids: Vec<u32> = tokens.iter().map(|&token| token as u32).collect();
        self.inner.decode(&ids, &DecodeOptions::keep_specials()).unwrap_or_default()
    }

    /// Whether `token` is one of the tokenizer's own, and not a piece of text.
    pub fn is_control(&self, token: i32) -> bool {
        token == self.mask || self.controls.contains_key(&token)
    }

    /// Whether a space comes before `token`.
    pub fn starts_word(&self, token: i32) -> bool {
        self.inner.id_to_token(token as u32).is_some_and(|piece| {
            if self.marks_spaces {
                piece.starts_with(SPACES)
            } else {
                piece.starts_with(char::is_alphanumeric)
            }
        })
    }
}
