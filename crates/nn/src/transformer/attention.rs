//! Multi-head attention, with optional rotary positions, a sliding window and shared key heads.

use burn::tensor::activation::softmax;
use burn::tensor::{Device, Tensor};

use super::Pass;
use super::tree::Memory;
use crate::kernels::layers;
use crate::{join, tensor};

/// Added to a score to hide its key. Infinity would make a wholly hidden row NaN.
pub(crate) const HIDDEN: f32 = -1e9;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Attention {
    pub(crate) heads: usize,
    /// The base of the rotary encoding of a canvas. A tree brings its own.
    pub(crate) rotary_base: Option<f64>,
    /// How far to either side a position sees.
    pub(crate) reach: Option<usize>,
}

impl Attention {
    pub(crate) fn plain(heads: usize) -> Self {
        Self { heads, rotary_base: None, reach: None }
    }

    /// Whether the queries have to be the whole canvas, because their places matter.
    pub(super) fn is_positional(&self, pass: &Pass) -> bool {
        self.rotary_base.is_some() || self.reach.is_some() || pass.sight.is_some()
    }

    /// # Shapes
    ///
    /// - `query` and output: `[batch, queries, width]`
    /// - `key`, `value`: `[batch, length, width]`, or narrower where heads share them
    pub(crate) fn attend(
        &self,
        states: [Tensor<3>; 3],
        pass: &Pass,
        memory: Option<&mut Memory>,
    ) -> Tensor<3> {
        let ([batch, queries, width], device) = (states[0].dims(), &states[0].device());
        let (length, head_width) = (states[1].dims()[1], width / self.heads);
        let own = self.rotary_base.map(|base| pass.waves(base, length, head_width, device));
        let (waves, [query, key, value]) = (pass.sight.as_ref().map(|it| &it.waves).or(own.as_ref()), states);
        let [query, key] = [query, key].map(|it| waves.into_iter().fold(it, rotate));
        let is_plain = pass.sight.is_none() && pass.padding.is_none() && key.dims()[2] == width;
        if is_plain && layers::run_on(device) && layers::can_attend(head_width) {
            return layers::attend([query, key, value], self.heads, pass.lengths.as_deref(), self.reach);
        }

        let [query, key, value] = [query, key, value].map(|states| {
            let [_, length, width] = states.dims();
            states.reshape([batch, length, width / head_width, head_width]).swap_dims(1, 2)
        });
        let query = query / (head_width as f32).sqrt();
        let attended = if let Some(sight) = &pass.sight {
            let known = [key, value];
            let known = memory.map_or(known.clone(), |it| it.extend(sight.start, known));
            let bands = sight.bands.iter().map(|band| {
                let query = query.clone().narrow(2, band.rows.start, band.rows.len());
                weigh(query, known.each_ref().map(|it| band.seen(it)), band.mask.clone())
            });
            join(bands.collect(), 2)
        } else {
            let window = self.reach.filter(|&reach| reach + 1 < length).map(|reach| {
                let bias = |at: usize| if (at / length).abs_diff(at % length) > reach { HIDDEN } else { 0.0 };
                tensor((0..length * length).map(bias), [1, 1, length, length], device)
            });
            let ends = pass.lengths.as_ref().map(|lengths| {
                let bias = |at: usize| if at % length < lengths[at / length] { 0.0 } else { HIDDEN };
                tensor((0..batch * length).map(bias), [batch, 1, 1, length], device)
            });
            weigh(query, [key, value], pass.padding.clone().into_iter().chain(ends).chain(window))
        };
        attended.swap_dims(1, 2).reshape([batch, queries, width])
    }
}

/// `softmax(query key' + biases) value`, by head. Query heads that share a key head go in as its rows.
fn weigh(
    query: Tensor<4>,
    [key, value]: [Tensor<4>; 2],
    biases: impl IntoIterator<Item = Tensor<4>>,
) -> Tensor<4> {
    let (shape @ [batch, heads, queries, width], [_, key_heads, keys, _]) = (query.dims(), key.dims());
    let rows = heads / key_heads * queries;
    let scores = query.reshape([batch, key_heads, rows, width]).matmul(key.swap_dims(2, 3));
    let scores = biases.into_iter().fold(scores.reshape([batch, heads, queries, keys]), |sum, it| sum + it);
    softmax(scores, 3).reshape([batch, key_heads, rows, keys]).matmul(value).reshape(shape)
}

/// The angle a position by which each pair of a head's dimensions turns.
pub(crate) fn rates(base: f64, head_width: usize) -> Vec<f64> {
    let half = head_width / 2;
    (0..half).map(|pair| base.powf(-(pair as f64) / half as f64)).collect()
}

/// The factors of [`rotate`] at these positions, each `[1, positions, 1, head_width]`.
pub(super) fn waves(positions: &[usize], rates: &[f64], device: &Device) -> [Tensor<4>; 2] {
    let table = |wave: fn(f64) -> f64, first_sign: f64| {
        let halves = positions.iter().flat_map(|&at| [(at, first_sign), (at, 1.0)]);
        let values = halves
            .flat_map(|(at, sign)| rates.iter().map(move |rate| (sign * wave(at as f64 * rate)) as f32));
        tensor(values, [1, positions.len(), 1, 2 * rates.len()], device)
    };
    [table(f64::cos, 1.0), table(f64::sin, -1.0)]
}

/// In each head, turns dimension `i` with `i + half`.
fn rotate(states: Tensor<3>, waves: &[Tensor<4>; 2]) -> Tensor<3> {
    if layers::run_on(&states.device()) {
        return layers::rotate(states, waves.clone());
    }
    let (shape @ [batch, length, width], [cos, sin]) = (states.dims(), waves.clone());
    let half = cos.dims()[3] / 2;
    let heads = states.reshape([batch, length, width / (2 * half), 2 * half]);
    let swapped = Tensor::cat([half, 0].map(|start| heads.clone().narrow(3, start, half)).into(), 3);
    (heads * cos + swapped * sin).reshape(shape)
}
