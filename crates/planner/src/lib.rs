//! Forespeak plans the next move of a conversation: it reads the messages, decides, shows the
//! conversation that it expects, and words the reply.
//!
//! ```
//! use forespeak::{Act, DeviceChoice, Planner, Request};
//!
//! # pollster::block_on(async {
//! let planner = Planner::starter(DeviceChoice::Auto).await?;
//! let request = Request::from_json(
//!     r#"{"goal": {"type": "negotiate", "role": "seller", "item": "desk", "list_price": 120, "limit": 80},
//!         "messages": [{"role": "user", "content": "Would you take $60?"}]}"#,
//! )?;
//! let answer = planner.plan(&request).await?;
//! assert_eq!(answer.next_move.act, Act::Counter);
//! println!("{}", answer.reply);
//! # Ok::<(), forespeak::Error>(())
//! # }).unwrap();
//! ```

pub mod decide;
pub mod diagnosis;
pub mod draft;
pub mod model;
pub mod read;
pub mod reply;
pub mod situation;
pub mod subgoals;

mod answer;
mod bargaining;
mod checking;
mod planner;
#[cfg(feature = "llm")]
mod speaking;
mod talking;
mod tasking;

pub use answer::{
    Alternative, Answer, Branch, Deal, Decision, Fork, Heard, PlannedTurn, Standing, Status, Timing,
};
pub use checking::Checker;
pub use draft::Drafter;
pub use forespeak_dialogue::bargain::{self, Role, Terms};
pub use forespeak_dialogue::request::{
    ByObjective, Goal, Message, Request, RequestError, Sampler, Sampling, Strategy,
};
pub use forespeak_dialogue::task::{self, Task};
pub use forespeak_dialogue::text::{ParsedPrice, parse_price};
pub use forespeak_dialogue::{
    Act, ActName, Currency, Move, Parameters, Preference, Price, Reading, Side, Turn, Values, consistency,
    talk,
};
#[cfg(feature = "llm")]
pub use forespeak_llm as llm;
pub use forespeak_nn::bundle::Bundle;
pub use forespeak_nn::device::{Compute, DeviceChoice};
pub use planner::{GoalType, Planner, Watcher};
pub use reply::{Candidate, Replier};

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is at fault.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// The model or the device is.
    #[error(transparent)]
    Model(#[from] forespeak_nn::Error),
    /// An LLM is.
    #[cfg(feature = "llm")]
    #[error(transparent)]
    Llm(#[from] llm::Error),
}

impl From<task::TaskError> for Error {
    fn from(error: task::TaskError) -> Self {
        Self::Request(error.into())
    }
}
