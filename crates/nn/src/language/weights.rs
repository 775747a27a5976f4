//! Named tensors on a device, and the layers that an architecture takes from them.

use std::collections::{BTreeMap, BTreeSet};

use burn::tensor::{Device, Tensor, TensorData};

use super::arrays::{Array, Arrays};
use super::lora;
use super::table::{Table, rows_in_a_part};
use crate::transformer::{Arithmetic, Dense, Norm};
use crate::{Error, join, read_back, tensor};

/// See the [module](self). Each tensor is a matrix cut by rows; a vector is one row.
#[derive(Clone, Default)]
pub struct Weights {
    shapes: BTreeMap<String, Vec<usize>>,
    parts: BTreeMap<String, Vec<Tensor<2>>>,
    arithmetic: Arithmetic,
}

impl Weights {
    /// Moves `arrays` to `device`.
    pub fn new(arrays: Arrays, device: &Device) -> Result<Self, Error> {
        let mut weights = Self::default();
        for (name, array) in arrays {
            let width = array.row_length();
            let Array { shape, values } = array;
            if values.is_empty() || values.len() != shape.iter().product::<usize>() {
                return Err(Error::Checkpoint(format!("{name} is empty or incomplete")));
            }
            let (rows, most) = (values.len() / width, rows_in_a_part(width));
            let parts = if rows <= most {
                vec![Tensor::from_data(TensorData::new(values, [rows, width]), device)]
            } else {
                let part = |values: &[f32]| tensor(values.to_vec(), [values.len() / width, width], device);
                values.chunks(most * width).map(part).collect()
            };
            weights.shapes.insert(name.clone(), shape);
            weights.parts.insert(name, parts);
        }
        Ok(weights)
    }

    /// The same, for a model that computes in `arithmetic`.
    pub fn computing_in(self, arithmetic: Arithmetic) -> Self {
        Self { arithmetic, ..self }
    }

    /// Copies every tensor to the host.
    pub async fn read(&self) -> Result<Arrays, Error> {
        let mut arrays = Arrays::new();
        for (name, parts) in &self.parts {
            let mut values = Vec::new();
            for part in parts {
                values.extend(read_back::<f32, 2, _>(part.clone()).await?);
            }
            arrays.insert(name.clone(), Array { shape: self.shapes[name].clone(), values });
        }
        Ok(arrays)
    }

    /// Every part of every tensor, in the order of their names.
    pub fn parts(&self) -> impl Iterator<Item = &Tensor<2>> {
        self.parts.values().flatten()
    }

    /// The same names and shapes over other parts, given in the order of [`Self::parts`].
    pub fn with_parts(&self, parts: impl IntoIterator<Item = Tensor<2>>) -> Self {
        let mut weights = self.clone();
        weights.parts.values_mut().flatten().zip(parts).for_each(|(old, new)| *old = new);
        weights
    }

    /// These tensors with `others` added or put in their place.
    pub fn overlaid(&self, others: Self) -> Self {
        let mut weights = self.clone();
        weights.shapes.extend(others.shapes);
        weights.parts.extend(others.parts);
        weights
    }
}

/// Hands out layers, checking each tensor's shape against what the configuration expects.
pub(super) struct Loader<'a> {
    weights: &'a Weights,
    used: BTreeSet<&'a str>,
}

impl<'a> Loader<'a> {
    pub(super) fn new(weights: &'a Weights) -> Self {
        Self { weights, used: BTreeSet::new() }
    }

    pub(super) fn shape(&self, name: &str) -> Option<&'a [usize]> {
        self.weights.shapes.get(name).map(Vec::as_slice)
    }

    pub(super) fn table(&mut self, name: &str, shape: &[usize]) -> Result<Table, Error> {
        let Some((name, found)) = self.weights.shapes.get_key_value(name) else {
            return Err(Error::Checkpoint(format!(
                "it has no tensor {name}, which its config.json calls for"
            )));
        };
        if found != shape {
            return Err(Error::Checkpoint(format!(
                "{name} has the shape {found:?}, but its config.json calls for {shape:?}"
            )));
        }
        self.used.insert(name);
        Ok(Table { parts: self.weights.parts[name].clone() })
    }

    pub(super) fn matrix(&mut self, name: &str, shape: [usize; 2]) -> Result<Tensor<2>, Error> {
        Ok(join(self.table(name, &shape)?.parts, 0))
    }

    pub(super) fn vector(&mut self, name: &str, length: usize) -> Result<Tensor<1>, Error> {
        Ok(join(self.table(name, &[length])?.parts, 0).reshape([length]))
    }

    /// A PyTorch `Linear`, with its adapter if the weights hold one.
    pub(super) fn dense(
        &mut self,
        name: &str,
        inputs: usize,
        outputs: usize,
        has_bias: bool,
    ) -> Result<Dense, Error> {
        self.fused(name, inputs, outputs, has_bias).map(|[only]| only)
    }

    /// The layers that one `Linear` holds side by side, such as query, key and value.
    pub(super) fn fused<const N: usize>(
        &mut self,
        name: &str,
        inputs: usize,
        outputs: usize,
        has_bias: bool,
    ) -> Result<[Dense; N], Error> {
        fn share<const D: usize>(whole: &Tensor<D>, index: usize, shares: usize) -> Tensor<D> {
            let rows = whole.dims()[0] / shares;
            if shares == 1 { whole.clone() } else { whole.clone().narrow(0, index * rows, rows) }
        }
        let weight = self.matrix(&format!("{name}.weight"), [outputs.saturating_mul(N), inputs])?;
        let bias = has_bias.then(|| self.vector(&format!("{name}.bias"), N * outputs)).transpose()?;
        let [down, up] = lora::names(name);
        let rank = self.shape(&down).and_then(<[_]>::first);
        let adapter = rank
            .map(|&rank| Ok((self.matrix(&down, [rank, inputs])?, self.matrix(&up, [N * outputs, rank])?)));
        let adapter = adapter.transpose()?;
        Ok(std::array::from_fn(|index| {
            Dense::new(
                share(&weight, index, N),
                bias.as_ref().map(|bias| share(bias, index, N)),
                adapter.as_ref().map(|(down, up)| [down.clone(), share(up, index, N)]),
                self.weights.arithmetic,
            )
        }))
    }

    /// A PyTorch `LayerNorm`.
    pub(super) fn norm(
        &mut self,
        name: &str,
        width: usize,
        epsilon: f64,
        has_bias: bool,
    ) -> Result<Norm, Error> {
        let gain = self.vector(&format!("{name}.weight"), width)?;
        let shift = has_bias.then(|| self.vector(&format!("{name}.bias"), width)).transpose()?;
        Ok(Norm::new(gain, shift, epsilon))
    }

    /// Fails if a tensor was left over: the model would then compute something else than it did.
    pub(super) fn finish(self) -> Result<(), Error> {
        match self.weights.shapes.keys().find(|name| !self.used.contains(name.as_str())) {
            Some(name) => Err(Error::Checkpoint(format!(
                "it has a tensor {name}, for which its config.json has no place"
            ))),
            None => Ok(()),
        }
    }
}
