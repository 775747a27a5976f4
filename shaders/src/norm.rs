//! A layer norm or an RMS norm, and then a time-conditioned model's `x (1 + scale) + shift`.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::{Sum, SumSquareSub};

use crate::linear::Shared;
use crate::{SMALLEST_JOB, vectorised};

/// The kernel's source.
pub const WGSL: &str = concat!(
    include_str!("../wgsl/grid.wgsl"),
    include_str!("../wgsl/rows.wgsl"),
    include_str!("../wgsl/norm.wgsl")
);

/// Shapes and settings of one launch. Must match `Params` in `wgsl/norm.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Params {
    /// Rows.
    pub rows: u32,
    /// Columns.
    pub width: u32,
    /// Added to the variance.
    pub epsilon: f32,
    /// Whether the mean is taken away.
    pub is_centred: u32,
    /// Whether there is a shift.
    pub has_shift: u32,
    /// Where each row's modulation is: a shift, and then a scale.
    pub modulation: Shared,
}

/// The normalised rows. `shift` and `modulation` are read only if `params` has them.
pub fn norm(input: &[f32], gain: &[f32], shift: &[f32], modulation: &[f32], params: Params) -> Vec<f32> {
    let (width, mut output) = (params.width as usize, vec![0.0; input.len()]);
    let rows = output.par_chunks_exact_mut(width).zip(input.par_chunks_exact(width)).enumerate();
    rows.with_min_len(SMALLEST_JOB / width).for_each(|(row, (output, input))| {
        let centre = if params.is_centred != 0 { Sum::new(input).dispatch() / width as f32 } else { 0.0 };
        let scale =
            (SumSquareSub::new(input, centre).dispatch() / width as f32 + params.epsilon).sqrt().recip();
        vectorised(
            #[inline(always)]
            || {
                for ((value, input), gain) in output.iter_mut().zip(input).zip(gain) {
                    *value = (input - centre) * scale * gain;
                }
                if params.has_shift != 0 {
                    output.iter_mut().zip(shift).for_each(|(value, shift)| *value += shift);
                }
                if let Some(own) = params.modulation.of(modulation, row) {
                    for ((value, shift), scale) in output.iter_mut().zip(own).zip(&own[width..]) {
                        *value = *value * (1.0 + scale) + shift;
                    }
                }
            },
        );
    });
    output
}
