//! Which masks each pass may fill. Where to unmask is drawn apart from what to write there.

use forespeak_shaders::random::random_words;

use super::sampler::{Sampler, Settings};

/// The analytic sampler's last time.
const END: f32 = 1e-5;
/// The parallel sampler fills no two masks closer than this in one pass while it can help it:
/// neighbours depend on each other most, and are drawn independently.
const SPACING: usize = 4;
/// It weighs this many masks for each that it has to fill.
const CHOICE: usize = 2;

/// What one pass does to one canvas.
pub(super) struct Turn {
    /// The masks on offer.
    pub(super) positions: Vec<usize>,
    /// How many are filled whatever their entropy.
    pub(super) at_least: usize,
    /// The time that the model is told.
    pub(super) time: f32,
    /// If set, the model's own scores decide which are filled in a step of this length.
    pub(super) dt: Option<f32>,
}

/// The state of one canvas's sampler.
pub(super) struct Schedule {
    pub(super) open: Vec<usize>,
    masks: usize,
    time: f32,
    stream: u32,
}

impl Schedule {
    pub(super) fn new(open: Vec<usize>, stream: u32) -> Self {
        Self { masks: open.len(), open, time: 1.0, stream }
    }

    /// A number from 0 up to 1. The first word of its key keeps it apart from the tokens' draws.
    pub(super) fn uniform(&self, pass: usize, position: usize) -> f32 {
        (random_words([u32::MAX, self.stream, pass as u32, position as u32])[0] >> 8) as f32
            / (1 << 24) as f32
    }

    pub(super) fn next(&mut self, pass: usize, settings: &Settings, is_timed: bool) -> Turn {
        let steps = settings.steps;
        let all = |positions: Vec<usize>, time, dt| Turn { at_least: positions.len(), positions, time, dt };
        match settings.sampler {
            Sampler::Analytic if is_timed => {
                let dt = (1.0 - END) / steps as f32;
                let time = END + dt * (steps - pass) as f32;
                all(self.open.clone(), time, (pass < steps).then_some(dt))
            }
            // With no time input, each mask is as likely to go in any step, and a step that fills
            // none needs no pass.
            Sampler::Analytic => {
                let step_of = |position: usize| (self.uniform(0, position) * steps as f32) as usize;
                let first = self.open.iter().map(|&position| step_of(position)).min();
                all(self.open.iter().copied().filter(|&it| Some(step_of(it)) == first).collect(), 1.0, None)
            }
            // Zheng et al. (2024): the next of n masks goes at t u^(1/n), and is any of them alike.
            Sampler::FirstHitting => {
                let shrink = (1.0 - self.uniform(pass, usize::MAX)).powf((self.open.len() as f32).recip());
                self.time = (self.time * shrink).max(END);
                all(self.shuffled(pass).into_iter().take(1).collect(), self.time, None)
            }
            Sampler::Parallel => {
                let at_least = self.open.len().div_ceil(steps - pass);
                let (mut positions, mut crowded) = (Vec::<usize>::new(), Vec::new());
                for position in self.shuffled(pass) {
                    let is_apart = positions.iter().all(|other| other.abs_diff(position) >= SPACING);
                    if is_apart { &mut positions } else { &mut crowded }.push(position);
                }
                positions.truncate(CHOICE * at_least + 1);
                positions.extend(crowded.into_iter().take(at_least.saturating_sub(positions.len())));
                Turn { positions, at_least, time: self.open.len() as f32 / self.masks as f32, dt: None }
            }
        }
    }

    fn shuffled(&self, pass: usize) -> Vec<usize> {
        let mut positions = self.open.clone();
        positions.sort_by_cached_key(|&position| self.uniform(pass, position).to_bits());
        positions
    }
}
