//! Many sequences packed as one: a tree of tokens, each of which sees only its ancestors.
//!
//! The turns of a dialogue share its history, and the replies to a turn share its prompt, so what
//! they have in common is computed once.

use std::collections::HashMap;
use std::ops::Range;

use burn::tensor::{Device, Int, Tensor};

use super::attention::{HIDDEN, waves};
use crate::tensor;

/// Neighbouring tokens attend together, over the keys that any of them sees.
const BAND: usize = 96;

/// See the [module](self). A node is the place of a token, and comes after its parent.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    tokens: Vec<i32>,
    parents: Vec<Option<usize>>,
    depths: Vec<usize>,
    children: HashMap<(Option<usize>, i32), usize>,
}

impl Tree {
    /// The token of each node.
    pub fn tokens(&self) -> &[i32] {
        &self.tokens
    }

    /// Adds a sequence, and gives the node of each of its tokens.
    pub fn insert(&mut self, tokens: &[i32]) -> Vec<usize> {
        let mut parent = None;
        tokens.iter().map(|&token| *parent.insert(self.grow(parent, token))).collect()
    }

    /// The node of `token` after `parent`.
    pub(crate) fn grow(&mut self, parent: Option<usize>, token: i32) -> usize {
        *self.children.entry((parent, token)).or_insert_with(|| {
            self.tokens.push(token);
            self.parents.push(parent);
            self.depths.push(parent.map_or(0, |it| self.depths[it] + 1));
            self.tokens.len() - 1
        })
    }

    /// Makes whatever is added next a new node, though an equal one exists.
    pub(crate) fn seal(&mut self) {
        self.children.clear();
    }

    fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&it| self.parents[it])
    }

    /// What the nodes from `start` on see. `rates` are the rotary encoding's.
    pub(crate) fn sight(&self, start: usize, rates: &[f64], device: &Device) -> Sight {
        let end = self.tokens.len();
        let band = |first: usize| {
            let nodes = first..end.min(first + BAND);
            let mut is_seen = vec![false; nodes.end];
            nodes.clone().flat_map(|it| self.lineage(it)).for_each(|it| is_seen[it] = true);
            let keys: Vec<usize> = (0..nodes.end).filter(|&it| is_seen[it]).collect();
            let mut mask = vec![HIDDEN; nodes.len() * keys.len()];
            for (row, node) in mask.chunks_exact_mut(keys.len()).zip(nodes.clone()) {
                self.lineage(node).for_each(|it| row[keys.partition_point(|&key| key < it)] = 0.0);
            }
            Band {
                rows: nodes.start - start..nodes.end - start,
                keys: (keys.len() < nodes.end)
                    .then(|| tensor(keys.iter().map(|&it| it as i32), [keys.len()], device)),
                reach: nodes.end,
                mask: (nodes.len() > 1).then(|| tensor(mask, [1, 1, nodes.len(), keys.len()], device)),
            }
        };
        Sight {
            start,
            waves: waves(&self.depths[start..], rates, device),
            bands: (start..end).step_by(BAND).map(band).collect(),
        }
    }
}

/// The places of a pass's tokens in their sequences, and the keys that each sees.
pub struct Sight {
    /// The first token's node. Those before it are remembered.
    pub(super) start: usize,
    pub(super) waves: [Tensor<4>; 2],
    pub(super) bands: Vec<Band>,
}

pub(super) struct Band {
    pub(super) rows: Range<usize>,
    /// The nodes that its rows see, unless that is all before `reach`.
    keys: Option<Tensor<1, Int>>,
    reach: usize,
    pub(super) mask: Option<Tensor<4>>,
}

impl Band {
    /// Its share of `[1, heads, nodes, head_width]` keys or values.
    pub(super) fn seen(&self, states: &Tensor<4>) -> Tensor<4> {
        match &self.keys {
            Some(keys) => states.clone().select(2, keys.clone()),
            None => states.clone().narrow(2, 0, self.reach),
        }
    }
}

/// One block's keys and values of the nodes so far: the KV cache.
#[derive(Default)]
pub(crate) struct Memory(Option<[Tensor<4>; 2]>);

impl Memory {
    /// Stores `[1, heads, nodes, head_width]` keys and values from node `start` on, and gives all that it has.
    pub(super) fn extend(&mut self, start: usize, new: [Tensor<4>; 2]) -> [Tensor<4>; 2] {
        let ([_, heads, nodes, width], device) = (new[0].dims(), new[0].device());
        let mut old = self.0.take().into_iter().flatten();
        let store = |new: Tensor<4>| {
            let room = match old.next() {
                Some(old) if old.dims()[2] >= start + nodes => old,
                // Growing by half keeps the copying linear.
                old => {
                    let spare = Tensor::zeros([1, heads, nodes + (start + nodes) / 2, width], &device);
                    crate::join(old.into_iter().chain([spare]).collect(), 2)
                }
            };
            room.slice_assign([0..1, 0..heads, start..start + nodes, 0..width], new)
        };
        self.0.insert(new.map(store)).clone()
    }
}
