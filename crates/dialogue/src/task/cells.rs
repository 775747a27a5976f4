//! Converts a log's text cells, such as `20%`, `12,5` or `yes`, to the types that a task declares.

use serde_json::Value;

use super::{Goal, Task};
use crate::request::Message;
use crate::text::parse_price;

impl Task {
    /// Converts the parameters of a logged `message`. Text that is no number is left for [`Self::label`] to refuse.
    pub fn convert_parameter_cells(&self, message: &mut Message) -> Result<(), String> {
        let act = message.act.as_ref().and_then(|name| self.find_act(message.side, &name.to_string()));
        for (name, declared) in act.into_iter().flat_map(|act| &self.act(message.side, act).1.parameters) {
            let magnitude = declared.iter().filter_map(Value::as_f64).map(f64::abs).reduce(f64::max);
            if let Some(value) = message.parameters.get_mut(name).filter(|_| magnitude.is_some()) {
                convert_number_cell(value, magnitude).map_err(|cause| format!("{name}: {cause}"))?;
            }
        }
        Ok(())
    }

    /// Converts the fields of a logged `goal`.
    pub fn convert_goal_cells(&self, goal: &mut Goal) -> Result<(), String> {
        goal.fields.iter_mut().try_for_each(|(name, value)| match self.goal.get(name) {
            Some(field) => {
                field.get_ref().convert_cell(value).map_err(|cause| format!("goal.{name}: {cause}"))
            }
            None => Ok(()),
        })
    }
}

/// Replaces text that is a number by that number. `magnitude` is the field's largest declared value. It
/// decides whether `20%` is 20 or 0.2, and rules out reading `1.200` as 1,200.
pub(crate) fn convert_number_cell(value: &mut Value, magnitude: Option<f64>) -> Result<(), String> {
    let Some(text) = value.as_str().map(str::trim) else { return Ok(()) };
    let (sign, unsigned) = text.strip_prefix(['-', '−']).map_or((1.0, text), |rest| (-1.0, rest));
    let percentage = unsigned.strip_suffix(['%', '％']);
    let Ok(parsed) = parse_price(percentage.unwrap_or(unsigned)) else { return Ok(()) };
    let is_at_most = |bound: f64| magnitude.is_some_and(|magnitude| magnitude <= bound);
    let number = match parsed.candidates[..] {
        [grouped, decimal] if percentage.is_none() && !is_at_most(999.0) => {
            return Err(format!("{text} could be {grouped} or {decimal}; write it as one of those"));
        }
        [.., number] if percentage.is_some() && is_at_most(1.0) => number / 100.0,
        [.., number] => number,
        [] => return Ok(()),
    };
    *value = (sign * number).into();
    Ok(())
}

pub(super) fn convert_boolean_cell(value: &mut Value) {
    match value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase()).as_str() {
        "true" | "yes" | "y" | "1" => *value = true.into(),
        "false" | "no" | "n" | "0" => *value = false.into(),
        _ => {}
    }
}
