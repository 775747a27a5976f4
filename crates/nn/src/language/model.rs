//! A language model, masked or causal: embeddings, the transformer and a head over the vocabulary.

use burn::tensor::{Device, Int, Tensor};

use super::table::{Decoder, Table};
use crate::kernels::layers::Tail;
use crate::transformer::{Activation, Dense, Memory, Norm, Pass, Transformer, Tree, Wanted, on_cpu_threads};
use crate::{BINDING_BYTES, tensor};

/// The frequencies in which a noise level is encoded.
pub(super) const CLOCK_WAVES: usize = 128;
const ELEMENTS_IN_A_BINDING: usize = BINDING_BYTES / size_of::<f32>();

/// See the [module](self).
pub struct LanguageModel {
    pub(super) embedding: Table,
    pub(super) positions: Option<Tensor<2>>,
    pub(super) embedding_norm: Option<Norm>,
    pub(super) clock: Option<Clock>,
    pub(super) transformer: Transformer,
    pub(super) transform: Option<Transform>,
    pub(super) decoder: Decoder,
    pub(super) bias: Option<Tensor<1>>,
    /// A causal model's rotary rates.
    pub(super) rates: Option<Vec<f64>>,
    pub(super) window: usize,
    /// The size of a position's largest activation.
    pub(super) widest: usize,
}

/// Turns a noise level into the transformer's condition.
pub(super) struct Clock {
    pub(super) first: Dense,
    pub(super) second: Dense,
    /// Where scores are scaled by the noise level, the number of tokens that they are spread over.
    pub(super) scaled_tokens: Option<u32>,
}

/// The layer between the transformer and the decoder.
pub(super) struct Transform {
    pub(super) dense: Dense,
    pub(super) activation: Activation,
    pub(super) norm: Norm,
}

/// Canvases for one pass.
pub struct Batch {
    /// `[canvases, length]`, each padded at its end with any token.
    pub tokens: Tensor<2, Int>,
    /// Each canvas's own length.
    pub lengths: Vec<usize>,
    /// Each canvas's noise level, which only a time-conditioned model reads.
    pub sigmas: Vec<f32>,
}

impl Batch {
    /// Pads `canvases` to one length.
    pub fn new(canvases: &[&[i32]], sigmas: Vec<f32>, device: &Device) -> Self {
        let lengths: Vec<usize> = canvases.iter().map(|canvas| canvas.len()).collect();
        let length = lengths.iter().copied().max().unwrap_or(0);
        let padded =
            canvases.iter().flat_map(|it| it.iter().copied().chain(std::iter::repeat(0)).take(length));
        Self { tokens: tensor(padded, [canvases.len(), length], device), lengths, sigmas }
    }
}

/// Final states, one a row, that have yet to pass through the head.
pub struct States {
    /// `[rows, width]`.
    pub values: Tensor<2>,
    /// What each row's log scores are lowered by, where they are scaled by the noise level.
    shifts: Option<Vec<f32>>,
}

impl LanguageModel {
    /// Where it is.
    pub fn device(&self) -> Device {
        self.embedding.parts[0].device()
    }

    /// The longest canvas.
    pub fn window(&self) -> usize {
        self.window
    }

    /// The size of a hidden state.
    pub fn width(&self) -> usize {
        self.embedding.parts[0].dims()[1]
    }

    /// The tokens that it reads.
    pub fn tokens(&self) -> usize {
        self.embedding.rows()
    }

    /// Whether it takes a noise level and gives log scores, as SEDD does, instead of logits.
    pub fn is_timed(&self) -> bool {
        self.clock.is_some()
    }

    /// The most canvases of this length that one pass can take within WebGPU's limits.
    pub fn canvases_in_a_pass(&self, length: usize) -> usize {
        let scores = self.transformer.blocks[0].style.attention.heads * length;
        (ELEMENTS_IN_A_BINDING / (length * self.widest.max(scores)).max(1)).max(1)
    }

    /// The same model scoring only `tokens`, which are in rising order: one column each.
    pub fn restrict(self, tokens: &[i32]) -> Self {
        let columns = tensor::<1, Int, _>(tokens.to_vec(), [tokens.len()], &self.device());
        Self {
            decoder: self.decoder.table.restrict(tokens).into(),
            bias: self.bias.map(|it| it.select(0, columns)),
            ..self
        }
    }

    /// Its first `layers` blocks alone, for their hidden states.
    pub fn truncate(mut self, layers: usize) -> Self {
        if layers < self.transformer.blocks.len() {
            self.transformer.blocks.truncate(layers.max(1));
            self.transformer.norm = None;
        }
        self
    }

    /// Whether it writes from left to right.
    pub fn is_causal(&self) -> bool {
        self.rates.is_some()
    }

    /// A causal model's final states at these nodes of `tree`. There is at least one.
    pub fn states_in(&self, tree: &Tree, nodes: &[usize]) -> States {
        self.remembering(tree, 0, nodes, &mut [])
    }

    /// As [`Self::states_in`], where `memory` has the nodes before `known` and gains the rest.
    pub(super) fn remembering(
        &self,
        tree: &Tree,
        known: usize,
        nodes: &[usize],
        memory: &mut [Memory],
    ) -> States {
        let (tokens, device) = (&tree.tokens()[known..], &self.device());
        let rates = self.rates.as_ref().expect("only a causal model reads a tree");
        let pass = Pass { sight: Some(tree.sight(known, rates, device)), ..Pass::default() };
        let wanted =
            Wanted::Rows(tensor(nodes.iter().map(|node| (node - known) as i32), [nodes.len()], device));
        let hidden = self.embedding.look_up(tensor(tokens.to_vec(), [1, tokens.len()], device));
        let values = on_cpu_threads(device, || self.transformer.remembering(hidden, &pass, &wanted, memory));
        States { values: values.squeeze_dim(0), shifts: None }
    }

    /// A masked model's final states at `rows`, each a canvas and a position. There is at least one.
    pub fn states(&self, batch: Batch, rows: &[(usize, usize)]) -> States {
        let Batch { tokens, lengths, sigmas } = batch;
        let (length, device) = (tokens.dims()[1], &self.device());
        let mut hidden = self.embedding.look_up(tokens);
        if let Some(positions) = &self.positions {
            hidden = hidden + positions.clone().narrow(0, 0, length).unsqueeze();
        }
        if let Some(norm) = &self.embedding_norm {
            hidden = norm.forward(hidden, None);
        }
        let pass = Pass {
            lengths: lengths.iter().any(|&own| own < length).then_some(lengths),
            condition: self.clock.as_ref().map(|clock| clock.condition(&sigmas, device)),
            ..Pass::default()
        };
        let flat = rows.iter().map(|(canvas, position)| (canvas * length + position) as i32);
        let values =
            self.transformer.forward(hidden, &pass, &Wanted::Rows(tensor(flat, [rows.len()], device)));
        let shifts = self.clock.as_ref().and_then(|clock| clock.scaled_tokens).map(|tokens| {
            rows.iter().map(|&(canvas, _)| (sigmas[canvas].exp_m1() * tokens as f32).ln()).collect()
        });
        States { values: values.squeeze_dim(0), shifts }
    }

    /// The logits of `states`, or their log scores, a few rows at a time so that each lot fits in a
    /// binding. With each lot comes its range of rows.
    pub fn logits<'a>(
        &'a self,
        states: &'a States,
    ) -> impl Iterator<Item = (std::ops::Range<usize>, Tensor<2>)> {
        let (rows, most) =
            (states.values.dims()[0], (ELEMENTS_IN_A_BINDING / self.decoder.table.rows()).max(1));
        (0..rows).step_by(most).map(move |start| {
            let range = start..rows.min(start + most);
            let mut hidden = states.values.clone().narrow(0, start, range.len()).unsqueeze();
            if let Some(Transform { dense, activation, norm }) = &self.transform {
                hidden = norm.forward(dense.followed_by(hidden, activated(*activation)), None);
            }
            let mut logits = self.decoder.score(hidden);
            if let Some(bias) = &self.bias {
                logits = logits + bias.clone().unsqueeze();
            }
            if let Some(shifts) = &states.shifts {
                logits = logits - tensor(shifts[range.clone()].to_vec(), [range.len(), 1], &self.device());
            }
            (range, logits)
        })
    }

    /// The output at every position of `canvases`, one row after another, as the model's PyTorch
    /// original gives it: a log score is zero for the token that is already there.
    pub async fn outputs(&self, canvases: &[&[i32]], sigmas: Vec<f32>) -> Result<Vec<f32>, crate::Error> {
        let mut outputs = Vec::new();
        for (canvas, sigma) in canvases.iter().zip(sigmas) {
            let rows: Vec<_> = (0..canvas.len()).map(|position| (0, position)).collect();
            let states = if self.is_causal() {
                let mut tree = Tree::default();
                let nodes = tree.insert(canvas);
                self.states_in(&tree, &nodes)
            } else {
                self.states(Batch::new(&[canvas], vec![sigma], &self.device()), &rows)
            };
            for (_, logits) in self.logits(&states) {
                outputs.extend(crate::read_back::<f32, 2, _>(logits).await?);
            }
        }
        if self.is_timed() {
            let rows = outputs.chunks_exact_mut(self.decoder.table.rows());
            rows.zip(canvases.concat()).for_each(|(row, token)| row[token as usize] = 0.0);
        }
        Ok(outputs)
    }
}

impl States {
    /// These rows alone.
    pub(super) fn select(&self, rows: &[usize]) -> Self {
        let indices =
            tensor::<1, Int, _>(rows.iter().map(|&row| row as i32), [rows.len()], &self.values.device());
        Self {
            values: self.values.clone().select(0, indices),
            shifts: self.shifts.as_ref().map(|shifts| rows.iter().map(|&row| shifts[row]).collect()),
        }
    }
}

impl Clock {
    fn condition(&self, sigmas: &[f32], device: &Device) -> Tensor<3> {
        let waves = sigmas.iter().flat_map(|&sigma| {
            let angle = move |wave| sigma * 10_000_f32.powf(-(wave as f32) / CLOCK_WAVES as f32);
            (0..CLOCK_WAVES)
                .map(move |it| angle(it).cos())
                .chain((0..CLOCK_WAVES).map(move |it| angle(it).sin()))
        });
        let waves = tensor(waves, [sigmas.len(), 1, 2 * CLOCK_WAVES], device);
        [&self.first, &self.second]
            .iter()
            .fold(waves, |input, it| it.followed_by(input, activated(Activation::Silu)))
    }
}

fn activated(activation: Activation) -> Tail {
    Tail { activation: Some(activation), ..Tail::default() }
}
