//! Words a task's acts and prompts, and recognises acts by the file's own phrases and patterns.

use minijinja::Value;
use serde_json::json;
use toml::Spanned;

use super::fields::tidy;
use super::scope::Scope;
use super::{Prompt, State, TaskError, Template, User};
use crate::request::Message;
use crate::text::{fidelity::figures, normalise};
use crate::{Parameters, Side};

/// The most messages, and characters of each, that a prompt quotes.
const QUOTED_MESSAGES: usize = 40;
const QUOTED_LENGTH: usize = 2000;

impl State {
    fn render_in(&self, template: &Spanned<Template>, scope: &Value) -> Result<String, TaskError> {
        template.get_ref().render(scope).map_err(|message| self.task().fault(template.span(), message))
    }

    /// One of the task's templates, filled in.
    pub fn render(&self, template: &Spanned<Template>) -> Result<String, TaskError> {
        self.render_in(template, &Scope::of(self).into())
    }

    /// The act and the scope of one of our actions, or of one of their acts.
    fn about(&self, side: Side, place: usize) -> (usize, Value) {
        let candidate = (side == Side::Us).then_some(place);
        (self.task().act_of(side, place), Scope { candidate, ..Scope::of(self) }.into())
    }

    /// The ways to word one of our actions, or one of their acts.
    pub fn phrases(&self, side: Side, place: usize) -> Result<Vec<String>, TaskError> {
        let (act, scope) = self.about(side, place);
        self.task().act(side, act).1.phrases.iter().map(|it| self.render_in(it, &scope)).collect()
    }

    /// One of those. Counting on from `seed` keeps neighbouring turns from sharing a phrase.
    pub fn word(&self, side: Side, place: usize, seed: u64) -> Result<String, TaskError> {
        let (act, scope) = self.about(side, place);
        let (name, rules) = self.task().act(side, act);
        let turn = seed.wrapping_add(self.turn() as u64) % rules.phrases.len().max(1) as u64;
        rules
            .phrases
            .get(turn as usize)
            .map_or_else(|| Ok(format!("({name})")), |it| self.render_in(it, &scope))
    }

    /// Tells an LLM how to word an action, if the file says.
    pub fn instruction(&self, action: usize) -> Result<Option<String>, TaskError> {
        let (act, scope) = self.about(Side::Us, action);
        self.task().act(Side::Us, act).1.instruction.as_ref().map(|it| self.render_in(it, &scope)).transpose()
    }

    /// Who an LLM is to be when it plays `user`.
    pub fn persona(&self, user: &User) -> Result<String, TaskError> {
        let scope = Scope::with_user(self, user).into();
        let persona = self.task().users[user.kind].get_ref().persona.as_ref();
        persona.map_or(Ok(String::new()), |it| self.render_in(it, &scope))
    }

    /// A prompt about `messages`. Each is quoted on one line, so none can pose as another's or as ours.
    pub fn prompt(
        &self,
        prompt: Prompt,
        messages: &[Message],
        mut variables: serde_json::Value,
    ) -> Result<String, TaskError> {
        let quote = |message: &Message| {
            let speaker = if message.side == Side::Us { "Assistant" } else { "User" };
            format!("{speaker}: {}", json!(message.text.chars().take(QUOTED_LENGTH).collect::<String>()))
        };
        let quoted: Vec<String> =
            messages[messages.len().saturating_sub(QUOTED_MESSAGES)..].iter().map(quote).collect();
        variables["transcript"] = quoted.join("\n").into();
        variables["setting"] = self.render(&self.task().setting)?.into();
        let template = &self.task().prompts[&prompt];
        template
            .get_ref()
            .render_prompt(&variables)
            .map_err(|message| self.task().fault(template.span(), message))
    }

    /// The action whose phrase ends our `text`, or the reply whose phrase is all of theirs.
    pub fn recognise(&self, side: Side, text: &str) -> Result<Option<usize>, TaskError> {
        let (task, text) = (self.task(), text.trim());
        let mut best: Option<(usize, usize)> = None;
        for place in 0..if side == Side::Us { task.actions.len() } else { task.replies.len() } {
            let (act, scope) = self.about(side, place);
            for phrase in task.act(side, act).1.phrases.iter().filter(|it| text.contains(it.get_ref().lead()))
            {
                let phrase = self.render_in(phrase, &scope)?;
                let fits = text
                    .strip_suffix(&phrase)
                    .is_some_and(|rest| rest.is_empty() || (side == Side::Us && rest.ends_with(' ')));
                if fits && phrase.len() > best.map_or(0, |(length, _)| length) {
                    best = Some((phrase.len(), place));
                }
            }
        }
        Ok(best.map(|(_, place)| place))
    }

    /// The first of one side's acts whose `pattern` and `detect` both fit `text`.
    pub fn detect(&self, side: Side, text: &str) -> Result<Option<usize>, TaskError> {
        let text = normalise(text);
        let scope = Scope { text: Some(text.trim().into()), ..Scope::of(self) }.into();
        for (place, rules) in self.task().acts_of(side).values().map(Spanned::get_ref).enumerate() {
            let fits = rules.pattern.as_ref().map_or(rules.detect.is_some(), |it| it.is_match(text.trim()));
            if fits && self.holds(rules.detect.as_ref(), &scope)? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// The values of our act's parameters that `text` names. A lone number stands, listed or not.
    pub fn parameters_in(&self, act: usize, text: &str) -> Parameters {
        let (text, parameters) = (normalise(text), &self.task().act(Side::Us, act).1.parameters);
        let numbers = figures(&text);
        let is_named = |value: &&serde_json::Value| match value.as_str() {
            Some(word) => text.contains(&normalise(word)),
            None => value.as_f64().is_some_and(|it| numbers.contains(&it)),
        };
        let find = |(name, values): (&String, &Vec<serde_json::Value>)| {
            let lone = numbers
                .first()
                .filter(|_| numbers.len() == 1 && parameters.len() == 1 && values[0].is_number());
            Some((name.clone(), tidy(&values.iter().find(is_named).cloned().or(lone.map(|&it| it.into()))?)))
        };
        parameters.iter().filter_map(find).collect()
    }
}
