//! Continues prompts with a causal model, all at once, over one cache of keys and values.

use burn::tensor::{Int, Tensor};
use futures_lite::future::yield_now;

use super::LanguageModel;
use crate::kernels::{Draws, NO_TOKEN, Sampling, Slot, sample};
use crate::transformer::{Memory, Tree};
use crate::{Error, tensor};

/// At this temperature only the likeliest token has any weight. A power of two rounds no logit.
pub const GREEDY: f32 = 1.0 / (1 << 24) as f32;

/// Something to continue.
#[derive(Clone, Copy, Debug)]
pub struct Prompt<'a> {
    /// Its tokens; at least one.
    pub tokens: &'a [i32],
    /// Keys its random numbers. What follows does not depend on the other prompts.
    pub stream: u32,
    /// What its logits are divided by; above zero.
    pub temperature: f32,
}

/// A causal model, with how it is to write.
pub struct Generator<'a> {
    /// The model.
    pub model: &'a LanguageModel,
    /// Tokens that are never drawn.
    pub banned: &'a [i32],
    /// Tokens that end a continuation.
    pub stops: &'a [i32],
    /// The most tokens in one.
    pub most_tokens: usize,
    /// The share of the probability that is drawn from.
    pub top_p: f32,
}

impl Generator<'_> {
    /// Each prompt's continuation, with its stop token unless it was cut.
    pub async fn generate(&self, prompts: &[Prompt<'_>]) -> Result<Vec<Vec<i32>>, Error> {
        let (model, device, mut tree) = (self.model, &self.model.device(), Tree::default());
        let mut allowed = vec![1; model.tokens()];
        self.banned.iter().for_each(|&token| allowed[token as usize] = 0);
        let allowed: Tensor<2, Int> = tensor(allowed, [1, model.tokens()], device);
        let mut memory: Vec<Memory> = model.transformer.blocks.iter().map(|_| Memory::default()).collect();
        let ends =
            prompts.iter().enumerate().filter_map(|(index, it)| Some((index, tree.insert(it.tokens).pop()?)));
        let mut open: Vec<(usize, usize)> = ends.collect();
        let (mut written, mut known) = (vec![Vec::new(); prompts.len()], 0);
        for step in 0..self.most_tokens {
            if open.is_empty() {
                break;
            }
            let nodes: Vec<usize> = open.iter().map(|&(_, node)| node).collect();
            let states = model.remembering(&tree, known, &nodes, &mut memory);
            let lots = model.logits(&states).map(|(rows, logits)| {
                let asking = || open[rows.clone()].iter().map(|&(index, _)| &prompts[index]);
                let slots: Vec<Slot> =
                    asking().map(|it| Slot { stream: it.stream, position: 0, rule: 0 }).collect();
                let sharpness = tensor(asking().map(|it| it.temperature.recip()), [rows.len(), 1], device);
                let sampling = Sampling { top_p: self.top_p, ..Sampling::plain(0, step) };
                sample(logits * sharpness, allowed.clone(), &slots, sampling)
            });
            let mut draws = Draws::join(lots).read().await?.into_iter();
            if draws.as_slice().iter().any(|it| it.token == NO_TOKEN) {
                return Err(Error::Device(
                    "the reply model could draw no token: its logits are not finite".into(),
                ));
            }
            yield_now().await;
            known = tree.tokens().len();
            tree.seal();
            open.retain_mut(|(index, node)| {
                let token = draws.next().expect("there is a draw a row").token;
                written[*index].push(token);
                let goes_on = !self.stops.contains(&token);
                if goes_on {
                    *node = tree.grow(Some(*node), token);
                }
                goes_on
            });
        }
        Ok(written)
    }
}
