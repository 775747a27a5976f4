//! Readers for dialogue files. The form is told from the records, and `.gz` files are unpacked.

mod cima;
mod cocoa;
mod craigslist;
mod durecdial;
mod logs;
mod personachat;
mod topdial;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use crate::bargain::Role;
use crate::consistency::Subgoal;
use crate::request::{Message, replace_lone_surrogates};
use crate::simulate::Case;
use crate::{Act, ActName, Parameters, Price, Side, talk, task};
pub use logs::{LogField, LogFormat, LogOrder, LogRole};
pub use topdial::add_guidance;

/// A recorded conversation. Where nothing is for sale, the assistant stands as the seller.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dialogue {
    /// What was for sale; empty if the file does not say.
    pub item: String,
    /// The listing's text.
    pub description: String,
    /// The prices, where the file has them.
    pub case: Option<Case>,
    /// The goal of a talk, where the file has one.
    pub goal: Option<talk::Goal>,
    /// The goal of a task file, where the file has one.
    pub task_goal: Option<task::Goal>,
    /// The line of the file that it starts on.
    pub line: usize,
    /// The fields that its messages have, in a file of one message a row.
    pub columns: std::collections::BTreeSet<String>,
    /// Whether it is from a chat log with no timestamps, whose rows are taken to be oldest first.
    pub is_order_assumed: bool,
    /// The terms that its data set puts on a model, where they are known.
    pub terms: Option<&'static str>,
    /// Its name in the data set, where it has one.
    pub id: Option<String>,
    /// Whether it is the log of an assistant that buys.
    pub assistant_buys: bool,
    /// What was said; possibly nothing.
    pub utterances: Vec<Utterance>,
}

impl Dialogue {
    /// What it recommends, if anything.
    pub fn recommendation(&self) -> Option<&talk::Recommendation> {
        self.goal.as_ref()?.recommendation()
    }

    /// What was said, from the assistant's side.
    pub fn messages(&self) -> Vec<Message> {
        let side = |it: &Utterance| {
            if (it.speaker == Role::Buyer) == self.assistant_buys { Side::Us } else { Side::Them }
        };
        self.utterances.iter().map(|it| Message { side: side(it), ..it.message() }).collect()
    }
}

impl Utterance {
    fn new(speaker: Role, text: String) -> Self {
        Self { speaker, text, act: None, price: None, parameters: Parameters::new(), subgoal: None, line: 0 }
    }

    fn said(side: Side, text: String) -> Self {
        Self::new(if side == Side::Us { Role::Seller } else { Role::Buyer }, text)
    }

    /// Its act, if that is one that the code knows.
    pub fn built_in_act(&self) -> Option<Act> {
        self.act.as_ref()?.built_in()
    }

    /// It as a message, where nothing is for sale.
    pub fn message(&self) -> Message {
        let Self { text, act, price, parameters, .. } = self.clone();
        Message { side: self.side(), text, act, price, parameters }
    }

    /// Who said it, where nothing is for sale.
    pub fn side(&self) -> Side {
        if self.speaker == Role::Seller { Side::Us } else { Side::Them }
    }
}

/// One message of a [`Dialogue`].
#[derive(Clone, Debug, PartialEq)]
pub struct Utterance {
    /// Who said it.
    pub speaker: Role,
    /// Its text; empty for a button press.
    pub text: String,
    /// Its act, where the file labels it.
    pub act: Option<ActName>,
    /// Its offer, where the file labels it.
    pub price: Option<Price>,
    /// The parameters of a task file's act.
    pub parameters: Parameters,
    /// The step of the conversation that it belongs to, where the file labels that.
    pub subgoal: Option<Subgoal>,
    /// The line of the file that it, or its record, starts on.
    pub line: usize,
}

/// A JSON value, and the line that it starts on.
struct Record {
    line: usize,
    value: Value,
}

/// Tells the lines of rising offsets in a text.
pub(crate) struct Lines<'a> {
    text: &'a [u8],
    offset: usize,
    line: usize,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(text: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { text: text.as_ref(), offset: 0, line: 1 }
    }

    /// The line of the first thing at or after `offset`.
    pub(crate) fn at(&mut self, offset: usize) -> usize {
        let rest = &self.text[offset.min(self.text.len())..];
        let offset = (self.text.len() - rest.trim_ascii_start().len()).max(self.offset);
        self.line += self.text[self.offset..offset].iter().filter(|&&byte| byte == b'\n').count();
        self.offset = offset;
        self.line
    }
}

/// Why a file could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{}: {message}", path.display())]
pub struct DataError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong, and where in the file.
    pub message: String,
}

/// `input` as UTF-8, whichever Unicode encoding its byte-order mark names.
pub fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// A text file's contents.
pub fn read_text(path: &Path) -> Result<String, DataError> {
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        if path.extension().is_some_and(|extension| extension == "gz") {
            decoded(flate2::read::MultiGzDecoder::new(file)).read_to_end(&mut bytes)?;
        } else {
            decoded(file).read_to_end(&mut bytes)?;
        }
        String::from_utf8(bytes).map_err(|error| {
            let line = Lines::new(error.as_bytes()).at(error.utf8_error().valid_up_to());
            io::Error::other(format!(
                "line {line}: it is not UTF-8; save it as that, which a spreadsheet calls \"CSV UTF-8\""
            ))
        })
    };
    read().map_err(|error| DataError { path: path.into(), message: error.to_string() })
}

/// Every dialogue in a file, empty ones included, so that their numbers match the file's.
pub fn read_dialogues(path: &Path, format: &LogFormat) -> Result<Vec<Dialogue>, DataError> {
    parse_dialogues(&read_text(path)?, format).map_err(|message| DataError { path: path.into(), message })
}

/// As [`read_dialogues`], from text.
pub fn parse_dialogues(text: &str, format: &LogFormat) -> Result<Vec<Dialogue>, String> {
    // JSON after a comment or a code fence is malformed JSON, and not a table that lacks its columns.
    let is_json =
        text.trim_start().starts_with(['{', '[']) || text.lines().take(3).any(|line| line.starts_with("{\""));
    if !is_json && !text.trim().is_empty() {
        return logs::parse_spreadsheet(text, format);
    }
    let text = &*replace_lone_surrogates(text);
    let (mut records, mut lines) = (Vec::new(), Lines::new(text));
    let mut documents = serde_json::Deserializer::from_str(text).into_iter();
    let is_message = |value: &Value| logs::is_message(value, format);
    loop {
        let line = lines.at(documents.byte_offset());
        match documents.next().transpose().map_err(|error| format!("line {line}: malformed JSON: {error}"))? {
            Some(Value::Array(items)) if !items.first().is_some_and(is_message) => {
                records.extend(items.into_iter().map(|value| Record { line, value }));
            }
            Some(value) => records.push(Record { line, value }),
            None => break,
        }
    }
    if records.first().is_some_and(|record| is_message(&record.value)) {
        return logs::parse_rows(records, format);
    }
    let mut dialogues = Vec::new();
    for (index, Record { line, value }) in records.into_iter().enumerate() {
        let locate_error = |cause: String| match index + 1 {
            number if number == line => format!("line {line}: {cause}"),
            number => format!("line {line}, record {number}: {cause}"),
        };
        let parsed = if logs::is_conversation(&value, format) {
            logs::parse_conversation(value, format)
        } else {
            parse_record(value).and_then(check_acts).map(|dialogue| vec![dialogue])
        };
        for mut dialogue in parsed.map_err(locate_error)? {
            dialogue.utterances.iter_mut().for_each(|utterance| utterance.line = line);
            dialogues.push(Dialogue { line, ..dialogue });
        }
    }
    Ok(dialogues)
}

fn check_acts(dialogue: Dialogue) -> Result<Dialogue, String> {
    let mut acts = dialogue
        .utterances
        .iter()
        .filter_map(|utterance| utterance.act.as_ref())
        .filter(|_| dialogue.case.is_some());
    acts.try_for_each(|act| act.in_bargaining().map(drop))?;
    Ok(dialogue)
}

fn parse_record(record: Value) -> Result<Dialogue, String> {
    let has = |field| record.get(field).is_some();
    if has("dialog") && has("sentence") {
        cima::dialogue(record)
    } else if has("goal_type_list") {
        durecdial::dialogue(record)
    } else if has("goal") && has("topic") {
        durecdial::bare_target(record)
    } else if has("dialog") {
        craigslist::labelled(record)
    } else if has("events") {
        cocoa::dialogue(record)
    } else if has("session") {
        personachat::session(record)
    } else if has("conversation") {
        topdial::dialogue(record)
    } else if let Some(text) = record.get("text").and_then(Value::as_str) {
        personachat::with_keywords(text).unwrap_or_else(|| craigslist::serialised(text))
    } else {
        Err("expected a message with a `role` (see --log-column), or `messages`, `conversations`, `dialog`, `events`, `session`, `conversation` or `text`".into())
    }
}

fn from_record<T: serde::de::DeserializeOwned>(record: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(record).map_err(|error| error.to_string())
}

fn case(list_price: Price, buyer_target: Price) -> Result<Option<Case>, String> {
    if !(Price::CENT..=list_price).contains(&buyer_target) {
        return Err(format!(
            "the buyer's target ({buyer_target}) must be above zero and at most the list price ({list_price})"
        ));
    }
    Ok(Some(Case { list_price, buyer_target }))
}
