//! Finds and reads pretrained models: by hub name, folder or file, from safetensors or PyTorch's
//! pickles. A pickle is parsed for its tensors, and nothing in it is run.

mod cache;
mod checkpoint;
mod client;
mod encoder;
mod repository;
mod selection;
mod settings;
mod source;

use std::path::{Path, PathBuf};

use forespeak_nn::Error;
use forespeak_nn::bundle::{Bundle, MANIFEST};
use forespeak_nn::language::chat::CHAT;
use forespeak_nn::language::lora::{self, AdapterConfig};
use forespeak_nn::language::{CONFIG, Config, Pretrained, TOKENIZER};
use serde_json::Value;

pub use checkpoint::Checkpoint;
pub use encoder::open_encoder;
pub use repository::Repository;
pub use source::Source;

/// SEDD's published models have this many tokens, and no tokenizer of their own.
const GPT2_TOKENS: i32 = 50_257;
const GPT2: &str = "openai-community/gpt2";
const WEIGHT_FILES: [&str; 4] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
];

/// What a source may need to be told.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// A `config.json`, in place of the source's.
    pub config: Option<PathBuf>,
    /// The name or folder of a model whose tokenizer to take, or a `tokenizer.json`.
    pub tokenizer: Option<PathBuf>,
    /// An adapter's base model, in place of the one that it names.
    pub base: Option<PathBuf>,
    /// The key that the wanted weights are under; by default the moving average, if there is one.
    pub key: Option<String>,
}

/// Reads a whole model from a bundle, a checkpoint or an adapter, which is merged into its base.
pub async fn open(source: &Source, hints: &Hints) -> Result<Pretrained, Error> {
    let mut model = match source {
        Source::Folder(folder) if folder.join(MANIFEST).exists() => {
            open_bundle(Bundle::open(folder)?, hints).await?
        }
        _ if hints.config.is_none() && source.is_adapter()? => open_adapter(source, hints).await?,
        _ => open_whole(source, hints)?,
    };
    let gpt2 =
        (model.tokenizer.is_none() && model.config.mask_token() == Some(GPT2_TOKENS)).then(|| GPT2.into());
    if let Some(name) = hints.tokenizer.clone().or(gpt2) {
        let tokenizer_source = Source::new(&name, None)?;
        let file = if name.is_file() { name } else { tokenizer_source.require(&[TOKENIZER])? };
        model.tokenizer = Some(read(&file)?);
        load_chat_settings(&mut model, &tokenizer_source)?;
    }
    Ok(model)
}

/// The model of a drafter's or a reply model's bundle. For an adapter, its base is fetched unless it is in the cache.
pub async fn open_bundle(bundle: Bundle, hints: &Hints) -> Result<Pretrained, Error> {
    let Some((config, adapter)) = lora::in_bundle(&bundle)? else { return Pretrained::from_bundle(&bundle) };
    let mut model = open_base(&config, hints)?;
    config.merge(&mut model.arrays, adapter).await?;
    Ok(Pretrained { vocabulary: Pretrained::vocabulary_of(&bundle)?, ..model })
}

/// As [`open_bundle`], with an adapter kept beside its base. A base in bf16 then writes faster on the CPU.
pub fn open_unmerged(bundle: &Bundle) -> Result<Pretrained, Error> {
    let Some((config, adapter)) = lora::in_bundle(bundle)? else { return Pretrained::from_bundle(bundle) };
    let mut model = open_base(&config, &Hints::default())?;
    config.attach(&mut model.arrays, adapter).map(|()| model)
}

async fn open_adapter(source: &Source, hints: &Hints) -> Result<Pretrained, Error> {
    let config = AdapterConfig::from_json(&read(&source.require(&[lora::CONFIG])?)?)?;
    let adapter = Checkpoint::open(&[source.weights(&[lora::WEIGHTS, "adapter_model.bin"])?])?.read_all()?;
    let mut model = open_base(&config, hints)?;
    config.untie_embedding(&model.config, &mut model.arrays, &adapter);
    config.merge(&mut model.arrays, adapter).await?;
    model.config.tidy(&mut model.arrays);
    model.config.sync_vocab_size(&model.arrays)?;
    load_tokenizer_files(&mut model, source)?;
    Ok(model)
}

fn open_base(adapter: &AdapterConfig, hints: &Hints) -> Result<Pretrained, Error> {
    let named = adapter.base_model_name_or_path.as_deref().filter(|name| !name.is_empty());
    let base = match (&hints.base, named) {
        (Some(base), _) => Source::new(base, None)?,
        (None, Some(name)) => Source::new(name.as_ref(), adapter.revision.clone())?,
        (None, None) => {
            return Err(Error::Checkpoint("the adapter names no base model; give it with --base".into()));
        }
    };
    match base {
        Source::Folder(folder) if folder.join(MANIFEST).exists() => {
            Pretrained::from_bundle(&Bundle::open(&folder)?)
        }
        base => open_whole(&base, hints),
    }
}

fn open_whole(source: &Source, hints: &Hints) -> Result<Pretrained, Error> {
    let config = hints.config.clone().map_or_else(|| source.require(&[CONFIG]), Ok)?;
    let config = Config::from_json(&read(&config)?)?;
    let checkpoint = Checkpoint::open(&weight_files(source)?)?;
    let anchor = select_anchor(&checkpoint, &config);
    let mut arrays = checkpoint.read_model(&anchor, config.parameter_order(), hints.key.as_deref())?;
    config.tidy(&mut arrays);
    let mut model = Pretrained { config, arrays, tokenizer: None, vocabulary: None, chat: Value::Null };
    load_tokenizer_files(&mut model, source).map(|()| model)
}

/// The tensor that identifies the model in `checkpoint`: its embedding, or the head's copy of a tied one.
fn select_anchor(checkpoint: &Checkpoint, config: &Config) -> String {
    let names = config.token_tensors();
    let has_only_decoder =
        config.is_tied() && !checkpoint.has(&names.embedding) && checkpoint.has(names.decoder);
    if has_only_decoder { names.decoder.into() } else { names.embedding }
}

/// Replaces the tokenizer and the chat settings of `model` with those that `source` has.
fn load_tokenizer_files(model: &mut Pretrained, source: &Source) -> Result<(), Error> {
    if let Some(file) = source.find(&[TOKENIZER])? {
        model.tokenizer = Some(read(&file)?);
    }
    load_chat_settings(model, source)
}

/// As in `transformers`, `chat_template.jinja` overrides the template in `tokenizer_config.json`.
fn load_chat_settings(model: &mut Pretrained, source: &Source) -> Result<(), Error> {
    if !model.config.is_causal() {
        return Ok(());
    }
    if let Some(Value::Object(settings)) = source.find(&[CHAT])?.as_deref().map(read_json).transpose()? {
        for (name, value) in settings.into_iter().filter(|(_, value)| !value.is_null()) {
            model.chat[name] = value;
        }
    }
    let is_offline = || matches!(source, Source::Hub(repository) if repository.is_offline());
    match source.find(&["chat_template.jinja"]) {
        Ok(Some(file)) => model.chat["chat_template"] = String::from_utf8_lossy(&read(&file)?).into(),
        // A cache may hold a usable model without a record that this file is absent.
        Err(error) if !is_offline() || model.chat["chat_template"].is_null() => return Err(error),
        _ => {}
    }
    Ok(())
}

fn read_json(path: &Path) -> Result<Value, Error> {
    serde_json::from_slice(&read(path)?)
        .map_err(|error| Error::Checkpoint(format!("{}: {error}", path.display())))
}

fn weight_files(source: &Source) -> Result<Vec<PathBuf>, Error> {
    let file = source.weights(&WEIGHT_FILES)?;
    if file.extension().is_none_or(|extension| extension != "json") {
        return Ok(vec![file]);
    }
    checkpoint::shard_names(&file)?.iter().map(|name| source.require(&[name])).collect()
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path).map_err(|error| Error::Checkpoint(format!("{}: {error}", path.display())))
}
