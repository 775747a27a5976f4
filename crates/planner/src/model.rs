//! What a bundle holds, and the models that are built in.

use std::borrow::Cow;
use std::sync::Arc;

use burn::tensor::Device;
use forespeak_dialogue::OBJECTIVES;
use forespeak_dialogue::bargain::features::FEATURES;
use forespeak_dialogue::bargain::{ACTIONS, outline};
use forespeak_dialogue::task::{State, Task};
use forespeak_nn::bundle::Bundle;
use forespeak_nn::denoiser::DenoiserConfig;
use forespeak_nn::device::Compute;
use forespeak_nn::language::Encoder;
use forespeak_nn::qnet::QNetworkConfig;
use forespeak_nn::transformer::TransformerConfig;
use forespeak_nn::{Error, weights};

use crate::decide::{Critic, Imagination, Notes, Policy, Specialist};
use crate::read::{ActReader, Reader, Scorer, Vocabulary};
use crate::subgoals::Pathfinder;

/// The task of a bargaining bundle.
pub const TASK: &str = "negotiate";
/// The reader's tokenizer.
pub const TOKENIZER: &str = "tokenizer.json";
/// The reader's weights.
pub const READER: &str = "reader.safetensors";
/// The opponent that was learned from human dialogues.
pub const OPPONENT: &str = "opponent.json";
/// The Q-network's shape.
pub const POLICY_CONFIG: &str = "policy.json";
/// The Q-network's weights.
pub const POLICY: &str = "policy.safetensors";
/// How the Q-network differs from the usual one, if it does.
pub const POLICY_NOTES: &str = "policy-notes.json";
/// The Q-network's returns during training.
pub const CURVE: &str = "curve.json";
/// The task file that a bundle was trained on.
pub const TASK_FILE: &str = "task.toml";
/// How people replied in that task's logs.
pub const HABITS: &str = "habits.json";
/// The denoiser's shape.
pub const DENOISER_CONFIG: &str = "denoiser.json";
/// The denoiser's weights.
pub const DENOISER: &str = "denoiser.safetensors";

/// The bundle in one of this crate's folders, built into the program.
macro_rules! embed {
    ($folder:literal: $($name:literal),+) => {{
        let files = [$(($name, include_bytes!(concat!("../", $folder, "/", $name)).as_slice())),+];
        Bundle::read(|name| {
            let file = files.iter().find(|(embedded, _)| *embedded == name);
            file.map(|&(_, bytes)| Cow::Borrowed(bytes)).ok_or_else(|| format!("{name} is not built in"))
        })
    }};
}

/// The built-in model.
pub fn starter() -> Result<Bundle, Error> {
    embed!("starter": "manifest.json", "tokenizer.json", "reader.safetensors", "opponent.json", "policy.json",
        "policy.safetensors", "denoiser.json", "denoiser.safetensors")
}

/// The built-in model for `recommend` goals.
pub fn recommender() -> Result<Bundle, Error> {
    embed!("recommender": "manifest.json", "task.toml", "policy.json", "policy.safetensors", "curve.json")
}

/// The built-in drafter's adapter.
#[cfg(feature = "hub")]
pub fn drafter() -> Result<Bundle, Error> {
    embed!("drafter": "manifest.json", "adapter_config.json", "adapter_model.safetensors", "vocabulary.json")
}

/// The shape of a Q-network for bargaining.
pub fn policy_config(hidden: usize) -> QNetworkConfig {
    QNetworkConfig { features: FEATURES, actions: ACTIONS, objectives: OBJECTIVES.len(), hidden }
}

/// The shape of a denoiser for bargaining outlines.
pub fn denoiser_config(transformer: TransformerConfig) -> DenoiserConfig {
    DenoiserConfig {
        vocab: outline::VOCAB,
        token_traits: outline::TOKEN_TRAITS,
        window: outline::WINDOW,
        context: outline::CONTEXT,
        transformer,
    }
}

/// The bundle's reader.
pub fn reader(bundle: &Bundle) -> Result<Reader, Error> {
    if bundle.task() != TASK {
        return Err(Error::Bundle(format!("it is for the task {:?}, not {TASK:?}", bundle.task())));
    }
    Ok(Reader::new(
        Vocabulary::from_json(bundle.file(TOKENIZER)?)?,
        Scorer::from_safetensors(bundle.file(READER)?, Scorer::SIZE)?,
    ))
}

/// The shape of a Q-network for a task file.
pub fn task_policy_config(task: &Task, hidden: usize) -> QNetworkConfig {
    QNetworkConfig {
        features: State::width(task),
        actions: task.actions().len(),
        objectives: task.objectives.len(),
        hidden,
    }
}

/// The encoder or classifier of this hub name or folder.
#[cfg(feature = "hub")]
pub fn encoder(name: &str, compute: &Compute) -> Result<Arc<Encoder>, Error> {
    forespeak_hub::open_encoder(name.as_ref(), compute).map(Arc::new)
}

#[cfg(not(feature = "hub"))]
fn encoder(name: &str, _: &Compute) -> Result<Arc<Encoder>, Error> {
    Err(Error::Bundle(format!("it reads text with {name}, which takes a build with the `hub` feature")))
}

/// The bundle's Q-network. `expected` gives its shape, text aside, from its width.
fn critic(
    bundle: &Bundle,
    expected: impl Fn(usize) -> QNetworkConfig,
    compute: &Compute,
) -> Result<Critic, Error> {
    let (config, notes): (QNetworkConfig, Notes) =
        (bundle.json(POLICY_CONFIG)?, bundle.json_or_default(POLICY_NOTES)?);
    let encoder = notes.encoder.as_deref().map(|name| encoder(name, compute)).transpose()?;
    let mut expected = expected(config.hidden);
    expected.features += encoder.as_ref().map_or(0, |it| it.width());
    if config != expected || notes.preference.as_ref().is_some_and(|it| it.len() != config.objectives) {
        return Err(Error::Bundle(format!(
            "{POLICY_CONFIG} does not describe a network for {}",
            bundle.task()
        )));
    }
    Ok(Critic::new(
        weights::load(config.init(&compute.device), bundle.file(POLICY)?)?,
        notes,
        encoder,
        &compute.device,
    ))
}

/// A bargaining bundle's Q-network.
pub fn policy(bundle: &Bundle, compute: &Compute) -> Result<Policy, Error> {
    critic(bundle, policy_config, compute).map(Policy)
}

/// The task of a bundle that was trained on a task file, with what was learned about it.
pub fn specialist(bundle: &Bundle, compute: &Compute) -> Result<Specialist, Error> {
    let source = String::from_utf8_lossy(bundle.file(TASK_FILE)?);
    let task = Task::parse(&source, TASK_FILE).map_err(|error| Error::Bundle(error.0))?;
    let specialist = Specialist {
        critic: Some(critic(bundle, |hidden| task_policy_config(&task, hidden), compute)?),
        pathfinder: Pathfinder::of(bundle, &compute.device)?.map(Arc::new),
        habits: Arc::new(bundle.json_or_default(HABITS)?),
        ..Specialist::untrained(task)
    };
    Ok(match bundle.file(READER) {
        Ok(bytes) => {
            specialist.reading_by(ActReader { scorer: Scorer::from_safetensors(bytes, ActReader::SIZE)? })
        }
        Err(_) => specialist,
    })
}

pub(crate) fn built_in_specialist(goal_type: &str, compute: &Compute) -> Result<Specialist, Error> {
    match goal_type {
        "recommend" => specialist(&recommender()?, compute),
        _ => Ok(Specialist::untrained(
            Task::built_in(goal_type).expect("the planner lists only built-in types"),
        )),
    }
}

/// The bundle's denoiser.
pub fn imagination(bundle: &Bundle, device: &Device) -> Result<Imagination, Error> {
    let config: DenoiserConfig = bundle.json(DENOISER_CONFIG)?;
    if config != denoiser_config(config.transformer) || !config.transformer.is_valid() {
        return Err(Error::Bundle(format!("{DENOISER_CONFIG} does not describe a network for bargaining")));
    }
    Ok(Imagination::new(weights::load(config.init(device), bundle.file(DENOISER)?)?, device))
}
