//! The denoising loop for text. The head runs only on the masks that a pass may fill.

use burn::tensor::{Int, Tensor};
use futures_lite::future::yield_now;

use super::schedule::{Schedule, Turn};
use super::{Batch, LanguageModel, States, noise};
use crate::kernels::{Commit, Draws, Offer, Sampling, Slot, sample, unmask};
use crate::{Error, read_back, tensor};

/// The parallel sampler fills more than it has to while their entropies add up to less than this.
const ENTROPY_BOUND: f32 = 0.5;

/// The order in which masks are filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampler {
    /// Several a pass, the surest first, in at most `steps` passes.
    Parallel,
    /// One a pass, which samples the model exactly.
    FirstHitting,
    /// SEDD's and DiffTOD's: `steps` even steps in time.
    Analytic,
}

/// How to sample.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The sampler.
    pub sampler: Sampler,
    /// Its steps; above zero.
    pub steps: usize,
    /// What the logits are divided by; above zero.
    pub temperature: f32,
    /// The share of the probability that is drawn from.
    pub top_p: f32,
}

/// A canvas to fill.
#[derive(Clone, Debug)]
pub struct Sheet {
    /// Whatever is not the mask token is pinned.
    pub tokens: Vec<i32>,
    /// Each position's row of the allowed tokens.
    pub rules: Vec<u32>,
    /// Keys its random numbers. What it becomes does not depend on the other sheets.
    pub stream: u32,
    /// The passes that it has taken part in.
    pub passes: usize,
}

/// A model, with what it may write.
pub struct Writer<'a> {
    /// The model, restricted to `tokens`.
    pub model: &'a LanguageModel,
    /// The token of each column of its logits.
    pub tokens: Tensor<1, Int>,
    /// `[rules, columns]`, zero where a token is banned.
    pub allowed: Tensor<2, Int>,
    /// The token that marks an open position.
    pub mask_token: i32,
    /// How to sample.
    pub settings: Settings,
}

/// Is shown the sheets after each pass.
pub type Watcher<'a> = &'a (dyn Fn(&[Sheet]) + Sync);

impl Writer<'_> {
    /// Fills every mask of `sheets`, which must fit in one pass. The canvases are read back between
    /// passes only for a watcher, or where the sampler's next step depends on them.
    /// It yields after each pass, so that its caller can give up.
    pub async fn fill(&self, sheets: &mut [Sheet], watcher: Option<Watcher<'_>>) -> Result<(), Error> {
        let canvases: Vec<&[i32]> = sheets.iter().map(|sheet| sheet.tokens.as_slice()).collect();
        let mut canvas = Batch::new(&canvases, Vec::new(), &self.model.device()).tokens;
        let masks = |sheet: &Sheet| {
            (0..sheet.tokens.len()).filter(|&at| sheet.tokens[at] == self.mask_token).collect()
        };
        let mut schedules: Vec<Schedule> =
            sheets.iter().map(|it| Schedule::new(masks(it), it.stream)).collect();
        let is_adaptive = self.settings.sampler == Sampler::Parallel;
        for pass in 0.. {
            let active: Vec<usize> = (0..sheets.len()).filter(|&it| !schedules[it].open.is_empty()).collect();
            if active.is_empty() || (is_adaptive && pass == self.settings.steps) {
                break;
            }
            let is_timed = self.model.is_timed();
            let mut turns: Vec<Turn> =
                active.iter().map(|&it| schedules[it].next(pass, &self.settings, is_timed)).collect();
            let mut states = Some(self.states(&canvas, sheets, &active, &turns));
            if let Some(all) = states.take_if(|_| turns[0].dt.is_some()) {
                let luck = |turn: usize, position| schedules[active[turn]].uniform(pass, position);
                states = self.thin(&all, &mut turns, luck).await?;
            }

            let (mut slots, mut offers) =
                (Vec::new(), vec![Offer { start: 0, end: 0, at_least: 0 }; sheets.len()]);
            for (&index, turn) in active.iter().zip(&turns) {
                let (sheet, start) = (&mut sheets[index], slots.len() as u32);
                let slot =
                    |&at: &usize| Slot { stream: sheet.stream, position: at as u32, rule: sheet.rules[at] };
                slots.extend(turn.positions.iter().map(slot));
                offers[index] = Offer { start, end: slots.len() as u32, at_least: turn.at_least as u32 };
                sheet.passes += 1;
            }
            if let Some(states) = states {
                canvas = self.commit(canvas, &states, &slots, &offers, pass);
            }
            if is_adaptive || watcher.is_some() {
                read_into(sheets, &canvas).await?;
                watcher.inspect(|watcher| watcher(sheets));
            }
            yield_now().await;
            for (&index, turn) in active.iter().zip(&turns) {
                schedules[index].open.retain(|at| {
                    if is_adaptive {
                        sheets[index].tokens[*at] == self.mask_token
                    } else {
                        !turn.positions.contains(at)
                    }
                });
            }
        }
        read_into(sheets, &canvas).await?;
        if sheets.iter().any(|sheet| sheet.tokens.contains(&self.mask_token)) {
            return Err(Error::Device("the drafter could draw no token: its logits are not finite".into()));
        }
        Ok(())
    }

    /// One pass over the active sheets, giving the states of the masks on offer.
    fn states(&self, canvas: &Tensor<2, Int>, sheets: &[Sheet], active: &[usize], turns: &[Turn]) -> States {
        let indices =
            tensor::<1, Int, _>(active.iter().map(|&it| it as i32), [active.len()], &canvas.device());
        let batch = Batch {
            tokens: canvas.clone().select(0, indices),
            lengths: active.iter().map(|&index| sheets[index].tokens.len()).collect(),
            sigmas: turns.iter().map(|turn| noise::sigma(turn.time)).collect(),
        };
        let rows =
            turns.iter().enumerate().flat_map(|(row, turn)| turn.positions.iter().map(move |&at| (row, at)));
        self.model.states(batch, &rows.collect::<Vec<_>>())
    }

    /// The analytic step: keeps each mask on offer with the chance that its scores give it of
    /// turning into a token. Gives the states of those kept, if any are.
    async fn thin(
        &self,
        states: &States,
        turns: &mut [Turn],
        luck: impl Fn(usize, usize) -> f32,
    ) -> Result<Option<States>, Error> {
        let mut chances: Vec<f32> = Vec::new();
        let (time, dt) = (turns[0].time, turns[0].dt.unwrap_or_default());
        for (_, log_scores) in self.model.logits(states) {
            chances
                .extend(read_back::<f32, 2, _>(noise::step_weights(log_scores, time, dt).sum_dim(1)).await?);
        }
        let (mut rows, mut kept) = (chances.into_iter().enumerate(), Vec::new());
        for (index, turn) in turns.iter_mut().enumerate() {
            turn.positions.retain(|&position| {
                let goes = rows.next().filter(|&(_, chance)| luck(index, position) < chance);
                goes.inspect(|&(row, _)| kept.push(row)).is_some()
            });
        }
        Ok((!kept.is_empty()).then(|| states.select(&kept)))
    }

    fn commit(
        &self,
        canvas: Tensor<2, Int>,
        states: &States,
        slots: &[Slot],
        offers: &[Offer],
        pass: usize,
    ) -> Tensor<2, Int> {
        let Settings { temperature, top_p, .. } = self.settings;
        let sampling = Sampling { temperature, top_p, ..Sampling::plain(0, pass) };
        let lots = self.model.logits(states);
        let draws = Draws::join(
            lots.map(|(rows, logits)| sample(logits, self.allowed.clone(), &slots[rows], sampling)),
        );
        let (tokens, mask_token) = (self.tokens.clone(), self.mask_token);
        unmask(canvas, draws, Commit { offers, tokens, entropy_bound: ENTROPY_BOUND, mask_token })
    }
}

async fn read_into(sheets: &mut [Sheet], canvas: &Tensor<2, Int>) -> Result<(), Error> {
    let tokens: Vec<i32> = read_back(canvas.clone()).await?;
    for (sheet, row) in sheets.iter_mut().zip(tokens.chunks_exact(canvas.dims()[1])) {
        let length = sheet.tokens.len();
        sheet.tokens.copy_from_slice(&row[..length]);
    }
    Ok(())
}
