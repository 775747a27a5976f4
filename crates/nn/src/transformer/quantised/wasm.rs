//! The integer product in wasm, whose one dot product is of 16-bit pairs. `rten-gemm` makes up an
//! 8-bit one there, at ten instructions where this takes four.

use std::arch::wasm32::{i32x4, i32x4_add, i32x4_dot_i16x8, i32x4_extract_lane, i32x4_splat, v128};

/// The sums of this many rows and outputs stay in registers.
const ROWS: usize = 4;
const PANEL: usize = 8;

/// For each panel of outputs and each pair of inputs, the weights of that pair.
pub(super) struct Levels {
    panels: Vec<[v128; 2]>,
    inputs: usize,
    outputs: usize,
}

/// Two 16-bit numbers as one word. Past the end of `row` they are zero.
fn pair<T: Copy + Into<i32>>(row: &[T], index: usize, zero: i32) -> i32 {
    let level = |at: usize| row.get(at).map_or(0, |&it| it.into() - zero);
    level(2 * index) & 0xffff | level(2 * index + 1) << 16
}

impl Levels {
    /// The largest level of a weight.
    pub(super) fn highest() -> f32 {
        127.0
    }

    /// From `[outputs, inputs]` levels.
    pub(super) fn new(levels: &[i8], inputs: usize) -> Self {
        let mut panels = Vec::new();
        for panel in levels.chunks(PANEL * inputs) {
            let mut own = panel.chunks(inputs);
            let rows: [&[i8]; PANEL] = std::array::from_fn(|_| own.next().unwrap_or_default());
            panels.extend((0..inputs.div_ceil(2)).map(|index| {
                let [a, b, c, d, e, f, g, h] = rows.map(|row| pair(row, index, 0));
                [i32x4(a, b, c, d), i32x4(e, f, g, h)]
            }));
        }
        Self { panels, inputs, outputs: levels.len() / inputs }
    }

    /// Each row of `input`, less its zero, times the weights.
    pub(super) fn multiply(&self, input: &[u8], zeros: &[u8], sums: &mut [i32]) {
        let (pairs, outputs) = (self.inputs.div_ceil(2), self.outputs);
        let mut blocks = vec![[0; ROWS]; zeros.len().div_ceil(ROWS) * pairs];
        for (index, (row, &zero)) in input.chunks_exact(self.inputs).zip(zeros).enumerate() {
            let words = blocks[index / ROWS * pairs..][..pairs].iter_mut().enumerate();
            words.for_each(|(at, words)| words[index % ROWS] = pair(row, at, zero.into()));
        }
        for (panel, first) in self.panels.chunks_exact(pairs).zip((0..).step_by(PANEL)) {
            for (block, rows) in blocks.chunks_exact(pairs).zip(sums.chunks_mut(ROWS * outputs)) {
                for (tile, row) in tile(block, panel).into_iter().zip(rows.chunks_exact_mut(outputs)) {
                    row[first..]
                        .iter_mut()
                        .zip(tile.map(lanes).as_flattened())
                        .for_each(|(sum, own)| *sum = *own);
                }
            }
        }
    }
}

fn tile(block: &[[i32; ROWS]], panel: &[[v128; 2]]) -> [[v128; 2]; ROWS] {
    let mut sums = [[i32x4_splat(0); 2]; ROWS];
    for (words, weights) in block.iter().zip(panel) {
        for (sums, &word) in sums.iter_mut().zip(words) {
            for (sum, &weights) in sums.iter_mut().zip(weights) {
                *sum = i32x4_add(*sum, i32x4_dot_i16x8(i32x4_splat(word), weights));
            }
        }
    }
    sums
}

fn lanes(sums: v128) -> [i32; 4] {
    [i32x4_extract_lane::<0>, i32x4_extract_lane::<1>, i32x4_extract_lane::<2>, i32x4_extract_lane::<3>]
        .map(|lane| lane(sums))
}
