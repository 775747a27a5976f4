//! Every learner, on a problem whose optimum is known.

use forespeak_nn::qnet::QNetworkConfig;
use forespeak_nn::tensor;

use super::*;

/// Take 1 of the first objective now, or wait and then choose 1 of the second or 0.7 of both.
struct Fork;

impl Environment for Fork {
    type Episode = ();

    fn objectives(&self) -> usize {
        2
    }

    fn start(&self, _: &mut Random) -> Result<((), Option<Observation>)> {
        Ok(((), Some(Observation { state: vec![1.0, 0.0], actions: vec![0, 1] })))
    }

    fn step(&self, (): &mut (), action: usize) -> Result<(Vec<f32>, Option<Observation>)> {
        let waited = Observation { state: vec![0.0, 1.0], actions: vec![2, 3] };
        Ok(([[1.0, 0.0], [0.0, 0.0], [0.0, 1.0], [0.7, 0.7]][action].into(), (action == 1).then_some(waited)))
    }
}

/// The learned Q of a state, by preference.
fn learn(settings: Settings, steps: usize) -> impl Fn([f32; 2], [f32; 2]) -> Vec<f32> {
    let (device, folder) = (Device::flex().autodiff(), tempfile::tempdir().unwrap());
    let network = crate::policy::fresh(
        QNetworkConfig { features: 2, actions: 4, objectives: 2, hidden: 48 },
        1,
        &device,
    )
    .unwrap();
    let settings =
        Settings { batch: 64, sparsity: 0.3, epsilon: 0.5, gamma: 0.9, target_period: 20, ..settings };
    let course = Course { name: "fork", steps, learning_rate: 5e-3, checkpoint: folder.path().join("fork") };
    let (network, _) = train(network, &Fork, &settings, course, &device).unwrap();
    move |state, w| {
        network
            .forward(tensor(state, [1, 2], &device), tensor(w, [1, 1, 2], &device))
            .into_data()
            .iter()
            .collect()
    }
}

#[test]
fn one_network_learns_the_values_of_every_preference() {
    let q = learn(Settings::default(), 1500);
    for (w, optimum) in [([0.0, 1.0], [0.0, 0.9]), ([0.6, 0.4], [0.63, 0.63]), ([1.0, 0.0], [0.63, 0.63])] {
        let found = &q([1.0, 0.0], w)[2..4];
        assert!(
            found.iter().zip(optimum).all(|(found, optimum)| (found - optimum).abs() < 0.07),
            "{w:?}: {found:?}"
        );
    }
}

#[test]
fn every_teacher_and_baseline_finds_the_best_path() {
    let base = Settings::default;
    let one = |algorithm, w: [f32; 2]| Settings { algorithm, preference: Some(w.into()), ..base() };
    let variants = [
        Settings { teacher: Teacher::MinDistance, ..base() },
        Settings { teacher: Teacher::None, ..base() },
        Settings { algorithm: Algorithm::Envelope, ..base() },
        Settings { episodes: Some(300), ..base() },
        one(Algorithm::Ddqn, [0.5, 0.5]),
        one(Algorithm::Ppdpp, [0.0, 1.0]),
    ];
    for settings in variants {
        let q = learn(settings.clone(), 300);
        for (w, path) in [([0.0, 1.0], [1, 2]), ([0.5, 0.5], [1, 3]), ([1.0, 0.0], [0, 3])] {
            let taken = [([1.0, 0.0], [0, 1]), ([0.0, 1.0], [2, 3])]
                .map(|(state, open)| gpi::greedy(&q(state, w), &w, &open).0);
            assert!(
                taken == path || settings.preference.as_ref().is_some_and(|own| *own != w),
                "{w:?} {settings:?}"
            );
        }
    }
}
