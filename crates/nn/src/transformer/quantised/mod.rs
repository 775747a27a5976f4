//! A product in int8. Each output's weights have a scale, and each row of the input gets its own, so
//! a row's result does not depend on its batch.
//!
//! A norm's output has two or three dimensions far larger than the rest, which would take most of the
//! levels. What they have beyond a limit is multiplied in f32.

#[cfg_attr(all(target_arch = "wasm32", target_feature = "simd128"), path = "wasm.rs")]
mod levels;

use bytemuck::cast_slice_mut;
use forespeak_shaders::vectorised;
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_tensor::{AsView, NdTensorView};
use rten_vecmath::{ExtendInit, MinMax, Quantize, SumSquare};

use levels::Levels;

/// An input is an outlier past this many times its row's root mean square.
const OUTLYING: f32 = 4.0;
/// Outliers are looked for in runs of this many inputs, which a vector compares at once.
const RUN: usize = 32;

pub(super) struct Quantised {
    levels: Levels,
    scales: Vec<f32>,
    inputs: usize,
    /// The levels as `[inputs, outputs]`, for the outliers. A layer that narrows follows no norm, and has none.
    by_input: Option<Vec<i8>>,
}

/// How one row of the input was quantised.
struct Row {
    step: f32,
    zero: u8,
    /// Each outlier's place, and what its level leaves out.
    excesses: Vec<(usize, f32)>,
}

impl Quantised {
    /// From `[outputs, inputs]` weights.
    pub(super) fn new(weights: &[f32], inputs: usize) -> Self {
        let (mut levels, highest) = (vec![0; weights.len()], Levels::highest());
        let rows = levels.par_chunks_exact_mut(inputs).zip(weights.par_chunks_exact(inputs));
        let quantise = |(levels, row): (&mut [i8], &[f32])| {
            let (least, most) = MinMax::new(row).dispatch();
            let scale = (most.max(-least) / highest).max(f32::MIN_POSITIVE);
            vectorised(
                #[inline(always)]
                || {
                    levels
                        .iter_mut()
                        .zip(row)
                        .for_each(|(level, it)| *level = (it / scale).round_ties_even() as i8);
                },
            );
            scale
        };
        let scales: Vec<f32> = rows.map(quantise).collect();
        let view = NdTensorView::from_data([scales.len(), inputs], levels.as_slice());
        let (levels, by_input) = rayon::join(
            || Levels::new(&levels, inputs),
            || (inputs <= scales.len()).then(|| view.transposed().to_vec()),
        );
        Self { levels, scales, inputs, by_input }
    }

    /// Adds the levels of `row` to `levels`.
    #[inline(always)]
    fn quantise(&self, row: &[f32], levels: &mut Vec<u8>) -> Row {
        let size = || (SumSquare::new(row).dispatch() / row.len() as f32).sqrt();
        let limit = self.by_input.as_ref().map_or(f32::INFINITY, |_| OUTLYING * size());
        let (least, most) = MinMax::new(row).dispatch();
        let (least, most) = (least.max(-limit).min(0.0), most.min(limit).max(0.0));
        let step = ((most - least) / 255.0).max(f32::MIN_POSITIVE);
        let (zero, start) = ((-least / step).round() as u8, levels.len());
        levels.extend_init(|room| Quantize::new(row, &mut room[..row.len()], step.recip(), zero).dispatch());
        let mut excesses = Vec::new();
        for (run, first) in row.chunks(RUN).zip((0..).step_by(RUN)) {
            if run.iter().fold(false, |has, it| has | (it.abs() > limit)) {
                let excess = |at: usize| row[at] - (f32::from(levels[start + at]) - f32::from(zero)) * step;
                excesses.extend(
                    (first..first + run.len()).filter(|&at| row[at].abs() > limit).map(|at| (at, excess(at))),
                );
            }
        }
        Row { step, zero, excesses }
    }

    /// From `[rows, inputs]` to `[rows, outputs]`.
    pub(super) fn multiply(&self, input: &[f32], output: &mut [f32]) {
        let (mut levels, mut rows, outputs) =
            (Vec::with_capacity(input.len()), Vec::new(), self.scales.len());
        vectorised(
            #[inline(always)]
            || {
                for row in input.chunks_exact(self.inputs) {
                    rows.push(self.quantise(row, &mut levels));
                }
            },
        );
        // The sums are written where their values will be.
        self.levels.multiply(&levels, &Vec::from_iter(rows.iter().map(|it| it.zero)), cast_slice_mut(output));
        let by_input = self.by_input.as_deref().unwrap_or_default();
        vectorised(
            #[inline(always)]
            || {
                for (values, Row { step, excesses, .. }) in output.chunks_exact_mut(outputs).zip(rows) {
                    for (value, scale) in values.iter_mut().zip(&self.scales) {
                        *value = value.to_bits().cast_signed() as f32 * (step * scale);
                    }
                    for (at, excess) in excesses {
                        for ((value, scale), &level) in
                            values.iter_mut().zip(&self.scales).zip(&by_input[at * outputs..])
                        {
                            *value += f32::from(level) * (excess * scale);
                        }
                    }
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_close_at_any_scale_and_a_row_does_not_depend_on_its_batch() {
        let (inputs, outputs) = (259, 37);
        let noise = |at: usize| (at * at * 7919 % 2003) as f32 / 1001.0 - 1.0;
        let weights: Vec<f32> = (0..inputs * outputs).map(|at| noise(at) * (at / inputs) as f32).collect();
        let rows = [(1.0, 0.0), (1e-4, 0.0), (0.0, 0.0), (50.0, 60.0), (1.0, -2.0)];
        let row = |(scale, offset): (f32, f32)| (0..inputs).map(move |at| noise(at + 5) * scale + offset);
        let (layer, input) =
            (Quantised::new(&weights, inputs), Vec::from_iter(rows.into_iter().flat_map(row)));
        let mut together = vec![f32::NAN; rows.len() * outputs];
        layer.multiply(&input, &mut together);
        for (row, found) in input.chunks(inputs).zip(together.chunks(outputs)) {
            let mut alone = vec![0.0; outputs];
            layer.multiply(row, &mut alone);
            assert_eq!(alone, found);
            for (weights, found) in weights.chunks(inputs).zip(found) {
                let size = (crate::dot(row, row) * crate::dot(weights, weights)).sqrt();
                assert!((found - crate::dot(row, weights)).abs() <= 0.003 * size);
            }
        }
    }

    #[test]
    fn an_outlier_is_kept_and_leaves_the_rest_their_levels() {
        const WIDTH: usize = 256;
        let identity: Vec<f32> = (0..WIDTH * WIDTH).map(|at| f32::from(at / WIDTH == at % WIDTH)).collect();
        let mut input: Vec<f32> = (0..WIDTH).map(|at| (at as f32).sin()).collect();
        input[77] = -60.0;
        let mut output = vec![0.0; WIDTH];
        Quantised::new(&identity, WIDTH).multiply(&input, &mut output);
        assert!(input.iter().zip(output).all(|(a, b)| (a - b).abs() < 0.04));
    }
}
