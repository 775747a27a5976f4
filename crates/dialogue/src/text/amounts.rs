//! The amounts in a message, and the prices that each could mean. The reader chooses among them.

use std::ops::Range;

pub use super::currencies::Mark;
use super::numbers::numbers;
use super::{around, currencies, patterns};
use crate::bargain::{Negotiation, Role};
use crate::{Act, Currency, Price, Side};

/// The most amounts that are weighed in one message; of more, the last ones.
pub const MOST_AMOUNTS: usize = 32;
/// How far around an amount its wording is looked at, in bytes.
const REACH: usize = 40;

patterns! {
    /// What makes the number before it a measure.
    UNIT = r"^(?:[ -]?(?:gb|gigs?|tb|mb|cm|mm|km|kg|lbs?|inch|inches|feet|foot|ft|sq|square|sqft|miles?|years?|yrs?|months|weeks|days?|hours?|hrs?"
        r"|minutes?|mins?|pm|am|o'?clock|watts?|w|v|volts?|mph|mpg|hd|sf|meters?|metres?|speed|bedrooms?)\b|(?:st|nd|rd|th)\b|\x22)";
    /// What makes the number after it a time of day.
    APPOINTMENT = r"\b(?:come(?: by| over| round)?|be (?:there|home|over)|see (?:you|u|ya)|off(?: work)?|arrive|(?:stop|swing|drop) by|(?:pick (?:it |them )?|meet )up|free|available)"
        r"(?: today| tomorrow| tonight)? (?:at|by|around|after|before) $";
    PERCENT = r"^ ?(?:%|percent\b|per cent\b)";
    LESS_AFTER = r"^[ $€£]*(?:dollars? |bucks? |euros? |quid )?(?:off|less|lower|cheaper|discount|below|under)\b";
    LESS_BEFORE = r"\b(?:knock|shave|take off|knock off|discount(?: of| it)?|down|(?:drop|lower|reduce)(?: it)?|(?:down|drop|lower|reduce|it|price) by(?: about)?|minus)(?: another| an extra)? [$€£]?$";
    MORE_AFTER = r"^[ $€£]*(?:dollars? |bucks? |euros? |quid )?(?:more|extra|higher|on top)\b";
    MORE_BEFORE = r"\b(?:another|extra|additional|add|up|up by) [$€£]?$";
    FROM_LIST = r"\b(?:asking|list|listed|listing|original|sticker|advertised)\b";
    MIDDLE = r"\bsplit (?:the difference|it)\b|\bin the middle\b|\bhalf ?way\b";
    FULL = r"\b(?:full|asking|list|listed|listing) price\b";
    HALF = r"\bhalf (?:price|off|of that|that|the price)\b";
}

/// What is known when a message is read.
#[derive(Clone, Debug)]
pub struct Context {
    /// Who is speaking.
    pub speaker: Role,
    /// The price in the listing.
    pub list_price: Price,
    /// The speaker's standing offer.
    pub own: Option<Price>,
    /// The listener's standing offer, or the price that the listener has just asked about.
    pub other: Option<Price>,
    /// Whether the listener's last message named that price, so that a plain yes accepts it.
    pub after_offer: bool,
    /// The goal's currency.
    pub currency: Currency,
}

impl Context {
    /// The context of `side`'s next message.
    pub fn new(negotiation: &Negotiation, side: Side, currency: &Currency) -> Self {
        let (speaker, listener) = match side {
            Side::Us => (negotiation.terms.role, Side::Them),
            Side::Them => (negotiation.terms.role.other(), Side::Us),
        };
        let last = negotiation.turns.last().filter(|turn| turn.side == listener).map(|turn| turn.made);
        let asked_about = last.filter(|made| made.act == Act::Confirm).and_then(|made| made.price);
        Self {
            speaker,
            list_price: negotiation.terms.list_price,
            own: negotiation.offers(side).standing(),
            other: asked_about.or(negotiation.offers(listener).standing()),
            after_offer: last.is_some_and(|made| made.price.is_some()),
            currency: currency.clone(),
        }
    }

    /// Whether `price` is in the range where most offers are.
    pub fn is_likely(&self, price: Price) -> bool {
        (0.3..=1.3).contains(&(price.amount() / self.list_price.amount()))
    }

    /// The buyer's standing offer, and the seller's or else the list price.
    fn bid_and_ask(&self) -> (Option<f64>, f64) {
        let (bid, ask) =
            if self.speaker == Role::Buyer { (self.own, self.other) } else { (self.other, self.own) };
        (bid.map(Price::amount), ask.unwrap_or(self.list_price).amount())
    }
}

/// How an amount becomes a price.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sense {
    /// As written, in digits.
    Digits,
    /// As written, in words.
    Words,
    /// With its thousands or hundreds left unsaid: "I could do 6".
    Shorthand,
    /// "Twenty off".
    Less,
    /// "Another twenty".
    More,
    /// "Split the difference".
    Middle,
    /// "Your asking price", or "half price".
    Listed,
}

/// A place in a message that may name a price.
#[derive(Clone, Debug, PartialEq)]
pub struct Amount {
    /// Where it stands in the normalised text.
    pub span: Range<usize>,
    /// The currency beside it.
    pub mark: Mark,
    /// The prices that it could mean.
    pub senses: Vec<(Sense, Price)>,
}

/// The amounts in normalised `text`, in order, and whether there were too many to weigh.
pub fn amounts(text: &str, context: &Context) -> (Vec<Amount>, bool) {
    let numbers = numbers(text);
    let skipped = numbers.len().saturating_sub(MOST_AMOUNTS);
    let written = numbers.into_iter().skip(skipped).filter_map(|number| {
        let (before, after) = around(text, &number.span, REACH);
        let mark = currencies::mark(text, &number.span, &context.currency);
        let is_glued = before.ends_with(char::is_alphabetic) || after.starts_with(char::is_alphabetic);
        // "64 gb" and "s8" are not prices, though "how about120" may be.
        let is_measure = UNIT.is_match(after)
            || is_appointment(number.value, before)
            || (is_glued && !context.is_likely(Price::new(number.value)));
        let plain = if number.in_words { Sense::Words } else { Sense::Digits };
        (mark != Mark::None || !is_measure)
            .then(|| amount(number.span, mark, senses(number.value, plain, before, after, context)))
    });
    let mut found: Vec<Amount> =
        written.chain(implied(text, context)).filter(|it| !it.senses.is_empty()).collect();
    found.sort_by_key(|amount| amount.span.start);
    found.dedup_by(|later, earlier| later.span.start < earlier.span.end);
    (found, skipped > 0)
}

/// "See you at 6" or "at 230"; but "I'll pick it up at 230" may well be a price.
fn is_appointment(value: f64, before: &str) -> bool {
    let has_minutes =
        value < 1300.0 && value % 100.0 < 60.0 && value % 5.0 == 0.0 && !before.contains("pick");
    (value < 13.0 || (value >= 100.0 && has_minutes)) && APPOINTMENT.is_match(before)
}

fn amount(span: Range<usize>, mark: Mark, senses: impl IntoIterator<Item = (Sense, f64)>) -> Amount {
    let valid = |(sense, value)| Some((sense, Price::checked(value).ok()?));
    Amount { span, mark, senses: senses.into_iter().filter_map(valid).collect() }
}

fn senses(value: f64, plain: Sense, before: &str, after: &str, context: &Context) -> Vec<(Sense, f64)> {
    let (bid, ask) = context.bid_and_ask();
    let list = context.list_price.amount();
    if let Some(sign) = PERCENT.find(after) {
        let is_discount = LESS_AFTER.is_match(&after[sign.end()..]) || LESS_BEFORE.is_match(before);
        return is_discount.then_some((Sense::Less, list * (1.0 - value / 100.0))).into_iter().collect();
    }
    let mut senses = vec![(plain, value)];
    if value < 100.0 && list >= 1000.0 {
        senses.extend(
            [value * 1e3, value * 1e2]
                .into_iter()
                .filter(|&it| context.is_likely(Price::new(it)))
                .map(|it| (Sense::Shorthand, it)),
        );
    }
    if LESS_AFTER.is_match(after) || LESS_BEFORE.is_match(before) {
        senses.push((Sense::Less, if FROM_LIST.is_match(after) { list } else { ask } - value));
    }
    if MORE_AFTER.is_match(after) || MORE_BEFORE.is_match(before) {
        senses.extend(bid.map(|bid| (Sense::More, bid + value)));
    }
    senses
}

/// Prices that are named with no number.
fn implied(text: &str, context: &Context) -> impl Iterator<Item = Amount> {
    let (bid, ask) = context.bid_and_ask();
    let list = context.list_price.amount();
    let phrases = [
        (&MIDDLE, Sense::Middle, bid.map(|bid| (bid + ask) / 2.0)),
        (&FULL, Sense::Listed, Some(list)),
        (&HALF, Sense::Listed, Some(list / 2.0)),
    ];
    phrases.into_iter().filter_map(move |(phrase, sense, price)| {
        Some(amount(phrase.find(text)?.range(), Mark::None, [(sense, price?)]))
    })
}
