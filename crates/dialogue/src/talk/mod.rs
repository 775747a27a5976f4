//! Goals that lead a talk: `keywords`, `reach` and `recommend`.
//!
//! Nothing is remembered between turns. Each reads what was really said, drops what is achieved, and
//! lays out a route through the rest.

pub mod journey;

mod goal;
mod progress;
mod recommend;
mod route;
mod wording;

pub use crate::task::Outcome;
pub use goal::{Aim, Goal, MOST_KEYWORDS, Profile, Recommendation};
pub use progress::Progress;
pub use route::{Route, Stop, routes};
pub use wording::{instruction, paraphrases, word};
