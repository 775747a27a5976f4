//! `forespeak bench`.

mod engine;
mod requests;
mod step;
mod timer;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use crate::options::Common;
use engine::Shape;
use timer::Timer;

#[derive(Args)]
pub(crate) struct Bench {
    /// Print each row as one line of JSON
    #[arg(long)]
    json: bool,
    /// Time drafted requests instead of moves. With --replier, generation is timed instead
    #[arg(long, conflicts_with = "replier")]
    draft: bool,
    /// Time the drafter's engine on made-up canvases instead, such as 1x256,16x128
    #[arg(long, value_name = "BATCHxTOKENS", value_delimiter = ',', conflicts_with_all = ["replier", "draft"])]
    canvases: Vec<Shape>,
    /// What to time on those
    #[arg(long, value_delimiter = ',', default_value = "pass,draft,step", requires = "canvases")]
    rows: Vec<engine::Job>,
    /// First check the engine against a JSON file's `logits` at the last 8 of its `tokens`
    #[arg(long, value_name = "FILE", requires = "canvases")]
    expect: Option<PathBuf>,
    /// How long each row is repeated for
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u16).range(0..=600))]
    seconds: u16,
}

impl Bench {
    pub(crate) fn run(self, common: &Common) -> Result<ExitCode> {
        let timer = Timer::new(self.json, self.seconds);
        if self.canvases.is_empty() {
            requests::run(&timer, common, self.draft)?;
        } else {
            engine::run(&timer, common, &self.canvases, &self.rows, self.expect.as_deref())?;
        }
        timer.peak_memory().map(|()| ExitCode::SUCCESS)
    }
}
