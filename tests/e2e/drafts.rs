//! Plans in words. A tiny random drafter shows what holds whatever the model writes.

use std::sync::Mutex;

use forespeak::{Act, Answer, Compute, DeviceChoice, Drafter, Planner, Request, Strategy};
use forespeak_dialogue::text::words::{Keyword, said_in_order, words};
use pollster::block_on;
use serde_json::{Value, json};

use crate::support::{json_lines, open, plan, pytorch, root, run, skip};

fn planner_with(drafter: Drafter) -> Planner {
    let mut planner = block_on(Planner::starter(DeviceChoice::Cpu)).unwrap();
    planner.set_drafter(drafter);
    planner
}

fn tiny(name: &str) -> Planner {
    planner_with(Drafter::new(open(&pytorch(name)), Compute::cpu()).unwrap())
}

fn drafted(goal: Value) -> Request {
    Request::from_json(&json!({"goal": goal, "draft": true, "sampling": {"steps": 6}}).to_string()).unwrap()
}

fn texts(answer: &Answer) -> Vec<&str> {
    answer.plan.iter().map(|turn| turn.text.as_deref().unwrap()).collect()
}

fn bike() -> Request {
    Request::from_json(&std::fs::read_to_string(root().join("examples/bike.json")).unwrap()).unwrap()
}

#[test]
fn keywords_stay_whole_words_in_order_under_either_kind_of_tokenizer() {
    let keywords = ["cat", "Lake Como", "<mask>", "cat", "rain"];
    for planner in ["roberta", "bert"].map(tiny) {
        for seed in 0..10 {
            let request =
                Request { seed: Some(seed), ..drafted(json!({"type": "keywords", "keywords": keywords})) };
            let answer = block_on(planner.plan(&request)).unwrap();
            let text = texts(&answer).join(" ");
            assert_eq!(said_in_order(&keywords.map(Keyword::new), &words(&text)), keywords.len(), "{text}");
            assert!(answer.passes.unwrap() <= 6 && text.contains("Lake Como") && !text.contains('░'));
        }
    }
}

#[test]
fn a_plan_ends_with_a_paraphrase_after_its_topics_and_a_batch_changes_nothing() {
    let (planner, utterances) =
        (tiny("roberta"), ["Take the dog.", "The dog likes a long walk by the lake.", "Yes, the dog!"]);
    let requests = [
        drafted(json!({"type": "reach", "utterances": utterances, "topics": ["rain", "coffee"]})),
        drafted(json!({"type": "keywords", "keywords": ["cat"]})),
    ];
    let together = block_on(planner.plan_batch(&requests)).unwrap();
    let lines = texts(&together[0]);
    assert!(lines[0].contains(" rain") && lines[2].contains(" coffee") && utterances.contains(&lines[4]));
    for (request, together) in requests.iter().zip(&together) {
        assert_eq!(block_on(planner.plan(request)).unwrap().plan, together.plan);
    }
}

#[test]
fn a_bargaining_draft_changes_no_decision_and_invents_no_amount() {
    let (answer, outline) =
        (block_on(tiny("bert").plan(&Request { draft: Some(true), ..bike() })).unwrap(), plan(&bike()));
    assert_eq!((&answer.next_move, &answer.reply), (&outline.next_move, &outline.reply));
    for (turn, outlined) in answer.plan.iter().zip(&outline.plan) {
        let (text, amount) =
            (turn.text.as_ref().unwrap(), turn.made.price.map(|it| format!("${it}")).unwrap_or_default());
        assert!(turn.made == outlined.made && text.contains(&amount));
        assert!(!text.replace(&amount, "").contains(|it: char| it.is_ascii_digit() || it == '$'), "{text}");
    }
}

#[test]
fn a_search_over_text_values_its_moves_by_their_drafts() {
    let planner = tiny("bert");
    let keywords = drafted(json!({"type": "keywords", "keywords": ["cat", "rain", "dog"]}));
    for request in [bike(), Request { draft: None, ..keywords }] {
        let searched = |seed| {
            block_on(planner.plan(&Request {
                planner: Some(Strategy::Text),
                seed: Some(seed),
                ..request.clone()
            }))
            .unwrap()
        };
        let (first, second) = (searched(1), searched(2));
        assert!(
            first.options.len() > 1
                && first.options != second.options
                && first.options == searched(1).options
        );
        assert!(first.next_move.act == Act::Counter || request.goal.negotiate().is_none());
    }
}

#[test]
fn a_watcher_sees_the_masks_go() {
    let frames = Mutex::new(Vec::new());
    let watch = |plan: &[forespeak::PlannedTurn]| {
        frames.lock().unwrap().push(json!(plan).to_string().matches('░').count())
    };
    block_on(tiny("roberta").plan_watched(
        &drafted(json!({"type": "keywords", "keywords": ["cat", "dog", "rain"]})),
        Some(&watch),
    ))
    .unwrap();
    let frames = frames.into_inner().unwrap();
    assert!(frames.len() > 2 && frames.is_sorted_by(|a, b| a > b) && frames.ends_with(&[0]), "{frames:?}");
}

#[test]
fn a_list_too_long_for_the_window_is_refused_and_the_stream_goes_on() {
    let goal = json!({"type": "keywords", "keywords": (["cat", "dog"].repeat(40))});
    let history = vec![json!({"role": "user", "content": "the lake ".repeat(5000)}); 30];
    let stream =
        format!("{}{}", json!({ "goal": goal }), json!({"goal": goal, "lookahead": 2, "messages": history}));
    let output =
        run(&["plan", "--json", "--draft", "--device", "cpu", "--drafter", &pytorch("roberta")], stream);
    let [refusal, answer] = json_lines(&output).try_into().unwrap();
    assert!(
        refusal["error"]["field"] == "goal.keywords"
            && refusal["error"]["message"].as_str().unwrap().contains("holds 128")
    );
    assert!(answer["plan"][1]["text"].is_string() && output.status.code() == Some(2));
}

#[test]
fn the_built_in_drafter_has_learnt_to_bargain() {
    let drafter = match block_on(Drafter::built_in(Compute::cpu())) {
        Err(forespeak::Error::Model(error @ forespeak_nn::Error::Download(_))) => {
            return skip(&error.to_string());
        }
        drafter => drafter.unwrap(),
    };
    let log = json!({"goal": {"type": "negotiate", "role": "seller", "item": "bike", "list_price": 300, "limit": 200}, "messages": [
        {"role": "user", "content": "Hi, I am interested in your bike. Is it still available?"},
        {"role": "assistant", "content": "Yes it is, and it is in great condition."},
        {"role": "user", "content": "Would you take $220 if I pick it up today?"},
        {"role": "assistant", "content": "I can do $250. That is the lowest I can go."}]});
    let dialogues = forespeak_dialogue::data::parse_dialogues(&log.to_string(), &Default::default()).unwrap();
    let score =
        forespeak_train::eval::perplexity::score(&drafter, crate::support::planner().reader(), &dialogues)
            .unwrap();
    assert!(score.bound.value < 10.0 && score.unknown == 0, "{score}");
}

#[test]
fn pinned_words_stay_and_what_a_turn_must_hold_is_never_lost() {
    let planner = tiny("roberta");
    let with = |request: &Request, pins: Value| {
        block_on(planner.plan(&Request { pins: serde_json::from_value(pins).unwrap(), ..request.clone() }))
    };
    let talk =
        drafted(json!({"type": "reach", "utterances": ["Take the dog."], "topics": ["rain", "coffee"]}));
    let answer = with(&talk, json!(["Rain, rain <mask> ░░, go ░", "Yes.", "The lake░"])).unwrap();
    let lines = texts(&answer);
    assert!(
        lines[0].starts_with("Rain, rain <mask>") && lines[0].contains(", go") && !lines[0].contains('░')
    );
    assert!(
        lines[1] == "Yes." && lines[2].starts_with("The lake") && lines[2].contains(" coffee"),
        "{lines:?}"
    );
    assert_eq!(Vec::from_iter(answer.plan.iter().map(|it| it.is_fixed)), [false, false, false, false, true]);

    let bargain = Request { draft: Some(true), sampling: talk.sampling, ..bike() };
    let offer = format!("I offer ${}.", plan(&bike()).next_move.price.unwrap());
    assert_eq!(texts(&with(&bargain, json!([offer])).unwrap())[0], offer);
    assert!(texts(&with(&bargain, json!([""])).unwrap())[0].contains('$'));
    assert_eq!(texts(&with(&bargain, json!([offer + "50"])).unwrap())[0].matches('$').count(), 2);

    for (request, pins, field) in [
        (&talk, json!([null, null, null, null, "░"]), "pins[4]"),
        (&talk, json!([null, null, null, null, null, "░"]), "pins[5]"),
        (&talk, json!(["░".repeat(1000)]), "pins"),
        (&bike(), json!(["░"]), "pins[0]"),
    ] {
        let Err(forespeak::Error::Request(error)) = with(request, pins) else { panic!("{field} was taken") };
        assert_eq!(error.field.as_deref(), Some(field));
    }
}

#[test]
fn the_benchmark_validates_and_counts_what_a_layer_and_a_step_dispatch() {
    if crate::support::gpu().is_none() {
        return;
    }
    let bench = |name: &str, more: &[&str]| {
        let flags = [
            "bench",
            "--json",
            "--device",
            "gpu",
            "--seconds",
            "0",
            "--canvases",
            "2x16",
            "--drafter",
            &pytorch(name),
        ];
        run(&[&flags, more].concat(), "")
    };
    let figure = |rows: &[Value], name: &str, unit: &str| {
        rows.iter().find(|it| it["name"].as_str().unwrap().starts_with(name)).unwrap()[unit].as_u64().unwrap()
    };
    let rows = json_lines(&bench("roberta", &["--rows", "step,first-hitting,training"]));
    assert_eq!(["dispatches", "read_backs"].map(|unit| figure(&rows, "32 steps by kernels", unit)), [64, 1]);
    assert_eq!(["passes", "read_backs"].map(|unit| figure(&rows, "first-hitting", unit)), [7, 1]);
    assert!((1..=12).contains(&figure(&rows, "a layer", "dispatches")));

    let wrong = tempfile::NamedTempFile::new().unwrap();
    let model = open(&pytorch("roberta")).into_model(&Compute::cpu().device).unwrap();
    let logits = Vec::from_iter(0..8 * (model.tokens() - 1));
    std::fs::write(&wrong, json!({"tokens": vec![5; 8], "logits": logits}).to_string()).unwrap();
    let refused = bench("roberta", &["--expect", wrong.path().to_str().unwrap()]);
    assert!(refused.stdout.is_empty() && crate::support::text(&refused.stderr).contains("nothing was timed"));
}
