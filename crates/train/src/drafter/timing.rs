//! Training steps for `forespeak bench`.

use anyhow::Result;
use burn::tensor::Device;
use forespeak::draft::Canvas;
use forespeak_dialogue::random;
use forespeak_nn::language::{Pretrained, Weights};

use super::Run;
use super::objective::Noised;
use crate::learner::{Course, Learner};
use crate::tuned::{Tuned, fresh_adapter};
use crate::workers;

const RANK: usize = 16;

/// A function that takes one step of training a rank-16 adapter on `canvases`, with half of each masked.
/// Their tokens are from `vocabulary`.
pub fn training_steps(
    model: Pretrained,
    (vocabulary, mask): (&[i32], i32),
    canvases: Vec<Vec<i32>>,
    device: &Device,
) -> Result<impl FnMut() -> Result<()> + use<>> {
    let (Pretrained { config, arrays, .. }, device) = (model, device.clone().autodiff());
    let canvas = |tokens| {
        let mut canvas = Canvas::default();
        canvas.tokens = tokens;
        canvas
    };
    let run = Run {
        start: Weights::new(fresh_adapter(&config, &arrays, RANK, &mut random(&[])), &device)?,
        frozen: Weights::new(arrays, &device)?,
        config,
        vocabulary: vocabulary.into(),
        mask,
        threads: workers::on(&device),
        canvases: canvases.into_iter().map(canvas).collect(),
        validation: Vec::new(),
    };
    let (folder, is_timed) = (tempfile::tempdir()?, run.model(run.start.parts().cloned())?.is_timed());
    let checkpoint = folder.path().join("bench.safetensors");
    let course = Course { name: "bench", steps: 1_000_000, learning_rate: 1e-4, checkpoint };
    let mut learner = Learner::resume(Tuned::plain(&run.start), course)?;
    Ok(move || {
        let (_kept, mut random) = (&folder, random(&[]));
        let mut noised =
            |it| Noised::new(it, (0..run.canvases[0].tokens.len()).collect(), 0.5, is_timed, &mut random);
        let shares = run.canvases.chunks(run.canvases.len().div_ceil(run.threads));
        let batches: Vec<Vec<Noised>> = shares.map(|share| share.iter().map(&mut noised).collect()).collect();
        let tokens = batches.iter().flatten().map(|it| it.maskable).sum();
        learner.descend_by(run.slopes(&learner.model, &batches, tokens), String::new)
    })
}
