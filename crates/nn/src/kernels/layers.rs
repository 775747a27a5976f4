//! The transformer's operations for inference, each one kernel. Training does the same with burn's own.

use std::sync::Arc;

use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, Dispatch, Flex, backend_extension};
use burn::tensor::{Device, Int, Tensor};
use forespeak_shaders::linear::Shared;
use forespeak_shaders::{attend, linear, norm, rotate};

use super::{Kernels, cpu};
use crate::tensor;
use crate::transformer::{Activation, Packed};

/// Whether the kernels run there. They give no gradients.
pub(crate) fn run_on(device: &Device) -> bool {
    #[cfg(feature = "cuda")]
    if *device == Device::cuda(0) {
        return false;
    }
    !device.is_autodiff()
}

/// The columns from `start` of `[a, b, size]` vectors, each of which serves as many rows as the others.
#[derive(Clone)]
pub(crate) struct Vectors {
    pub(crate) values: Tensor<3>,
    pub(crate) start: usize,
}

impl Vectors {
    /// `width` of the columns, `skipped` past the start.
    pub(crate) fn columns(&self, skipped: usize, width: usize) -> Tensor<3> {
        self.values.clone().narrow(2, self.start + skipped, width)
    }

    fn shared(vectors: Option<&Self>, rows: usize) -> Shared {
        vectors.map_or(Shared::default(), |Self { values, start }| {
            let [a, b, size] = values.dims();
            Shared { rows: (rows / (a * b)) as u32, stride: size as u32, start: *start as u32 }
        })
    }
}

/// What follows a linear layer: `activation(x) factor + residual`.
#[derive(Default)]
pub(crate) struct Tail {
    pub(crate) activation: Option<Activation>,
    pub(crate) factor: Option<Vectors>,
    pub(crate) residual: Option<Tensor<3>>,
}

/// A linear layer's weight.
pub(crate) enum Weight {
    ByInput(Tensor<2>),
    ByOutput(Tensor<2>),
    Packed(Arc<Packed>),
}

#[backend_extension(Flex)]
trait PackedKernel: Backend {
    fn packed(
        input: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        factors: FloatTensor<Self>,
        residual: FloatTensor<Self>,
        weight: Arc<Packed>,
        params: linear::Params,
    ) -> FloatTensor<Self>;
}

impl PackedKernel for Flex {
    fn packed(
        input: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        factors: FloatTensor<Self>,
        residual: FloatTensor<Self>,
        weight: Arc<Packed>,
        params: linear::Params,
    ) -> FloatTensor<Self> {
        let tensors = cpu::dense([input, bias, factors, residual]);
        let [input, tail @ ..] = tensors.each_ref().map(cpu::floats);
        cpu::flat(linear::by_product(|input, output| weight.multiply(input, output), input, tail, params))
    }
}

fn flat<const D: usize>(tensor: Tensor<D>) -> FloatTensor<Dispatch> {
    tensor.flatten::<1>(0, D - 1).into_dispatch()
}

/// A binding cannot be left empty.
fn flat_or_blank<const D: usize>(given: Option<Tensor<D>>, device: &Device) -> FloatTensor<Dispatch> {
    given.map_or_else(|| flat::<1>(tensor([0.0_f32], [1], device)), flat)
}

fn shaped(output: FloatTensor<Dispatch>, shape: [usize; 3]) -> Tensor<3> {
    Tensor::<1>::from_dispatch(output).reshape(shape)
}

pub(crate) fn linear(input: Tensor<3>, weight: Weight, bias: Option<Tensor<1>>, tail: Tail) -> Tensor<3> {
    let ([batch, length, inputs], device) = (input.dims(), &input.device());
    let outputs = match &weight {
        Weight::ByInput(it) => it.dims()[1],
        Weight::ByOutput(it) => it.dims()[0],
        Weight::Packed(it) => it.outputs,
    };
    let params = linear::Params {
        rows: (batch * length) as u32,
        inputs: inputs as u32,
        outputs: outputs as u32,
        is_transposed: matches!(weight, Weight::ByOutput(_)).into(),
        activation: tail.activation.map_or(0, |it| it as u32),
        has_bias: bias.is_some().into(),
        has_residual: tail.residual.is_some().into(),
        factor: Vectors::shared(tail.factor.as_ref(), batch * length),
    };
    let [factors, residual] =
        [tail.factor.map(|it| it.values), tail.residual].map(|it| flat_or_blank(it, device));
    let (input, bias) = (flat(input), flat_or_blank(bias, device));
    let output = match weight {
        Weight::ByInput(it) | Weight::ByOutput(it) => {
            Dispatch::linear(input, flat(it), bias, factors, residual, params)
        }
        Weight::Packed(it) => Dispatch::packed(input, bias, factors, residual, it, params),
    };
    shaped(output, [batch, length, outputs])
}

/// `modulation` has a shift and then a scale.
pub(crate) fn norm(
    input: Tensor<3>,
    (gain, shift): (Tensor<1>, Option<Tensor<1>>),
    (epsilon, is_centred): (f32, bool),
    modulation: Option<Vectors>,
) -> Tensor<3> {
    let (shape @ [batch, length, width], device) = (input.dims(), &input.device());
    let params = norm::Params {
        rows: (batch * length) as u32,
        width: width as u32,
        epsilon,
        is_centred: is_centred.into(),
        has_shift: shift.is_some().into(),
        modulation: Vectors::shared(modulation.as_ref(), batch * length),
    };
    let (shift, modulation) =
        (flat_or_blank(shift, device), flat_or_blank(modulation.map(|it| it.values), device));
    shaped(Dispatch::norm(flat(input), flat(gain), shift, modulation, params), shape)
}

/// Each of `waves` is `[1, positions, 1, head_width]`.
pub(crate) fn rotate(input: Tensor<3>, waves: [Tensor<4>; 2]) -> Tensor<3> {
    let (shape @ [batch, length, width], [_, positions, _, head_width]) = (input.dims(), waves[0].dims());
    let [rows, width, head_width, positions] =
        [batch * length, width, head_width, positions].map(|it| it as u32);
    let [cosines, sines] = waves.map(flat);
    shaped(
        Dispatch::rotate(flat(input), cosines, sines, rotate::Params { rows, width, head_width, positions }),
        shape,
    )
}

/// The kernel keeps a head in registers, four columns to each.
pub(crate) fn can_attend(head_width: usize) -> bool {
    head_width.is_multiple_of(4) && head_width <= 128
}

pub(crate) fn attend(
    states: [Tensor<3>; 3],
    heads: usize,
    lengths: Option<&[usize]>,
    reach: Option<usize>,
) -> Tensor<3> {
    let (shape @ [canvases, queries, width], keys) = (states[0].dims(), states[1].dims()[1]);
    let own = (0..canvases).map(|canvas| lengths.map_or(keys, |it| it[canvas]) as i32);
    let lengths = tensor::<1, Int, _>(own, [canvases], &states[0].device()).into_dispatch();
    let reach = reach.unwrap_or(usize::MAX).min(keys.max(queries));
    let [canvases, heads, head_width, queries, keys, reach] =
        [canvases, heads, width / heads, queries, keys, reach].map(|it| it as u32);
    let ([query, key, value], params) =
        (states.map(flat), attend::Params { canvases, heads, head_width, queries, keys, reach });
    shaped(Dispatch::attend(query, key, value, lengths, params), shape)
}
