//! The environment variables of `huggingface_hub`, with the same meanings and defaults.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use forespeak_nn::Error;
use reqwest::Url;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Settings {
    pub(crate) endpoint: Url,
    pub(crate) cache_directory: PathBuf,
    pub(crate) token: Option<String>,
    pub(crate) is_offline: bool,
    /// For a metadata request.
    pub(crate) metadata_timeout: Duration,
    /// For each read of a download.
    pub(crate) download_timeout: Duration,
}

impl Settings {
    pub(crate) fn from_environment() -> Result<Self, Error> {
        let endpoint = get_variable("HF_ENDPOINT").unwrap_or(DEFAULT_ENDPOINT.into());
        let endpoint = Url::parse(&endpoint).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let home = get_path("HF_HOME").or_else(|| {
            let cache = get_path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
            Some(cache?.join("huggingface"))
        });
        let cache_directory = get_path("HF_HUB_CACHE")
            .or(get_path("HUGGINGFACE_HUB_CACHE"))
            .or(home.as_ref().map(|home| home.join("hub")));
        let token = get_variable("HF_TOKEN").or_else(|| {
            let file = get_path("HF_TOKEN_PATH").or(home.map(|home| home.join("token")))?;
            std::fs::read_to_string(file).ok()
        });
        Ok(Self {
            endpoint: endpoint.ok_or_else(|| create_error("HF_ENDPOINT must be an http or https URL"))?,
            cache_directory: cache_directory
                .ok_or_else(|| create_error("there is no home directory for the cache; set HF_HOME"))?,
            token: token
                .map(|token| token.trim().to_owned())
                .filter(|token| !token.is_empty() && !is_enabled("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            is_offline: is_enabled("HF_HUB_OFFLINE") || is_enabled("TRANSFORMERS_OFFLINE"),
            metadata_timeout: get_timeout("HF_HUB_ETAG_TIMEOUT")?,
            download_timeout: get_timeout("HF_HUB_DOWNLOAD_TIMEOUT")?,
        })
    }
}

fn create_error(cause: &str) -> Error {
    Error::Download(format!("models: {cause}"))
}

fn get_variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// A leading `~` is expanded, since Docker and systemd pass it on literally.
fn get_path(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    path.strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest))).or(Some(path))
}

fn is_enabled(name: &str) -> bool {
    get_variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

fn get_timeout(name: &str) -> Result<Duration, Error> {
    let Some(value) = get_variable(name) else { return Ok(DEFAULT_TIMEOUT) };
    let seconds = value.parse::<u32>().ok().filter(|&seconds| seconds > 0);
    seconds
        .map(|seconds| Duration::from_secs(seconds.into()))
        .ok_or_else(|| create_error(&format!("{name} must be a whole number of seconds, not {value:?}")))
}
