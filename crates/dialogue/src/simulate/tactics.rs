//! The families of opponent, and how each concedes.

use std::fmt;
use std::sync::Arc;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::HumanModel;
use crate::Random;
use crate::bargain::Role;

/// A kind of opponent. Each member has its own settings and its own walk-away price.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    /// Concedes by the clock, from early (a conceder) to only at its deadline (hard-headed).
    TimeDependent,
    /// Answers our concession with a multiple of it.
    Reciprocal,
    /// Concedes briskly, and leaves within a few turns.
    Impatient,
    /// Replies as people did in the training dialogues.
    Human,
    /// Offers to meet about halfway, every time.
    SplitTheDifference,
    /// Holds, makes one large concession, and holds again.
    Ultimatum,
    /// Concedes in ever smaller steps, but only when we move too.
    Haggler,
    /// Bluffs with an extreme opening, and mostly says no without naming a price.
    Hardball,
}

impl Family {
    /// The families that the starter model is trained against.
    pub const TRAINING: [Self; 5] =
        [Self::TimeDependent, Self::Reciprocal, Self::Impatient, Self::Hardball, Self::Human];
    /// The families that are kept out of training, for scoring.
    pub const HELD_OUT: [Self; 3] = [Self::SplitTheDifference, Self::Ultimatum, Self::Haggler];

    /// A member's tactic, patience and temper.
    pub(super) fn draw(self, human: &Arc<HumanModel>, random: &mut Random) -> (Tactic, usize, f64) {
        let mut uniform = |low: f64, high: f64| random.random_range(low..high);
        let (tactic, patience, temper) = match self {
            Self::TimeDependent => (
                Tactic::Clock { exponent: 4_f64.powf(uniform(-1.0, 1.0)) },
                uniform(4.0, 13.0),
                uniform(0.0, 0.3),
            ),
            Self::Reciprocal => (
                Tactic::Mirror { ratio: uniform(0.5, 1.6), goodwill: uniform(0.0, 0.12) },
                uniform(5.0, 13.0),
                uniform(0.1, 0.5),
            ),
            Self::Impatient => {
                (Tactic::Clock { exponent: uniform(0.6, 2.0) }, uniform(2.0, 6.0), uniform(0.3, 0.8))
            }
            Self::Hardball => {
                (Tactic::Clock { exponent: uniform(1.0, 4.0) }, uniform(6.0, 12.0), uniform(0.0, 0.15))
            }
            Self::Human => (Tactic::Human(human.clone()), uniform(4.0, 11.0), uniform(0.0, 0.4)),
            Self::SplitTheDifference => (
                Tactic::Split { share: uniform(0.35, 0.55), close_enough: uniform(0.05, 0.2) },
                uniform(4.0, 11.0),
                uniform(0.1, 0.4),
            ),
            Self::Ultimatum => (
                Tactic::Ultimatum { round: uniform(1.0, 4.0) as usize, share: uniform(0.5, 0.95) },
                uniform(4.0, 9.0),
                uniform(0.1, 0.5),
            ),
            Self::Haggler => {
                (Tactic::Haggle { share: uniform(0.25, 0.6) }, uniform(5.0, 11.0), uniform(0.1, 0.4))
            }
        };
        (tactic, patience as usize, temper)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The negotiation as an opponent sees it. Prices are shares of the way from its opening to its
/// walk-away price.
pub(super) struct Table {
    pub(super) role: Role,
    /// Counts its replies, from 1.
    pub(super) round: usize,
    pub(super) patience: usize,
    /// Its standing offer.
    pub(super) own: f64,
    /// From there to ours; zero if we have none.
    pub(super) gap: f64,
    pub(super) our_concession: f64,
    pub(super) room_in_list_prices: f64,
}

/// What a tactic would like to do, before the walk-away price has its say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Wish {
    Offer(f64),
    Accept,
    Talk,
}

#[derive(Clone, Debug)]
pub(super) enum Tactic {
    Clock { exponent: f64 },
    Mirror { ratio: f64, goodwill: f64 },
    Human(Arc<HumanModel>),
    Split { share: f64, close_enough: f64 },
    Ultimatum { round: usize, share: f64 },
    Haggle { share: f64 },
}

impl Tactic {
    /// `chance` and `noise` are uniform from 0 to 1.
    pub(super) fn wish(&self, table: &Table, chance: f64, noise: f64) -> Wish {
        let Table { round, patience, own, gap, our_concession, .. } = *table;
        let wobble = 0.85 + 0.3 * noise;
        match *self {
            Self::Clock { exponent } => Wish::Offer((round as f64 / patience as f64).powf(exponent) * wobble),
            Self::Mirror { ratio, goodwill } => {
                Wish::Offer(own + (ratio * our_concession + goodwill) * wobble)
            }
            Self::Human(ref model) => model.wish(table, chance, noise),
            Self::Split { close_enough, .. } if gap > 0.0 && gap < close_enough => Wish::Accept,
            Self::Split { share, .. } => Wish::Offer(own + share * gap),
            Self::Ultimatum { round: when, share } => Wish::Offer(if round >= when { share } else { 0.0 }),
            Self::Haggle { share } if round == 1 || our_concession > 0.0 => {
                Wish::Offer(own + share * (1.0 - own) * wobble)
            }
            Self::Haggle { .. } => Wish::Offer(own),
        }
    }
}
