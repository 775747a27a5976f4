//! The `forespeak` command as a program or a person uses it.

use std::io::{BufRead, BufReader, Write};

use serde_json::Value;

use crate::support::{forespeak, gpu, json_lines, root, run, text};

fn bike() -> String {
    std::fs::read_to_string(root().join("examples/bike.json")).unwrap()
}

#[test]
fn plan_prints_move_plan_and_reply() {
    for example in ["examples/bike.json", "examples/sofa.json"] {
        let output = run(&["plan", example], "");
        assert!(output.status.success(), "{}", text(&output.stderr));
        for label in ["Heard", "Move", "Reply", "Plan", "Options"] {
            assert!(text(&output.stdout).lines().any(|line| line.starts_with(label)), "{label}");
        }
    }
}

#[test]
fn a_bad_request_gets_its_line_and_the_stream_goes_on() {
    let input = format!("{{\"goal\": \n{}{}", bike().replace("260", "-1"), bike());
    let output = run(&["plan", "--json"], input);
    let [malformed, negative, good] = json_lines(&output).try_into().unwrap();
    assert!(malformed["error"]["message"].as_str().unwrap().starts_with("malformed JSON"));
    assert_eq!(negative["error"]["field"], "goal.limit");
    assert_eq!((&good["heard"]["price"], &good["status"]), (&280.into(), &"open".into()));
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn bad_input_exits_2_and_says_why() {
    let cases: [(&[&str], &str); 5] = [
        (&["plan", "missing.json"], "missing.json"),
        (&["plan", "examples/bike.json", "--model", "examples"], "manifest.json"),
        (&["chat", "README.md"], "malformed JSON"),
        (&["eval", "--preferences", "speed=1"], "speed"),
        (&["train", "Cargo.toml", "--out", "unused"], "unknown field"),
    ];
    for (arguments, cause) in cases {
        let output = run(arguments, "");
        assert!(
            output.status.code() == Some(2) && text(&output.stderr).contains(cause),
            "{arguments:?}: {output:?}"
        );
    }
}

#[test]
fn as_a_co_process_it_answers_before_the_input_ends() {
    let mut child = forespeak(&["plan", "--json", "--lookahead", "0"]).spawn().unwrap();
    let (mut input, mut answers) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for request in [bike().trim_end(), "nonsense\n", &bike().replace('\n', "")] {
        input.write_all(request.as_bytes()).unwrap();
        let answer: Value = serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap();
        assert_eq!(answer["move"].is_object(), request != "nonsense\n");
    }
    drop(input);
    assert_eq!(child.wait().unwrap().code(), Some(2));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = format!("\u{feff}{}", bike().replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let [clean, utf8, utf16] = [bike().into_bytes(), windows.into_bytes(), utf16]
        .map(|input| json_lines(&run(&["plan", "--json"], input))[0]["plan"].clone());
    assert!(clean.is_array() && clean == utf8 && clean == utf16);
}

#[test]
fn the_gpu_gives_the_cpus_answer() {
    let Some(adapter) = gpu() else { return };
    let input = ["policy", "hybrid"]
        .map(|planner| bike().replacen('{', &format!("{{\"planner\": \"{planner}\", \"lookahead\": 4,"), 1))
        .concat();
    let [on_cpu, on_gpu] =
        ["cpu", "gpu"].map(|device| json_lines(&run(&["plan", "--json", "--device", device], &input)));
    assert_eq!(on_gpu.len(), 2);
    for (cpu, gpu) in on_cpu.iter().zip(&on_gpu) {
        assert_eq!(gpu["device"], adapter.name);
        assert_eq!((&cpu["move"], &cpu["plan"]), (&gpu["move"], &gpu["plan"]));
        let score = |answer: &Value| answer["options"][0]["score"].as_f64().unwrap();
        assert!((score(cpu) - score(gpu)).abs() < 1e-4);
    }
}

#[test]
fn chat_bargains_to_a_deal_in_either_role() {
    for (role, offer) in [("seller", "I can pay $190"), ("buyer", "You can have it for $290")] {
        let output = run(&["chat", "--role", role], format!("{offer}\n\n{offer}, really\nDeal!\n"));
        assert!(output.status.success() && text(&output.stdout).contains("[deal at $"), "{output:?}");
    }
}

#[test]
fn doctor_reports_its_checks() {
    let output = run(&["doctor", "--device", "cpu", "--json"], "");
    assert!(output.status.success());
    assert_eq!(json_lines(&output)[0]["checks"].as_array().unwrap().len(), 8);
}
