//! What the reader's model sees of a message. Stored models depend on these features: changing them
//! needs a new bundle format.

use std::cmp::Ordering;

use forespeak_dialogue::bargain::Role;
use forespeak_dialogue::text::amounts::{Amount, Context, Mark, Sense, amounts};
use forespeak_dialogue::text::normalise;
use forespeak_dialogue::text::stance::stances;
use forespeak_dialogue::{Act, Price, fingerprint};

use super::vocabulary::{AMOUNT, DIGITS};
use super::{Features, Scorer, Vocabulary};

/// The acts of a message that offers nothing.
pub const ACTS: [Act; 10] = [
    Act::Greet,
    Act::Inquire,
    Act::Inform,
    Act::CounterNoprice,
    Act::Confirm,
    Act::Affirm,
    Act::Deny,
    Act::Agree,
    Act::Disagree,
    Act::Quit,
];
/// How many tokens to each side of an amount count as its clause.
const CLAUSE: usize = 9;
/// How many of a message's last tokens its act is read from.
const ACT_TOKENS: usize = 128;
/// The token before the first and after the last.
const EDGE: u32 = u32::MAX;
/// Where prices are told apart, as shares of the list price.
const SHARES: [f64; 11] = [0.05, 0.15, 0.3, 0.45, 0.7, 0.999, 1.001, 1.15, 1.5, 3.0, 10.0];

/// A possible offer: an amount in one of its senses, or none.
pub type Candidate<'a> = Option<(&'a Amount, Sense, Price)>;

/// A message with its amounts found and its words split.
pub struct Parsed {
    /// The normalised text.
    pub text: String,
    /// Its amounts.
    pub amounts: Vec<Amount>,
    pub(super) is_crowded: bool,
    tokens: Vec<u32>,
    /// For each amount: its token, and where its clause starts and ends.
    places: Vec<[usize; 3]>,
}

fn index(template: u32, values: &[u32]) -> u32 {
    let hash = fingerprint([template].iter().chain(values).flat_map(|value| value.to_le_bytes()));
    ((hash ^ (hash >> 32)) % Scorer::SIZE as u64) as u32
}

impl Parsed {
    /// Parses a message.
    pub fn new(text: &str, context: &Context, vocabulary: &Vocabulary) -> Self {
        let text = normalise(text);
        let (amounts, is_crowded) = amounts(&text, context);
        let tokens = vocabulary.encode(&with_placeholders(&text, &amounts));
        let place = |at: usize| {
            let is_outside =
                |&index: &usize| vocabulary.ends_clause(tokens[index]) || vocabulary.is_amount(tokens[index]);
            let (earliest, latest) = (at.saturating_sub(CLAUSE), tokens.len().min(at + 1 + CLAUSE));
            [
                at,
                (earliest..at).rev().find(is_outside).map_or(earliest, |index| index + 1),
                (at + 1..latest).find(is_outside).unwrap_or(latest),
            ]
        };
        let places = (0..tokens.len()).filter(|&at| vocabulary.is_amount(tokens[at])).map(place).collect();
        Self { text, amounts, is_crowded, tokens, places }
    }

    /// The amounts as they are written, where they could well be offers.
    pub fn likely_prices<'a>(&'a self, context: &'a Context) -> impl Iterator<Item = (&'a Amount, Price)> {
        let written =
            self.amounts.iter().filter(|amount| matches!(amount.senses[0].0, Sense::Digits | Sense::Words));
        written.map(|amount| (amount, amount.senses[0].1)).filter(|&(_, price)| context.is_likely(price))
    }

    /// Whether `amount` stands in `part`, a slice of the text.
    pub(super) fn is_in(&self, amount: &Amount, part: &str) -> bool {
        part.as_bytes().as_ptr_range().contains(&self.text[amount.span.start..].as_ptr())
    }

    /// Whether the message names money other than the listener's price.
    pub(super) fn names_other_price(&self, context: &Context) -> bool {
        let is_foreign = |amount: &Amount| matches!(amount.mark, Mark::Foreign(_));
        self.amounts.iter().any(is_foreign)
            || self.likely_prices(context).any(|(_, price)| Some(price) != context.other)
    }

    fn token(&self, at: usize, offset: isize) -> u32 {
        at.checked_add_signed(offset).and_then(|at| self.tokens.get(at)).map_or(EDGE, |&token| token)
    }

    /// Everything that could be the offer, starting with nothing.
    pub fn offer_candidates(&self, context: &Context) -> Vec<(Candidate<'_>, Features)> {
        let likely = self.likely_prices(context).count().min(2) as u32;
        let mut candidates = vec![(None, vec![index(0, &[context.speaker as u32, likely])])];
        for (amount, &place) in self.amounts.iter().zip(&self.places) {
            for &(sense, price) in &amount.senses {
                let mut features = self.price_features(amount, sense, price, context);
                features.extend(self.word_features(place, sense, price, context));
                features.extend(self.stance_features(amount, sense, price, context));
                candidates.push((Some((amount, sense, price)), features));
            }
        }
        candidates
    }

    fn price_features(&self, amount: &Amount, sense: Sense, price: Price, context: &Context) -> Features {
        let role = context.speaker as u32;
        let kind = sense_group(sense);
        let share =
            SHARES.partition_point(|&edge| edge < price.amount() / context.list_price.amount()) as u32;
        let [own, other] =
            [context.own, context.other].map(|standing| compare(price, standing, context.speaker));
        let marked = u32::from(amount.mark != Mark::None);
        let rivals: Vec<_> = self.likely_prices(context).filter(|&(_, rival)| rival != price).collect();
        let any = |holds: &dyn Fn(&Amount, Price) -> bool| {
            u32::from(rivals.iter().any(|&(rival, price)| holds(rival, price)))
        };
        let later = any(&|rival, _| rival.span.start > amount.span.start);
        let bolder = any(&|_, rival| context.speaker.prefers(rival, price));
        let softer = any(&|_, rival| context.speaker.prefers(price, rival) && Some(rival) != context.other);
        let is_year = u32::from((1950.0..2035.0).contains(&price.amount()) && price.amount() % 50.0 != 0.0);
        let has_rivals = u32::from(!rivals.is_empty());
        vec![
            index(1, &[sense as u32, has_rivals]),
            index(2, &[kind, share]),
            index(3, &[kind, share, role]),
            index(4, &[kind, own, other]),
            index(5, &[kind, other, has_rivals]),
            index(6, &[kind, marked, u32::from(context.is_likely(price))]),
            index(7, &[kind, later, has_rivals]),
            index(8, &[kind, bolder, softer, role]),
            index(9, &[kind, is_year, marked]),
            index(10, &[kind, u32::from(amount.senses.len() > 1), has_rivals]),
            index(11, &[kind, self.tokens.len().min(8) as u32]),
            index(12, &[kind, own, has_rivals, role]),
            index(13, &[kind, marked, share]),
            index(14, &[kind, u32::from(context.is_likely(amount.senses[0].1)), marked]),
            index(16, &[kind, marked, is_year, u32::from(context.own.or(context.other).is_some())]),
            index(
                17,
                &[
                    kind,
                    marked,
                    u32::from(price.amount() % 5.0 == 0.0),
                    price.amount().max(1.0).log10() as u32,
                ],
            ),
            index(18, &[kind, marked, own, other]),
            // With no offer to turn down, a price in range is seldom anything but the speaker's own.
            index(
                15,
                &[kind, u32::from(context.other.is_some()), u32::from(price == context.list_price), role],
            ),
        ]
    }

    fn word_features(
        &self,
        [at, start, end]: [usize; 3],
        sense: Sense,
        price: Price,
        context: &Context,
    ) -> Features {
        let kind = sense_group(sense);
        let word = |offset| self.token(at, offset);
        let (is_alone, echo) = (self.is_alone(price, context), echo(price, context));
        let mut features = vec![
            index(20, &[kind, word(-1)]),
            index(21, &[kind, word(-2), word(-1)]),
            index(22, &[kind, word(-3), word(-2), word(-1)]),
            index(23, &[kind, word(1)]),
            index(24, &[kind, word(1), word(2)]),
            index(25, &[kind, word(1), word(2), word(3)]),
            index(26, &[kind, word(-1), word(1)]),
            index(27, &[kind, echo, self.token(end, 0)]),
            index(28, &[kind, self.token(start, -1)]),
        ];
        for near in (start..end).filter(|&near| near != at) {
            let (side, token) = (u32::from(near > at), self.tokens[near]);
            features.extend([
                index(30, &[kind, side, token]),
                index(31, &[kind, side, token, echo]),
                index(32, &[kind, side, token, self.token(near, 1)]),
            ]);
        }
        if is_alone {
            // With no rival, the whole message bears on whether there is an offer at all.
            let around = at.saturating_sub(3 * CLAUSE)..self.tokens.len().min(at + 3 * CLAUSE);
            let pair = |near: usize| index(34, &[kind, self.tokens[near], self.token(near, 1)]);
            features.extend(around.filter(|near| !(start..end).contains(near)).map(pair));
        }
        if echo == 1 {
            let neighbours =
                (start.saturating_sub(CLAUSE)..start).chain(end..self.tokens.len().min(end + CLAUSE));
            features.extend(neighbours.map(|near| index(33, &[kind, self.tokens[near]])));
        }
        features
    }

    fn stance_features(&self, amount: &Amount, sense: Sense, price: Price, context: &Context) -> Features {
        let (kind, echo) = (sense_group(sense), echo(price, context));
        let is_alone = u32::from(self.is_alone(price, context));
        let found = (0..).zip(stances(&self.text, &amount.span)).filter(|it| it.1).map(|it| it.0);
        let found: Vec<u32> = found.collect();
        let mut features = vec![index(56, &[&[kind, echo], &found[..]].concat())];
        for (place, &stance) in found.iter().enumerate() {
            features.extend([
                index(50, &[kind, stance]),
                index(51, &[kind, stance, echo]),
                index(52, &[kind, stance, is_alone]),
                index(53, &[kind, stance, echo, is_alone]),
                index(54, &[kind, stance, u32::from(amount.mark != Mark::None)]),
            ]);
            // "Can't" refuses a price, but "can't go below" names one.
            features.extend(found[..place].iter().map(|&earlier| index(55, &[kind, earlier, stance])));
        }
        features
    }

    fn is_alone(&self, price: Price, context: &Context) -> bool {
        self.likely_prices(context).all(|(_, rival)| rival == price)
    }

    /// The features of each of [`ACTS`].
    pub fn act_candidates(&self, context: &Context) -> Vec<Features> {
        let stage = u32::from(context.after_offer) + u32::from(context.other.is_some());
        let count = self.tokens.len();
        let length = count.max(1).ilog2().min(5);
        let mut shared = vec![
            index(40, &[stage, length]),
            index(41, &[self.token(0, 0)]),
            index(42, &[self.token(0, 0), self.token(0, 1)]),
            index(43, &[self.token(count, -1)]),
        ];
        for at in count.saturating_sub(ACT_TOKENS)..count {
            let token = self.tokens[at];
            shared.extend([index(44, &[token]), index(45, &[token, self.token(at, 1)])]);
            // "Great" alone accepts an offer; at the head of a long message it only fills a pause.
            shared.push(index(46, &[token, stage, u32::from(count <= 5)]));
        }
        shared.sort_unstable();
        shared.dedup();
        let for_act =
            |act: Act| shared.iter().map(|feature| (feature + act as u32) % Scorer::SIZE as u32).collect();
        ACTS.map(for_act).into()
    }
}

/// Digits and words share their features.
fn sense_group(sense: Sense) -> u32 {
    (sense as u32).max(Sense::Words as u32)
}

/// The same words mean something else around the listener's price or the list price.
fn echo(price: Price, context: &Context) -> u32 {
    match price {
        _ if Some(price) == context.other => 1,
        _ if price == context.list_price => 2 + context.speaker as u32,
        _ => 0,
    }
}

fn compare(price: Price, standing: Option<Price>, speaker: Role) -> u32 {
    standing.map_or(0, |standing| match price.cmp(&standing) {
        Ordering::Equal => 1,
        _ => 2 + u32::from(speaker.prefers(price, standing)),
    })
}

/// `text` with each amount as one placeholder, currency sign included, and other digits as another.
fn with_placeholders(text: &str, amounts: &[Amount]) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copy = |part: &str, amount_follows: bool| {
        let mut in_digits = false;
        for letter in part.chars().filter(|letter| !"$€£'".contains(*letter)) {
            match (letter.is_ascii_digit(), in_digits) {
                (true, true) => {}
                (true, false) => masked.extend([" ", DIGITS, " "]),
                (false, _) => masked.push(if letter == '\n' { '.' } else { letter }),
            }
            in_digits = letter.is_ascii_digit();
        }
        masked.extend([" ", AMOUNT, " "].into_iter().filter(|_| amount_follows));
    };
    let mut from = 0;
    for amount in amounts {
        copy(&text[from..amount.span.start], true);
        from = amount.span.end;
    }
    copy(&text[from..], false);
    masked
}
