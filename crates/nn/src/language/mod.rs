//! Pretrained language models: masked ones as text denoisers, and causal ones that reply.
//!
//! Tensors keep the names and layouts of their PyTorch originals everywhere, bundles included. Each
//! architecture only says which of them goes where in the one transformer.

pub mod arrays;
pub mod chat;
pub mod generation;
pub mod lora;
pub mod noise;
pub mod sampler;
pub mod shards;

mod architecture;
mod encoder;
mod model;
mod pretrained;
mod schedule;
mod table;
mod tokenizer;
mod weights;

pub use architecture::{Config, TokenTensors};
pub use encoder::Encoder;
pub use model::{Batch, LanguageModel, States};
pub use pretrained::{CONFIG, Pretrained, REPLY_TASK, TASK, TOKENIZER, VOCABULARY};
pub use tokenizer::Tokenizer;
pub use weights::Weights;
