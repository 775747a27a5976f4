//! Adapts requests to a server. Each starts with the usual fields, and changes after a failure.

use serde_json::{Value, json};

use crate::Ask;

/// The tokens that a reasoning model gets on top of those for its answer.
const REASONING_TOKENS: usize = 4096;
const OPTIONAL: [&str; 4] = ["max_tokens", "temperature", "seed", "n"];
const MAX_TOKENS_INDEX: usize = 0;
const N_INDEX: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum TokenLimit {
    /// Enough for the answer alone.
    #[default]
    Answer,
    /// [`REASONING_TOKENS`] more.
    Extended,
    /// No limit is sent, because the extended one exceeds the server's context length.
    Omitted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dialect {
    refused: [bool; OPTIONAL.len()],
    token_limit: TokenLimit,
}

impl Dialect {
    pub(crate) fn build_body(self, model: Option<&str>, ask: &Ask) -> Value {
        let tokens = ask.tokens + if self.token_limit == TokenLimit::Answer { 0 } else { REASONING_TOKENS };
        let mut body = json!({ "messages": [{ "role": "user", "content": ask.prompt }] });
        // Some servers keep a seed in 31 bits.
        let values = [json!(tokens), json!(ask.temperature), json!(ask.seed % (1 << 31)), json!(ask.samples)];
        for ((name, value), is_refused) in OPTIONAL.into_iter().zip(values).zip(self.refused) {
            match name {
                "max_tokens" if self.token_limit == TokenLimit::Omitted => {}
                "max_tokens" if is_refused => body["max_completion_tokens"] = value,
                _ if is_refused || (name == "n" && ask.samples == 1) => {}
                _ => body[name] = value,
            }
        }
        model.into_iter().for_each(|model| body["model"] = model.into());
        body
    }

    /// The dialect to try after a server rejected `body` with `message`; unchanged if none is left.
    pub(crate) fn adapt_to_error(self, message: &str, body: &Value) -> Self {
        // OpenAI reports some replies that reach the limit as errors.
        if message.contains("limit was reached") {
            return self.extend_token_limit();
        }
        let words: Vec<&str> =
            message.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
        let mut adapted = self;
        for (index, name) in OPTIONAL.into_iter().enumerate() {
            // Once the limit is extended, the server has accepted its name, and can only object to its value.
            let is_accepted = index == MAX_TOKENS_INDEX && self.token_limit != TokenLimit::Answer;
            adapted.refused[index] |= body.get(name).is_some() && words.contains(&name) && !is_accepted;
        }
        match self.token_limit {
            _ if adapted != self => {}
            // Servers that allow fewer choices often do not name `n`.
            _ if body.get("n").is_some() => adapted.refused[N_INDEX] = true,
            TokenLimit::Extended => adapted.token_limit = TokenLimit::Omitted,
            _ => {}
        }
        adapted
    }

    pub(crate) fn extend_token_limit(self) -> Self {
        Self { token_limit: self.token_limit.max(TokenLimit::Extended), ..self }
    }

    pub(crate) fn merge(self, other: Self) -> Self {
        Self {
            refused: std::array::from_fn(|index| self.refused[index] || other.refused[index]),
            token_limit: self.token_limit.max(other.token_limit),
        }
    }
}
