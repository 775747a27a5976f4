//! Where a negotiation stands, message by message.

use super::{Offers, Terms};
use crate::{Act, Move, Price, Reading, Side, Turn};

/// Whether the negotiation has ended, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Still going.
    Open,
    /// One side accepted the other's standing offer.
    Reached(Price),
    /// This side walked away.
    Failed(Side),
}

/// Why their standing offer cannot be agreed to until they confirm it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// We may have misread it.
    Doubt,
    /// It comes with a condition.
    Condition,
}

/// A negotiation from our side of the table.
#[derive(Clone, Debug)]
pub struct Negotiation {
    /// Our goal.
    pub terms: Terms,
    /// Our offers.
    pub ours: Offers,
    /// Their offers.
    pub theirs: Offers,
    /// Whether it has ended.
    pub status: Status,
    /// Every turn so far, as it was understood.
    pub turns: Vec<Turn>,
    /// How many messages we have sent.
    pub our_turns: usize,
    /// Whether one of our messages has named a price past our limit.
    pub overstepped: bool,
    /// The price of the last deal, which holds even if they go back on it.
    pub(super) last_deal: Option<Price>,
    /// What their messages since our last one call for.
    pub(super) prompts: Prompts,
    /// Whether we have asked them to name or improve a price.
    pub(super) has_asked: bool,
    /// The caveat on their standing offer, and their offers as they were before it.
    unconfirmed: Option<(Caveat, Offers)>,
    /// Whether our last message asked them to confirm their standing offer.
    confirming: bool,
}

/// What the other side has done since we last spoke.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Prompts {
    /// Offered, objected or asked for a price.
    pub(super) bargained: bool,
    pub(super) asked_price: bool,
    /// Named a price in another currency.
    pub(super) foreign_price: bool,
    /// Confirmed the offer that we asked about.
    pub(super) confirmed: bool,
    /// Accepted before we had named a price.
    pub(super) accepted_listing: bool,
}

impl Negotiation {
    /// A negotiation in which nothing has been said.
    pub fn new(terms: Terms) -> Self {
        Self {
            terms,
            ours: Offers::default(),
            theirs: Offers::default(),
            status: Status::Open,
            turns: Vec::new(),
            our_turns: 0,
            overstepped: false,
            last_deal: None,
            prompts: Prompts::default(),
            has_asked: false,
            unconfirmed: None,
            confirming: false,
        }
    }

    /// One side's offers.
    pub fn offers(&self, side: Side) -> &Offers {
        match side {
            Side::Us => &self.ours,
            Side::Them => &self.theirs,
        }
    }

    /// Our planned messages that are still to come, the next one included.
    pub fn turns_left(&self) -> usize {
        self.terms.max_turns.saturating_sub(self.our_turns)
    }

    /// Whether nothing is left to plan: it has ended, or they have answered our last planned message.
    pub fn is_over(&self) -> bool {
        self.status != Status::Open
            || (self.turns_left() == 0 && self.turns.last().is_some_and(|it| it.side == Side::Them))
    }

    /// Why their standing offer cannot be agreed to yet.
    pub fn caveat(&self) -> Option<Caveat> {
        self.unconfirmed.map(|(caveat, _)| caveat)
    }

    /// The price of the last deal, even if they have gone back on it.
    pub fn last_deal(&self) -> Option<Price> {
        self.last_deal
    }

    /// The move that offers `price` now.
    pub fn offer(&self, price: Price) -> Move {
        let is_first = self.ours.count + self.theirs.count == 0;
        Move::priced(if is_first { Act::Propose } else { Act::Counter }, price)
    }

    /// Records a move that is known exactly.
    pub fn play(&mut self, side: Side, made: Move) {
        self.record(side, &made.into());
    }

    /// Records a message.
    pub fn record(&mut self, side: Side, reading: &Reading) {
        let made = match side {
            Side::Us => self.record_ours(reading),
            Side::Them => self.record_theirs(reading),
        };
        if let Status::Reached(price) = self.status {
            self.last_deal = Some(price);
            self.unconfirmed = None;
        }
        self.turns.push(Turn { side, made });
    }

    fn record_ours(&mut self, reading: &Reading) -> Move {
        self.our_turns += 1;
        self.prompts = Prompts::default();
        self.confirming =
            reading.act == Act::Confirm && reading.price.is_some() && reading.price == self.theirs.standing();
        self.has_asked |= matches!(reading.act, Act::Inquire | Act::CounterNoprice);
        let offer = match reading.act {
            _ if reading.currency.is_some() => None,
            Act::Confirm | Act::Quit => None,
            Act::Agree if !reading.is_doubtful() => reading.price.or(self.deal()).or(self.theirs.standing()),
            _ => reading.price,
        };
        let asked_about = Move { act: reading.act, price: reading.price.filter(|_| self.confirming) };
        let made = offer.map_or(asked_about, |price| self.offer(price));
        match offer {
            Some(price) => {
                self.overstepped |= !self.terms.allows(price);
                let accepts = reading.act == Act::Agree || self.caveat().is_none();
                if accepts && Some(price) == self.theirs.standing() {
                    self.ours.record_acceptance(price);
                    self.status = Status::Reached(price);
                    return Move::priced(Act::Agree, price);
                }
                self.status = Status::Open;
            }
            // Our goodbye to someone who has left does not make us the one who walked.
            None if reading.act == Act::Quit && self.status == Status::Open => {
                self.status = Status::Failed(Side::Us)
            }
            None => {}
        }
        self.ours.record(offer);
        made
    }

    fn record_theirs(&mut self, reading: &Reading) -> Move {
        let answers_confirmation = std::mem::take(&mut self.confirming);
        self.prompts.asked_price |= reading.asks_price;
        self.prompts.bargained |= reading.asks_price || reading.act.is_objection() || reading.act.is_offer();
        let says_yes = reading.act == Act::Agree || (answers_confirmation && reading.act == Act::Affirm);
        let implied = if answers_confirmation { self.theirs.standing() } else { self.ours.standing() };
        let offer = reading.price.or(implied.filter(|_| says_yes)).filter(|_| reading.act != Act::Quit);

        match offer {
            // A deal is not undone by what may only be a time or a house number.
            Some(_) if self.deal().is_some() && reading.is_doubtful() && reading.condition.is_none() => {
                Act::Inform.into()
            }
            Some(_) if reading.currency.is_some() => {
                self.prompts.foreign_price = true;
                self.status = Status::Open;
                Act::CounterNoprice.into()
            }
            Some(price) => self.record_their_offer(price, reading, answers_confirmation),
            None => {
                if let (true, Some((_, earlier))) = (answers_confirmation, self.unconfirmed) {
                    // They would not confirm it, so it was no offer.
                    (self.theirs, self.unconfirmed) = (earlier, None);
                }
                self.theirs.record(None);
                self.prompts.accepted_listing |= says_yes && !reading.is_doubtful();
                let goes_back = reading.act.is_objection() && !reading.is_doubtful() && self.deal().is_some();
                if goes_back || reading.act == Act::Quit {
                    self.status = if goes_back { Status::Open } else { Status::Failed(Side::Them) };
                    self.theirs.withdraw();
                    self.unconfirmed = None;
                }
                if says_yes { Act::Affirm } else { reading.act }.into()
            }
        }
    }

    fn record_their_offer(&mut self, price: Price, reading: &Reading, answers_confirmation: bool) -> Move {
        let made = self.offer(price);
        let caveat = match reading.condition {
            Some(_) => Some(Caveat::Condition),
            None => reading.is_doubtful().then_some(Caveat::Doubt),
        };
        let earlier = self.unconfirmed.map_or(self.theirs, |(_, earlier)| earlier);
        self.unconfirmed = caveat.map(|caveat| (caveat, earlier));
        self.prompts.confirmed = answers_confirmation && Some(price) == self.theirs.standing();
        self.prompts.bargained = true;
        self.prompts.foreign_price = false;
        self.status = Status::Open;
        if Some(price) != self.ours.standing() {
            self.theirs.record(Some(price));
            return made;
        }
        self.theirs.record_acceptance(price);
        if caveat.is_none() {
            self.status = Status::Reached(price);
            return Move::priced(Act::Agree, price);
        }
        made
    }

    /// The agreed price, while there is a deal.
    pub fn deal(&self) -> Option<Price> {
        match self.status {
            Status::Reached(price) => Some(price),
            _ => None,
        }
    }
}
