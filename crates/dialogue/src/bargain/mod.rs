//! The rules of bargaining: where a negotiation stands, what we may do, and what a deal is worth.

pub mod features;
pub mod outline;

mod actions;
mod goal;
mod negotiation;
mod offers;
mod reward;

pub use actions::{ACTIONS, Action, Choice, Ladder};
pub use goal::{Goal, Role, Terms};
pub use negotiation::{Caveat, Negotiation, Status};
pub use offers::Offers;
pub use reward::DISCOUNT;
