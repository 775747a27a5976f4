//! Writes bundles without harm to anything else.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use forespeak_nn::bundle::{Bundle, MANIFEST};

use crate::BadInput;
use crate::checkpoint::{Checkpoint, write_atomically};

/// The model card's file.
pub(crate) const CARD: &str = "README.md";
pub(crate) const LABEL_CACHE: &str = "labels.jsonl";
pub(crate) const STUDY_RESULTS: &str = "study.json";
const CHECKPOINTS: &str = "checkpoints";
/// An empty file among the checkpoints, which says that a run created the directory.
const RUN_MARKER: &str = ".forespeak-run";

pub(crate) fn is_occupied(out: &Path) -> bool {
    out.is_file() || out.read_dir().is_ok_and(|mut files| files.next().is_some())
}

/// Makes `out` a run's directory, unless it holds anything that no run wrote. Returns its directory for checkpoints.
pub(crate) fn claim(out: &Path) -> Result<PathBuf> {
    if is_occupied(out) && !is_run_directory(out) {
        bail!(BadInput(format!(
            "{} is not empty and holds no training run: choose another --out",
            out.display()
        )));
    }
    let checkpoints = out.join(CHECKPOINTS);
    std::fs::create_dir_all(&checkpoints)
        .and_then(|()| std::fs::write(checkpoints.join(RUN_MARKER), ""))
        .with_context(|| format!("cannot create {}", out.display()))?;
    Ok(checkpoints)
}

/// Whether a run created `directory`. One that has no marker is recognised by its contents.
fn is_run_directory(directory: &Path) -> bool {
    let checkpoints = directory.join(CHECKPOINTS);
    if checkpoints.join(RUN_MARKER).is_file() {
        return true;
    }
    let is_checkpoint = |path: &PathBuf| {
        path.ends_with(LABEL_CACHE)
            || (path.extension() == Some("safetensors".as_ref()) && Checkpoint::read(path).is_ok())
    };
    let entries: Vec<PathBuf> = list_entries(directory).filter(|path| *path != checkpoints).collect();
    // A study has a run in each subdirectory.
    let is_study = || {
        entries.iter().any(|path| path.is_dir())
            && entries.iter().all(|path| path.ends_with(STUDY_RESULTS) || is_run_directory(path))
    };
    checkpoints.is_dir()
        && list_entries(&checkpoints).all(|path| is_checkpoint(&path))
        && (entries.is_empty() || Bundle::task_of(directory).is_some() || is_study())
}

/// The entries of `directory`, without hidden ones such as the temporary file of an interrupted write.
fn list_entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|entry| entry.path())
}

/// The manifest comes last, so that a bundle that was cut short does not open. What is left
/// of the one that it replaces is then removed.
pub(crate) fn write_bundle(bundle: &Bundle, card: &str, out: &Path) -> Result<()> {
    let earlier = Bundle::open(out).ok().filter(|earlier| earlier.task() == bundle.task());
    for (name, bytes) in bundle.files().chain([(CARD, card.as_bytes())]) {
        write_atomically(&out.join(name), bytes)?;
    }
    write_atomically(&out.join(MANIFEST), bundle.manifest().as_bytes())?;
    let mut stale = earlier.iter().flat_map(Bundle::files).filter(|(name, _)| bundle.file(name).is_err());
    Ok(stale.try_for_each(|(name, _)| std::fs::remove_file(out.join(name)))?)
}

/// Makes the folder `out` with the whole bundle in it, or not at all.
pub(crate) fn publish(bundle: &Bundle, card: &str, out: &Path) -> Result<()> {
    let write = || -> Result<()> {
        let out = std::path::absolute(out)?;
        let parent = out.parent().unwrap_or(&out);
        std::fs::create_dir_all(parent)?;
        // The inner folder has the usual permissions, where a temporary one is private.
        let scratch = tempfile::tempdir_in(parent)?;
        let staged = scratch.path().join("bundle");
        std::fs::create_dir(&staged)?;
        write_bundle(bundle, card, &staged)?;
        Ok(std::fs::rename(staged, out)?)
    };
    write().with_context(|| format!("cannot write {}", out.display()))
}
