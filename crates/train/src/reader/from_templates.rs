//! The reader's examples from templates: walk-outs, rudeness, relative offers and whatever else is
//! rare in the dialogues. The recipe's examples file explains the placeholders.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use forespeak::read::Vocabulary;
use forespeak::read::features::Parsed;
use forespeak_dialogue::bargain::Role;
use forespeak_dialogue::data::read_text;
use forespeak_dialogue::simulate::Case;
use forespeak_dialogue::text::PhraseBook;
use forespeak_dialogue::text::amounts::Context;
use forespeak_dialogue::{Act, Currency, Price, Random};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::Deserialize;

use super::{Example, act_example, offer_example};
use crate::BadInput;

/// Messages made from each template.
const COPIES: usize = 10;
const WEIGHT: f32 = 0.35;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Templates {
    /// Messages that make an offer.
    offers: Vec<String>,
    /// Messages that offer nothing, by act.
    acts: BTreeMap<Act, Vec<String>>,
    /// Messages that accept straight after an offer, and otherwise only say yes.
    bare_yes: Vec<String>,
    /// Words that may come first and change nothing.
    fillers: Vec<String>,
}

pub(super) struct Invented {
    pub(super) text: String,
    context: Context,
    offer: Option<Price>,
    act: Act,
}

impl Invented {
    pub(super) fn examples(&self, vocabulary: &Vocabulary) -> Vec<Example> {
        let parsed = Parsed::new(&self.text, &self.context, vocabulary);
        let act = self.offer.is_none().then(|| act_example(&parsed, &self.context, &[self.act], WEIGHT));
        offer_example(&parsed, &self.context, self.offer, WEIGHT).into_iter().chain(act.flatten()).collect()
    }
}

impl Templates {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Ok(toml::from_str(&read_text(path)?)
            .map_err(|error| BadInput(format!("{}: {error}", path.display())))?)
    }

    pub(super) fn messages(&self, random: &mut Random) -> Vec<Invented> {
        let mut templates: Vec<(Act, String)> =
            self.offers.iter().map(|text| (Act::Counter, text.clone())).collect();
        templates.extend(
            self.acts.iter().flat_map(|(&act, texts)| texts.iter().map(move |text| (act, text.clone()))),
        );
        // The other side may be a Forespeak too.
        for (role, tag) in [(Role::Buyer, "B: "), (Role::Seller, "S: ")] {
            templates.extend(
                PhraseBook::built_in().phrases(role).filter(|(act, _)| *act != Act::Inquire).map(
                    |(act, phrase)| {
                        let slot = if act.is_offer() {
                            "{offer}"
                        } else if act == Act::Agree {
                            "{accepted}"
                        } else {
                            "{other}"
                        };
                        (
                            act,
                            format!(
                                "{tag}{}",
                                phrase.replace("{price}", slot).replace("{currency}", "dollars")
                            ),
                        )
                    },
                ),
            );
        }
        let mut messages = Vec::new();
        for _ in 0..COPIES {
            messages.extend(templates.iter().map(|(act, template)| self.invent(*act, template, random)));
            for template in self.bare_yes.iter().chain(&self.bare_yes) {
                let message = self.invent(Act::Affirm, template, random);
                messages.push(Invented {
                    act: if message.context.after_offer { Act::Agree } else { Act::Affirm },
                    ..message
                });
            }
        }
        messages
    }

    fn invent(&self, act: Act, template: &str, random: &mut Random) -> Invented {
        let (speaker, template) = match template.split_at_checked(3) {
            Some(("B: ", rest)) => (Role::Buyer, rest),
            Some(("S: ", rest)) => (Role::Seller, rest),
            _ => (if random.random() { Role::Buyer } else { Role::Seller }, template),
        };
        let list_price = Case::random(random).list_price.max(Price::new(40.0));
        let list = list_price.amount();
        let mut share =
            |low, high| Price::rounded(list * random.random_range(low..high), Price::tick(list / 30.0));
        let (bid, offer, ask, step, cost) =
            (share(0.4, 0.65), share(0.69, 0.82), share(0.86, 1.0), share(0.04, 0.15), share(1.1, 3.0));
        let (own, other) = if speaker == Role::Buyer { (bid, ask) } else { (ask, bid) };
        let needs_both = ["{other}", "{own}", "{accepted}", "{less}", "{more}", "{middle}"]
            .iter()
            .any(|slot| template.contains(slot));
        let has_other = needs_both || random.random_ratio(5, 6);
        let context = Context {
            speaker,
            list_price,
            own: (needs_both || random.random()).then_some(own),
            other: has_other.then_some(other),
            after_offer: has_other && random.random_ratio(3, 4),
            currency: Currency::default(),
        };

        let mut money = |price: Price| {
            let forms = [
                format!("${price}"),
                format!("${price}"),
                price.amount().to_string(),
                format!("{price} bucks"),
                format!("{price}$"),
            ];
            forms[random.random_range(0..forms.len())].clone()
        };
        let derived = |amount| Some(Price::new(amount));
        let mut slots = vec![
            ("{offer}", money(offer), Some(offer)),
            ("{accepted}", money(other), Some(other)),
            ("{insisted}", money(context.own.unwrap_or(own)), Some(own)),
            ("{less}", money(step), derived(ask.amount() - step.amount())),
            ("{off_list}", money(step), derived(list - step.amount())),
            ("{more}", money(step), derived(bid.amount() + step.amount())),
            ("{middle}", String::new(), derived((bid.amount() + ask.amount()) / 2.0)),
            ("{full}", String::new(), Some(list_price)),
            ("{half}", String::new(), derived(list / 2.0)),
            ("{other}", money(other), None),
            ("{own}", money(own), None),
            ("{list}", money(list_price), None),
            ("{cost}", money(cost), None),
            ("{guess}", money(offer), None),
            ("{fee}", money(step), None),
        ];
        let percent = 5 * random.random_range(1..7);
        slots.extend([
            ("{percent}", format!("{percent}%"), derived(list * (1.0 - f64::from(percent) / 100.0))),
            ("{count}", random.random_range(2..13).to_string(), None),
            ("{figure}", offer.amount().round().to_string(), None),
            ("{year}", random.random_range(1995..2027).to_string(), None),
        ]);
        let meant =
            slots.iter().filter(|(slot, ..)| template.contains(slot)).find_map(|&(_, _, meant)| meant);
        let mut text =
            slots.iter().fold(template.to_owned(), |text, (slot, words, _)| text.replace(slot, words));
        if let Some(filler) = self.fillers.choose(random).filter(|_| random.random_ratio(1, 4)) {
            text = format!("{filler} {text}");
        }
        match random.random_range(0..4) {
            0 => text = text.trim_end_matches(['.', '!', '?']).into(),
            1 if !text.ends_with(['.', '!', '?']) => text.push('.'),
            _ => {}
        }
        Invented { text, context, offer: meant, act }
    }
}
