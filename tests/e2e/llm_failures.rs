//! LLM responses that are truncated, filtered or errors in disguise.

use std::fs;

use serde_json::{Value, json};

use crate::llm::{FIXED_PRICE, eval, means};
use crate::mock::{Call, Mock, fails, response, says};
use crate::support::{json_lines, path, run, text};

const REPLY: &str = "How about $120 then?";

fn finish_with(finish_reason: &str, content: &str) -> String {
    response(
        200,
        "",
        &json!({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}),
    )
}

fn block_prompt() -> String {
    response(400, "", &json!({"error": {"code": "content_filter", "message": "The prompt was filtered"}}))
}

fn has_small_token_limit(call: &Call) -> bool {
    call.body["max_tokens"].as_u64().is_some_and(|limit| limit < 1000)
}

/// The `worded_by` of an answer whose speaker is `mock`.
fn get_author(mock: &Mock, flags: &[&str]) -> Value {
    let output = run(&[&["plan", "--json", "--llm", &mock.url], flags].concat(), FIXED_PRICE);
    assert!(output.status.success(), "{}", text(&output.stderr));
    json_lines(&output)[0]["worded_by"].clone()
}

#[test]
fn truncated_reasoning_is_never_a_verdict() {
    let reasoning = "Yes, so the user asks whether a deal was made. Let me";
    let judge = Mock::new(move |call, _| match call.prompt().contains("from 1") {
        _ if has_small_token_limit(call) => finish_with("length", reasoning),
        is_rating => says(&format!("{reasoning} see.</think>{}", if is_rating { "2" } else { "No" })),
    });
    let mean = means(&eval(&["--judge", &judge.url]));
    assert_eq!((&mean["judged_success"]["value"], &mean["quality"]["value"]), (&json!(0.0), &json!(2.0)));

    let output = eval(&["--judge", &Mock::of([finish_with("length", reasoning)]).url]);
    assert!(output.status.code() == Some(1) && means(&output)["judged_success"].is_null());
}

#[test]
fn the_token_limit_is_extended_after_an_error_and_omitted_if_it_exceeds_the_context() {
    let mock =
        Mock::new(|call, _| match call.body.get("max_tokens").or(call.body.get("max_completion_tokens")) {
            Some(limit) if limit.as_u64() < Some(1000) => fails(
                400,
                "",
                "Could not finish the message because max_tokens or model output limit was reached.",
            ),
            Some(_) => fails(400, "", "'max_tokens' or 'max_completion_tokens' is too large: 4216."),
            None => says(REPLY),
        });
    assert_eq!((get_author(&mock, &[]), mock.calls().len()), (json!("llm"), 3));
}

#[test]
fn a_filtered_reply_or_prompt_gives_the_built_in_reply() {
    for filtered in [finish_with("content_filter", REPLY), block_prompt()] {
        assert_eq!(get_author(&Mock::of([filtered]), &[]), "phrase book");
    }
}

#[test]
fn a_filtered_prompt_costs_an_evaluation_only_its_own_episode() {
    let output = eval(&["--judge", &Mock::of([block_prompt()]).url]);
    assert!(means(&output)["score"]["value"].is_number() && text(&output.stderr).contains("content filter"));

    // One episode runs at a time, so the first one takes all three blocked calls.
    let user = Mock::new(|_, call_index| if call_index < 3 { block_prompt() } else { says("OK, deal.") });
    let directory = tempfile::tempdir().unwrap();
    let output = eval(&["--user", &user.url, "--concurrency", "1", "--out", &path(directory.path(), "")]);
    assert_eq!((output.status.code(), &means(&output)["deal"]["value"]), (Some(1), &json!(1.0)));
    assert!(text(&output.stderr).contains("1 episodes were aborted"), "{}", text(&output.stderr));
    assert!(
        fs::read_to_string(directory.path().join("report.html")).unwrap().contains("1 episodes were aborted")
    );
}

#[test]
fn training_survives_a_filtered_prompt_and_stops_if_most_are_filtered() {
    for (blocked_count, is_success) in [(3, true), (usize::MAX, false)] {
        let user = Mock::new(
            move |_, call_index| if call_index < blocked_count { block_prompt() } else { says("Cancel it.") },
        );
        let directory = tempfile::tempdir().unwrap();
        let [recipe, out] = ["recipe.toml", "out"].map(|name| path(directory.path(), name));
        fs::write(&recipe, "[policy]\nhidden = 8\nsteps = 4\nbatch = 4\nepisodes = 4").unwrap();
        let flags = ["--task", "tasks/retention.toml", "--user", &user.url, "--concurrency", "1"];
        let output = run(&[&["train", &recipe, "--out", &out], &flags[..]].concat(), "");
        let message = text(&output.stderr);
        assert!(output.status.success() == is_success && message.contains("aborted"), "{message}");
    }
}

#[test]
fn a_provider_error_inside_a_200_is_retried() {
    let error = json!({"code": 502, "message": "Provider returned error"});
    let partial = json!({"message": {"content": "How about $120"}, "finish_reason": "error", "error": error});
    for body in [json!({"error": error}), json!({"choices": [partial]})] {
        let mock = Mock::of([response(200, "", &body), says(REPLY)]);
        assert_eq!((get_author(&mock, &[]), mock.calls().len()), (json!("llm"), 2));
    }
}

#[test]
fn choices_are_requested_singly_from_a_server_that_refuses_several() {
    for (status, message) in [
        (500, "Only one completion choice is allowed"),
        (400, "n_cmpl cannot be greater than the number of slots"),
    ] {
        let mock = Mock::new(
            move |call, _| if call.body["n"].is_null() { says(REPLY) } else { fails(status, "", message) },
        );
        assert_eq!((get_author(&mock, &["--candidates", "3"]), mock.calls().len()), (json!("llm"), 4));
    }
}
