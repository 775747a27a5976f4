//! Bargaining without people or an LLM: opponents, the scenarios that they are met in, and
//! baseline policies.

pub mod baselines;

mod human;
mod opponent;
mod scenario;
mod tactics;

pub use human::HumanModel;
pub use opponent::Opponent;
pub use scenario::{Case, Episode, Scenario};
pub use tactics::Family;
