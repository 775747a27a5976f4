//! A linear layer with all that follows it: `activation(input weight + bias) factor + residual`.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdUnaryOp;
use rten_tensor::NdTensorView;

use crate::vectorised;

/// The kernel's source.
pub const WGSL: &str = concat!(
    include_str!("../wgsl/grid.wgsl"),
    include_str!("../wgsl/rows.wgsl"),
    include_str!("../wgsl/linear.wgsl")
);
/// The rows and the columns of the output that one workgroup computes.
pub const TILE: u32 = 32;

/// A thread's rows are few enough to stay in its cache from the product to the residual, and enough to pay
/// for reading the weights.
const LOT_ROWS: std::ops::RangeInclusive<usize> = 32..=128;

/// What [`Params::activation`] may be, besides 0 for none.
pub mod activation {
    /// `max(x, 0)`.
    pub const RELU: u32 = 1;
    /// The exact GELU.
    pub const GELU: u32 = 2;
    /// Its approximation by tanh.
    pub const GELU_TANH: u32 = 3;
    /// `x sigmoid(x)`.
    pub const SILU: u32 = 4;
}

/// Where each row finds a vector that it may share with its neighbours. Must match `Shared` in `wgsl/rows.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Shared {
    /// The rows that share one; 0 if there are none.
    pub rows: u32,
    /// From one vector to the next.
    pub stride: u32,
    /// Where the first starts.
    pub start: u32,
}

impl Shared {
    /// `values` from where the vector of `row` starts.
    pub(crate) fn of(self, values: &[f32], row: usize) -> Option<&[f32]> {
        Some(&values[row.checked_div(self.rows as usize)? * self.stride as usize + self.start as usize..])
    }
}

/// Shapes and settings of one launch. Must match `Params` in `wgsl/linear.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Params {
    /// Rows of the input and of the output.
    pub rows: u32,
    /// Columns of the input.
    pub inputs: u32,
    /// Columns of the output.
    pub outputs: u32,
    /// Whether the weight is `[outputs, inputs]`, as in PyTorch, and not `[inputs, outputs]`.
    pub is_transposed: u32,
    /// One of [`activation`].
    pub activation: u32,
    /// Whether there is a bias.
    pub has_bias: u32,
    /// Whether there is a residual.
    pub has_residual: u32,
    /// Where the factors are.
    pub factor: Shared,
}

/// `tail` is the bias, the factors and the residual; each is read only if `params` has it.
pub fn linear(input: &[f32], weight: &[f32], tail: [&[f32]; 3], params: Params) -> Vec<f32> {
    let (inputs, outputs) = (params.inputs as usize, params.outputs as usize);
    let weight = match params.is_transposed {
        0 => NdTensorView::from_data([inputs, outputs], weight),
        _ => NdTensorView::from_data([outputs, inputs], weight).transposed(),
    };
    by_product(|input, output| multiply(input, GemmInputB::Unpacked(weight), output), input, tail, params)
}

/// Writes the product of some rows with `weight`.
pub fn multiply(input: &[f32], weight: GemmInputB<f32>, output: &mut [f32]) {
    let input = NdTensorView::from_data([input.len() / weight.rows(), weight.rows()], input);
    let done = GemmExecutor::new().gemm(output, GemmInputA::Unpacked(input), weight, GemmOptions::default());
    done.expect("the shapes were checked when the model was loaded");
}

/// As [`linear`], for a weight in any form: `product` multiplies some rows by it.
pub fn by_product(
    product: impl Fn(&[f32], &mut [f32]) + Sync,
    input: &[f32],
    tail: [&[f32]; 3],
    params: Params,
) -> Vec<f32> {
    let [rows, inputs, outputs] = [params.rows, params.inputs, params.outputs].map(|it| it as usize);
    let lots = rows.div_ceil(*LOT_ROWS.end()).next_multiple_of(rayon::current_num_threads());
    let lot = rows.div_ceil(lots).next_multiple_of(8).max(*LOT_ROWS.start());
    let mut output = vec![0.0; rows * outputs];
    let lots = output.par_chunks_mut(lot * outputs).zip(input.par_chunks(lot * inputs)).enumerate();
    lots.for_each(|(index, (output, input))| {
        product(input, output);
        vectorised(
            #[inline(always)]
            || {
                for (values, row) in output.chunks_exact_mut(outputs).zip(index * lot..) {
                    finish(values, row, tail, params);
                }
            },
        );
    });
    output
}

#[inline(always)]
fn finish(values: &mut [f32], row: usize, [bias, factors, residual]: [&[f32]; 3], params: Params) {
    if params.has_bias != 0 {
        values.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
    }
    match params.activation {
        activation::RELU => values.iter_mut().for_each(|value| *value = value.max(0.0)),
        activation::GELU => rten_vecmath::Gelu {}.map_mut(values),
        activation::GELU_TANH => rten_vecmath::ApproxGelu {}.map_mut(values),
        activation::SILU => rten_vecmath::Silu {}.map_mut(values),
        _ => {}
    }
    if let Some(factors) = params.factor.of(factors, row) {
        values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    }
    if params.has_residual != 0 {
        let residual = &residual[row * values.len()..];
        values.iter_mut().zip(residual).for_each(|(value, residual)| *value += residual);
    }
}
