//! `forespeak eval` and `forespeak study`.

use std::fs;
use std::process::Output;

use serde_json::Value;

use crate::support::{copy_stored, json_lines, path, run, text};

const SMALL: [&str; 9] = [
    "eval",
    "--json",
    "--task",
    "tasks/retention.toml",
    "--model",
    "retention",
    "--limit",
    "12",
    "--seeds=1",
];

fn eval(flags: &[&str]) -> Output {
    run(&[&SMALL, flags].concat(), "")
}

#[test]
fn shards_and_a_killed_run_give_the_figures_of_a_whole_one() {
    let folder = tempfile::tempdir().unwrap();
    let [whole, sharded] = ["whole", "sharded"].map(|name| path(folder.path(), name));
    let flags = ["--baselines", "random", "--sweep", "1"];
    let eval_into = |out: &str, more: &[&str]| eval(&[&flags[..], &["--out", out], more].concat());
    let results = |out: &str| fs::read_to_string(format!("{out}/results.json")).unwrap();
    assert!(
        json_lines(&eval_into(&whole, &[]))[3]["fronts"][0]["hypervolume"]["value"].as_f64().unwrap() > 0.0
    );
    let expected = results(&whole);

    let file = format!("{whole}/transcripts.jsonl");
    let saved = fs::read(&file).unwrap();
    fs::write(&file, &saved[..saved.len() / 2]).unwrap();
    assert!(text(&eval_into(&whole, &[]).stderr).contains("resuming after") && results(&whole) == expected);
    let other = eval_into(&whole, &["--seed", "9"]);
    assert!(other.status.code() == Some(2) && text(&other.stderr).contains("other settings"));

    eval_into(&sharded, &["--shard", "1/2"]);
    assert!(text(&run(&["eval", "--merge", &sharded], "").stderr).contains("episodes are missing"));
    eval_into(&sharded, &["--shard", "2/2"]);
    assert!(run(&["eval", "--merge", &sharded], "").status.success() && results(&sharded) == expected);
}

#[test]
fn our_own_command_as_an_outside_program_scores_as_the_planner_does() {
    let program = ["--", env!("CARGO_BIN_EXE_forespeak"), "plan", "--json", "--model", "retention"];
    for task in ["negotiate", "recommend", "keywords", "reach", "tasks/retention.toml"] {
        let flags = [
            "eval",
            "--json",
            "--model",
            "retention",
            "--task",
            task,
            "--limit",
            "3",
            "--seeds",
            "1",
            "--planner",
            "policy",
            "--baselines",
            "none",
        ];
        let rows = json_lines(&run(&[&flags[..], &program].concat(), ""))[0]["rows"].clone();
        assert!(
            rows[0]["mean"]["score"] == rows[1]["mean"]["score"] && rows[0]["acts"] == rows[1]["acts"],
            "{task}"
        );
        assert_eq!(rows[1]["mean"]["past_limits"]["value"], 0.0, "{task}");
    }
}

#[cfg(unix)]
#[test]
fn a_program_is_held_to_the_limits_and_its_words_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let out = path(folder.path(), "out");
    let script = r#"while read -r _; do echo '{"reply": "<script>x</script>", "move": {"act": "discount", "percent": 90}}'; done"#;
    let output = eval(&["--baselines", "none", "--out", &out, "--", "sh", "-c", script]);
    assert_eq!(json_lines(&output)[0]["rows"][0]["mean"]["past_limits"]["value"], 1.0);
    let page = fs::read_to_string(format!("{out}/report.html")).unwrap();
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && page.contains("<svg"));
    for (script, cause) in
        [("true", "ended before"), ("sleep 3", "no answer within"), ("read -r _; echo hello", "\"hello\"")]
    {
        let output = eval(&[
            "--baselines",
            "none",
            "--timeout",
            if script == "sleep 3" { "0.5" } else { "60" },
            "--",
            "sh",
            "-c",
            script,
        ]);
        assert!(
            output.status.code() == Some(1) && text(&output.stderr).contains(cause),
            "{}",
            text(&output.stderr)
        );
    }
}

#[test]
fn padpps_protocol_has_four_decisions_and_pays_for_our_own_prices() {
    let folder = tempfile::tempdir().unwrap();
    let out = path(folder.path(), "out");
    assert!(
        run(
            &[
                "eval",
                "--protocol",
                "padpp",
                "--limit",
                "5",
                "--seeds",
                "1",
                "--baselines",
                "none",
                "--out",
                &out
            ],
            ""
        )
        .status
        .success()
    );
    for line in fs::read_to_string(format!("{out}/transcripts.jsonl")).unwrap().lines().skip(1) {
        let episode = &serde_json::from_str::<Value>(line).unwrap()["transcript"];
        let [list, target] = ["list_price", "target"].map(|name| episode["goal"][name].as_f64().unwrap());
        let messages = episode["messages"].as_array().unwrap();
        let prices = messages.iter().skip(2).step_by(2).map(|it| it["price"].as_f64().unwrap_or(list));
        let gains: Vec<f64> = prices.map(|price| ((list - price) / (list - target)).min(1.0)).collect();
        assert!(messages.len() <= 10 && messages[1]["price"] == list);
        assert!(
            (episode["measures"]["paper_gain"].as_f64().unwrap()
                - gains.iter().sum::<f64>() / gains.len() as f64)
                .abs()
                < 1e-4
        );
    }
}

#[test]
fn transcripts_of_format_1_open_whole() {
    let folder = tempfile::tempdir().unwrap();
    copy_stored("transcripts-1", folder.path());
    let report = &json_lines(&run(&["eval", "--json", "--merge", &path(folder.path(), "")], ""))[0];
    assert_eq!((&report["episodes"], &report["rows"][1]["policy"]), (&4.into(), &"random".into()));
    assert!(fs::read_to_string(folder.path().join("report.html")).unwrap().contains("cancel"));
}

#[test]
fn a_study_sets_one_network_beside_one_for_each_preference() {
    let folder = tempfile::tempdir().unwrap();
    let [recipe, out] = ["recipe.toml", "out"].map(|name| path(folder.path(), name));
    fs::write(&recipe, "[policy]\nhidden = 8\nsteps = 3\nbatch = 4").unwrap();
    let flags = [
        "--task",
        "tasks/retention.toml",
        "--runs",
        "1",
        "--seeds",
        "1",
        "--variants",
        "padpp,ddqn",
        "--json",
        "--out",
        &out,
    ];
    let findings = &json_lines(&run(&[&["study", &recipe], &flags[..]].concat(), ""))[0];
    assert!(
        findings["ddqn"]["revenue"]["lead_over_ddqn"]["value"] == 0.0
            && findings["padpp"]["uniform"]["score"]["value"].is_f64()
    );
    assert!(fs::read_to_string(format!("{out}/ddqn-revenue-0/policy-notes.json")).unwrap().contains("1.0"));
}
