//! Scripts: conversations as a drafter reads them, with some of the words left open.
//!
//! A turn is a new line with its speaker, in bargaining a tag, a colon and its words. The tag is the
//! turn's outline token: an act, or an offer in hundredths of the list price. Stored drafters depend
//! on this layout.

use std::ops::RangeInclusive;

use crate::bargain::Role;
use crate::bargain::outline::{self, TOKENS_A_SIDE};
use crate::talk::{self, Aim};
use crate::text::patterns;
use crate::text::words::words;
use crate::{Act, Move, Price, Side, Turn};

/// Stands for an amount of money in a line's text. Code fills amounts in, so no model invents one.
pub const AMOUNT: char = '\u{fffc}';
/// Stands for a token that is yet to be drawn.
pub const MASK: char = '░';
/// The number of tags.
pub const TAGS: usize = TOKENS_A_SIDE;
/// No window holds more than this of one text, in bytes.
pub(crate) const LONGEST_TEXT: usize = 4096;
/// The acts of [`Act::ALL`], each as a word that any backbone has one token for.
const ACT_WORDS: [&str; 12] =
    ["hello", "ask", "tell", "offer", "counter", "push", "check", "yes", "no", "agree", "refuse", "quit"];

patterns! {
    NUMBER = r"(?i)([$€£] ?)?\b([0-9][0-9,]*(?:\.[0-9]+)?)(k\b)?( ?[$€£]| ?(?:dollars?|bucks)\b)?";
}

/// See the [module](self).
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// What the conversation is about.
    pub header: String,
    /// What was really said. The earliest lines give way where there is no room.
    pub history: Vec<Line>,
    /// What is to come.
    pub plan: Vec<Line>,
    /// Words that may not be drawn, though they may be pinned.
    pub avoided: Vec<String>,
}

/// One turn.
#[derive(Clone, Debug)]
pub struct Line {
    /// `buyer`, `seller`, `system` or `user`.
    pub speaker: &'static str,
    /// Its tag.
    pub tag: Tag,
    /// Its words.
    pub words: Words,
}

/// What a bargaining turn does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// The turn is small talk.
    None,
    /// The tag of this number.
    Given(usize),
    /// The drafter draws it.
    Open,
}

/// A turn's words.
#[derive(Clone, Debug)]
pub enum Words {
    /// This text.
    Given(String),
    /// The drafter's, around the pins.
    Open {
        /// What has to be among them, in order.
        pins: Vec<Pin>,
        /// How many tokens such a turn has.
        length: RangeInclusive<usize>,
    },
    /// The caller's, with the drafter's between.
    Laid(Vec<Stretch>),
}

/// A part of a turn that the caller has laid out.
#[derive(Clone, Debug)]
pub enum Stretch {
    /// Words that stay.
    Kept {
        /// As the caller wrote them.
        shown: String,
        /// With [`AMOUNT`] for the turn's price.
        read: String,
    },
    /// This many tokens to draw.
    Masks(usize),
}

/// Something pinned inside a turn.
#[derive(Clone, Debug)]
pub enum Pin {
    /// A word or a phrase.
    Word(String),
    /// An amount, as it is to be shown.
    Amount(String),
}

impl Pin {
    fn shown(&self) -> &str {
        let (Self::Word(text) | Self::Amount(text)) = self;
        text
    }
}

/// The text of a tag.
pub fn tag_text(tag: usize) -> String {
    ACT_WORDS.get(tag).map_or_else(|| (tag - Act::ALL.len()).to_string(), |&word| word.into())
}

/// `text` on one line, cut to what a window could hold, and with no placeholder of its own.
fn plain(text: &str) -> String {
    let text = text[..text.floor_char_boundary(LONGEST_TEXT)].replace(AMOUNT, " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` with [`AMOUNT`] for each number that has a currency or is near the list price.
pub fn without_amounts(text: &str, list_price: Price) -> String {
    let replace = |found: &regex::Captures| {
        let scale = if found.get(3).is_some() { 1000.0 } else { 1.0 };
        let share = found[2].replace(',', "").parse().unwrap_or(0.0) * scale / list_price.amount();
        let is_money = found.get(1).or(found.get(4)).is_some() || (0.2..=1.5).contains(&share);
        let comma = if found[0].ends_with(',') { "," } else { "" };
        if is_money { format!("{AMOUNT}{comma}") } else { found[0].to_owned() }
    };
    NUMBER.replace_all(&plain(text), replace).into()
}

/// `text` with [`AMOUNT`] wherever `amount` is a whole number of it, as $22 is not in $22.50.
fn marked(text: &str, amount: &str) -> String {
    let mut marked = text.to_owned();
    for (at, _) in text.rmatch_indices(amount) {
        let (before, after) = (text[..at].trim_end_matches(['.', ',']), &text[at + amount.len()..]);
        let is_digit = |letter: char| letter.is_ascii_digit();
        if !before.ends_with(is_digit) && !after.trim_start_matches(['.', ',']).starts_with(is_digit) {
            marked.replace_range(at..at + amount.len(), &AMOUNT.to_string());
        }
    }
    marked
}

/// The header of a talk: for a recommendation, the profile and what is known of the item.
pub fn talk_header(goal: Option<&talk::Goal>) -> String {
    let Some(Aim::Recommend(it)) = goal.map(|goal| &goal.aim) else { return String::new() };
    let likes = (!it.profile.likes.is_empty()).then(|| format!("likes: {}.", it.profile.likes.join(", ")));
    let facts =
        it.knowledge.iter().filter(|triple| triple.contains(&it.item)).map(|triple| triple.join(" ") + ".");
    let others = it.profile.others.iter().map(|(key, values)| format!("{key}: {}.", values.join(", ")));
    plain(&likes.into_iter().chain(facts).chain(others).collect::<Vec<_>>().join(" "))
}

impl Line {
    fn talk(side: Side, words: Words) -> Self {
        Self { speaker: if side == Side::Us { "system" } else { "user" }, tag: Tag::None, words }
    }

    /// A turn of small talk with this text.
    pub fn said(side: Side, text: &str) -> Self {
        Self::talk(side, Words::Given(plain(text)))
    }

    /// A turn of small talk in which `keywords` come up.
    pub fn around(side: Side, keywords: &[String]) -> Self {
        Self::talk(
            side,
            Words::Open { pins: keywords.iter().cloned().map(Pin::Word).collect(), length: 9..=15 },
        )
    }

    /// Lays an open turn out as `template`, which has a [`MASK`] for each token to draw. What the turn has
    /// to hold is added at the end if the template lacks it. False if the turn's words are given.
    pub fn lay(&mut self, template: &str) -> bool {
        let Words::Open { pins, .. } = &self.words else { return false };
        let mut template = plain(template);
        let (said, mut from) = (words(&template), Some(0));
        let amount = pins.iter().find(|it| matches!(it, Pin::Amount(_))).map(Pin::shown);
        for pin in pins {
            let own = words(pin.shown());
            from = match pin {
                Pin::Amount(shown) => from.filter(|_| marked(&template, shown).contains(AMOUNT)),
                Pin::Word(_) => from.and_then(|from| {
                    Some((from..said.len()).find(|&at| said[at..].starts_with(&own))? + own.len())
                }),
            };
            if from.is_none() {
                template = format!("{template} {MASK} {} {MASK}", pin.shown());
            }
        }
        let stretch = |run: &[char]| {
            let shown = String::from_iter(run).trim().to_owned();
            let read = amount.map_or(shown.clone(), |it| marked(&shown, it));
            match run[0] {
                MASK => Some(Stretch::Masks(run.len())),
                _ => (!shown.is_empty()).then_some(Stretch::Kept { shown, read }),
            }
        };
        let letters: Vec<char> = template.chars().collect();
        self.words =
            Words::Laid(letters.chunk_by(|&a, &b| (a == MASK) == (b == MASK)).filter_map(stretch).collect());
        true
    }

    /// A bargaining turn, whose tag is open if `made` is absent.
    pub fn bargaining(role: Role, made: Option<Move>, list_price: Price, words: Words) -> Self {
        let tag = |made| Tag::Given(outline::token(Turn { side: Side::Us, made }, list_price) as usize);
        Self {
            speaker: if role == Role::Buyer { "buyer" } else { "seller" },
            tag: made.map_or(Tag::Open, tag),
            words,
        }
    }
}
