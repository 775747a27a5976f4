//! BERTScore (Zhang et al., 2020), with no idf weights and no rescaling.

use anyhow::Result;
use burn::tensor::{Device, Tensor};
use forespeak_nn::language::{Batch, LanguageModel, Pretrained, Tokenizer};

/// An encoder, cut off at the layer whose states are compared.
pub struct BertScore {
    model: LanguageModel,
    tokenizer: Tokenizer,
}

/// A text's unit vectors, one a token.
pub struct Embedded {
    all: Tensor<2>,
    /// The rows that are not control tokens.
    words: std::ops::Range<usize>,
}

impl BertScore {
    /// Compares the states after `layer` blocks of `encoder`.
    pub fn new(encoder: Pretrained, layer: usize, device: &Device) -> Result<Self> {
        Ok(Self { tokenizer: encoder.load_tokenizer()?, model: encoder.into_model(device)?.truncate(layer) })
    }

    /// The vectors of as much of `text` as fits the window. None if it is empty.
    pub fn embed(&self, text: &str) -> Result<Option<Embedded>> {
        let Tokenizer { start, end, .. } = self.tokenizer;
        let mut words = self.tokenizer.encode(&format!(" {}", text.trim()))?;
        words.truncate(self.model.window().saturating_sub(2));
        if text.trim().is_empty() || words.is_empty() {
            return Ok(None);
        }
        let tokens = [start.as_slice(), &words, end.as_slice()].concat();
        let rows: Vec<_> = (0..tokens.len()).map(|position| (0, position)).collect();
        let states =
            self.model.states(Batch::new(&[&tokens], vec![1e-3], &self.model.device()), &rows).values;
        let first = start.iter().len();
        Ok(Some(Embedded {
            all: states.clone() / states.square().sum_dim(1).sqrt(),
            words: first..first + words.len(),
        }))
    }
}

impl Embedded {
    /// The harmonic mean of how near each side's words are to their nearest in the other.
    pub fn f1(&self, other: &Self) -> f64 {
        let nearness = |from: &Self, to: &Self| {
            let words = from.all.clone().narrow(0, from.words.start, from.words.len());
            f64::from(words.matmul(to.all.clone().transpose()).max_dim(1).mean().into_scalar::<f32>())
        };
        let (precision, recall) = (nearness(self, other), nearness(other, self));
        2.0 * precision * recall / (precision + recall)
    }
}
