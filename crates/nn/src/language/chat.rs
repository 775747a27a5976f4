//! A causal model's chat template, rendered as `transformers` renders it.

use minijinja::{Environment, ErrorKind, context};
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use super::{Pretrained, Tokenizer};
use crate::Error;

/// The file that has the template and names the special tokens.
pub const CHAT: &str = "tokenizer_config.json";

/// Bounds one rendering to this many instructions, or 64 bytes of data for each.
const TEMPLATE_FUEL: u64 = 1_000_000;

/// One message of a chat.
#[derive(Clone, Debug, Serialize)]
pub struct Said {
    /// `system`, `user` or `assistant`.
    pub role: &'static str,
    /// Its text.
    pub content: String,
}

/// Turns messages into a model's tokens.
pub struct Chat {
    /// The model's tokenizer.
    pub tokenizer: Tokenizer,
    /// The tokens that end a message. The first is the usual one.
    pub stops: Vec<i32>,
    /// The tokens that are neither text nor a stop.
    pub banned: Vec<i32>,
    templates: Environment<'static>,
}

fn fault(reason: impl std::fmt::Display) -> Error {
    Error::Checkpoint(format!("its chat template: {reason}"))
}

/// `{% generation %}` only marks the assistant's tokens for training, so it becomes a block that always renders.
fn replace_generation_tags(source: &str) -> String {
    let tag = Regex::new(r"(\{%[-+]?)\s*(end)?generation\s*([-+]?%\})").expect("the pattern is valid");
    let replace = |found: &regex::Captures| {
        format!("{} {} {}", &found[1], if found.get(2).is_some() { "endif" } else { "if true" }, &found[3])
    };
    tag.replace_all(source, replace).into_owned()
}

/// The template function `strftime_now`, in UTC.
fn format_current_time(format: &str) -> Result<String, minijinja::Error> {
    let elapsed = web_time::UNIX_EPOCH.elapsed().unwrap_or_default();
    jiff::Timestamp::from_second(elapsed.as_secs() as i64)
        .and_then(|now| jiff::fmt::strtime::format(format, now))
        .map_err(|error| minijinja::Error::new(ErrorKind::InvalidOperation, error.to_string()))
}

impl Chat {
    /// The chat form of a causal model.
    pub fn of(model: &Pretrained) -> Result<Self, Error> {
        if !model.config.is_causal() {
            return Err(Error::Checkpoint(
                "a masked language model cannot reply; take a Llama or a Qwen2".into(),
            ));
        }
        let (tokenizer, settings) = (model.load_tokenizer()?, &model.chat);
        let listed =
            settings["chat_template"].as_array().into_iter().flatten().find(|it| it["name"] == "default");
        let source = listed.map_or(&settings["chat_template"], |it| &it["template"]).as_str();
        let source = source.ok_or_else(|| fault("there is none; take an instruction-tuned model"))?;
        let special = |name: &str| settings[name].get("content").unwrap_or(&settings[name]).as_str();

        let mut templates = Environment::new();
        let syntax = minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        templates.set_syntax(syntax.map_err(fault)?);
        templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        templates.add_function("raise_exception", |message: String| -> Result<String, _> {
            Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        templates.add_function("strftime_now", format_current_time);
        templates.set_fuel(Some(TEMPLATE_FUEL));
        for name in ["bos_token", "eos_token"] {
            templates.add_global(name, special(name).unwrap_or_default().to_owned());
        }
        templates.add_template_owned("chat", replace_generation_tags(source)).map_err(fault)?;

        let mut stops = tokenizer.encode_marked(special("eos_token").unwrap_or_default())?;
        let others = model.config.field("eos_token_id");
        let others = others.as_array().map_or(std::slice::from_ref(others), Vec::as_slice);
        stops.extend(others.iter().filter_map(Value::as_i64).map(|it| it as i32));
        let tokens =
            model.arrays.get(&model.config.token_tensors().embedding).and_then(|it| it.shape.first());
        let tokens = tokens.map_or(0, |&rows| rows as i32);
        stops.retain(|it| (0..tokens).contains(it));
        if stops.is_empty() {
            return Err(fault("no eos_token is named"));
        }
        let known = tokenizer.tokens() as i32;
        let is_banned = |it: &i32| (*it >= known || tokenizer.is_control(*it)) && !stops.contains(it);
        Ok(Self { banned: (0..tokens).filter(is_banned).collect(), tokenizer, stops, templates })
    }

    /// The prompt for the assistant's next message. A control token inside a message stays text.
    pub fn prompt(&self, messages: &[Said]) -> Result<Vec<i32>, Error> {
        let defuse = |it: &Said| Said { role: it.role, content: self.tokenizer.defused(&it.content) };
        let messages = minijinja::value::Serde(messages.iter().map(defuse).collect::<Vec<_>>());
        let template = self.templates.get_template("chat").map_err(fault)?;
        let text = template.render(context! { messages, add_generation_prompt => true }).map_err(fault)?;
        Some(self.tokenizer.encode_marked(&text)?)
            .filter(|it| !it.is_empty())
            .ok_or_else(|| fault("it is empty"))
    }

    /// The tokens of a whole reply.
    pub fn reply(&self, text: &str) -> Result<Vec<i32>, Error> {
        Ok([self.tokenizer.encode(text)?, vec![self.stops[0]]].concat())
    }

    /// The text of a continuation, and whether it came to its end.
    pub fn text(&self, tokens: &[i32]) -> (String, bool) {
        let is_whole = tokens.last().is_some_and(|it| self.stops.contains(it));
        (self.tokenizer.decode(&tokens[..tokens.len() - usize::from(is_whole)]).trim().into(), is_whole)
    }
}
