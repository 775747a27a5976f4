//! What a deal is worth. Only the deal that is struck scores; offers along the way earn nothing.

use super::{Ladder, Negotiation, Role, Terms};
use crate::{Price, Values};

/// What a deal keeps of its worth to the planner for each of our turns that it is put off.
pub const DISCOUNT: f32 = 0.99;

impl Terms {
    /// The price that gains nothing.
    fn no_gain(&self) -> Price {
        match self.role {
            Role::Buyer => self.list_price,
            Role::Seller => self.limit,
        }
    }

    /// 0 at a buyer's list price or a seller's limit, and 1 at the target. Where those coincide,
    /// 1 for the target or better.
    pub fn gain(&self, price: Price) -> f32 {
        if self.target == self.no_gain() {
            return f32::from(!self.role.prefers(self.target, price));
        }
        let zero = self.no_gain().amount();
        ((price.amount() - zero) / (self.target.amount() - zero)) as f32
    }

    /// The unit in which the Q-network counts gain. A seller whose target is just above the limit
    /// can gain many times 1, far outside what the network has seen.
    pub fn gain_unit(&self) -> f32 {
        match self.role {
            Role::Buyer => 1.0,
            Role::Seller => self.gain(Ladder::new(self).top).max(1.0),
        }
    }
}

impl Negotiation {
    /// Our opening price and theirs. Our target stands in if we named none; if they named none,
    /// the price that gains us nothing.
    fn openings(&self) -> (f64, f64) {
        let ours = self.ours.opening().unwrap_or(self.terms.target);
        (ours.amount(), self.theirs.opening().unwrap_or(self.terms.no_gain()).amount())
    }

    /// Midway between the opening prices.
    pub(super) fn midpoint(&self) -> f64 {
        let (ours, theirs) = self.openings();
        (ours + theirs) / 2.0
    }

    /// What a deal at `price` would be worth.
    pub fn worth(&self, price: Price) -> Values {
        let (ours, theirs) = self.openings();
        let fairness = if ours == theirs {
            // Otherwise opening at the limit would count as perfectly fair.
            f64::from(
                price.amount() == ours && (self.terms.is_fixed_price() || self.theirs.opening().is_some()),
            )
        } else {
            (1.0 - (price.amount() - self.midpoint()).abs() / ((ours - theirs).abs() / 2.0)).max(0.0)
        };
        Values { gain: self.terms.gain(price), fairness: fairness as f32, deal: 1.0 }
    }

    /// What the negotiation is worth as it stands: nothing without a deal.
    pub fn outcome(&self) -> Values {
        self.deal().map_or_else(Values::default, |price| self.worth(price))
    }
}
