//! What is remembered of one side's offers.

use crate::Price;

/// One side's opening price and latest offers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Offers {
    opening: Option<Price>,
    /// Newest first.
    latest: [Option<Price>; 4],
    /// How many offers the side has made.
    pub count: usize,
    /// How many messages the side has sent since its price last changed.
    pub stalls: usize,
}

impl Offers {
    /// The first price that the side named of its own.
    pub fn opening(&self) -> Option<Price> {
        self.opening
    }

    /// The side's latest price.
    pub fn standing(&self) -> Option<Price> {
        self.latest[0]
    }

    /// The side's last three changes of price, newest first, each as (from, to).
    pub fn changes(&self) -> [Option<(Price, Price)>; 3] {
        [0, 1, 2].map(|age| self.latest[age + 1].zip(self.latest[age]))
    }

    /// Records that the side accepted the other's price, which is no opening price of its own.
    pub fn record_acceptance(&mut self, price: Price) {
        let opening = self.opening;
        self.record(Some(price));
        self.opening = opening;
    }

    /// Records that the side no longer stands by any offer.
    pub fn withdraw(&mut self) {
        self.latest = Default::default();
    }

    /// Records a message, with the price that it offers.
    pub fn record(&mut self, offer: Option<Price>) {
        let moved = offer.is_some() && offer != self.standing();
        self.stalls = if moved { 0 } else { self.stalls + 1 };
        if offer.is_some() {
            self.opening = self.opening.or(offer);
            self.latest.rotate_right(1);
            self.latest[0] = offer;
            self.count += 1;
        }
    }
}
