//! Fine-tuning a drafter, and scoring one.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::json;

use crate::support::{copy_stored, forespeak, json_lines, path, pytorch, run, shared, text};

/// A folder with a recipe for the tiny RoBERTa, and a log that is easy to learn.
fn project(settings: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    copy_stored("pytorch/roberta", &folder.path().join("backbone"));
    let chat = |first: &str, turns: usize| {
        let rest = vec![json!({"role": "assistant", "content": "the cat likes rain and coffee"}); turns];
        format!("{}\n", json!([vec![json!({"role": "user", "content": first})], rest].concat()))
    };
    let log: String = (0..12).map(|index| chat("Hi", 1 + index % 3)).chain([chat("Yes", 2)]).collect();
    fs::write(folder.path().join("log.jsonl"), log).unwrap();
    fs::write(folder.path().join("held-out.jsonl"), chat("yes!", 1)).unwrap();
    let recipe = format!(
        "name = 'Tiny'\ndialogues = ['log.jsonl']\n[drafter]\nbackbone = 'backbone'\nvalidation = ['held-out.jsonl']\nbatch_tokens = 128\n{settings}"
    );
    fs::write(folder.path().join("recipe.toml"), recipe).unwrap();
    folder
}

fn train(folder: &Path, out: &str) -> String {
    let output =
        run(&["train", &path(folder, "recipe.toml"), "--out", &path(folder, out), "--device", "cpu"], "");
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stderr).into()
}

fn perplexity(folder: &Path, model: &str) -> f64 {
    let flags = ["--cases", &path(folder, "log.jsonl"), "--drafter", &path(folder, model), "--device", "cpu"];
    json_lines(&run(&[&["eval", "--perplexity", "--json"], &flags[..]].concat(), ""))[0]["bound"]["value"]
        .as_f64()
        .unwrap()
}

#[test]
fn full_and_low_rank_tuning_learn_and_export_unchanged() {
    for settings in ["", "rank = 4\naccumulation = 2"] {
        let [brief, long] = [1, 25].map(|epochs| {
            let folder = project(&format!(
                "epochs = {epochs}\nlearning_rate = {}\n{settings}",
                if epochs == 1 { 1e-9 } else { 0.02 }
            ));
            assert!(train(folder.path(), "run").contains("after dropping 1 that overlap"));
            assert!(
                run(&["export", &path(folder.path(), "run"), "--out", &path(folder.path(), "bundle")], "")
                    .status
                    .success()
            );
            assert_eq!(perplexity(folder.path(), "bundle"), perplexity(folder.path(), "run"));
            perplexity(folder.path(), "run")
        });
        assert!(long < brief / 2.0, "{settings:?}: from {brief} to {long}");
    }
}

#[test]
fn score_entropy_trains_sedd() {
    let Some(reference) = shared("reference/sedd-tiny") else { return };
    let [brief, long] = [(1, 1e-9), (25, 0.01)].map(|(epochs, rate)| {
        let folder = project(&format!("epochs = {epochs}\nlearning_rate = {rate}"));
        // The reference has 97 tokens and no tokenizer.
        let pieces = ["[UNK]", "user", "system", ":", "hi", "yes", "the", "cat", "likes", "rain", "and", "coffee"];
        let tokenizer = json!({"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "BertPreTokenizer"},
            "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 20,
                      "vocab": pieces.into_iter().zip(0..).collect::<std::collections::BTreeMap<_, _>>()}});
        let [backbone, file] = ["backbone", "tokenizer.json"].map(|name| path(folder.path(), name));
        fs::write(&file, tokenizer.to_string()).and_then(|()| fs::remove_dir_all(&backbone)).unwrap();
        assert!(run(&["export", &path(&reference, ""), "--tokenizer", &file, "--out", &backbone], "").status.success());
        train(folder.path(), "run");
        perplexity(folder.path(), "run")
    });
    assert!(long < 4.0 && long < brief / 2.0, "from {brief} to {long}");
}

#[test]
fn a_killed_drafter_resumes_to_the_same_weights_and_average() {
    let folder = project("epochs = 12\nlearning_rate = 0.01\nrank = 2");
    train(folder.path(), "whole");
    let arguments = [
        "train",
        &path(folder.path(), "recipe.toml"),
        "--out",
        &path(folder.path(), "killed"),
        "--device",
        "cpu",
    ];
    let mut child = forespeak(&arguments).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().contains("epoch 2")));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(train(folder.path(), "killed").contains("drafter resumes at step"));
    let manifest = |out: &str| fs::read_to_string(folder.path().join(out).join("manifest.json")).unwrap();
    assert_eq!(manifest("killed"), manifest("whole"));
}

#[test]
fn a_stored_checkpoint_and_bundle_of_format_1_open_whole() {
    let folder = project("epochs = 3\nlearning_rate = 0.01\nrank = 1");
    copy_stored("drafter-1/checkpoints", &folder.path().join("run/checkpoints"));
    copy_stored("drafter-1/int8", &folder.path().join("int8"));
    assert!(train(folder.path(), "run").contains("drafter resumes at step 12 of 12"));
    for (model, expected) in [("run", 10.615), ("int8", 10.631)] {
        let found = perplexity(folder.path(), model);
        assert!((found - expected).abs() < 0.01, "{model}: {found}");
    }
}

#[test]
fn topdial_and_personachat_cases_are_drafted_and_scored_beside_baselines() {
    let folder = tempfile::tempdir().unwrap();
    let [cases, guidance, plans] =
        ["cases.jsonl", "guidance.jsonl", "plans.jsonl"].map(|name| path(folder.path(), name));
    let persona = json!({"text": "Plan a chat. Ordered keywords list: dog, rain.\nsystem: hi , how are you ?\n(keywords to mention: dog, rain) user: my dogs hate rain\n"});
    let topdial = json!({"id": "s_1", "user_profile": {"Name": "Sam", "Accepted movies": "Cars; Soul", "Reject": "news"}, "user_personality": {},
        "knowledge": [["Up", "Stars", "Ed"]], "target": ["Movie recommendation", "Up"], "conversation": [{"system": "Hello."}, {"user": "Any film?"}]});
    fs::write(&cases, format!("{persona}\n{topdial}\n")).unwrap();
    fs::write(
        &guidance,
        json!({"id": "s_1", "target_semantic_guidance": ["Take Up for a walk.  "]}).to_string(),
    )
    .unwrap();
    let model = pytorch("roberta");
    let flags = [
        "--cases",
        &cases,
        "--guidance",
        &guidance,
        "--plans",
        &plans,
        "--drafter",
        &model,
        "--scorer",
        &model,
    ];
    let report = json_lines(&run(
        &[&["eval", "--draft", "--json", "--steps", "4", "--device", "cpu"], &flags[..]].concat(),
        "",
    ))
    .remove(0);
    let score = |row: usize, measure: &str| report["rows"][row]["scores"][measure]["value"].as_f64().unwrap();
    assert_eq!([0, 1, 2, 3, 4].map(|row| score(row, "in order")), [1.0, 1.0, 0.0, 0.0, 0.5]);
    assert!(
        score(0, "BERTScore") < 0.999
            && (score(4, "BERTScore") - 1.0).abs() < 1e-5
            && score(3, "BLEU") == 0.0
    );
    let written = fs::read_to_string(plans).unwrap();
    assert!(
        ["Hi, how are you?", "\"Take Up for a walk.\"", "\"topic\":\"Cars\""]
            .iter()
            .all(|it| written.contains(it)),
        "{written}"
    );
}
