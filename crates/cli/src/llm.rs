//! The flags that give roles to LLMs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use forespeak_llm::{Client, Endpoint, Roles, Session, Tape};
use forespeak_train::arena::Cast;
use forespeak_train::{BadInput, print_status};

/// The budget of a command that calls an LLM in a loop.
const BATCH_CALLS: usize = 10_000;

#[derive(Args)]
#[command(next_help_heading = "LLMs")]
pub(crate) struct LlmFlags {
    /// An OpenAI-compatible server, such as http://127.0.0.1:8000/v1. Its key is in FORESPEAK_LLM_KEY or OPENAI_API_KEY
    #[arg(long, value_name = "URL")]
    llm: Option<String>,
    /// The model to ask it for
    #[arg(long, value_name = "NAME")]
    llm_model: Option<String>,
    /// The server that words our moves, or `none`. Its key is in FORESPEAK_SPEAKER_KEY, and so on for each role
    #[arg(long, value_name = "URL")]
    speaker: Option<String>,
    /// The speaker's model
    #[arg(long, value_name = "NAME")]
    speaker_model: Option<String>,
    /// The server that plays the other side, or `none`
    #[arg(long, value_name = "URL")]
    user: Option<String>,
    /// The user's model
    #[arg(long, value_name = "NAME")]
    user_model: Option<String>,
    /// The server that judges conversations and labels logs, or `none`
    #[arg(long, value_name = "URL")]
    judge: Option<String>,
    /// The judge's model
    #[arg(long, value_name = "NAME")]
    judge_model: Option<String>,
    /// The server that paraphrases a goal for --draft, or `none`
    #[arg(long, value_name = "URL")]
    paraphraser: Option<String>,
    /// The paraphraser's model
    #[arg(long, value_name = "NAME")]
    paraphraser_model: Option<String>,
    /// Seconds to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    pub(crate) timeout: Duration,
    /// The most calls, retries included [default: 10000 in train, eval and study]
    #[arg(long, value_name = "N")]
    max_calls: Option<usize>,
    /// Keep every answer in this file, and reuse those that it has
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Take every answer from this recording, and call no server
    #[arg(long, value_name = "FILE", conflicts_with = "record")]
    replay: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct CastFlags {
    #[command(flatten)]
    pub(crate) llm: LlmFlags,
    /// The conversations that wait for an LLM at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: u16,
    /// A hub name or folder in place of the task's classifier, or `none`
    #[arg(long, value_name = "DIR|NAME")]
    classifier: Option<String>,
}

/// The roles that --llm takes by itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Speaker and paraphraser.
    Answering,
    /// Judge.
    Training,
    /// Speaker, user, judge and prompted planner.
    Scoring,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&it: &f64| it > 0.0 && it <= 86_400.0);
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, above 0 and up to 86400")
}

pub(crate) fn key(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
}

impl LlmFlags {
    pub(crate) fn roles(&self, purpose: Purpose) -> Result<(Roles, Arc<Session>)> {
        let roles = [
            (&self.speaker, &self.speaker_model),
            (&self.user, &self.user_model),
            (&self.judge, &self.judge_model),
            (&self.paraphraser, &self.paraphraser_model),
        ];
        let is_recorded = self.record.is_some() || self.replay.is_some();
        let is_idle = roles.iter().any(|(url, model)| url.is_none() && model.is_some())
            || self.llm_model.is_some()
            || (is_recorded && roles.iter().all(|(url, _)| url.is_none()));
        if self.llm.is_none() && is_idle {
            bail!(BadInput("a model or a recording is named, but no server: add --llm".into()));
        }
        if purpose == Purpose::Answering && (self.user.is_some() || self.judge.is_some()) {
            bail!(BadInput("--user and --judge are for train, eval and study".into()));
        }
        let tape = self.record.clone().map(Tape::Record).or(self.replay.clone().map(Tape::Replay));
        let budget = self.max_calls.or((purpose != Purpose::Answering).then_some(BATCH_CALLS));
        let session = Arc::new(Session::new(self.timeout, budget, tape)?);
        let common = self.llm.clone().map(|url| Endpoint {
            url,
            model: self.llm_model.clone(),
            key: key("FORESPEAK_LLM_KEY").or(key("OPENAI_API_KEY")),
        });
        let client = |role: &str, url: &Option<String>, model: &Option<String>, takes: &[Purpose]| {
            let url = url
                .clone()
                .or(self.llm.clone().filter(|_| takes.contains(&purpose) || model.is_some()))
                .filter(|it| it != "none");
            let own =
                Endpoint { url: url?, model: model.clone(), key: key(&format!("FORESPEAK_{role}_KEY")) };
            // A key goes only to the server that it is for.
            let common = common.clone().filter(|it| it.shares_origin(&own)).unwrap_or(own.clone());
            Some(Client::new(
                Endpoint { url: own.url, model: own.model.or(common.model), key: own.key.or(common.key) },
                &session,
            ))
        };
        let roles = Roles {
            speaker: client(
                "SPEAKER",
                &self.speaker,
                &self.speaker_model,
                &[Purpose::Answering, Purpose::Scoring],
            )
            .transpose()?,
            user: client("USER", &self.user, &self.user_model, &[Purpose::Scoring]).transpose()?,
            judge: client("JUDGE", &self.judge, &self.judge_model, &[Purpose::Training, Purpose::Scoring])
                .transpose()?,
            paraphraser: client(
                "PARAPHRASER",
                &self.paraphraser,
                &self.paraphraser_model,
                &[Purpose::Answering],
            )
            .transpose()?,
            planner: client("LLM", &None, &None, &[Purpose::Scoring]).transpose()?,
        };
        Ok((roles, session))
    }
}

impl CastFlags {
    /// Runs `work` with the cast, and says how many calls it took.
    pub(crate) fn with<T>(&self, purpose: Purpose, work: impl FnOnce(&Cast) -> Result<T>) -> Result<T> {
        let (roles, session) = self.llm.roles(purpose)?;
        let result =
            work(&Cast { roles, classifier: self.classifier.clone(), concurrency: self.concurrency.into() });
        if session.calls() > 0 {
            print_status!("{} LLM calls", session.calls());
        }
        result
    }
}
