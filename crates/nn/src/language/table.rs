//! A matrix with a row for each token, held in parts: RoBERTa's whole one exceeds a WebGPU binding.

use std::sync::OnceLock;

use burn::tensor::module::embedding;
use burn::tensor::{Int, Tensor};

use crate::transformer::{Arithmetic, Dense};
use crate::{BINDING_BYTES, join, tensor};

/// How many rows of this width go in one part.
pub(super) fn rows_in_a_part(width: usize) -> usize {
    (BINDING_BYTES / 2 / size_of::<f32>() / width.max(1)).max(1)
}

#[derive(Clone)]
pub(super) struct Table {
    pub(super) parts: Vec<Tensor<2>>,
}

impl Table {
    pub(super) fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.dims()[0]).sum()
    }

    /// The rows of `[batch, length]` tokens, as `[batch, length, width]`.
    pub(super) fn look_up(&self, tokens: Tensor<2, Int>) -> Tensor<3> {
        if let [whole] = self.parts.as_slice() {
            return embedding(whole.clone(), tokens);
        }
        let mut start = 0;
        let found = self.parts.iter().map(|part| {
            let rows = part.dims()[0] as i32;
            let wanted = tokens.clone() - start;
            start += rows;
            let nearest = wanted.clone().clamp(0, rows - 1);
            embedding(part.clone(), nearest.clone()) * nearest.equal(wanted).float().unsqueeze_dim(2)
        });
        found.reduce(|a, b| a + b).expect("a table has a part")
    }

    /// The table of these tokens alone. They are in rising order.
    pub(super) fn restrict(&self, mut tokens: &[i32]) -> Self {
        let (mut parts, mut start) = (Vec::new(), 0);
        for part in &self.parts {
            let end = start + part.dims()[0] as i32;
            let (here, later) = tokens.split_at(tokens.partition_point(|&token| token < end));
            if here.len() == part.dims()[0] {
                parts.push(part.clone());
            } else if !here.is_empty() {
                let rows =
                    tensor::<1, Int, _>(here.iter().map(|token| token - start), [here.len()], &part.device());
                parts.push(part.clone().select(0, rows));
            }
            (tokens, start) = (later, end);
        }
        let rows: usize = parts.iter().map(|part| part.dims()[0]).sum();
        let fits = rows <= rows_in_a_part(self.parts[0].dims()[1]);
        Self { parts: if fits { vec![join(parts, 0)] } else { parts } }
    }
}

/// A table as the layer that scores its rows. Most models are restricted before they score
/// anything, so the layers are only made on first use.
pub(super) struct Decoder {
    pub(super) table: Table,
    layers: OnceLock<Vec<Dense>>,
}

impl From<Table> for Decoder {
    fn from(table: Table) -> Self {
        Self { table, layers: OnceLock::new() }
    }
}

impl Decoder {
    /// The product of each of `[1, rows, width]` states with every row of the table.
    pub(super) fn score(&self, states: Tensor<3>) -> Tensor<2> {
        let layer = |part: &Tensor<2>| Dense::new(part.clone(), None, None, Arithmetic::F32);
        // Made outside the lock: a thread that waits in rayon may take up another score meanwhile.
        if self.layers.get().is_none() {
            self.layers.set(self.table.parts.iter().map(layer).collect()).ok();
        }
        let layers = self.layers.get().into_iter().flatten();
        join(layers.map(|layer| layer.forward(states.clone()).squeeze_dim(0)).collect(), 1)
    }
}
