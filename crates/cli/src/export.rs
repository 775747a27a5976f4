//! `forespeak export`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use forespeak_hub::Hints;
use forespeak_nn::language::shards::Precision;
use forespeak_train::export::{self, SHARD_MEGABYTES};

use crate::eval::print;
use crate::log_flags::LogFlags;
use crate::options::{Common, one_of};

#[derive(Args)]
pub(crate) struct Export {
    /// A training run, a model's folder or hub name, a PEFT adapter, or a .safetensors, .bin or .pth file
    source: PathBuf,
    /// The folder to make
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How matrices are stored
    #[arg(long, default_value = "f32", value_parser = one_of::<Precision>(&["f32", "f16", "int8"]))]
    precision: Precision,
    /// The most MiB in one file
    #[arg(long, value_name = "N", default_value_t = SHARD_MEGABYTES as u16, value_parser = clap::value_parser!(u16).range(1..=2048))]
    shard_size: u16,
    /// Keep only the tokens that this dialogue file needs; give the flag again for more files
    #[arg(long, value_name = "FILE")]
    prune: Vec<PathBuf>,
    /// The model's config.json [default: the one beside the weights]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A tokenizer.json, or a model to take it from [default: the source's]
    #[arg(long, value_name = "FILE|DIR|NAME")]
    tokenizer: Option<PathBuf>,
    /// An adapter's base model [default: the one that it names]
    #[arg(long, value_name = "DIR|NAME")]
    base: Option<PathBuf>,
    /// The checkpoint's key that holds the weights [default: the moving average, if there is one]
    #[arg(long)]
    key: Option<String>,
    /// A safetensors file with `input_ids` and the `logits` that the bundle must give on --device
    #[arg(long, value_name = "FILE", conflicts_with = "prune")]
    check: Option<PathBuf>,
    /// The most that those logits may differ by
    #[arg(long, default_value_t = 1e-3, requires = "check")]
    tolerance: f32,
    /// Print the report as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    log_flags: LogFlags,
}

impl Export {
    pub(crate) fn run(self, common: &Common) -> Result<ExitCode> {
        let Self { config, tokenizer, base, key, .. } = self;
        let exported = export::export(&export::Export {
            source: &self.source,
            hints: Hints { config, tokenizer, base, key },
            out: &self.out,
            precision: self.precision,
            shard_bytes: usize::from(self.shard_size) << 20,
            prune: &self.prune,
            log_format: self.log_flags.to_format(),
            check: self.check.as_deref().map(|file| (file, self.tolerance)),
            base: common.bundle()?,
            compute: common.compute()?,
        })?;
        print(&exported, self.json)?;
        Ok(ExitCode::SUCCESS)
    }
}
