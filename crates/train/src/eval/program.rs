//! An outside planner: a program that reads a request a line and writes an answer a line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use forespeak::{ActName, Message, Parameters, Price, Request, Side};
use forespeak_dialogue::request::replace_lone_surrogates;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::BadInput;

type Lines = (Sender<String>, Receiver<std::io::Result<String>>);

/// See the [module](self).
pub struct Program {
    child: Child,
    /// Held while a request is out, so that answers come in order.
    lines: Mutex<Lines>,
    /// Its first fault. Conversations that were waiting report that, and not what followed from it.
    fault: OnceLock<String>,
    timeout: Duration,
}

#[derive(Deserialize)]
struct Answer {
    reply: String,
    #[serde(rename = "move")]
    made: Option<Made>,
}

#[derive(Deserialize)]
struct Made {
    act: ActName,
    price: Option<Price>,
    #[serde(flatten)]
    parameters: Parameters,
}

impl Program {
    /// Starts `command`, which no shell reads. It has `timeout` for each answer.
    pub fn start(command: &[String], timeout: Duration) -> Result<Self> {
        let (name, arguments) = command.split_first().context("no program is named")?;
        let child = Command::new(name).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.map_err(|error| BadInput(format!("cannot start {name}: {error}")))?;
        let (mut input, output): (ChildStdin, _) =
            child.stdin.take().zip(child.stdout.take()).context("both streams were piped")?;
        // Each pipe has a thread, so that a program that neither reads nor writes still times out.
        let ((asks, asked), (answers, answered)) = (channel::<String>(), channel());
        std::thread::spawn(move || asked.iter().try_for_each(|line| input.write_all(line.as_bytes())));
        std::thread::spawn(move || BufReader::new(output).lines().try_for_each(|line| answers.send(line)));
        Ok(Self { child, lines: Mutex::new((asks, answered)), fault: OnceLock::new(), timeout })
    }

    /// Its message. Without a `move`, the reply is read as any text would be.
    pub(super) fn ask(&self, request: &Request) -> Result<Message> {
        let lines = self.lines.lock().map_err(|_| anyhow!("the program has failed"))?;
        if let Some(fault) = self.fault.get() {
            bail!("{fault}");
        }
        self.exchange(&lines, request).inspect_err(|error| drop(self.fault.set(format!("{error:#}"))))
    }

    fn exchange(&self, lines: &Lines, request: &Request) -> Result<Message> {
        let Request { goal, preferences, messages, seed, lookahead, .. } = request;
        let request = json!({ "goal": goal.to_json(), "preferences": preferences, "messages": messages, "seed": seed, "lookahead": lookahead });
        let line = match lines
            .0
            .send(format!("{request}\n"))
            .map_or(Err(RecvTimeoutError::Disconnected), |()| lines.1.recv_timeout(self.timeout))
        {
            Ok(line) => line?,
            Err(RecvTimeoutError::Timeout) => {
                bail!("the program gave no answer within {:?}; does it flush each line?", self.timeout)
            }
            Err(RecvTimeoutError::Disconnected) => bail!("the program ended before it answered"),
        };
        let quoted = || format!("the program's answer {:?}", line.chars().take(300).collect::<String>());
        let Answer { reply, made } =
            serde_json::from_str(&replace_lone_surrogates(&line)).with_context(quoted)?;
        let Some(Made { act, price, mut parameters }) = made else {
            return Ok(Message::new(Side::Us, reply));
        };
        parameters.retain(|name, value| {
            !matches!(value, Value::Array(_) | Value::Object(_))
                && !["role", "content"].contains(&name.as_str())
        });
        Ok(Message { act: Some(act), price, parameters, ..Message::new(Side::Us, reply) })
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // It may have ended by itself.
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
