//! The subgoal planners, and their path in a recommendation's plan.

use std::fs;

use serde_json::{Value, json};

use crate::support::{json_lines, path, run, shared, text};

fn goal(star: &str, movie: &str) -> Value {
    json!({"type": "recommend", "item": movie, "domain": "movie", "knowledge": [[star, "stars", movie], ["Oslo", "weather", "snow"]]})
}

/// Our acts and topics in the plan.
fn planned(model: &str, goal: Value) -> Vec<Value> {
    let request = json!({"goal": goal, "preferences": {"sentiment": 1}, "messages": [{"role": "user", "content": "Hi"}]});
    let answer = json_lines(&run(&["plan", "--json", "--model", model], request.to_string())).remove(0);
    assert_eq!(answer["plan"][0]["act"], answer["move"]["act"]);
    let ours = answer["plan"].as_array().unwrap().iter().filter(|it| it["role"] == "assistant");
    ours.map(|it| json!([it["act"], it["topic"]])).collect()
}

#[test]
fn both_planners_learn_a_path_and_follow_it_for_things_that_they_never_saw() {
    for method in ["tpnet", "denoiser"] {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| path(folder.path(), name);
        let log = |(star, movie): (&str, &str)| {
            let steps = [
                ("greetings", None),
                ("q-and-a", Some(star)),
                ("music-on-demand", Some(star)),
                ("movie-recommendation", Some(movie)),
            ];
            let turns = steps.map(|(act, topic)| [json!({"role": "user", "content": "Hi"}), json!({"role": "assistant", "content": topic.unwrap_or("Hi"), "act": act, "topic": topic})]);
            format!("{}\n", json!({"goal": goal(star, movie), "messages": turns.concat()}))
        };
        fs::write(at("log.jsonl"), [("Ann", "Red"), ("Bo", "Blue")].map(log).concat()).unwrap();
        fs::write(at("new.jsonl"), log(("Cy", "Green"))).unwrap();
        let size = "transformer = { layers = 1, width = 16, heads = 2, feed_forward = 32 }";
        let recipe = format!(
            "task = 'recommend'\ndialogues = ['log.jsonl']\n[subgoals]\nmethod = '{method}'\nsteps = 150\nlearning_rate = 0.02\n{size}"
        );
        fs::write(at("recipe.toml"), recipe).unwrap();
        let output = run(&["train", &at("recipe.toml"), "--out", &at("run")], "");
        assert!(output.status.success(), "{}", text(&output.stderr));

        let report = json_lines(&run(
            &["eval", "--subgoals", "--model", &at("run"), "--cases", &at("new.jsonl"), "--json"],
            "",
        ))
        .remove(0);
        assert_eq!(
            [0, 2].map(|row| report["rows"][row]["both"]["value"].as_f64()),
            [Some(1.0), Some(0.0)],
            "{method}"
        );
        let path = planned(&at("run"), goal("Cy", "Green"));
        assert!(
            path.ends_with(&[json!(["music-on-demand", "Cy"]), json!(["movie-recommendation", "Green"])]),
            "{path:?}"
        );

        let mut hurried = goal("Cy", "Green");
        (hurried["profile"], hurried["max_turns"]) = (json!({"rejects": ["music", "Cy"]}), 3.into());
        let path = planned(&at("run"), hurried);
        assert!(
            path.len() <= 3
                && !json!(path).to_string().contains("music")
                && !json!(path).to_string().contains("Cy"),
            "{path:?}"
        );
    }
}

#[test]
fn the_shipped_planner_beats_both_baselines_on_held_out_dialogues() {
    let Some(file) = shared("data/durecdial2_en/en_dev.txt.gz") else { return };
    let output = run(
        &[
            "eval",
            "--subgoals",
            "--model",
            "subgoals",
            "--cases",
            file.to_str().unwrap(),
            "--limit",
            "100",
            "--json",
        ],
        "",
    );
    for row in &json_lines(&output)[0]["rows"].as_array().unwrap()[1..] {
        assert!(
            row["planner_lead"].as_array().unwrap().iter().all(|it| it["low"].as_f64().unwrap() > 0.0),
            "{row}"
        );
    }
}
