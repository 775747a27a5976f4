//! How far an exported model is from its source.

use std::fmt;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use forespeak::Compute;
use forespeak_nn::language::arrays::{self, Array};
use forespeak_nn::language::{LanguageModel, Pretrained};
use pollster::block_on;
use serde::Serialize;

use super::Export;
use crate::BadInput;

const PROBE_TEXT: &str = "\nsystem: Hi, how was your weekend?\nuser: It was good. I took my dog for a long walk by the lake.\
    \nsystem: That sounds lovely. Do you go there often?\nuser: Not as often as I would like, because I work most days.";
const PROBE_TOKENS: usize = 64;
const PROBE_SIGMA: f32 = 0.4;

/// See the [module](self).
#[derive(Clone, Debug, Serialize)]
pub struct Fidelity {
    /// The largest change in a weight.
    pub weight_error: f32,
    /// The largest change in an output, on a probe. A masked model has every third token of it masked.
    pub output_error: f32,
    /// The positions of the probe at which the likeliest token is the same.
    pub same_tokens: usize,
    /// All of its positions.
    pub positions: usize,
    /// The largest difference from the outputs that were saved from PyTorch, if any were given.
    pub check_error: Option<f32>,
    /// Where the model ran.
    pub device: String,
}

impl fmt::Display for Fidelity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { weight_error, output_error, same_tokens, positions, check_error, device } = self;
        write!(
            formatter,
            "Weights changed by at most {weight_error:.1e}. On a probe, logits changed by at most {output_error:.1e}, \
             and the likeliest token is the same at {same_tokens} of {positions} positions."
        )?;
        check_error.map_or(Ok(()), |error| {
            write!(formatter, " On {device}, logits are within {error:.1e} of PyTorch's.")
        })
    }
}

/// An input, and what the source makes of it.
pub(super) struct Probe {
    pub(super) tokens: Vec<i32>,
    outputs: Vec<f32>,
}

impl Probe {
    pub(super) fn new(source: &Pretrained, compute: &Compute) -> Result<Self> {
        let model = source.clone().into_model(&compute.device)?;
        let (mut tokens, mask) = if source.tokenizer.is_some() {
            let tokenizer = source.load_tokenizer()?;
            (
                tokenizer.start.into_iter().chain(tokenizer.encode(PROBE_TEXT)?).collect(),
                (!model.is_causal()).then_some(tokenizer.mask),
            )
        } else {
            (
                (0..PROBE_TOKENS).map(|at| (at * 7919 % model.tokens()) as i32).collect::<Vec<_>>(),
                source.config.mask_token(),
            )
        };
        tokens.truncate(PROBE_TOKENS.min(model.window()));
        tokens.iter_mut().skip(2).step_by(3).for_each(|token| *token = mask.unwrap_or(*token));
        Ok(Self { outputs: block_on(model.outputs(&[&tokens], vec![PROBE_SIGMA]))?, tokens })
    }

    /// Follows a pruning that kept these tokens, the probe's among them.
    pub(super) fn keep(&mut self, kept: &[i32]) {
        let rows = self.outputs.chunks_exact(self.outputs.len() / self.tokens.len());
        self.outputs = rows.flat_map(|row| kept.iter().map(|&token| row[token as usize])).collect();
        self.tokens.iter_mut().for_each(|token| *token = kept.partition_point(|it| it < token) as i32);
    }

    pub(super) fn measure(
        self,
        source: &Pretrained,
        stored: Pretrained,
        export: &Export,
    ) -> Result<Fidelity> {
        let weight_error =
            source.arrays.iter().map(|(name, it)| it.distance(&stored.arrays[name])).fold(0.0, f32::max);
        let model = stored.into_model(&export.compute.device)?;
        let [before, after] =
            [self.outputs, block_on(model.outputs(&[&self.tokens], vec![PROBE_SIGMA]))?].map(flat);
        ensure!(before.distance(&after).is_finite(), "the exported model's logits are not finite");
        let likeliest = |outputs: &Array| -> Vec<_> {
            let rows = outputs.values.chunks_exact(model.tokens());
            rows.map(|row| (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b]))).collect()
        };
        Ok(Fidelity {
            weight_error,
            output_error: before.distance(&after),
            same_tokens: likeliest(&before)
                .into_iter()
                .zip(likeliest(&after))
                .filter(|(a, b)| a == b)
                .count(),
            positions: self.tokens.len(),
            check_error: export.check.map(|(file, tolerance)| check(&model, file, tolerance)).transpose()?,
            device: export.compute.name.clone(),
        })
    }
}

fn flat(values: Vec<f32>) -> Array {
    Array { shape: vec![values.len()], values }
}

/// The largest difference from the file's `logits`, on its `input_ids` and any `sigma`.
fn check(model: &LanguageModel, file: &Path, tolerance: f32) -> Result<f32> {
    let fault = |reason: &str| BadInput(format!("{}: {reason}", file.display()));
    let saved = arrays::read(
        &file.display().to_string(),
        &std::fs::read(file).map_err(|error| fault(&error.to_string()))?,
    )?;
    let (Some(inputs), Some(logits)) = (saved.get("input_ids"), saved.get("logits")) else {
        bail!(fault("it needs the tensors input_ids and logits"));
    };
    let tokens: Vec<i32> = inputs.values.iter().map(|&token| token as i32).collect();
    let fits = logits.shape == [&inputs.shape[..], &[model.tokens()]].concat()
        && (1..=model.window()).contains(&inputs.row_length())
        && !tokens.is_empty()
        && tokens.iter().all(|&token| (0..model.tokens() as i32).contains(&token));
    if !fits {
        bail!(fault("its input_ids and logits do not fit this model"));
    }
    let canvases: Vec<&[i32]> = tokens.chunks_exact(inputs.row_length()).collect();
    let sigmas = match saved.get("sigma").filter(|it| it.values.len() == canvases.len()) {
        Some(sigmas) => sigmas.values.clone(),
        None if model.is_timed() => bail!(fault("this model needs a tensor sigma, with one value a row")),
        None => vec![0.0; canvases.len()],
    };
    let error = flat(block_on(model.outputs(&canvases, sigmas))?).distance(logits);
    ensure!(
        error <= tolerance,
        "the logits differ from those in {} by {error:.1e}, over the tolerance of {tolerance:.1e}",
        file.display()
    );
    Ok(error)
}
