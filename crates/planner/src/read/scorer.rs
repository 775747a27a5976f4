//! A log-linear model over hashed features: each candidate scores the sum of its features' weights.

use forespeak_dialogue::Random;
use forespeak_nn::{Error, softmax};
use rand::seq::SliceRandom;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

const TENSOR: &str = "weights";
const DECAY: f32 = 2e-3;

/// The indices of one candidate's features.
pub type Features = Vec<u32>;

/// Candidates, of which the right ones are known.
pub struct Example {
    /// The candidates.
    pub candidates: Vec<Features>,
    /// Whether each is right.
    pub is_right: Vec<bool>,
    /// How much it counts.
    pub weight: f32,
}

/// See the [module](self).
#[derive(Clone, Debug)]
pub struct Scorer {
    /// One weight for each feature index.
    pub weights: Box<[f32]>,
}

impl Scorer {
    /// The number of the bargaining reader's weights.
    pub const SIZE: usize = 1 << 18;

    /// How likely each candidate is.
    pub fn probabilities(&self, candidates: &[Features]) -> Vec<f32> {
        let score = |features: &Features| features.iter().map(|&index| self.weights[index as usize]).sum();
        softmax(&candidates.iter().map(score).collect::<Vec<f32>>())
    }

    /// AdaGrad on the likelihood of the right candidates. A step touches a few hundred of the weights,
    /// which a tensor library would be slow at. `report` is given each epoch's mean loss.
    pub fn fit(
        size: usize,
        mut examples: Vec<Example>,
        epochs: usize,
        rate: f32,
        random: &mut Random,
        report: impl Fn(f32),
    ) -> Self {
        let mut scorer = Self { weights: vec![0.0; size].into() };
        let mut squares = vec![1.0_f32; size];
        for _ in 0..epochs {
            examples.shuffle(random);
            let mut loss = 0.0;
            for Example { candidates, is_right, weight } in &examples {
                let chances = scorer.probabilities(candidates);
                let right = chances
                    .iter()
                    .zip(is_right)
                    .filter(|(_, is_right)| **is_right)
                    .map(|(chance, _)| chance)
                    .sum::<f32>()
                    .max(1e-20);
                loss -= right.ln();
                for ((features, chance), &is_right) in candidates.iter().zip(chances).zip(is_right) {
                    let error = weight * (chance - if is_right { chance / right } else { 0.0 });
                    for &index in features {
                        let (value, square) =
                            (&mut scorer.weights[index as usize], &mut squares[index as usize]);
                        let gradient = error + DECAY * *value;
                        *square += gradient * gradient;
                        *value -= rate * gradient / square.sqrt();
                    }
                }
            }
            report(loss / examples.len() as f32);
        }
        scorer
    }

    /// The weights as a safetensors file.
    pub fn to_safetensors(&self) -> Vec<u8> {
        let bytes: Vec<u8> = self.weights.iter().flat_map(|weight| weight.to_le_bytes()).collect();
        let view = TensorView::new(Dtype::F32, vec![self.weights.len()], &bytes)
            .expect("the shape matches the bytes");
        safetensors::serialize([(TENSOR, view)], None).expect("one plain tensor can be written")
    }

    /// The inverse of [`to_safetensors`](Self::to_safetensors).
    pub fn from_safetensors(bytes: &[u8], size: usize) -> Result<Self, Error> {
        let fault = |reason: String| Error::Bundle(format!("the reader's weights: {reason}"));
        let file = SafeTensors::deserialize(bytes).map_err(|error| fault(error.to_string()))?;
        let tensor = file.tensor(TENSOR).map_err(|error| fault(error.to_string()))?;
        if tensor.dtype() != Dtype::F32 || tensor.shape() != [size] {
            return Err(fault(format!("expected {size} numbers in f32")));
        }
        Ok(Self {
            weights: tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        })
    }
}
