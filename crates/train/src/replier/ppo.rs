//! Proximal policy optimisation of a reply model (Schulman et al., 2017), a token an action.
//!
//! A reply's reward comes with its last token, and every token pays for its log-ratio to the
//! supervised model, which is Equation 11's KL penalty.

use anyhow::Result;
use burn::module::Module;
use burn::nn::{Initializer, Linear, LinearConfig};
use burn::tensor::Tensor;
use forespeak_dialogue::{Random, random};
use forespeak_nn::language::LanguageModel;
use forespeak_nn::language::arrays::Arrays;
use forespeak_nn::language::generation::{Generator, Prompt};
use forespeak_nn::{read_back, tensor};
use pollster::block_on;
use rand::RngExt;

use super::adapted::Adapted;
use super::gae;
use super::packed::Packed;
use super::recipe::Ppo;
use crate::learner::{Course, Curve, Learner, Slope};
use crate::tuned::Tuned;
use crate::workers;

/// The value loss's weight beside the policy's.
const VALUE_WEIGHT: f32 = 0.5;

type Reward<'a> = Box<dyn Fn(&[i32]) -> f32 + 'a>;

/// A prompt, and what each reply to it earns.
pub(super) struct Trial<'a> {
    pub(super) prompt: Vec<i32>,
    pub(super) reward: Reward<'a>,
}

/// Where trials come from, and how replies to them end.
pub(super) struct World<'a> {
    /// Trials that share most of their prompts.
    pub(super) trials: &'a (dyn Fn(&mut Random) -> Result<Vec<Trial<'a>>> + Sync),
    pub(super) banned: &'a [i32],
    pub(super) stops: &'a [i32],
    pub(super) most_tokens: usize,
}

#[derive(Module, Debug)]
struct Agent {
    adapter: Tuned,
    value_head: Linear,
}

/// What the policy did, a token at a time.
pub(super) struct Experience {
    pub(super) log_probs: Vec<f32>,
    pub(super) advantages: Vec<f32>,
    pub(super) returns: Vec<f32>,
}

impl Experience {
    /// `replies` has each one's length and reward; the other lists have an entry for each token.
    pub(super) fn new(
        replies: &[(usize, f32)],
        [log_probs, reference, values]: [Vec<f32>; 3],
        ppo: &Ppo,
    ) -> Self {
        let mut advantages = Vec::new();
        for &(length, reward) in replies {
            let span = advantages.len()..advantages.len() + length;
            let mut rewards: Vec<f32> =
                span.clone().map(|at| ppo.kl * (reference[at] - log_probs[at])).collect();
            rewards[length - 1] += reward;
            advantages.extend(gae::advantages(&rewards, &values[span], ppo.gamma, ppo.lambda));
        }
        let returns = advantages.iter().zip(values).map(|(advantage, value)| advantage + value).collect();
        Self { log_probs, advantages, returns }
    }

    /// The sums over its tokens of `-min(ratio A, clip(ratio) A)` and of `(V - return)^2`.
    pub(super) fn losses(&self, log_probs: Tensor<1>, values: Tensor<1>, clip: f32) -> [Tensor<1>; 2] {
        let [old, advantages, returns] = [&self.log_probs, &self.advantages, &self.returns]
            .map(|it| -> Tensor<1> { tensor(it.clone(), [it.len()], &values.device()) });
        let ratio = (log_probs - old).exp();
        let clipped = ratio.clone().clamp(1.0 - clip, 1.0 + clip) * advantages.clone();
        [-(ratio * advantages).min_pair(clipped).sum(), (values - returns).square().sum()]
    }
}

/// Replies to the trials of one dialogue.
struct Rollout {
    packed: Packed,
    replies: Vec<(usize, f32)>,
    reference: Vec<f32>,
    mean_reward: f32,
    /// Noted in the first epoch, whose pass is still that of the policy that replied.
    experience: Option<Experience>,
}

fn host(values: Tensor<1>) -> Result<Vec<f32>> {
    Ok(block_on(read_back(values))?)
}

impl World<'_> {
    fn roll_out(
        &self,
        [model, reference]: [&LanguageModel; 2],
        samples: usize,
        random: &mut Random,
    ) -> Result<Rollout> {
        let trials = (self.trials)(random)?;
        let prompts = trials.iter().flat_map(|it| std::iter::repeat_n(&it.prompt, samples));
        let prompts: Vec<Prompt> =
            prompts.map(|tokens| Prompt { tokens, stream: random.random(), temperature: 1.0 }).collect();
        let Self { banned, stops, most_tokens, .. } = *self;
        let written =
            block_on(Generator { model, banned, stops, most_tokens, top_p: 1.0 }.generate(&prompts))?;
        let (mut packed, mut replies, mut total) = (Packed::default(), Vec::new(), 0.0);
        for (trial, written) in trials.iter().zip(written.chunks(samples)) {
            let rewards: Vec<f32> = written.iter().map(|it| (trial.reward)(it)).collect();
            let sum: f32 = rewards.iter().sum();
            total += sum;
            // How much a turn can earn varies far more than how well it is answered, and a short run
            // cannot teach a value head that. The other replies' mean takes it out, with no bias.
            for (reply, reward) in written.iter().zip(rewards) {
                packed.push(&trial.prompt, reply);
                replies.push((reply.len(), reward - (sum - reward) / (samples - 1) as f32));
            }
        }
        let reference = host(packed.read(reference).0)?;
        Ok(Rollout {
            mean_reward: total / replies.len() as f32,
            packed,
            replies,
            reference,
            experience: None,
        })
    }
}

impl Agent {
    /// The slope of a roll-out's share of the loss on `replies` replies.
    fn slope(&self, adapted: &Adapted, rollout: &mut Rollout, replies: usize, ppo: &Ppo) -> Result<Slope> {
        let mut value_head = self.value_head.clone();
        value_head.weight = value_head.weight.map(|it| it.detach().require_grad());
        let agent = Self { adapter: self.adapter.apart(), value_head };
        let (log_probs, states) = rollout.packed.read(&adapted.learning(&agent.adapter)?);
        // The head reads the states and does not move them. Scaled so, it learns at the adapter's rate.
        let (width, states) = (states.dims()[1], states.detach());
        let values = agent.value_head.forward(states / (width as f32).sqrt()).flatten(0, 1);
        let experience = match rollout.experience.take() {
            Some(noted) => noted,
            None => {
                let seen = [host(log_probs.clone())?, rollout.reference.clone(), host(values.clone())?];
                Experience::new(&rollout.replies, seen, ppo)
            }
        };
        let [policy, value] = rollout.experience.insert(experience).losses(log_probs, values, ppo.clip);
        Ok(Slope::new((policy + value * VALUE_WEIGHT) / replies as f32, &agent))
    }
}

/// The tuned part of the adapter, and the mean reward along the way. The course has a step for each update.
pub(super) fn train(
    adapted: &Adapted,
    world: &World,
    ppo: &Ppo,
    seed: u64,
    course: Course,
) -> Result<(Arrays, Curve)> {
    let adapter = Tuned::plain(&adapted.start);
    let reference = adapted.fixed(&adapter)?;
    let head = LinearConfig::new(reference.width(), 1).with_bias(false).with_initializer(Initializer::Zeros);
    let mut learner = Learner::resume(Agent { adapter, value_head: head.init(&adapted.device) }, course)?;
    while !learner.is_done() {
        let (round, policy) = ((learner.step / ppo.epochs) as u64, adapted.fixed(&learner.model.adapter)?);
        let mut rollouts = workers::map(adapted.threads, 0..ppo.batch as u64, |part| {
            world.roll_out([&policy, &reference], ppo.samples, &mut random(&[seed, round, part]))
        })?;
        drop(policy);
        let replies = rollouts.iter().map(|it| it.replies.len()).sum();
        let reward = rollouts.iter().map(|it| it.mean_reward).sum::<f32>() / ppo.batch as f32;
        learner.note(|| Some(reward));
        for _ in learner.step % ppo.epochs..ppo.epochs {
            let agent = learner.model.clone();
            let slopes = workers::map(adapted.threads, rollouts.iter_mut(), |it| {
                agent.slope(adapted, it, replies, ppo)
            })?;
            let drift = |it: &Rollout| {
                let taken = it.experience.iter().flat_map(|it| &it.log_probs);
                taken.sum::<f32>() - it.reference.iter().sum::<f32>()
            };
            let drift = rollouts.iter().map(drift).sum::<f32>() / replies as f32;
            learner.descend_by(slopes, || format!("reward {reward:.3} KL {drift:.2}"))?;
        }
    }
    Ok((adapted.read(&learner.model.adapter)?, learner.curve))
}
