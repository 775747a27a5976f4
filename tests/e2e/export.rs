//! `forespeak export`, from checkpoints that PyTorch wrote.

use std::fs;
use std::path::Path;

use forespeak::{Bundle, Compute};
use forespeak_nn::qnet::QNetworkConfig;
use forespeak_nn::{read_back, tensor, weights};
use serde_json::Value;

use crate::support::{copy_stored, devices, forespeak, json_lines, open, path, pytorch, run, text};

fn export(source: &str, out: &str, flags: &[&str]) -> Value {
    json_lines(&run(&[&["export", source, "--out", out, "--json"], flags].concat(), "")).remove(0)
}

#[test]
fn logits_match_transformers_for_every_architecture_and_kind_of_file() {
    let base = pytorch("roberta");
    for compute in devices() {
        let device = if compute.name == "cpu" { "cpu" } else { "gpu" };
        for source in ["roberta", "bert", "modernbert/checkpoint.pth", "adapter"] {
            let folder = tempfile::tempdir().unwrap();
            let expected = pytorch(&format!("{}/expected.safetensors", source.split('/').next().unwrap()));
            let flags = ["--check", &expected, "--device", device, "--base", &base];
            let report = export(&pytorch(source), &path(folder.path(), "out"), &flags);
            assert!(
                report["fidelity"]["check_error"].as_f64().unwrap() < 1e-4,
                "{source} on {device}: {report}"
            );
        }
    }
}

#[test]
fn lower_precision_is_smaller_and_its_error_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let [f32, f16, int8] = ["f32", "f16", "int8"].map(|precision| {
        let report =
            export(&pytorch("roberta"), &path(folder.path(), precision), &["--precision", precision]);
        [&report["bytes"], &report["fidelity"]["weight_error"], &report["fidelity"]["output_error"]]
            .map(|it| it.as_f64().unwrap())
    });
    assert!(f32[0] > f16[0] && f16[0] > int8[0] && f32[1..] == [0.0; 2]);
    assert!(
        0.0 < f16[1]
            && f16[1] < 1e-3
            && f16[1] < int8[1]
            && int8[1] < 1e-2
            && 0.0 < f16[2]
            && f16[2] < int8[2]
    );
}

#[test]
fn a_pruned_vocabulary_keeps_its_logits_and_still_spells_any_text() {
    let folder = tempfile::tempdir().unwrap();
    let log = path(folder.path(), "log.json");
    fs::write(&log, r#"[{"role": "user", "content": "the cat likes rain"}]"#).unwrap();
    for name in ["roberta", "bert"] {
        let out = path(folder.path(), name);
        assert!(
            export(&pytorch(name), &out, &["--prune", &log])["fidelity"]["output_error"].as_f64().unwrap()
                < 1e-5
        );
        let [whole, pruned] = [pytorch(name), out].map(|model| open(&model).load_tokenizer().unwrap());
        assert!(pruned.tokens() < whole.tokens());
        assert_eq!(
            pruned.encode(" the cat likes rain").unwrap().len(),
            whole.encode(" the cat likes rain").unwrap().len()
        );
        let dropped = pruned.encode("coffee thanks").unwrap();
        assert!(dropped.len() > 3 && pruned.decode(&dropped) == "coffee thanks");
    }
}

#[test]
fn a_q_network_gives_pytorchs_values_and_plans() {
    let folder = tempfile::tempdir().unwrap();
    let out = path(folder.path(), "out");
    export(&pytorch("qnet/policy.pt"), &out, &[]);
    let (bundle, device) = (Bundle::open(out.as_ref()).unwrap(), &Compute::cpu().device);
    let network = bundle.json::<QNetworkConfig>("policy.json").unwrap().init(device);
    let network = weights::load(network, bundle.file("policy.safetensors").unwrap()).unwrap();
    let state = tensor((0..56).map(|at| at as f32 / 27.5 - 1.0), [1, 56], device);
    let q: Vec<f32> =
        pollster::block_on(read_back(network.forward(state, tensor([0.5_f32, 0.2, 0.3], [1, 1, 3], device))))
            .unwrap();
    let expected: Vec<f32> =
        serde_json::from_slice(&fs::read(pytorch("qnet/expected.json")).unwrap()).unwrap();
    assert!(q.len() == expected.len() && q.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5));
    assert!(run(&["plan", "examples/bike.json", "--model", &out], "").status.success());
}

/// Exports a copy of a stored model after `damage`, and gives the error.
fn refusal(model: &str, file: &str, damage: impl Fn(&Path), flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("source");
    copy_stored(&format!("pytorch/{model}"), &source);
    damage(&source);
    let output =
        run(&[&["export", &path(&source, file), "--out", &path(folder.path(), "out")], flags].concat(), "");
    assert!(matches!(output.status.code(), Some(1 | 2)), "{}", text(&output.stderr));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "something was left behind");
    text(&output.stderr).into()
}

#[test]
fn a_bad_checkpoint_gets_its_cause_and_leaves_nothing() {
    for (model, file) in
        [("roberta", "model.safetensors"), ("bert", "pytorch_model.bin"), ("modernbert", "checkpoint.pth")]
    {
        let halve = |source: &Path| {
            let bytes = fs::read(source.join(file)).unwrap();
            fs::write(source.join(file), &bytes[..bytes.len() / 2]).unwrap();
        };
        assert!(refusal(model, file, halve, &[]).contains("truncated"));
    }
    let edits = [
        ("\"hidden_size\": 16", "\"hidden_size\": 32", "has the shape"),
        ("\"num_hidden_layers\": 2", "\"num_hidden_layers\": 1", "has no place"),
        ("\"num_hidden_layers\": 2", "\"num_hidden_layers\": 3", "has no tensor"),
        ("\"num_attention_heads\": 2", "\"num_attention_heads\": 0", "do not divide"),
        ("\"roberta\"", "\"gpt2\"", "gpt2 is not supported"),
        ("\"roberta\"", "\"bert\"", "not that kind of model"),
    ];
    for (old, new, cause) in edits {
        let edit = |source: &Path| {
            let config = source.join("config.json");
            fs::write(&config, fs::read_to_string(&config).unwrap().replace(old, new)).unwrap();
        };
        let error = refusal("roberta", "", edit, &[]);
        assert!(error.contains(cause), "{error}");
    }
    assert!(refusal("adapter", "", |_| (), &["--base", &pytorch("bert")]).contains("does not fit"));
    let expected = pytorch("modernbert/expected.safetensors");
    assert!(
        refusal("modernbert", "checkpoint.pth", |_| (), &["--key", "model", "--check", &expected])
            .contains("over the tolerance")
    );
}

#[test]
fn a_pickle_is_never_run() {
    let folder = tempfile::tempdir().unwrap();
    let marker = path(folder.path(), "ran");
    let plant = |source: &Path| {
        fs::write(source.join("pytorch_model.bin"), format!("(dS'x'\ncos\nmkdir\n(S'{marker}'\ntRs."))
            .unwrap()
    };
    assert!(refusal("bert", "", plant, &[]).contains("bad checkpoint") && !Path::new(&marker).exists());
}

#[test]
fn an_existing_folder_is_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    let output = run(&["export", &pytorch("roberta"), "--out", &path(folder.path(), "")], "");
    assert!(output.status.code() == Some(2) && folder.path().read_dir().unwrap().count() == 1);
}

#[test]
fn a_failed_download_names_the_model_and_leaves_no_bundle() {
    use std::io::{BufRead, BufReader, Write};
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", hub.local_addr().unwrap());
    // A hub that promises more of each file than it sends.
    std::thread::spawn(move || {
        for mut stream in hub.incoming().flatten() {
            BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .for_each(drop);
            let commit = "a".repeat(40);
            write!(stream, "HTTP/1.1 200 OK\r\netag: \"e\"\r\nx-repo-commit: {commit}\r\ncontent-length: 99\r\nconnection: close\r\n\r\n{{").ok();
        }
    });
    let folder = tempfile::tempdir().unwrap();
    let (out, cache) = (path(folder.path(), "out"), folder.path().join("cache"));
    for arguments in
        [&["export", "some/model", "--out", &out][..], &["plan", "examples/bike.json", "--draft"]]
    {
        let mut command = forespeak(arguments);
        command
            .env("HF_ENDPOINT", &endpoint)
            .env("HF_HOME", &cache)
            .env("HF_HUB_CACHE", &cache)
            .env_remove("HF_TOKEN")
            .env("NO_PROXY", "127.0.0.1");
        let output = command.output().unwrap();
        assert!(
            output.status.code() == Some(1)
                && text(&output.stderr).contains("cannot download config.json of"),
            "{}",
            text(&output.stderr)
        );
    }
    assert!(!Path::new(&out).exists());
}
