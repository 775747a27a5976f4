//! The tensors in weight files, read only once they are known to be wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use forespeak_nn::Error;
use forespeak_nn::language::arrays::{self, Array, Arrays, Dtype};
use pytorch_reader::{DType, PytorchReader};
use serde::Deserialize;

use crate::selection::select;

enum Entry {
    Pickled(pytorch_reader::Tensor),
    /// In the safetensors file of this number.
    Plain(usize),
}

/// Open weight files.
pub struct Checkpoint {
    entries: BTreeMap<String, Entry>,
    plain_files: Vec<Vec<u8>>,
}

/// The files that an index of shards lists.
pub(crate) fn shard_names(index: &Path) -> Result<BTreeSet<String>, Error> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let fault = |reason: String| Error::Checkpoint(format!("{}: {reason}", index.display()));
    let listed: Index =
        serde_json::from_slice(&crate::read(index)?).map_err(|error| fault(error.to_string()))?;
    let names: BTreeSet<String> = listed.weight_map.into_values().collect();
    match names.iter().find(|name| Path::new(name).file_name() != Some(name.as_ref())) {
        Some(name) => Err(fault(format!("{name:?} is outside its folder"))),
        None => Ok(names),
    }
}

impl Checkpoint {
    /// Opens files that together hold one checkpoint.
    pub fn open(files: &[PathBuf]) -> Result<Self, Error> {
        let (mut entries, mut plain_files) = (BTreeMap::new(), Vec::new());
        for file in files {
            let shown = file.display().to_string();
            if file.extension().is_some_and(|extension| extension == "safetensors") {
                let bytes = crate::read(file)?;
                let names =
                    arrays::open(&shown, &bytes)?.names().into_iter().map(String::from).collect::<Vec<_>>();
                entries.extend(names.into_iter().map(|name| (name, Entry::Plain(plain_files.len()))));
                plain_files.push(bytes);
            } else {
                let fault = |error| {
                    Error::Checkpoint(format!("{shown} is truncated or is no PyTorch checkpoint ({error})"))
                };
                let tensors = PytorchReader::new(file).map_err(fault)?.into_tensors();
                entries.extend(tensors.into_iter().map(|(name, tensor)| (name, Entry::Pickled(tensor))));
            }
        }
        Ok(Self { entries, plain_files })
    }

    /// Whether some tensor's name ends with `name`.
    pub fn has(&self, name: &str) -> bool {
        self.entries.keys().any(|it| it.ends_with(name))
    }

    /// One model's tensors, under the names that the bare model gives them. `anchor` is one of
    /// those, `order` names the items of an unnamed moving average, and `key` picks among several.
    pub fn read_model(
        &self,
        anchor: &str,
        order: Option<Vec<String>>,
        key: Option<&str>,
    ) -> Result<Arrays, Error> {
        let stored: Vec<&str> = self.entries.keys().map(String::as_str).collect();
        self.read(select(&stored, anchor, order, key)?)
    }

    /// Every tensor, under its stored name.
    pub fn read_all(&self) -> Result<Arrays, Error> {
        self.read(self.entries.keys().map(|name| (name.clone(), name.as_str())).collect())
    }

    fn read(&self, wanted: BTreeMap<String, &str>) -> Result<Arrays, Error> {
        let files = self.plain_files.iter().map(|bytes| arrays::open("a weight file", bytes));
        let files = files.collect::<Result<Vec<_>, _>>()?;
        let read = |(name, stored): (String, &str)| {
            let array = match &self.entries[stored] {
                Entry::Plain(file) => {
                    let view = files[*file].tensor(stored).expect("the file listed it");
                    Array::from_bytes(view.dtype(), view.shape(), view.data())
                        .ok_or_else(|| arrays::unsupported(stored, view.dtype()))?
                }
                Entry::Pickled(tensor) => unpickle(stored, tensor)?,
            };
            if array.values.iter().any(|value| !value.is_finite()) {
                return Err(Error::Checkpoint(format!("{stored} holds NaN or infinity")));
            }
            Ok((name, array))
        };
        wanted.into_iter().map(read).collect()
    }
}

fn unpickle(name: &str, tensor: &pytorch_reader::Tensor) -> Result<Array, Error> {
    let dtype = match tensor.dtype() {
        DType::F64 => Dtype::F64,
        DType::F32 => Dtype::F32,
        DType::F16 => Dtype::F16,
        DType::BF16 => Dtype::BF16,
        DType::I64 => Dtype::I64,
        other => return Err(arrays::unsupported(name, other)),
    };
    let bytes = tensor
        .read()
        .map_err(|error| Error::Checkpoint(format!("{name} is truncated or damaged ({error})")))?;
    Array::from_bytes(dtype, tensor.shape(), &bytes).ok_or_else(|| arrays::unsupported(name, dtype))
}
