//! What every simulated opponent has in common: a hidden walk-away price, limited patience, and
//! some small talk.

use std::sync::Arc;

use rand::RngExt;

use super::tactics::{Table, Tactic, Wish};
use super::{Family, HumanModel, Scenario};
use crate::bargain::Role;
use crate::{Act, Move, Price, Random};

/// A simulated bargainer. It never goes past its walk-away price and never takes an offer back.
#[derive(Clone, Debug)]
pub struct Opponent {
    role: Role,
    list_price: Price,
    opening: Price,
    walk_away: Price,
    tick: Price,
    tactic: Tactic,
    /// The reply at which it takes any offer inside its walk-away price, or leaves.
    patience: usize,
    /// The chance of leaving each time that we repeat an offer outside its walk-away price.
    temper: f64,
    /// The chance of a reply with no price.
    chattiness: f64,
    round: usize,
    own_offer: Option<Price>,
    our_last_offer: Option<Price>,
    random: Random,
}

impl Opponent {
    /// Draws a member of `family`.
    pub fn new(scenario: &Scenario, family: Family, human: &Arc<HumanModel>, random: &mut Random) -> Self {
        let role = scenario.terms.role.other();
        let (case, walk_away) = (scenario.case, scenario.walk_away);
        let room = case.list_price.amount() - case.buyer_target.amount();
        let tick = Price::tick(room / random.random_range(10.0..40.0));
        let (bluff, chattiness) = match family {
            Family::Hardball => (random.random_range(1.0..2.5), random.random_range(0.4..1.0)),
            _ => (1.0, random.random_range(0.0..0.2)),
        };
        // First prices are spread as in CraigslistBargain, where they foretell the deal: most sellers
        // open below the list price, and buyers on either side of their target.
        let mut backed_off = |low, high| {
            Price::rounded(
                walk_away.amount() - role.direction() * bluff * room * random.random_range(low..high),
                tick,
            )
        };
        let opening = match role {
            Role::Seller => backed_off(0.25, 0.75).min(case.list_price),
            Role::Buyer => {
                backed_off(0.35, 0.85).max(Price::rounded(case.buyer_target.amount() / 2.0, tick)).max(tick)
            }
        };
        let (tactic, patience, temper) = family.draw(human, random);
        Self {
            role,
            list_price: case.list_price,
            opening: role.better(opening, walk_away),
            walk_away,
            tick,
            tactic,
            patience,
            temper,
            chattiness,
            round: 0,
            own_offer: None,
            our_last_offer: None,
            random: crate::random(&[random.random()]),
        }
    }

    /// Its first message, if it speaks first.
    pub fn open(&mut self) -> Option<Move> {
        match self.random.random_range(0..8) {
            0..4 => Some(self.offer(self.opening)),
            4 => Some(Act::Greet.into()),
            5 => Some(Act::Inquire.into()),
            _ => None,
        }
    }

    /// Its reply, given our standing offer.
    pub fn reply(&mut self, ours: Option<Price>) -> Move {
        self.round += 1;
        // The same draws on every path, so that two policies meet the same luck.
        let [leaving, chatting, manner, chance, noise] = self.random.random::<[f64; 5]>();
        let wish = self.tactic.wish(&self.table(ours), chance, noise);
        let stalled = std::mem::replace(&mut self.our_last_offer, ours) == ours && self.round > 1;

        let next = match wish {
            Wish::Offer(share) => self.price_at(share),
            Wish::Accept => self.role.better(ours.unwrap_or(self.opening), self.walk_away),
            Wish::Talk => self.own_offer.unwrap_or(self.opening),
        };
        let out_of_patience = self.round >= self.patience;
        let least = if out_of_patience { self.walk_away } else { next };
        if let Some(price) = ours.filter(|&price| !self.role.prefers(least, price)) {
            return Move::priced(Act::Agree, price);
        }
        let is_hopeless = ours.is_none_or(|price| self.role.prefers(self.walk_away, price));
        if out_of_patience || (stalled && is_hopeless && leaving < self.temper) {
            return Act::Quit.into();
        }
        if ours.is_some() && (wish == Wish::Talk || chatting < self.chattiness) {
            let acts = [Act::CounterNoprice, Act::CounterNoprice, Act::Disagree, Act::Inquire, Act::Inform];
            return acts[(manner * acts.len() as f64) as usize].into();
        }
        self.offer(next)
    }

    fn offer(&mut self, price: Price) -> Move {
        self.own_offer = Some(price);
        Move::priced(Act::Counter, price)
    }

    /// The signed distance from its opening to its walk-away price; never zero.
    fn room(&self) -> f64 {
        (self.walk_away.amount() - self.opening.amount()).abs().max(0.01) * self.role.direction()
    }

    fn table(&self, ours: Option<Price>) -> Table {
        let share = |price: Price| (price.amount() - self.opening.amount()) / self.room();
        let own = self.own_offer.map_or(0.0, share);
        Table {
            role: self.role,
            round: self.round,
            patience: self.patience,
            own,
            gap: ours.map_or(0.0, |price| (share(price) - own).max(0.0)),
            our_concession: self.our_last_offer.zip(ours).map_or(0.0, |(from, to)| share(from) - share(to)),
            room_in_list_prices: self.room().abs() / self.list_price.amount(),
        }
    }

    /// The round price `share` of the way to its walk-away price, never behind its last offer.
    fn price_at(&self, share: f64) -> Price {
        let last = self.own_offer.unwrap_or(self.opening);
        if share <= 0.0 {
            return last;
        }
        let price = Price::rounded(self.opening.amount() + share * self.room(), self.tick);
        self.role.better(self.role.other().better(price, last), self.walk_away)
    }
}
