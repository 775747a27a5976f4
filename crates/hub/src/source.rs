//! Where a model's files are.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use forespeak_nn::Error;
use forespeak_nn::language::{CONFIG, lora};

use crate::Repository;

const WEIGHT_ENDINGS: [&str; 5] = ["safetensors", "bin", "pth", "pt", "ckpt"];

/// A directory, file or hub repository that holds a model.
#[derive(Clone)]
pub enum Source {
    /// A folder.
    Folder(PathBuf),
    /// A weight file, with the other files beside it.
    File(PathBuf),
    /// A repository on the Hugging Face hub, by way of the cache that its other clients use.
    Hub(Arc<Repository>),
}

impl Source {
    /// The file or folder at `name` or, if it cannot be meant as a path, the hub's model of that name.
    pub fn new(name: &Path, revision: Option<String>) -> Result<Self, Error> {
        let parts: Vec<Component> = name.components().collect();
        let is_hub_name = matches!(parts[..], [Component::Normal(owner)] | [Component::Normal(owner), _] if !Path::new(owner).exists())
            && name.extension().is_none_or(|it| WEIGHT_ENDINGS.iter().all(|ending| it != *ending));
        match name.to_str().filter(|_| is_hub_name) {
            _ if name.is_dir() => Ok(Self::Folder(name.into())),
            _ if name.is_file() => Ok(Self::File(name.into())),
            Some(name) => Ok(Self::Hub(Repository::new(name, revision)?.into())),
            None => Err(Error::Checkpoint(format!("there is no file or folder {}", name.display()))),
        }
    }

    /// The first of these files that it has.
    pub(crate) fn find(&self, files: &[&str]) -> Result<Option<PathBuf>, Error> {
        match self {
            Self::Folder(folder) => Ok(files.iter().map(|it| folder.join(it)).find(|it| it.is_file())),
            Self::File(file) => Self::Folder(file.with_file_name("")).find(files),
            Self::Hub(repository) => repository.fetch_first(files),
        }
    }

    pub(crate) fn require(&self, files: &[&str]) -> Result<PathBuf, Error> {
        let missing = || {
            let files = files.join(" or ");
            Error::Checkpoint(match self {
                Self::Folder(folder) => format!("{} has no {files}", folder.display()),
                Self::File(file) => format!("there is no {files} beside {}", file.display()),
                Self::Hub(repository) => format!("{repository} has no {files}"),
            })
        };
        self.find(files)?.ok_or_else(missing)
    }

    /// Its weight file: the one that was named, or else the first of `usual`.
    pub(crate) fn weights(&self, usual: &[&str]) -> Result<PathBuf, Error> {
        if let Self::File(file) = self { Ok(file.clone()) } else { self.require(usual) }
    }

    pub(crate) fn is_adapter(&self) -> Result<bool, Error> {
        // A trainer may leave its base's configuration beside an adapter.
        let order =
            if matches!(self, Self::Hub(_)) { [CONFIG, lora::CONFIG] } else { [lora::CONFIG, CONFIG] };
        Ok(self.find(&order)?.is_some_and(|file| file.ends_with(lora::CONFIG)))
    }
}
