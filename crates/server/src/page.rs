//! The files that are built in: the web page, which here plans through `/v1/plan`, and the API's description.

use axum::Router;
use axum::http::header;
use axum::routing::get;
use include_dir::{Dir, File, include_dir};

const POLICY: &str = "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'";
static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/page");

fn within(folder: &'static Dir) -> Vec<&'static File<'static>> {
    folder.files().chain(folder.dirs().flat_map(within)).collect()
}

pub(crate) fn files<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let page = within(&PAGE).into_iter().map(|it| (format!("/page/{}", it.path().display()), it.contents()));
    let own = [("/", include_str!("../index.html")), ("/openapi.json", include_str!("../openapi.json"))];
    page.chain(own.map(|(path, text)| (path.into(), text.as_bytes()))).fold(
        Router::new(),
        |router, (path, bytes)| {
            let kind = format!(
                "{}; charset=utf-8",
                mime_guess::from_path(&path).first_or(mime_guess::mime::TEXT_HTML)
            );
            router.route(
                &path,
                get(([(header::CONTENT_TYPE, kind)], [(header::CONTENT_SECURITY_POLICY, POLICY)], bytes)),
            )
        },
    )
}
