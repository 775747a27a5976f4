//! A network under training: its optimiser, its schedule and its checkpoints.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use burn::module::Module;
use burn::optim::grad_clipping::GradientClippingConfig;
use burn::optim::{AdamWConfig, GradientsAccumulator, GradientsParams, ModuleOptimizer};
use burn::store::ModuleRecord;
use burn::tensor::{Bytes, Tensor};

use crate::checkpoint::Checkpoint;
use crate::print_status;
use crate::progress::Progress;

const CHECKPOINT_PERIOD: Duration = Duration::from_secs(10);
/// A checkpoint that is slow to write waits this many times as long as it took.
const WORK_PER_SAVE: u32 = 20;
/// The share of the steps over which the learning rate rises.
const WARM_UP: f64 = 0.02;

/// The points of a learning curve.
const CURVE_POINTS: usize = 50;

/// The mean return of the episodes that were played, by step.
pub type Curve = Vec<(usize, f32)>;

/// What a [`Learner`] is to do.
#[derive(Clone, Debug)]
pub struct Course {
    /// Shown beside the progress.
    pub name: &'static str,
    /// Gradient steps in all.
    pub steps: usize,
    /// The peak of a schedule that warms up and then falls in a line to zero.
    pub learning_rate: f64,
    /// Where the checkpoint is kept. If it exists, training goes on from it.
    pub checkpoint: PathBuf,
}

/// A loss and its gradients.
pub(crate) struct Slope {
    loss: f32,
    gradients: GradientsParams,
}

impl Slope {
    pub(crate) fn new(loss: Tensor<1>, model: &impl Module) -> Self {
        let gradients = GradientsParams::from_grads(loss.backward(), model);
        Self { loss: loss.into_scalar(), gradients }
    }
}

/// See the [module](self).
pub(crate) struct Learner<M> {
    /// The network.
    pub(crate) model: M,
    /// Steps taken.
    pub(crate) step: usize,
    pub(crate) curve: Curve,
    course: Course,
    optimizer: ModuleOptimizer,
    progress: Progress,
    mean_loss: Option<f32>,
    next_save: Instant,
}

impl<M: Module> Learner<M> {
    /// Starts from `model`, or from the course's checkpoint if there is one.
    pub(crate) fn resume(mut model: M, course: Course) -> Result<Self> {
        let clipping = Some(GradientClippingConfig::Norm(1.0));
        let mut optimizer =
            AdamWConfig::new().with_weight_decay(0.01).with_epsilon(1e-8).with_grad_clipping(clipping).init();
        let (mut step, mut curve) = (0, Curve::new());
        if course.checkpoint.exists() {
            let load = || -> Result<_> {
                let mut checkpoint = Checkpoint::read(&course.checkpoint)?;
                let record = ModuleRecord::from_bytes(Bytes::from_bytes_vec(checkpoint.take("model")?))?;
                let optimizer = optimizer.from_bytes(Bytes::from_bytes_vec(checkpoint.take("optimizer")?))?;
                let curve =
                    checkpoint.take("curve").map_or(Ok(Curve::new()), |it| serde_json::from_slice(&it))?;
                Ok((model.try_load_record(record)?, optimizer, checkpoint.step, curve))
            };
            (model, optimizer, step, curve) =
                load().with_context(|| format!("cannot resume from {}", course.checkpoint.display()))?;
            print_status!("{} resumes at step {step} of {}", course.name, course.steps);
        }
        let progress = Progress::new(course.name, step, course.steps);
        Ok(Self {
            model,
            step,
            curve,
            course,
            optimizer,
            progress,
            mean_loss: None,
            next_save: Instant::now() + CHECKPOINT_PERIOD,
        })
    }

    /// Whether every step has been taken.
    pub(crate) fn is_done(&self) -> bool {
        self.step >= self.course.steps
    }

    /// Takes one step down the gradient of `loss`. `note` is shown beside the progress.
    pub(crate) fn descend(&mut self, loss: Tensor<1>, note: impl FnOnce() -> String) -> Result<()> {
        self.descend_by([Slope::new(loss, &self.model)], note)
    }

    /// As [`Self::descend`]. Now and then `mean_return` is asked for a point of the curve.
    pub(crate) fn descend_noting(
        &mut self,
        loss: Tensor<1>,
        mean_return: impl FnOnce() -> Option<f32>,
    ) -> Result<()> {
        self.note(mean_return);
        let latest = self.curve.last().copied();
        self.descend(loss, || latest.map(|(_, it)| format!("return {it:.3}")).unwrap_or_default())
    }

    /// Adds a point to the curve, if one is due.
    pub(crate) fn note(&mut self, mean_return: impl FnOnce() -> Option<f32>) {
        let next = self.curve.last().map_or(0, |(step, _)| step + self.course.steps.div_ceil(CURVE_POINTS));
        self.curve.extend((self.step >= next).then(mean_return).flatten().map(|it| (self.step, it)));
    }

    /// The share of the steps that have been taken.
    pub(crate) fn progress(&self) -> f32 {
        self.step as f32 / self.course.steps as f32
    }

    /// Takes one step down the sum of `slopes`.
    pub(crate) fn descend_by(
        &mut self,
        slopes: impl IntoIterator<Item = Slope>,
        note: impl FnOnce() -> String,
    ) -> Result<()> {
        let (mut accumulator, mut value) = (GradientsAccumulator::new(), 0.0);
        for slope in slopes {
            accumulator.accumulate(&self.model, slope.gradients);
            value += slope.loss;
        }
        ensure!(
            value.is_finite(),
            "{} diverged at step {}: lower its learning_rate",
            self.course.name,
            self.step
        );
        let done = (self.step as f64 + 0.5) / self.course.steps as f64;
        let learning_rate = self.course.learning_rate * (done / WARM_UP).min(1.0 - done);
        self.model = self.optimizer.step(learning_rate, self.model.clone(), accumulator.grads());
        self.step += 1;

        let mean_loss =
            *self.mean_loss.insert(self.mean_loss.map_or(value, |mean| 0.99 * mean + 0.01 * value));
        self.progress.advance(|| format!("loss {mean_loss:.4} {}", note()));
        if self.is_done() || self.step == 1 || Instant::now() > self.next_save {
            self.save()?;
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        let started = Instant::now();
        let blobs = [
            ("model", self.model.clone().into_record().into_bytes()?),
            ("optimizer", self.optimizer.into_bytes()?),
        ];
        let curve = ("curve".to_owned(), serde_json::to_vec(&self.curve)?);
        let blobs =
            blobs.map(|(name, bytes)| (name.to_owned(), bytes.to_vec())).into_iter().chain([curve]).collect();
        Checkpoint { step: self.step, blobs }.write(&self.course.checkpoint)?;
        self.next_save = Instant::now() + CHECKPOINT_PERIOD.max(started.elapsed() * WORK_PER_SAVE);
        Ok(())
    }
}
