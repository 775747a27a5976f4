//! The moves that are open to us.
//!
//! Limits are masks, not weights: a move that breaks one is never listed, so no preference and no
//! model can choose it.

use super::{Negotiation, Role, Status, Terms};
use crate::{Act, Move, Price};

/// Steps from the top of the ladder to its foot.
const STEPS: usize = 24;
/// The number of actions that the Q-network values.
pub const ACTIONS: usize = STEPS + 5;
/// With this few turns left we may concede even to someone who is only chatting.
const CLOSING_TURNS: usize = 2;

/// A move as the Q-network knows it, whatever the prices are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Offer this many steps down the ladder from our standing offer, or from its top. Zero holds.
    Concede(usize),
    /// Offer the price midway between the two opening prices.
    Midpoint,
    /// Offer the foot of the ladder.
    Limit,
    /// Ask for a price, or for a better one, before naming ours.
    Ask,
    /// Agree to their standing offer, or first have it confirmed.
    Accept,
}

impl Action {
    /// The action's place among the network's outputs.
    pub fn index(self) -> usize {
        match self {
            Self::Concede(steps) => steps,
            Self::Midpoint => STEPS + 1,
            Self::Limit => STEPS + 2,
            Self::Ask => STEPS + 3,
            Self::Accept => STEPS + 4,
        }
    }
}

/// An action that is open, and the move that it means here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// The action.
    pub action: Action,
    /// The move.
    pub made: Move,
}

/// The prices that we may name, from the boldest to the last.
#[derive(Clone, Copy, Debug)]
pub struct Ladder {
    /// Our boldest opening: a seller's list price, or a little under a buyer's target.
    pub top: Price,
    /// Our limit, or the list price if a buyer's limit is above that.
    pub foot: Price,
    /// Offers are multiples of this.
    pub tick: Price,
    /// The signed distance from top to foot; never zero.
    span: f64,
}

impl Ladder {
    /// The ladder for a goal.
    pub fn new(terms: &Terms) -> Self {
        let (list, target) = (terms.list_price.amount(), terms.target.amount());
        let (top, foot) = match terms.role {
            _ if terms.is_fixed_price() => (target, terms.limit),
            Role::Buyer => (target - 0.2 * (list - target).min(target), terms.limit.min(terms.list_price)),
            Role::Seller => (list, terms.limit.max(Price::CENT)),
        };
        let span = (foot.amount() - top).abs();
        // Fourteen rungs or more, but eight in fives sound more natural than forty in ones.
        let [fine, coarse] = [14.0, 8.0].map(|rungs| Price::tick((span / rungs).min(top / 4.0)));
        let tick = if coarse.amount() > 3.0 * fine.amount() { coarse } else { fine }.max(finest_tick(terms));
        let top = match terms.role {
            Role::Buyer if !terms.is_fixed_price() => Price::rounded(top, tick).max(tick).min(terms.target),
            _ => Price::new(top),
        };
        let span = (foot.amount() - top.amount()).abs().max(list / 1000.0);
        Self { top, foot, tick, span: span * terms.role.direction() }
    }

    /// How far down the ladder `price` is: 0 at the top, 1 at the foot, more beyond it.
    pub fn depth(&self, price: Price) -> f64 {
        (price.amount() - self.top.amount()) / self.span
    }

    /// The distance from top to foot.
    pub fn span(&self) -> f64 {
        self.span.abs()
    }
}

/// Nobody haggles in cents over a bicycle.
fn finest_tick(terms: &Terms) -> Price {
    Price::tick((terms.list_price.amount() / 25.0).min(1.0))
}

impl Negotiation {
    /// The move that the rules leave no choice about, if there is one.
    pub fn forced_move(&self) -> Option<Move> {
        let terms = &self.terms;
        if self.ours.standing().is_some_and(|ours| !terms.allows(ours)) {
            // We may neither stand by that price nor take it back.
            return Some(Act::Inform.into());
        }
        match self.status {
            Status::Reached(price) => Some(Move::priced(Act::Agree, price)),
            Status::Failed(_) if !self.prompts.asked_price => Some(Act::Quit.into()),
            _ => self.prompts.foreign_price.then_some(Act::Confirm.into()),
        }
    }

    /// The moves open to us where none is forced, offers from the boldest on. Never empty.
    pub fn choices(&self) -> Vec<Choice> {
        let accept = self.acceptance();
        if let Some(accept) = accept.filter(|_| self.prompts.confirmed || self.turns_left() == 0) {
            return vec![accept];
        }
        let mut choices = self.offers_open();
        if self.may_ask() && !choices.is_empty() {
            let act = if self.theirs.count == 0 { Act::Inquire } else { Act::CounterNoprice };
            choices.push(Choice { action: Action::Ask, made: act.into() });
        }
        choices.extend(accept);
        choices
    }

    fn acceptance(&self) -> Option<Choice> {
        let Terms { role, .. } = self.terms;
        let price = self.theirs.standing().filter(|&price| self.terms.allows(price))?;
        let worse_than_deal = self.last_deal.is_some_and(|deal| role.prefers(deal, price));
        let no_worse_than_ours = self.ours.standing().is_some_and(|ours| !role.prefers(ours, price));
        let act = if self.caveat().is_some() { Act::Confirm } else { Act::Agree };
        (!worse_than_deal || no_worse_than_ours)
            .then_some(Choice { action: Action::Accept, made: Move::priced(act, price) })
    }

    fn may_ask(&self) -> bool {
        let owes_price = self.prompts.asked_price || self.prompts.accepted_listing;
        // A seller who asks for bids before naming a price only invites a low one.
        let has_reason = self.terms.role == Role::Buyer || self.theirs.count > 0;
        self.ours.count == 0
            && has_reason
            && !self.has_asked
            && !owes_price
            && self.turns_left() > CLOSING_TURNS
    }

    fn may_concede(&self) -> bool {
        if self.turns_left() == 0 || self.last_deal.is_some() || self.status != Status::Open {
            return false;
        }
        if self.ours.count == 0 {
            // A seller does not undercut the listing unasked.
            let is_pressed = self.theirs.count > 0 || self.turns_left() <= CLOSING_TURNS;
            return self.terms.role == Role::Buyer || (is_pressed && !self.prompts.accepted_listing);
        }
        // Otherwise small talk would make us bid against ourselves.
        self.prompts.bargained || self.turns_left() <= CLOSING_TURNS
    }

    fn offers_open(&self) -> Vec<Choice> {
        let role = self.terms.role;
        let ladder = Ladder::new(&self.terms);
        let start = self.ours.standing().unwrap_or(ladder.top);
        let mut offers = vec![(Action::Concede(0), start)];
        if self.may_concede() {
            let midpoint =
                self.ours.opening().map(|_| Price::rounded(self.midpoint(), self.midpoint_tick(&ladder)));
            let rung = |steps| {
                let amount = start.amount() + ladder.span * steps as f64 / STEPS as f64;
                (Action::Concede(steps), Price::rounded(amount, ladder.tick))
            };
            let concessions = [(Action::Limit, ladder.foot)]
                .into_iter()
                .chain(midpoint.map(|price| (Action::Midpoint, price)))
                .chain((1..=STEPS).map(rung));
            offers.extend(
                concessions
                    .filter(|&(_, price)| role.prefers(start, price) && !role.prefers(ladder.foot, price)),
            );
            // Stable, so that of two actions with one price the first listed stays.
            offers.sort_by(|(_, a), (_, b)| if role == Role::Buyer { a.cmp(b) } else { b.cmp(a) });
            offers.dedup_by_key(|(_, price)| *price);
        }
        let beats_theirs = |price| self.theirs.standing().is_none_or(|theirs| role.prefers(price, theirs));
        let offers = offers.into_iter().filter(|&(_, price)| beats_theirs(price));
        offers.map(|(action, price)| Choice { action, made: self.offer(price) }).collect()
    }

    fn midpoint_tick(&self, ladder: &Ladder) -> Price {
        Price::tick(ladder.tick.amount() / 5.0).max(finest_tick(&self.terms))
    }

    /// The open choice nearest to a move that a model or a person made.
    pub fn nearest_choice(&self, wanted: Move) -> Choice {
        let choices = self.choices();
        let standing = self.ours.standing().unwrap_or(Ladder::new(&self.terms).top);
        let price = match wanted.act {
            Act::Agree => self.theirs.standing(),
            _ => wanted.price,
        };
        let distance = |choice: &Choice| match (choice.made.price, price) {
            (None, None) => -1.0,
            (None, Some(_)) => f64::INFINITY,
            (Some(open), wanted) => (open.amount() - wanted.unwrap_or(standing).amount()).abs(),
        };
        let nearest = choices.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        nearest.expect("some choice is always open")
    }
}
