//! Fine-tunes a pretrained masked language model as a text denoiser, in full or with an adapter.

pub(crate) mod batches;
pub(crate) mod objective;
mod recipe;
mod timing;
pub(crate) mod transcripts;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use burn::tensor::Tensor;
use forespeak::draft::{Canvas, Cell, Layout};
use forespeak_dialogue::data::{Dialogue, read_dialogues};
use forespeak_dialogue::{fingerprint, random};
use forespeak_hub::Source;
use forespeak_nn::bundle::{Bundle, checksum};
use forespeak_nn::language::shards::Precision;
use forespeak_nn::language::{Config, LanguageModel, Pretrained, TASK, VOCABULARY, Weights, lora};
use pollster::block_on;

use crate::eval::perplexity;
use crate::export::SHARD_MEGABYTES;
use crate::learner::{Course, Learner, Slope};
use crate::print_status;
use crate::tuned::{self, Tuned};
use crate::{BadInput, Training, output, workers};
use objective::{Noised, Objective};
pub(crate) use recipe::DrafterRecipe;
pub use timing::training_steps;

/// The most passes over the validation files in one run.
const MOST_VALIDATIONS: usize = 4;

/// What stays the same throughout a run.
struct Run<'a> {
    config: Config,
    frozen: Weights,
    /// The names and shapes of what is tuned, with its first values.
    start: Weights,
    vocabulary: Vec<i32>,
    mask: i32,
    /// Batches that are worked on at once.
    threads: usize,
    canvases: Vec<Canvas>,
    validation: Vec<(&'a PathBuf, Vec<Canvas>)>,
}

pub(crate) fn train(recipe: &DrafterRecipe, training: &Training) -> Result<()> {
    let validation = recipe
        .validation
        .iter()
        .map(|file| read_dialogues(&training.data.join(file), &training.recipe.log_format));
    let validation = validation.collect::<Result<Vec<_>, _>>()?;
    let (dialogues, overlaps) =
        training.dialogues_without(&[&recipe.validation[..], &recipe.exclude].concat())?;

    let backbone = block_on(forespeak_hub::open(
        &Source::new(&recipe.backbone, recipe.revision.clone())?,
        &Default::default(),
    ))?
    .for_drafting()?;
    let tokenizer = backbone.load_tokenizer()?;
    let Pretrained { config, arrays, tokenizer: tokenizer_file, .. } = backbone;
    let (device, seed) = (training.compute.device.clone().autodiff(), training.recipe.seed);
    let adapter = recipe.rank.map(|rank| tuned::fresh_adapter(&config, &arrays, rank, &mut random(&[seed])));
    let whole = Weights::new(arrays, &device)?;
    let window = config.build(&whole)?.window();
    let (frozen, start) = match adapter {
        Some(adapter) => (whole, Weights::new(adapter, &device)?),
        None => (Weights::default(), whole),
    };

    let reader = forespeak::model::reader(&training.base)?;
    let lay_out = |dialogues: &[Dialogue], window| {
        transcripts::canvases(dialogues, &reader, &Layout { tokenizer: &tokenizer, window })
    };
    let canvases = lay_out(&dialogues, window.min(recipe.length))?;
    let written = canvases
        .iter()
        .flat_map(|it| it.tokens.iter().zip(&it.cells))
        .filter(|(_, cell)| **cell != Cell::Frame);
    let mut vocabulary: BTreeSet<i32> = written.map(|(&token, _)| token).collect();
    if vocabulary.is_empty() {
        bail!(BadInput(format!(
            "no words are left to train on, after dropping {overlaps} dialogues that overlap held-out ones"
        )));
    }
    vocabulary.extend((0..tokenizer.tokens() as i32).filter(|_| recipe.whole_vocabulary));
    let validation =
        recipe.validation.iter().zip(&validation).map(|(file, it)| Ok((file, lay_out(it, window)?)));
    let run = Run {
        config,
        frozen,
        start,
        vocabulary: vocabulary.into_iter().collect(),
        mask: tokenizer.mask,
        threads: workers::on(&device),
        canvases,
        validation: validation.collect::<Result<_>>()?,
    };
    if let Some((file, _)) = run.validation.iter().find(|(_, canvases)| canvases.is_empty()) {
        bail!(BadInput(format!("{} holds no words to validate on", file.display())));
    }
    let tokens: usize = run.canvases.iter().map(|canvas| canvas.tokens.len()).sum();
    let data = format!(
        "{} dialogues of {tokens} tokens in all, after dropping {overlaps} that overlap held-out ones. It writes {} different tokens",
        dialogues.len(),
        run.vocabulary.len()
    );
    print_status!("{data}");

    let (tuned, steps) = run.learn(recipe, seed, output::claim(training.out)?)?;
    let scores = run.validate(&tuned)?;
    let arrays = block_on(run.start.with_parts(tuned.average()).read())?;
    let bundle = if recipe.rank.is_some() {
        let mut bundle = Bundle::new(TASK);
        for (name, bytes) in
            lora::files(&arrays, &recipe.backbone.to_string_lossy(), recipe.revision.as_deref())?
        {
            bundle.insert(name, bytes);
        }
        bundle.insert(VOCABULARY, serde_json::to_vec(&run.vocabulary)?);
        bundle
    } else {
        let whole = Pretrained {
            config: run.config,
            arrays,
            tokenizer: tokenizer_file,
            vocabulary: Some(run.vocabulary),
            chat: Default::default(),
        };
        whole.to_bundle(Precision::F32, SHARD_MEGABYTES << 20)?
    };
    output::write_bundle(&bundle, &card(recipe, training, steps, &data, &scores), training.out)
}

impl Run<'_> {
    fn model(&self, tuned: impl Iterator<Item = Tensor<2>>) -> Result<LanguageModel> {
        let frozen = self.frozen.with_parts(self.frozen.parts().map(|part| part.clone().detach()));
        Ok(self.config.build(&frozen.overlaid(self.start.with_parts(tuned)))?.restrict(&self.vocabulary))
    }

    /// The weights after the last step, and the number of steps.
    fn learn(&self, recipe: &DrafterRecipe, seed: u64, checkpoints: PathBuf) -> Result<(Tuned, usize)> {
        let DrafterRecipe { epochs, accumulation, batch_tokens, learning_rate, ema, .. } = *recipe;
        let untuned = self.model(self.start.parts().cloned())?;
        let most = |length: usize| (batch_tokens / length).min(untuned.canvases_in_a_pass(length));
        let epoch = |number: usize| batches::epoch(&self.canvases, most, &mut random(&[seed, number as u64]));
        let steps_an_epoch = epoch(0).len().div_ceil(accumulation);

        // A changed recipe or changed dialogues start afresh, and leave the old checkpoint alone.
        let data =
            fingerprint(self.canvases.iter().flat_map(|it| &it.tokens).flat_map(|token| token.to_le_bytes()));
        let identity = checksum(&serde_json::to_vec(&(recipe.portable(), seed, data))?);
        let checkpoint = checkpoints.join(format!("drafter-{}.safetensors", &identity[..12]));
        let course = Course { name: "drafter", steps: epochs * steps_an_epoch, learning_rate, checkpoint };
        let mut learner = Learner::resume(Tuned::new(&self.start), course)?;
        for number in learner.step / steps_an_epoch..epochs {
            for batches in epoch(number).chunks(accumulation).skip(learner.step % steps_an_epoch) {
                // The average trails by a step, so that a checkpoint holds all that the next step needs.
                learner.model = learner.model.averaged(learner.step, ema);
                let mut random = random(&[seed, u64::MAX, learner.step as u64]);
                let noised: Vec<_> =
                    batches.iter().map(|it| batches::noised(it, untuned.is_timed(), &mut random)).collect();
                let tokens: usize = noised.iter().flatten().map(|it| it.maskable).sum();
                let tuned = learner.model.clone();
                let slopes =
                    noised.chunks(self.threads).flat_map(|together| self.slopes(&tuned, together, tokens));
                learner.descend_by(slopes, || format!("epoch {}", number + 1))?;
            }
            if number + 1 < epochs && (number + 1).is_multiple_of(epochs.div_ceil(MOST_VALIDATIONS)) {
                self.validate(&learner.model)?;
            }
        }
        Ok((learner.model.averaged(learner.step, ema), learner.step))
    }

    /// The slope of each batch's share of the loss on `tokens` tokens, each found on a thread of its own.
    fn slopes(&self, tuned: &Tuned, batches: &[Vec<Noised>], tokens: usize) -> Vec<Slope> {
        let slope = |batch: &Vec<Noised>| -> Option<Slope> {
            let tuned = tuned.apart();
            let model = &self.model(tuned.live()).expect("these weights have been assembled before");
            let losses = Objective { model, vocabulary: &self.vocabulary, mask: self.mask }.losses(batch)?;
            Some(Slope::new(losses.sum() / tokens as f32, &tuned))
        };
        // Not rayon's threads: one that stole a batch while it held a graph's lock would deadlock.
        let slopes = workers::map(batches.len(), batches.iter(), |batch| Ok(slope(batch)));
        slopes.into_iter().flatten().flatten().collect()
    }

    /// Prints and gives a line for each validation file.
    fn validate(&self, tuned: &Tuned) -> Result<Vec<String>> {
        // Off the autodiff device, the CPU takes its fast path.
        let weights = self.frozen.overlaid(self.start.with_parts(tuned.average()));
        let weights = weights.with_parts(weights.parts().map(|part| part.clone().inner()));
        let model = &self.config.build(&weights)?.restrict(&self.vocabulary);
        let objective = Objective { model, vocabulary: &self.vocabulary, mask: self.mask };
        let line = |(file, canvases): &(&PathBuf, Vec<Canvas>)| {
            let line = format!(
                "{}: {}",
                file.file_name().unwrap_or_default().display(),
                perplexity::bound(&objective, canvases)?
            );
            print_status!("{line}");
            Ok(line)
        };
        self.validation.iter().map(line).collect()
    }
}

fn card(recipe: &DrafterRecipe, training: &Training, steps: usize, data: &str, scores: &[String]) -> String {
    let tuning =
        recipe.rank.map_or("a full fine-tune".into(), |rank| format!("a LoRA adapter of rank {rank}"));
    let mut card = format!(
        "# {}\n\nA Forespeak drafter: {tuning} on `{}`, trained by `{}` with seed {}.\n\n- Epochs: {}, in {steps} steps, on {data}.\n",
        training.recipe.name,
        recipe.portable().backbone.display(),
        training.command,
        training.recipe.seed,
        recipe.epochs
    );
    scores.iter().for_each(|score| writeln!(card, "- {score}.").expect("a string takes any write"));
    format!("{card}\n{}\n", training.recipe.credits.trim())
}
