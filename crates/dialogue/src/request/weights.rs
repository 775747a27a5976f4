//! The caller's trade-offs, by the objectives' names.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::RequestError;
use crate::{OBJECTIVES, Preference, Values};

/// A number for each of a goal's objectives.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ByObjective(pub BTreeMap<String, f32>);

impl ByObjective {
    /// Pairs `names` with `values`.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>, values: impl IntoIterator<Item = f32>) -> Self {
        Self(names.into_iter().map(String::from).zip(values).collect())
    }

    /// These numbers as the weights of `names`, adding up to 1.
    pub fn shares(&self, names: &[&str]) -> Result<Vec<f32>, RequestError> {
        for (name, weight) in &self.0 {
            let fault = |message| Err(RequestError::at(format!("preferences.{name}"), message));
            if !names.contains(&name.as_str()) {
                return fault(format!("unknown objective `{name}`; this goal has {}", names.join(", ")));
            }
            if !weight.is_finite() || *weight < 0.0 {
                return fault(format!("must be a finite weight of zero or more, not {weight}"));
            }
        }
        match self.0.values().copied().map(f64::from).sum::<f64>() {
            0.0 => Err(RequestError::at("preferences", "needs a weight above zero")),
            total => Ok(names
                .iter()
                .map(|&name| self.0.get(name).map_or(0.0, |&weight| (f64::from(weight) / total) as f32))
                .collect()),
        }
    }
}

impl std::ops::Index<&str> for ByObjective {
    type Output = f32;

    fn index(&self, objective: &str) -> &f32 {
        &self.0[objective]
    }
}

impl From<Values> for ByObjective {
    fn from(values: Values) -> Self {
        Self::new(OBJECTIVES, <[f32; 3]>::from(values))
    }
}

impl From<Preference> for ByObjective {
    fn from(preference: Preference) -> Self {
        preference.weights().into()
    }
}

/// By hand, because a derived map would let a repeated name replace the first in silence.
impl<'de> Deserialize<'de> for ByObjective {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for ByObjective {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object of weights")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((name, weight)) = entries.next_entry::<String, Option<f32>>()? {
            if self.0.contains_key(&name) {
                return Err(A::Error::custom(format!("duplicate field `{name}`")));
            }
            self.0.extend(weight.map(|weight| (name, weight)));
        }
        Ok(self)
    }
}
