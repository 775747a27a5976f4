//! Checkpoints: named blobs and a step count in one safetensors file, replaced atomically.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

/// The newest checkpoint format that this release reads, and the one that it writes.
const FORMAT: usize = 1;

pub(crate) struct Checkpoint {
    pub(crate) step: usize,
    pub(crate) blobs: BTreeMap<String, Vec<u8>>,
}

impl Checkpoint {
    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        let views = self
            .blobs
            .iter()
            .map(|(name, bytes)| Ok((name, TensorView::new(Dtype::U8, vec![bytes.len()], bytes)?)));
        let metadata = HashMap::from(
            [("format", FORMAT), ("step", self.step)].map(|(key, value)| (key.to_owned(), value.to_string())),
        );
        write_atomically(path, &safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(metadata))?)
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path)?;
        let (_, header) = SafeTensors::read_metadata(&bytes)?;
        let number = |key: &str| {
            header
                .metadata()
                .as_ref()
                .and_then(|it| it.get(key)?.parse::<usize>().ok())
                .with_context(|| format!("it has no {key}"))
        };
        let format = number("format")?;
        ensure!(format <= FORMAT, "it has format {format}, and this release reads up to {FORMAT}");
        let blobs = SafeTensors::deserialize(&bytes)?
            .tensors()
            .into_iter()
            .map(|(name, view)| (name, view.data().to_vec()));
        Ok(Self { step: number("step")?, blobs: blobs.collect() })
    }

    pub(crate) fn take(&mut self, name: &str) -> Result<Vec<u8>> {
        self.blobs.remove(name).with_context(|| format!("it has no {name}"))
    }
}

/// After a kill or a power cut, `path` holds either its old contents or the new ones.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        // Made by hand so that it gets the usual permissions, not a temporary file's private ones.
        let mut file =
            tempfile::Builder::new().make_in(path.with_file_name(""), |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
