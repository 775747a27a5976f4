//! Runs the kernels' twins on the CPU backend's tensors.

use burn::backend::Flex;
use burn::backend::tensor::{FloatTensor, IntTensor};
use burn::tensor::{Element, TensorData};
use bytemuck::{Pod, cast_slice};
use forespeak_shaders::{attend, linear, norm, rotate, sample, unmask};

use super::Kernels;

impl Kernels for Flex {
    fn sample(
        logits: FloatTensor<Self>,
        allowed: IntTensor<Self>,
        slots: IntTensor<Self>,
        params: sample::Params,
    ) -> IntTensor<Self> {
        let [logits, allowed, slots] = dense([logits, allowed, slots]);
        flat::<i32>(
            cast_slice(&sample::sample(floats(&logits), words(&allowed), words(&slots), params)).to_vec(),
        )
    }

    fn unmask(
        canvas: IntTensor<Self>,
        offers: IntTensor<Self>,
        slots: IntTensor<Self>,
        draws: IntTensor<Self>,
        tokens: IntTensor<Self>,
        params: unmask::Params,
    ) -> IntTensor<Self> {
        let [canvas, offers, slots, draws, tokens] = &dense([canvas, offers, slots, draws, tokens]);
        flat(unmask::unmask(words(canvas), words(offers), words(slots), words(draws), words(tokens), params))
    }

    fn linear(
        input: FloatTensor<Self>,
        weight: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        factors: FloatTensor<Self>,
        residual: FloatTensor<Self>,
        params: linear::Params,
    ) -> FloatTensor<Self> {
        let tensors = dense([input, weight, bias, factors, residual]);
        let [input, weight, tail @ ..] = tensors.each_ref().map(floats);
        flat(linear::linear(input, weight, tail, params))
    }

    fn norm(
        input: FloatTensor<Self>,
        gain: FloatTensor<Self>,
        shift: FloatTensor<Self>,
        modulation: FloatTensor<Self>,
        params: norm::Params,
    ) -> FloatTensor<Self> {
        let tensors = dense([input, gain, shift, modulation]);
        let [input, gain, shift, modulation] = tensors.each_ref().map(floats);
        flat(norm::norm(input, gain, shift, modulation, params))
    }

    fn rotate(
        input: FloatTensor<Self>,
        cosines: FloatTensor<Self>,
        sines: FloatTensor<Self>,
        params: rotate::Params,
    ) -> FloatTensor<Self> {
        let [input, cosines, sines] = &dense([input, cosines, sines]);
        flat(rotate::rotate(floats(input), floats(cosines), floats(sines), params))
    }

    fn attend(
        query: FloatTensor<Self>,
        key: FloatTensor<Self>,
        value: FloatTensor<Self>,
        lengths: IntTensor<Self>,
        params: attend::Params,
    ) -> FloatTensor<Self> {
        let [query, key, value, lengths] = &dense([query, key, value, lengths]);
        flat(attend::attend(floats(query), floats(key), floats(value), words(lengths), params))
    }
}

pub(super) fn dense<const N: usize>(tensors: [FloatTensor<Flex>; N]) -> [FloatTensor<Flex>; N] {
    tensors.map(|it| it.to_contiguous())
}

pub(super) fn floats(tensor: &FloatTensor<Flex>) -> &[f32] {
    tensor.as_slice().expect("it is dense, and the CPU's floats are f32")
}

fn words<T: Pod>(tensor: &IntTensor<Flex>) -> &[T] {
    cast_slice::<i32, T>(tensor.as_slice().expect("it is dense, and the CPU's integers are i32"))
}

pub(super) fn flat<E: Element>(values: Vec<E>) -> FloatTensor<Flex> {
    let shape = [values.len()];
    FloatTensor::<Flex>::from_data(TensorData::new(values, shape))
}
