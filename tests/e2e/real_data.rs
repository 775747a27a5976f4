//! Tests on the CraigslistBargain files and the reference offers, which the project does not ship.

use forespeak::Request;
use std::collections::BTreeSet;

use forespeak::talk::Aim;
use forespeak_dialogue::data::{Dialogue, read_dialogues};
use serde_json::Value;

use crate::support::{json_lines, plan, run, shared};

#[test]
fn every_form_of_the_data_set_is_read_whole() {
    let files = [
        ("cb_train.json.gz", 3290, 77),
        ("cb-valid.txt", 188, 7),
        ("cb-test.txt", 188, 7),
        ("cocoa/dev.json.gz", 643, 0),
    ];
    for (name, count, empty) in files {
        let Some(file) = shared(&format!("data/craigslist_bargain/{name}")) else { return };
        let dialogues = read_dialogues(&file, &Default::default()).unwrap();
        assert_eq!(
            (dialogues.len(), dialogues.iter().filter(|it| it.utterances.is_empty()).count()),
            (count, empty),
            "{name}"
        );
        assert!(
            dialogues.iter().all(|it| it.case.is_some_and(|case| case.buyer_target < case.list_price)),
            "{name}"
        );
        if count == 3290 {
            assert_eq!(dialogues.iter().map(|it| it.utterances.len()).sum::<usize>(), 23_981);
        }
    }
}

#[test]
fn every_reference_offer_is_heard() {
    let Some(file) = shared("reference/offers.jsonl") else { return };
    let lines = std::fs::read_to_string(file).unwrap();
    assert_eq!(lines.lines().count(), 12);
    for line in lines.lines() {
        let reference: Value = serde_json::from_str(line).unwrap();
        let request =
            Request { lookahead: Some(0), ..Request::from_json(&reference["request"].to_string()).unwrap() };
        assert_eq!(
            serde_json::to_value(plan(&request).heard.unwrap().price).unwrap(),
            reference["price"],
            "{line}"
        );
    }
}

#[test]
fn the_reader_gets_nineteen_offers_in_twenty() {
    let Some(file) = shared("data/craigslist_bargain/cocoa/dev.json.gz") else { return };
    let report = &json_lines(&run(
        &["eval", "--json", "--cases", file.to_str().unwrap(), "--labels", "tests/labels/offers.jsonl"],
        "",
    ))[0];
    assert!(report["messages"] == 300 && report["reader"]["value"].as_f64().unwrap() >= 0.95, "{report}");
}

#[test]
fn durecdial_has_the_papers_cases_in_both_languages() {
    for (name, item) in [
        ("durecdial2_en/en_dev.txt.gz", "The Little Girl Under the Streetlight"),
        ("durecdial_zh/zh_dev.txt.gz", "路灯下的小姑娘"),
    ] {
        let Some(file) = shared(&format!("data/{name}")) else { return };
        let dialogues = read_dialogues(&file, &Default::default()).unwrap();
        let target = |dialogue: &Dialogue| match &dialogue.goal.as_ref()?.aim {
            Aim::Recommend(it) => Some((it.domain.clone(), it.item.clone())),
            _ => None,
        };
        let targets: Vec<_> = dialogues.iter().filter_map(target).collect();
        assert_eq!(
            (dialogues.len(), targets.len(), target(&dialogues[5]).unwrap().1.as_str()),
            (811, 598, item)
        );
        let acts: BTreeSet<String> = dialogues
            .iter()
            .flat_map(|it| &it.utterances)
            .filter_map(|it| Some(it.act.as_ref()?.to_string()))
            .collect();
        assert!(acts.len() == 14 && acts.contains("q-and-a"), "the 13 and `other`: {acts:?}");
        let distinct = |domain| targets.iter().filter(|it| it.0 == domain).collect::<BTreeSet<_>>().len();
        assert!(name.contains("zh") || ["movie", "music", "poi"].map(distinct) == [121, 109, 42]);
    }
}

#[test]
fn the_tutor_learns_from_cima_and_beats_the_best_constant_act() {
    let Some(data) = shared("data") else { return };
    let folder = tempfile::tempdir().unwrap();
    let out = crate::support::path(folder.path(), "tutor");
    let trained = run(
        &[
            "train",
            "recipes/tutor/recipe.toml",
            "--data",
            data.to_str().unwrap(),
            "--steps",
            "20",
            "--out",
            &out,
        ],
        "",
    );
    assert!(
        trained.status.success()
            && std::fs::read_to_string(format!("{out}/README.md")).unwrap().contains("CC BY 2.5")
    );
    let cases = crate::support::path(&data, "cima/cima-test.txt");
    let scored = run(
        &["eval", "--json", "--model", "tutor", "--cases", &cases, "--seeds", "1", "--baselines", "constant"],
        "",
    );
    assert!(json_lines(&scored)[0]["rows"][0]["minus_reference"]["score"]["low"].as_f64().unwrap() > 0.0);
}
