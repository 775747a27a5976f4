//! Turns a training run or a PyTorch checkpoint into a bundle.

mod fidelity;
mod prune;
mod qnet;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use forespeak::reply::WEIGHER;
use forespeak::{Bundle, Compute, Planner, model};
use forespeak_dialogue::data::LogFormat;
use forespeak_hub::{Checkpoint, Hints, Source};
use forespeak_nn::language::shards::Precision;
use forespeak_nn::language::{Pretrained, REPLY_TASK};
use pollster::block_on;
use serde::Serialize;

use crate::{BadInput, output};
pub use fidelity::Fidelity;

/// The usual size of a shard.
pub const SHARD_MEGABYTES: usize = 32;

/// What to export, and how.
pub struct Export<'a> {
    /// A run, a bundle, a checkpoint, an adapter or a hub name.
    pub source: &'a Path,
    /// What the source may need to be told.
    pub hints: Hints,
    /// The folder to make.
    pub out: &'a Path,
    /// How matrices are stored.
    pub precision: Precision,
    /// The most bytes in a file.
    pub shard_bytes: usize,
    /// Dialogue files. If there are any, only the tokens that they need are kept.
    pub prune: &'a [PathBuf],
    /// How the chat logs among those are read.
    pub log_format: LogFormat,
    /// Inputs and outputs saved from PyTorch, and the most that the bundle's may differ by.
    pub check: Option<(&'a Path, f32)>,
    /// The model that a Q-network goes into.
    pub base: Bundle,
    /// Where the bundle is tried.
    pub compute: Compute,
}

/// What an export made.
#[derive(Clone, Debug, Serialize)]
pub struct Exported {
    /// The files, not counting the manifest and the card.
    pub files: usize,
    /// Their size.
    pub bytes: usize,
    /// The error that it introduced; none for a bargaining model, which is copied exactly.
    pub fidelity: Option<Fidelity>,
}

impl fmt::Display for Exported {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} files, {:.1} MB. ", self.files, self.bytes as f64 / 1e6)?;
        match &self.fidelity {
            Some(fidelity) => fidelity.fmt(formatter),
            None => formatter.write_str("The weights are in f32, with no rounding."),
        }
    }
}

/// Writes the bundle once it has been read back and run, so that a failure leaves nothing behind.
pub fn export(export: &Export) -> Result<Exported> {
    if output::is_occupied(export.out) {
        bail!(BadInput(format!("{} is not empty: choose another --out", export.out.display())));
    }
    let source = Source::new(export.source, None)?;
    let (bundle, fidelity) = match bargaining_model(&source, export)? {
        Some(_)
            if export.precision != Precision::F32 || !export.prune.is_empty() || export.check.is_some() =>
        {
            bail!(BadInput(
                "--precision, --prune and --check are for language models, and this is a bargaining model"
                    .into()
            ))
        }
        Some(bundle) => Planner::new(&bundle, export.compute.clone()).map(|_| (bundle, None))?,
        None => language_model(&source, export).map(|(bundle, fidelity)| (bundle, Some(fidelity)))?,
    };
    let exported = Exported {
        files: bundle.files().count(),
        bytes: bundle.files().map(|(_, it)| it.len()).sum(),
        fidelity,
    };
    let name = export.source.file_name().unwrap_or_default().display();
    let own_card = std::fs::read_to_string(export.source.join(output::CARD));
    let card = own_card
        .unwrap_or_else(|_| format!("# {name}\n\nIts data and its licence are those of its source.\n"));
    output::publish(
        &bundle,
        &format!("{card}\nExported from `{name}` by `forespeak export`: {exported}\n"),
        export.out,
    )?;
    Ok(exported)
}

/// The source, if it is a bargaining run or a Q-network.
fn bargaining_model(source: &Source, export: &Export) -> Result<Option<Bundle>> {
    Ok(match source {
        Source::Folder(folder) if Bundle::task_of(folder).is_some_and(|task| task == model::TASK) => {
            Some(Bundle::open(folder)?)
        }
        Source::File(file) => {
            let checkpoint = Checkpoint::open(std::slice::from_ref(file))?;
            let read = || {
                qnet::bundle(
                    checkpoint.read_model(qnet::ANCHOR, None, export.hints.key.as_deref())?,
                    export.base.clone(),
                )
            };
            checkpoint.has(qnet::ANCHOR).then(read).transpose()?
        }
        _ => None,
    })
}

fn language_model(source: &Source, export: &Export) -> Result<(Bundle, Fidelity)> {
    let mut model = block_on(forespeak_hub::open(source, &export.hints))?;
    let mut probe = fidelity::Probe::new(&model, &export.compute)?;
    if !export.prune.is_empty() {
        model = model
            .for_drafting()
            .map_err(|_| BadInput("--prune is for drafters, and this model is causal".into()))?;
        let kept = prune::prune(
            &mut model,
            export.prune,
            &export.log_format,
            &model::reader(&export.base)?,
            &probe.tokens,
        )?;
        probe.keep(&kept);
    }
    let mut bundle = model.to_bundle(export.precision, export.shard_bytes)?;
    if Bundle::task_of(export.source).is_some_and(|task| task == REPLY_TASK)
        && let Ok(weigher) = Bundle::open(export.source)?.file(WEIGHER)
    {
        bundle.insert(WEIGHER, weigher.into());
    }
    let fidelity = probe.measure(&model, Pretrained::from_bundle(&bundle)?, export)?;
    Ok((bundle, fidelity))
}
