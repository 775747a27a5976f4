//! Forespeak over HTTP. It keeps nothing between requests, so any replica can answer any turn.

mod completion;
mod connections;
mod failure;
mod guard;
mod metrics;
mod page;
mod planning;
mod proxy;
mod routes;
mod signals;
mod work;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use forespeak::Planner;
use forespeak::llm::Client;
use serde::Serialize;
use serde_json::{Map, Value};

pub use connections::ConnectionLimits;

/// How long the runtime's threads get to drop their tasks. A call to the LLM is not waited for.
const RUNTIME_SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(200);

/// A loaded model, as `/health` lists it.
#[derive(Clone, Debug, Serialize)]
pub struct LoadedModel {
    /// `planner`, `task`, `drafter` or `replier`.
    pub kind: &'static str,
    /// Its name without any directory, or `built-in`.
    pub name: String,
    /// The goal type that a `task` answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal_type: Option<String>,
}

/// What to serve.
pub struct Server {
    /// The planner, with any drafter or reply model.
    pub planner: Planner,
    /// The LLM that words the replies.
    pub speaker: Option<Client>,
    /// The proxy's request, less its messages. Without one, each caller gives its own.
    pub goal: Option<Map<String, Value>>,
    /// The bearer token that callers must give. Without one, only loopback is served.
    pub key: Option<String>,
    /// The most requests that each of the two planning routes has under way.
    pub queue: usize,
    /// Bounds on connections.
    pub limits: ConnectionLimits,
    /// What `planner` has loaded.
    pub models: Vec<LoadedModel>,
}

/// What the handlers share.
struct Shared {
    work: work::Work,
    speaker: Option<Client>,
    goal: Option<Map<String, Value>>,
    key: Option<String>,
    models: Vec<LoadedModel>,
    metrics: metrics::Metrics,
}

impl Server {
    /// Serves until SIGINT or SIGTERM, and then finishes its requests until the shutdown timeout or a second
    /// signal. `ready` is called once the signal handlers are registered.
    pub fn run(self, listener: TcpListener, ready: impl FnOnce()) -> io::Result<()> {
        let Self { planner, speaker, goal, key, queue, limits, models } = self;
        if key.is_none() && !listener.local_addr()?.ip().is_loopback() {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "an address other than loopback needs a key",
            ));
        }
        // Held here too, because an LLM's client cannot be dropped on the runtime's threads.
        let shared = Arc::new(Shared {
            work: work::Work::new(planner)?,
            speaker,
            goal,
            key,
            models,
            metrics: metrics::Metrics::new(),
        });
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        // Every request under way may be waiting for the LLM on a thread.
        let runtime = runtime.enable_all().max_blocking_threads(2 * queue).build()?;
        listener.set_nonblocking(true)?;
        let result = runtime.block_on(async {
            let (listener, signals) =
                (tokio::net::TcpListener::from_std(listener)?, signals::StopSignals::register()?);
            ready();
            connections::serve(listener, routes::router(shared.clone(), queue), limits, signals).await
        });
        runtime.shutdown_timeout(RUNTIME_SHUTDOWN_TIMEOUT);
        result
    }
}
