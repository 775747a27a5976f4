//! Who may ask: no other site's page, and beyond loopback nobody without the key.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;

use crate::Shared;
use crate::failure::Failure;

/// The caller's bearer token.
pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn is_loopback(host: &Authority) -> bool {
    let name = host.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

/// A site can point a name of its own at loopback, so with no key the name must be loopback's own.
pub(crate) async fn same_site(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let [host, origin] = [header::HOST, header::ORIGIN]
        .map(|name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default()));
    let host: Option<Authority> = host.and_then(|it| it.parse().ok());
    if shared.key.is_none() && !host.as_ref().is_some_and(is_loopback) {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            "with no FORESPEAK_API_KEY, the Host must be localhost",
        ));
    }
    let is_own =
        |origin: &str| origin.split_once("://").zip(host.as_ref()).is_some_and(|((_, it), host)| host == it);
    if !origin.is_none_or(is_own) {
        return Err(Failure::new(StatusCode::FORBIDDEN, "another site's page may not call this server"));
    }
    Ok(next.run(request).await)
}

pub(crate) async fn keyed(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let given = bearer(request.headers()).unwrap_or_default();
    if shared.key.as_ref().is_some_and(|key| key.as_bytes().ct_ne(given.as_bytes()).into()) {
        return Err(Failure::new(StatusCode::UNAUTHORIZED, "give the server's key as a bearer token"));
    }
    Ok(next.run(request).await)
}
