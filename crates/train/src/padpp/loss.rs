//! PADPP's loss.
//!
//! ```text
//! y_self = w·r + γ w·Q(s', argmax_a w·Q(s', a, w; θ), w; θ⁻)     l_self = (y_self − w·Q(s, a, w; θ))²    (1)
//! y_know =   r + γ   Q(s', π_teacher, w_teacher; θ⁻)             l_know = ‖y_know − Q(s, a, w; θ)‖²      (2)
//! l = α l_know + (1 − α) l_self
//! ```
//!
//! Where several actions were tried from a state, the same loss is added again, with the weight
//! `contrast`, on each error less the mean error of that state. The luck that they shared cancels
//! there, so small differences between actions are learned from far less data. The true Q is the
//! fixed point either way.
//!
//! With no teacher, and for DDQN, α is 0. Envelope's teachers are fresh preferences, its scalar target
//! is w·y_know, and its α falls from 1 to 0.

use burn::tensor::{Device, Tensor};
use forespeak_nn::qnet::QNetwork;
use forespeak_nn::tensor;

use super::gpi::{dot, greedy, nearest, teacher};
use super::{Algorithm, Experience, Observation, Settings, Teacher};

pub(super) struct Update<'a> {
    pub(super) batch: &'a [&'a Experience],
    /// The preference w of each experience.
    pub(super) preferences: &'a [Vec<f32>],
    /// The sample of W.
    pub(super) past: &'a [&'a [f32]],
    pub(super) alpha: f32,
    pub(super) settings: &'a Settings,
    pub(super) device: &'a Device,
}

impl Update<'_> {
    /// `online` is `network` without gradients.
    pub(super) fn loss(&self, network: &QNetwork, online: &QNetwork, target: &QNetwork) -> Tensor<1> {
        let Self { batch, preferences, alpha, settings, device, .. } = *self;
        let (rows, tried, objectives) = (batch.len(), settings.tried, preferences[0].len());
        let (y_self, y_know) = self.targets(online, target);

        let states = tensor(
            batch.iter().flat_map(|it| it.state.iter().copied()),
            [rows, batch[0].state.len()],
            device,
        );
        let w: Tensor<3> = tensor(preferences.concat(), [rows, 1, objectives], device);
        let taken = batch
            .iter()
            .flat_map(|it| &it.outcomes)
            .flat_map(|it| std::iter::repeat_n(it.action as i32, objectives));
        let taken = tensor(taken, [rows, 1, tried, objectives], device);
        let q = network.forward(states, w.clone()).gather(2, taken).reshape([rows, tried, objectives]);

        let squared = |error: Tensor<3>| {
            let contrast = error.clone() - error.clone().mean_dim(1);
            (error.square() + contrast.square() * settings.contrast).sum_dim(2).mean()
        };
        let l_self = squared((q.clone() * w).sum_dim(2) - tensor(y_self, [rows, tried, 1], device));
        let l_know = squared(q - tensor(y_know, [rows, tried, objectives], device));
        l_know * alpha + l_self * (1.0 - alpha)
    }

    fn targets(&self, online: &QNetwork, target: &QNetwork) -> (Vec<f32>, Vec<f32>) {
        let outcomes = || {
            let rows = self.batch.iter().zip(self.preferences);
            rows.flat_map(|(experience, w)| {
                experience.outcomes.iter().map(move |outcome| (outcome, w.as_slice()))
            })
        };
        let going_on: Vec<_> =
            outcomes().filter_map(|(outcome, w)| Some((outcome.next.as_ref()?, w))).collect();
        let mut futures = self.futures(&going_on, online, target).into_iter();
        let (mut y_self, mut y_know) = (Vec::new(), Vec::new());
        for (outcome, w) in outcomes() {
            let future = outcome.next.as_ref().and_then(|_| futures.next());
            let (own, taught) = future.unwrap_or_else(|| (0.0, vec![0.0; w.len()]));
            let own = if self.settings.algorithm == Algorithm::Envelope { dot(&taught, w) } else { own };
            y_self.push(dot(&outcome.reward, w) + self.settings.gamma * own);
            y_know.extend(outcome.reward.iter().zip(taught).map(|(r, q)| r + self.settings.gamma * q));
        }
        (y_self, y_know)
    }

    /// For each (s', w): the scalar value of w's own action, and the vector value of the teacher's.
    fn futures(
        &self,
        next: &[(&Observation, &[f32])],
        online: &QNetwork,
        target: &QNetwork,
    ) -> Vec<(f32, Vec<f32>)> {
        let Some(&(first, w)) = next.first() else { return Vec::new() };
        let (device, objectives) = (self.device.clone().inner(), w.len());
        let states: Tensor<2> = tensor(
            next.iter().flat_map(|(it, _)| it.state.iter().copied()),
            [next.len(), first.state.len()],
            &device,
        );
        let evaluate = |network: &QNetwork, w: Vec<&[f32]>| {
            let shape = [next.len(), w.len() / next.len(), objectives];
            let q = network.forward(states.clone(), tensor(w.concat(), shape, &device));
            let table = q.dims()[2] * objectives;
            (q.into_data().try_into_vec::<f32>().expect("Q is f32"), table)
        };

        // The online network chooses. w has just joined W, so it is GPI's first candidate.
        let by_distance =
            self.settings.teacher == Teacher::MinDistance && self.settings.algorithm == Algorithm::Padpp;
        let candidates = |w| {
            let others = if by_distance { &[] } else { self.past };
            [w].into_iter()
                .chain(others.iter().copied())
                .chain(by_distance.then(|| nearest(self.past, w)).flatten())
        };
        let (q, table) = evaluate(online, next.iter().flat_map(|&(_, w)| candidates(w)).collect());
        let (count, mut chosen) = (candidates(w).count(), Vec::new());
        let skipped = if by_distance { count - 1 } else { 0 };
        for (&(observation, w), q) in next.iter().zip(q.chunks_exact(table * count)) {
            let (place, taught) = teacher(q.chunks_exact(table).skip(skipped), w, &observation.actions);
            let w_teacher = candidates(w).nth(skipped + place).expect("the teacher is a candidate");
            chosen.push(([w, w_teacher], greedy(q, w, &observation.actions).0, taught));
        }

        // The target network values.
        let valued = count.min(2);
        let (q, _) = evaluate(
            target,
            chosen.iter().flat_map(|(pair, ..)| pair.iter().copied().take(valued)).collect(),
        );
        let futures = chosen.iter().zip(q.chunks_exact(valued * table)).map(|(&([w, _], own, taught), q)| {
            (
                dot(&q[own * objectives..], w),
                q[(valued - 1) * table + taught * objectives..][..objectives].to_vec(),
            )
        });
        futures.collect()
    }
}
