//! A mock HTTP server on loopback, for an LLM or the model hub.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// A response with this header line is sent, and its connection is then left open.
pub(crate) const STALL_HEADER: &str = "x-stall: true\r\n";

/// A request as the server saw it.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) head: String,
    pub(crate) body: Value,
}

impl Call {
    pub(crate) fn get_path(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub(crate) fn prompt(&self) -> &str {
        self.body["messages"][0]["content"].as_str().unwrap()
    }
}

pub(crate) struct Mock {
    pub(crate) url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

/// A whole response. `headers` is empty, or ends its last line.
pub(crate) fn response(status: u16, headers: &str, body: &Value) -> String {
    let body = body.to_string();
    format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}content-length: {}\r\n\r\n{body}",
        body.len()
    )
}

pub(crate) fn says(content: &str) -> String {
    response(200, "", &json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}))
}

pub(crate) fn fails(status: u16, headers: &str, message: &str) -> String {
    response(status, headers, &json!({"error": {"message": message}}))
}

impl Mock {
    /// `answer` is given each call and its number. If it gives nothing, the client is left waiting.
    pub(crate) fn new<R: AsRef<[u8]>>(answer: impl Fn(&Call, usize) -> R + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), calls: Arc::default() };
        let (calls, answer) = (mock.calls.clone(), Arc::new(answer));
        let serve = move |mut stream: TcpStream| {
            let call = read(&stream)?;
            let number = calls.lock().map(|mut calls| (calls.len(), calls.push(call.clone())).0).ok()?;
            let response = answer(&call, number);
            stream.write_all(response.as_ref()).ok()?;
            let is_stalled = response.as_ref().is_empty()
                || String::from_utf8_lossy(response.as_ref()).contains(STALL_HEADER);
            is_stalled.then(|| stream.read(&mut [0]).map(drop))
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serve = serve.clone();
                std::thread::spawn(move || serve(stream));
            }
        });
        mock
    }

    /// Gives these in turn, and the last from then on.
    pub(crate) fn of<const N: usize>(responses: [String; N]) -> Self {
        Self::new(move |_, number| responses[number.min(N - 1)].clone())
    }

    pub(crate) fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> Option<Call> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let body_length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; body_length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    head.ends_with("\r\n\r\n").then(|| Call { head, body: serde_json::from_slice(&body).unwrap_or_default() })
}
