//! Drops the tokens that a set of dialogues has no use for.
//!
//! Single characters and the steps that build each kept token stay, so any text can still be spelt,
//! and the dialogues are cut into the same pieces as before.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Result, bail};
use forespeak::draft::Layout;
use forespeak::read::Reader;
use forespeak_dialogue::data::{LogFormat, read_dialogues};
use forespeak_dialogue::script::{TAGS, tag_text};
use forespeak_nn::language::{Pretrained, TokenTensors};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::BadInput;
use crate::drafter::transcripts;

#[derive(Deserialize)]
struct Pieces {
    vocab: BTreeMap<String, i32>,
    #[serde(default)]
    merges: Vec<Merge>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Spaced(String),
    Pair(String, String),
}

impl Merge {
    fn parts(&self) -> [&str; 2] {
        match self {
            Self::Spaced(both) => both.split_once(' ').unwrap_or_default().into(),
            Self::Pair(left, right) => [left, right],
        }
    }
}

/// Prunes `model` to the tokens of `files` and `also`. Gives the old id of each token that is left.
pub(super) fn prune(
    model: &mut Pretrained,
    files: &[PathBuf],
    log_format: &LogFormat,
    reader: &Reader,
    also: &[i32],
) -> Result<Vec<i32>> {
    let tokenizer = model.load_tokenizer()?;
    let mut kept: BTreeSet<i32> = also.iter().copied().chain([tokenizer.mask]).collect();
    kept.extend((0..tokenizer.tokens() as i32).filter(|&token| tokenizer.is_control(token)));
    kept.extend(tokenizer.encode(&(0..TAGS).map(|tag| format!(" {}", tag_text(tag))).collect::<String>())?);
    let layout = Layout { tokenizer: &tokenizer, window: usize::MAX };
    for file in files {
        let canvases = transcripts::canvases(&read_dialogues(file, log_format)?, reader, &layout)?;
        if canvases.is_empty() {
            bail!(BadInput(format!("{} holds no words to keep", file.display())));
        }
        kept.extend(canvases.into_iter().flat_map(|canvas| canvas.tokens));
    }
    let mut json: Value = serde_json::from_slice(model.tokenizer.as_deref().unwrap_or_default())?;
    let Ok(pieces) = Pieces::deserialize(&json["model"]) else {
        bail!(BadInput("only a BPE or WordPiece vocabulary can be pruned".into()));
    };
    let kept: Vec<i32> = with_ingredients(kept, &pieces).into_iter().collect();
    let renumber = |old: i32| kept.binary_search(&old).ok();

    rewrite_tokenizer(&mut json, &pieces, renumber);
    model.tokenizer = Some(serde_json::to_vec(&json)?);
    model.vocabulary =
        model.vocabulary.take().map(|it| it.into_iter().filter_map(renumber).map(|id| id as i32).collect());
    let tokens = kept.len() - usize::from(model.config.mask_token().is_some());
    let config = model.config.with_tokens(tokens, |old| renumber(old as i32).map(|id| id as u64))?;
    let TokenTensors { embedding, decoder, bias } = config.token_tensors();
    for (name, array) in
        model.arrays.iter_mut().filter(|(name, _)| [&embedding, decoder, bias].contains(&name.as_str()))
    {
        let width = array.values.len() / array.shape[0];
        let shift = if name == bias { config.output_shift() - model.config.output_shift() } else { 0.0 };
        array.values = kept
            .iter()
            .flat_map(|&token| &array.values[token as usize * width..][..width])
            .map(|it| it + shift)
            .collect();
        array.shape[0] = kept.len();
    }
    model.config = config;
    Ok(kept)
}

fn with_ingredients(mut kept: BTreeSet<i32>, pieces: &Pieces) -> BTreeSet<i32> {
    let is_letter = |piece: &str| {
        piece.strip_prefix("##").filter(|it| !it.is_empty()).unwrap_or(piece).chars().count() == 1
    };
    kept.extend(pieces.vocab.iter().filter(|(piece, _)| is_letter(piece)).map(|(_, id)| id));
    let mut ingredients: HashMap<i32, Vec<i32>> = HashMap::new();
    for parts in pieces.merges.iter().map(Merge::parts) {
        if let Some(&whole) = pieces.vocab.get(&parts.concat()) {
            ingredients
                .entry(whole)
                .or_default()
                .extend(parts.iter().filter_map(|part| pieces.vocab.get(*part)));
        }
    }
    let mut pending: Vec<i32> = kept.iter().copied().collect();
    while let Some(token) = pending.pop() {
        pending.extend(ingredients.remove(&token).into_iter().flatten().filter(|&part| kept.insert(part)));
    }
    kept
}

fn rewrite_tokenizer(json: &mut Value, pieces: &Pieces, renumber: impl Fn(i32) -> Option<usize>) {
    let vocab: BTreeMap<&str, usize> =
        pieces.vocab.iter().filter_map(|(piece, &id)| Some((piece.as_str(), renumber(id)?))).collect();
    if !pieces.merges.is_empty() {
        let merges = pieces
            .merges
            .iter()
            .map(Merge::parts)
            .filter(|parts| vocab.contains_key(parts.concat().as_str()));
        json["model"]["merges"] = json!(merges.collect::<Vec<_>>());
    }
    json["model"]["vocab"] = json!(vocab);
    for token in json["added_tokens"].as_array_mut().into_iter().flatten() {
        token["id"] = json!(token["id"].as_i64().and_then(|id| renumber(id as i32)));
    }
    // These hold old ids, and canvases get their control tokens without them.
    (json["post_processor"], json["padding"]) = (Value::Null, Value::Null);
}
