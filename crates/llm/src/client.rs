//! Chat completions, with time-outs and bounded retries.

use std::io::Read;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, BlockingRetryable, ExponentialBuilder};
use forespeak_dialogue::request::replace_lone_surrogates;
use reqwest::blocking::Response;
use reqwest::{StatusCode, Url, header, redirect};
use serde_json::{Value, json};

use crate::dialect::Dialect;
use crate::response::{extract_content, extract_error_message, is_filtered, is_truncated, resolve_status};
use crate::{Error, Session};

const RETRIES: usize = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// A server that asks for a longer wait is given up on.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LARGEST_RESPONSE: u64 = 8 << 20;
const QUOTED_LENGTH: usize = 300;

/// A server, and who we are to it.
#[derive(Clone)]
pub struct Endpoint {
    /// Its base address, such as `http://127.0.0.1:8000/v1`.
    pub url: String,
    /// The model to ask for; the server's choice if absent.
    pub model: Option<String>,
    /// The bearer token.
    pub key: Option<String>,
}

/// One prompt.
#[derive(Clone, Debug)]
pub struct Ask<'a> {
    /// Its text.
    pub prompt: &'a str,
    /// The replies that are wanted.
    pub samples: usize,
    /// The sampling temperature.
    pub temperature: f64,
    /// The most tokens in a reply.
    pub tokens: usize,
    /// Tells apart asks that are otherwise alike, for the server and in a recording.
    pub seed: u64,
}

/// What a server made of a forwarded request.
pub enum Forwarded {
    /// A chat completion.
    Answer(Value),
    /// It turned the request down.
    Refusal {
        /// Its HTTP status.
        status: u16,
        /// Why.
        message: String,
        /// How long it asks the caller to wait.
        wait: Option<Duration>,
    },
}

/// A client of one server. It can be shared between threads.
pub struct Client {
    http: reqwest::blocking::Client,
    url: Url,
    endpoint: Endpoint,
    session: Arc<Session>,
    dialect: Mutex<Dialect>,
}

impl Endpoint {
    fn completions(&self) -> Result<Url, Error> {
        let url = Url::parse(&self.url).ok().filter(|it| ["http", "https"].contains(&it.scheme()));
        let mut url =
            url.ok_or_else(|| Error::Setting("an LLM's address must start with http:// or https://".into()))?;
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{}/chat/completions", if base.is_empty() { "/v1" } else { base }));
        Ok(url)
    }

    /// Whether `other` has the same scheme, host and port, and so may be given the same key.
    pub fn shares_origin(&self, other: &Self) -> bool {
        matches!((self.completions(), other.completions()), (Ok(a), Ok(b)) if a.origin() == b.origin())
    }
}

impl Client {
    /// Nothing is sent until it is asked something.
    pub fn new(endpoint: Endpoint, session: &Arc<Session>) -> Result<Self, Error> {
        if endpoint.key.as_deref().is_some_and(|key| header::HeaderValue::from_str(key).is_err()) {
            return Err(Error::Setting("the LLM's key has a character that no header can hold".into()));
        }
        // A redirect would take the conversation to a server that nobody named.
        let http = reqwest::blocking::Client::builder().redirect(redirect::Policy::none()).build();
        let http = http.map_err(|error| Error::Setting(error.to_string()))?;
        Ok(Self {
            http,
            url: endpoint.completions()?,
            endpoint,
            session: session.clone(),
            dialect: Mutex::default(),
        })
    }

    /// The model that it asks for, if it names one.
    pub fn model(&self) -> Option<&str> {
        self.endpoint.model.as_deref()
    }

    /// As many replies as `ask` wants. One that the token limit or a content filter cut is empty.
    pub fn ask(&self, ask: &Ask) -> Result<Vec<String>, Error> {
        let Ask { prompt, samples, temperature, seed, .. } = *ask;
        let request = json!({ "model": self.model(), "prompt": prompt, "samples": samples, "temperature": temperature, "seed": seed });
        self.session.replies(request, || {
            let mut replies = Vec::new();
            // Many servers give one choice whatever `n` says.
            while replies.len() < samples {
                replies.extend(self.complete(&Ask {
                    samples: samples - replies.len(),
                    seed: seed.wrapping_add(replies.len() as u64),
                    ..*ask
                })?);
            }
            replies.truncate(samples);
            Ok(replies)
        })
    }

    /// At least one reply. It sends the request again for as long as the server's response changes the dialect.
    fn complete(&self, ask: &Ask) -> Result<Vec<String>, Error> {
        let lock_dialect = || self.dialect.lock().expect("nothing panics while it holds the lock");
        let mut dialect = *lock_dialect();
        loop {
            let body = dialect.build_body(self.model(), ask);
            let (status, answer) = self.post(&body)?;
            if is_filtered(&answer) {
                return Ok(vec![String::new(); ask.samples]);
            }
            let choices = answer["choices"].as_array().map_or(&[][..], Vec::as_slice);
            let adapted = if is_rejected(status, &body, &answer) {
                dialect.adapt_to_error(&extract_error_message(&answer), &body)
            } else if choices.iter().any(is_truncated) {
                dialect.extend_token_limit()
            } else {
                dialect
            };
            if adapted != dialect {
                dialect = adapted;
                continue;
            }
            if !status.is_success() || choices.is_empty() {
                return Err(self.refusal(status, &answer));
            }
            // A model that never stops is not given the extended limit from the start of every call.
            if !choices.iter().all(is_truncated) {
                let mut known = lock_dialect();
                *known = known.merge(dialect);
            }
            return Ok(choices.iter().map(extract_content).collect());
        }
    }

    fn post(&self, body: &Value) -> Result<(StatusCode, Value), Error> {
        let planned = ExponentialBuilder::new()
            .with_min_delay(FIRST_WAIT)
            .with_max_times(RETRIES)
            .with_jitter()
            .build();
        // The wait that the server asks for stands in for the planned one.
        let asked = Mutex::new(None);
        let waits = planned.map(|planned| asked.lock().ok().and_then(|it| *it).unwrap_or(planned));
        let is_worth_waiting = |error: &Error| {
            let Error::Unavailable { wait, .. } = error else { return false };
            asked.lock().map(|mut it| *it = *wait).is_ok() && wait.is_none_or(|it| it <= LONGEST_WAIT)
        };
        (|| self.try_once(body)).retry(waits).when(is_worth_waiting).call()
    }

    /// Sends someone else's request once, as it is. `key` is used if this client has none.
    pub fn forward(&self, body: &Value, key: Option<&str>) -> Result<Forwarded, Error> {
        let (status, wait, answer) = self.exchange(body, self.endpoint.key.as_deref().or(key))?;
        if status.is_success() && answer["choices"][0].is_object() {
            return Ok(Forwarded::Answer(answer));
        }
        let is_our_key = self.endpoint.key.is_some()
            && [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status);
        if is_our_key || status.is_success() {
            return Err(self.refusal(status, &answer));
        }
        Ok(Forwarded::Refusal {
            status: status.as_u16(),
            message: self.quote(&extract_error_message(&answer)),
            wait,
        })
    }

    fn unavailable(&self, cause: String, wait: Option<Duration>) -> Error {
        Error::Unavailable { url: self.shown(), cause: self.quote(&cause), wait }
    }

    fn try_once(&self, body: &Value) -> Result<(StatusCode, Value), Error> {
        let (status, wait, answer) = self.exchange(body, self.endpoint.key.as_deref())?;
        if (status.is_server_error() && !is_rejected(status, body, &answer))
            || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status)
        {
            let asked = wait.map(|it| format!(" (retry after {} s)", it.as_secs())).unwrap_or_default();
            return Err(
                self.unavailable(format!("{status}{asked}: {}", extract_error_message(&answer)), wait)
            );
        }
        Ok((status, answer))
    }

    /// The status, any wait that it asks for, and the answer.
    fn exchange(
        &self,
        body: &Value,
        key: Option<&str>,
    ) -> Result<(StatusCode, Option<Duration>, Value), Error> {
        self.session.spend()?;
        let unavailable = |cause: String| self.unavailable(cause, None);
        let mut request = self.http.post(self.url.clone()).timeout(self.session.timeout).json(body);
        if let Some(key) = key {
            request = request.bearer_auth(key);
        }
        let response = request.send().map_err(|error| unavailable(self.describe(error)))?;
        let (status, wait, mut bytes) = (response.status(), retry_after(&response), Vec::new());
        response
            .take(LARGEST_RESPONSE)
            .read_to_end(&mut bytes)
            .map_err(|_| unavailable("its answer was cut off".into()))?;
        let text = String::from_utf8_lossy(&bytes);
        let answer = match serde_json::from_str(&replace_lone_surrogates(&text)) {
            Err(error) if status.is_success() && error.is_eof() => {
                return Err(unavailable("its answer was cut off".into()));
            }
            parsed => parsed.unwrap_or_else(|_| text.as_ref().into()),
        };
        Ok((resolve_status(status, &answer), wait, answer))
    }

    fn refusal(&self, status: StatusCode, answer: &Value) -> Error {
        let hint = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                " Check the key in FORESPEAK_LLM_KEY or OPENAI_API_KEY."
            }
            _ if status.is_success() => " That is no chat completion.",
            _ if self.model().is_none() => " Does it need --llm-model?",
            _ => "",
        };
        Error::Refused {
            url: self.shown(),
            cause: format!(
                "{status}: {}.{hint}",
                self.quote(&extract_error_message(answer)).trim_end_matches('.')
            ),
        }
    }

    fn describe(&self, error: reqwest::Error) -> String {
        if error.is_timeout() {
            return format!("no answer within {:?}", self.session.timeout);
        }
        let error = error.without_url();
        std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source())
            .last()
            .map(ToString::to_string)
            .unwrap_or_default()
    }

    /// The address without a password or a query, which may hold a key.
    fn shown(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    /// Servers echo a bad key back.
    fn quote(&self, text: &str) -> String {
        let text = self.endpoint.key.as_ref().map_or(text.into(), |key| text.replace(key, "[key]"));
        text.chars().take(QUOTED_LENGTH).collect()
    }
}

/// Whether the server objects to a field of `body`. Older llama.cpp servers answer 500 to several choices.
fn is_rejected(status: StatusCode, body: &Value, answer: &Value) -> bool {
    [StatusCode::BAD_REQUEST, StatusCode::UNPROCESSABLE_ENTITY].contains(&status)
        || (status.is_server_error()
            && body.get("n").is_some()
            && extract_error_message(answer).contains("choice"))
}

/// The header is a number of seconds, or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || {
        httpdate::parse_http_date(text)
            .ok()
            .map(|date| date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until)
}
