//! Roll-outs: the rest of a negotiation, drawn by the outline denoiser.
//!
//! Turns are unmasked in time order and no ending is ever pinned. With a happy ending in sight the
//! imagined opponent would oblige, and every move would look good.

use burn::tensor::{Device, Tensor};
use forespeak_dialogue::bargain::Negotiation;
use forespeak_dialogue::bargain::outline::{self, CONTEXT, FUTURE, MASK, TOKEN_TRAITS, VOCAB};
use forespeak_dialogue::{Act, Move, Preference, Side, Turn};
use forespeak_nn::denoiser::Denoiser;
use forespeak_nn::diffusion::Diffusion;
use forespeak_nn::{Error, read_back, tensor};

/// Roll-outs among which the expected conversation is the median.
const PLAN_SAMPLES: u32 = 7;

/// How a roll-out begins.
#[derive(Clone, Debug)]
pub struct Line {
    /// The pinned moves: ours, theirs, and so on in turn.
    pub moves: Vec<Move>,
    /// Lines with the same stream meet the same luck, which makes them fair to compare.
    pub stream: u32,
}

/// The outline denoiser as a model of how negotiations go on.
#[derive(Clone)]
pub struct Imagination {
    denoiser: Denoiser,
    token_traits: Tensor<2>,
}

impl Line {
    /// Its moves, each with who makes it.
    pub(crate) fn turns(&self) -> impl Iterator<Item = Turn> {
        self.moves.iter().enumerate().map(|(offset, &made)| Turn { side: side_at(offset), made })
    }
}

/// Who speaks `offset` turns from now.
fn side_at(offset: usize) -> Side {
    if offset.is_multiple_of(2) { Side::Us } else { Side::Them }
}

impl Imagination {
    /// Wraps a denoiser that is on `device`.
    pub fn new(denoiser: Denoiser, device: &Device) -> Self {
        Self { denoiser, token_traits: Self::token_traits(device) }
    }

    /// The description of every outline token, as the denoiser takes it.
    pub fn token_traits(device: &Device) -> Tensor<2> {
        tensor(outline::token_traits(), [VOCAB, TOKEN_TRAITS], device)
    }

    /// Continues `start` along each line, until it is over or `turns` turns have passed. The whole
    /// batch is denoised on the device and read back once.
    pub async fn roll_out(
        &self,
        start: &Negotiation,
        preference: Preference,
        lines: &[Line],
        turns: usize,
        seed: u64,
    ) -> Result<Vec<Negotiation>, Error> {
        let turns = turns.min(2 * start.turns_left().max(1)).min(FUTURE);
        let history = outline::history(start);
        let length = history.len() + turns;
        let row = |line: &Line| {
            let pinned = line.turns().map(|turn| outline::token(turn, start.terms.list_price));
            history
                .iter()
                .copied()
                .chain(pinned)
                .chain(std::iter::repeat(MASK))
                .take(length)
                .collect::<Vec<_>>()
        };
        let by_side = [Side::Us, Side::Them].map(|side| outline::allowed(side, &start.terms));
        let mut allowed = vec![0; history.len() * VOCAB];
        allowed.extend((0..turns).flat_map(|offset| by_side[side_at(offset) as usize]));

        let device = self.token_traits.device();
        let diffusion = Diffusion {
            canvas: tensor(lines.iter().flat_map(row), [lines.len(), length], &device),
            allowed: tensor(allowed, [length, VOCAB], &device),
            streams: lines.iter().map(|line| line.stream).collect(),
            mask_token: MASK,
            seed: (seed ^ (seed >> 32)) as u32,
        };
        let context = tensor(outline::context(start, &history, preference), [1, CONTEXT], &device);
        let denoiser = self.denoiser.condition(self.token_traits.clone(), context);
        let first_open = history.len() + lines.iter().map(|line| line.moves.len()).min().unwrap_or(turns);
        let canvas = diffusion.in_time_order(first_open..length, |visible| {
            let seen = visible.dims()[1];
            denoiser.logits(visible, seen - 1..seen).squeeze_dim(1)
        });
        let tokens: Vec<i32> = read_back(canvas).await?;
        if tokens.contains(&MASK) {
            return Err(Error::Device("the denoiser left a turn undrawn".into()));
        }
        Ok(lines
            .iter()
            .zip(tokens.chunks_exact(length))
            .map(|(line, row)| replay(start, line, &row[history.len()..]))
            .collect())
    }

    /// Up to `turns` turns of the conversation that we expect after `first`, starting with it: of a
    /// few roll-outs, the one with the median score.
    pub async fn expect(
        &self,
        start: &Negotiation,
        first: Move,
        preference: Preference,
        turns: usize,
        seed: u64,
    ) -> Result<Vec<Turn>, Error> {
        let is_last_word = matches!(first.act, Act::Agree | Act::Quit | Act::Inform);
        let mut plan = vec![Turn { side: Side::Us, made: first }];
        if turns > 1 && !is_last_word {
            let lines: Vec<Line> =
                (0..PLAN_SAMPLES).map(|stream| Line { moves: vec![first], stream }).collect();
            let mut futures = self.roll_out(start, preference, &lines, FUTURE, seed).await?;
            futures.sort_by(|a, b| preference.score(a.outcome()).total_cmp(&preference.score(b.outcome())));
            plan.extend(&futures[futures.len() / 2].turns[start.turns.len() + 1..]);
        }
        plan.truncate(turns);
        Ok(plan)
    }
}

fn replay(start: &Negotiation, line: &Line, tokens: &[i32]) -> Negotiation {
    let mut future = start.clone();
    for (offset, &token) in tokens.iter().enumerate() {
        match line.moves.get(offset) {
            Some(&made) => future.play(side_at(offset), made),
            None if future.is_over() => break,
            None => outline::play(&mut future, side_at(offset), token),
        }
    }
    future
}
