//! A linear layer, with or without a low-rank adapter.

use std::sync::Arc;

use burn::module::{Module, Param, ParamId};
use burn::nn::{Linear, LinearConfig};
use burn::tensor::activation::{gelu, gelu_approximate, relu, silu};
use burn::tensor::module::linear;
use burn::tensor::{Device, Tensor};
use forespeak_shaders::linear::activation;
use serde::Deserialize;

use super::packed::{Arithmetic, Packed, is_cpu};
use crate::kernels::layers::{self, Tail, Weight};

/// Named as `transformers` names them.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
#[repr(u32)]
pub(crate) enum Activation {
    Relu = activation::RELU,
    #[default]
    Gelu = activation::GELU,
    #[serde(alias = "gelu_new", alias = "gelu_pytorch_tanh")]
    GeluTanh = activation::GELU_TANH,
    #[serde(alias = "swish")]
    Silu = activation::SILU,
}

/// `xW + b + (xA)B`. The adapter stays apart, because forming `W + AB` costs more than the pass.
#[derive(Module, Debug)]
pub(crate) struct Dense {
    weight: Option<Param<Tensor<2>>>,
    bias: Option<Param<Tensor<1>>>,
    /// Stands in for the weight in a pretrained model on the CPU.
    #[module(skip)]
    packed: Option<Arc<Packed>>,
    /// Whether the weight is a transposed view of PyTorch's.
    is_pretrained: bool,
    down: Option<Param<Tensor<2>>>,
    up: Option<Param<Tensor<2>>>,
}

/// A parameter that keeps `tensor`'s place in the autodiff graph.
pub(crate) fn held<const D: usize>(tensor: Tensor<D>) -> Param<Tensor<D>> {
    Param::initialized(ParamId::new(), tensor)
}

impl Dense {
    pub(crate) fn init(inputs: usize, outputs: usize, device: &Device) -> Self {
        let Linear { weight, bias } = LinearConfig::new(inputs, outputs).init(device);
        Self { weight: Some(weight), bias, packed: None, is_pretrained: false, down: None, up: None }
    }

    /// From PyTorch's layouts: `weight` is `[outputs, inputs]`, and `adapter` `[rank, inputs]` and `[outputs, rank]`.
    pub(crate) fn new(
        weight: Tensor<2>,
        bias: Option<Tensor<1>>,
        adapter: Option<[Tensor<2>; 2]>,
        arithmetic: Arithmetic,
    ) -> Self {
        let (weight, packed) = if is_cpu(&weight.device()) {
            (None, Some(Packed::new(weight, adapter.clone(), arithmetic).into()))
        } else {
            (Some(held(weight.transpose())), None)
        };
        let adapter = adapter.filter(|_| packed.is_none());
        let (down, up) = adapter.map(|pair| pair.map(|it| held(it.transpose())).into()).unzip();
        Self { weight, bias: bias.map(held), packed, is_pretrained: true, down, up }
    }

    /// From `[batch, length, inputs]` to `[batch, length, outputs]`.
    pub(crate) fn forward(&self, input: Tensor<3>) -> Tensor<3> {
        self.followed_by(input, Tail::default())
    }

    pub(crate) fn followed_by(&self, input: Tensor<3>, tail: Tail) -> Tensor<3> {
        let bias = self.bias.as_ref().map(Param::val);
        if let Some(packed) = &self.packed {
            return layers::linear(input, Weight::Packed(packed.clone()), bias, tail);
        }
        let weight = self.weight.as_ref().expect("a layer has its weight in one form").val();
        if layers::run_on(&input.device()) && self.down.is_none() {
            let weight = if self.is_pretrained {
                Weight::ByOutput(weight.transpose())
            } else {
                Weight::ByInput(weight)
            };
            return layers::linear(input, weight, bias, tail);
        }

        let ([batch, length, inputs], outputs) = (input.dims(), weight.dims()[1]);
        let rows = input.reshape([batch * length, inputs]);
        let low_rank =
            self.down.iter().zip(&self.up).map(|(down, up)| rows.clone().matmul(down.val()).matmul(up.val()));
        let output = low_rank
            .fold(linear(rows.clone(), weight, bias), |sum, it| sum + it)
            .reshape([batch, length, outputs]);
        let output = match tail.activation {
            None => output,
            Some(Activation::Relu) => relu(output),
            Some(Activation::Gelu) => gelu(output),
            Some(Activation::GeluTanh) => gelu_approximate(output),
            Some(Activation::Silu) => silu(output),
        };
        let output = tail.factor.iter().fold(output, |output, it| output * it.columns(0, outputs));
        tail.residual.into_iter().fold(output, |output, it| it + output)
    }
}
