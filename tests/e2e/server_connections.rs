//! The server's timeouts, connection limit and shutdown.
#![cfg(unix)]

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::mock::Mock;
use crate::server::{Served, customer};
use crate::support::{PROCESS_TIMEOUT, wait_for_exit};

const HALF_HEADER: &str = "GET /health HTTP/1.1\r\nhost: local";
const HEALTH_REQUEST: &str = "GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n";

fn connect(served: &Served, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&served.url["http://".len()..]).unwrap();
    stream
        .set_read_timeout(Some(PROCESS_TIMEOUT))
        .and_then(|()| stream.write_all(request.as_bytes()))
        .unwrap();
    stream
}

/// What the server sends before it closes the connection.
fn read_until_closed(mut stream: TcpStream) -> String {
    let mut received = String::new();
    stream.read_to_string(&mut received).expect("the server closes the connection");
    received
}

fn assert_healthy(served: &Served) {
    assert_eq!(served.get("/health").timeout(PROCESS_TIMEOUT).send().unwrap().status(), 200);
}

#[test]
fn stalled_and_idle_connections_are_closed() {
    let served = Served::new(&["--header-timeout", "1", "--idle-timeout", "2"]);
    let [silent, stalled, idle] =
        ["", HALF_HEADER, HEALTH_REQUEST].map(|request| connect(&served, request)).map(read_until_closed);
    assert!(
        silent.is_empty()
            && stalled.is_empty()
            && idle.starts_with("HTTP/1.1 200")
            && idle.contains("content-length")
    );
}

#[test]
fn a_slow_response_is_not_an_idle_connection() {
    let speaker = Mock::new(|_, _| {
        std::thread::sleep(Duration::from_millis(2500));
        crate::mock::says("The price is $120.")
    });
    let served = Served::new(&[
        "--llm",
        &speaker.url,
        "--header-timeout",
        "1",
        "--idle-timeout",
        "1",
        "--max-connections",
        "1",
    ]);
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| served.chat(&customer()).send().unwrap().status());
        while speaker.calls().is_empty() && !slow.is_finished() {
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_healthy(&served);
        assert_eq!(slow.join().unwrap(), 200);
    });
}

#[test]
fn idle_sockets_past_the_descriptor_limit_do_not_block_health() {
    let mut command = Command::new("sh");
    let script = r#"ulimit -n 128 && exec "$0" serve --port 0 --device cpu"#;
    command.args(["-c", script, env!("CARGO_BIN_EXE_forespeak")]).stderr(Stdio::piped());
    let served = Served::by(&mut command);
    let _idle: Vec<TcpStream> =
        (0..200).map(|index| connect(&served, if index % 2 == 0 { "" } else { HEALTH_REQUEST })).collect();
    assert_healthy(&served);
}

#[test]
fn a_half_sent_header_does_not_delay_shutdown() {
    let mut served = Served::new(&[]);
    let _stalled = connect(&served, HALF_HEADER);
    assert_healthy(&served);
    served.send_signal("TERM");
    assert!(wait_for_exit(&mut served.child).success());
}

#[test]
fn a_second_signal_or_the_shutdown_timeout_abandons_a_hung_request() {
    let cases: [(&[&str], &[&str], &str); 2] = [
        (&[], &["TERM", "INT"], "a second signal"),
        (&["--shutdown-timeout", "1"], &["TERM"], "the shutdown timeout"),
    ];
    for (flags, signals, cause) in cases {
        let (sender, has_called) = mpsc::channel();
        let silent = Mock::new(move |_, _| sender.send(()).map(|()| String::new()).unwrap());
        let mut served = Served::new(&[&["--llm", &silent.url, "--timeout", "600"], flags].concat());
        let body = customer().to_string();
        let head = format!(
            "POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}",
            body.len()
        );
        let _hung = connect(&served, &format!("{head}\r\n\r\n{body}"));
        has_called.recv().unwrap();
        signals.iter().for_each(|signal| served.send_signal(signal));
        assert_eq!(wait_for_exit(&mut served.child).code(), Some(1));
        assert!(std::io::read_to_string(served.child.stderr.take().unwrap()).unwrap().contains(cause));
    }
}
