//! The flags that commands share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use forespeak::consistency::Weigher;
use forespeak::draft::Arithmetic;
use forespeak::reply::weigher_of;
use forespeak::{
    Bundle, Compute, DeviceChoice, Drafter, Planner, Replier, Request, Sampler, Sampling, Strategy, Task,
};
use forespeak_dialogue::request::MAX_CANDIDATES;
use forespeak_hub::Source;
use forespeak_nn::language::{self, Pretrained};
use forespeak_server::LoadedModel;
use forespeak_train::BadInput;
use pollster::block_on;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

#[derive(Args)]
pub(crate) struct Common {
    /// A bundle's folder, its name in ./models or FORESPEAK_MODELS, or `starter` for the built-in model
    #[arg(long, global = true, value_name = "DIR|NAME", default_value = "starter")]
    pub(crate) model: PathBuf,
    /// A task file, or a built-in goal type
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) task: Option<PathBuf>,
    /// What drafts plans in words: a bundle, or a model's folder or hub name [default: built in]
    #[arg(long, global = true, value_name = "DIR|NAME")]
    drafter: Option<PathBuf>,
    /// Draft in f32 on the CPU, as a GPU does, and not in the faster int8
    #[arg(long, global = true)]
    exact: bool,
    /// A local model that words the replies: a bundle, or the folder or hub name of a Llama or a Qwen2
    #[arg(long, global = true, value_name = "DIR|NAME")]
    pub(crate) replier: Option<PathBuf>,
    /// A reply model's bundle, whose weights rank and score replies [default: --replier's, or equal ones]
    #[arg(long, global = true, value_name = "DIR|NAME")]
    weights: Option<PathBuf>,
    /// Where the networks run
    #[arg(long, global = true, default_value = "auto", value_parser = one_of::<DeviceChoice>(&["auto", "gpu", "cpu", "cuda"]))]
    pub(crate) device: DeviceChoice,
    /// Keys every random choice
    #[arg(long, global = true, value_name = "N")]
    pub(crate) seed: Option<u64>,
}

impl Common {
    /// --model, unless that holds a drafter and so leaves the rest to the starter.
    pub(crate) fn bundle(&self) -> Result<Bundle> {
        let is_starter = self.model == Path::new("starter") || self.is_model_a_drafter();
        Ok(if is_starter { forespeak::model::starter() } else { open_bundle(&self.model) }?)
    }

    fn is_model_a_drafter(&self) -> bool {
        Bundle::task_of(&self.model).is_some_and(|task| task == language::TASK)
    }

    /// The model of --drafter, or the built-in one.
    pub(crate) fn drafting_model(&self) -> Result<Pretrained> {
        let hints = &Default::default();
        Ok(match self.drafter.as_ref().or(self.is_model_a_drafter().then_some(&self.model)) {
            Some(name) => block_on(forespeak_hub::open(&Source::new(name, None)?, hints))?,
            None => block_on(forespeak_hub::open_bundle(forespeak::model::drafter()?, hints))?,
        })
    }

    pub(crate) fn arithmetic(&self) -> Arithmetic {
        if self.exact { Arithmetic::F32 } else { Arithmetic::Int8 }
    }

    pub(crate) fn drafter(&self) -> Result<Drafter> {
        Ok(Drafter::computing_in(self.arithmetic(), self.drafting_model()?, self.drafting_compute()?)?)
    }

    pub(crate) fn check_one_voice(&self, roles: &forespeak_llm::Roles) -> Result<(), BadInput> {
        if self.replier.is_some() && roles.speaker.is_some() {
            return Err(BadInput(
                "--replier and an LLM cannot both word the replies: drop one, or add `--speaker none`".into(),
            ));
        }
        Ok(())
    }

    /// The weight model of --weights.
    pub(crate) fn weigher(&self) -> Result<Option<Weigher>> {
        let Some(name) = &self.weights else { return Ok(None) };
        let missing =
            || BadInput(format!("{} has no weight model; a recipe's [replier] trains one", name.display()));
        Ok(Some(weigher_of(&open_bundle(name)?)?.ok_or_else(missing)?))
    }

    pub(crate) fn compute(&self) -> Result<Compute> {
        Ok(block_on(Compute::open(self.device))?)
    }

    pub(crate) fn drafting_compute(&self) -> Result<Compute> {
        Ok(block_on(Compute::for_drafter(self.device))?)
    }

    pub(crate) fn planner(&self) -> Result<Planner> {
        self.planner_of(&self.bundle()?)
    }

    pub(crate) fn planner_of(&self, bundle: &Bundle) -> Result<Planner> {
        let mut planner = Planner::new(bundle, self.compute()?)?;
        if let Some(task) =
            self.task.as_deref().filter(|it| !Task::BUILT_IN.iter().any(|name| it == &Path::new(name)))
        {
            planner.set_task(Task::open(task)?)?;
        }
        let weigher = self.weigher()?;
        if let Some(name) = &self.replier {
            planner.set_replier(block_on(Replier::open(&model_path(name), self.drafting_compute()?))?);
        }
        weigher.into_iter().for_each(|it| planner.set_weigher(it));
        Ok(planner)
    }

    /// The models that the flags load. `/health` needs no key, so the names have no directories.
    pub(crate) fn list_models(&self, has_drafter: bool) -> Result<Vec<LoadedModel>> {
        let describe = |kind, path: Option<&PathBuf>, goal_type: Option<&str>| LoadedModel {
            kind,
            name: path.map_or("built-in".into(), |path| {
                path.file_name().unwrap_or(path.as_os_str()).display().to_string()
            }),
            goal_type: goal_type.map(String::from),
        };
        let is_model_a_drafter = self.is_model_a_drafter();
        let model = (self.model != Path::new("starter") && !is_model_a_drafter).then_some(&self.model);
        let model_task = model
            .and_then(|path| Bundle::task_of(&model_path(path)))
            .filter(|task| task != forespeak::model::TASK);
        let mut models = vec![describe("planner", model.filter(|_| model_task.is_none()), None)];
        models.extend(model_task.map(|task| describe("task", model, Some(&task))));
        if let Some(file) = self.task.as_ref().filter(|path| path.is_file()) {
            models.push(describe("task", Some(file), Some(Task::open(file)?.name())));
        }
        let drafter = self.drafter.as_ref().or(is_model_a_drafter.then_some(&self.model));
        models.extend(has_drafter.then(|| describe("drafter", drafter, None)));
        models.extend(self.replier.as_ref().map(|path| describe("replier", Some(path), None)));
        Ok(models)
    }

    /// The task that a command is about: --task, or else the `implied` goal type, or else the model's.
    pub(crate) fn task_in(&self, planner: &Planner, implied: Option<&str>) -> Result<Arc<Task>> {
        let named = self.task.as_deref().map(Task::open).transpose()?;
        let specialist = match named.as_deref().map(Task::name).or(implied) {
            Some(goal_type) => planner.specialist(goal_type),
            None => planner.specialist(self.bundle()?.task()),
        };
        Ok(specialist?.task.clone())
    }
}

/// The bundle in a folder, or of that name among the models.
pub(crate) fn open_bundle(name: &Path) -> Result<Bundle, forespeak_nn::Error> {
    Bundle::open(&model_path(name))
}

pub(crate) fn model_path(name: &Path) -> PathBuf {
    let named = std::env::var_os("FORESPEAK_MODELS").map_or("models".into(), PathBuf::from).join(name);
    if !name.exists() && named.exists() { named } else { name.into() }
}

pub(crate) fn candidates() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MAX_CANDIDATES as u64)
}

/// Defaults for the fields of a request that are also flags.
#[derive(Args)]
pub(crate) struct RequestDefaults {
    /// How the move is chosen [default: policy]
    #[arg(long, value_parser = one_of::<Strategy>(&["policy", "search", "hybrid", "text"]))]
    planner: Option<Strategy>,
    /// Turns of the plan to give; 0 gives the move alone
    #[arg(long, value_name = "TURNS")]
    lookahead: Option<usize>,
    /// Write the plan out in words. The first use downloads 331 MB
    #[arg(long)]
    draft: bool,
    /// Ask --replier or --llm for this many wordings, and send the most consistent [default: 4 for --replier]
    #[arg(long, value_name = "N", value_parser = candidates())]
    candidates: Option<usize>,
    #[command(flatten)]
    sampling: SamplingFlags,
}

#[derive(Args)]
pub(crate) struct SamplingFlags {
    /// The order in which a draft is unmasked [default: parallel]
    #[arg(long, value_parser = one_of::<Sampler>(&["parallel", "first-hitting", "analytic"]))]
    sampler: Option<Sampler>,
    /// The sampler's steps [default: 32 for parallel, 1024 for analytic]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// What a draft's logits are divided by [default: 0.8]
    #[arg(long, value_name = "T")]
    temperature: Option<f32>,
    /// The share of the probability that a draft's words are drawn from [default: 0.9]
    #[arg(long, value_name = "P")]
    top_p: Option<f32>,
}

impl SamplingFlags {
    pub(crate) fn get(&self) -> Sampling {
        let Self { sampler, steps, temperature, top_p } = *self;
        Sampling { sampler, steps, temperature, top_p }
    }
}

impl RequestDefaults {
    /// `request` with the flags standing in for the fields that it lacks.
    pub(crate) fn fill(&self, request: Request, common: &Common) -> Request {
        Request {
            planner: request.planner.or(self.planner),
            lookahead: request.lookahead.or(self.lookahead),
            candidates: request.candidates.or(self.candidates),
            seed: request.seed.or(common.seed),
            draft: request.draft.or(Some(self.draft)),
            sampling: request.sampling.or(self.sampling.get()),
            ..request
        }
    }
}

/// Reads a name as a request's JSON would spell it.
pub(crate) fn named<T: DeserializeOwned>(name: &str) -> Result<T, value::Error> {
    T::deserialize(name.into_deserializer())
}

pub(crate) fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| named(&name))
}
