//! Amounts of money.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An amount of money, exact to a hundredth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Price(i64);

impl Price {
    /// The largest amount that is read as a price.
    pub const MAX: f64 = 1e12;
    /// The smallest step between prices.
    pub const CENT: Self = Self(1);

    /// The price nearest to `amount`.
    pub fn new(amount: f64) -> Self {
        Self((amount * 100.0).round() as i64)
    }

    /// The price nearest to `amount`, if that is a valid one.
    pub fn checked(amount: f64) -> Result<Self, String> {
        if (0.0..=Self::MAX).contains(&amount) {
            Ok(Self::new(amount))
        } else {
            Err(format!("must be a price from 0 to {}, not {amount}", Self::MAX))
        }
    }

    /// The multiple of `tick` nearest to `amount`.
    pub fn rounded(amount: f64, tick: Self) -> Self {
        Self((amount / tick.amount()).round() as i64 * tick.0)
    }

    /// The largest step that people count in (1, 5, 10, 25, 50, 100…) that is at most `amount`.
    pub fn tick(amount: f64) -> Self {
        let cents = (amount * 100.0).max(1.0) as i64;
        let magnitude = 10_i64.pow(cents.ilog10());
        let steps = [5 * magnitude, 5 * magnitude / 2, magnitude];
        // Nobody counts in steps of 2.50 or 0.025.
        let is_natural = |step: i64| step != 250 && step != 2;
        Self(steps.into_iter().find(|&step| step <= cents && is_natural(step)).unwrap_or(1))
    }

    /// The amount in whole units.
    pub fn amount(self) -> f64 {
        self.0 as f64 / 100.0
    }
}

impl fmt::Display for Price {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let digits = (self.0 / 100).to_string();
        for (index, digit) in digits.chars().enumerate() {
            let starts_group = index > 0 && (digits.len() - index).is_multiple_of(3);
            write!(formatter, "{}{digit}", if starts_group { "," } else { "" })?;
        }
        match self.0 % 100 {
            0 => Ok(()),
            cents => write!(formatter, ".{cents:02}"),
        }
    }
}

impl Serialize for Price {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0 % 100 == 0 {
            serializer.serialize_i64(self.0 / 100)
        } else {
            serializer.serialize_f64(self.amount())
        }
    }
}

impl<'de> Deserialize<'de> for Price {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::checked(f64::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// A currency's symbol or code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Currency(String);

impl Currency {
    /// The symbol or code as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `price` as it is written in this currency: `$1,200` or `1,200 CHF`.
    pub fn write(&self, price: Price) -> String {
        if self.0.ends_with(char::is_alphabetic) {
            format!("{price} {}", self.0)
        } else {
            format!("{}{price}", self.0)
        }
    }

    /// The inverse of [`write`](Self::write).
    pub fn read(&self, text: &str) -> Option<Price> {
        let amount = text.replace(&self.0, "").replace(',', "").trim().parse().ok()?;
        Price::checked(amount).ok().filter(|&price| self.write(price) == text)
    }
}

impl Default for Currency {
    fn default() -> Self {
        Self("$".into())
    }
}

impl TryFrom<String> for Currency {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let symbol = text.trim();
        let is_unfit = |letter: char| {
            letter.is_numeric() || letter.is_control() || letter.is_whitespace() || letter == ','
        };
        if !(1..=12).contains(&symbol.chars().count()) || symbol.contains(is_unfit) || symbol == "." {
            return Err("must be a symbol or a code, such as \"€\" or \"CHF\"".into());
        }
        Ok(Self(symbol.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round() {
        let ticks = [0.0, 0.03, 0.3, 3.0, 7.5, 30.0, 99.0, 260.0].map(|most| Price::tick(most).amount());
        assert_eq!(ticks, [0.01, 0.01, 0.25, 1.0, 5.0, 25.0, 50.0, 250.0]);
    }

    #[test]
    fn written_prices_read_back() {
        for (symbol, amount, text) in
            [("$", 1234567.5, "$1,234,567.50"), ("CHF", 950.0, "950 CHF"), ("R$", 0.05, "R$0.05")]
        {
            let currency = Currency::try_from(symbol.to_string()).unwrap();
            assert_eq!(currency.write(Price::new(amount)), text);
            assert_eq!(currency.read(text), Some(Price::new(amount)));
        }
    }
}
