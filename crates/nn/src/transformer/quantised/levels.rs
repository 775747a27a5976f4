//! The integer product, by `rten-gemm`.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_tensor::NdTensorView;

thread_local! {
    // Making one asks the processor what it can do, which is slow in a virtual machine.
    static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

pub(super) struct Levels(PackedBMatrix<i8>);

impl Levels {
    /// The largest level of a weight. An x86 with no VNNI adds pairs of products in 16 bits.
    pub(super) fn highest() -> f32 {
        if GEMM.with(GemmExecutor::may_saturate) { 64.0 } else { 127.0 }
    }

    /// From `[outputs, inputs]` levels.
    pub(super) fn new(levels: &[i8], inputs: usize) -> Self {
        let stored = NdTensorView::from_data([levels.len() / inputs, inputs], levels);
        Self(GEMM.with(|it| it.prepack_b(stored.transposed())))
    }

    /// Each row of `input`, less its zero, times the weights.
    pub(super) fn multiply(&self, input: &[u8], zeros: &[u8], sums: &mut [i32]) {
        let input = NdTensorView::from_data([zeros.len(), self.0.rows()], input);
        let done = GEMM.with(|gemm| {
            // Left to the product, the input would be packed again for each block of outputs.
            let input = gemm.prepack_a_quantized(input, QuantParams { zero_point: zeros })?;
            gemm.gemm(sums, GemmInputA::Packed(&input), GemmInputB::Packed(&self.0), GemmOptions::default())
        });
        done.expect("the shapes were checked when the model was loaded");
    }
}
