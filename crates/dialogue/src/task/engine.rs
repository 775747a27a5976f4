//! The Jinja engine of task files, with its limits on time, memory and stack depth.

use std::collections::HashSet;
use std::sync::LazyLock;

use minijinja::machinery::{Token, tokenize};
use minijinja::{Environment, Error, ErrorKind, State, UndefinedBehavior};

use crate::text::words::{Run, words};

/// One unit of fuel pays for an instruction, or for this many bytes of data.
const BYTES_PER_FUEL: usize = 64;
/// For one evaluation. It also bounds how deeply a loop can nest a list, and so the stack depth.
const BASE_FUEL: u64 = 5_000;
/// For an expression that reads a message, which may be 4 MiB. An expression cannot loop.
const MESSAGE_FUEL: u64 = 2_000_000;
/// A prompt may process each byte of its variables this many times.
const INPUT_PASSES: usize = 16;
const MAX_RECURSION: usize = 100;
const MAX_SOURCE_LENGTH: usize = 64 << 10;
/// The compiler recurses once for each operator in a chain.
const MAX_OPERATION_TOKENS: usize = 1000;
pub(super) const MAX_OUTPUT_LENGTH: usize = 128 << 10;

pub(super) static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| create_engine(BASE_FUEL));
pub(super) static MESSAGE_ENGINE: LazyLock<Environment<'static>> =
    LazyLock::new(|| create_engine(MESSAGE_FUEL));

fn create_engine(fuel: u64) -> Environment<'static> {
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_fuel(Some(fuel));
    engine.set_recursion_limit(MAX_RECURSION);
    engine.add_function("says", |state: &State, text: &str, phrase: &str| -> Result<bool, Error> {
        Ok(Run::new(&split_words(state, text)?).contains(&Run::new(&split_words(state, phrase)?)))
    });
    engine.add_function("share", |state: &State, text: &str, of: &str| -> Result<f64, Error> {
        let (actual, expected) =
            (HashSet::<String>::from_iter(split_words(state, text)?), split_words(state, of)?);
        Ok(expected.iter().filter(|word| actual.contains(*word)).count() as f64
            / expected.len().max(1) as f64)
    });
    engine
}

fn split_words(state: &State, text: &str) -> Result<Vec<String>, Error> {
    state.consume_fuel((text.len() / BYTES_PER_FUEL) as u64).map(|()| words(text))
}

/// An engine for a prompt whose variables have `input_length` bytes.
pub(super) fn create_prompt_engine(input_length: usize) -> Environment<'static> {
    let mut engine = ENGINE.clone();
    engine.set_fuel(Some(BASE_FUEL + (INPUT_PASSES * input_length / BYTES_PER_FUEL) as u64));
    engine
}

/// Refuses a `source` that is too large to compile safely. The compiler reports syntax errors.
pub(super) fn check_source_size(source: &str, is_expression: bool) -> Result<(), String> {
    if source.len() > MAX_SOURCE_LENGTH {
        return Err(format!("it has {} bytes, over the limit of 64 KiB", source.len()));
    }
    let tokens = tokenize(source, is_expression, Default::default()).map_while(Result::ok);
    let is_literal = |token: &Token| {
        matches!(
            token,
            Token::TemplateData(_)
                | Token::Str(_)
                | Token::String(_)
                | Token::Int(_)
                | Token::Float(_)
                | Token::Comma
        )
    };
    match tokens.filter(|(token, _)| !is_literal(token)).count() {
        0..=MAX_OPERATION_TOKENS => Ok(()),
        count => Err(format!("it has {count} names, operators and brackets, over the limit of 1,000")),
    }
}

/// Jinja's own message, without a position in a source that the user does not think of as one.
pub(super) fn describe_error(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => {
            "it is over the limit on steps and data; shorten its loops or repetitions".into()
        }
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}
