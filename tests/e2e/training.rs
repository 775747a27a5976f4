//! Training from a recipe, and what it stores.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::support::{copy_stored, forespeak, json_lines, path, run, text};

fn project() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    copy_stored("project", folder.path());
    folder
}

#[test]
fn a_killed_run_resumes_to_the_same_model() {
    let folder = project();
    let [recipe, whole, killed] = ["recipe.toml", "whole", "killed"].map(|name| path(folder.path(), name));
    let output = run(&["train", &recipe, "--out", &whole], "");
    assert!(output.status.success(), "{}", text(&output.stderr));

    let mut child = forespeak(&["train", &recipe, "--out", &killed]).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().starts_with("denoiser 10/")));
    child.kill().and_then(|()| child.wait()).unwrap();
    let resumed = run(&["train", &recipe, "--out", &killed], "");
    assert!(text(&resumed.stderr).contains("denoiser resumes at step"), "{}", text(&resumed.stderr));
    let manifest = |out: &str| fs::read_to_string(Path::new(out).join("manifest.json")).unwrap();
    assert_eq!(manifest(&killed), manifest(&whole));

    let answer =
        run(&["plan", "examples/bike.json", "--json", "--planner", "hybrid", "--model", &killed], "");
    assert!(json_lines(&answer)[0]["move"]["act"].is_string());

    fs::write(Path::new(&killed).join("policy.safetensors"), "damaged").unwrap();
    let refusal = run(&["plan", "examples/bike.json", "--model", &killed], "");
    assert!(text(&refusal.stderr).contains("policy.safetensors does not match its checksum"));
}

#[test]
fn training_overwrites_nothing_but_its_own_work() {
    let folder = project();
    let output = run(&["train", &path(folder.path(), "recipe.toml"), "--out", &path(folder.path(), "")], "");
    assert!(output.status.code() == Some(2) && text(&output.stderr).contains("not empty"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn checkpoints_of_format_1_open_whole() {
    let folder = project();
    let [recipe, out] = ["recipe.toml", "out"].map(|name| path(folder.path(), name));
    copy_stored("checkpoints-1", &Path::new(&out).join("checkpoints"));
    let output = run(&["train", &recipe, "--out", &out], "");
    for stage in ["imitation resumes at step 3", "policy resumes at step 10", "denoiser resumes at step 200"]
    {
        assert!(output.status.success() && text(&output.stderr).contains(stage), "{}", text(&output.stderr));
    }
    let manifest = fs::read_to_string(Path::new(&out).join("manifest.json")).unwrap();
    for weights_checksum in ["1881c60f756508c9", "e89211cd94fdf0b0"] {
        assert!(manifest.contains(weights_checksum), "{manifest}");
    }
}
