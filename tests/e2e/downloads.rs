//! Model downloads and the Hugging Face cache, against a mock hub.

use std::fs;
use std::process::{Command, Output};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use forespeak_nn::bundle::checksum;
use tempfile::TempDir;

use crate::mock::{Call, Mock, STALL_HEADER, fails};
use crate::support::{forespeak, path, pytorch, text, wait_for_output};

const FIRST_COMMIT: &str = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
const SECOND_COMMIT: &str = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb";

fn is_download(call: &Call, file: &str) -> bool {
    call.head.starts_with("GET ") && call.get_path().ends_with(file)
}

/// The hub's response for the stored `model` at `commit`, with `body` in place of the file's contents.
fn serve_file(call: &Call, model: &str, commit: &str, body: Option<&[u8]>) -> Vec<u8> {
    let file = call.get_path().rsplit('/').next().unwrap();
    let headers = format!("connection: close\r\nx-repo-commit: {commit}\r\n");
    let Ok(contents) = fs::read(pytorch(&format!("{model}/{file}"))) else {
        return format!(
            "HTTP/1.1 404 X\r\n{headers}x-error-code: EntryNotFound\r\ncontent-length: 0\r\n\r\n"
        )
        .into();
    };
    let (etag, body) = (checksum(&contents), body.unwrap_or(&contents));
    let head = format!(
        "HTTP/1.1 200 OK\r\n{headers}etag: \"{etag}\"\r\nx-linked-etag: \"{etag}\"\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), if call.head.starts_with("GET ") { body } else { &[] }].concat()
}

fn serve_roberta(call: &Call) -> Vec<u8> {
    serve_file(call, "roberta", FIRST_COMMIT, None)
}

/// A user's machine, with a cache of its own.
struct Client {
    directory: TempDir,
    export_count: AtomicUsize,
}

impl Client {
    fn new() -> Self {
        Self { directory: tempfile::tempdir().unwrap(), export_count: 0.into() }
    }

    fn create_command(&self, hub: &Mock, source: &str) -> Command {
        let out = path(self.directory.path(), &self.export_count.fetch_add(1, Ordering::Relaxed).to_string());
        let mut command = forespeak(&["export", source, "--out", &out, "--json"]);
        command.env_clear().env("HF_ENDPOINT", &hub.url).env("HF_HOME", self.directory.path());
        command
    }

    fn export(&self, hub: &Mock, variables: &[(&str, &str)]) -> Output {
        wait_for_output(
            self.create_command(hub, "some/model").envs(variables.iter().copied()).spawn().unwrap(),
        )
    }

    fn get_cache_path(&self, name: &str) -> String {
        path(self.directory.path(), &format!("hub/models--some--model/{name}"))
    }
}

#[track_caller]
fn assert_success(output: &Output) {
    assert!(output.status.success(), "{}", text(&output.stderr));
}

#[track_caller]
fn assert_download_error(output: &Output, cause: &str) {
    let message = text(&output.stderr);
    assert!(
        output.status.code() == Some(1) && message.contains("cannot download") && message.contains(cause),
        "{message}"
    );
}

#[test]
fn an_error_page_or_a_damaged_file_is_not_cached() {
    let config_size = fs::read(pytorch("roberta/config.json")).unwrap().len();
    std::thread::scope(|scope| {
        for cause in ["403", "429", "503", "bytes, expected", "SHA-256"] {
            scope.spawn(move || {
                let failing = Mock::new(move |call, _| match cause.parse() {
                    _ if !is_download(call, "config.json") => serve_roberta(call),
                    Ok(status) => fails(status, "", "no").into(),
                    Err(_) => {
                        let size = if cause == "SHA-256" { config_size } else { 9 };
                        serve_file(call, "roberta", FIRST_COMMIT, Some(&vec![b' '; size]))
                    }
                });
                let client = Client::new();
                let failed = client.export(&failing, &[]);
                assert_success(&client.export(&Mock::new(|call, _| serve_roberta(call)), &[]));
                assert_download_error(&failed, cause);
            });
        }
    });
}

#[test]
fn an_error_page_that_is_already_cached_is_replaced() {
    let (client, hub) = (Client::new(), Mock::new(|call, _| serve_roberta(call)));
    assert_success(&client.export(&hub, &[]));
    for file in ["config.json", "model.safetensors"] {
        fs::write(client.get_cache_path(&format!("snapshots/{FIRST_COMMIT}/{file}")), "Too Many Requests")
            .unwrap();
    }
    assert_success(&client.export(&hub, &[]));
}

#[test]
fn a_stalled_download_times_out_and_is_retried() {
    let has_stalled = AtomicBool::new(false);
    let hub = Mock::new(move |call, _| {
        if is_download(call, "model.safetensors") && !has_stalled.swap(true, Ordering::Relaxed) {
            return format!("HTTP/1.1 200 OK\r\n{STALL_HEADER}content-length: 99999\r\n\r\nab").into();
        }
        serve_roberta(call)
    });
    assert_success(&Client::new().export(&hub, &[("HF_HUB_DOWNLOAD_TIMEOUT", "2")]));
}

#[test]
fn a_second_process_waits_for_a_slow_download_and_reuses_it() {
    let hub = Mock::new(|call, _| {
        if is_download(call, "model.safetensors") {
            // Longer than the 10 s after which some clients give up on the lock.
            std::thread::sleep(Duration::from_secs(12));
        }
        serve_roberta(call)
    });
    let client = Client::new();
    let spawn =
        |()| client.create_command(&hub, "some/model").env("HF_HUB_DOWNLOAD_TIMEOUT", "60").spawn().unwrap();
    [(); 2].map(spawn).map(wait_for_output).iter().for_each(assert_success);
    assert_eq!(hub.calls().iter().filter(|call| is_download(call, "model.safetensors")).count(), 1);
}

#[test]
fn offline_mode_sends_no_request_and_a_cached_model_needs_no_hub() {
    // This model has no tokenizer.json, so its absence must be cached too.
    let hub = Mock::new(|call, _| {
        let model = if call.get_path().ends_with("tokenizer.json") { "none" } else { "roberta" };
        serve_file(call, model, FIRST_COMMIT, None)
    });
    let (client, offline) = (Client::new(), [("HF_HUB_OFFLINE", "1")]);
    assert_download_error(&client.export(&hub, &offline), "HF_HUB_OFFLINE");
    assert!(hub.calls().is_empty());
    assert_success(&client.export(&hub, &[]));
    let call_count = hub.calls().len();
    assert_success(&client.export(&hub, &offline));
    assert_eq!(hub.calls().len(), call_count);
    let unavailable = Mock::of([fails(503, "", "down")]);
    assert_success(&client.export(&unavailable, &[]));
    assert_eq!(unavailable.calls().len(), 1);
}

#[test]
fn main_is_refreshed_and_one_load_reads_one_commit() {
    // `main` moves as soon as it has been resolved once.
    let has_moved = Arc::new(AtomicBool::new(false));
    let hub = Mock::new(move |call, _| {
        let is_first = call.get_path().contains(FIRST_COMMIT) || !has_moved.swap(true, Ordering::Relaxed);
        if is_first { serve_roberta(call) } else { serve_file(call, "qwen2", SECOND_COMMIT, None) }
    });
    let client = Client::new();
    for (export_index, commit, model_type) in [(0, FIRST_COMMIT, "roberta"), (1, SECOND_COMMIT, "qwen2")] {
        assert_success(&client.export(&hub, &[]));
        assert_eq!(fs::read_to_string(client.get_cache_path("refs/main")).unwrap(), commit);
        let config =
            fs::read_to_string(client.directory.path().join(format!("{export_index}/config.json"))).unwrap();
        assert!(config.contains(model_type), "{config}");
    }
}

#[test]
fn an_unknown_revision_is_named() {
    let (client, hub) = (Client::new(), Mock::of([fails(404, "x-error-code: RevisionNotFound\r\n", "")]));
    let adapter = client.directory.path().join("adapter");
    crate::support::copy_stored("pytorch/adapter", &adapter);
    let config = r#"{"peft_type": "LORA", "base_model_name_or_path": "some/model", "revision": "mian"}"#;
    fs::write(adapter.join("adapter_config.json"), config).unwrap();
    let output = client.create_command(&hub, adapter.to_str().unwrap()).output().unwrap();
    assert_download_error(&output, "some/model at revision mian");
    assert_download_error(&output, "no such revision");
}

#[test]
fn the_token_in_the_home_directory_goes_to_the_hub_and_not_to_its_cdn() {
    let cdn = Arc::new(Mock::new(|call, _| serve_roberta(call)));
    let cdn_url = cdn.url.clone();
    let hub = Mock::new(move |call, _| {
        if !is_download(call, "model.safetensors") {
            return serve_roberta(call);
        }
        fails(302, &format!("location: {cdn_url}/model.safetensors\r\n"), "").into()
    });
    let client = Client::new();
    let home = client.directory.path().join("home");
    fs::create_dir_all(home.join(".cache/huggingface")).unwrap();
    fs::write(home.join(".cache/huggingface/token"), "hf_secret\n").unwrap();
    let mut command = client.create_command(&hub, "some/model");
    assert_success(
        &command.env_remove("HF_HOME").env("HOME", &home).env("USERPROFILE", &home).output().unwrap(),
    );
    assert!(home.join(".cache/huggingface/hub/models--some--model").is_dir());
    assert!(hub.calls().iter().all(|call| call.head.contains("Bearer hf_secret\r\n")));
    assert!(cdn.calls().len() == 1 && !cdn.calls()[0].head.contains("hf_secret"));
}
