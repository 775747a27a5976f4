//! How a plan is drafted.

use serde::{Deserialize, Serialize};

use super::RequestError;

const MOST_STEPS: usize = 4096;

/// The order in which a draft's words are unmasked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    /// Several a pass, the surest first, in at most `steps` passes.
    #[default]
    Parallel,
    /// One a pass, which samples the model exactly.
    FirstHitting,
    /// DiffTOD's: `steps` even steps in time.
    Analytic,
}

/// The settings of the sampler. Each that is absent has its default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object of sampling settings")]
pub struct Sampling {
    /// The sampler.
    pub sampler: Option<Sampler>,
    /// Its steps.
    pub steps: Option<usize>,
    /// What the logits are divided by.
    pub temperature: Option<f32>,
    /// The share of the probability that words are drawn from.
    pub top_p: Option<f32>,
}

impl Sampling {
    /// These settings, with `others` standing in for the absent ones.
    pub fn or(self, others: Self) -> Self {
        Self {
            sampler: self.sampler.or(others.sampler),
            steps: self.steps.or(others.steps),
            temperature: self.temperature.or(others.temperature),
            top_p: self.top_p.or(others.top_p),
        }
    }

    /// Checks their ranges.
    pub fn validate(&self) -> Result<(), RequestError> {
        let rules = [
            (
                "steps",
                self.steps.is_none_or(|it| (1..=MOST_STEPS).contains(&it)),
                "must be from 1 to the limit of 4,096",
            ),
            (
                "temperature",
                self.temperature.is_none_or(|it| (0.01..=10.0).contains(&it)),
                "must be from 0.01 to 10",
            ),
            ("top_p", self.top_p.is_none_or(|it| it > 0.0 && it <= 1.0), "must be above 0 and at most 1"),
        ];
        let broken = rules.into_iter().find(|(_, holds, _)| !holds);
        broken.map_or(Ok(()), |(field, _, rule)| Err(RequestError::at(format!("sampling.{field}"), rule)))
    }
}
