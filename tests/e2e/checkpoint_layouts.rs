//! Checkpoints, adapters and configurations in the less common layouts that `transformers` and PEFT write.

use std::fs;
use std::process::Output;

use forespeak_nn::language::Pretrained;
use forespeak_nn::language::arrays::{self, Array, Arrays, Encoded};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{copy_stored, json_lines, open, path, pytorch, run, text};

const QWEN_EMBEDDING: &str = "model.embed_tokens.weight";

/// A model's directory that a test edits.
struct ModelCopy(TempDir);

impl ModelCopy {
    fn new(name: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        copy_stored(&format!("pytorch/{name}"), directory.path());
        Self(directory)
    }

    /// An adapter for the stored Qwen2 that holds `tensors`, with `options` in its configuration.
    fn create_adapter<const N: usize>(mut options: Value, tensors: [(&str, Array); N]) -> Self {
        let adapter = Self(tempfile::tempdir().unwrap());
        (options["peft_type"], options["base_model_name_or_path"]) = ("LORA".into(), pytorch("qwen2").into());
        adapter.write_file("adapter_config.json", options.to_string());
        let tensors = tensors.map(|(name, array)| (format!("base_model.model.{name}"), array));
        adapter.write_file("adapter_model.safetensors", encode_arrays(tensors.into_iter().collect()));
        adapter
    }

    fn get_path(&self, name: &str) -> String {
        path(self.0.path(), name)
    }

    fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.get_path(name), contents).unwrap();
    }

    fn edit_json(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        let mut json = serde_json::from_slice(&fs::read(self.get_path(name)).unwrap()).unwrap();
        edit(&mut json);
        self.write_file(name, json.to_string());
    }

    /// A tensor for which `rename` gives no name is dropped.
    fn rename_tensors(&self, rename: impl Fn(&str) -> Option<String>) {
        let stored = arrays::read("", &fs::read(self.get_path("model.safetensors")).unwrap()).unwrap();
        let renamed = stored.into_iter().filter_map(|(name, array)| Some((rename(&name)?, array)));
        self.write_file("model.safetensors", encode_arrays(renamed.collect()));
    }

    fn run_export(&self, file: &str, flags: &[&str]) -> Output {
        run(&[&["export", &self.get_path(file), "--out", &self.get_path("out")], flags].concat(), "")
    }

    #[track_caller]
    fn export(&self, file: &str, flags: &[&str]) -> Pretrained {
        let output = self.run_export(file, flags);
        assert!(output.status.success(), "{}", text(&output.stderr));
        open(&self.get_path("out"))
    }

    #[track_caller]
    fn assert_logits_match(&self, file: &str) {
        self.export(file, &["--check", &self.get_path("expected.safetensors"), "--tolerance", "1e-4"]);
    }
}

fn encode_arrays(arrays: Arrays) -> Vec<u8> {
    let encode = |(name, array): (String, Array)| Encoded::single(name, array.shape, &array.values);
    arrays::write(&arrays.into_iter().map(encode).collect::<Vec<_>>())
}

fn create_array(shape: [usize; 2]) -> Array {
    Array {
        shape: shape.into(),
        values: (0..shape[0] * shape[1]).map(|index| (index as f32).sin()).collect(),
    }
}

#[test]
fn a_tied_embedding_may_be_stored_under_the_name_of_the_head() {
    for (name, embedding, decoder) in [
        ("qwen2", QWEN_EMBEDDING, "lm_head.weight"),
        ("roberta", "roberta.embeddings.word_embeddings.weight", "lm_head.decoder.weight"),
    ] {
        let model = ModelCopy::new(name);
        model.rename_tensors(|name| Some(name.replace(embedding, decoder)));
        model.assert_logits_match("");
    }
}

#[test]
fn an_encoder_saved_without_a_head_trains_the_same_policy() {
    for (name, prefix) in [
        ("bert-classifier", "bert."),
        ("roberta-classifier", "roberta."),
        ("distilbert-classifier", "distilbert."),
    ] {
        let model = ModelCopy::new(name);
        let policy = "hidden = 8\nsteps = 2\nbatch = 4\nepisodes = 2";
        model.write_file("recipe.toml", format!("[policy]\nencoder = '{}'\n{policy}", model.get_path("")));
        let train = |out: &str| {
            let output = run(
                &[
                    "train",
                    &model.get_path("recipe.toml"),
                    "--task",
                    "tasks/retention.toml",
                    "--out",
                    &model.get_path(out),
                ],
                "",
            );
            assert!(output.status.success(), "{}", text(&output.stderr));
            fs::read(model.get_path(&format!("{out}/policy.safetensors"))).unwrap()
        };
        let expected = train("with-head");
        model.rename_tensors(|name| name.strip_prefix(prefix).map(String::from));
        assert!(train("bare") == expected, "{name}");
    }
}

#[test]
fn a_tuned_embedding_leaves_the_tied_head_frozen_unless_the_adapter_ties_them() {
    let (base, tuned) = (open(&pytorch("qwen2")).arrays.remove(QWEN_EMBEDDING), create_array([403, 16]));
    for (is_tied, expected_head) in [(false, base), (true, None)] {
        let adapter = ModelCopy::create_adapter(
            json!({"ensure_weight_tying": is_tied}),
            [(QWEN_EMBEDDING, tuned.clone())],
        );
        let merged = adapter.export("", &[]).arrays;
        assert!(merged[QWEN_EMBEDDING] == tuned && merged.get("lm_head.weight") == expected_head.as_ref());
    }
}

#[test]
fn an_adapter_brings_its_own_tokenizer_added_tokens_and_chat_template() {
    let resized = [QWEN_EMBEDDING, "lm_head.weight"].map(|name| (name, create_array([404, 16])));
    let adapter = ModelCopy::create_adapter(json!({}), resized);
    adapter.write_file("tokenizer.json", fs::read(pytorch("qwen2/tokenizer.json")).unwrap());
    let token_count = open(&pytorch("qwen2")).load_tokenizer().unwrap().tokens();
    adapter.edit_json("tokenizer.json", |tokenizer| {
        let mut added = tokenizer["added_tokens"][0].clone();
        (added["id"], added["content"]) = (token_count.into(), "<|offer|>".into());
        tokenizer["added_tokens"].as_array_mut().unwrap().push(added);
    });
    adapter.write_file("chat_template.jinja", "tuned template");
    let merged = adapter.export("", &[]);
    assert_eq!(merged.load_tokenizer().unwrap().tokens(), token_count + 1);
    assert_eq!(
        (&merged.chat["chat_template"], &merged.chat["eos_token"]),
        (&json!("tuned template"), &json!("<|im_end|>"))
    );
}

#[test]
fn the_template_file_overrides_the_settings_and_the_tokenizer_flag_supplies_a_missing_one() {
    let expected = fs::read_to_string(pytorch("qwen2/chat_template.jinja")).unwrap();
    let model = ModelCopy::new("qwen2");
    model.edit_json("tokenizer_config.json", |settings| settings["chat_template"] = "stale".into());
    assert_eq!(model.export("", &[]).chat["chat_template"], expected);
    let model = ModelCopy::new("qwen2");
    fs::remove_file(model.get_path("chat_template.jinja")).unwrap();
    assert_eq!(model.export("", &["--tokenizer", &pytorch("qwen2")]).chat["chat_template"], expected);
}

#[test]
fn a_chat_template_may_use_the_date_and_generation_blocks() {
    let model = ModelCopy::new("qwen2");
    let reply = || {
        let output = run(
            &[
                "plan",
                "examples/keywords.json",
                "--json",
                "--candidates",
                "1",
                "--replier",
                &model.get_path(""),
            ],
            "",
        );
        let mut answer = json_lines(&output).remove(0);
        [answer["worded_by"].take(), answer["candidates"].take()]
    };
    let (expected, template) = (reply(), fs::read_to_string(model.get_path("chat_template.jinja")).unwrap());
    let date_check = "{% if strftime_now('%Y') | int < 2025 %}{{ raise_exception('bad date') }}{% endif %}";
    model.write_file(
        "chat_template.jinja",
        format!("{date_check}{{%- generation -%}}\n{template}{{% endgeneration %}}"),
    );
    assert!(expected[0].is_string() && reply() == expected);
}

#[test]
fn an_unsupported_peft_option_is_named() {
    let adapters = [
        (json!({"lora_bias": true}), "model.layers.0.self_attn.q_proj.lora_B.bias", "lora_bias"),
        (
            json!({"trainable_token_indices": [1]}),
            "model.embed_tokens.token_adapter.trainable_tokens_delta",
            "trainable_token_indices",
        ),
        (json!({}), "model.embed_tokens.lora_embedding_A", "LoRA on an embedding"),
    ];
    for (options, tensor, cause) in adapters {
        let output =
            ModelCopy::create_adapter(options, [(tensor, create_array([1, 16]))]).run_export("", &[]);
        assert!(
            text(&output.stderr).contains(&format!("{cause} is not supported")),
            "{}",
            text(&output.stderr)
        );
    }
}

#[test]
fn rope_settings_have_the_priorities_and_defaults_of_transformers() {
    let llama = ModelCopy::new("llama");
    llama.edit_json("config.json", |config| {
        config["rope_scaling"] = config["rope_parameters"].take();
        config["rope_parameters"] = json!({"rope_type": "default", "rope_theta": 7.0});
    });
    llama.assert_logits_match("");

    let modernbert = ModelCopy::new("modernbert");
    modernbert.edit_json("config.json", |config| {
        config["global_rope_theta"] = config["rope_parameters"].take()["full_attention"]["rope_theta"].take();
    });
    modernbert.assert_logits_match("checkpoint.pth");

    let scaled = ModelCopy::new("modernbert");
    scaled.edit_json("config.json", |config| {
        config["rope_scaling"] = json!({"rope_type": "yarn", "factor": 2.0})
    });
    assert!(text(&scaled.run_export("checkpoint.pth", &[]).stderr).contains("yarn is not supported"));
}
