//! Classifiers and the state encoder.

use std::fs;

use forespeak::{Compute, model};
use pollster::block_on;

use crate::support::{json_lines, path, pytorch, run, text};

#[test]
fn classifiers_match_transformers_with_no_tokenizer_json() {
    for kind in ["roberta", "bert", "distilbert"] {
        let folder = pytorch(&format!("{kind}-classifier"));
        let (said, expected): (String, Vec<f32>) =
            serde_json::from_slice(&fs::read(format!("{folder}/expected.json")).unwrap()).unwrap();
        let classifier = model::encoder(&folder, &Compute::cpu()).unwrap();
        let found = block_on(classifier.classify(&said)).unwrap();
        assert_eq!(classifier.labels(), ["negative", "neutral", "positive"]);
        assert!(
            found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5),
            "{kind}: {found:?} {expected:?}"
        );
    }
}

#[test]
fn a_classifier_scores_sentiment_in_place_of_the_rule() {
    let sentiment = |classifier: &str| {
        let flags = [
            "eval",
            "--task",
            "recommend",
            "--json",
            "--limit",
            "3",
            "--baselines",
            "none",
            "--classifier",
            classifier,
        ];
        json_lines(&run(&flags, ""))[0]["rows"][0]["mean"]["sentiment"]["value"].clone()
    };
    assert_ne!(sentiment(&pytorch("bert-classifier")), sentiment("none"));
    let refusal = run(&["eval", "--task", "recommend", "--classifier", &pytorch("roberta")], "");
    assert!(refusal.status.code() == Some(2) && text(&refusal.stderr).contains("has the labels []"));
}

#[test]
fn a_policy_with_an_encoder_reads_the_words_and_not_only_the_acts() {
    let folder = tempfile::tempdir().unwrap();
    for (task, example) in [("negotiate", "bike"), ("recommend", "recommend")] {
        let [recipe, out] = [format!("{task}.toml"), task.into()].map(|name| path(folder.path(), &name));
        let policy =
            format!("hidden = 8\nsteps = 5\nbatch = 8\nepisodes = 4\nencoder = {:?}", pytorch("roberta"));
        fs::write(&recipe, format!("task = {task:?}\n[policy]\n{policy}")).unwrap();
        let trained = run(&["train", &recipe, "--out", &out], "");
        assert!(trained.status.success(), "{}", text(&trained.stderr));
        let request =
            fs::read_to_string(crate::support::root().join(format!("examples/{example}.json"))).unwrap();
        let both = format!("{request}{}", request.replace("for once", "today").replace("Hi,", "Hello,"));
        let [plain, reading] =
            ["starter", &out].map(|model| json_lines(&run(&["plan", "--json", "--model", model], &both)));
        assert!(
            plain[0]["options"] == plain[1]["options"] && reading[0]["options"] != reading[1]["options"],
            "{task}"
        );
    }
}
