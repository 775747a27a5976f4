//! Measures of a plan or a reply. Each takes the words of its utterances alone, with no speakers or tags, so
//! that what was given to the planner earns nothing.

mod keywords;
mod mbr;
mod overlap;
mod replies;

pub use keywords::{coverage, order_distance};
pub use mbr::most_typical;
pub use overlap::{bleu, word_f1};
pub use replies::{Overlap, Tally, distinct_pairs};
