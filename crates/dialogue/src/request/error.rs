//! What is wrong with a request, and where.

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A fault in a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RequestError {
    /// What is wrong.
    pub message: String,
    /// The field at fault, such as `goal.limit`; none if it is the whole document.
    pub field: Option<String>,
}

impl RequestError {
    /// A fault in one field.
    pub fn at(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { message: message.into(), field: Some(field.into()) }
    }

    /// A fault in the document as a whole.
    pub fn whole(message: impl Into<String>) -> Self {
        Self { message: message.into(), field: None }
    }

    pub(super) fn too_large() -> Self {
        Self::whole("the request is over the limit of 4 MiB")
    }
}

impl fmt::Display for RequestError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.field {
            Some(field) => write!(formatter, "{field}: {}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

impl std::error::Error for RequestError {}

/// Parses JSON. An error names its field.
pub fn parse_json<T: DeserializeOwned>(json: &str) -> Result<T, RequestError> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let value = serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        // serde_json reports an enum's wrong type, or an array's extra item, as a syntax error.
        let is_wrong_shape =
            error.inner().is_syntax() && serde_json::from_str::<serde_json::Value>(json).is_ok();
        let message = if is_wrong_shape {
            "has the wrong type or too many items".into()
        } else {
            describe_error(error.inner())
        };
        // Serde reports these at the object that holds the field.
        let (name, message) = [("missing field `", "is required"), ("duplicate field `", "is given twice")]
            .iter()
            .find_map(|&(prefix, replacement)| {
                Some((message.strip_prefix(prefix)?.split('`').next(), replacement))
            })
            .unwrap_or((None, &message));
        let path = error.path().to_string();
        let path = Some(path.trim_end_matches(['?', '.'])).filter(|path| !path.is_empty());
        let field = path.into_iter().chain(name).collect::<Vec<_>>().join(".");
        RequestError { field: Some(field).filter(|field| !field.is_empty()), message: message.into() }
    })?;
    deserializer.end().map_err(|error| RequestError::whole(describe_error(&error)))?;
    Ok(value)
}

/// Only a syntax error keeps its line and column. Any other has a field, and its caller may be a form.
fn describe_error(error: &serde_json::Error) -> String {
    const TYPE_NAMES: [(&str, &str); 6] = [
        ("f64", "a number"),
        ("f32", "a number"),
        ("usize", "a whole number"),
        ("u64", "a whole number"),
        ("a sequence", "a list"),
        ("a string", "text"),
    ];
    let message = error.to_string();
    if !error.is_data() {
        return format!("malformed JSON: {message}");
    }
    let position = format!(" at line {} column {}", error.line(), error.column());
    let message = message.strip_suffix(&position).unwrap_or(&message);
    let mismatch = message.strip_prefix("invalid type: ").or(message.strip_prefix("invalid value: "));
    let Some((actual, expected)) = mismatch.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return message.into();
    };
    let expected = TYPE_NAMES.iter().find(|(name, _)| *name == expected).map_or(expected, |(_, plain)| plain);
    let actual = match actual {
        "sequence" => "a list",
        "map" => "an object",
        // Serde writes: integer `-1`, string "abc".
        _ => actual.find(['`', '"']).map_or(actual, |start| actual[start..].trim_matches('`')),
    };
    format!("expected {expected}, not {actual}")
}
