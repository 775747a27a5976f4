//! A client for OpenAI-compatible servers, and the roles that an LLM plays through it.

pub mod journal;

mod client;
mod dialect;
mod response;
mod roles;
mod session;
mod verdict;

use std::time::Duration;

pub use client::{Ask, Client, Endpoint, Forwarded};
pub use response::extract_content;
pub use roles::{Roles, Scene};
pub use session::{Session, Tape};

/// Why an LLM gave no usable answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server was down, slow, overloaded or cut off, on every try.
    #[error("{url} is unavailable: {cause}")]
    Unavailable {
        /// The server.
        url: String,
        /// What the last try met.
        cause: String,
        /// How long it asked us to wait.
        wait: Option<Duration>,
    },
    /// It turned the request down, so trying again is no use.
    #[error("{url} refused the request: {cause}")]
    Refused {
        /// The server.
        url: String,
        /// Its status and message.
        cause: String,
    },
    /// Its answer is empty, or is not what was asked for.
    #[error("the LLM's answer is unreadable: {0}")]
    Unreadable(String),
    /// No calls are left.
    #[error("the budget of {0} LLM calls is spent; raise --max-calls")]
    Budget(usize),
    /// An address, a key or a recording is at fault.
    #[error("{0}")]
    Setting(String),
    /// A prompt could not be filled in.
    #[error(transparent)]
    Task(#[from] forespeak_dialogue::task::TaskError),
}

impl Error {
    /// Whether the fault is in what the caller gave.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Setting(_) | Self::Task(_))
    }
}
