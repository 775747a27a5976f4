//! Training a reply model, and scoring one.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::json;

use crate::mock::{Mock, says};
use crate::support::{copy_stored, forespeak, json_lines, path, run, text};

/// A folder with a recipe for the tiny Qwen2, and a log that is easy to learn.
fn project(settings: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    copy_stored("pytorch/qwen2", &folder.path().join("backbone"));
    let chat = |item: &str| {
        let goal = json!({"type": "recommend", "item": item, "domain": "food", "knowledge": [[item, "cost", item.len().to_string()]]});
        let ours = json!({"role": "assistant", "content": format!("the cat likes {item}"), "act": "food-recommendation", "topic": item});
        format!("{}\n", json!({"goal": goal, "messages": [{"role": "user", "content": "Hi"}, ours]}))
    };
    fs::write(folder.path().join("log.jsonl"), ["rain", "coffee"].map(chat).concat()).unwrap();
    let recipe = format!("dialogues = ['log.jsonl']\n[replier]\nbackbone = 'backbone'\n{settings}");
    fs::write(folder.path().join("recipe.toml"), recipe).unwrap();
    folder
}

fn command(folder: &Path, out: &str) -> std::process::Command {
    forespeak(&["train", &path(folder, "recipe.toml"), "--out", &path(folder, out), "--device", "cpu"])
}

fn finish(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stderr).into()
}

#[test]
fn tuning_learns_the_replies_and_an_export_writes_the_same() {
    let folder = project("supervised = { steps = 60, learning_rate = 0.03 }");
    let at = |name| path(folder.path(), name);
    finish(&mut command(folder.path(), "run"));
    finish(&mut forespeak(&["export", &at("run"), "--out", &at("bundle")]));
    assert!(
        fs::read_to_string(at("bundle/README.md")).unwrap().contains("derived by rule")
            && fs::exists(at("bundle/weigher.json")).unwrap()
    );
    let models = ["backbone", "run", "bundle"].map(at).join(",");
    let eval = || {
        run(
            &[
                "eval",
                "--replies",
                &models,
                "--cases",
                &at("log.jsonl"),
                "--written",
                &at("written"),
                "--json",
                "--device",
                "cpu",
            ],
            "",
        )
    };
    let report = json_lines(&eval()).remove(0);
    let f1 = |row: usize, kind| report["rows"][row][kind]["word F1"]["value"].as_f64().unwrap();
    assert!(
        f1(0, "scores") < 20.0 && f1(2, "changes") > 50.0 && f1(4, "scores") == f1(2, "scores"),
        "{report}"
    );
    let entries = || fs::read_to_string(at("written")).unwrap().lines().count();
    assert_eq!((&json_lines(&eval())[0], entries()), (&report, 6), "what was written is reused");
    fs::write(at("backbone/changed"), "").unwrap();
    assert_eq!((&json_lines(&eval())[0], entries()), (&report, 8), "unless its model has changed");
}

#[test]
fn a_killed_run_resumes_to_the_same_adapter() {
    let folder = project(
        "supervised = { steps = 30, learning_rate = 0.03 }\nppo = { steps = 6, samples = 2, batch = 1, layers = 1, without = ['history'] }",
    );
    let mut child = command(folder.path(), "killed").spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|it| it.unwrap().starts_with("ppo 2/6")));
    child.kill().and_then(|()| child.wait()).unwrap();
    let log = finish(&mut command(folder.path(), "killed"));
    assert!(log.contains("supervised resumes at step 30") && log.contains("ppo resumes at step"), "{log}");
    finish(&mut command(folder.path(), "whole"));
    let [killed, whole] = ["killed", "whole"]
        .map(|it| fs::read(folder.path().join(it).join("adapter_model.safetensors")).unwrap());
    assert!(killed == whole);
}

#[test]
fn a_judge_labels_the_weights() {
    let folder = project("supervised = { steps = 1 }");
    let mock = Mock::of([
        says("No idea."),
        says(r#"Sure: {"profile": 1, "history": 1, "knowledge": 5, "subgoal": 1}"#),
    ]);
    finish(command(folder.path(), "run").args(["--llm", &mock.url, "--llm-model", "sage"]));
    let (out, log) = (path(folder.path(), "run"), path(folder.path(), "log.jsonl"));
    assert!(
        fs::read_to_string(format!("{out}/README.md")).unwrap().contains("model-labelled by sage on 2 turns")
    );
    assert!(mock.calls()[0].prompt().contains("the cat likes"));
    let weights = &json_lines(&run(&["score", &log, "--weights", &out, "--json"], ""))[0]["weights"];
    assert!((weights["knowledge"].as_f64().unwrap() - 0.625).abs() < 0.05, "{weights}");
}

#[test]
fn a_bad_recipe_names_its_fault() {
    for (settings, cause) in [
        ("ppo = { without = ['style'] }", "without"),
        ("ppo = { samples = 1 }", "samples"),
        ("exclude = ['log.jsonl']", "no replies"),
        ("[policy]", "recipe of its own"),
    ] {
        let folder = project(settings);
        let output = command(folder.path(), "run").output().unwrap();
        assert!(
            output.status.code() == Some(2) && text(&output.stderr).contains(cause),
            "{}",
            text(&output.stderr)
        );
    }
}
