//! The hub's `resolve` route: a file's metadata by HEAD, and its contents by GET.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::blocking::{Client, Response};
use reqwest::{Method, StatusCode, Url, header, redirect};
use sha2::{Digest, Sha256};

use crate::cache::is_commit_hash;
use crate::settings::Settings;

const MAX_REDIRECTS: usize = 10;
const RETRY_COUNT: usize = 3;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(500);

pub(crate) struct FileMetadata {
    pub(crate) commit: String,
    pub(crate) etag: String,
    pub(crate) size: Option<u64>,
    /// Only an LFS file has one.
    sha256: Option<String>,
}

/// The result of a metadata request.
pub(crate) enum Lookup {
    Found(FileMetadata),
    /// The hub names the commit that lacks the file; a mirror may not.
    Missing {
        commit: Option<String>,
    },
}

#[derive(Debug)]
pub(crate) struct HubError {
    pub(crate) cause: String,
    /// Whether a retry may succeed.
    is_transient: bool,
}

impl HubError {
    fn from_response(response: &Response) -> Self {
        let status = response.status();
        let cause = match (get_header(response, "x-error-code"), status) {
            (Some("RevisionNotFound"), _) => "there is no such revision".into(),
            (Some("GatedRepo"), _) => "the model is gated; accept its terms and set HF_TOKEN".into(),
            (Some("RepoNotFound"), _) | (_, StatusCode::UNAUTHORIZED) => {
                "there is no such model, or it is private and needs HF_TOKEN".into()
            }
            _ => format!("the hub answered {status}"),
        };
        let is_transient = status.is_server_error()
            || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status);
        Self { cause, is_transient }
    }
}

/// Keeps the root cause only, because the outer errors repeat a signed URL.
impl<E: std::error::Error> From<E> for HubError {
    fn from(error: E) -> Self {
        let root =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
        Self { cause: root.map(ToString::to_string).unwrap_or_default(), is_transient: true }
    }
}

/// Calls `operation` again, with exponential backoff, while its error is transient.
pub(crate) fn retry_transient<T>(operation: impl FnMut() -> Result<T, HubError>) -> Result<T, HubError> {
    let backoff = ExponentialBuilder::new().with_min_delay(FIRST_RETRY_DELAY).with_max_times(RETRY_COUNT);
    operation.retry(backoff.with_jitter()).when(|error| error.is_transient).call()
}

pub(crate) fn fetch_metadata(settings: &Settings, url: &Url) -> Result<Lookup, HubError> {
    // The redirect to a CDN carries the metadata, so only redirects within the hub are followed.
    let policy = redirect::Policy::custom(|attempt| {
        let is_same_origin = attempt.url().origin() == attempt.previous()[0].origin();
        if is_same_origin && attempt.previous().len() < MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let response = send_request(settings, Method::HEAD, url, policy, settings.metadata_timeout)?;
    let (status, get) = (response.status(), |name| get_header(&response, name));
    let commit = get("x-repo-commit").filter(|commit| is_commit_hash(commit)).map(String::from);
    if status == StatusCode::NOT_FOUND && get("x-error-code").is_none_or(|code| code == "EntryNotFound") {
        return Ok(Lookup::Missing { commit });
    }
    if !status.is_success() && !status.is_redirection() {
        return Err(HubError::from_response(&response));
    }
    let parse_etag = |value: &str| value.trim_start_matches("W/").trim_matches('"').to_owned();
    let linked_etag = get("x-linked-etag").map(parse_etag);
    // The ETag becomes a file name.
    let etag = linked_etag.clone().or(get("etag").map(parse_etag)).filter(|etag| {
        !etag.is_empty() && etag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    });
    let (Some(commit), Some(etag)) = (commit, etag) else {
        let cause = "the response lacks a valid X-Repo-Commit or ETag header; check HF_ENDPOINT".into();
        return Err(HubError { cause, is_transient: false });
    };
    let size = get("x-linked-size").or(get("content-length").filter(|_| status.is_success()));
    Ok(Lookup::Found(FileMetadata {
        commit,
        etag,
        size: size.and_then(|size| size.parse().ok()),
        sha256: linked_etag.filter(|etag| etag.len() == 64),
    }))
}

/// Writes the file at `url` to `destination`, and fails unless it matches `expected`.
pub(crate) fn download_file(
    settings: &Settings,
    url: &Url,
    expected: &FileMetadata,
    destination: &Path,
    label: &str,
) -> Result<(), HubError> {
    // reqwest drops the token when a redirect leaves the host.
    let policy = redirect::Policy::limited(MAX_REDIRECTS);
    let mut response = send_request(settings, Method::GET, url, policy, settings.download_timeout)?;
    if response.status() != StatusCode::OK {
        return Err(HubError::from_response(&response));
    }
    let mut writer = HashingWriter { file: File::create(destination)?, hasher: Sha256::new() };
    let size = io::copy(&mut response, &mut start_progress(label, expected.size).wrap_write(&mut writer))?;
    writer.file.sync_all()?;
    let cause = match (expected.size, &expected.sha256) {
        (Some(expected), _) if size != expected => format!("received {size} bytes, expected {expected}"),
        (_, Some(expected)) if hex::encode(writer.hasher.finalize()) != *expected => {
            format!("its SHA-256 is not the expected {expected}")
        }
        _ => return Ok(()),
    };
    Err(HubError { cause, is_transient: true })
}

/// A blocking client applies `timeout` to the response's head and then to each read of its body.
fn send_request(
    settings: &Settings,
    method: Method,
    url: &Url,
    policy: redirect::Policy,
    timeout: Duration,
) -> reqwest::Result<Response> {
    let user_agent = concat!("forespeak/", env!("CARGO_PKG_VERSION"));
    let client = Client::builder().user_agent(user_agent).redirect(policy).timeout(timeout).build()?;
    let request = client.request(method, url.clone()).header(header::ACCEPT_ENCODING, "identity");
    settings.token.iter().fold(request, |request, token| request.bearer_auth(token)).send()
}

fn get_header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// A bar if stderr is a terminal, and otherwise one line.
fn start_progress(label: &str, size: Option<u64>) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{prefix} {wide_bar} {decimal_bytes}/{decimal_total_bytes} {eta}");
    let bar = size.map_or_else(ProgressBar::no_length, ProgressBar::new);
    if bar.is_hidden() {
        let size = size.map(|size| format!(" ({} MB)", size.div_ceil(1_000_000))).unwrap_or_default();
        writeln!(io::stderr(), "downloading {label}{size}").ok();
    }
    bar.with_style(style.expect("the template is valid"))
        .with_prefix(label.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

struct HashingWriter {
    file: File,
    hasher: Sha256,
}

impl Write for HashingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|&count| self.hasher.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
