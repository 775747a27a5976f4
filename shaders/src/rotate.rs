//! Rotary positions: in each head, dimension `i` turns with `i + half`.

use bytemuck::{Pod, Zeroable};

use crate::vectorised;

/// The kernel's source.
pub const WGSL: &str = concat!(include_str!("../wgsl/grid.wgsl"), include_str!("../wgsl/rotate.wgsl"));

/// Shapes of one launch. Must match `Params` in `wgsl/rotate.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Params {
    /// Rows, which go through the positions again and again.
    pub rows: u32,
    /// Columns.
    pub width: u32,
    /// The columns of one head.
    pub head_width: u32,
    /// Rows of the waves.
    pub positions: u32,
}

/// `cosines` and `sines` are `[positions, head_width]`, with the first half of each row of sines negated.
pub fn rotate(input: &[f32], cosines: &[f32], sines: &[f32], params: Params) -> Vec<f32> {
    let (width, head_width, mut output) =
        (params.width as usize, params.head_width as usize, vec![0.0; input.len()]);
    let waves = cosines.chunks_exact(head_width).zip(sines.chunks_exact(head_width)).cycle();
    let rows = output.chunks_exact_mut(width).zip(input.chunks_exact(width)).zip(waves);
    vectorised(
        #[inline(always)]
        || {
            for ((output, input), (cosines, sines)) in rows {
                for (output, head) in output.chunks_exact_mut(head_width).zip(input.chunks_exact(head_width))
                {
                    output.copy_from_slice(head);
                    output.rotate_left(head_width / 2);
                    for (((partner, own), cos), sin) in output.iter_mut().zip(head).zip(cosines).zip(sines) {
                        *partner = own * cos + *partner * sin;
                    }
                }
            }
        },
    );
    output
}
