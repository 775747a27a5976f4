//! Who bargains over what, and the course of one episode.

use std::sync::Arc;

use rand::RngExt;

use super::{Family, HumanModel, Opponent};
use crate::bargain::{Negotiation, Role, Terms};
use crate::{Act, Move, Price, Random, Side};

/// A listing: its price, and what the buyer hopes to pay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    /// The price in the listing.
    pub list_price: Price,
    /// The buyer's target, below the list price.
    pub buyer_target: Price,
}

impl Case {
    /// A made-up listing, from 5 to 50,000, with a target 5% to 65% below it.
    pub fn random(random: &mut Random) -> Self {
        let amount = 5.0 * 10_f64.powf(random.random_range(0.0..4.0));
        let list_price = Price::rounded(amount, Price::tick(amount / 10.0));
        let target = list_price.amount() * random.random_range(0.35..0.95);
        Self { list_price, buyer_target: Price::rounded(target, Price::tick(amount / 100.0)) }
    }

    /// The round price that is `share` of the way from the buyer's target to the list price.
    fn between(&self, share: f64) -> Price {
        let (low, high) = (self.buyer_target.amount(), self.list_price.amount());
        Price::rounded(low + share * (high - low), Price::tick((high - low) / 15.0))
            .clamp(Price::CENT, self.list_price)
    }
}

/// A case with both sides' hidden limits drawn.
#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    /// The listing.
    pub case: Case,
    /// Our goal.
    pub terms: Terms,
    /// The other side's walk-away price.
    pub walk_away: Price,
}

impl Scenario {
    /// Draws the two limits. They leave no room for a deal about one time in four.
    pub fn random(case: Case, role: Role, random: &mut Random) -> Self {
        let floor = case.between(random.random_range(-0.1..0.8));
        let ceiling = case.between(random.random_range(0.2..1.0)).max(case.buyer_target);
        let (target, limit, walk_away) = match role {
            Role::Buyer => (case.buyer_target, ceiling, floor),
            Role::Seller => (case.list_price, floor, ceiling),
        };
        let terms =
            Terms { role, list_price: case.list_price, target, limit, max_turns: Terms::DEFAULT_TURNS };
        Self { case, terms, walk_away }
    }

    /// A scenario for training: as [`random`](Self::random), but with the other goals that callers
    /// bring, such as a fixed price or another number of turns.
    pub fn varied(random: &mut Random) -> Self {
        let role = if random.random() { Role::Buyer } else { Role::Seller };
        let mut scenario = Self::random(Case::random(random), role, random);
        let terms = &mut scenario.terms;
        match (random.random_range(0..40), role) {
            (0, _) => terms.target = terms.limit,
            (1..5, Role::Buyer) => terms.limit = terms.list_price,
            (1..7, Role::Seller) => {
                let room = terms.list_price.amount() - terms.limit.amount();
                terms.target = Price::new(terms.limit.amount() + room * random.random_range(0.1..1.0));
            }
            _ => {}
        }
        if random.random_ratio(1, 4) {
            terms.max_turns = random.random_range(1..=20);
        }
        scenario
    }

    /// Whether some price suits both sides.
    pub fn has_room(&self) -> bool {
        self.terms.allows(self.walk_away)
    }
}

/// A negotiation against a simulated opponent; it always waits for our move.
#[derive(Clone, Debug)]
pub struct Episode {
    /// How it was set up.
    pub scenario: Scenario,
    /// What we know.
    pub negotiation: Negotiation,
    opponent: Opponent,
}

impl Episode {
    /// Starts an episode. The opponent may speak first.
    pub fn new(scenario: Scenario, family: Family, human: &Arc<HumanModel>, random: &mut Random) -> Self {
        let mut opponent = Opponent::new(&scenario, family, human, random);
        let mut negotiation = Negotiation::new(scenario.terms);
        if let Some(opening) = opponent.open() {
            negotiation.play(Side::Them, opening);
        }
        Self { scenario, negotiation, opponent }
    }

    /// Plays our move and, unless that ends it, their reply.
    pub fn step(&mut self, ours: Move) {
        self.negotiation.play(Side::Us, ours);
        if !self.negotiation.is_over() {
            let reply = self.opponent.reply(self.negotiation.ours.standing());
            self.negotiation.play(Side::Them, reply);
        }
    }

    /// Their reply in a negotiation that is kept elsewhere.
    pub fn answer(&mut self, negotiation: &Negotiation) -> Move {
        match self.opponent.reply(negotiation.ours.standing()) {
            Move { act: Act::Counter, price: Some(price) } => negotiation.offer(price),
            reply => reply,
        }
    }

    /// Plays to the end with `policy` choosing our moves.
    pub fn play_out(mut self, mut policy: impl FnMut(&Negotiation) -> Move) -> Self {
        while !self.negotiation.is_over() {
            self.step(policy(&self.negotiation));
        }
        self
    }
}
