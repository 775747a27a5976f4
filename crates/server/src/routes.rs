//! The routes, and the bounded queue before those that plan.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use forespeak::{Drafter, ParsedPrice};
use forespeak_dialogue::request::{MAX_BYTES, decode_request, parse_json};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::failure::Failure;
use crate::{Shared, guard, metrics, page, planning, proxy};

/// A caller that takes longer to send its request loses its place.
const SENDING_TIME: Duration = Duration::from_secs(30);

/// A place in a queue. It is held for as long as any work for the request goes on.
pub(crate) type Place = OwnedSemaphorePermit;

pub(crate) fn router(shared: Arc<Shared>, queue: usize) -> Router {
    // One each, so that an LLM that hangs fills only the proxy's.
    let [plans, chats] = [(); 2].map(|()| Arc::new(Semaphore::new(queue)));
    let prices = plans.clone();
    let price = async move |body: Body| parse_price(&admit(prices, body).await?.1);
    let plan = async move |State(shared): State<Arc<Shared>>, headers: HeaderMap, body: Body| {
        planning::plan(shared, &headers, admit(plans, body).await?).await
    };
    let chat = async move |State(shared): State<Arc<Shared>>, headers: HeaderMap, body: Body| {
        proxy::complete(shared, &headers, admit(chats, body).await?).await
    };
    Router::new()
        .route("/v1/plan", post(plan))
        .route("/v1/chat/completions", post(chat))
        .route("/v1/price", post(price))
        .route("/v1/tasks", get(tasks))
        .route("/v1/models", get(models))
        .route("/metrics", get(metrics::show))
        .route_layer(from_fn_with_state(shared.clone(), guard::keyed))
        .route("/health", get(health))
        .merge(page::files())
        .fallback(async || Failure::new(StatusCode::NOT_FOUND, "there is no such route; see /openapi.json"))
        .method_not_allowed_fallback(async || {
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method")
        })
        .layer(from_fn_with_state(shared.clone(), guard::same_site))
        .layer(from_fn_with_state(shared.clone(), metrics::observe))
        .with_state(shared)
}

/// The body is read only once it has a place, so that memory is bounded too.
async fn admit(queue: Arc<Semaphore>, body: Body) -> Result<(Place, String), Failure> {
    let place = queue.try_acquire_owned().map_err(|_| Failure::overloaded())?;
    let bytes = tokio::time::timeout(SENDING_TIME, to_bytes(body, MAX_BYTES))
        .await
        .map_err(|_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the request took over 30 s to arrive"))?
        .map_err(|_| {
            Failure::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the request is over the limit of 4 MiB, or was cut off",
            )
        })?;
    Ok((place, decode_request(bytes.into())?))
}

fn parse_price(json: &str) -> Result<Json<ParsedPrice>, Failure> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object with `text`")]
    struct PriceRequest {
        text: String,
    }
    Ok(Json(forespeak::parse_price(&parse_json::<PriceRequest>(json)?.text)?))
}

async fn tasks(State(shared): State<Arc<Shared>>) -> Result<impl IntoResponse, Failure> {
    let tasks = shared.work.on_a_core(|planner| Ok(planner.goal_types()?)).await?;
    // `json!` would widen the weights, and print 0.7 as 0.699999988.
    Ok(Json(BTreeMap::from([("tasks", tasks)])))
}

async fn models(State(shared): State<Arc<Shared>>) -> Json<Value> {
    let id = shared.speaker.as_ref().and_then(|it| it.model()).unwrap_or(proxy::MODEL);
    Json(
        json!({ "object": "list", "data": [{ "id": id, "object": "model", "created": 0, "owned_by": "forespeak" }] }),
    )
}

async fn health(State(shared): State<Arc<Shared>>) -> Json<Value> {
    let planner = &shared.work.planner;
    let (device, drafter) = (planner.device_name(), planner.drafter().map(Drafter::device_name));
    Json(
        json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION"), "device": device, "drafter": drafter, "models": shared.models }),
    )
}
