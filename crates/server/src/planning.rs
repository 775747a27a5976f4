//! `/v1/plan`: the answer as JSON, or as events after the steps of its draft.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderMap, header};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response, Sse};
use forespeak::Answer;
use futures_lite::{StreamExt, stream};
use serde::Serialize;

use crate::Shared;
use crate::failure::Failure;
use crate::routes::Place;
use crate::work::{Steps, blocking};

pub(crate) async fn plan(
    shared: Arc<Shared>,
    headers: &HeaderMap,
    admitted: (Place, String),
) -> Result<Response, Failure> {
    let accepted = headers.get(header::ACCEPT).and_then(|it| it.to_str().ok());
    if !accepted.is_some_and(|it| it.starts_with("text/event-stream")) {
        return Ok(Json(answer(shared, admitted, None).await?).into_response());
    }
    let (steps, stepped) = tokio::sync::mpsc::unbounded_channel();
    let under_way = Some((Box::pin(answer(shared, admitted, Some(steps))), stepped));
    let mut events = Box::pin(stream::unfold(under_way, |under_way| async {
        let (mut work, mut stepped) = under_way?;
        Some(tokio::select! {
            biased;
            Some(plan) = stepped.recv() => (Ok(event("step", &plan)), Some((work, stepped))),
            done = &mut work => (done.map(|it| event("answer", &it)), None),
        })
    }));
    // Until the first event, a failure can still have its own status.
    let first = events.next().await.transpose()?;
    let later = events.map(|it| it.unwrap_or_else(|failure: Failure| event("error", &failure.body())));
    Ok(Sse::new(stream::iter(first).chain(later).map(Ok::<_, Infallible>)).into_response())
}

fn event(name: &str, data: &impl Serialize) -> Event {
    Event::default().event(name).json_data(data).expect("it is plain data")
}

async fn answer(
    shared: Arc<Shared>,
    (place, json): (Place, String),
    steps: Option<Steps>,
) -> Result<Answer, Failure> {
    let (request, mut answer) = shared.work.plan(json, steps).await?;
    if shared.speaker.is_none() {
        return Ok(answer);
    }
    blocking(move || {
        let _held = place;
        shared.work.planner.voice(shared.speaker.as_ref(), &request, &mut answer)?;
        Ok(answer)
    })
    .await
}
