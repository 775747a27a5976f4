//! Messages in the OpenAI chat form.

use serde::{Deserialize, Serialize};

use super::RequestError;
use crate::{ActName, Parameters, Price, Side};

/// Something that one side said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Who said it.
    #[serde(rename = "role")]
    pub side: Side,
    /// Its text.
    #[serde(rename = "content")]
    pub text: String,
    /// Its act, in place of what the reader would infer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub act: Option<ActName>,
    /// Its offer, in place of what the reader would infer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The parameters of a task file's act.
    #[serde(flatten)]
    pub parameters: Parameters,
}

impl Message {
    /// A message that is only text.
    pub fn new(side: Side, text: impl Into<String>) -> Self {
        Self { side, text: text.into(), act: None, price: None, parameters: Parameters::new() }
    }
}

/// A message as chat APIs write it. They add fields freely, so unknown ones are passed over.
#[derive(Deserialize)]
#[serde(expecting = "a message object")]
pub(crate) struct ChatMessage {
    role: ChatRole,
    content: Option<Content>,
    act: Option<ActName>,
    price: Option<Price>,
    #[serde(flatten)]
    others: Parameters,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ChatRole {
    Assistant,
    User,
    System,
    Developer,
    Tool,
    Function,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of content parts")]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
}

/// The messages that the two sides said to each other.
pub(crate) fn resolve(messages: Vec<ChatMessage>, is_bargaining: bool) -> Result<Vec<Message>, RequestError> {
    if is_bargaining {
        messages
            .iter()
            .enumerate()
            .try_for_each(|(index, message)| check_act(index, message.act.as_ref()))?;
    }
    let resolve_one = |(index, message): (usize, ChatMessage)| {
        let fault = |(field, message)| RequestError::at(format!("messages[{index}].{field}"), message);
        message.resolve().map_err(fault).transpose()
    };
    messages.into_iter().enumerate().filter_map(resolve_one).collect()
}

/// Refuses an act that bargaining does not have.
pub(super) fn check_act(index: usize, act: Option<&ActName>) -> Result<(), RequestError> {
    let checked = act.map(ActName::in_bargaining).transpose();
    checked.map(drop).map_err(|cause| RequestError::at(format!("messages[{index}].act"), cause))
}

impl ChatMessage {
    fn resolve(self) -> Result<Option<Message>, (String, String)> {
        let Self { role, content, act, price, mut others } = self;
        let side = match role {
            ChatRole::Assistant => Side::Us,
            ChatRole::User => Side::Them,
            ChatRole::System | ChatRole::Developer | ChatRole::Tool | ChatRole::Function => return Ok(None),
        };
        for key in others.keys() {
            let is_typo_of = |known: &&str| strsim::damerau_levenshtein(&key.to_lowercase(), known) <= 1;
            let absent = [("content", content.is_none()), ("act", act.is_none()), ("price", price.is_none())];
            if let Some(known) = absent.into_iter().filter(|it| it.1).map(|it| it.0).find(is_typo_of) {
                return Err((key.clone(), format!("unknown field `{key}`, did you mean `{known}`?")));
            }
        }
        let text = content.map(|content| match content {
            Content::Text(text) => text,
            Content::Parts(parts) => {
                parts.into_iter().filter_map(|part| part.text).collect::<Vec<_>>().join("\n")
            }
        });
        let is_labelled = act.is_some() || price.is_some();
        others.retain(|_, value| act.is_some() && (value.is_number() || value.is_string()));
        match (side, text) {
            // A tool call says nothing to the other side.
            (Side::Us, text) if !is_labelled && text.as_ref().is_none_or(|it| it.trim().is_empty()) => {
                Ok(None)
            }
            (Side::Them, None) if !is_labelled => {
                Err(("content".into(), "a message needs `content`, or an `act` or `price`".into()))
            }
            (_, text) => {
                Ok(Some(Message { side, text: text.unwrap_or_default(), act, price, parameters: others }))
            }
        }
    }
}
