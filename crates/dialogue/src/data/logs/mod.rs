//! Chat logs as chatbots and helpdesks export them: a conversation a record, or a message a row.

mod columns;
mod conversations;
mod order;
mod roles;
mod spreadsheet;
mod timestamps;

use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

pub(super) use conversations::{is_conversation, is_message, parse_conversation, parse_rows};
pub(super) use spreadsheet::parse_spreadsheet;

/// What a log does not say by its own names. The default detects everything.
#[derive(Clone, Debug, Default)]
pub struct LogFormat {
    /// The column that holds each field. `none` means that no column does.
    pub columns: Vec<(LogField, String)>,
    /// The meaning of each role name.
    pub roles: Vec<(String, LogRole)>,
    /// The order of the rows. If it is given, timestamps are not read.
    pub order: Option<LogOrder>,
    /// The timestamps' `strptime` format.
    pub time_format: Option<String>,
}

/// A field of a logged message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogField {
    /// The id that the messages of one conversation share.
    Conversation,
    /// Who sent it.
    Role,
    /// Its text.
    Content,
    /// Its timestamp or sequence number.
    Time,
}

/// The sender of a logged message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogRole {
    /// The customer.
    User,
    /// Our side.
    Assistant,
    /// Neither, so the message is skipped.
    System,
}

/// The order of a log's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogOrder {
    /// As they were sent.
    OldestFirst,
    /// The reverse.
    NewestFirst,
}

/// The letters and digits of `name` in lower case, so that `conversationId` equals `Conversation ID`.
fn normalize_name(name: &str) -> String {
    name.nfkc().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
