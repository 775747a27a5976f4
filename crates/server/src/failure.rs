//! Errors, in a form that serves both `forespeak plan`'s callers and OpenAI's clients.

use std::time::Duration;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use forespeak::{Error, RequestError};
use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct Failure {
    status: StatusCode,
    message: String,
    field: Option<String>,
    pub(crate) retry_after: Option<Duration>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), field: None, retry_after: None }
    }

    pub(crate) fn overloaded() -> Self {
        Self {
            retry_after: Some(Duration::from_secs(1)),
            ..Self::new(StatusCode::TOO_MANY_REQUESTS, "the queue is full")
        }
    }

    pub(crate) fn body(&self) -> Value {
        let Self { status, message, field, .. } = self;
        let kind = match *status {
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            _ if status.is_server_error() => "server_error",
            _ => "invalid_request_error",
        };
        json!({ "error": { "message": message, "field": field, "type": kind, "param": field, "code": null } })
    }

    pub(crate) fn crashed() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the planner failed on this request")
    }
}

impl From<RequestError> for Failure {
    fn from(RequestError { message, field }: RequestError) -> Self {
        Self { field, ..Self::new(StatusCode::BAD_REQUEST, message) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Request(error) => error.into(),
            Error::Llm(error) => Self::new(StatusCode::BAD_GATEWAY, error.to_string()),
            Error::Model(error) => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self { status, retry_after, .. } = self;
        let wait = retry_after.map(|it| [(header::RETRY_AFTER, it.as_secs().max(1).to_string())]);
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, wait, challenge, Json(self.body())).into_response()
    }
}
