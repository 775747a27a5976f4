//! Runs PADPP's learner on a deterministic multi-objective problem that is given as a table, and
//! prints the return of its greedy policy under each preference. `benches/morl.py` writes the table.
//!
//! ```sh
//! cargo run --release --workspace --example tabular -- TABLE.json STEPS SEED
//! ```

use std::time::Instant;

use anyhow::{Result, bail};
use burn::module::Module;
use burn::tensor::Device;
use forespeak::decide::{Critic, Notes, dot};
use forespeak_dialogue::Random;
use forespeak_nn::qnet::QNetworkConfig;
use forespeak_train::padpp::{self, Course, Environment, Observation, Settings};
use serde::Deserialize;

#[derive(Deserialize)]
struct Table {
    /// What is seen in each state. Episodes start in the first.
    observations: Vec<Vec<f32>>,
    /// By state and action: the reward, and the next state unless the episode ends.
    transitions: Vec<Vec<(Vec<f32>, Option<usize>)>>,
    horizon: usize,
    gamma: f32,
    preferences: Vec<Vec<f32>>,
    persistence: usize,
    learning_rate: f64,
}

impl Table {
    fn observe(&self, state: usize) -> Observation {
        Observation {
            state: self.observations[state].clone(),
            actions: (0..self.transitions[state].len()).collect(),
        }
    }

    fn greedy_return(&self, critic: &Critic, w: &[f32]) -> Result<Vec<f32>> {
        let (mut state, mut total) = (0, vec![0.0; w.len()]);
        for step in 0..self.horizon {
            let q = pollster::block_on(critic.q(&[(&self.observations[state], w)]))?;
            let best = q
                .chunks_exact(w.len())
                .zip(&self.transitions[state])
                .max_by(|a, b| dot(a.0, w).total_cmp(&dot(b.0, w)));
            let Some((_, (reward, next))) = best else { break };
            total
                .iter_mut()
                .zip(reward)
                .for_each(|(sum, reward)| *sum += self.gamma.powi(step as i32) * reward);
            let Some(next) = next else { break };
            state = *next;
        }
        Ok(total)
    }
}

impl Environment for Table {
    /// The state. Exploration ends every episode in time.
    type Episode = usize;

    fn objectives(&self) -> usize {
        self.preferences[0].len()
    }

    fn start(&self, _: &mut Random) -> Result<(usize, Option<Observation>)> {
        Ok((0, Some(self.observe(0))))
    }

    fn step(&self, state: &mut usize, action: usize) -> Result<(Vec<f32>, Option<Observation>)> {
        let (reward, next) = self.transitions[*state][action].clone();
        *state = next.unwrap_or(0);
        Ok((reward, next.map(|it| self.observe(it))))
    }
}

fn main() -> Result<()> {
    let [_, table, steps, seed] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("give TABLE.json STEPS SEED")
    };
    let table: Table = serde_json::from_slice(&std::fs::read(table)?)?;
    let (started, device, folder) = (Instant::now(), Device::flex().autodiff(), tempfile::tempdir()?);
    // One action is tried from each state, since the peers cannot copy an episode.
    let settings = Settings {
        alpha: 0.1,
        epsilon: 0.3,
        persistence: table.persistence,
        teachers: 2,
        target_period: 30,
        gamma: table.gamma,
        seed: seed.parse()?,
        ..Settings::default()
    };
    let config = QNetworkConfig {
        features: table.observations[0].len(),
        actions: table.transitions[0].len(),
        objectives: table.objectives(),
        hidden: 96,
    };
    let course = Course {
        name: "tabular",
        steps: steps.parse()?,
        learning_rate: table.learning_rate,
        checkpoint: folder.path().join("tabular"),
    };
    device.seed(settings.seed);
    let (network, _) = padpp::train(config.init(&device), &table, &settings, course, &device)?;
    let seconds = started.elapsed().as_secs_f32();

    let critic = Critic::new(network.valid(), Notes::default(), None, &Device::flex());
    let returns =
        table.preferences.iter().map(|w| table.greedy_return(&critic, w)).collect::<Result<Vec<_>>>()?;
    println!("{}", serde_json::json!({ "seconds": seconds, "returns": returns }));
    Ok(())
}
