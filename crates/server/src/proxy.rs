//! `/v1/chat/completions`: plans the move, has the caller's own LLM word it, and checks the wording.

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use forespeak::llm::{Forwarded, extract_content};
use forespeak::{Answer, Request, RequestError};
use forespeak_dialogue::request::replace_lone_surrogates;
use serde_json::{Map, Value, json};

use crate::completion::Completion;
use crate::failure::Failure;
use crate::routes::Place;
use crate::work::blocking;
use crate::{Shared, guard};

/// The model's name where no LLM has one.
pub(crate) const MODEL: &str = "forespeak";
/// How often the LLM is asked before the phrase book's wording is sent.
const TRIES: usize = 2;

type Fields = Map<String, Value>;

pub(crate) async fn complete(
    shared: Arc<Shared>,
    headers: &HeaderMap,
    (place, json): (Place, String),
) -> Result<Response, Failure> {
    let own = shared.clone();
    let (mut body, request) = shared.work.on_a_core(move |_| Ok(split(&json, own.goal.as_ref())?)).await?;
    let (request, answer) = shared.work.plan(request, None).await?;
    let streaming = [body.remove("stream"), body.remove("stream_options")].map(Option::unwrap_or_default);
    let model = body.get("model").cloned().unwrap_or(MODEL.into());
    let mut completion = Completion::saying(&answer.reply, model);
    if shared.speaker.is_some() {
        // A key that was meant for this server goes no further.
        let key = guard::bearer(headers).filter(|_| shared.key.is_none()).map(String::from);
        completion = blocking(move || {
            (word(&shared, body, key.as_deref(), (&request, &answer), completion), drop(place)).0
        })
        .await?;
    }
    Ok(if streaming[0] == true {
        completion.streamed(streaming[1]["include_usage"] == true)
    } else {
        completion.whole()
    })
}

/// The caller's body without our field, and the request to plan for.
fn split(json: &str, goal: Option<&Fields>) -> Result<(Fields, String), RequestError> {
    let mut body: Fields =
        serde_json::from_str(&replace_lone_surrogates(json.trim_start_matches('\u{feff}')))
            .map_err(|error| RequestError::whole(format!("the request is no JSON object: {error}")))?;
    let given = body.remove("forespeak");
    let request = goal.or(given.as_ref().and_then(Value::as_object)).cloned();
    let mut request = request
        .ok_or_else(|| RequestError::at("forespeak", "needs a `goal`, since the server has no --goal"))?;
    let field = |name: &str| body.get(name).unwrap_or(&Value::Null);
    if !field("messages").is_array() {
        return Err(RequestError::at("messages", "must be a list"));
    }
    if !field("n").is_null() && *field("n") != 1 {
        return Err(RequestError::at("n", "must be 1, since there is one move"));
    }
    if field("response_format")["type"].as_str().is_some_and(|it| it != "text") {
        return Err(RequestError::at(
            "response_format",
            "must be text, since the reply is checked against the move",
        ));
    }
    request.extend([("messages".into(), field("messages").clone()), ("lookahead".into(), 0.into())]);
    Ok((body, Value::from(request).to_string()))
}

/// The bot's messages, with the instruction after its system prompt. A move that commits us is worded
/// without what either side said, though with this turn's tool calls and their results.
fn instructed(messages: &[Value], answer: &Answer, commits: bool) -> Vec<Value> {
    let is_system = |it: &Value| it["role"] == "system" || it["role"] == "developer";
    let mut messages = messages.to_vec();
    if commits {
        let spoken =
            |it: &Value| it["role"] == "user" || (it["role"] == "assistant" && it["tool_calls"][0].is_null());
        let this_turn = messages.split_off(messages.iter().rposition(spoken).map_or(0, |at| at + 1));
        let (prompts, tool_use): (Vec<_>, Vec<_>) = this_turn.into_iter().partition(is_system);
        messages.retain(is_system);
        messages.extend(
            prompts
                .into_iter()
                .chain([json!({ "role": "user", "content": "Write your next message." })])
                .chain(tool_use),
        );
    }
    let instruction = format!(
        "Your next message must do this: {}\nA plain way to say it: {}\nKeep it to one or two short sentences. Add no number, offer or promise.",
        answer.instruction,
        json!(answer.reply)
    );
    // Many chat templates take only one system message, and only at the start.
    match messages.first_mut().filter(|it| is_system(it)).map(|it| &mut it["content"]) {
        Some(Value::String(prompt)) => *prompt = format!("{prompt}\n\n{instruction}"),
        Some(Value::Array(parts)) => parts.push(json!({ "type": "text", "text": instruction })),
        _ => messages.insert(0, json!({ "role": "system", "content": instruction })),
    }
    messages
}

/// `plain` with the LLM's tool calls, or its wording if that passes the check. It blocks while it waits.
fn word(
    shared: &Shared,
    mut body: Fields,
    key: Option<&str>,
    (request, answer): (&Request, &Answer),
    mut plain: Completion,
) -> Result<Completion, Failure> {
    let (Some(speaker), planner) = (&shared.speaker, &shared.work.planner) else { return Ok(plain) };
    let (made, wording) = (&answer.next_move, answer.wording());
    let checker =
        planner.checker(request, made, &wording, &made.context(request).focus().fact_lines().join("\n"))?;
    let messages = body["messages"].as_array().map_or(&[][..], Vec::as_slice);
    body["messages"] = instructed(messages, answer, planner.read(request)?.commits(made)?).into();
    body.extend(speaker.model().map(|it| ("model".into(), it.into())));
    let body = Value::from(body);
    for _ in 0..TRIES {
        let upstream = match speaker.forward(&body, key).map_err(forespeak::Error::from)? {
            Forwarded::Answer(upstream) => upstream,
            Forwarded::Refusal { status, message, wait } => return Err(refusal(status, &message, wait)),
        };
        plain.account_for(&upstream);
        let choice = &upstream["choices"][0];
        if let Some(calls) = choice["message"]["tool_calls"].as_array().filter(|it| !it.is_empty()) {
            return Ok(plain.calling(calls));
        }
        let text = extract_content(choice);
        if checker.passes(&text)? {
            return Ok(plain.worded(text));
        }
    }
    Ok(plain)
}

/// What the caller can mend keeps its status. The rest is the gateway's trouble.
fn refusal(status: u16, message: &str, retry_after: Option<std::time::Duration>) -> Failure {
    let status = StatusCode::from_u16(status).ok().filter(StatusCode::is_client_error);
    let mut failure =
        Failure::new(status.unwrap_or(StatusCode::BAD_GATEWAY), format!("the LLM answered: {message}"));
    failure.retry_after = retry_after;
    failure
}
