//! PADPP's Algorithm 1: double DQN for a vector-valued Q(s, a, w), with knowledge reuse.
//!
//! It knows nothing of dialogue: any [`Environment`] with vector rewards will do.

mod execution;
mod gpi;
mod loss;
mod reinforce;
mod settings;
mod supervised;

use std::collections::VecDeque;

use anyhow::Result;
use burn::module::Module;
use burn::tensor::Device;
use forespeak_dialogue::{Random, random};
use forespeak_nn::qnet::QNetwork;
use rand::RngExt;

use crate::learner::Learner;
pub use crate::learner::{Course, Curve};
use execution::Actors;
pub use settings::{Algorithm, Settings, Teacher};
pub use supervised::{Demonstration, imitate};

/// States in the replay buffer.
const BUFFER: usize = 50_000;
/// Past preferences in the memory W.
const MEMORY: usize = 512;
/// Batches' worth of experience gathered before the first update, and again on resuming.
const HEAD_START: usize = 100;
/// The share of the updates over which a limited number of episodes is spread.
const PLAYING_SHARE: f32 = 0.8;

/// What the learner sees before it acts.
#[derive(Clone, Debug)]
pub struct Observation {
    /// The network's input.
    pub state: Vec<f32>,
    /// The actions that are open; never empty.
    pub actions: Vec<usize>,
}

/// A decision process with a reward for each objective.
pub trait Environment: Sync {
    /// An episode under way. A copy meets the same luck.
    type Episode: Clone + Send;

    /// The length of a reward.
    fn objectives(&self) -> usize;

    /// If steps are slow, the episodes to play at once, each on its own thread.
    fn concurrency(&self) -> Option<usize> {
        None
    }

    /// Starts an episode. It has no observation if it ends before our first move.
    fn start(&self, random: &mut Random) -> Result<(Self::Episode, Option<Observation>)>;

    /// Takes an action. Gives the reward and, unless the episode has ended, the next observation.
    fn step(&self, episode: &mut Self::Episode, action: usize) -> Result<(Vec<f32>, Option<Observation>)>;

    /// The action to take in place of the `greedy` one when exploring.
    fn explore(&self, open: &[usize], _greedy: usize, random: &mut Random) -> usize {
        open[random.random_range(0..open.len())]
    }
}

/// A state, and what came of each action that was tried from it.
struct Experience {
    state: Vec<f32>,
    outcomes: Vec<Outcome>,
}

struct Outcome {
    action: usize,
    reward: Vec<f32>,
    next: Option<Observation>,
}

/// Trains `network`, which is on the autodiff `device`.
pub fn train<E: Environment>(
    network: QNetwork,
    environment: &E,
    settings: &Settings,
    course: Course,
    device: &Device,
) -> Result<(QNetwork, Curve)> {
    let (steps, mut learner) = (course.steps, Learner::resume(network, course)?);
    match settings.algorithm {
        _ if learner.is_done() => {}
        Algorithm::Ppdpp => reinforce::train(&mut learner, environment, settings, steps, device)?,
        _ => learn_values(&mut learner, environment, settings, device)?,
    }
    Ok((learner.model, learner.curve))
}

fn learn_values<E: Environment>(
    learner: &mut Learner<QNetwork>,
    environment: &E,
    settings: &Settings,
    device: &Device,
) -> Result<()> {
    let [mut random, playing] = [0, 1].map(|stream| random(&[settings.seed, learner.step as u64, stream]));
    let (mut actors, plain) = (Actors::new(environment, settings, playing)?, device.clone().inner());
    let mut target = learner.model.valid();
    let (mut buffer, mut memory) = (VecDeque::new(), VecDeque::new());

    while !learner.is_done() {
        let online = learner.model.valid();
        // Where episodes are limited they are spread over the updates; otherwise each update has a step.
        let due = settings
            .episodes
            .map(|all| (all as f32 * (learner.progress() / PLAYING_SHARE + 0.05).min(1.0)).ceil() as usize);
        if due.map_or(buffer.len() < (HEAD_START * settings.batch).min(BUFFER), |due| actors.finished < due) {
            buffer.extend(actors.act(&online, &plain)?);
            continue;
        }

        let batch: Vec<&Experience> =
            (0..settings.batch).map(|_| &buffer[random.random_range(0..buffer.len())]).collect();
        let mut draw = |_| settings.draw_preference(environment.objectives(), &mut random);
        let preferences: Vec<Vec<f32>> = (0..settings.batch).map(&mut draw).collect();
        let fresh: Vec<Vec<f32>> = (0..settings.teachers).map(draw).collect();
        memory.push_back(preferences[0].clone());
        memory.drain(..memory.len().saturating_sub(MEMORY));
        let (past, alpha): (Vec<&[f32]>, _) = match (settings.algorithm, settings.teacher) {
            (Algorithm::Envelope, _) => (fresh.iter().map(Vec::as_slice).collect(), 1.0 - learner.progress()),
            (Algorithm::Padpp, Teacher::Gpi | Teacher::MinDistance) => (
                fresh.iter().map(|_| memory[random.random_range(0..memory.len())].as_slice()).collect(),
                settings.alpha,
            ),
            _ => (Vec::new(), 0.0),
        };

        learner.note(|| actors.mean_return());
        let update =
            loss::Update { batch: &batch, preferences: &preferences, past: &past, alpha, settings, device };
        let mut played = Ok(Vec::new());
        rayon::in_place_scope(|scope| {
            if due.is_none() {
                scope.spawn(|_| played = actors.act(&online, &plain));
            }
            learner.descend_noting(update.loss(&learner.model, &online, &target), || None)
        })?;
        buffer.extend(played?);
        buffer.drain(..buffer.len().saturating_sub(BUFFER));
        if learner.step.is_multiple_of(settings.target_period) {
            target = learner.model.valid();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
