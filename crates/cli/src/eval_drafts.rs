//! `forespeak eval --draft` and `--perplexity`.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use forespeak::Request;
use forespeak_dialogue::data::{Dialogue, add_guidance};
use forespeak_hub::Source;
use forespeak_train::BadInput;
use forespeak_train::eval::bert_score::BertScore;
use forespeak_train::eval::{perplexity, plans};

use crate::eval::print;
use crate::options::{Common, SamplingFlags};

#[derive(Args)]
#[command(next_help_heading = "Scoring a drafter")]
pub(crate) struct Drafts {
    /// Draft a plan for each goal in --cases, and score it against the recorded dialogue
    #[arg(long, group = "of_drafter", requires = "cases")]
    draft: bool,
    /// Bound the drafter's perplexity on the dialogues in --cases
    #[arg(long, group = "of_drafter", requires = "cases")]
    perplexity: bool,
    /// Write the tokens and masks that --perplexity would score to this new file
    #[arg(long, value_name = "FILE", group = "of_drafter", requires = "cases")]
    canvases: Option<PathBuf>,
    /// Write the plans to this new file, as JSON lines
    #[arg(long, value_name = "FILE", requires = "draft")]
    plans: Option<PathBuf>,
    /// DiffTOD's paraphrases for TopDial cases
    #[arg(long, value_name = "FILE", requires = "draft")]
    guidance: Option<PathBuf>,
    /// BERTScore's encoder, or `none`
    #[arg(
        long,
        value_name = "DIR|NAME",
        default_value = "distilbert/distilroberta-base",
        requires = "draft"
    )]
    scorer: PathBuf,
    /// The layer of it whose states are compared
    #[arg(long, value_name = "N", default_value_t = 5, requires = "draft")]
    scorer_layer: usize,
    #[command(flatten)]
    sampling: SamplingFlags,
}

fn create(path: &Path) -> Result<File> {
    Ok(File::create_new(path).map_err(|error| BadInput(format!("{}: {error}", path.display())))?)
}

impl Drafts {
    pub(crate) fn is_wanted(&self) -> Result<bool> {
        if !self.draft && self.sampling.get() != Default::default() {
            bail!(BadInput("the sampling flags need --draft".into()));
        }
        Ok(self.draft || self.perplexity || self.canvases.is_some())
    }

    pub(crate) fn run(&self, mut dialogues: Vec<Dialogue>, json: bool, common: &Common) -> Result<()> {
        if dialogues.is_empty() {
            bail!(BadInput("--cases holds no dialogue".into()));
        }
        if let Some(taken) = self.plans.iter().chain(&self.canvases).find(|path| path.exists()) {
            bail!(BadInput(format!("{} exists already", taken.display())));
        }
        if let Some(guidance) = &self.guidance {
            add_guidance(&mut dialogues, guidance)?;
        }
        let (mut planner, drafter) = (common.planner()?, common.drafter()?);
        if let Some(path) = &self.canvases {
            return Ok(writeln!(
                create(path)?,
                "{}",
                perplexity::canvases(&drafter, planner.reader(), &dialogues)?
            )?);
        }
        if self.perplexity {
            return print(&perplexity::score(&drafter, planner.reader(), &dialogues)?, json);
        }
        planner.set_drafter(drafter);
        let scorer = (self.scorer != Path::new("none")).then(|| {
            let encoder = pollster::block_on(forespeak_hub::open(
                &Source::new(&self.scorer, None)?,
                &Default::default(),
            ))?;
            BertScore::new(encoder, self.scorer_layer, &common.compute()?.device)
        });
        let scorer = scorer.transpose()?;
        let ask = |goal| Request {
            draft: Some(true),
            sampling: self.sampling.get(),
            seed: common.seed,
            ..Request::new(goal)
        };
        let cases = plans::draft(&planner, &dialogues, ask)?;
        if let Some(path) = &self.plans {
            let mut file = create(path)?;
            cases.iter().try_for_each(|case| {
                Ok::<_, anyhow::Error>(writeln!(file, "{}", serde_json::to_string(case)?)?)
            })?;
        }
        print(&plans::score(&cases, scorer.as_ref())?, json)
    }
}
