//! Multi-head attention over canvases: `softmax(query key' / sqrt(head_width)) value`.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::Softmax;

use crate::SMALLEST_JOB;

/// The kernel's source. `{{size}}` stands for the head width, which is a multiple of 4.
pub const WGSL: &str = concat!(include_str!("../wgsl/grid.wgsl"), include_str!("../wgsl/attend.wgsl"));

/// Shapes of one launch. Must match `Params` in `wgsl/attend.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Params {
    /// Canvases.
    pub canvases: u32,
    /// Heads.
    pub heads: u32,
    /// The columns of one head.
    pub head_width: u32,
    /// The queries of a canvas.
    pub queries: u32,
    /// Its keys, padding included.
    pub keys: u32,
    /// How far to either side of its own place a query sees.
    pub reach: u32,
}

/// `query` and the result are `[canvases, queries, width]`, and `key` and `value` `[canvases, keys, width]`.
/// Keys past a canvas's length are hidden. A query that sees none gets zeros.
pub fn attend<'a>(
    query: &'a [f32],
    key: &'a [f32],
    value: &'a [f32],
    lengths: &[u32],
    params: Params,
) -> Vec<f32> {
    let Params { heads, head_width, queries, keys, reach, .. } = params;
    let [heads, head_width, queries, keys, reach] =
        [heads, head_width, queries, keys, reach].map(|it| it as usize);
    let (width, mut by_head) = (heads * head_width, vec![0.0; query.len()]);
    let jobs = by_head.par_chunks_exact_mut(queries * head_width).enumerate();
    let start = || (GemmExecutor::<f32>::new(), vec![0.0; queries * keys]);
    jobs.with_min_len(SMALLEST_JOB / (queries * keys)).for_each_init(
        start,
        |(gemm, scores), (job, output)| {
            let (canvas, length) = (job / heads, lengths[job / heads] as usize);
            let head = |states: &'a [f32], room: usize, rows| {
                let own = &states[canvas * room * width + job % heads * head_width..];
                NdTensorView::from_slice_with_strides([rows, head_width], own, [width, 1])
                    .expect("the shapes agree")
            };
            let product = |output: &mut [f32], a, b, alpha| {
                let options = GemmOptions { alpha, ..GemmOptions::default() };
                gemm.gemm(output, GemmInputA::Unpacked(a), GemmInputB::Unpacked(b), options)
                    .expect("the shapes agree");
            };
            let (scores, scale) = (&mut scores[..queries * length], (head_width as f32).sqrt().recip());
            product(scores, head(query, queries, queries), head(key, keys, length).transposed(), scale);
            for (position, scores) in scores.chunks_exact_mut(length).enumerate() {
                let [first, end] =
                    [position.saturating_sub(reach), position + reach + 1].map(|it| it.min(length));
                scores[..first].fill(0.0);
                scores[end..].fill(0.0);
                Softmax::new_mut(&mut scores[first..end]).dispatch();
            }
            product(
                output,
                NdTensorView::from_data([queries, length], &*scores),
                head(value, keys, length),
                1.0,
            );
        },
    );

    let mut output = Vec::with_capacity(by_head.len());
    for canvas in by_head.chunks_exact(queries * width) {
        for position in 0..queries {
            let own = canvas[position * head_width..].chunks(queries * head_width);
            own.for_each(|head| output.extend_from_slice(&head[..head_width]));
        }
    }
    output
}
