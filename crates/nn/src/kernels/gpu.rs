//! Launches the WGSL kernels on burn's own buffers.

use burn::backend::DType;
use burn::backend::tensor::{FloatTensor, IntTensor};
use burn::tensor::Shape;
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_wgpu::{CubeBackend, CubeDim, KernelSource, SourceKernel, SourceTemplate, into_contiguous};
use bytemuck::bytes_of;
use cubecl::{CubeCount, prelude::KernelId, server::KernelArguments};
use forespeak_shaders::{WORKGROUP_SIZE, attend, linear, norm, rotate, sample, unmask};

use super::Kernels;

/// WebGPU's default limit on workgroups along one axis of a dispatch.
const MAX_WORKGROUPS: u32 = 65_535;
const WORDS_IN_A_DRAW: u32 = (size_of::<sample::Draw>() / size_of::<i32>()) as u32;

impl Kernels for CubeBackend {
    fn sample(
        logits: FloatTensor<Self>,
        allowed: IntTensor<Self>,
        slots: IntTensor<Self>,
        params: sample::Params,
    ) -> IntTensor<Self> {
        let kernel = Wgsl::new("sample", sample::WGSL, DType::I32);
        let words = params.rows * params.draws * WORDS_IN_A_DRAW;
        kernel.launch(params.rows, [logits, allowed, slots], words, bytes_of(&params))
    }

    fn unmask(
        canvas: IntTensor<Self>,
        offers: IntTensor<Self>,
        slots: IntTensor<Self>,
        draws: IntTensor<Self>,
        tokens: IntTensor<Self>,
        params: unmask::Params,
    ) -> IntTensor<Self> {
        let kernel = Wgsl::new("unmask", unmask::WGSL, DType::I32);
        let words = params.canvases * params.length;
        kernel.launch(params.canvases, [canvas, offers, slots, draws, tokens], words, bytes_of(&params))
    }

    fn linear(
        input: FloatTensor<Self>,
        weight: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        factors: FloatTensor<Self>,
        residual: FloatTensor<Self>,
        params: linear::Params,
    ) -> FloatTensor<Self> {
        let tiles = params.rows.div_ceil(linear::TILE) * params.outputs.div_ceil(linear::TILE);
        let (kernel, words) = (Wgsl::new("linear", linear::WGSL, DType::F32), params.rows * params.outputs);
        kernel.launch(tiles, [input, weight, bias, factors, residual], words, bytes_of(&params))
    }

    fn norm(
        input: FloatTensor<Self>,
        gain: FloatTensor<Self>,
        shift: FloatTensor<Self>,
        modulation: FloatTensor<Self>,
        params: norm::Params,
    ) -> FloatTensor<Self> {
        let (kernel, words) = (Wgsl::new("norm", norm::WGSL, DType::F32), params.rows * params.width);
        kernel.launch(params.rows, [input, gain, shift, modulation], words, bytes_of(&params))
    }

    fn rotate(
        input: FloatTensor<Self>,
        cosines: FloatTensor<Self>,
        sines: FloatTensor<Self>,
        params: rotate::Params,
    ) -> FloatTensor<Self> {
        let (kernel, words) = (Wgsl::new("rotate", rotate::WGSL, DType::F32), params.rows * params.width);
        kernel.launch(words.div_ceil(WORKGROUP_SIZE), [input, cosines, sines], words, bytes_of(&params))
    }

    fn attend(
        query: FloatTensor<Self>,
        key: FloatTensor<Self>,
        value: FloatTensor<Self>,
        lengths: IntTensor<Self>,
        params: attend::Params,
    ) -> FloatTensor<Self> {
        let kernel = Wgsl { size: params.head_width, ..Wgsl::new("attend", attend::WGSL, DType::F32) };
        let jobs = params.canvases * params.heads * params.queries;
        let (workgroups, words) = (jobs.div_ceil(WORKGROUP_SIZE), jobs * params.head_width);
        kernel.launch(workgroups, [query, key, value, lengths], words, bytes_of(&params))
    }
}

/// A kernel whose bindings are its inputs, one output and its parameters, in that order.
struct Wgsl {
    name: &'static str,
    source: &'static str,
    output: DType,
    /// What stands for `{{size}}` in the source.
    size: u32,
}

impl Wgsl {
    fn new(name: &'static str, source: &'static str, output: DType) -> Self {
        Self { name, source, output, size: 0 }
    }

    fn launch<const N: usize>(
        self,
        workgroups: u32,
        inputs: [IntTensor<CubeBackend>; N],
        output_words: u32,
        params: &[u8],
    ) -> IntTensor<CubeBackend> {
        let inputs = inputs.map(into_contiguous);
        let (client, device) = (inputs[0].client.clone(), inputs[0].device.clone());
        let shape = Shape::new([output_words as usize]);
        let output = empty_device_contiguous_dtype(client.clone(), device, shape, self.output);
        let tensors = inputs.iter().chain([&output]).map(|tensor| tensor.handle.clone());
        let buffers = tensors.chain([client.create_from_slice(params)]).map(|handle| handle.binding());
        client.launch(
            Box::new(SourceKernel::new(self, CubeDim::new_1d(WORKGROUP_SIZE))),
            CubeCount::Static(workgroups.min(MAX_WORKGROUPS), workgroups.div_ceil(MAX_WORKGROUPS), 1),
            KernelArguments::new().with_buffers(buffers.collect()),
        );
        output
    }
}

impl KernelSource for Wgsl {
    fn source(&self) -> SourceTemplate {
        SourceTemplate::new(self.source).register("size", self.size.to_string())
    }

    fn id(&self) -> KernelId {
        KernelId::new::<Self>().info((self.name, self.size))
    }

    fn lang(&self) -> &'static str {
        "wgsl"
    }
}
