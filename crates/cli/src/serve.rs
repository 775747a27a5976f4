//! `forespeak serve`.

use std::net::{IpAddr, Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use forespeak::{Planner, Request};
use forespeak_dialogue::data::read_text;
use forespeak_dialogue::request::replace_lone_surrogates;
use forespeak_server::{ConnectionLimits, Server};
use forespeak_train::{BadInput, print_status};
use serde_json::{Map, Value};

use crate::llm::{LlmFlags, Purpose, key};
use crate::options::Common;

#[derive(Args)]
pub(crate) struct Serve {
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 8470)]
    port: u16,
    /// The address. Any but loopback needs a key for callers, in FORESPEAK_API_KEY
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// A request whose goal and preferences the proxy pursues in every conversation
    #[arg(long, value_name = "FILE")]
    goal: Option<PathBuf>,
    /// Load the drafter, so that requests may ask for drafts. The first use downloads 331 MB
    #[arg(long)]
    draft: bool,
    /// The most requests under way on each planning route; more get 429
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..=4096))]
    queue: u16,
    /// The most open connections. At the limit, the one that has been idle longest is closed
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = clap::value_parser!(u16).range(1..))]
    max_connections: u16,
    /// How long a new connection may take to send its headers
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    header_timeout: u16,
    /// How long a connection may stay idle between requests
    #[arg(long, value_name = "SECONDS", default_value_t = 75, value_parser = clap::value_parser!(u16).range(1..))]
    idle_timeout: u16,
    /// How long requests in progress may take after SIGINT or SIGTERM
    #[arg(long, value_name = "SECONDS", default_value_t = 25)]
    shutdown_timeout: u16,
    /// Show the page in a browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    llm: LlmFlags,
}

/// A fault in the file is found now, and not by the first customer.
fn goal(file: &Path, planner: &Planner) -> Result<Map<String, Value>> {
    let json = read_text(file)?;
    let request = Request::from_json(&json).with_context(|| file.display().to_string())?;
    pollster::block_on(planner.plan(&Request { lookahead: Some(0), ..request }))
        .with_context(|| file.display().to_string())?;
    Ok(serde_json::from_str(&replace_lone_surrogates(&json))?)
}

impl Serve {
    pub(crate) fn run(self, common: &Common) -> Result<ExitCode> {
        let (key, roles) = (key("FORESPEAK_API_KEY"), self.llm.roles(Purpose::Answering)?.0);
        if key.is_none() && !self.host.is_loopback() {
            bail!(BadInput(format!("to serve {}, put a key for callers in FORESPEAK_API_KEY", self.host)));
        }
        common.check_one_voice(&roles)?;
        let mut planner = common.planner()?;
        if self.draft {
            planner.set_drafter(common.drafter()?);
        }
        let goal = self.goal.as_deref().map(|it| goal(it, &planner)).transpose()?;
        let listener = TcpListener::bind((self.host, self.port))
            .with_context(|| format!("cannot listen on port {}", self.port))?;
        let address = format!("http://{}", listener.local_addr()?);
        let [header_timeout, idle_timeout, shutdown_timeout] =
            [self.header_timeout, self.idle_timeout, self.shutdown_timeout]
                .map(|seconds| Duration::from_secs(seconds.into()));
        let limits = ConnectionLimits {
            max_connections: self.max_connections.into(),
            header_timeout,
            idle_timeout,
            shutdown_timeout,
        };
        let models = common.list_models(self.draft)?;
        Server { planner, speaker: roles.speaker, goal, key, queue: self.queue.into(), limits, models }.run(
            listener,
            || {
                print_status!("Serving on {address}");
                if let Some(Err(error)) = self.open.then(|| open::that_detached(&address)) {
                    print_status!("note: no browser opened ({error}); go to {address}");
                }
            },
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
