//! Lets a worker hear its messages during long work, which would otherwise run on to its end.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use futures_lite::future::poll_once;
use js_sys::Promise;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;

/// Does `work`. Each time that it can resume, it first waits for the promise of `goes_on`, and is
/// dropped unless that gives true.
pub(crate) async fn paced<T>(
    work: impl Future<Output = T>,
    goes_on: impl Fn() -> Result<JsValue, JsValue>,
) -> Option<T> {
    let mut work = pin!(work);
    loop {
        if let Some(done) = poll_once(&mut work).await {
            return Some(done);
        }
        // The work holds this task's waker.
        let mut has_slept = false;
        poll_fn(|_| if std::mem::replace(&mut has_slept, true) { Poll::Ready(()) } else { Poll::Pending })
            .await;
        JsFuture::from(Promise::resolve(&goes_on().ok()?)).await.ok().filter(JsValue::is_truthy)?;
    }
}
