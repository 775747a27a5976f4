//! The configurable transformer, SEDD's mathematics and the samplers, on the CPU and on wgpu.

use std::collections::HashMap;

use burn::tensor::{Device, Tensor};
use forespeak::Compute;
use forespeak_nn::language::arrays::{self, Array};
use forespeak_nn::language::sampler::{Sampler, Settings, Sheet, Writer};
use forespeak_nn::language::shards::{self, Precision};
use forespeak_nn::language::{Batch, LanguageModel, noise};
use forespeak_nn::{BINDING_BYTES, read_back, tensor};
use pollster::block_on;

use crate::support::{devices, open, path, pytorch, run, shared, text};

fn values(tensor: Tensor<2>) -> Vec<f32> {
    block_on(read_back(tensor)).unwrap()
}

fn assert_near(found: &[f32], expected: &[f32], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let far = found.iter().zip(expected).find(|(a, b)| (*a - *b).abs().total_cmp(&1e-4).is_gt());
    assert_eq!(far, None, "{what}");
}

fn logits(
    model: &LanguageModel,
    canvases: &[&[i32]],
    sigmas: Vec<f32>,
    rows: &[(usize, usize)],
) -> Tensor<2> {
    let states = model.states(Batch::new(canvases, sigmas, &model.device()), rows);
    model.logits(&states).next().unwrap().1
}

#[test]
fn sedd_matches_its_authors_scores_loss_and_step_weights_from_every_file() {
    let Some(reference) = shared("reference/sedd-tiny") else { return };
    let expected = arrays::read("", &std::fs::read(reference.join("expected.safetensors")).unwrap()).unwrap();
    let ids = |name: &str| expected[name].values.iter().map(|&it| it as i32).collect::<Vec<_>>();
    let (clean, noisy, [length, columns]) = (ids("clean"), ids("noisy"), [13, 98]);
    let canvases: Vec<&[i32]> = noisy.chunks(length).collect();
    let times = &expected["t"].values;
    let sigmas: Vec<f32> = times.iter().map(|&t| noise::sigma(t)).collect();
    assert_near(&sigmas, &expected["sigma"].values, "sigma");

    for file in ["model.safetensors", "pytorch_model.bin", "checkpoint.pth"] {
        let folder = tempfile::tempdir().unwrap();
        let out = path(folder.path(), "out");
        let output = run(&["export", &path(&reference, file), "--out", &out], "");
        assert!(output.status.success(), "{}", text(&output.stderr));
        for Compute { device, .. } in devices() {
            let model = open(&out).into_model(&device).unwrap();
            assert_near(
                &block_on(model.outputs(&canvases, sigmas.clone())).unwrap(),
                &expected["log_score"].values,
                "scores",
            );
            let model = model.restrict(&(0..97).collect::<Vec<_>>());
            for (row, &t) in times.iter().enumerate() {
                let masked: Vec<_> =
                    (0..length).filter(|&at| canvases[row][at] == 97).map(|at| (row, at)).collect();
                let scores = logits(&model, &canvases, sigmas.clone(), &masked);
                let truth: Vec<i32> = masked.iter().map(|(_, at)| clean[row * length + at]).collect();
                let loss: f32 =
                    values(noise::score_entropy(scores.clone(), &truth, &vec![t; truth.len()])).iter().sum();
                assert_near(&[loss * noise::rate(t)], &expected["loss"].values[row..=row], "loss");

                let weights = values(noise::step_weights(scores, t, expected["dt"].values[0]));
                for (weights, (_, at)) in weights.chunks(97).zip(&masked) {
                    let with_stay = [weights, &[1.0 - weights.iter().sum::<f32>()]].concat();
                    for name in ["analytic_weights", "euler_weights"] {
                        assert_near(
                            &with_stay,
                            &expected[name].values[(row * length + at) * columns..][..columns],
                            name,
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn padding_and_neighbours_change_no_logit() {
    let (short, long): (Vec<i32>, Vec<i32>) = ((5..14).collect(), (20..45).collect());
    for name in ["roberta", "modernbert/checkpoint.pth"] {
        let model = open(&pytorch(name)).into_model(&Device::flex()).unwrap();
        let alone = logits(&model, &[&short], vec![0.0], &[(0, 8), (0, 2)]);
        assert_near(
            &values(logits(&model, &[&long, &short], vec![0.0; 2], &[(1, 8), (1, 2)])),
            &values(alone),
            name,
        );
    }
}

#[test]
fn a_table_larger_than_a_binding_is_sharded_stored_and_run() {
    let mut pretrained = open(&pytorch("roberta"));
    let small = pretrained.clone().into_model(&Device::flex()).unwrap();
    let (tokens, rows) = (small.tokens(), BINDING_BYTES / (16 * 4) + 1000);
    // The real rows go at the very end, behind more than a binding of zeros.
    let names = pretrained.config.token_tensors();
    for name in [names.embedding.as_str(), names.bias] {
        let Array { shape, values } = pretrained.arrays.get_mut(name).unwrap();
        *values = [vec![0.0; values.len() / tokens * (rows - tokens)], values.clone()].concat();
        shape[0] = rows;
    }
    pretrained.config = pretrained.config.with_tokens(rows, Some).unwrap();
    let files = shards::write(&pretrained.arrays, Precision::F32, 32 << 20).unwrap();
    assert!(files.len() > 4 && files.iter().all(|(_, bytes)| bytes.len() <= 32 << 20));
    pretrained.arrays =
        shards::read(files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()))).unwrap();

    let moved = |token: i32| token + (rows - tokens) as i32;
    let expected = values(logits(&small, &[&[7, 50, 90]], vec![0.0], &[(0, 1)]));
    for Compute { device, .. } in devices() {
        let large = pretrained.clone().into_model(&device).unwrap();
        let found = values(logits(&large, &[&[7, 50, 90].map(moved)], vec![0.0], &[(0, 1)]));
        assert_near(&found[rows - tokens..], &expected, "the last rows");
    }
}

const TOKENS: [i32; 3] = [10, 11, 12];

fn fill(
    model: &LanguageModel,
    mask_token: i32,
    canvas: &[i32],
    streams: std::ops::Range<u32>,
    sampler: Sampler,
    steps: usize,
) -> Vec<Sheet> {
    let device = &model.device();
    let settings = Settings { sampler, steps, temperature: 1.0, top_p: 1.0 };
    let writer = Writer {
        model,
        tokens: tensor(TOKENS, [3], device),
        allowed: Tensor::ones([1, 3], device),
        mask_token,
        settings,
    };
    let mut sheets: Vec<_> = streams
        .map(|stream| Sheet { tokens: canvas.into(), rules: vec![0; canvas.len()], stream, passes: 0 })
        .collect();
    block_on(writer.fill(&mut sheets, None)).unwrap();
    sheets
}

#[test]
fn first_hitting_draws_from_the_models_own_joint_distribution() {
    const MASK: i32 = 4;
    let model = open(&pytorch("roberta")).into_model(&Device::flex()).unwrap().restrict(&TOKENS);
    let chance = |canvas: [i32; 3], at: usize, token: i32| {
        let logits = values(logits(&model, &[&canvas], vec![0.0], &[(0, at)]));
        f64::from(logits[(token - 10) as usize].exp() / logits.iter().map(|it| it.exp()).sum::<f32>())
    };
    let mut seen: HashMap<Vec<i32>, f64> = HashMap::new();
    for sheet in fill(&model, MASK, &[MASK, 30, MASK], 0..6000, Sampler::FirstHitting, 1) {
        *seen.entry(sheet.tokens).or_default() += 1.0;
    }
    let term = |(a, b)| {
        let left_first = chance([MASK, 30, MASK], 0, a) * chance([a, 30, MASK], 2, b);
        let expected = 3000.0 * (left_first + chance([MASK, 30, MASK], 2, b) * chance([MASK, 30, b], 0, a));
        (seen.get(&vec![a, 30, b]).unwrap_or(&0.0) - expected).powi(2) / expected
    };
    let chi_square: f64 = TOKENS.into_iter().flat_map(|a| TOKENS.map(|b| (a, b))).map(term).sum();
    assert!(chi_square < 26.1, "{chi_square} is past the 99.9% point on 8 degrees of freedom");
}

#[test]
fn every_sampler_keeps_its_pins_and_passes_whatever_the_batch_or_device() {
    let sedd = shared("reference/sedd-tiny").map(|folder| (path(&folder, ""), 97));
    for (name, mask) in [(pytorch("roberta"), 4)].into_iter().chain(sedd) {
        let canvas: Vec<i32> = (0..16).map(|at| if at % 4 == 0 { 30 } else { mask }).collect();
        let model = |device: &Device| open(&name).into_model(device).unwrap().restrict(&TOKENS);
        for (sampler, passes) in
            [(Sampler::Parallel, 1..=5), (Sampler::FirstHitting, 12..=12), (Sampler::Analytic, 2..=6)]
        {
            let alone = fill(&model(&Device::flex()), mask, &canvas, 2..3, sampler, 5).remove(0);
            assert!(passes.contains(&alone.passes), "{sampler:?} took {}", alone.passes);
            assert!(alone.tokens.iter().zip(&canvas).all(|(new, &old)| if old == mask {
                TOKENS.contains(new)
            } else {
                *new == old
            }));
            for Compute { device, .. } in devices() {
                let together = fill(&model(&device), mask, &canvas, 0..3, sampler, 5);
                assert!(
                    together[2].tokens == alone.tokens && together[0].tokens != alone.tokens,
                    "{sampler:?}"
                );
            }
        }
    }
}
