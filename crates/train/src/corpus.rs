//! Human dialogues as negotiations.

use forespeak::read::Reader;
use forespeak_dialogue::bargain::{Negotiation, Role, Status, Terms};
use forespeak_dialogue::data::{Dialogue, Utterance};
use forespeak_dialogue::request::Message;
use forespeak_dialogue::simulate::{Case, Scenario};
use forespeak_dialogue::text::amounts::Context;
use forespeak_dialogue::{Currency, Price, Random, Reading, Side};

/// Follows a dialogue from the seller's side. `read` is given each utterance's number and context.
pub(crate) fn follow(
    dialogue: &Dialogue,
    case: Case,
    mut read: impl FnMut(usize, &Utterance, &Context) -> Reading,
) -> Vec<(Role, Reading)> {
    let Case { list_price, .. } = case;
    let terms = Terms {
        role: Role::Seller,
        list_price,
        target: list_price,
        limit: Price::CENT,
        max_turns: Terms::MOST_TURNS,
    };
    let mut negotiation = Negotiation::new(terms);
    let step = |(turn, utterance): (usize, &Utterance)| {
        let side = side(utterance.speaker, Role::Seller);
        let reading = read(turn, utterance, &Context::new(&negotiation, side, &Currency::default()));
        negotiation.record(side, &reading);
        (utterance.speaker, reading)
    };
    dialogue.utterances.iter().enumerate().map(step).collect()
}

fn side(speaker: Role, ours: Role) -> Side {
    if speaker == ours { Side::Us } else { Side::Them }
}

/// Reads an utterance. Its act label is used only where it is exact, beside a price or in place of
/// text: CraigslistBargain's labels on text are too noisy.
pub(crate) fn read(reader: &Reader, utterance: &Utterance, context: &Context) -> Reading {
    let act = utterance.act.clone().filter(|_| utterance.price.is_some() || utterance.text.is_empty());
    reader.read(&Message { side: Side::Them, act, ..utterance.message() }, context).0
}

/// Each dialogue twice, once from either side, up to its end. People's limits were not recorded, so
/// ours is drawn, and widened to take in what that person offered.
pub(crate) fn negotiations(dialogues: &[Dialogue], reader: &Reader, random: &mut Random) -> Vec<Negotiation> {
    let mut found = Vec::new();
    for dialogue in dialogues.iter().filter(|dialogue| !dialogue.utterances.is_empty()) {
        let Some(case) = dialogue.case else { continue };
        let readings = follow(dialogue, case, |_, utterance, context| read(reader, utterance, context));
        for role in [Role::Buyer, Role::Seller] {
            let replay = |terms| {
                let mut negotiation = Negotiation::new(terms);
                for (speaker, reading) in &readings {
                    if negotiation.status == Status::Open {
                        // Between people, a condition is simply part of the offer.
                        negotiation
                            .record(side(*speaker, role), &Reading { condition: None, ..reading.clone() });
                    }
                }
                negotiation
            };
            let mut terms = Scenario::random(case, role, random).terms;
            let offered = replay(terms)
                .turns
                .into_iter()
                .filter(|turn| turn.side == Side::Us)
                .filter_map(|turn| turn.made.price);
            terms.limit = offered.fold(terms.limit, |limit, price| role.other().better(limit, price));
            found.push(replay(terms));
        }
    }
    found
}
