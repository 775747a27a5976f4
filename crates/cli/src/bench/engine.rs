//! The rows that time a drafter's network on made-up canvases, as `benches/peers.py` times its peers.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use burn::tensor::Tensor;
use forespeak::draft::Arithmetic;
use forespeak_dialogue::data::read_text;
use forespeak_nn::language::sampler::{Sampler, Settings, Sheet, Writer};
use forespeak_nn::language::{Batch, LanguageModel};
use forespeak_nn::{dot, read_back, tensor};
use forespeak_train::BadInput;
use pollster::block_on;
use serde::Deserialize;

use super::step;
use super::timer::{Timer, counted};
use crate::options::Common;

/// The rows of each canvas that a timed pass scores, which is about what a draft's passes do.
const SCORED: usize = 8;
const SIGMA: f32 = 1.0;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Job {
    /// One pass, with the head on 8 rows a canvas
    Pass,
    /// A draft by the default sampler
    Draft,
    /// A draft by the exact sampler
    FirstHitting,
    /// The sampling and unmasking step, beside the same in burn's tensor operations
    Step,
    /// A step of training an adapter
    Training,
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    batch: usize,
    length: usize,
}

impl FromStr for Shape {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.split_once('x').and_then(|(batch, length)| {
            Some(Self { batch: batch.parse().ok()?, length: length.parse().ok()? })
        });
        let fits = |it: &Self| (1..=64).contains(&it.batch) && it.length >= SCORED;
        parsed.filter(fits).ok_or("expected 1 to 64 canvases of at least 8 tokens, such as 16x128")
    }
}

impl Shape {
    /// 120 of 256 tokens are masks, at the end.
    fn canvas(self, tokens: &[i32], mask: i32) -> Vec<i32> {
        let given = (0..self.length - self.length * 15 / 32).map(|at| tokens[at * 7919 % tokens.len()]);
        given.chain(std::iter::repeat(mask)).take(self.length).collect()
    }
}

pub(super) fn run(
    timer: &Timer,
    common: &Common,
    shapes: &[Shape],
    jobs: &[Job],
    expected: Option<&Path>,
) -> Result<()> {
    let (pretrained, compute) = (common.drafting_model()?.for_drafting()?, common.drafting_compute()?);
    let for_training = jobs.contains(&Job::Training).then(|| pretrained.clone());
    let (vocabulary, own_mask) = (pretrained.vocabulary.clone(), pretrained.config.mask_token());
    let (model, device) = (pretrained.into_model_in(common.arithmetic(), &compute.device)?, &compute.device);
    let mask = own_mask.unwrap_or(model.tokens() as i32 - 1);
    let tokens = vocabulary.unwrap_or_else(|| (0..mask).collect());
    let model = model.restrict(&tokens);
    if shapes.iter().any(|it| it.length > model.window()) {
        bail!(BadInput(format!("--canvases: the drafter's window holds {} tokens", model.window())));
    }
    if let Some(file) = expected {
        let is_rounded = common.arithmetic() == Arithmetic::Int8 && compute.name == "cpu";
        timer.figure(
            "error in the logits",
            "share",
            validate(&model, file, if is_rounded { 0.2 } else { 1e-3 })?,
        )?;
    }

    let writer = |sampler| Writer {
        model: &model,
        tokens: tensor(tokens.clone(), [tokens.len()], device),
        allowed: Tensor::ones([1, tokens.len()], device),
        mask_token: mask,
        settings: Settings { sampler, steps: 32, temperature: 0.8, top_p: 0.9 },
    };
    for (&shape @ Shape { batch, length }, job) in
        shapes.iter().flat_map(|it| jobs.iter().map(move |job| (it, job)))
    {
        let canvas = shape.canvas(&tokens, mask);
        let time = |name: &str, run: &mut dyn FnMut() -> Result<Option<usize>>| {
            timer.time(&format!("{name}, {batch}x{length}"), &compute.name, run)
        };
        match job {
            Job::Pass => time("pass", &mut || pass(&model, &canvas, batch).map(|_| None))?,
            Job::Draft => time("draft", &mut || draft(&writer(Sampler::Parallel), &canvas, batch))?,
            Job::FirstHitting => {
                time("first-hitting", &mut || draft(&writer(Sampler::FirstHitting), &canvas, batch))?
            }
            Job::Step => step::run([batch, length, SCORED, tokens.len()], device, time)?,
            Job::Training => {
                let model = for_training.clone().expect("it was kept");
                let canvas = shape.canvas(&tokens, tokens[0]);
                let steps = &mut forespeak_train::training_steps(
                    model,
                    (&tokens, mask),
                    vec![canvas; batch],
                    device,
                )?;
                time("training", &mut || steps().map(|()| None))?;
            }
        }
    }

    let (canvas, two) = (shapes[0].canvas(&tokens, mask), model.truncate(2));
    let dispatches = |model: &LanguageModel| counted(|| pass(model, &canvas, 1)).map(|it| it.1.dispatches);
    // A first pass flushes what the rows left waiting. With only two layers, a last norm counts too.
    let layer =
        dispatches(&two).and_then(|_| dispatches(&two))?.saturating_sub(dispatches(&two.truncate(1))?);
    if layer > 0 { timer.figure("a layer", "dispatches", layer) } else { Ok(()) }
}

/// The logits at the last positions of `batch` copies of `canvas`.
fn pass(model: &LanguageModel, canvas: &[i32], batch: usize) -> Result<Vec<f32>> {
    let mut all = Vec::new();
    for lot in vec![canvas; batch].chunks(model.canvases_in_a_pass(canvas.len())) {
        let rows =
            (0..lot.len()).flat_map(|it| (canvas.len() - SCORED..canvas.len()).map(move |at| (it, at)));
        let states =
            model.states(Batch::new(lot, vec![SIGMA; lot.len()], &model.device()), &Vec::from_iter(rows));
        for (_, logits) in model.logits(&states) {
            all.extend(block_on(read_back::<f32, 2, _>(logits))?);
        }
    }
    Ok(all)
}

fn draft(writer: &Writer, canvas: &[i32], batch: usize) -> Result<Option<usize>> {
    let sheet = |stream| Sheet { tokens: canvas.into(), rules: vec![0; canvas.len()], stream, passes: 0 };
    let mut sheets: Vec<Sheet> = (0..batch as u32).map(sheet).collect();
    for lot in sheets.chunks_mut(writer.model.canvases_in_a_pass(canvas.len())) {
        block_on(writer.fill(lot, None))?;
    }
    Ok(sheets.iter().map(|it| it.passes).max())
}

/// The size of the difference from the file's logits, as a share of their spread.
fn validate(model: &LanguageModel, file: &Path, tolerance: f32) -> Result<f32> {
    #[derive(Deserialize)]
    struct Expected {
        tokens: Vec<i32>,
        logits: Vec<f32>,
    }
    let fault = |cause: &str| BadInput(format!("{}: {cause}", file.display()));
    let Expected { tokens, logits } =
        serde_json::from_str(&read_text(file)?).with_context(|| fault("it is not `tokens` and `logits`"))?;
    let is_known = |&it: &i32| (0..model.tokens() as i32).contains(&it);
    ensure!(
        (SCORED..=model.window()).contains(&tokens.len()) && tokens.iter().all(is_known),
        fault("its tokens do not fit the model")
    );
    let found = pass(model, &tokens, 1)?;
    ensure!(found.len() == logits.len(), fault(&format!("expected {} logits", found.len())));
    let mean = logits.iter().sum::<f32>() / logits.len() as f32;
    let (errors, spread): (Vec<f32>, Vec<f32>) =
        found.iter().zip(&logits).map(|(a, b)| (a - b, b - mean)).unzip();
    let error = (dot(&errors, &errors) / dot(&spread, &spread)).sqrt();
    ensure!(error < tolerance, "the logits are off by {error} of their spread, so nothing was timed");
    Ok(error)
}
