//! A product with a few rows, for weights that were published in bf16.
//!
//! Writing a token reads every weight once, so memory sets its speed. These weights take half the
//! bytes, and widen to the very same f32 values.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

/// With more rows than this, arithmetic sets the speed, and the packed kernel is faster.
pub(super) const MOST_ROWS: usize = 8;
const HIGH_HALF: i32 = !0xffff;
/// The panels in one thread's job.
const PANELS_A_JOB: usize = 3;

/// Panels of outputs. For each input a panel has two vectors of words; a word's low half is a weight
/// of the panel's first half, and its high half one of the second.
pub(super) struct Halved {
    words: Vec<i32>,
    inputs: usize,
    outputs: usize,
    /// The outputs in a panel.
    width: usize,
}

struct Lanes;

impl SimdOp for Lanes {
    type Output = usize;

    fn eval<I: Isa>(self, isa: I) -> usize {
        isa.f32().len()
    }
}

impl Halved {
    /// From `[outputs, inputs]` weights. None if bf16 would round any of them.
    pub(super) fn new(weights: &[f32], [outputs, inputs]: [usize; 2]) -> Option<Self> {
        if weights.iter().any(|it| it.to_bits() as i32 & !HIGH_HALF != 0) {
            return None;
        }
        let half = 2 * Lanes.dispatch();
        let mut words = vec![0; outputs.div_ceil(2 * half) * inputs * half];
        let panels = words.par_chunks_mut(inputs * half).zip(weights.par_chunks(2 * half * inputs));
        panels.for_each(|(panel, rows)| {
            for (output, row) in rows.chunks(inputs).enumerate() {
                let shift = if output < half { 16 } else { 0 };
                for (word, weight) in panel[output % half..].iter_mut().step_by(half).zip(row) {
                    *word |= (weight.to_bits() >> shift) as i32;
                }
            }
        });
        Some(Self { words, inputs, outputs, width: 2 * half })
    }

    /// From `[rows, inputs]` to `[rows, outputs]`.
    pub(super) fn multiply(&self, input: &[f32]) -> Vec<f32> {
        let (rows, panel_words) = (input.len() / self.inputs, self.inputs * self.width / 2);
        let mut by_panel = vec![0.0; self.words.len() / panel_words * rows * self.width];
        let jobs = by_panel.par_chunks_mut(rows * self.width).zip(self.words.par_chunks(panel_words));
        jobs.with_min_len(PANELS_A_JOB)
            .for_each(|(sums, panel)| Product { panel, input, inputs: self.inputs, sums }.dispatch());
        let mut output = Vec::with_capacity(rows * self.outputs + self.width);
        for row in 0..rows {
            by_panel.chunks(self.width).skip(row).step_by(rows).for_each(|it| output.extend_from_slice(it));
            output.truncate((row + 1) * self.outputs);
        }
        output
    }
}

/// Every row times one panel.
struct Product<'a> {
    panel: &'a [i32],
    input: &'a [f32],
    inputs: usize,
    sums: &'a mut [f32],
}

impl SimdOp for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let width = 4 * isa.f32().len();
        // Two rows' sums and the widened weights fill AVX2's registers.
        for (input, sums) in self.input.chunks(2 * self.inputs).zip(self.sums.chunks_mut(2 * width)) {
            match input.split_at(self.inputs) {
                (only, []) => accumulate(isa, self.panel, [only], sums),
                (first, second) => accumulate(isa, self.panel, [first, second], sums),
            }
        }
    }
}

#[inline(always)]
fn accumulate<I: Isa, const ROWS: usize>(isa: I, panel: &[i32], rows: [&[f32]; ROWS], output: &mut [f32]) {
    let (floats, words, lanes) = (isa.f32(), isa.i32(), isa.f32().len());
    let (mut sums, high) = ([[floats.zero(); 4]; ROWS], words.splat(HIGH_HALF));
    for (input, pair) in panel.chunks_exact(2 * lanes).enumerate() {
        let [a, b] = words.load_many(pair);
        let weights =
            [words.shift_left::<16>(a), words.shift_left::<16>(b), words.and(a, high), words.and(b, high)];
        for (sums, row) in sums.iter_mut().zip(rows) {
            let factor = floats.splat(row[input]);
            for (sum, weight) in sums.iter_mut().zip(weights) {
                *sum = floats.mul_add(weight.reinterpret_cast(), factor, *sum);
            }
        }
    }
    for (sum, place) in sums.as_flattened().iter().zip(output.chunks_exact_mut(lanes)) {
        floats.store(*sum, place);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_multiplies_any_shape_exactly_and_refuses_to_round() {
        for (rows, inputs, outputs) in [(1, 5, 3), (2, 7, 64), (5, 3, 131)] {
            let weights: Vec<f32> =
                (0..inputs * outputs).map(|at| (at * 7 % 23) as f32 / 4.0 - 3.0).collect();
            let input: Vec<f32> = (0..rows * inputs).map(|at| at as f32 - 4.5).collect();
            let expected =
                input.chunks(inputs).flat_map(|row| weights.chunks(inputs).map(|it| crate::dot(row, it)));
            assert_eq!(
                Halved::new(&weights, [outputs, inputs]).unwrap().multiply(&input),
                expected.collect::<Vec<_>>()
            );
        }
        assert!(Halved::new(&[0.5, 0.1], [1, 2]).is_none());
    }
}
