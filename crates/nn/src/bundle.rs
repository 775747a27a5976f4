//! A bundle: a folder of model files, and a manifest with their checksums.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Error;

/// The manifest's file name.
pub const MANIFEST: &str = "manifest.json";
/// The newest bundle format that this release reads, and the one that it writes.
pub const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    task: String,
    /// The SHA-256 of each file.
    files: BTreeMap<String, String>,
}

/// The files of a model, by name.
#[derive(Clone, Debug)]
pub struct Bundle {
    task: String,
    files: BTreeMap<String, Cow<'static, [u8]>>,
}

impl Bundle {
    /// An empty bundle for a task.
    pub fn new(task: &str) -> Self {
        Self { task: task.into(), files: BTreeMap::new() }
    }

    /// Reads a bundle from a folder.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        Self::read(|name| {
            let path = folder.join(name);
            std::fs::read(&path).map(Cow::Owned).map_err(|error| format!("{}: {error}", path.display()))
        })
    }

    /// The task of the bundle in a folder, from its manifest alone.
    pub fn task_of(folder: &Path) -> Option<String> {
        Some(parse::<Manifest>(MANIFEST, &std::fs::read(folder.join(MANIFEST)).ok()?).ok()?.task)
    }

    /// Reads a bundle whose files `fetch` provides, and checks each against the manifest.
    pub fn read(fetch: impl Fn(&str) -> Result<Cow<'static, [u8]>, String>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let manifest = fetch(MANIFEST).map_err(Error::Bundle)?;
        let Versioned { format } = parse(MANIFEST, &manifest)?;
        if format > FORMAT {
            return Err(Error::Bundle(format!(
                "it has format {format}, and this release reads up to {FORMAT}"
            )));
        }
        let manifest: Manifest = parse(MANIFEST, &manifest)?;
        let mut bundle = Self::new(&manifest.task);
        for (name, expected) in manifest.files {
            if Path::new(&name).file_name() != Some(name.as_ref()) {
                return Err(Error::Bundle(format!(
                    "the manifest names {name:?}, which is outside the bundle"
                )));
            }
            let bytes = fetch(&name).map_err(Error::Bundle)?;
            if checksum(&bytes) != expected {
                return Err(Error::Bundle(format!("{name} does not match its checksum in the manifest")));
            }
            bundle.files.insert(name, bytes);
        }
        Ok(bundle)
    }

    /// The task that the model was trained for.
    pub fn task(&self) -> &str {
        &self.task
    }

    /// One file's contents.
    pub fn file(&self, name: &str) -> Result<&[u8], Error> {
        let file = self.files.get(name).map(AsRef::as_ref);
        file.ok_or_else(|| Error::Bundle(format!("it has no {name}")))
    }

    /// One JSON file's contents.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, Error> {
        parse(name, self.file(name)?)
    }

    /// One JSON file's contents, or the default if it has no such file.
    pub fn json_or_default<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, Error> {
        self.files.get(name).map_or_else(|| Ok(T::default()), |bytes| parse(name, bytes))
    }

    /// Adds or replaces a file.
    pub fn insert(&mut self, name: &str, bytes: Vec<u8>) {
        self.files.insert(name.into(), bytes.into());
    }

    /// Takes a file out, if it has it.
    pub fn remove(&mut self, name: &str) {
        self.files.remove(name);
    }

    /// Every file but the manifest.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_ref()))
    }

    /// The manifest for the files now in the bundle.
    pub fn manifest(&self) -> String {
        let files = self.files().map(|(name, bytes)| (name.into(), checksum(bytes))).collect();
        let manifest = Manifest { format: FORMAT, task: self.task.clone(), files };
        serde_json::to_string_pretty(&manifest).expect("a manifest is plain data") + "\n"
    }
}

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn checksum(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn parse<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(bytes).map_err(|error| Error::Bundle(format!("{name}: {error}")))
}
