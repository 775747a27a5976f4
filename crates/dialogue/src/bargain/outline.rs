//! Outlines: a negotiation as one token a turn, each a speaker with an act or a price level.
//!
//! Levels are hundredths of the list price, which both sides know, so what the denoiser learns of
//! the other side does not hang on our private limit. Stored models depend on this layout: changing
//! it needs a new bundle format.

use super::{Ladder, Negotiation, Role, Terms};
use crate::{Act, Preference, Price, Side, Turn};

/// Price levels: from nothing to 110% of the list price.
const LEVELS: usize = 111;
/// One side's tokens: the acts, then the price levels.
pub const TOKENS_A_SIDE: usize = Act::ALL.len() + LEVELS;
/// The token of a turn that is still to be drawn.
pub const MASK: i32 = 2 * TOKENS_A_SIDE as i32;
/// The number of tokens.
pub const VOCAB: usize = 2 * TOKENS_A_SIDE + 1;
/// The most turns of history on a canvas.
pub const HISTORY: usize = 20;
/// The most turns on a canvas after the history.
pub const FUTURE: usize = 20;
/// The longest canvas.
pub const WINDOW: usize = HISTORY + FUTURE;

const LEVEL_TRAITS: usize = 15;
/// The size of a token's description.
pub const TOKEN_TRAITS: usize = 1 + Act::ALL.len() + LEVEL_TRAITS;
/// The size of a goal's description.
pub const CONTEXT: usize = 5 + 2 * LEVEL_TRAITS;

fn level(price: Price, list_price: Price) -> usize {
    ((100.0 * price.amount() / list_price.amount()).round() as usize).min(LEVELS - 1)
}

fn first_token(side: Side) -> usize {
    side as usize * TOKENS_A_SIDE
}

/// The token of a turn.
pub fn token(Turn { side, made }: Turn, list_price: Price) -> i32 {
    let offset = match made.price.filter(|_| made.act.is_offer()) {
        Some(price) => Act::ALL.len() + level(price, list_price),
        None => made.act as usize,
    };
    (first_token(side) + offset) as i32
}

/// The tokens of the history. A long one keeps its latest turns, and the standing offers if those
/// are older.
pub fn history(negotiation: &Negotiation) -> Vec<i32> {
    let turns = &negotiation.turns;
    let standing = |side| turns.iter().rposition(|turn| turn.side == side && turn.made.act.is_offer());
    let mut kept: Vec<usize> = [Side::Us, Side::Them].into_iter().filter_map(standing).collect();
    let latest: Vec<usize> =
        (0..turns.len()).rev().filter(|index| !kept.contains(index)).take(HISTORY - kept.len()).collect();
    kept.extend(latest);
    kept.sort_unstable();
    kept.into_iter().map(|index| token(turns[index], negotiation.terms.list_price)).collect()
}

/// Which tokens `side` may play, as one flag a token. We only offer on our ladder or accept.
pub fn allowed(side: Side, terms: &Terms) -> [i32; VOCAB] {
    let ladder = Ladder::new(terms);
    let [top, foot] = [ladder.top, ladder.foot].map(|price| level(price, terms.list_price));
    let may_play = |offset: usize| match (side, Act::ALL.get(offset)) {
        (Side::Them, Some(act)) => !act.is_offer(),
        (Side::Them, None) => true,
        (Side::Us, Some(&act)) => act == Act::Agree,
        (Side::Us, None) => (top.min(foot)..=top.max(foot)).contains(&(offset - Act::ALL.len())),
    };
    let mut flags = [0; VOCAB];
    for offset in 0..TOKENS_A_SIDE {
        flags[first_token(side) + offset] = may_play(offset).into();
    }
    flags
}

/// Plays a drawn token as `side`'s next turn. A token of ours becomes the nearest move that the
/// rules allow, so an imagined conversation keeps every limit that a real one does.
pub fn play(negotiation: &mut Negotiation, side: Side, token: i32) {
    let offset = token as usize % TOKENS_A_SIDE;
    let drawn = match Act::ALL.get(offset) {
        Some(&act) => act.into(),
        None => negotiation.offer(price_at(offset - Act::ALL.len(), side, negotiation)),
    };
    let made = match side {
        Side::Us => negotiation.forced_move().unwrap_or_else(|| negotiation.nearest_choice(drawn).made),
        Side::Them => drawn,
    };
    negotiation.play(side, made);
}

/// The price that a level stands for: one already on the table if it has that level, else a round one.
fn price_at(wanted: usize, side: Side, negotiation: &Negotiation) -> Price {
    let list_price = negotiation.terms.list_price;
    let named = [negotiation.offers(side).standing(), Some(list_price)];
    named.into_iter().flatten().find(|&price| level(price, list_price) == wanted).unwrap_or_else(|| {
        let tick = Price::tick(list_price.amount() / 50.0).min(Ladder::new(&negotiation.terms).tick);
        Price::rounded(list_price.amount() * wanted as f64 / 100.0, tick).max(tick)
    })
}

/// A level as its value and waves of seven lengths, so that near levels look alike.
fn level_traits(level: f32) -> [f32; LEVEL_TRAITS] {
    std::array::from_fn(|index| match index {
        0 => (level - 75.0) / 25.0,
        _ => {
            let angle = std::f32::consts::TAU * level / (512 >> index.div_ceil(2)) as f32;
            if index % 2 == 0 { angle.cos() } else { angle.sin() }
        }
    })
}

/// Every token's speaker, act and level, as `[VOCAB, TOKEN_TRAITS]`. The mask has none.
pub fn token_traits() -> Vec<f32> {
    let mut table = vec![0.0; VOCAB * TOKEN_TRAITS];
    for (token, traits) in table.as_chunks_mut::<TOKEN_TRAITS>().0.iter_mut().enumerate().take(MASK as usize)
    {
        let offset = token % TOKENS_A_SIDE;
        traits[0] = if token < TOKENS_A_SIDE { 1.0 } else { -1.0 };
        match offset.checked_sub(Act::ALL.len()) {
            None => traits[1 + offset] = 1.0,
            Some(level) => {
                traits[1 + Act::Counter as usize] = 1.0;
                traits[1 + Act::ALL.len()..].copy_from_slice(&level_traits(level as f32));
            }
        }
    }
    table
}

/// The goal and the preference, for a canvas that starts with `history` of this negotiation.
pub fn context(negotiation: &Negotiation, history: &[i32], preference: Preference) -> [f32; CONTEXT] {
    let terms = &negotiation.terms;
    let ours_on_canvas = history.iter().filter(|&&token| (token as usize) < TOKENS_A_SIDE).count();
    let turns = (ours_on_canvas + negotiation.turns_left()).min(WINDOW / 2);
    let ladder = Ladder::new(terms);
    let traits = |price: Price| level_traits((100.0 * price.amount() / terms.list_price.amount()) as f32);
    let mut values = [if terms.role == Role::Buyer { 1.0 } else { -1.0 }, (turns as f32 - 10.0) / 3.0]
        .into_iter()
        .chain(<[f32; 3]>::from(preference.weights() * 3.0))
        .chain(traits(ladder.top))
        .chain(traits(ladder.foot));
    std::array::from_fn(|_| values.next().expect("CONTEXT matches the parts"))
}
