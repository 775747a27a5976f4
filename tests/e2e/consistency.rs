//! The consistency scores, their guards, the weight model, the metrics and `forespeak score`.

use forespeak::consistency::{Change, Context, Dimensions, GoldTurn, Subgoal, Weigher, gold_turns};
use forespeak::talk::Profile;
use forespeak::{Message, Side};
use forespeak_dialogue::data::read_dialogues;
use forespeak_dialogue::metrics::{Overlap, Tally, distinct_pairs};
use forespeak_dialogue::random;
use serde_json::json;

use crate::support::{json_lines, path, run, shared, text};

fn context(topic: Option<&str>, history: &[&str]) -> Context {
    let profile = json!({"name": "Sam", "likes": ["Hayao Miyazaki", "sailing"], "rejects": ["horror"]});
    let side = |at: usize| if (history.len() - at) % 2 == 1 { Side::Them } else { Side::Us };
    Context {
        profile: Profile::new(serde_json::from_value(profile).unwrap()),
        history: history.iter().enumerate().map(|(at, it)| Message::new(side(at), *it)).collect(),
        knowledge: [
            ["Ponyo", "director", "Hayao Miyazaki"],
            ["Ponyo", "rating", "7.6"],
            ["Oslo", "weather", "heavy snow"],
        ]
        .map(|it| it.map(String::from))
        .into(),
        subgoal: Subgoal { act: "movie-recommendation".into(), topic: topic.map(String::from) },
        target: Some("Ponyo".into()),
    }
}

fn scores(context: &Context, reply: &str) -> Dimensions {
    context.focus().scores(reply, None)
}

#[test]
fn the_profile_pays_for_what_is_due_and_charges_for_name_dropping_and_rejects() {
    let first = context(Some("Ponyo"), &["I want a film."]);
    let replies = [
        "Try Ponyo.",
        "Sam, try Ponyo.",
        "Sam, try Ponyo by Hayao Miyazaki.",
        "Sam, you like sailing!",
        "Ponyo is no horror.",
        "Samples?",
    ];
    assert_eq!(replies.map(|it| scores(&first, it).profile), [0.0, 0.5, 1.0, 0.0, -1.0, 0.0]);
    assert_eq!(scores(&context(None, &["Hello, Sam.", "Hi."]), "Nice day, Sam.").profile, -0.5);
}

#[test]
fn history_is_a_tf_idf_cosine_that_pays_nothing_for_copying() {
    let talk = context(None, &["cats purr", "dogs bark", "cats sleep"]);
    let (rare, common, unseen) = (2_f32.ln() + 1.0, (4_f32 / 3.0).ln() + 1.0, 4_f32.ln() + 1.0);
    let expected =
        2.0 * common * common / (common.hypot(unseen) * (4.0 * common * common + 4.0 * rare * rare).sqrt());
    assert!((scores(&talk, "cats climb").history - expected).abs() < 1e-6);
    assert_eq!(
        ["cats purr dogs bark cats sleep", "cats", "trains run"].map(|it| scores(&talk, it).history),
        [0.0; 3]
    );
}

#[test]
fn knowledge_wants_the_fact_that_was_asked_for_and_no_invented_number() {
    let asked = context(Some("Ponyo"), &["Try Ponyo.", "What is its rating?"]);
    let replies = [
        "It has 7.6.",
        "It has 9.1.",
        "By Hayao Miyazaki.",
        "7.6, by Hayao Miyazaki, in heavy snow.",
        "7.6, from 900 votes.",
    ];
    assert_eq!(replies.map(|it| scores(&asked, it).knowledge), [1.0, 0.0, 0.0, 0.5, 2.0 / 3.0]);
    assert_eq!(asked.focus().scores("By Hayao Miyazaki.", Some("Hayao Miyazaki made it.")).knowledge, 1.0);
    let reversed = Context { knowledge: asked.knowledge.iter().rev().cloned().collect(), ..asked.clone() };
    assert_eq!(reversed.focus().notes(), asked.focus().notes());
}

#[test]
fn the_target_earns_once_and_only_on_its_turn() {
    let both = |context: Context| ["Try Ponyo.", "It is lovely."].map(|it| scores(&context, it).subgoal);
    assert_eq!(both(context(Some("Ponyo"), &["Hi"])), [1.0, 0.0]);
    assert_eq!(both(context(None, &["Hi"])), [0.0, 1.0]);
    assert_eq!(both(context(Some("Ponyo"), &["Try Ponyo.", "Why?"])), [1.0, 1.0]);
}

#[test]
fn chinese_is_scored_by_character() {
    let context = Context {
        profile: Profile::new(
            serde_json::from_value(json!({"姓名": "胡超宇", "rejects": ["新闻"]})).unwrap(),
        ),
        history: vec![Message::new(Side::Them, "今天想吃点热的东西")],
        knowledge: vec![["烤鱼", "类型", "热菜"].map(String::from)],
        subgoal: Subgoal { act: "food-recommendation".into(), topic: Some("烤鱼".into()) },
        target: Some("烤鱼".into()),
    };
    let good = scores(&context, "胡超宇，吃烤鱼吧，这是一道热菜。");
    assert!(good.history > 0.0 && [good.profile, good.knowledge, good.subgoal] == [1.0; 3], "{good:?}");
    assert_eq!(scores(&context, "看看新闻吧").values(), [-1.0, 0.0, 0.0, 0.0]);
    assert_eq!(scores(&context, "今天想吃点热的东西").history, 0.0);
}

#[test]
fn empty_and_huge_inputs_have_defined_scores() {
    let long = "word ".repeat(100_000);
    let messages = vec![Message::new(Side::Them, &long[..5000]); 2000];
    for context in
        [Context::default(), context(Some(""), &[""]), Context::new(None, &messages, Subgoal::default())]
    {
        for reply in ["", " ?! ", "the", "Hello there", &long] {
            let judged = Weigher::default().judge(&context.focus(), reply);
            assert!(
                judged.scores.values().iter().chain([&judged.total]).all(|it| (-1.0..=1.0).contains(it)),
                "{judged:?}"
            );
        }
        assert_eq!(scores(&context, ""), Dimensions::default());
    }
}

#[test]
fn each_counterfactual_changes_what_a_good_reply_is() {
    let real = context(Some("Ponyo"), &["Hi"]);
    let donor = Context {
        knowledge: vec![
            ["Up", "rating", "8.3"].map(String::from),
            ["Up", "director", "Pete Docter"].map(String::from),
        ],
        ..context(Some("Up"), &[])
    };
    let reply = "Try Ponyo by Hayao Miyazaki, rated 7.6.";
    for (change, dimension) in Change::ALL.into_iter().zip([0, 2, 3]) {
        let changed = real.changed(change, &[&donor], &mut random(&[1])).unwrap();
        let [before, after] =
            [&real, &changed].map(|it| it.focus().scores(reply, Some(reply)).values()[dimension]);
        let is_unused =
            change == Change::Fact && scores(&changed, reply).knowledge != scores(&real, reply).knowledge;
        assert!(
            (after < before || is_unused) && changed.focus().notes() != real.focus().notes(),
            "{change:?}"
        );
        assert_eq!(Context::default().changed(change, &[&donor], &mut random(&[1])), None);
    }
}

#[test]
fn metrics_count_words_things_and_topics() {
    let turn = GoldTurn {
        place: 1,
        context: context(Some("Ponyo"), &["Hi"]),
        reply: "Watch Ponyo, rated 7.6".into(),
    };
    let tally = Tally::new("Watch Ponyo by Hayao Miyazaki", &turn);
    assert_eq!(tally.words, Overlap { both: 2, reply: 5, reference: 5 });
    assert_eq!(tally.knowledge, Overlap { both: 1, reply: 2, reference: 2 });
    assert!((tally.bleu - (0.4_f64 * 0.25).sqrt()).abs() < 1e-9);
    assert_eq!(
        (tally.succeeds, tally.intrudes, Tally::new("", &turn).succeeds),
        (Some(true), None, Some(false))
    );
    assert_eq!(distinct_pairs(["a b c", "a b"].into_iter()), 2.0 / 3.0);
}

#[test]
fn on_real_dialogues_people_outscore_strangers_and_learned_weights_beat_their_mean() {
    for file in ["data/durecdial2_en/en_dev.txt.gz", "data/durecdial_zh/zh_dev.txt.gz"] {
        let Some(file) = shared(file) else { return };
        let dialogues = read_dialogues(&file, &Default::default()).unwrap();
        let turns: Vec<GoldTurn> =
            dialogues.iter().filter(|it| it.goal.is_some()).take(80).flat_map(gold_turns).collect();
        let (seen, unseen) = turns.split_at(turns.len() / 2);
        let label = |it: &GoldTurn| it.context.focus().importances(&it.reply).normalised();
        let weigher = Weigher::fit(
            seen.iter().map(|it| (it.context.focus(), label(it))),
            String::new(),
            &mut random(&[]),
        );
        let mean =
            Dimensions::from([0, 1, 2, 3].map(|at| seen.iter().map(|it| label(it).values()[at]).sum()))
                .normalised();
        let error = |weights: &dyn Fn(&GoldTurn) -> Dimensions| -> f32 {
            unseen
                .iter()
                .flat_map(|it| label(it).values().into_iter().zip(weights(it).values()))
                .map(|(a, b)| (a - b).powi(2))
                .sum()
        };
        assert!(error(&|it| weigher.weigh(&it.context.focus())) < 0.9 * error(&|_| mean));
        let total = |replies: &[GoldTurn]| -> f32 {
            unseen
                .iter()
                .zip(replies)
                .map(|(turn, it)| weigher.judge(&turn.context.focus(), &it.reply).total)
                .sum()
        };
        assert!(total(unseen) > 1.2 * total(seen));
    }
}

#[test]
fn score_audits_the_assistants_side_of_a_log() {
    let folder = tempfile::tempdir().unwrap();
    let file = path(folder.path(), "log.jsonl");
    let said = |role, content| json!({"role": role, "content": content});
    let goal = json!({"type": "recommend", "item": "Ponyo", "domain": "movie", "profile": {"rejects": "horror"}, "knowledge": [["Ponyo", "rating", "7.6"]]});
    let buying = json!({"type": "negotiate", "role": "buyer", "item": "desk", "list_price": 90, "target": 50, "limit": 70});
    let logs = [
        json!({"goal": goal, "messages": [said("user", "Hi"), said("assistant", "Some horror?\u{1b}[H"), said("user", "No"), said("assistant", "Ponyo has 7.6.")]}),
        json!({"goal": buying, "messages": [said("user", "It is 90."), said("assistant", "Too dear.")]}),
    ];
    std::fs::write(&file, logs.map(|it| it.to_string()).join("\n")).unwrap();
    let lines = json_lines(&run(&["score", &file, "--json"], ""));
    let seen = lines.iter().map(|it| {
        json!([it["conversation"], it["message"], it["scores"]["profile"], it["scores"]["knowledge"]])
    });
    assert_eq!(json!(Vec::from_iter(seen)), json!([[1, 2, -1.0, 1.0], [1, 4, 0.0, 1.0], [2, 2, 0.0, 0.0]]));
    let shown = run(&["score", &file], "");
    assert!(text(&shown.stdout).contains("line 1, message 2") && !shown.stdout.contains(&0x1b));

    std::fs::write(&file, said("user", "Hi").to_string()).unwrap();
    let refused = run(&["score", &file], "");
    assert!(refused.status.code() == Some(2) && text(&refused.stderr).contains("no reply"));
}
