//! No command replaces a file that it did not write, or loses a run to its own logging.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::mock::{Mock, says};
use crate::support::{copy_stored, feed, forespeak, path, pytorch, root, run, text};

const TRAIN: [&str; 5] = ["train", "--task", "tasks/retention.toml", "--steps", "2"];
const STUDY: [&str; 11] = [
    "study",
    "--task",
    "tasks/retention.toml",
    "--steps",
    "2",
    "--runs",
    "1",
    "--seeds",
    "1",
    "--variants",
    "padpp",
];
const EVAL: [&str; 7] = ["eval", "--limit", "1", "--seeds", "1", "--baselines", "none"];

fn read_tree(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let read_entry = |path: PathBuf| {
        if path.is_dir() { read_tree(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() }
    };
    directory.read_dir().unwrap().flat_map(|entry| read_entry(entry.unwrap().path())).collect()
}

/// Asserts that `command`, with `out` as its last argument, is refused and changes nothing in `directory`.
#[track_caller]
fn assert_refused(command: &[&str], out: &str, directory: &Path) {
    let before = read_tree(directory);
    let output = run(&[command, &[out]].concat(), "");
    assert!(read_tree(directory) == before, "{command:?} changed {out}");
    assert_eq!(output.status.code(), Some(2), "{command:?}: {}", text(&output.stderr));
}

#[test]
fn a_checkpoints_subdirectory_does_not_make_a_directory_a_run() {
    let layouts: [&[&str]; 4] = [
        &["README.md", "manifest.json", "study.json"],
        &["README.md", "checkpoints/epoch-1.pt"],
        &["checkpoints/model.safetensors"],
        &["study.json"],
    ];
    for files in layouts {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir(directory.path().join("checkpoints")).unwrap();
        files.iter().for_each(|file| fs::write(directory.path().join(file), "{}").unwrap());
        for command in [&TRAIN[..], &STUDY] {
            assert_refused(&[command, &["--out"]].concat(), &path(directory.path(), ""), directory.path());
        }
    }
    let directory = tempfile::tempdir().unwrap();
    copy_stored("checkpoints-1", &directory.path().join("checkpoints"));
    fs::write(directory.path().join("README.md"), "mine").unwrap();
    assert_refused(&[&TRAIN[..], &["--out"]].concat(), &path(directory.path(), ""), directory.path());
}

#[test]
fn a_run_and_a_study_resume_with_or_without_their_markers() {
    for command in [&TRAIN[..], &STUDY] {
        let directory = tempfile::tempdir().unwrap();
        let assert_runs = || {
            let output = run(&[command, &["--out", &path(directory.path(), "")]].concat(), "");
            assert!(output.status.success(), "{}", text(&output.stderr));
        };
        assert_runs();
        for marker in read_tree(directory.path()).keys().filter(|file| file.ends_with(".forespeak-run")) {
            fs::remove_file(marker).unwrap();
        }
        assert_runs();
        fs::write(directory.path().join("notes.txt"), "mine").unwrap();
        assert_runs();
    }
}

#[test]
fn an_evaluation_replaces_only_its_own_report() {
    let (own, foreign) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let [own_path, foreign_path] = [&own, &foreign].map(|directory| path(directory.path(), ""));
    for _ in 0..2 {
        assert!(run(&[&EVAL[..], &["--out", &own_path]].concat(), "").status.success());
    }
    for file in ["results.json", "transcripts-of-calls.jsonl"] {
        fs::write(foreign.path().join(file), "{}").unwrap();
    }
    assert_refused(&[&EVAL[..], &["--out"]].concat(), &foreign_path, foreign.path());
    assert_refused(&["eval", "--merge", &own_path, "--out"], &foreign_path, foreign.path());
}

#[test]
fn a_file_with_one_unfinished_json_line_is_not_taken_for_a_journal() {
    let (directory, speaker) = (tempfile::tempdir().unwrap(), Mock::of([says("Hello")]));
    let [file, cases] = ["notes.jsonl", "cases.jsonl"].map(|name| path(directory.path(), name));
    let goal = r#"{"type": "recommend", "item": "Up", "domain": "movie"}"#;
    fs::write(
        &cases,
        format!(r#"{{"goal": {goal}, "messages": [{{"role": "assistant", "content": "Try Up."}}]}}"#),
    )
    .unwrap();
    for contents in [r#"{"customer": "Ann", "note": "call her ab"#, r#"{"format":1,"request":{"#] {
        fs::write(&file, contents).unwrap();
        assert_refused(
            &["plan", "examples/bike.json", "--llm", &speaker.url, "--record"],
            &file,
            directory.path(),
        );
        assert_refused(
            &["eval", "--cases", &cases, "--replies", &pytorch("qwen2"), "--written"],
            &file,
            directory.path(),
        );
    }
}

#[test]
fn a_closed_stderr_loses_no_run() {
    let directory = tempfile::tempdir().unwrap();
    let [model, report] = ["model", "report"].map(|name| path(directory.path(), name));
    let commands: [(&[&str], &[&str]); 3] =
        [(&TRAIN, &["--out", &model]), (&EVAL, &["--out", &report]), (&["chat"], &["--explain"])];
    for (command, flags) in commands {
        // Dropping the read end makes every write fail.
        let (_, writer) = std::io::pipe().unwrap();
        let output = feed(forespeak(&[command, flags].concat()).stderr(writer), "I can pay $190\n");
        assert!(output.status.success(), "{command:?}: {:?}", output.status);
    }
    assert!(
        root().join(model).join("manifest.json").exists() && root().join(report).join("report.html").exists()
    );
}
