//! The WGSL kernels of the transformer and the denoising loop, and their CPU twins.
//!
//! `wgsl/X.wgsl` and `src/X.rs` compute the same thing. The twin is both the CPU path and the
//! test oracle. The kernels need only WebGPU's default limits and no optional feature.

pub mod attend;
pub mod linear;
pub mod norm;
pub mod random;
pub mod rotate;
pub mod sample;
pub mod unmask;

use rten_simd::{Isa, SimdOp};

/// Invocations in a workgroup. Must match `WORKGROUP_SIZE` in `wgsl/grid.wgsl`.
pub const WORKGROUP_SIZE: u32 = 64;

/// A thread's job has at least this many elements, or waking it would cost more than it saves.
const SMALLEST_JOB: usize = 16 << 10;

/// Does `work`, compiled for the widest vectors that this processor has. Mark it `#[inline(always)]`.
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);

    impl<T, F: FnOnce() -> T> SimdOp for Work<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            self.0()
        }
    }
    Work(work).dispatch()
}
