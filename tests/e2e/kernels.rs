//! The kernels and the denoising loop, on the CPU and on wgpu.

use std::collections::BTreeSet;

use burn::tensor::{Device, Int, Tensor};
use forespeak::{Compute, diagnosis, model};
use forespeak_nn::diffusion::Diffusion;
use forespeak_nn::kernels::{Commit, Draw, NO_TOKEN, Offer, Sampling, Slot, sample, unmask};
use forespeak_nn::{read_back, tensor};
use pollster::block_on;

use crate::support::devices;

const MASK: i32 = 99;
const SAMPLING: Sampling = Sampling { seed: 1, step: 0, draws: 1, temperature: 1.0, top_p: 1.0 };

fn draws(logits: &[f32], allowed: &[i32], streams: &[i32], sampling: Sampling, device: &Device) -> Vec<Draw> {
    let rows = tensor(logits.repeat(streams.len()), [streams.len(), logits.len()], device);
    let allowed = tensor(allowed.to_vec(), [1, logits.len()], device);
    let slots: Vec<Slot> =
        streams.iter().map(|&stream| Slot { stream: stream as u32, position: 0, rule: 0 }).collect();
    block_on(sample(rows, allowed, &slots, sampling).read()).unwrap()
}

#[test]
fn kernels_and_networks_pass_the_doctors_checks() {
    for compute in devices() {
        let checks = block_on(diagnosis::run(&model::starter().unwrap(), &compute)).unwrap();
        assert_eq!(checks.iter().filter(|check| check.passed).count(), 8, "{}: {checks:#?}", compute.name);
    }
}

#[test]
fn banned_tokens_are_never_drawn_and_the_rest_are_renormalised() {
    let logits = [50.0, 0.0, f32::NAN, 2.0 * 3_f32.ln(), f32::INFINITY];
    let sampling = Sampling { draws: 500, temperature: 2.0, ..SAMPLING };
    for Compute { device, .. } in devices() {
        for draw in draws(&logits, &[0, 1, 1, 1, 1], &[0], sampling, &device) {
            let expected = [(1, 0.25), (3, 0.75)]
                .into_iter()
                .find(|&(token, _)| token == draw.token)
                .expect("an allowed token");
            assert!(
                (draw.confidence - expected.1).abs() < 1e-5 && (draw.entropy - 0.562_335).abs() < 1e-4,
                "{draw:?}"
            );
        }
        assert_eq!(draws(&logits, &[0; 5], &[0], SAMPLING, &device)[0].token, NO_TOKEN);
    }
}

#[test]
fn a_draw_does_not_depend_on_its_batch_even_past_the_dispatch_limit() {
    let streams: Vec<i32> = (0..65_600).collect();
    let tokens = |streams: &[i32], device: &Device| -> Vec<i32> {
        draws(&[0.0; 3], &[1; 3], streams, SAMPLING, device).iter().map(|it| it.token).collect()
    };
    let alone = tokens(&streams[65_500..], &Device::flex());
    assert!(alone.contains(&0) && alone.contains(&2));
    for Compute { device, .. } in devices() {
        assert_eq!(tokens(&streams, &device)[65_500..], alone);
    }
}

#[test]
fn top_p_keeps_the_fewest_tokens_that_hold_it_and_their_ties() {
    let logits = [0.1_f32, 0.5, 0.05, 0.25, 0.1].map(f32::ln);
    for Compute { device, .. } in devices() {
        for (top_p, kept, mass) in
            [(0.01, vec![1], 0.5), (0.6, vec![1, 3], 0.75), (0.8, vec![0, 1, 3, 4], 0.95)]
        {
            let drawn = draws(&logits, &[1; 5], &[0], Sampling { draws: 300, top_p, ..SAMPLING }, &device);
            assert_eq!(
                drawn.iter().map(|draw| draw.token).collect::<BTreeSet<_>>(),
                BTreeSet::from_iter(kept)
            );
            assert!(
                drawn.iter().all(|it| (it.confidence - logits[it.token as usize].exp() / mass).abs() < 1e-5)
            );
        }
    }
}

#[test]
fn unmasking_commits_the_surest_within_the_entropy_bound() {
    for Compute { device, .. } in devices() {
        let filled = |canvas: [i32; 4], at_least, entropy_bound| {
            // The entropies are 0, 0.69, 0.69 and 0.37 nats.
            let logits = tensor([0.0_f32, 99.0, 0.0, 0.0, 0.0, 0.0, 0.0, 2.0], [4, 2], &device);
            let slots = [0, 1, 2, 3].map(|position| Slot { stream: 0, position, rule: 0 });
            let drawn = sample(logits, Tensor::ones([1, 2], &device), &slots, SAMPLING);
            let offers = &[Offer { start: 0, end: 4, at_least }];
            let commit =
                Commit { offers, tokens: tensor([5, 5], [2], &device), entropy_bound, mask_token: MASK };
            block_on(read_back::<i32, 2, Int>(unmask(tensor(canvas, [1, 4], &device), drawn, commit)))
                .unwrap()
        };
        assert_eq!(filled([MASK; 4], 1, 0.0), [5, MASK, MASK, MASK]);
        assert_eq!(filled([MASK; 4], 1, 0.3), [5, MASK, MASK, 5]);
        assert_eq!(filled([MASK; 4], 1, 0.5), [5, 5, MASK, 5]);
        assert_eq!(filled([7, MASK, MASK, MASK], 2, 0.0), [7, 5, MASK, 5]);
        assert_eq!(filled([7, 8, 9, 7], 4, 9.0), [7, 8, 9, 7]);
    }
}

#[test]
fn in_time_order_the_denoiser_never_sees_what_is_pinned_later() {
    for Compute { device, .. } in devices() {
        let denoise = |canvas: [i32; 4]| {
            let diffusion = Diffusion {
                canvas: tensor(canvas, [1, 4], &device),
                allowed: Tensor::ones([4, 2], &device),
                streams: vec![0],
                mask_token: MASK,
                seed: 0,
            };
            // An obliging denoiser: it says 1 whenever it can see the happy ending, 7.
            let canvas = diffusion.in_time_order(1..4, |seen| {
                let obliges = seen.equal_elem(7).float().sum().reshape([1, 1]);
                Tensor::cat(vec![1.0 - obliges.clone(), obliges], 1) * 50.0
            });
            block_on(read_back::<i32, 2, Int>(canvas)).unwrap()
        };
        assert_eq!(denoise([0, MASK, MASK, 7]), [0, 0, 0, 7]);
        assert_eq!(denoise([7, MASK, MASK, 0]), [7, 1, 1, 0]);
    }
}
