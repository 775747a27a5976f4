//! PPDPP's learner, as a baseline: REINFORCE for one preference, with standardised returns.
//!
//! ```text
//! l = − mean over steps of  (G_t − mean G) / std G · log π(a_t | s_t)
//! ```

use anyhow::Result;
use burn::module::Module;
use burn::tensor::Device;
use forespeak_dialogue::{Random, random};
use forespeak_nn::qnet::QNetwork;
use forespeak_nn::{softmax, tensor};
use rand::seq::IndexedRandom;

use super::execution::{Actor, tables};
use super::gpi::dot;
use super::supervised::{SHARPNESS, log_chances};
use super::{Demonstration, Environment, Settings};
use crate::learner::Learner;
use crate::workers;

/// About the turns in an episode, by which a batch of states becomes a batch of episodes.
const USUAL_TURNS: usize = 4;

pub(super) fn train<E: Environment>(
    learner: &mut Learner<QNetwork>,
    environment: &E,
    settings: &Settings,
    steps: usize,
    device: &Device,
) -> Result<()> {
    let episodes = settings.episodes.map_or(settings.batch / USUAL_TURNS, |all| all / steps.max(1)).max(1);
    while !learner.is_done() {
        let mut random = random(&[settings.seed, learner.step as u64]);
        let actors = (0..episodes)
            .map(|_| Actor::new(environment, settings, &mut random))
            .collect::<Result<Vec<_>>>()?;
        let preference = actors[0].preference.clone();
        let played = play(&learner.model.valid(), environment, actors, &device.clone().inner(), &mut random)?;
        let (mut taken, mut returns, mut earned) = (Vec::new(), Vec::new(), 0.0);
        for episode in &played {
            let mut future = 0.0;
            for (step, reward) in episode.iter().rev() {
                (future, earned) = (reward + settings.gamma * future, earned + reward);
                taken.push(step);
                returns.push(future);
            }
        }
        let mean = returns.iter().sum::<f32>() / returns.len() as f32;
        let spread =
            (returns.iter().map(|it| (it - mean).powi(2)).sum::<f32>() / returns.len() as f32).sqrt();
        let advantages =
            tensor(returns.iter().map(|it| (it - mean) / (spread + 1e-6)), [returns.len(), 1], device);
        let loss = -(log_chances(&learner.model, &taken, &preference, device) * advantages).mean();
        learner.descend_noting(loss, || Some(earned / episodes as f32))?;
    }
    Ok(())
}

/// Each episode's steps, drawn from the policy, with their weighted rewards.
fn play<E: Environment>(
    network: &QNetwork,
    environment: &E,
    mut actors: Vec<Actor<E>>,
    device: &Device,
    random: &mut Random,
) -> Result<Vec<Vec<(Demonstration, f32)>>> {
    let (mut played, mut numbers) = (vec![Vec::new(); actors.len()], (0..actors.len()).collect::<Vec<_>>());
    while !actors.is_empty() {
        let draw = |(actor, q): (&Actor<E>, Vec<f32>)| {
            let (open, w) = (&actor.observation.actions, &actor.preference);
            let chances =
                softmax(&open.iter().map(|it| SHARPNESS * dot(&q[it * w.len()..], w)).collect::<Vec<_>>());
            Ok(*open.iter().zip(chances).collect::<Vec<_>>().choose_weighted(random, |it| it.1)?.0)
        };
        let actions =
            actors.iter().zip(tables(network, &actors, device)).map(draw).collect::<Result<Vec<usize>>>()?;
        let step = |(actor, &action): (&mut Actor<E>, &usize)| environment.step(&mut actor.episode, action);
        let outcomes =
            workers::map(environment.concurrency().unwrap_or(1), actors.iter_mut().zip(&actions), step)?;
        let mut going_on = Vec::new();
        for (((number, actor), action), (reward, next)) in
            numbers.into_iter().zip(actors).zip(actions).zip(outcomes)
        {
            played[number].push((
                Demonstration { observation: actor.observation, action },
                dot(&reward, &actor.preference),
            ));
            going_on.extend(next.map(|observation| (number, Actor { observation, ..actor })));
        }
        (numbers, actors) = going_on.into_iter().unzip();
    }
    Ok(played)
}
