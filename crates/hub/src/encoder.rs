//! Reads an encoder or a classifier. Older ones come with a vocabulary in place of a `tokenizer.json`.

use std::path::Path;

use forespeak_nn::Error;
use forespeak_nn::device::Compute;
use forespeak_nn::language::{CONFIG, Config, Encoder, TOKENIZER};
use serde_json::{Map, Value, json};

use crate::{Checkpoint, Source, read, read_json, select_anchor, weight_files};

const EMBEDDING: &str = "embeddings.word_embeddings.weight";

/// The BERT, RoBERTa or DistilBERT of this hub name or folder.
pub fn open_encoder(name: &Path, compute: &Compute) -> Result<Encoder, Error> {
    let source = Source::new(name, None)?;
    let config = read_json(&source.require(&[CONFIG])?)?;
    let checkpoint = Checkpoint::open(&weight_files(&source)?)?;
    let prefix = format!("{}.", config["model_type"].as_str().unwrap_or_default());
    let anchor = match Config::from_json(config.to_string().as_bytes()) {
        Ok(parsed) => select_anchor(&checkpoint, &parsed),
        // DistilBERT has no `Config` of its own, and `Encoder::new` reports any other error.
        Err(_) => format!("{prefix}{EMBEDDING}"),
    };
    // `AutoModel` saves the encoder without the prefix that a model with a head adds.
    let arrays = if checkpoint.has(&anchor) {
        checkpoint.read_model(&anchor, None, None)?
    } else {
        let arrays = checkpoint.read_model(EMBEDDING, None, None)?;
        arrays.into_iter().map(|(name, array)| (format!("{prefix}{name}"), array)).collect()
    };
    Encoder::new(config, arrays, &tokenizer(&source)?, &compute.device)
}

fn tokenizer(source: &Source) -> Result<Vec<u8>, Error> {
    let file = source.require(&[TOKENIZER, "vocab.json", "vocab.txt"])?;
    let text = |path: &Path| read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let mut json = if file.ends_with(TOKENIZER) {
        return read(&file);
    } else if file.ends_with("vocab.json") {
        let merges = text(&source.require(&["merges.txt"])?)?;
        let merges: Vec<&str> =
            merges.lines().filter(|line| !line.starts_with("#version") && !line.is_empty()).collect();
        let bytes =
            json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true});
        json!({"model": {"type": "BPE", "vocab": read_json(&file)?, "merges": merges}, "pre_tokenizer": bytes, "decoder": bytes})
    } else {
        let vocabulary: Map<String, Value> =
            text(&file)?.lines().zip(0..).map(|(piece, id)| (piece.into(), id.into())).collect();
        let settings = source
            .find(&["tokenizer_config.json"])?
            .as_deref()
            .map(read_json)
            .transpose()?
            .unwrap_or_default();
        json!({
            "model": {"type": "WordPiece", "vocab": vocabulary, "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100},
            "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null,
                "lowercase": settings["do_lower_case"] != false},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
        })
    };
    let control = |content: &str| {
        let id = json["model"]["vocab"].get(content)?;
        Some(
            json!({"id": id, "content": content, "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false}),
        )
    };
    let controls: Vec<Value> =
        ["<s>", "</s>", "<mask>", "[CLS]", "[SEP]", "[MASK]"].into_iter().filter_map(control).collect();
    (json["added_tokens"], json["version"]) = (controls.into(), "1.0".into());
    Ok(json.to_string().into_bytes())
}
