//! Interprets the body of a chat completion, or of an error.

use reqwest::StatusCode;
use serde_json::Value;

/// The `error.code` values with which OpenAI, Azure and Alibaba reject a flagged prompt.
const CONTENT_FILTER_CODES: [&str; 4] =
    ["content_filter", "content_policy_violation", "invalid_prompt", "data_inspection_failed"];

/// A choice's answer, without any reasoning that came before it. It is empty unless the choice ran to its
/// end: text that was cut may be reasoning, since some chat templates open `<think>` themselves.
pub fn extract_content(choice: &Value) -> String {
    if is_truncated(choice) || choice["finish_reason"] == "content_filter" {
        return String::new();
    }
    let content = &choice["message"]["content"];
    let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    let text: String = content.as_str().into_iter().chain(parts).collect();
    match text.rsplit_once("</think>") {
        Some((_, answer)) => answer.trim().into(),
        None if text.trim_start().starts_with("<think>") => String::new(),
        None => text.trim().into(),
    }
}

/// Whether the token limit ended the choice.
pub(crate) fn is_truncated(choice: &Value) -> bool {
    choice["finish_reason"] == "length"
}

/// Whether a content filter rejected the prompt. OpenRouter's moderation gives `flagged_input` and no code.
pub(crate) fn is_filtered(body: &Value) -> bool {
    let error = &body["error"];
    CONTENT_FILTER_CODES.iter().any(|code| error["code"] == *code)
        || !error["metadata"]["flagged_input"].is_null()
}

/// The status that a response stands for. A gateway reports its provider's failure inside a 200.
pub(crate) fn resolve_status(status: StatusCode, body: &Value) -> StatusCode {
    let error = find_error(body);
    if !status.is_success() || (error.is_null() && body["choices"][0]["finish_reason"] != "error") {
        return status;
    }
    let code = error["code"].as_u64().filter(|code| (400..600).contains(code));
    code.and_then(|code| StatusCode::from_u16(code as u16).ok()).unwrap_or(StatusCode::BAD_GATEWAY)
}

pub(crate) fn extract_error_message(body: &Value) -> String {
    let error = find_error(body);
    let candidates = [&error["message"], error, &body["detail"], &body["message"]];
    let message = candidates.into_iter().find(|value| !value.is_null()).unwrap_or(body);
    message.as_str().map_or_else(|| message.to_string(), String::from)
}

fn find_error(body: &Value) -> &Value {
    if body["error"].is_null() { &body["choices"][0]["error"] } else { &body["error"] }
}
