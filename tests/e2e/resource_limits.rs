//! Task files and requests that would take unbounded time, memory or stack.

use std::fs;
use std::process::Output;

use serde_json::json;

use crate::support::{forespeak, json_lines, path, root, text, wait_for_output};

const PHRASE: &str = "I'll cancel your subscription now. Thank you for having been with us.";
const CONDITION: &str = "theirs.cancel > 0";

fn run_plan(task: &str, request: &serde_json::Value) -> Output {
    let directory = tempfile::tempdir().unwrap();
    let [task_file, request_file] = ["task.toml", "request.json"].map(|name| path(directory.path(), name));
    fs::write(&task_file, task).and_then(|()| fs::write(&request_file, request.to_string())).unwrap();
    wait_for_output(forespeak(&["plan", &request_file, "--json", "--task", &task_file]).spawn().unwrap())
}

fn read_retention_task() -> String {
    fs::read_to_string(root().join("tasks/retention.toml")).unwrap()
}

/// Plans after `message_count` cancellations, with `replacement` for `original` in the retention task.
fn plan_with_edit(original: &str, replacement: &str, message_count: usize) -> Output {
    let task = read_retention_task();
    assert!(task.contains(original));
    let messages = vec![json!({"role": "user", "content": "cancel"}); message_count];
    run_plan(
        &task.replacen(original, replacement, 1),
        &json!({"goal": {"type": "retention"}, "messages": messages}),
    )
}

#[test]
fn a_template_or_an_expression_past_a_limit_is_refused_with_its_line() {
    let repeat_loop = |body: &str| {
        format!(
            "{{% for a in range(9999) %}}{{% for b in range(9999) %}}{{% for c in range(9999) %}}{body}{}",
            "{% endfor %}".repeat(3)
        )
    };
    let nesting = format!(
        "{{% set ns = namespace(x=1) %}}{}",
        repeat_loop("{% set ns.x = [[[[[[[[[[ns.x]]]]]]]]]] %}")
    );
    let cases = [
        (PHRASE, format!("{{{{ {} }}}}", vec!["turn"; 12_000].join("+")), "limit of 1,000"),
        (PHRASE, format!("{{% if turn %}}{}{{% endif %}}", "{%elif turn%}".repeat(4000)), "limit of 1,000"),
        (CONDITION, format!("{}1", "-".repeat(60_000)), "limit of 1,000"),
        (PHRASE, "x".repeat(70_000), "limit of 64 KiB"),
        (PHRASE, "{{ 'x' * (140000 + turn) }}".into(), "limit of 128 KiB"),
        (PHRASE, repeat_loop(""), "limit on steps and data"),
        (PHRASE, "{{ 'x' * (99999999 + turn) }}".into(), "limit on steps and data"),
        (PHRASE, nesting, "limit on steps and data"),
        (PHRASE, "{% macro m(n) %}{{ n(n) }}{% endmacro %}{{ m(m) }}".into(), "recursion limit"),
        (CONDITION, "([turn] * 99999999) | sort | length".into(), "limit on steps and data"),
    ];
    for (original, replacement, cause) in cases {
        let output = plan_with_edit(original, &replacement, if original == PHRASE { 2 } else { 1 });
        let message = [text(&output.stdout), text(&output.stderr)].concat();
        assert!(
            output.status.code() == Some(2)
                && message.contains("task.toml: line ")
                && message.contains(cause),
            "{cause}: {message}"
        );
    }
}

#[test]
fn the_longest_allowed_expression_fits_a_worker_threads_stack() {
    for expression in [
        format!("{}turn", "-".repeat(999)),
        vec!["turn"; 500].join("+"),
        format!("turn{}", "|abs".repeat(499)),
    ] {
        let source = read_retention_task().replacen(CONDITION, &expression, 1);
        // 2 MiB is the default of Rust's and rayon's threads.
        let parse = move || forespeak::Task::parse(&source, "task.toml").map(drop);
        std::thread::Builder::new().stack_size(2 << 20).spawn(parse).unwrap().join().unwrap().unwrap();
    }
}

#[test]
fn traits_that_use_earlier_traits_are_evaluated_once() {
    let chain: String =
        (1..=40).map(|index| format!("t{index} = \"(user.t{0} + user.t{0}) / 2\"\n", index - 1)).collect();
    let task = read_retention_task().replacen(
        "luck = [0, 1]",
        &format!("t0 = [0, 1]\n{chain}luck = \"user.t40\""),
        1,
    );
    let request = json!({"goal": {"type": "retention", "max_turns": 1}, "lookahead": 0, "messages": [{"role": "user", "content": "cancel"}]});
    assert!(json_lines(&run_plan(&task, &request))[0]["move"]["act"].is_string());
}

/// Quadratic work would run into the timeout of `wait_for_output`.
#[test]
fn a_long_question_about_many_facts_is_answered() {
    const COUNT: usize = 100_000;
    let words: Vec<String> = (0..COUNT).map(|index| format!("w{index}")).collect();
    let mut knowledge = vec![json!(["Up", "director", "Pete Docter"])];
    knowledge.extend(words.iter().map(|word| json!([format!("{word}x"), word, "1"])));
    let question = format!("Who, {}, is the director of Up?", words.join(" "));
    let goal = json!({"type": "recommend", "item": "Up", "domain": "movie", "knowledge": knowledge});
    let request = json!({"goal": goal, "lookahead": 0, "messages": [{"role": "user", "content": question}]});
    let answer = json_lines(&run_plan(&read_retention_task(), &request)).remove(0);
    assert!(answer["reply"].as_str().is_some_and(|reply| reply.contains("Pete Docter")), "{answer}");
}
