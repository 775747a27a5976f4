//! `forespeak plan`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use forespeak::{Request, RequestError};
use forespeak_dialogue::data::decoded;
use forespeak_dialogue::request::Documents;
use forespeak_train::{BadInput, print_status};

use crate::answerer::Answerer;
use crate::llm::LlmFlags;
use crate::options::{Common, RequestDefaults};
use crate::{BAD_INPUT, show};

#[derive(Args)]
pub(crate) struct Plan {
    /// One JSON request or a stream of them; `-` is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Print each answer as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    defaults: RequestDefaults,
    #[command(flatten)]
    llm: LlmFlags,
}

impl Plan {
    pub(crate) fn run(self, common: &Common) -> Result<ExitCode> {
        let is_stdin = self.file == Path::new("-");
        let unreadable = |error: io::Error| BadInput(format!("{}: {error}", self.file.display()));
        let input: Box<dyn Read> = if is_stdin {
            Box::new(io::stdin().lock())
        } else {
            Box::new(File::open(&self.file).map_err(unreadable)?)
        };
        let mut answerer = Answerer::new(common, &self.llm)?;
        let mut out = io::stdout().lock();
        let (mut answered, mut refused) = (0, 0);
        for document in Documents::new(decoded(input)) {
            let request = document.map_err(unreadable)?.and_then(|json| Request::from_json(&json));
            let answered_request = match request.map(|request| self.defaults.fill(request, common)) {
                Ok(request) => match answerer.answer(&request, !self.json) {
                    Ok(answer) => Ok((answer, request)),
                    Err(error) => Err(request_fault(error)?),
                },
                Err(error) => Err(error),
            };
            match answered_request {
                Ok((answer, request)) => {
                    let separator = if answered > 0 { "\n" } else { "" };
                    let text = if self.json {
                        serde_json::to_string(&answer)?
                    } else {
                        format!("{separator}{}", show::answer(&answer, &request.goal, &answerer.planner))
                    };
                    writeln!(out, "{text}")?;
                    answered += 1;
                }
                Err(error) => {
                    refused += 1;
                    if self.json {
                        writeln!(out, "{}", serde_json::json!({ "error": error }))?;
                    } else {
                        print_status!("error: {}", show::printable(&error.to_string()));
                    }
                }
            }
            out.flush()?;
        }
        // A co-process may be closed before it was needed; an empty file is a mistake.
        if answered + refused == 0 && !is_stdin {
            bail!(BadInput(format!("{} holds no request", self.file.display())));
        }
        Ok(if refused > 0 { BAD_INPUT.into() } else { answerer.exit_code() })
    }
}

/// The error if it is the request's own, so that the stream can go on.
fn request_fault(error: anyhow::Error) -> Result<RequestError> {
    match error.downcast_ref() {
        Some(forespeak::Error::Request(fault)) => Ok(fault.clone()),
        _ => error.downcast(),
    }
}
