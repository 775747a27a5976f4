//! Trains the outline denoiser by masked diffusion.
//!
//! A canvas is an outline cut after a random turn, so its length says nothing of how the negotiation
//! ends. Most batches mask only that last turn, as a roll-out does. The rest mask a uniformly random
//! number of turns, which is the masked diffusion objective with no time input.

mod outlines;

use anyhow::Result;
use burn::module::Module;
use burn::tensor::activation::log_softmax;
use burn::tensor::{Device, Tensor};
use forespeak::decide::{Imagination, Policy};
use forespeak::model::denoiser_config;
use forespeak_dialogue::bargain::Negotiation;
use forespeak_dialogue::bargain::outline::{CONTEXT, MASK, VOCAB, WINDOW};
use forespeak_dialogue::{Preference, Random, random};
use forespeak_nn::denoiser::Denoiser;
use forespeak_nn::tensor;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::bargaining::Population;
use crate::learner::{Course, Learner};
use crate::recipe::DenoiserRecipe;
use outlines::Outline;

/// One batch in this many has random masks.
const DIFFUSION_PERIOD: usize = 6;
/// Human outlines are repeated until there is about one for this many simulated ones.
const SIMULATED_PER_HUMAN: usize = 12;
const VALIDATION_BATCHES: usize = 200;

/// What the denoiser learns from.
pub(crate) struct Sources<'a> {
    pub(crate) human: &'a [Negotiation],
    pub(crate) population: &'a Population,
    pub(crate) policy: &'a Policy,
}

/// Cross-entropy of the next turn on fresh simulated outlines, in nats.
pub(crate) struct Validation {
    pub(crate) denoiser: f32,
    /// Of the tokens' own frequencies.
    pub(crate) unigram: f32,
}

pub(crate) fn train(
    recipe: &DenoiserRecipe,
    sources: Sources,
    seed: u64,
    course: Course,
    device: &Device,
) -> Result<(Denoiser, Validation)> {
    let mut dice = random(&[seed]);
    let mut outlines = outlines::simulate(recipe.episodes, sources.population, sources.policy, &mut dice)?;
    let repeats = (recipe.episodes / SIMULATED_PER_HUMAN).div_ceil(sources.human.len().max(1));
    for _ in 0..repeats {
        outlines.extend(
            sources.human.iter().map(|human| Outline::new(human, Preference::random(&mut dice), &[])),
        );
    }
    let canvases = Canvases::new(&outlines);

    let mut learner = Learner::resume(denoiser_config(recipe.transformer).init(device), course)?;
    let traits = Imagination::token_traits(device);
    while !learner.is_done() {
        let is_diffusion = learner.step % DIFFUSION_PERIOD == DIFFUSION_PERIOD - 1;
        let batch = canvases.batch(recipe.batch, is_diffusion, &mut random(&[seed, learner.step as u64]));
        learner.descend(batch.loss(&learner.model, &traits), String::new)?;
    }

    let fresh = outlines::simulate(recipe.episodes.min(5000), sources.population, sources.policy, &mut dice)?;
    let denoiser = learner.model.valid();
    let validation = Canvases::new(&fresh).validate(&denoiser, &device.clone().inner(), &mut dice);
    Ok((denoiser, validation))
}

/// Every cut of every outline that ends on a taught turn, grouped by length so that nothing is padded.
struct Canvases<'a> {
    by_length: Vec<Vec<&'a Outline>>,
    /// Each cut's length, to draw lengths as often as they occur.
    lengths: Vec<u8>,
}

impl<'a> Canvases<'a> {
    fn new(outlines: &'a [Outline]) -> Self {
        let (mut by_length, mut lengths) = (vec![Vec::new(); WINDOW + 1], Vec::new());
        for outline in outlines {
            for length in (1..=outline.tokens.len()).filter(|length| outline.is_taught[length - 1]) {
                by_length[length].push(outline);
                lengths.push(length as u8);
            }
        }
        Self { by_length, lengths }
    }

    fn batch(&self, rows: usize, is_diffusion: bool, random: &mut Random) -> Batch<'a> {
        let length = usize::from(*self.lengths.choose(random).expect("some turn is taught"));
        let mut row = || {
            let outline = *self.by_length[length].choose(random).expect("this length occurs");
            let mut masked = vec![length - 1];
            if is_diffusion {
                masked = (0..length).collect();
                masked.shuffle(random);
                masked.truncate(random.random_range(1..=length));
            }
            (outline, masked)
        };
        Batch {
            rows: (0..rows).map(|_| row()).collect(),
            length,
            first_masked: if is_diffusion { 0 } else { length - 1 },
        }
    }

    fn validate(&self, denoiser: &Denoiser, device: &Device, random: &mut Random) -> Validation {
        let traits = Imagination::token_traits(device);
        let losses = (0..VALIDATION_BATCHES)
            .map(|_| self.batch(32, false, random).loss(denoiser, &traits).into_scalar::<f32>());
        let mut counts = [0_usize; VOCAB];
        for (length, outlines) in self.by_length.iter().enumerate() {
            outlines.iter().for_each(|outline| counts[outline.tokens[length - 1] as usize] += 1);
        }
        let shares =
            counts.iter().filter(|&&count| count > 0).map(|&count| count as f32 / self.lengths.len() as f32);
        Validation {
            denoiser: losses.sum::<f32>() / VALIDATION_BATCHES as f32,
            unigram: shares.map(|share| -share * share.ln()).sum(),
        }
    }
}

struct Batch<'a> {
    /// Each outline with its masked positions.
    rows: Vec<(&'a Outline, Vec<usize>)>,
    length: usize,
    first_masked: usize,
}

impl Batch<'_> {
    /// The cross-entropy of a masked turn, averaged within each canvas and then over them.
    fn loss(&self, denoiser: &Denoiser, traits: &Tensor<2>) -> Tensor<1> {
        let (device, rows, wanted) = (&traits.device(), self.rows.len(), self.first_masked..self.length);
        let (mut canvas, mut truth, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for (outline, masked) in &self.rows {
            canvas.extend(
                (0..self.length).map(|at| if masked.contains(&at) { MASK } else { outline.tokens[at] }),
            );
            truth.extend_from_slice(&outline.tokens[wanted.clone()]);
            weights.extend(
                wanted
                    .clone()
                    .map(|at| f32::from(masked.contains(&at) && outline.is_taught[at]) / masked.len() as f32),
            );
        }
        let context =
            tensor(self.rows.iter().flat_map(|(outline, _)| outline.context), [rows, CONTEXT], device);
        let shape = [rows, wanted.len(), 1];
        let logits = denoiser
            .condition(traits.clone(), context)
            .logits(tensor(canvas, [rows, self.length], device), wanted);
        let chances = log_softmax(logits, 2).gather(2, tensor(truth, shape, device));
        -(chances * tensor(weights, shape, device)).sum() / rows as f32
    }
}
