//! A drafter's bound on the perplexity of recorded dialogues, with masks that are always the same.
//!
//! Speakers, tags and the turns' lengths are given. So are the few tokens that it cannot write.

use std::fmt;

use anyhow::{Result, bail};
use forespeak::Drafter;
use forespeak::draft::{Canvas, Cell};
use forespeak::read::Reader;
use forespeak_dialogue::data::Dialogue;
use forespeak_dialogue::{fingerprint, random};
use forespeak_nn::read_back;
use rand::RngExt;
use serde::Serialize;
use serde_json::{Value, json};

use super::Estimate;
use crate::BadInput;
use crate::drafter::objective::{Noised, Objective};
use crate::drafter::{batches, transcripts};

/// Maskings of each canvas, one in each quarter of the times.
const TRIALS: usize = 4;
/// Tokens in a pass.
const BATCH_TOKENS: usize = 2048;

/// See the [module](self).
#[derive(Clone, Debug, Serialize)]
pub struct Perplexity {
    /// The bound.
    pub bound: Estimate,
    /// The tokens that it is over.
    pub tokens: usize,
    /// The tokens outside the drafter's vocabulary.
    pub unknown: usize,
}

impl fmt::Display for Perplexity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { bound: Estimate { value, low, high }, tokens, unknown } = self;
        write!(
            formatter,
            "perplexity at most {value:.1} ({low:.1} to {high:.1}) over {tokens} tokens, with {unknown} more outside the vocabulary"
        )
    }
}

fn scored(canvas: &Canvas, vocabulary: &[i32]) -> Vec<usize> {
    let is_scored =
        |&at: &usize| canvas.cells[at] == Cell::Said && vocabulary.binary_search(&canvas.tokens[at]).is_ok();
    (0..canvas.tokens.len()).filter(is_scored).collect()
}

fn trials<'a>(canvas: &'a Canvas, objective: &Objective) -> [Noised<'a>; TRIALS] {
    let mut random = random(&[fingerprint(canvas.tokens.iter().flat_map(|token| token.to_le_bytes()))]);
    std::array::from_fn(|trial| {
        let time = (trial as f32 + random.random::<f32>()) / TRIALS as f32;
        Noised::new(
            canvas,
            scored(canvas, objective.vocabulary),
            time,
            objective.model.is_timed(),
            &mut random,
        )
    })
}

pub(crate) fn bound(objective: &Objective, canvases: &[Canvas]) -> Result<Perplexity> {
    let most = |length: usize| (BATCH_TOKENS / length).min(objective.model.canvases_in_a_pass(length));
    let (mut terms, mut first) = (Vec::new(), 0);
    for batch in batches::epoch(canvases, |length| most(length) / TRIALS, &mut random(&[])) {
        let noised: Vec<Noised> = batch.iter().flat_map(|canvas| trials(canvas, objective)).collect();
        let mut losses: Vec<f32> = Vec::new();
        let longest = batch.iter().map(|canvas| canvas.tokens.len()).max().unwrap_or(1);
        for lot in noised.chunks(most(longest).max(1)).filter_map(|lot| objective.losses(lot)) {
            losses.extend(pollster::block_on(read_back::<f32, 1, _>(lot))?);
        }
        let mut losses = losses.into_iter().map(f64::from);
        for (index, it) in noised.iter().enumerate() {
            terms.push((
                first + index / TRIALS,
                losses.by_ref().take(it.masked.len()).sum(),
                it.maskable as f64,
            ));
        }
        first += batch.len();
    }
    let tokens = terms.iter().map(|term| term.2 as usize).sum::<usize>() / TRIALS;
    if tokens == 0 {
        bail!(BadInput("the dialogues to score hold no word that the drafter knows".into()));
    }
    let said = canvases.iter().flat_map(|canvas| &canvas.cells).filter(|&&cell| cell == Cell::Said).count();
    let Estimate { value, low, high } = Estimate::ratio(terms);
    Ok(Perplexity {
        bound: Estimate { value: value.exp(), low: low.exp(), high: high.exp() },
        tokens,
        unknown: said - tokens,
    })
}

fn objective(drafter: &Drafter) -> Objective<'_> {
    Objective {
        model: drafter.model(),
        vocabulary: drafter.vocabulary(),
        mask: drafter.layout().tokenizer.mask,
    }
}

/// Scores `drafter` on `dialogues`.
pub fn score(drafter: &Drafter, reader: &Reader, dialogues: &[Dialogue]) -> Result<Perplexity> {
    bound(&objective(drafter), &transcripts::canvases(dialogues, reader, &drafter.layout())?)
}

/// The very tokens and masks that [`score`] uses, so that another program can be scored alike.
pub fn canvases(drafter: &Drafter, reader: &Reader, dialogues: &[Dialogue]) -> Result<Value> {
    let objective = objective(drafter);
    let describe = |canvas: &Canvas| {
        let masks = trials(canvas, &objective).map(|noised| noised.masked);
        json!({ "tokens": canvas.tokens, "scored": scored(canvas, objective.vocabulary), "masks": masks })
    };
    let canvases: Vec<Value> =
        transcripts::canvases(dialogues, reader, &drafter.layout())?.iter().map(describe).collect();
    Ok(json!({ "vocabulary": objective.vocabulary, "mask": objective.mask, "canvases": canvases }))
}
