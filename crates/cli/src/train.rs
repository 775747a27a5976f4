//! `forespeak train` and `forespeak study`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::PossibleValuesParser;
use forespeak::{DeviceChoice, Task};
use forespeak_dialogue::data::read_dialogues;
use forespeak_train::print_status;
use forespeak_train::study::{self, variant_names};
use forespeak_train::{BadInput, Recipe, Training, train};

use crate::llm::{CastFlags, Purpose};
use crate::log_flags::LogFlags;
use crate::options::Common;

#[derive(Args)]
pub(crate) struct Train {
    /// The recipe, a TOML file [default: a Q-network for --task]. Parts that it has no section for are kept from --model
    #[arg(required_unless_present = "task")]
    recipe: Option<PathBuf>,
    /// The folder for the bundle and its checkpoints. The same command again resumes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The folder that the recipe's dialogue files are in [default: the recipe's]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Conversations to learn from, as JSON lines or CSV; give the flag again for more
    #[arg(long, value_name = "FILE")]
    logs: Vec<PathBuf>,
    /// The Q-network's updates, in place of the recipe's
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    #[command(flatten)]
    cast: CastFlags,
    #[command(flatten)]
    log_flags: LogFlags,
}

#[derive(Args)]
pub(crate) struct Study {
    /// A dialogue file whose goals are played [default: 200 made-up goals]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// The runs of each variant
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..=100))]
    runs: u64,
    /// Episodes for each case, role and kind of user
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=1000))]
    seeds: u16,
    /// The learners and ablations to train [default: all]
    #[arg(long, value_delimiter = ',', value_name = "NAMES", value_parser = PossibleValuesParser::new(variant_names().into_iter().map(|it| &*it.leak())))]
    variants: Vec<String>,
    /// Print the findings as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    train: Train,
}

/// The card travels with the model, so it names no folder of this machine.
fn shown(path: &Path) -> String {
    if path.is_relative() { path.as_os_str() } else { path.file_name().unwrap_or_default() }
        .display()
        .to_string()
}

impl Train {
    pub(crate) fn run(self, common: &Common) -> Result<ExitCode> {
        self.with_training(common, train)?;
        let is_replier =
            forespeak::Bundle::task_of(&self.out).is_some_and(|it| it == forespeak_nn::language::REPLY_TASK);
        let flag = if is_replier { "--replier" } else { "--model" };
        print_status!("Done. Use it with {flag} {}", self.out.display());
        Ok(ExitCode::SUCCESS)
    }

    fn with_training<T>(&self, common: &Common, work: impl FnOnce(Training) -> Result<T>) -> Result<T> {
        let mut recipe = self.recipe.as_deref().map(Recipe::open).transpose()?.unwrap_or_default();
        recipe.seed = common.seed.unwrap_or(recipe.seed);
        recipe.log_format = self.log_flags.to_format();
        let beside = self.recipe.as_ref().map(|it| it.with_file_name(""));
        let data = self.data.clone().or(beside).unwrap_or_default();
        // The recipe's files are relative to the data folder, and these to the working one.
        recipe.dialogues =
            recipe.dialogues.iter().map(|file| data.join(file)).chain(self.logs.clone()).collect();
        if recipe.is_for_language_model() && (self.steps.is_some() || common.task.is_some()) {
            bail!(BadInput("--steps and --task are not for drafters or reply models".into()));
        }
        self.steps.into_iter().for_each(|steps| recipe.set_steps(steps));
        if common.device == DeviceChoice::Cuda && !recipe.is_for_language_model() {
            bail!(BadInput("CUDA only trains language models".into()));
        }
        let task = Task::open(
            common.task.as_deref().or(recipe.task.as_deref()).unwrap_or(forespeak::model::TASK.as_ref()),
        )?;
        let flags =
            [("--task", common.task.as_deref().map(shown)), ("--steps", self.steps.map(|it| it.to_string()))];
        let flags = flags
            .into_iter()
            .chain(self.logs.iter().map(|it| ("--logs", Some(shown(it)))))
            .filter_map(|(flag, value)| Some(format!("{flag} {}", value?)));
        let command = ["forespeak train".into()]
            .into_iter()
            .chain(self.recipe.as_deref().map(shown))
            .chain(flags)
            .collect::<Vec<_>>()
            .join(" ");
        let compute =
            if recipe.is_for_language_model() { common.drafting_compute() } else { common.compute() }?;
        print_status!("training on {}", compute.name);
        self.cast.with(Purpose::Training, |cast| {
            work(Training {
                recipe: &recipe,
                task,
                cast,
                data: &data,
                out: &self.out,
                base: common.bundle()?,
                compute,
                command,
            })
        })
    }
}

impl Study {
    pub(crate) fn run(self, common: &Common) -> Result<ExitCode> {
        let dialogues = self
            .cases
            .as_deref()
            .map(|file| read_dialogues(file, &self.train.log_flags.to_format()))
            .transpose()?;
        let findings = self.train.with_training(common, |training| {
            let cases =
                crate::cases::cases(self.cases.as_deref().zip(dialogues.as_deref()), &training.task, 0)?;
            study::Study {
                training,
                seeds: self.runs,
                variants: &self.variants,
                cases: &cases,
                repeats: self.seeds.into(),
            }
            .run()
        })?;
        crate::eval::print(&findings, self.json).map(|()| ExitCode::SUCCESS)
    }
}
