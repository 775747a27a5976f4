//! A training run: reader, human opponent, Q-network and denoiser, in that order, since each learns
//! from those before it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use burn::module::Module;
use burn::tensor::Device;
use forespeak::{Compute, Planner, Task, model};
use forespeak_dialogue::bargain::{DISCOUNT, Negotiation};
use forespeak_dialogue::data::{Dialogue, read_dialogues};
use forespeak_dialogue::random;
use forespeak_dialogue::simulate::HumanModel;
use forespeak_nn::bundle::{Bundle, checksum};
use forespeak_nn::weights;
use serde::Serialize;

use crate::arena::{Arena, Case, Cast, Games};
use crate::bargaining::{Population, demonstrations};
use crate::drafter::transcripts::remove_overlaps;
use crate::learner::Course;
use crate::policy::{PolicyRecipe, Stage};
use crate::recipe::DenoiserRecipe;
use crate::{BadInput, Recipe, card, corpus, denoiser, output, reader};

/// The listings that training in text makes up, where it has no dialogues.
const MADE_UP_LISTINGS: usize = 1000;
pub(crate) const KEPT: &str = "kept from the base model";

/// What to train, and where.
#[derive(Clone)]
pub struct Training<'a> {
    /// The recipe.
    pub recipe: &'a Recipe,
    /// The task.
    pub task: Arc<Task>,
    /// The LLMs that label, judge and play.
    pub cast: &'a Cast,
    /// The folder that a drafter's `validation` and `exclude` files are in.
    pub data: &'a Path,
    /// The folder for the bundle and its checkpoints.
    pub out: &'a Path,
    /// The model that supplies every part the recipe has no section for.
    pub base: Bundle,
    /// Where the networks train.
    pub compute: Compute,
    /// The command, for the model card.
    pub command: String,
}

impl Training<'_> {
    /// The recipe's dialogues less those that overlap the `held_out` files', and how many did.
    pub(crate) fn dialogues_without(&self, held_out: &[PathBuf]) -> Result<(Vec<Dialogue>, usize)> {
        let read = |folder: &Path, files: &[PathBuf]| {
            files
                .iter()
                .map(|file| read_dialogues(&folder.join(file), &self.recipe.log_format))
                .collect::<Result<Vec<_>, _>>()
        };
        let mut dialogues = read("".as_ref(), &self.recipe.dialogues)?.concat();
        let overlaps = remove_overlaps(&mut dialogues, read(self.data, held_out)?.iter().flatten());
        Ok((dialogues, overlaps))
    }
}

/// A checkpoint's name stands for all that its stage depends on, so a changed recipe starts that stage
/// afresh and leaves the old checkpoint alone.
pub(crate) fn course(
    checkpoints: &Path,
    name: &'static str,
    steps: usize,
    learning_rate: f64,
    identity: &[u8],
) -> Course {
    Course {
        name,
        steps,
        learning_rate,
        checkpoint: checkpoints.join(format!("{name}-{}.safetensors", &checksum(identity)[..12])),
    }
}

/// Trains a bundle into `training.out`, going on from any checkpoints there.
pub fn train(training: Training) -> Result<()> {
    if let Some(drafter) = &training.recipe.drafter {
        return crate::drafter::train(drafter, &training);
    }
    if let Some(replier) = &training.recipe.replier {
        return crate::replier::train(replier, &training);
    }
    let Training { recipe, task, out, .. } = &training;
    if recipe.subgoals.is_some() && task.name() != "recommend" {
        bail!(BadInput("[subgoals] is for the task `recommend`".into()));
    }
    if task.name() != model::TASK {
        if recipe.reader.is_some() || recipe.denoiser.is_some() {
            bail!(BadInput("[reader] and [denoiser] are for bargaining alone".into()));
        }
        return crate::tasks::train(task, &training);
    }
    let mut dialogues = Vec::new();
    for file in &recipe.dialogues {
        dialogues.extend(read_dialogues(file, &recipe.log_format)?);
    }
    let unpriced = dialogues.iter().filter(|dialogue| dialogue.case.is_none()).count();
    if unpriced > 0 {
        bail!(BadInput(format!(
            "{unpriced} of {} dialogues have no prices: give each chat log its `goal`",
            dialogues.len()
        )));
    }
    let checkpoints = output::claim(out)?;

    let mut run = Run {
        recipe,
        training: &training,
        bundle: training.base.clone(),
        checkpoints,
        device: training.compute.device.clone().autodiff(),
    };
    let mut parts = vec![("Reader", run.reader(&dialogues)?)];
    let human = corpus::negotiations(&dialogues, &model::reader(&run.bundle)?, &mut random(&[recipe.seed]));
    parts.push(("Human opponent", run.opponent(&human)?));
    let population =
        Population { families: recipe.opponents.clone(), human: Arc::new(run.bundle.json(model::OPPONENT)?) };
    let policy = recipe.policy.as_ref().map(|policy| run.policy(policy, &dialogues, &human, &population));
    parts.push(("Q-network", policy.transpose()?.unwrap_or(KEPT.into())));
    let denoiser = recipe.denoiser.as_ref().map(|denoiser| run.denoiser(denoiser, &human, &population));
    parts.push(("Outline denoiser", denoiser.transpose()?.unwrap_or(KEPT.into())));

    let families: Vec<String> = recipe.opponents.iter().map(ToString::to_string).collect();
    output::write_bundle(&run.bundle, &card::card(&training, model::TASK, &parts, &families, &[]), out)
}

struct Run<'a> {
    recipe: &'a Recipe,
    training: &'a Training<'a>,
    bundle: Bundle,
    checkpoints: PathBuf,
    device: Device,
}

impl Run<'_> {
    fn course(
        &self,
        name: &'static str,
        steps: usize,
        learning_rate: f64,
        settings: &impl Serialize,
        inputs: &[&str],
    ) -> Result<Course> {
        let mut identity = serde_json::to_vec(&(settings, self.recipe.seed, &self.recipe.opponents))?;
        for input in inputs {
            identity.extend(self.bundle.file(input)?);
        }
        if let Some(user) = &self.training.cast.roles.user {
            identity.extend(format!("{:?}", user.model()).bytes());
        }
        Ok(course(&self.checkpoints, name, steps, learning_rate, &identity))
    }

    fn reader(&mut self, dialogues: &[Dialogue]) -> Result<String> {
        let Some(recipe) = &self.recipe.reader else { return Ok(KEPT.into()) };
        let (tokenizer, scorer) = reader::train(recipe, dialogues, &mut random(&[self.recipe.seed]))?;
        self.bundle.insert(model::TOKENIZER, tokenizer.into_bytes());
        self.bundle.insert(model::READER, scorer.to_safetensors());
        Ok(format!(
            "{} epochs on {} dialogues, their labels and the example templates",
            recipe.epochs,
            dialogues.len()
        ))
    }

    fn opponent(&mut self, human: &[Negotiation]) -> Result<String> {
        if human.is_empty() {
            return Ok(KEPT.into());
        }
        self.bundle.insert(model::OPPONENT, serde_json::to_vec(&HumanModel::fit(human))?);
        Ok(format!("replies to offers in {} dialogues", human.len() / 2))
    }

    fn policy(
        &mut self,
        recipe: &PolicyRecipe,
        dialogues: &[Dialogue],
        human: &[Negotiation],
        population: &Population,
    ) -> Result<String> {
        let Training { task, cast, compute, .. } = self.training;
        let encoder = recipe.encoder.as_deref().map(|name| model::encoder(name, compute)).transpose()?;
        let mut config = model::policy_config(recipe.hidden);
        config.features += encoder.as_ref().map_or(0, |it| it.width());
        // People's moves are kept as outlines, which an encoder cannot read.
        let shown: Vec<_> = human.iter().filter(|_| encoder.is_none()).flat_map(demonstrations).collect();
        let course = |name, steps| self.course(name, steps, recipe.learning_rate, recipe, &[model::OPPONENT]);
        let stage = Stage {
            recipe,
            task,
            config,
            gamma: DISCOUNT,
            seed: self.recipe.seed,
            demonstrations: &shown,
            course: &course,
            compute,
        };
        let mut bundle = self.bundle.clone();
        let trained = if encoder.is_none() && cast.roles.user.is_none() {
            stage.train(population, &mut bundle)
        } else {
            let mut referee = Planner::new(&bundle, compute.clone())?;
            referee.set_task(task.clone())?;
            let (arena, mut random) =
                (Arena::new(&referee, &bundle, model::TASK, cast, compute)?, random(&[self.recipe.seed]));
            let mut cases: Vec<Case> =
                dialogues.iter().filter_map(|it| Case::of(it, task, "".as_ref()).ok()?).collect();
            for _ in 0..if cases.is_empty() { MADE_UP_LISTINGS } else { 0 } {
                cases.push(Case::made_up(task, &mut random)?);
            }
            let kinds = arena
                .kinds(&population.families.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))?;
            stage.train(&Games::new(&arena, &cases, kinds, encoder.as_deref()), &mut bundle)
        };
        self.bundle = bundle;
        trained
    }

    fn denoiser(
        &mut self,
        recipe: &DenoiserRecipe,
        human: &[Negotiation],
        population: &Population,
    ) -> Result<String> {
        let policy = &model::policy(&self.bundle, &self.training.compute)?;
        let course = self.course(
            "denoiser",
            recipe.steps,
            recipe.learning_rate,
            recipe,
            &[model::OPPONENT, model::POLICY],
        )?;
        self.device.seed(self.recipe.seed);
        let sources = denoiser::Sources { human, population, policy };
        let (network, validation) = denoiser::train(recipe, sources, self.recipe.seed, course, &self.device)?;
        self.bundle.insert(
            model::DENOISER_CONFIG,
            serde_json::to_vec_pretty(&model::denoiser_config(recipe.transformer))?,
        );
        self.bundle.insert(model::DENOISER, weights::save(&network)?);
        Ok(format!(
            "{} parameters; {} steps on {} simulated and {} human outlines. Next-turn loss on fresh simulated outlines: {:.2} nats, against {:.2} for token frequencies",
            network.num_params(),
            recipe.steps,
            recipe.episodes,
            human.len(),
            validation.denoiser,
            validation.unigram
        ))
    }
}
