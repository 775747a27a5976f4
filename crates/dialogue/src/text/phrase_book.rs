//! Words a move from a fixed book of phrases, and recognises those phrases again.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::listing;
use super::questions::Question;
use crate::bargain::{Caveat, Goal, Negotiation, Role};
use crate::{Act, Currency, Move, fingerprint};

/// The most sentences of the description that one reply quotes.
const MOST_QUOTES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Occasion {
    Open,
    FirstCounter,
    Concede,
    Hold,
    Insist,
    AskPrice,
    PushBack,
    Accept,
    Settle,
    ConfirmPrice,
    ConfirmCondition,
    ConfirmCurrency,
    Goodbye,
    HandOver,
}

impl Occasion {
    fn of(made: Move, negotiation: &Negotiation) -> Self {
        match (made.act, made.price) {
            (Act::Agree, _) if negotiation.deal().is_some() => Self::Settle,
            (Act::Agree, _) => Self::Accept,
            (Act::Confirm, None) => Self::ConfirmCurrency,
            (Act::Confirm, _) if negotiation.caveat() == Some(Caveat::Condition) => Self::ConfirmCondition,
            (Act::Confirm, _) => Self::ConfirmPrice,
            (Act::Quit, _) => Self::Goodbye,
            (Act::Inquire, None) => Self::AskPrice,
            (act, None) if act.is_objection() => Self::PushBack,
            (_, None) => Self::HandOver,
            (_, price) if price == negotiation.last_deal() => Self::Insist,
            (_, price) if price == negotiation.ours.standing() => Self::Hold,
            _ if negotiation.ours.count > 0 => Self::Concede,
            _ if negotiation.theirs.count > 0 => Self::FirstCounter,
            _ => Self::Open,
        }
    }

    fn act(self) -> Act {
        match self {
            Self::Open | Self::FirstCounter | Self::Concede | Self::Hold | Self::Insist => Act::Counter,
            Self::AskPrice => Act::Inquire,
            Self::PushBack => Act::CounterNoprice,
            Self::Accept | Self::Settle => Act::Agree,
            Self::ConfirmPrice | Self::ConfirmCondition | Self::ConfirmCurrency => Act::Confirm,
            Self::Goodbye => Act::Quit,
            Self::HandOver => Act::Inform,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Greeting,
    Available,
    Interested,
    Pleasantry,
    Identity,
    Quote,
    Defer,
    DeferRest,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Phrases {
    either: Vec<String>,
    buyer: Vec<String>,
    seller: Vec<String>,
}

impl Phrases {
    fn of(&self, role: Role) -> impl Iterator<Item = &String> {
        self.either.iter().chain(if role == Role::Buyer { &self.buyer } else { &self.seller })
    }
}

/// A worded move.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// What to send.
    pub text: String,
    /// Whether it leaves a question for a person to answer.
    pub defers: bool,
}

/// See the [module](self).
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PhraseBook {
    answers: BTreeMap<Answer, Vec<String>>,
    moves: BTreeMap<Occasion, Phrases>,
}

impl PhraseBook {
    /// The English bargaining phrases.
    pub fn built_in() -> &'static Self {
        static BOOK: LazyLock<PhraseBook> = LazyLock::new(|| {
            toml::from_str(include_str!("phrases.toml")).expect("the built-in phrase book is valid")
        });
        &BOOK
    }

    /// Words `made` as our next message, after answering `questions`.
    pub fn word(
        &self,
        made: Move,
        questions: &[Question],
        goal: &Goal,
        negotiation: &Negotiation,
        seed: Option<u64>,
    ) -> Reply {
        // Counting on from a fixed start keeps neighbouring turns from sharing a phrase.
        let start = seed.unwrap_or_else(|| fingerprint(goal.item.bytes()));
        let pick = |phrases: Vec<&String>| {
            phrases[(start.wrapping_add(negotiation.our_turns as u64) % phrases.len() as u64) as usize]
                .clone()
        };

        let (answers, quotes) = answers(questions, goal, negotiation);
        let mut parts: Vec<String> = answers
            .iter()
            .map(|answer| {
                pick(self.answers[answer].iter().collect()).replace("{quote}", &quotes.join("” and “"))
            })
            .collect();
        let phrase = pick(self.moves[&Occasion::of(made, negotiation)].of(goal.terms.role).collect());
        let price = made.price.map(|price| goal.currency.write(price)).unwrap_or_default();
        parts.push(if phrase.contains("{price}") {
            phrase.replace("{price}", &price)
        } else {
            phrase.replace("{currency}", goal.currency.as_str())
        });
        Reply {
            text: parts.join(" "),
            defers: answers.iter().any(|answer| matches!(answer, Answer::Defer | Answer::DeferRest)),
        }
    }

    /// The move of a message that ends with one of `role`'s phrases. Every offer is a `counter`.
    pub fn recognise(&self, text: &str, role: Role, currency: &Currency) -> Option<Move> {
        let text = text.trim_end();
        let starts_sentence =
            |before: &str| before.is_empty() || [". ", "! ", "? "].iter().any(|end| before.ends_with(end));
        let price_in = |phrase: &str| match phrase.split_once("{price}") {
            Some((lead, tail)) => {
                let body = text.strip_suffix(tail)?;
                // A price is one word, or two with a currency code.
                let starts = body.rmatch_indices(' ').map(|(at, _)| at + 1).chain([0]).take(2);
                starts
                    .filter(|&at| body[..at].strip_suffix(lead).is_some_and(starts_sentence))
                    .find_map(|at| currency.read(&body[at..]))
                    .map(Some)
            }
            None => text
                .strip_suffix(&phrase.replace("{currency}", currency.as_str()))
                .is_some_and(starts_sentence)
                .then_some(None),
        };
        self.phrases(role).find_map(|(act, phrase)| Some(Move { act, price: price_in(phrase)? }))
    }

    /// Every phrase of a role, with its act.
    pub fn phrases(&self, role: Role) -> impl Iterator<Item = (Act, &str)> {
        self.moves.iter().flat_map(move |(occasion, phrases)| {
            phrases.of(role).map(|phrase| (occasion.act(), phrase.as_str()))
        })
    }
}

/// What to say before the move, and the sentences to quote.
fn answers<'a>(
    questions: &[Question],
    goal: &'a Goal,
    negotiation: &Negotiation,
) -> (Vec<Answer>, Vec<&'a str>) {
    let is_seller = goal.terms.role == Role::Seller;
    let (mut answers, mut quotes, mut unanswered) = (Vec::new(), Vec::new(), false);
    if negotiation.our_turns == 0 && negotiation.theirs.count == 0 {
        answers.push(Answer::Greeting);
    }
    for question in questions {
        match question {
            Question::Availability if is_seller && negotiation.deal().is_none() => {
                answers.push(Answer::Available)
            }
            Question::Interest | Question::Availability if !is_seller => answers.push(Answer::Interested),
            Question::Price | Question::Interest | Question::Availability => {}
            Question::Pleasantry => answers.push(Answer::Pleasantry),
            Question::Identity => answers.push(Answer::Identity),
            // A seller's questions are about us, and the listing cannot answer those.
            Question::Other(_) if !is_seller => unanswered = true,
            Question::Other(text) => {
                let mut quote = listing::quote(text, goal, MOST_QUOTES);
                quote.sentences.retain(|sentence| !quotes.contains(sentence));
                let fits = quotes.len() + quote.sentences.len() <= MOST_QUOTES;
                unanswered |= !(quote.is_complete && fits);
                quotes.extend(quote.sentences.into_iter().filter(|_| fits));
            }
        }
    }
    answers.extend((!quotes.is_empty()).then_some(Answer::Quote));
    answers.extend(unanswered.then_some(if quotes.is_empty() { Answer::Defer } else { Answer::DeferRest }));
    answers.sort_unstable();
    answers.dedup();
    (answers, quotes)
}

/// Tells the caller's own LLM what to say. It holds nothing private, and none of the other side's text.
pub fn instruction(made: Move, questions: &[Question], goal: &Goal, negotiation: &Negotiation) -> String {
    let price = made.price.map(|price| goal.currency.write(price)).unwrap_or_default();
    let task = match Occasion::of(made, negotiation) {
        Occasion::Open => format!("Propose {price}."),
        Occasion::FirstCounter | Occasion::Concede => format!("Counter with {price}."),
        Occasion::Hold => format!("Restate our offer of {price}."),
        Occasion::Insist => format!("Say that the agreed price of {price} stands."),
        Occasion::AskPrice => "Ask what price they have in mind.".into(),
        Occasion::PushBack => "Ask them for a better price.".into(),
        Occasion::Accept => format!("Accept their offer of {price}."),
        Occasion::Settle => format!("Confirm the deal at {price}."),
        Occasion::ConfirmPrice => format!("Ask them to confirm that they mean {price}. Do not agree yet."),
        Occasion::ConfirmCondition => {
            format!("Ask whether {price} stands with no conditions. Do not agree yet.")
        }
        Occasion::ConfirmCurrency => {
            format!("Ask for their offer in {}. Do not agree yet.", goal.currency.as_str())
        }
        Occasion::Goodbye => "Say goodbye politely.".into(),
        Occasion::HandOver => {
            "Say that someone has to check before this goes further. Confirm nothing.".into()
        }
    };
    let has_question = questions.iter().any(|question| matches!(question, Question::Other(_)));
    let answering = if has_question {
        "Answer their question only from the item's description, or say that you would have to check. "
    } else {
        ""
    };
    format!("{answering}{task} Name no {}price.", if made.price.is_some() { "other " } else { "" })
}
