//! Conversations, the rules of each goal, opponents, metrics and data readers. No tensors.

pub mod bargain;
pub mod consistency;
pub mod data;
pub mod metrics;
pub mod request;
pub mod script;
pub mod simulate;
pub mod talk;
pub mod task;
pub mod text;

mod act_name;
mod preference;
mod price;
mod turn;

pub use act_name::{ActName, Parameters};
pub use preference::{OBJECTIVES, Preference, SPARSITY, Values, random_weights};
pub use price::{Currency, Price};
pub use turn::{Act, Move, Reading, Side, Turn};

/// The generator behind every seeded choice; its output is the same on every platform.
pub type Random = rand_pcg::Pcg64Mcg;

/// A generator that depends on `key` alone.
pub fn random(key: &[u64]) -> Random {
    let seed = fingerprint(key.iter().flat_map(|word| word.to_le_bytes()));
    rand::SeedableRng::seed_from_u64(seed)
}

/// A hash that is the same on every platform and in every release.
pub fn fingerprint(bytes: impl IntoIterator<Item = u8>) -> u64 {
    use std::hash::Hasher;
    let mut hasher = fnv::FnvHasher::default();
    bytes.into_iter().for_each(|byte| hasher.write_u8(byte));
    hasher.finish()
}
