//! Trains a subgoal planner on the paths that people took.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use burn::module::Module;
use burn::tensor::activation::log_softmax;
use burn::tensor::{Device, Int, Tensor};
use forespeak::Bundle;
use forespeak::subgoals::encoding::{BLANK, Encoding, MARK, PAST, rows};
use forespeak::subgoals::{CONFIG, Config, Method, WEIGHTS};
use forespeak_dialogue::consistency::Subgoal;
use forespeak_dialogue::talk::journey::{Journey, LONGEST_PATH};
use forespeak_dialogue::{Random, fingerprint, random};
use forespeak_nn::denoiser::Denoiser;
use forespeak_nn::tpnet::TpNet;
use forespeak_nn::transformer::TransformerConfig;
use forespeak_nn::weights;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use serde::{Deserialize, Serialize};

use crate::eval::subgoals::{BIGRAM, Bigram};
use crate::learner::{Course, Learner};
use crate::{BadInput, Training, run};

/// The tokens of a path before its target.
const OPEN: usize = 2 * (LONGEST_PATH - 1);

/// The `[subgoals]` section of a recipe.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct SubgoalsRecipe {
    method: Method,
    transformer: TransformerConfig,
    steps: usize,
    batch: usize,
    learning_rate: f64,
    /// Files whose dialogues must not be trained on.
    exclude: Vec<PathBuf>,
}

impl Default for SubgoalsRecipe {
    fn default() -> Self {
        let transformer = TransformerConfig { layers: 2, width: 48, heads: 2, feed_forward: 96 };
        Self {
            method: Method::default(),
            transformer,
            steps: 1500,
            batch: 32,
            learning_rate: 3e-3,
            exclude: Vec::new(),
        }
    }
}

impl SubgoalsRecipe {
    pub(crate) fn broken_rule(&self) -> Option<&'static str> {
        let holds = self.transformer.is_valid()
            && self.steps > 0
            && self.batch > 0
            && self.learning_rate > 0.0
            && self.learning_rate < 1.0;
        (!holds).then_some("[subgoals] needs sizes above zero, heads that divide its width, and a learning_rate between 0 and 1")
    }
}

type Example = (Journey, Vec<Subgoal>);

/// Adds a subgoal planner to `bundle`, and gives its line of the card.
pub(crate) fn train(
    recipe: &SubgoalsRecipe,
    training: &Training,
    checkpoints: &Path,
    bundle: &mut Bundle,
) -> Result<String> {
    let (dialogues, overlaps) = training.dialogues_without(&recipe.exclude)?;
    let examples: Vec<Example> = dialogues.iter().flat_map(Journey::recorded).collect();
    if examples.is_empty() {
        bail!(BadInput(
            "[subgoals] needs dialogues in which a message's `act` and `topic` propose the goal's item"
                .into()
        ));
    }
    let acts: BTreeSet<&String> = examples.iter().flat_map(|(_, path)| path).map(|it| &it.act).collect();
    let config = Config {
        method: recipe.method,
        transformer: recipe.transformer,
        acts: acts.into_iter().cloned().collect(),
    };
    let (encoding, seed, device) =
        (Encoding(&config.acts), training.recipe.seed, &training.compute.device.clone().autodiff());
    let data = fingerprint(serde_json::to_vec(&Vec::from_iter(
        examples.iter().map(|(it, path)| (&it.topics, &it.heard, path)),
    ))?);
    let course = run::course(
        checkpoints,
        "subgoals",
        recipe.steps,
        recipe.learning_rate,
        &serde_json::to_vec(&(recipe, seed, data))?,
    );
    let lessons = Lessons { examples: &examples, encoding, batch: recipe.batch, seed, device };
    device.seed(seed);
    let weights = match recipe.method {
        Method::TpNet => {
            lessons.learn(encoding.tpnet(recipe.transformer).init(device), course, Lessons::backward_loss)
        }
        Method::Denoiser => {
            lessons.learn(encoding.denoiser(recipe.transformer).init(device), course, Lessons::denoising_loss)
        }
    };
    bundle.insert(WEIGHTS, weights?);
    bundle.insert(CONFIG, serde_json::to_vec_pretty(&config)?);
    bundle.insert(BIGRAM, serde_json::to_vec(&Bigram::fit(&examples))?);
    Ok(format!(
        "{:?}, {} steps on {} turns of {} dialogues, after dropping {overlaps} that overlap held-out ones",
        recipe.method,
        recipe.steps,
        examples.len(),
        dialogues.len()
    ))
}

struct Lessons<'a> {
    examples: &'a [Example],
    encoding: Encoding<'a>,
    batch: usize,
    seed: u64,
    device: &'a Device,
}

/// The mean cross-entropy of the tokens of `truth` that are not blank.
fn loss(logits: Tensor<3>, truth: Tensor<2, Int>) -> Tensor<1> {
    let counts = truth.clone().not_equal_elem(BLANK).float();
    let chances = log_softmax(logits, 2).gather(2, truth.unsqueeze_dim(2)).squeeze_dim(2);
    -(chances * counts.clone()).sum() / counts.sum().clamp_min(1.0)
}

impl Lessons<'_> {
    fn learn<M: Module>(
        &self,
        model: M,
        course: Course,
        loss: fn(&Self, &M, &[&Example], &mut Random) -> Tensor<1>,
    ) -> Result<Vec<u8>> {
        let mut learner = Learner::resume(model, course)?;
        while !learner.is_done() {
            let random = &mut random(&[self.seed, learner.step as u64]);
            let batch: Vec<&Example> = self.examples.sample(random, self.batch).collect();
            learner.descend(loss(self, &learner.model, &batch, random), String::new)?;
        }
        Ok(weights::save(&learner.model.valid())?)
    }

    fn backward_loss(&self, network: &TpNet, batch: &[&Example], _: &mut Random) -> Tensor<1> {
        let written = |(journey, path): &&Example| -> Vec<i32> {
            path.iter().rev().flat_map(|it| self.encoding.pair(journey, it)).chain([MARK]).collect()
        };
        let journeys: Vec<&Journey> = batch.iter().map(|it| &it.0).collect();
        let paths = rows(batch, OPEN + 3, written, self.device);
        let logits = network.read(self.encoding.known(&journeys, self.device)).logits(paths.clone().narrow(
            1,
            0,
            OPEN + 2,
        ));
        loss(logits.narrow(1, 1, OPEN + 1), paths.narrow(1, 2, OPEN + 1))
    }

    /// Two canvases in three hide all from some position on, as planning does. The rest hide any positions.
    fn denoising_loss(&self, network: &Denoiser, batch: &[&Example], random: &mut Random) -> Tensor<1> {
        let (mut canvases, mut truths) = (Vec::new(), Vec::new());
        for (journey, path) in batch {
            let padded = path.iter().chain(std::iter::repeat(&journey.target)).take(LONGEST_PATH);
            let mut canvas: Vec<i32> = padded.flat_map(|it| self.encoding.pair(journey, it)).collect();
            let (mut order, mut truth) = (Vec::from_iter(0..OPEN), vec![BLANK; OPEN]);
            if random.random_ratio(1, 3) {
                order.shuffle(random);
            }
            for &at in &order[random.random_range(0..OPEN).min(random.random_range(0..OPEN / 2))..] {
                truth[at] = std::mem::replace(&mut canvas[at], MARK);
            }
            canvases.push([self.encoding.past(journey), canvas].concat());
            truths.push(truth);
        }
        let (traits, context) =
            self.encoding.conditions(&Vec::from_iter(batch.iter().map(|it| &it.0)), self.device);
        let canvases = rows(&canvases, PAST + OPEN + 2, Vec::clone, self.device);
        loss(
            network.condition(traits, context).logits(canvases, PAST..PAST + OPEN),
            rows(&truths, OPEN, Vec::clone, self.device),
        )
    }
}
