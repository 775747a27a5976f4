//! The state that the Q-network sees.
//!
//! Prices appear as depths on our ladder and as shares of the list price, so one network serves
//! every scale. The other side's last concessions, beside ours, are what tells whom we face.
//! Stored models depend on this layout: changing it needs a new bundle format.

use super::{Ladder, Negotiation, Offers, Role};
use crate::{Price, Side, Values};

/// The size of a state.
pub const FEATURES: usize = 56;

/// The state of `negotiation` before our move.
pub fn features(negotiation: &Negotiation) -> [f32; FEATURES] {
    let view = View { negotiation, ladder: Ladder::new(&negotiation.terms) };
    let mut values = (view.goal().into_iter())
        .chain(view.clock())
        .chain(view.side(&negotiation.ours, 1.0))
        .chain(view.side(&negotiation.theirs, -1.0))
        .chain(view.gap());
    let state =
        std::array::from_fn(|_| values.next().expect("FEATURES matches the parts").clamp(-4.0, 4.0) as f32);
    debug_assert!(values.next().is_none());
    state
}

struct View<'a> {
    negotiation: &'a Negotiation,
    ladder: Ladder,
}

impl View<'_> {
    fn discount(&self, price: Price) -> f64 {
        3.0 * (1.0 - price.amount() / self.negotiation.terms.list_price.amount())
    }

    fn worth(&self, price: Price) -> [f64; 2] {
        let Values { gain, fairness, .. } = self.negotiation.worth(price);
        [gain / self.negotiation.terms.gain_unit(), fairness].map(f64::from)
    }

    fn goal(&self) -> [f64; 9] {
        let (terms, ladder) = (&self.negotiation.terms, &self.ladder);
        let [gain_at_foot, fairness_at_foot] = self.worth(ladder.foot);
        [
            if terms.role == Role::Buyer { 1.0 } else { -1.0 },
            self.discount(ladder.top),
            self.discount(ladder.foot),
            3.0 * ladder.span() / terms.list_price.amount(),
            (5.0 * ladder.tick.amount() / ladder.span()).min(2.0),
            ladder.depth(terms.target),
            ladder.depth(Price::new(self.negotiation.midpoint())),
            gain_at_foot,
            fairness_at_foot,
        ]
    }

    fn clock(&self) -> [f64; 10] {
        let negotiation = self.negotiation;
        let (taken, left) = (negotiation.our_turns.min(15), negotiation.turns_left().clamp(1, 15));
        let theirs =
            negotiation.turns.last().filter(|turn| turn.side == Side::Them).map(|turn| turn.made.act);
        [
            taken as f64 / 5.0,
            taken.min(3) as f64 / 3.0,
            left as f64 / 5.0,
            f64::from(left <= 1),
            f64::from(left == 2),
            f64::from(left == 3),
            f64::from(theirs.is_some_and(|act| act.is_offer())),
            f64::from(theirs.is_some_and(|act| act.is_objection())),
            f64::from(negotiation.prompts.bargained),
            f64::from(negotiation.has_asked),
        ]
    }

    /// `forward` is the sign of this side's concessions along the ladder.
    fn side(&self, offers: &Offers, forward: f64) -> [f64; 15] {
        let Some(standing) = offers.standing() else { return [0.0; 15] };
        let opening = offers.opening().unwrap_or(standing);
        let depth = |price| self.ladder.depth(price);
        let concession = |(from, to)| forward * (depth(to) - depth(from));
        let [last, second, third] = offers.changes().map(|change| change.map_or(0.0, concession));
        let [gain, fairness] = self.worth(standing);
        [
            1.0,
            depth(standing),
            depth(standing).clamp(0.0, 1.0) * 2.0 - 1.0,
            depth(opening) / 2.0,
            self.discount(standing),
            self.discount(opening),
            concession((opening, standing)),
            5.0 * last,
            5.0 * second,
            5.0 * third,
            if last + second > 0.0 { (last - second) / (last.abs() + second.abs()) } else { 0.0 },
            offers.stalls.min(6) as f64 / 3.0,
            offers.count.min(12) as f64 / 5.0,
            gain.max(-1.0),
            fairness,
        ]
    }

    fn gap(&self) -> [f64; 7] {
        let Negotiation { ours, theirs, terms, .. } = self.negotiation;
        let Some(standing) = theirs.standing() else { return [0.0; 7] };
        let depth = |price| self.ladder.depth(price);
        let our_depth = ours.standing().map_or(0.0, depth);
        let gap = (depth(standing) - our_depth).max(0.0);
        let opening_gap = theirs.opening().map_or(gap, depth) - ours.opening().map_or(0.0, depth);
        let last =
            |offers: &Offers| offers.changes()[0].map_or(0.0, |(from, to)| (depth(from) - depth(to)).abs());
        let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        [
            f64::from(terms.allows(standing)),
            gap,
            gap.min(0.3) * 5.0,
            5.0 * gap * self.ladder.span() / terms.list_price.amount(),
            share(gap, opening_gap),
            3.0 * share(last(theirs), gap + last(theirs)),
            share(last(theirs), last(theirs) + last(ours)),
        ]
    }
}
