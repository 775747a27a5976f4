//! Prometheus metrics. No label holds anything that a caller wrote.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::Shared;

pub(crate) struct Metrics {
    registry: Registry,
    seconds: Family<[(&'static str, String); 2], Histogram>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let seconds = Family::new_with_constructor(
            (|| Histogram::new(exponential_buckets(0.0005, 3.0, 12))) as fn() -> _,
        );
        let mut registry = Registry::with_prefix("forespeak");
        registry.register("request_duration_seconds", "Time to answer, by route and status", seconds.clone());
        Self { registry, seconds }
    }
}

pub(crate) async fn observe(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get().map_or("other", MatchedPath::as_str).to_owned();
    let (started, response) = (Instant::now(), next.run(request).await);
    let labels = [("route", route), ("status", response.status().as_str().into())];
    shared.metrics.seconds.get_or_create(&labels).observe(started.elapsed().as_secs_f64());
    response
}

pub(crate) async fn show(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let mut text = String::new();
    encode(&mut text, &shared.metrics.registry).expect("a string takes any write");
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
