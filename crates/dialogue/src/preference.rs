//! The objectives of bargaining, and the caller's trade-off between them.

use std::ops::{Add, Mul};

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::Random;
use crate::request::{ByObjective, RequestError};

/// The objectives, in the order in which models number them.
pub const OBJECTIVES: [&str; 3] = ["gain", "fairness", "deal"];

/// A number for each objective.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Values {
    /// How good the price is for us: 1 at our target.
    pub gain: f32,
    /// How near the price is to midway between the opening prices.
    pub fairness: f32,
    /// Whether there is a deal.
    pub deal: f32,
}

impl From<[f32; 3]> for Values {
    fn from([gain, fairness, deal]: [f32; 3]) -> Self {
        Self { gain, fairness, deal }
    }
}

impl From<Values> for [f32; 3] {
    fn from(values: Values) -> Self {
        [values.gain, values.fairness, values.deal]
    }
}

impl Add for Values {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        [self.gain + other.gain, self.fairness + other.fairness, self.deal + other.deal].into()
    }
}

impl Mul<f32> for Values {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        <[f32; 3]>::from(self).map(|value| value * factor).into()
    }
}

/// Weights on the objectives that sum to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Preference(Values);

impl Preference {
    /// Normalises `weights`, which are zero or more and not all zero.
    pub fn new(weights: impl Into<Values>) -> Result<Self, RequestError> {
        ByObjective::from(weights.into()).shares(&OBJECTIVES).map(|shares| Self::normalised(&shares))
    }

    /// The preference with these weights, one for each objective, which add up to 1.
    pub fn normalised(weights: &[f32]) -> Self {
        Self([weights[0], weights[1], weights[2]].into())
    }

    /// A random preference; see [`random_weights`].
    pub fn random(random: &mut Random) -> Self {
        Self::normalised(&random_weights(OBJECTIVES.len(), SPARSITY, random))
    }

    /// The weights.
    pub fn weights(self) -> Values {
        self.0
    }

    /// The weighted sum of `values`.
    pub fn score(self, values: Values) -> f32 {
        self.0.gain * values.gain + self.0.fairness * values.fairness + self.0.deal * values.deal
    }
}

impl Default for Preference {
    fn default() -> Self {
        let task = crate::task::Task::built_in("negotiate").expect("it is built in");
        Self::normalised(&task.weights(&ByObjective::default()).expect("the task was checked"))
    }
}

/// The chance that a random preference gives an objective no weight. Callers often name only one or two.
pub const SPARSITY: f64 = 1.0 / 3.0;

/// Random weights that sum to 1. Each is zero with the chance `sparsity`, and the rest are uniform on the simplex.
pub fn random_weights(objectives: usize, sparsity: f64, random: &mut Random) -> Vec<f32> {
    loop {
        let mut draw =
            || if random.random_bool(sparsity) { 0.0 } else { -(1.0 - random.random::<f32>()).ln() };
        let weights: Vec<f32> = (0..objectives).map(|_| draw()).collect();
        let total: f32 = weights.iter().sum();
        if total > 0.0 {
            return weights.iter().map(|weight| weight / total).collect();
        }
    }
}
