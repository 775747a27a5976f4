//! Accepts connections within a limit, closes those that are idle, and drains the rest on shutdown.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::{Instant, sleep, sleep_until};

use crate::signals::StopSignals;

/// How long a connection must have been idle before it is evicted or shut down. That lets a new one send
/// its request, and a finished one flush its response.
const GRACE_PERIOD: Duration = Duration::from_millis(250);
/// File descriptors for everything but connections.
const RESERVED_DESCRIPTORS: u64 = 32;

/// Bounds on connections.
#[derive(Clone, Copy, Debug)]
pub struct ConnectionLimits {
    /// The most open connections. The limit on file descriptors may lower it.
    pub max_connections: usize,
    /// For the headers of a connection's first request.
    pub header_timeout: Duration,
    /// For the headers of each later request, from the end of the previous response.
    pub idle_timeout: Duration,
    /// For the requests in progress after a stop signal.
    pub shutdown_timeout: Duration,
}

#[derive(Clone, Copy)]
enum Activity {
    /// Waiting for a request's headers.
    Idle {
        since: Instant,
        timeout: Duration,
    },
    Busy,
}

/// Marks its connection as busy until it is dropped with the response's body.
struct RequestGuard {
    activity: watch::Sender<Activity>,
    idle_timeout: Duration,
}

impl Drop for RequestGuard {
    fn drop(&mut self) {
        self.activity.send_replace(Activity::Idle { since: Instant::now(), timeout: self.idle_timeout });
    }
}

/// Serves until a stop signal. It fails if it then has to abandon requests.
pub(crate) async fn serve(
    mut listener: TcpListener,
    router: Router,
    limits: ConnectionLimits,
    mut signals: StopSignals,
) -> io::Result<()> {
    // Each connection may need a second descriptor for its call to the LLM.
    let descriptors =
        rlimit::increase_nofile_limit(2 * limits.max_connections as u64 + RESERVED_DESCRIPTORS)?;
    let max_connections =
        limits.max_connections.min((descriptors.saturating_sub(RESERVED_DESCRIPTORS) / 2) as usize).max(1);
    let (stop_sender, stop_receiver) = watch::channel(());
    let (mut tasks, mut connections) = (JoinSet::new(), HashMap::new());
    loop {
        let is_over_limit = connections.len() > max_connections;
        if is_over_limit && evict_longest_idle(&mut connections) {
            continue;
        }
        tokio::select! {
            biased;
            () = signals.receive() => break,
            Some(finished) = tasks.join_next_with_id() => {
                connections.remove(&finished.map_or_else(|error| error.id(), |(id, ())| id));
            }
            (stream, _) = Listener::accept(&mut listener), if !is_over_limit => {
                let (activity, observer) = watch::channel(Activity::Idle { since: Instant::now(), timeout: limits.header_timeout });
                let task = tasks.spawn(serve_connection(stream, router.clone(), activity, limits.idle_timeout, stop_receiver.clone()));
                connections.insert(task.id(), (task, observer));
            }
            () = sleep(GRACE_PERIOD / 4), if is_over_limit => {}
        }
    }
    drop((listener, stop_sender));
    let cause = tokio::select! {
        () = async { while tasks.join_next().await.is_some() {} } => return Ok(()),
        () = signals.receive() => "a second signal",
        () = sleep(limits.shutdown_timeout) => "the shutdown timeout",
    };
    match connections.values().filter(|(_, activity)| matches!(*activity.borrow(), Activity::Busy)).count() {
        0 => Ok(()),
        count => Err(io::Error::other(format!("stopped by {cause}; unfinished requests: {count}"))),
    }
}

/// Idle sockets must not keep out a caller that has a request. Returns whether one was closed.
fn evict_longest_idle(connections: &mut HashMap<Id, (AbortHandle, watch::Receiver<Activity>)>) -> bool {
    let now = Instant::now();
    let evictable = connections.iter().filter_map(|(&id, (_, activity))| match *activity.borrow() {
        Activity::Idle { since, .. } if since + GRACE_PERIOD <= now => Some((since, id)),
        _ => None,
    });
    let oldest = evictable.min_by_key(|&(since, _)| since);
    oldest.and_then(|(_, id)| connections.remove(&id)).map(|(task, _)| task.abort()).is_some()
}

/// `stop_receiver` is closed when the server stops.
async fn serve_connection(
    stream: TcpStream,
    router: Router,
    activity: watch::Sender<Activity>,
    idle_timeout: Duration,
    mut stop_receiver: watch::Receiver<()>,
) {
    // Closes the connection of a client that stops reading its response.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(idle_timeout)).ok();
    let (router, observer) = (TowerToHyperService::new(router), activity.subscribe());
    let service = service_fn(move |request| {
        activity.send_replace(Activity::Busy);
        let (guard, response) =
            (RequestGuard { activity: activity.clone(), idle_timeout }, router.call(request));
        async move {
            // `map_err` attaches the guard to the body and keeps the body's length.
            let hold_guard = move |error| (&guard, error).1;
            Ok::<_, Infallible>(response.await?.map(|body| body.map_err(hold_guard)))
        }
    });
    let mut connection = pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = connection.as_mut() => return,
        () = wait_until_idle(observer.clone(), Duration::MAX) => return,
        _ = stop_receiver.changed() => connection.as_mut().graceful_shutdown(),
    }
    // hyper's graceful shutdown waits for ever for headers that have begun to arrive.
    tokio::select! {
        _ = connection => {}
        () = wait_until_idle(observer, GRACE_PERIOD) => {}
    }
}

/// Returns once the connection has been idle for its timeout, or for `max_timeout` if that is shorter.
async fn wait_until_idle(mut activity: watch::Receiver<Activity>, max_timeout: Duration) {
    loop {
        let deadline = match *activity.borrow_and_update() {
            Activity::Idle { since, timeout } => Some(since + timeout.min(max_timeout)),
            Activity::Busy => None,
        };
        tokio::select! {
            biased;
            Ok(()) = activity.changed() => {}
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => return,
            else => return,
        }
    }
}
