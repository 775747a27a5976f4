//! Trains models from a recipe, exports them, and scores them.

pub mod arena;
pub mod eval;
pub mod export;
pub mod padpp;
pub mod study;

mod bargaining;
mod card;
mod checkpoint;
mod corpus;
mod denoiser;
mod drafter;
mod labels;
mod learner;
mod output;
mod policy;
mod progress;
mod reader;
mod recipe;
mod replier;
mod run;
mod subgoals;
mod tasks;
mod tuned;
mod workers;

pub use drafter::training_steps;
pub use recipe::Recipe;
pub use run::{Training, train};

/// A fault in what the user gave: a recipe, a data file or an output folder.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);
