use std::collections::HashMap;
use std::path::{Path, PathBuf};

use burn::tensor::{Device, Tensor};
use forespeak_dialogue::random;
use forespeak_hub::Source;
use forespeak_nn::language::Weights;
use forespeak_nn::language::generation::{GREEDY, Generator, Prompt};
use forespeak_nn::{read_back, tensor};
use pollster::block_on;

use super::adapted::Adapted;
use super::ppo::{self, Experience, Trial, World};
use super::recipe::Ppo;
use crate::learner::Course;
use crate::tuned::{Tuned, fresh_adapter};

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored/pytorch").join(name)
}

#[test]
fn advantages_losses_and_gradients_match_pytorch() {
    let saved: HashMap<String, Vec<f32>> =
        serde_json::from_slice(&std::fs::read(stored("ppo.json")).unwrap()).unwrap();
    let assert_near = |found: Vec<f32>, name: &str| {
        assert_eq!(found.len(), saved[name].len());
        assert!(found.iter().zip(&saved[name]).all(|(a, b)| (a - b).abs() < 1e-5), "{name}: {found:?}");
    };
    let ppo = Ppo { kl: 0.1, gamma: 0.9, lambda: 0.8, clip: 0.2, ..Ppo::default() };
    let seen = ["old", "reference", "old_values"].map(|name| saved[name].clone());
    let experience = Experience::new(&[(3, 0.7), (1, -0.4), (5, 0.2)], seen, &ppo);
    assert_near(experience.advantages.clone(), "advantages");

    let [new, values] = ["new", "values"]
        .map(|name| -> Tensor<1> { tensor(saved[name].clone(), [9], &Device::flex().autodiff()) });
    let new = new.require_grad();
    let losses = experience.losses(new.clone(), values, ppo.clip);
    assert_near(losses.iter().map(|it| it.clone().into_scalar()).collect(), "losses");
    assert!(saved["gradient"].contains(&0.0), "some ratio is clipped");
    assert_near(block_on(read_back(new.grad(&losses[0].backward()).unwrap())).unwrap(), "gradient");
}

/// Each of two prompts has one right reply of two tokens, out of three. Only the whole reply is paid.
#[test]
fn ppo_finds_the_one_right_reply_to_each_prompt() {
    const TASK: [([i32; 2], [i32; 2]); 2] = [([30, 40], [10, 12]), ([30, 50], [11, 10])];
    let source = Source::new(&stored("qwen2"), None).unwrap();
    let backbone = block_on(forespeak_hub::open(&source, &Default::default())).unwrap();
    let (device, config) = (&Device::flex().autodiff(), &backbone.config);
    let fresh = fresh_adapter(config, &backbone.arrays, 8, &mut random(&[1]));
    let frozen = Weights::new(backbone.arrays, device).unwrap();
    let adapted = Adapted::new(config, &frozen, fresh, None, device).unwrap();
    let tokens = config.build(&frozen).unwrap().tokens() as i32;
    let banned: Vec<i32> = (0..tokens).filter(|it| !(10..13).contains(it)).collect();
    let trial = |(prompt, right): ([i32; 2], [i32; 2])| Trial {
        prompt: prompt.into(),
        reward: Box::new(move |reply| f32::from(reply == right)),
    };
    let world =
        World { trials: &|_| Ok(TASK.map(trial).into()), banned: &banned, stops: &[], most_tokens: 2 };
    let ppo = Ppo { steps: 40, epochs: 2, batch: 1, samples: 16, kl: 0.0, ..Ppo::default() };
    let folder = tempfile::tempdir().unwrap();
    let course =
        Course { name: "ppo", steps: 80, learning_rate: 0.02, checkpoint: folder.path().join("ppo") };

    let (adapter, curve) = ppo::train(&adapted, &world, &ppo, 1, course).unwrap();
    assert!(curve[0].1 < 0.4 && curve[curve.len() - 1].1 > 0.9, "{curve:?}");
    let model = &adapted.fixed(&Tuned::plain(&Weights::new(adapter, device).unwrap())).unwrap();
    let prompts = TASK.each_ref().map(|(tokens, _)| Prompt { tokens, stream: 0, temperature: GREEDY });
    let generator = Generator { model, banned: &banned, stops: &[], most_tokens: 2, top_p: 1.0 };
    assert_eq!(block_on(generator.generate(&prompts)).unwrap(), TASK.map(|(_, right)| right));
}
