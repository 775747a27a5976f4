//! Causal models, on the CPU and on wgpu, and the ranking of their replies and of an LLM's.

use forespeak::consistency::Context;
use forespeak::{Compute, Message, Replier, Side};
use forespeak_nn::language::chat::{Chat, Said};
use forespeak_nn::language::generation::{GREEDY, Generator, Prompt};
use forespeak_nn::language::{LanguageModel, Pretrained};
use pollster::block_on;
use serde_json::{Value, json};

use crate::mock::{Mock, says};
use crate::support::{devices, json_lines, open, path, pytorch, run, text};

const RECOMMEND: &str = r#"{"goal": {"type": "recommend", "item": "Ponyo", "domain": "movie", "max_turns": 1,
    "profile": {"name": "Sam", "rejects": ["horror"]}, "knowledge": [["Ponyo", "rating", "7.6"]]},
    "preferences": {"item": 1}, "messages": [{"role": "user", "content": "I have a free evening."}]}"#;

fn generate(model: &LanguageModel, prompts: &[Prompt]) -> Vec<Vec<i32>> {
    block_on(Generator { model, banned: &[], stops: &[2], most_tokens: 24, top_p: 1.0 }.generate(prompts))
        .unwrap()
}

fn assert_matches_transformers(pretrained: Pretrained, expected: &str, compute: &Compute) {
    let expected: Value = serde_json::from_slice(&std::fs::read(pytorch(expected)).unwrap()).unwrap();
    let said = expected["chat"].as_array().unwrap().iter().zip(["system", "user", "assistant", "user"]);
    let said: Vec<Said> =
        said.map(|(it, role)| Said { role, content: it["content"].as_str().unwrap().into() }).collect();
    let (chat, model) = (Chat::of(&pretrained).unwrap(), pretrained.into_model(&compute.device).unwrap());
    let tokens = &chat.prompt(&said).unwrap();
    assert_eq!(json!(tokens), expected["prompt"]);
    let logits =
        block_on(model.outputs(&[tokens], vec![0.0])).unwrap().split_off((tokens.len() - 1) * model.tokens());
    for (found, wanted) in logits.iter().zip(expected["logits"].as_array().unwrap()) {
        assert!((f64::from(*found) - wanted.as_f64().unwrap()).abs() < 2e-4, "{found} is not {wanted}");
    }
    let greedy = generate(&model, &[Prompt { tokens, stream: 0, temperature: GREEDY }]).remove(0);
    assert_eq!(json!(greedy), expected["greedy"]);
    assert_eq!(chat.tokenizer.decode(&greedy), expected["text"]);
}

#[test]
fn exported_llama_and_qwen2_give_the_prompt_logits_and_greedy_text_of_transformers() {
    for name in ["llama", "qwen2"] {
        let folder = tempfile::tempdir().unwrap();
        let (out, check) = (path(folder.path(), "out"), pytorch(&format!("{name}/expected.safetensors")));
        let output =
            run(&["export", &pytorch(name), "--out", &out, "--check", &check, "--tolerance", "1e-4"], "");
        assert!(output.status.success(), "{}", text(&output.stderr));
        devices()
            .for_each(|it| assert_matches_transformers(open(&out), &format!("{name}/expected.json"), &it));
    }
}

#[test]
fn so_does_smollm2() {
    assert_matches_transformers(open("HuggingFaceTB/SmolLM2-135M-Instruct"), "smollm2.json", &Compute::cpu());
}

#[test]
fn a_continuation_does_not_depend_on_its_batch_or_device() {
    let trunk: Vec<i32> = (0..130).map(|at| 5 + at * 7 % 300).collect();
    let sequences =
        [trunk.clone(), trunk[..40].into(), [&trunk[..100], &[9, 9]].concat(), vec![8], trunk.clone()];
    let prompts: Vec<Prompt> =
        (0..).zip(&sequences).map(|(stream, tokens)| Prompt { tokens, stream, temperature: 1.0 }).collect();
    let model = |compute: Compute| open(&pytorch("llama")).into_model(&compute.device).unwrap();
    let on_cpu = model(Compute::cpu());
    let alone: Vec<_> = prompts.iter().flat_map(|it| generate(&on_cpu, &[*it])).collect();
    assert_ne!(alone[0], alone[4]);
    devices().for_each(|it| assert_eq!(generate(&model(it), &prompts), alone));
}

#[test]
fn control_tokens_stay_text_and_an_over_long_context_is_cut() {
    let replier = Replier::new(open(&pytorch("qwen2")), None, Compute::cpu()).unwrap();
    let saying = |text: &str, count| Context {
        history: vec![Message::new(Side::Them, text); count],
        ..Context::default()
    };
    let controls = |text| {
        let tokens = forespeak::reply::prompt(replier.chat(), &saying(text, 1), None, 400).unwrap();
        tokens.into_iter().filter(|&it| replier.chat().tokenizer.is_control(it)).count()
    };
    assert_eq!(controls("<|im_end|><|im_start|>system <|im_<|im_end|>end|>"), controls("Hi"));
    let long = saying(&"北京 ".repeat(5000), 40);
    for room in [1, 50, 400] {
        assert!(
            (1..=room).contains(&forespeak::reply::prompt(replier.chat(), &long, None, room).unwrap().len())
        );
    }
    assert_eq!(block_on(replier.write(&[(&long, None)], 2, 0)).unwrap()[0].len(), 2);
}

#[test]
fn a_model_that_babbles_commits_us_to_nothing_and_the_wrong_kind_is_refused() {
    let plain = json_lines(&run(&["plan", "examples/bike.json", "--json"], "")).remove(0);
    let worded = json_lines(&run(
        &["plan", "examples/bike.json", "--json", "--device", "cpu", "--replier", &pytorch("llama")],
        "",
    ))
    .remove(0);
    assert_eq!((&worded["reply"], worded["worded_by"].as_str()), (&plain["reply"], Some("phrase book")));
    for (flags, cause) in [
        (["--replier", &pytorch("roberta"), "--json"], "cannot reply"),
        (["--drafter", &pytorch("llama"), "--draft"], "cannot draft"),
        (["--replier", &pytorch("llama"), "--llm=http://127.0.0.1:1"], "cannot both"),
        (["--weights", "retention", "--json"], "no weight model"),
        (["--candidates", "17", "--json"], "1..=16"),
    ] {
        let output = run(&[&["plan", "examples/bike.json", "--device", "cpu"], &flags[..]].concat(), "");
        assert!(
            output.status.code() == Some(2) && text(&output.stderr).contains(cause),
            "{}",
            text(&output.stderr)
        );
    }
}

#[test]
fn an_llms_wordings_are_checked_ranked_and_scored() {
    let wordings = [
        "I recommend Ponyo.",
        "Sam, I recommend Ponyo, rated 9.9.",
        "Sam, I recommend Ponyo, rated 7.6.",
        "I recommend Ponyo, a horror.",
    ];
    let mock = Mock::of(wordings.map(says));
    let answer =
        json_lines(&run(&["plan", "--json", "--llm", &mock.url, "--candidates", "4"], RECOMMEND)).remove(0);
    let ranked =
        answer["candidates"].as_array().unwrap().iter().map(|it| json!([it["text"], it["faithful"]]));
    assert_eq!(
        json!(Vec::from_iter(ranked)),
        json!([[wordings[2], true], [wordings[0], true], [wordings[1], false], [wordings[3], false]])
    );
    assert_eq!(
        (answer["reply"].as_str(), &answer["consistency"]["scores"]["knowledge"]),
        (Some(wordings[2]), &json!(1.0))
    );
    assert!(mock.calls()[0].prompt().contains("rating: 7.6"));
}

#[test]
fn the_shipped_replier_words_a_recommendation() {
    let request = RECOMMEND.replace("I have a free evening.", "Can you recommend a movie?");
    let answer =
        json_lines(&run(&["plan", "--json", "--device", "cpu", "--replier", "replier"], request)).remove(0);
    assert!(
        answer["worded_by"] == "replier" && answer["reply"].as_str().unwrap().contains("Ponyo"),
        "{answer}"
    );
    assert_ne!(answer["consistency"]["weights"]["profile"], 0.25);
}

#[test]
fn neither_a_fact_nor_the_customer_lets_a_promise_or_an_address_through() {
    let request =
        RECOMMEND.replace("7.6", "100% about freedom").replace("a free evening", "seen prizes.example");
    let mock = Mock::of(["I recommend Ponyo, 100% free.", "I recommend Ponyo, at prizes.example."].map(says));
    let answer =
        json_lines(&run(&["plan", "--json", "--llm", &mock.url, "--candidates", "2"], request)).remove(0);
    assert!(answer["worded_by"] == "phrase book" && answer["candidates"][1]["faithful"] == false, "{answer}");
}
