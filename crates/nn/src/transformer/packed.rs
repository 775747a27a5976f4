//! Inference on the CPU: a pretrained weight, laid out once for the kernel that suits it.

use std::fmt;

use burn::tensor::{Device, Tensor};
use forespeak_shaders::linear::multiply;
use rten_gemm::{GemmExecutor, GemmInputB, PackedBMatrix};
use rten_tensor::NdTensorView;

use super::halved::{Halved, MOST_ROWS};
use super::quantised::Quantised;

/// Narrower layers gain no speed from int8.
const NARROWEST_QUANTISED: usize = 256;

/// What a model's linear layers compute in on the CPU. A GPU always computes in f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arithmetic {
    /// Single precision, which gives PyTorch's logits.
    #[default]
    F32,
    /// One byte for each weight and each input. The layer that scores the vocabulary stays in f32.
    Int8,
}

enum Form {
    Single(PackedBMatrix<f32>, Option<Halved>),
    Quantised(Quantised),
}

/// A linear layer's weight, with its adapter.
pub(crate) struct Packed {
    form: Form,
    adapter: Option<Box<[Self; 2]>>,
    inputs: usize,
    pub(crate) outputs: usize,
}

/// Whether tensors there are plain memory that no gradient flows through.
pub(crate) fn is_cpu(device: &Device) -> bool {
    !device.is_autodiff() && *device == Device::flex()
}

/// Does `work` on one of the CPU's worker threads. From any other, each of its many small products
/// would have to wake them and then sleep.
pub(crate) fn on_cpu_threads<T: Send>(device: &Device, work: impl FnOnce() -> T + Send) -> T {
    if is_cpu(device) { rayon::scope(|_| work()) } else { work() }
}

impl Packed {
    /// `weight` is `[outputs, inputs]`, and so are the adapter's two.
    pub(crate) fn new(weight: Tensor<2>, adapter: Option<[Tensor<2>; 2]>, arithmetic: Arithmetic) -> Self {
        let shape @ [outputs, inputs] = weight.dims();
        // On the CPU this waits for nothing, so it is safe in a browser too.
        let values: Vec<f32> = weight.into_data().try_into_vec().expect("the CPU's tensors are f32");
        let form = if arithmetic == Arithmetic::Int8 && inputs.min(outputs) >= NARROWEST_QUANTISED {
            Form::Quantised(Quantised::new(&values, inputs))
        } else {
            let view = NdTensorView::from_data(shape, values.as_slice());
            Form::Single(GemmExecutor::<f32>::new().prepack_b(view.transposed()), Halved::new(&values, shape))
        };
        let adapter = adapter.map(|pair| Box::new(pair.map(|it| Self::new(it, None, Arithmetic::F32))));
        Self { form, adapter, inputs, outputs }
    }

    /// From `[rows, inputs]` to `[rows, outputs]`.
    pub(crate) fn multiply(&self, input: &[f32], output: &mut [f32]) {
        let rows = input.len() / self.inputs;
        match &self.form {
            Form::Single(_, Some(halved)) if rows <= MOST_ROWS => {
                output.copy_from_slice(&halved.multiply(input))
            }
            Form::Single(weight, _) => multiply(input, GemmInputB::Packed(weight), output),
            Form::Quantised(weight) => weight.multiply(input, output),
        }
        if let Some([down, up]) = self.adapter.as_deref() {
            let (mut narrow, mut change) = (vec![0.0; rows * down.outputs], vec![0.0; output.len()]);
            down.multiply(input, &mut narrow);
            up.multiply(&narrow, &mut change);
            output.iter_mut().zip(change).for_each(|(value, change)| *value += change);
        }
    }
}

impl fmt::Debug for Packed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Packed({} x {})", self.inputs, self.outputs)
    }
}
