//! The Jinja expressions and templates of a task file.

use std::collections::HashSet;
use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::{Deserialize, Deserializer, de};

use super::engine::{
    ENGINE, MAX_OUTPUT_LENGTH, MESSAGE_ENGINE, check_source_size, create_prompt_engine, describe_error,
};
use crate::text::patterns;

patterns! {
    QUOTED_BOUND = r#"[<>]=? *['"]-?[0-9.]+['"]|['"]-?[0-9.]+['"] *[<>]"#;
}

pub(super) fn is_function(name: &str) -> bool {
    ENGINE.globals().any(|(known, _)| known == name)
}

/// A number, a truth, or Jinja that computes one.
#[derive(Clone, Debug)]
pub struct Expression(Form);

#[derive(Clone, Debug)]
enum Form {
    Constant(Value),
    Compiled(Arc<minijinja::Expression<'static, 'static>>),
}

impl Expression {
    fn compile(source: String) -> Result<Self, String> {
        check_source_size(&source, true)?;
        let mut compiled = ENGINE.compile_expression_owned(source.clone());
        if compiled.as_ref().is_ok_and(|compiled| compiled.undeclared_variables(false).contains("text")) {
            compiled = MESSAGE_ENGINE.compile_expression_owned(source);
        }
        Ok(Self(Form::Compiled(Arc::new(compiled.map_err(|error| describe_error(&error))?))))
    }

    pub(super) fn evaluate(&self, scope: &Value) -> Result<Value, String> {
        match &self.0 {
            Form::Constant(value) => Ok(value.clone()),
            Form::Compiled(compiled) => compiled.eval(scope).map_err(|error| describe_error(&error)),
        }
    }

    /// The variables that it reads, each with its attributes.
    pub(super) fn variables(&self) -> HashSet<String> {
        match &self.0 {
            Form::Constant(_) => HashSet::new(),
            Form::Compiled(compiled) => compiled.undeclared_variables(true),
        }
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde_json::Value::{Bool, Number, String};
        match serde_json::Value::deserialize(deserializer)? {
            // Jinja would rank every number below any text.
            String(source) if QUOTED_BOUND.is_match(&source) => {
                Err(de::Error::custom("a number in quotes is text; take the quotes off"))
            }
            String(source) => Self::compile(source).map_err(de::Error::custom),
            constant @ (Bool(_) | Number(_)) => Ok(Self(Form::Constant(Serde(constant).into()))),
            _ => Err(de::Error::custom("expected a number, true, false or an expression in quotes")),
        }
    }
}

/// A truth counts as 0 or 1, and so does the nothing that `1 if false` gives.
pub(super) fn number(value: &Value) -> Result<f64, String> {
    if !value.is_number() && value.as_str().is_none() {
        return Ok(value.is_true().into());
    }
    let number = f64::try_from(value.clone()).ok().filter(|it| it.is_finite());
    number.ok_or_else(|| format!("it gave {value:?}, which is not a finite number"))
}

/// Text with Jinja in it. What is put into it is never read as Jinja.
#[derive(Clone, Debug)]
pub struct Template(String);

impl Template {
    pub(super) fn render(&self, scope: &Value) -> Result<String, String> {
        let text = self.render_with(&ENGINE, scope)?;
        if text.len() > MAX_OUTPUT_LENGTH {
            return Err(format!("it gave {} bytes, over the limit of 128 KiB", text.len()));
        }
        Ok(text)
    }

    /// A prompt quotes the conversation, so its limits grow with `variables`.
    pub(super) fn render_prompt(&self, variables: &serde_json::Value) -> Result<String, String> {
        self.render_with(&create_prompt_engine(variables.to_string().len()), &Serde(variables).into())
    }

    fn render_with(&self, engine: &Environment, scope: &Value) -> Result<String, String> {
        if !self.0.contains('{') {
            return Ok(self.0.trim().into());
        }
        engine
            .render_str(&self.0, scope)
            .map(|text| text.trim().into())
            .map_err(|error| describe_error(&error))
    }

    /// What every rendering starts with.
    pub(super) fn lead(&self) -> &str {
        self.0.split('{').next().unwrap_or_default().trim()
    }

    pub(super) fn variables(&self) -> HashSet<String> {
        ENGINE.template_from_str(&self.0).map(|it| it.undeclared_variables(true)).unwrap_or_default()
    }

    /// A name in single braces, which Jinja would leave as it is.
    pub(super) fn single_braces(&self) -> Option<&str> {
        let pieces = self.0.split("{{").flat_map(|piece| piece.split('{').skip(1));
        let is_name = |text: &&str| text.chars().all(|it| it.is_alphanumeric() || "_. ".contains(it));
        pieces
            .filter_map(|piece| Some(piece.split_once('}')?.0.trim()))
            .find(|it| !it.is_empty() && is_name(it))
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Windows saves a multi-line string with carriage returns in it.
        let source = String::deserialize(deserializer)?.replace("\r\n", "\n");
        check_source_size(&source, false).map_err(de::Error::custom)?;
        ENGINE.template_from_str(&source).map_err(|error| de::Error::custom(describe_error(&error)))?;
        Ok(Self(source))
    }
}
