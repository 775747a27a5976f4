//! Prompts and their replies as one sequence, and the log-probabilities of the replies' tokens.

use burn::tensor::Tensor;
use forespeak_nn::join;
use forespeak_nn::language::{LanguageModel, noise};
use forespeak_nn::transformer::Tree;

/// See the [module](self).
#[derive(Default)]
pub(super) struct Packed {
    tree: Tree,
    /// Each token of each reply, and the node that predicts it.
    pub(super) tokens: Vec<i32>,
    nodes: Vec<usize>,
}

impl Packed {
    pub(super) fn push(&mut self, prompt: &[i32], reply: &[i32]) {
        let nodes = self.tree.insert(&[prompt, &reply[..reply.len() - 1]].concat());
        self.nodes.extend(&nodes[prompt.len() - 1..]);
        self.tokens.extend(reply);
    }

    /// The log-probability of each token, and the `[tokens, width]` states that they were predicted from.
    pub(super) fn read(&self, model: &LanguageModel) -> (Tensor<1>, Tensor<2>) {
        let states = model.states_in(&self.tree, &self.nodes);
        let losses =
            model.logits(&states).map(|(lot, logits)| noise::cross_entropy(logits, &self.tokens[lot]));
        (-join(losses.collect(), 0).reshape([self.tokens.len()]), states.values)
    }
}
