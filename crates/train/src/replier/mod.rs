//! Trains a reply model as DMCRL does: an adapter learns the gold replies, and then PPO tunes it
//! for consistency.

mod adapted;
mod gae;
mod packed;
mod ppo;
mod recipe;
mod reward;
#[cfg(test)]
mod tests;
mod weights;

use anyhow::{Result, bail};
use forespeak::model::CURVE;
use forespeak::reply::{REPLY_TOKENS, WEIGHER, prompt, room};
use forespeak_dialogue::consistency::{GoldTurn, gold_turns};
use forespeak_dialogue::data::Dialogue;
use forespeak_dialogue::{fingerprint, random};
use forespeak_hub::Source;
use forespeak_nn::bundle::Bundle;
use forespeak_nn::language::arrays::Arrays;
use forespeak_nn::language::chat::Chat;
use forespeak_nn::language::{REPLY_TASK, Weights, lora};
use pollster::block_on;
use rand::seq::SliceRandom;

use crate::learner::{Course, Learner, Slope};
use crate::recipe::portable;
use crate::run::course;
use crate::tuned::{Tuned, fresh_adapter};
use crate::{BadInput, Training, output, workers};
use adapted::Adapted;
use packed::Packed;
pub(crate) use recipe::ReplierRecipe;
use recipe::Supervised;
use reward::Rewarder;

/// A longer dialogue is packed in pieces of this many of our turns, which bounds a pass's memory.
pub(crate) const PACKED_TURNS: usize = 12;

pub(crate) fn train(recipe: &ReplierRecipe, training: &Training) -> Result<()> {
    let (dialogues, overlaps) = training.dialogues_without(&recipe.exclude)?;
    let spoken = |it: &Dialogue| gold_turns(it).filter(|it| !it.reply.trim().is_empty()).collect();
    let turns: Vec<Vec<GoldTurn>> = dialogues.iter().map(spoken).collect();
    let pieces: Vec<&[GoldTurn]> = turns.iter().flat_map(|it| it.chunks(PACKED_TURNS)).collect();
    if pieces.is_empty() {
        bail!(BadInput(format!(
            "[replier] has no replies to learn from, after dropping {overlaps} dialogues that overlap held-out ones"
        )));
    }
    let source = Source::new(&recipe.backbone, recipe.revision.clone())?;
    let backbone = block_on(forespeak_hub::open(&source, &Default::default()))?;
    let (chat, config, seed) = (&Chat::of(&backbone)?, &backbone.config, training.recipe.seed);
    let checkpoints = output::claim(training.out)?;
    let weigher =
        weights::weigher(turns.iter().flatten().collect(), recipe.labelled_turns, training.cast, seed)?;

    let device = &training.compute.device.clone().autodiff();
    let fresh = fresh_adapter(config, &backbone.arrays, recipe.supervised.rank, &mut random(&[seed]));
    let frozen = &Weights::new(backbone.arrays, device)?;
    let room = room(&config.build(frozen)?);
    let data = fingerprint(turns.iter().flat_map(|it| serde_json::to_vec(it).expect("turns are plain data")));
    let mut identity =
        serde_json::to_vec(&(portable(&recipe.backbone), &recipe.revision, recipe.supervised, seed, data))?;
    let Supervised { rank, steps, batch, learning_rate } = recipe.supervised;
    let lessons = Lessons { pieces: &pieces, chat, room, batch, seed };
    let first = course(&checkpoints, "supervised", steps, learning_rate, &identity);
    let mut adapter = lessons.learn(&Adapted::new(config, frozen, fresh, None, device)?, first)?;

    let mut bundle = Bundle::new(REPLY_TASK);
    let mut stages = vec![
        format!("Data: {} dialogues, after dropping {overlaps} that overlap held-out ones", dialogues.len()),
        format!("Supervised: a LoRA adapter of rank {rank}, {steps} steps of {batch} dialogues"),
        format!("Weight model: {}", weigher.labels),
    ];
    if let Some(ppo) = &recipe.ppo {
        identity.extend(serde_json::to_vec(&(ppo, &weigher))?);
        let rewarder = Rewarder { dialogues: &pieces, chat, room, weigher: &weigher, ppo };
        let trials = &|random: &mut _| rewarder.trials(random);
        let world =
            ppo::World { trials, banned: &chat.banned, stops: &chat.stops, most_tokens: REPLY_TOKENS };
        let adapted = Adapted::new(config, frozen, adapter.clone(), ppo.layers, device)?;
        let second = course(&checkpoints, "ppo", ppo.steps * ppo.epochs, ppo.learning_rate, &identity);
        let (tuned, curve) = ppo::train(&adapted, &world, ppo, seed, second)?;
        adapter.extend(tuned);
        bundle.insert(CURVE, serde_json::to_vec(&curve)?);
        stages.push(format!("PPO: `{}`", toml::to_string(ppo)?.trim().replace('\n', ", ")));
    }
    for (name, bytes) in
        lora::files(&adapter, &recipe.backbone.to_string_lossy(), recipe.revision.as_deref())?
    {
        bundle.insert(name, bytes);
    }
    bundle.insert(WEIGHER, serde_json::to_vec(&weigher)?);
    output::write_bundle(&bundle, &card(recipe, training, &dialogues, &stages), training.out)
}

/// Equation 3: the negative log-likelihood of the gold replies.
struct Lessons<'a> {
    pieces: &'a [&'a [GoldTurn]],
    chat: &'a Chat,
    room: usize,
    batch: usize,
    seed: u64,
}

impl Lessons<'_> {
    /// The dialogue of this number, counting through epochs that are each shuffled.
    fn packed(&self, number: usize) -> Result<Packed> {
        let mut order = self.pieces.to_vec();
        order.shuffle(&mut random(&[self.seed, (number / self.pieces.len()) as u64]));
        let mut packed = Packed::default();
        for turn in order[number % order.len()] {
            let mut reply = self.chat.reply(&turn.reply)?;
            reply.truncate(REPLY_TOKENS);
            packed.push(&prompt(self.chat, &turn.context, None, self.room)?, &reply);
        }
        Ok(packed)
    }

    fn learn(&self, adapted: &Adapted, course: Course) -> Result<Arrays> {
        let mut learner = Learner::resume(Tuned::plain(&adapted.start), course)?;
        while !learner.is_done() {
            let batch = (0..self.batch).map(|part| self.packed(learner.step * self.batch + part));
            let batch = batch.collect::<Result<Vec<_>>>()?;
            let (tokens, tuned) = (batch.iter().map(|it| it.tokens.len()).sum::<usize>(), &learner.model);
            let slopes = workers::map(adapted.threads, batch.iter(), |packed| {
                let tuned = tuned.apart();
                Ok(Slope::new(-packed.read(&adapted.learning(&tuned)?).0.sum() / tokens as f32, &tuned))
            })?;
            learner.descend_by(slopes, String::new)?;
        }
        adapted.read(&learner.model)
    }
}

fn card(recipe: &ReplierRecipe, training: &Training, dialogues: &[Dialogue], stages: &[String]) -> String {
    let Training { recipe: whole, command, .. } = training;
    let terms: std::collections::BTreeSet<&str> = dialogues.iter().filter_map(|it| it.terms).collect();
    crate::card::paragraphs([
        format!("# {}", if whole.name.is_empty() { REPLY_TASK } else { &whole.name }),
        format!(
            "A Forespeak reply model on `{}`, trained by `{command}` with seed {}. Use it with `--replier`.",
            portable(&recipe.backbone).display(),
            whole.seed
        ),
        Vec::from_iter(terms).join(" "),
        stages.iter().map(|it| format!("- {it}.")).collect::<Vec<_>>().join("\n"),
        whole.credits.trim().into(),
    ])
}
