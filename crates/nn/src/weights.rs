//! Weights to and from safetensors.

use burn::module::Module;
use burn::store::{ModuleSnapshot, SafetensorsStore};

use crate::Error;

/// The module's weights as a safetensors file.
pub fn save(module: &impl Module) -> Result<Vec<u8>, Error> {
    let mut store = SafetensorsStore::from_bytes(None).clear_metadata();
    module
        .save_into(&mut store)
        .and_then(|()| store.get_bytes())
        .map_err(|error| Error::Bundle(error.to_string()))
}

/// The module with every weight replaced from a safetensors file.
pub fn load<M: Module>(mut module: M, bytes: &[u8]) -> Result<M, Error> {
    let mut store = SafetensorsStore::from_bytes(Some(bytes.to_vec()));
    module.load_from(&mut store).map_err(|error| Error::Bundle(error.to_string()))?;
    Ok(module)
}
