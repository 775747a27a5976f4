//! The reader's examples from human dialogues.

use std::collections::HashMap;

use forespeak::read::Vocabulary;
use forespeak::read::features::Parsed;
use forespeak_dialogue::data::{Dialogue, Utterance};
use forespeak_dialogue::text::amounts::{Context, Mark};
use forespeak_dialogue::{Act, Move, Price};

use super::{Example, act_example, offer_example};
use crate::corpus;
use crate::labels::Label;

const LABELLED: f32 = 1.0;
/// The weight of a label that a rule made.
const GUESSED: f32 = 0.1;
/// Where one of these occurs, a lone amount may well be no offer.
const WARY_WORDS: [&str; 22] = [
    "n't", "cant", "not ", "no ", "too ", "paid", "worth", "new", "off ", "low", "high", "steep", "listed",
    "extra", "bought", "much", "cost", "more", "less", "retail", "asking", "see ",
];

pub(super) fn examples(
    dialogues: &[Dialogue],
    labels: &HashMap<(usize, usize), Label>,
    vocabulary: &Vocabulary,
) -> Vec<Example> {
    let mut examples = Vec::new();
    for (number, dialogue) in dialogues.iter().enumerate() {
        let Some(case) = dialogue.case else { continue };
        corpus::follow(dialogue, case, |turn, utterance, context| {
            let parsed = Parsed::new(&utterance.text, context, vocabulary);
            let last_likely = parsed.likely_prices(context).last().map(|(_, price)| price);
            let offer = if let Some(label) = labels.get(&(number, turn)) {
                examples.extend(offer_example(&parsed, context, label.offer, LABELLED));
                examples.extend(
                    label
                        .act
                        .filter(|_| label.offer.is_none())
                        .and_then(|act| act_example(&parsed, context, &[act], LABELLED)),
                );
                label.offer
            } else {
                examples.extend(
                    plain_offer(&parsed, utterance, context)
                        .and_then(|offer| offer_example(&parsed, context, offer, GUESSED)),
                );
                if last_likely.is_none() {
                    examples.extend(act_example(
                        &parsed,
                        context,
                        plausible_acts(&parsed, utterance, context),
                        GUESSED,
                    ));
                }
                utterance.price.or(last_likely)
            };
            Move { act: if offer.is_some() { Act::Counter } else { Act::Inform }, price: offer }.into()
        });
    }
    examples
}

/// The offer, or that there is none, where a rule can tell.
fn plain_offer(parsed: &Parsed, utterance: &Utterance, context: &Context) -> Option<Option<Price>> {
    if utterance.price.is_some() {
        return Some(utterance.price);
    }
    let labelled_offer = utterance.built_in_act().is_some_and(Act::is_offer);
    let is_wary = WARY_WORDS.iter().any(|word| parsed.text.contains(word));
    let is_bare = parsed.amounts.iter().all(|amount| amount.mark == Mark::None && amount.senses.len() == 1);
    match parsed.likely_prices(context).collect::<Vec<_>>()[..] {
        [(_, price)]
            if !is_wary && price < context.list_price && (labelled_offer || Some(price) == context.other) =>
        {
            Some(Some(price))
        }
        [] if is_bare && !labelled_offer && parsed.text.contains(|it: char| it.is_ascii_digit()) => {
            Some(None)
        }
        _ => None,
    }
}

/// What a data set's noisy act label can be trusted for. Before any price has been named, nothing is
/// an acceptance or a walk-out; after that, only questions are taken.
fn plausible_acts(parsed: &Parsed, utterance: &Utterance, context: &Context) -> &'static [Act] {
    let is_early = context.own.is_none() && context.other.is_none();
    match (utterance.built_in_act(), parsed.text.contains('?')) {
        (Some(Act::Greet), _) if is_early => &[Act::Greet],
        (Some(Act::Inquire | Act::Confirm), true) => &[Act::Inquire, Act::CounterNoprice],
        (Some(Act::Inform | Act::Affirm | Act::Deny), false) if is_early => {
            &[Act::Inform, Act::Affirm, Act::Deny]
        }
        _ => &[],
    }
}
