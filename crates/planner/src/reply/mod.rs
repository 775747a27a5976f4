//! Replies in a model's own words: several are drawn, checked against the move, and ranked by DMCRL's
//! consistency scores.

mod prompt;
mod ranking;

use forespeak_dialogue::consistency::{Context, Weigher};
use forespeak_nn::Error;
use forespeak_nn::language::chat::Chat;
use forespeak_nn::language::generation::{GREEDY, Generator, Prompt};
use forespeak_nn::language::{LanguageModel, Pretrained};

pub use prompt::prompt;
pub use ranking::Candidate;

use crate::{Bundle, Compute};

/// The file of a reply model's bundle that has its weight model.
pub const WEIGHER: &str = "weigher.json";
/// The most tokens in a reply.
pub const REPLY_TOKENS: usize = 64;
const TEMPERATURE: f32 = 0.7;
const TOP_P: f32 = 0.9;

/// The tokens that a prompt for `model` may have.
pub fn room(model: &LanguageModel) -> usize {
    model.window().saturating_sub(REPLY_TOKENS).max(1)
}

/// What a reply model wrote.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Written {
    /// Its text.
    pub text: String,
    /// Whether it came to its end, and was not cut at the limit.
    pub is_whole: bool,
}

/// A causal language model that words moves.
pub struct Replier {
    model: LanguageModel,
    chat: Chat,
    /// A model that Forespeak tuned has one.
    weigher: Option<Weigher>,
    device_name: String,
}

/// The weight model in a bundle, if it has one.
pub fn weigher_of(bundle: &Bundle) -> Result<Option<Weigher>, Error> {
    bundle.json_or_default(WEIGHER)
}

impl Replier {
    /// The model in a folder or on the hub: a bundle, a checkpoint or an adapter.
    #[cfg(feature = "hub")]
    pub async fn open(name: &std::path::Path, compute: Compute) -> Result<Self, Error> {
        if Bundle::task_of(name).is_none() {
            let source = forespeak_hub::Source::new(name, None)?;
            return Self::new(forespeak_hub::open(&source, &Default::default()).await?, None, compute);
        }
        let bundle = Bundle::open(name)?;
        Self::new(forespeak_hub::open_unmerged(&bundle)?, weigher_of(&bundle)?, compute)
    }

    /// The model in a bundle made by `forespeak export`.
    pub fn from_bundle(bundle: &Bundle, compute: Compute) -> Result<Self, Error> {
        Self::new(Pretrained::from_bundle(bundle)?, weigher_of(bundle)?, compute)
    }

    /// A replier from any supported causal model with a chat template.
    pub fn new(pretrained: Pretrained, weigher: Option<Weigher>, compute: Compute) -> Result<Self, Error> {
        compute.check_kernels()?;
        let chat = Chat::of(&pretrained)?;
        let model = pretrained.into_model(&compute.device)?;
        if model.window() < 2 * REPLY_TOKENS {
            return Err(Error::Checkpoint(format!(
                "its window of {} tokens is too short for a reply",
                model.window()
            )));
        }
        // A template that refuses our form of chat is found out now, and not on a customer's turn.
        prompt(&chat, &Context::default(), None, room(&model))?;
        Ok(Self { model, chat, weigher, device_name: compute.name })
    }

    /// What it runs on.
    pub fn device_name(&self) -> &str {
        &self.device_name
    }

    /// Its network.
    pub fn model(&self) -> &LanguageModel {
        &self.model
    }

    /// Its chat form.
    pub fn chat(&self) -> &Chat {
        &self.chat
    }

    /// The weight model that was trained with it, if one was.
    pub fn weigher(&self) -> Option<&Weigher> {
        self.weigher.as_ref()
    }

    /// `count` replies in each context, in one batch. The first is the greedy one, and the rest are
    /// drawn. A context may come with an instruction, which then stands in place of its subgoal.
    pub async fn write(
        &self,
        contexts: &[(&Context, Option<&str>)],
        count: usize,
        seed: u64,
    ) -> Result<Vec<Vec<Written>>, Error> {
        let Self { model, chat, .. } = self;
        let prompts =
            contexts.iter().map(|(context, instruction)| prompt(chat, context, *instruction, room(model)));
        let prompts = prompts.collect::<Result<Vec<_>, _>>()?;
        let each = prompts.iter().flat_map(|tokens| {
            let key = forespeak_dialogue::fingerprint(tokens.iter().flat_map(|it| it.to_le_bytes())) ^ seed;
            (0..count as u32).map(move |draw| Prompt {
                tokens,
                stream: ((key ^ (key >> 32)) as u32).wrapping_mul(64).wrapping_add(draw),
                temperature: if draw == 0 { GREEDY } else { TEMPERATURE },
            })
        });
        let generator = Generator {
            model,
            banned: &chat.banned,
            stops: &chat.stops,
            most_tokens: REPLY_TOKENS,
            top_p: TOP_P,
        };
        let written = generator.generate(&each.collect::<Vec<_>>()).await?;
        let read = |tokens: &Vec<i32>| {
            let (text, is_whole) = chat.text(tokens);
            Written { text, is_whole }
        };
        Ok(written.chunks(count.max(1)).map(|own| own.iter().map(read).collect()).collect())
    }
}
