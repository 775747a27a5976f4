//! The execution phase: episodes played ε-greedily, each under a preference of its own.

use anyhow::Result;
use burn::tensor::Device;
use forespeak_dialogue::Random;
use forespeak_nn::qnet::QNetwork;
use forespeak_nn::tensor;
use rand::RngExt;

use super::gpi::{dot, greedy};
use super::{Environment, Experience, Observation, Outcome, Settings};
use crate::{BadInput, workers};

const MOST_FALSE_STARTS: usize = 100;

pub(super) struct Actor<E: Environment> {
    pub(super) episode: E::Episode,
    pub(super) observation: Observation,
    pub(super) preference: Vec<f32>,
    /// An exploring action, and the steps for which it is yet to be repeated.
    pub(super) held: (usize, usize),
}

impl<E: Environment> Actor<E> {
    pub(super) fn new(environment: &E, settings: &Settings, random: &mut Random) -> Result<Self> {
        let mut start = |_| {
            environment.start(random).map(|(episode, observation)| Some((episode, observation?))).transpose()
        };
        let never =
            || BadInput("every conversation ends before our first move: look at the task's endings".into());
        let (episode, observation) = (0..MOST_FALSE_STARTS).find_map(&mut start).ok_or_else(never)??;
        Ok(Self {
            episode,
            observation,
            preference: settings.draw_preference(environment.objectives(), random),
            held: (0, 0),
        })
    }
}

/// One `[actions, objectives]` table for each of `actors`.
pub(super) fn tables<E: Environment>(
    network: &QNetwork,
    actors: &[Actor<E>],
    device: &Device,
) -> Vec<Vec<f32>> {
    let (rows, first) = (actors.len(), &actors[0]);
    let states = actors.iter().flat_map(|it| it.observation.state.iter().copied());
    let preferences = actors.iter().flat_map(|it| it.preference.iter().copied());
    let q = network.forward(
        tensor(states, [rows, first.observation.state.len()], device),
        tensor(preferences, [rows, 1, first.preference.len()], device),
    );
    let q = q.into_data().try_into_vec::<f32>().expect("Q is f32");
    q.chunks_exact(q.len() / rows).map(Vec::from).collect()
}

/// Episodes that advance together, so that one pass of the network serves them all.
pub(super) struct Actors<'a, E: Environment> {
    environment: &'a E,
    settings: &'a Settings,
    actors: Vec<Actor<E>>,
    random: Random,
    /// The weighted return, and the episodes, since [`Self::mean_return`] was last asked.
    recent: (f64, usize),
    pub(super) finished: usize,
}

impl<'a, E: Environment> Actors<'a, E> {
    pub(super) fn new(environment: &'a E, settings: &'a Settings, mut random: Random) -> Result<Self> {
        let count = environment.concurrency().unwrap_or(settings.batch.div_ceil(2));
        let actors =
            (0..count).map(|_| Actor::new(environment, settings, &mut random)).collect::<Result<_>>()?;
        Ok(Self { environment, settings, actors, random, recent: (0.0, 0), finished: 0 })
    }

    /// Takes one step in every episode, and replaces those that end.
    pub(super) fn act(&mut self, network: &QNetwork, device: &Device) -> Result<Vec<Experience>> {
        let Self { environment, settings, actors, random, recent, finished } = self;
        // The last action of each is the one that is taken.
        let q = tables(network, actors, device);
        let choose = |(actor, q): (&mut Actor<E>, Vec<f32>)| {
            let open = &actor.observation.actions;
            let (best, _) = greedy(&q, &actor.preference, open);
            let mut actions: Vec<usize> =
                (1..settings.tried).map(|_| environment.explore(open, best, random)).collect();
            actor.held = match actor.held {
                (action, left @ 1..) if open.contains(&action) => (action, left - 1),
                _ if random.random_bool(settings.epsilon) => {
                    (environment.explore(open, best, random), random.random_range(0..settings.persistence))
                }
                _ => (best, 0),
            };
            actions.push(actor.held.0);
            actions
        };
        let chosen: Vec<Vec<usize>> = actors.iter_mut().zip(q).map(choose).collect();
        let step = |(actor, actions): (&mut Actor<E>, Vec<usize>)| {
            let try_out = |episode: &mut E::Episode, action| {
                environment.step(episode, action).map(|(reward, next)| Outcome { action, reward, next })
            };
            let (&taken, others) = actions.split_last().expect("an action is tried");
            let mut outcomes = others
                .iter()
                .map(|&it| try_out(&mut actor.episode.clone(), it))
                .collect::<Result<Vec<_>>>()?;
            outcomes.push(try_out(&mut actor.episode, taken)?);
            Ok(Experience { state: std::mem::take(&mut actor.observation.state), outcomes })
        };
        let experiences =
            workers::map(environment.concurrency().unwrap_or(1), actors.iter_mut().zip(chosen), step)?;
        for (actor, experience) in actors.iter_mut().zip(&experiences) {
            let taken = experience.outcomes.last().expect("an action was taken");
            recent.0 += f64::from(dot(&taken.reward, &actor.preference));
            match &taken.next {
                Some(next) => actor.observation = next.clone(),
                None => {
                    (*actor, *finished, recent.1) =
                        (Actor::new(*environment, settings, random)?, *finished + 1, recent.1 + 1)
                }
            }
        }
        Ok(experiences)
    }

    /// The mean weighted return since this last gave one, exploration included.
    pub(super) fn mean_return(&mut self) -> Option<f32> {
        (self.recent.1 > 0)
            .then(|| std::mem::take(&mut self.recent))
            .map(|(earned, episodes)| (earned / episodes as f64) as f32)
    }
}
