//! What we are bargaining for.

use serde::{Deserialize, Serialize};

use crate::request::RequestError;
use crate::{Currency, Price};

/// Which side of the sale someone is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Wants a low price.
    Buyer,
    /// Wants a high price.
    Seller,
}

impl std::fmt::Display for Role {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl Role {
    /// The opposite role.
    pub fn other(self) -> Self {
        match self {
            Self::Buyer => Self::Seller,
            Self::Seller => Self::Buyer,
        }
    }

    /// The sign of a concession: a buyer's prices rise and a seller's fall.
    pub fn direction(self) -> f64 {
        match self {
            Self::Buyer => 1.0,
            Self::Seller => -1.0,
        }
    }

    /// Whether `price` is strictly better for this role than `other`.
    pub fn prefers(self, price: Price, other: Price) -> bool {
        match self {
            Self::Buyer => price < other,
            Self::Seller => price > other,
        }
    }

    /// Whichever price is better for this role.
    pub fn better(self, a: Price, b: Price) -> Price {
        if self.prefers(a, b) { a } else { b }
    }
}

/// The numbers of a goal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Terms {
    /// Our role.
    pub role: Role,
    /// The price in the listing.
    pub list_price: Price,
    /// The price that we hope for.
    pub target: Price,
    /// Our walk-away price.
    pub limit: Price,
    /// The number of our messages to plan for.
    pub max_turns: usize,
}

impl Terms {
    /// `max_turns` where the goal does not give it.
    pub const DEFAULT_TURNS: usize = 10;
    /// The largest `max_turns`.
    pub const MOST_TURNS: usize = 200;

    /// Whether `price` is no worse for us than our limit.
    pub fn allows(&self, price: Price) -> bool {
        !self.role.prefers(self.limit, price)
    }

    /// Whether there is only one price that we would name.
    pub fn is_fixed_price(&self) -> bool {
        self.target == self.limit
    }

    /// Checks that the prices do not contradict each other.
    pub fn validate(&self) -> Result<(), RequestError> {
        let Self { role, list_price, target, limit, max_turns } = *self;
        let fault = |field: &str, message: String| Err(RequestError::at(format!("goal.{field}"), message));
        if list_price < Price::CENT {
            return fault("list_price", "must be above zero".into());
        }
        if target < Price::CENT {
            return fault("target", "must be above zero".into());
        }
        if target > list_price {
            return fault("target", format!("the target ({target}) is above the list price ({list_price})"));
        }
        if !self.allows(target) {
            let relation = if role == Role::Buyer {
                "a buyer's limit cannot be below"
            } else {
                "a seller's limit cannot be above"
            };
            return fault(
                "limit",
                format!("{relation} the target: the limit is {limit} and the target is {target}"),
            );
        }
        Self::check_turns(max_turns)
    }

    /// Checks the `max_turns` of any goal.
    pub(crate) fn check_turns(max_turns: usize) -> Result<(), RequestError> {
        if !(1..=Self::MOST_TURNS).contains(&max_turns) {
            return Err(RequestError::at(
                "goal.max_turns",
                format!("must be from 1 to the limit of {}", Self::MOST_TURNS),
            ));
        }
        Ok(())
    }
}

/// A `negotiate` goal.
#[derive(Clone, Debug, PartialEq)]
pub struct Goal {
    /// What is for sale.
    pub item: String,
    /// The listing's text, from which questions are answered.
    pub description: String,
    /// The currency of all prices.
    pub currency: Currency,
    /// Role, prices and turns.
    pub terms: Terms,
}
