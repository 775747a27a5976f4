//! Chat logs as helpdesks export them.

use std::fs;
use std::process::Output;

use serde_json::{Value, json};

use crate::support::{json_lines, path, run, text};

/// The conversation id, whether the assistant speaks, and the text.
const MESSAGES: [(&str, bool, &str); 8] = [
    ("a", false, "I want to cancel"),
    ("a", true, "How about 10% off for three months?"),
    ("a", false, "Yes please"),
    ("a", true, "Thank you for staying. I'll set that up for you."),
    ("b", false, "Cancel my plan"),
    ("b", true, "How about 20% off for three months?"),
    ("b", false, "OK, I'll take it"),
    ("b", true, "Thank you for staying. I'll set that up for you."),
];

/// One line for each message. `format_row` is given its index, its conversation id, its role from `roles` and its text.
fn format_rows(roles: [&str; 2], format_row: impl Fn(usize, &str, &str, &str) -> String) -> Vec<String> {
    let format = |(index, (id, is_ours, text)): (usize, (&str, bool, &str))| {
        format_row(index, id, roles[usize::from(is_ours)], text)
    };
    MESSAGES.into_iter().enumerate().map(format).collect()
}

fn format_json(roles: [&str; 2], create_row: impl Fn(usize, &str, &str, &str) -> Value) -> Vec<String> {
    format_rows(roles, |index, id, role, text| create_row(index, id, role, text).to_string())
}

/// Rows of an id, a role, a text and a time.
fn format_csv(roles: [&str; 2], format_time: impl Fn(usize) -> String) -> Vec<String> {
    format_rows(roles, |index, id, role, text| format!("{id},{role},\"{text}\",\"{}\"", format_time(index)))
}

fn join_lines(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    [header.to_owned()].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

fn run_on_log(
    log: &str,
    create_arguments: impl Fn(&str, &str) -> Vec<String>,
) -> (Output, tempfile::TempDir) {
    let directory = tempfile::tempdir().unwrap();
    let [file, out] = ["log", "out"].map(|name| path(directory.path(), name));
    fs::write(&file, log).unwrap();
    let arguments = create_arguments(&file, &out);
    (run(&arguments.iter().map(String::as_str).collect::<Vec<_>>(), ""), directory)
}

fn run_score(log: &str, flags: &[&str]) -> Output {
    run_on_log(log, |file, _| {
        ["score", file, "--json"].iter().chain(flags).map(|flag| flag.to_string()).collect()
    })
    .0
}

/// The conversation number, message number and text of each of our replies.
fn list_replies(log: &str, flags: &[&str]) -> Vec<Value> {
    let select = |reply: Value| json!([reply["conversation"], reply["message"], reply["reply"]]);
    json_lines(&run_score(log, flags)).into_iter().map(select).collect()
}

/// The manifest of a retention model trained on `log`, or the error.
fn train_manifest(log: &str, flags: &[&str]) -> Result<String, String> {
    let (output, directory) = run_on_log(log, |file, out| {
        let fixed = ["train", "--task", "tasks/retention.toml", "--steps", "1", "--logs", file, "--out", out];
        fixed.iter().chain(flags).map(|flag| flag.to_string()).collect()
    });
    fs::read_to_string(directory.path().join("out/manifest.json")).map_err(|_| text(&output.stderr).into())
}

fn get_expected_replies() -> Vec<Value> {
    [(1, 2, 1), (1, 4, 3), (2, 2, 5), (2, 4, 7)]
        .map(|(conversation, message, index)| json!([conversation, message, MESSAGES[index].2]))
        .into()
}

#[test]
fn other_column_and_role_names_are_recognised() {
    let mut logs = ["session_id", "thread_id", "conversationId", "Ticket ID"]
        .map(|key| {
            format_json(
                ["user", "assistant"],
                |_, id, role, text| json!({key: id, "role": role, "content": text}),
            )
            .join("\n")
        })
        .to_vec();
    let nested = format_json(
        ["lead", "admin"],
        |_, id, role, text| json!({"chat_id": id, "author": {"type": role, "name": "x"}, "body": text}),
    );
    let share_gpt = format_json(["human", "gpt"], |_, _, role, text| json!({"from": role, "value": text}));
    logs.extend([
        nested.join("\n"),
        format!("[{}]", nested.join(",\n")),
        join_lines(
            "",
            share_gpt.chunks(4).map(|rows| format!("{{\"conversations\": [{}]}}", rows.join(","))),
        ),
        join_lines(
            "Chat export,,\nMarch 2026\n\nSession ID,Sender Type,Body,Notes",
            format_csv(["End-user", "Operator"], |_| String::new()),
        ),
    ]);
    logs.iter().for_each(|log| assert_eq!(list_replies(log, &[]), get_expected_replies(), "{log}"));
}

#[test]
fn timestamps_order_the_messages() {
    let time_formats: [fn(usize) -> String; 6] = [
        |index| format!("2026-03-04T10:0{index}:00Z"),
        |index| format!("{}", 1_772_000_000_000 + 997 * index),
        // Pairs of messages share a minute.
        |index| format!("04/03/2026 10:0{}", index / 2),
        |index| format!("3/{}/2026 9:00 AM", 9 + index),
        |index| format!("Mar 4, 2026 {}:00 {}", (10 + index) % 12 + 1, if index < 1 { "AM" } else { "PM" }),
        |index| format!("{:02}:{:02}", if index < 3 { 23 } else { 0 }, (57 + index) % 60),
    ];
    for format_time in time_formats {
        let rows = format_csv(["customer", "agent"], format_time);
        for rows in [rows.clone(), rows.into_iter().rev().collect()] {
            let log = join_lines("conversation,role,content,Created At", rows);
            assert_eq!(list_replies(&log, &[]), get_expected_replies(), "{log}");
        }
    }
    let mut rows = format_json(
        ["user", "assistant"],
        |index, id, role, text| json!({"conversation": id, "role": role, "content": text, "ts": index}),
    );
    rows.swap(1, 2);
    assert_eq!(list_replies(&rows.join("\n"), &[]), get_expected_replies());
}

#[test]
fn an_ambiguous_log_is_refused_with_the_flag_that_resolves_it() {
    let roles = ["user", "assistant"];
    let create_csv =
        |header, roles, format_time: fn(usize) -> String| join_lines(header, format_csv(roles, format_time));
    let (header, no_time) = ("conversation,role,content,time", |_| String::new());
    let cases: [(String, &str, &[&str]); 7] = [
        (
            format_json(roles, |_, id, role, text| json!({"room": id, "role": role, "content": text}))
                .join("\n"),
            "`room` may identify",
            &["--log-column", "conversation=room"],
        ),
        (
            format_json(
                roles,
                |_, id, role, text| json!({"thread_id": id, "session_id": 1, "role": role, "content": text}),
            )
            .join("\n"),
            "could be the conversation",
            &["--log-column", "conversation=thread_id"],
        ),
        (
            create_csv("conversation,role,said,time", roles, no_time),
            "no column `content`",
            &["--log-column", "content=Said"],
        ),
        (
            create_csv(header, ["shopper", "Sam"], no_time),
            "line 2: unknown role `shopper`",
            &["--log-role", "shopper=user", "--log-role", "*=assistant"],
        ),
        (
            create_csv(header, ["customer", "user"], no_time),
            "mean the same side",
            &["--log-role", "user=assistant"],
        ),
        (
            create_csv(header, roles, |index| format!("{} minutes ago", 9 - index)),
            "not a timestamp",
            &["--log-order", "oldest-first"],
        ),
        (
            create_csv(header, roles, |index| {
                ["02/01/2026 10:00", "03/01/2026 10:00", "01/02/2026 10:00", "02/02/2026 10:00"][index % 4]
                    .into()
            }),
            "the day or the month first",
            &["--log-time-format", "%d/%m/%Y %H:%M"],
        ),
    ];
    for (log, cause, flags) in cases {
        let output = run_score(&log, &[]);
        let message = text(&output.stderr);
        assert!(
            output.status.code() == Some(2) && message.contains(cause) && message.contains(flags[0]),
            "{log}\n{message}"
        );
        assert_eq!(list_replies(&log, flags), get_expected_replies(), "{log}");
    }
}

#[test]
fn training_refuses_a_newest_first_log_with_no_timestamps_until_it_is_told_the_order() {
    let rows = format_csv(["user", "assistant"], |_| String::new());
    let [oldest_first, newest_first] = [rows.clone(), rows.into_iter().rev().collect()]
        .map(|rows| join_lines("conversation,role,content", rows));
    assert!(train_manifest(&newest_first, &[]).unwrap_err().contains("--log-order newest-first"));
    assert_eq!(
        train_manifest(&newest_first, &["--log-order", "newest-first"]).unwrap(),
        train_manifest(&oldest_first, &[]).unwrap()
    );
}

#[test]
fn formatted_cells_train_the_same_model_as_plain_ones() {
    let train = |percent: &str, max_discount: &str, can_pause: &str| {
        let header = "conversation;role;content;act;percent;goal.max_discount;goal.can_pause";
        train_manifest(
            &format!(
                "{header}\n1;user;Cancel it;;;{max_discount};{can_pause}\n1;agent;An offer;discount;{percent}\n1;user;No"
            ),
            &[],
        )
    };
    let expected = train("20", "30", "false").unwrap();
    assert_eq!(train("20%", "30 %", "No").unwrap(), expected);
    assert_eq!(train("20,00", "30,0%", "0").unwrap(), expected);

    let priced = |price: &str| format!("conversation;role;content;price\n1;agent;Hi;{price}");
    assert!(run_score(&priced("1.299,50 €"), &[]).status.success());
    assert!(text(&run_score(&priced("1.200"), &[]).stderr).contains("could be 1200 or 1.2"));
}

#[test]
fn a_damaged_log_is_refused_with_its_cause() {
    for (log, cause) in [
        ("# exported today\n{\"role\": \"user\", \"content\": \"Hi\"}", "line 1: malformed JSON"),
        ("conversation,role,text\n1,user,\n1,agent,", "`text` is empty on every row"),
    ] {
        assert!(text(&run_score(log, &[]).stderr).contains(cause), "{log}");
    }
}
