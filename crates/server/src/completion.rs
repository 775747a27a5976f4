//! A reply in the OpenAI chat API's two forms. It holds the reply or the tool calls and nothing else:
//! a plan would show our hand, and an LLM's other fields have not been checked.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

const COUNTS: [&str; 3] = ["prompt_tokens", "completion_tokens", "total_tokens"];

pub(crate) struct Completion {
    model: Value,
    text: Option<String>,
    tool_calls: Vec<Value>,
    /// The tokens that the LLM has been paid for, over all tries.
    usage: [u64; 3],
}

impl Completion {
    pub(crate) fn saying(text: &str, model: Value) -> Self {
        Self { model, text: Some(text.into()), tool_calls: Vec::new(), usage: [0; 3] }
    }

    pub(crate) fn worded(self, text: String) -> Self {
        Self { text: Some(text), ..self }
    }

    pub(crate) fn calling(self, calls: &[Value]) -> Self {
        Self { text: None, tool_calls: calls.iter().filter(|it| it.is_object()).cloned().collect(), ..self }
    }

    pub(crate) fn account_for(&mut self, upstream: &Value) {
        for (sum, name) in self.usage.iter_mut().zip(COUNTS) {
            *sum = sum.saturating_add(upstream["usage"][name].as_u64().unwrap_or(0));
        }
    }

    fn envelope(&self, object: &str) -> Value {
        let created = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let id = format!("chatcmpl-{:016x}", RandomState::new().hash_one(created));
        json!({ "id": id, "object": object, "created": created, "model": self.model })
    }

    fn finish_reason(&self) -> &'static str {
        if self.text.is_some() { "stop" } else { "tool_calls" }
    }

    fn usage(&self) -> Value {
        COUNTS.into_iter().zip(self.usage).collect()
    }

    pub(crate) fn whole(self) -> Response {
        let (mut body, mut message) =
            (self.envelope("chat.completion"), json!({ "role": "assistant", "content": self.text }));
        if self.text.is_none() {
            message["tool_calls"] = self.tool_calls.clone().into();
        }
        body["choices"] = json!([{ "index": 0, "message": message, "logprobs": null, "finish_reason": self.finish_reason() }]);
        body["usage"] = self.usage();
        Json(body).into_response()
    }

    /// The reply is whole, and checked, before its first word is sent.
    pub(crate) fn streamed(self, includes_usage: bool) -> Response {
        let envelope = self.envelope("chat.completion.chunk");
        let event = |choices: Value, usage: Value| {
            let mut chunk = envelope.clone();
            (chunk["choices"], chunk["usage"]) = (choices, usage);
            format!("data: {chunk}\n\n")
        };
        let delta = |delta: Value, reason: Option<&str>| {
            event(json!([{ "index": 0, "delta": delta, "finish_reason": reason }]), Value::Null)
        };
        let words =
            self.text.iter().flat_map(|it| it.split_inclusive(' ')).map(|it| json!({ "content": it }));
        let calls = self.tool_calls.iter().cloned().enumerate().map(|(index, mut call)| {
            call["index"] = index.into();
            json!({ "tool_calls": [call] })
        });
        let deltas =
            [json!({ "role": "assistant" })].into_iter().chain(words).chain(calls).map(|it| delta(it, None));
        let ending = [delta(json!({}), Some(self.finish_reason()))]
            .into_iter()
            .chain(includes_usage.then(|| event(json!([]), self.usage())));
        let events: String = deltas.chain(ending).chain(["data: [DONE]\n\n".into()]).collect();
        ([(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")], events)
            .into_response()
    }
}
