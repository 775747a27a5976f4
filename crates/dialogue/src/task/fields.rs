//! A task's goal: typed fields.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::cells::{convert_boolean_cell, convert_number_cell};
use super::{Task, TaskError, listed};
use crate::Random;
use crate::request::RequestError;

const LONGEST_TEXT: usize = 10_000;

/// The goal of a task file, as the request gave it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Goal {
    /// The task's name.
    pub task: String,
    /// Its fields.
    pub fields: Map<String, Value>,
    /// The number of our messages to plan for; the task's own if absent.
    pub max_turns: Option<usize>,
}

impl Goal {
    /// A built-in goal as its task file sees it. `fields` is an object.
    pub fn of(fields: Value, max_turns: usize) -> Self {
        let fields = if let Value::Object(fields) = fields { fields } else { Map::new() };
        Self { task: String::new(), fields, max_turns: Some(max_turns) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Text,
    Number,
    Integer,
    Boolean,
}

/// What a goal's field may hold.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    #[serde(rename = "type")]
    kind: Kind,
    min: Option<f64>,
    max: Option<f64>,
    #[serde(default)]
    options: Vec<Value>,
    default: Option<Value>,
    #[serde(default)]
    examples: Vec<Value>,
}

/// `20.0` as `20`, so that it is worded and compared as people expect.
pub(super) fn tidy(value: &Value) -> Value {
    value
        .as_f64()
        .filter(|it| it.fract() == 0.0 && it.abs() < 1e15)
        .map_or(value.clone(), |it| (it as i64).into())
}

impl Field {
    fn admit(&self, value: &Value) -> Result<Value, String> {
        let value = match (self.kind, tidy(value)) {
            (Kind::Text, Value::String(text)) if text.chars().count() > LONGEST_TEXT => {
                return Err("is over the limit of 10,000 characters".into());
            }
            (Kind::Text, Value::String(text)) => text.trim().into(),
            // A spreadsheet does not say that a cell of digits is text.
            (Kind::Text, Value::Number(number)) => number.to_string().into(),
            (Kind::Number, value @ Value::Number(_)) | (Kind::Boolean, value @ Value::Bool(_)) => value,
            (Kind::Integer, value) if value.is_i64() => value,
            (kind, value) => {
                let expected = ["text", "a number", "a whole number", "true or false"][kind as usize];
                return Err(format!("expected {expected}, not {value}"));
            }
        };
        match (value.as_f64(), self.min, self.max) {
            (Some(number), Some(min), _) if number < min => {
                Err(format!("must be {min} or more, not {value}"))
            }
            (Some(number), _, Some(max)) if number > max => {
                Err(format!("must be {max} or less, not {value}"))
            }
            _ if self.options.is_empty() || self.options.iter().any(|it| tidy(it) == value) => Ok(value),
            _ => Err(format!(
                "expected one of {}, not {value}",
                listed(self.options.iter().map(Value::to_string))
            )),
        }
    }

    /// Converts a log's cell to the field's type, where it can be.
    pub(super) fn convert_cell(&self, value: &mut Value) -> Result<(), String> {
        match self.kind {
            Kind::Number | Kind::Integer => {
                let magnitude = self.max.or(self.range().map(|(_, high)| high));
                convert_number_cell(value, magnitude.map(f64::abs))?;
            }
            Kind::Boolean => convert_boolean_cell(value),
            Kind::Text => {}
        }
        Ok(())
    }

    /// Refuses a field that contradicts itself.
    pub(super) fn check(&self) -> Result<(), String> {
        if self.min.into_iter().chain(self.max).any(|it| !it.is_finite())
            || self.range().is_some_and(|(low, high)| low > high)
        {
            return Err("min and max must be finite, and min no more than max".into());
        }
        self.options
            .iter()
            .chain(&self.default)
            .chain(&self.examples)
            .try_for_each(|it| self.admit(it).map(drop))
    }

    /// The numbers that simulations span: the examples', or else the limits.
    fn range(&self) -> Option<(f64, f64)> {
        let numbers = || self.examples.iter().chain(&self.options).filter_map(Value::as_f64);
        numbers().reduce(f64::min).or(self.min).zip(numbers().reduce(f64::max).or(self.max))
    }

    fn draw(&self, random: &mut Random) -> Option<Value> {
        let listed = if self.examples.is_empty() { &self.options } else { &self.examples };
        listed.choose(random).cloned().or_else(|| match (self.kind, self.range()) {
            (Kind::Boolean, _) => Some(random.random::<bool>().into()),
            (Kind::Integer, Some((low, high))) => Some(random.random_range(low as i64..=high as i64).into()),
            (Kind::Number, Some((low, high))) => {
                Some(((random.random_range(low..=high) * 100.0).round() / 100.0).clamp(low, high).into())
            }
            _ => self.default.clone(),
        })
    }

    /// What the Q-network sees of `value`. It sees no free text.
    pub(super) fn features(&self, value: &Value) -> Vec<f32> {
        match (value.as_f64(), self.range()) {
            _ if self.kind == Kind::Text => self.options.iter().map(|it| f32::from(it == value)).collect(),
            (Some(number), Some((low, high))) if low < high => {
                vec![((number - low) / (high - low)).clamp(0.0, 1.0) as f32]
            }
            (Some(number), _) => vec![squash(number)],
            (None, _) => vec![f32::from(value == true)],
        }
    }

    pub(super) fn shape(&self) -> String {
        format!("{:?} {:?} {:?}", self.kind, self.range(), self.options)
    }
}

/// A number of unknown size, brought near the unit range.
pub(super) fn squash(number: f64) -> f32 {
    (number.abs().ln_1p().copysign(number) / 2.0) as f32
}

impl Task {
    /// The value of each of the goal's fields, defaults included.
    pub(super) fn admit(&self, fields: &Map<String, Value>) -> Result<Vec<Value>, RequestError> {
        if let Some(unknown) = fields.keys().find(|name| !self.goal.contains_key(*name)) {
            let known = listed(self.goal.keys().map(String::as_str).chain(["max_turns"]));
            return Err(RequestError::at(
                format!("goal.{unknown}"),
                format!("unknown field; {} has {known}", self.name()),
            ));
        }
        let admit = |(name, field): (&String, &toml::Spanned<Field>)| {
            let field = field.get_ref();
            let value = fields.get(name).filter(|it| !it.is_null()).or(field.default.as_ref());
            let admitted = value.ok_or_else(|| "is required".to_owned()).and_then(|it| field.admit(it));
            admitted.map_err(|message| RequestError::at(format!("goal.{name}"), message))
        };
        self.goal.iter().map(admit).collect()
    }

    /// A made-up goal.
    pub fn draw_goal(&self, random: &mut Random) -> Result<Goal, TaskError> {
        let draw = |(name, field): (&String, &toml::Spanned<Field>)| {
            let missing =
                || self.fault(field.span(), format!("give `{name}` examples, so that goals can be made up"));
            Ok((name.clone(), field.get_ref().draw(random).ok_or_else(missing)?))
        };
        Ok(Goal {
            task: self.name().into(),
            fields: self.goal.iter().map(draw).collect::<Result<_, _>>()?,
            max_turns: None,
        })
    }
}
