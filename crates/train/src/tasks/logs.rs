//! A task's logs, with an act on every message.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use forespeak::read::ActReader;
use forespeak::task::{Rules, State};
use forespeak::{Goal, Message, Request, Side, Task};
use forespeak_dialogue::data::{DataError, Dialogue, LogFormat, read_dialogues};
use forespeak_dialogue::request::MAX_MESSAGES;
use forespeak_dialogue::{fingerprint, random};
use forespeak_llm::journal::Journal;
use forespeak_llm::{Error, Scene};

use crate::arena::{Case, Cast};
use crate::print_status;
use crate::progress::Progress;
use crate::{BadInput, workers};

/// One logged conversation.
pub(crate) struct Log {
    pub(crate) request: Request,
    /// Whether the goal is the log's own, and not made up.
    pub(crate) has_goal: bool,
    /// The index of its file, if nothing there gives the order of its messages.
    pub(super) unordered_file: Option<usize>,
}

/// The logs of a task.
#[derive(Default)]
pub(crate) struct Logs {
    pub(crate) all: Vec<Log>,
    /// The terms of the data sets that they are from.
    pub(crate) terms: Vec<&'static str>,
}

pub(super) fn blank(task: &Arc<Task>, log: &Log) -> Result<State> {
    let Goal::Task(goal) = &log.request.goal else { bail!("only a task file's logs are labelled") };
    Ok(State::new(task, goal)?)
}

fn set_act(message: &mut Message, state: &State, act: usize) {
    message.act = Some(state.task().act(message.side, act).0.into());
    if message.side == Side::Us {
        message.parameters = state
            .parameters_in(act, &message.text)
            .into_iter()
            .chain(std::mem::take(&mut message.parameters))
            .collect();
    }
}

impl Logs {
    /// Reads and checks the files. A conversation with no goal gets a made-up one, unless the task is built in.
    pub(crate) fn read(task: &Arc<Task>, files: &[PathBuf], format: &LogFormat) -> Result<Self> {
        let mut logs = Self::default();
        for (file_index, file) in files.iter().enumerate() {
            let (dialogues, before) = (read_dialogues(file, format)?, logs.all.len());
            for dialogue in &dialogues {
                logs.terms.extend(dialogue.terms.filter(|it| !logs.terms.contains(it)));
                let log = Self::log(task, dialogue, file, logs.all.len())?;
                logs.all.extend(log.map(|log| Log {
                    unordered_file: dialogue.is_order_assumed.then_some(file_index),
                    ..log
                }));
            }
            if logs.all.len() == before {
                bail!(BadInput(format!("{} holds no conversation for {}", file.display(), task.name())));
            }
        }
        Ok(logs)
    }

    fn log(task: &Arc<Task>, dialogue: &Dialogue, file: &Path, number: usize) -> Result<Option<Log>> {
        let fault = |line: usize, cause: String| DataError {
            path: file.into(),
            message: format!("line {line}: {cause}"),
        };
        if dialogue.utterances.len() > MAX_MESSAGES {
            bail!(fault(
                dialogue.line,
                "the conversation is over the limit of 2,000 messages; does each have its `conversation`?"
                    .into()
            ));
        }
        if let Some((column, meant)) = dialogue.columns.iter().find_map(|it| Some((it, task.meant_by(it)?))) {
            bail!(fault(dialogue.line, format!("unknown column `{column}`, did you mean `{meant}`?")));
        }
        let (case, has_goal) = match Case::of(dialogue, task, file)? {
            None if task.rules == Rules::BuiltIn => return Ok(None),
            None => (Case::made_up(task, &mut random(&[number as u64]))?, false),
            Some(case) => (case, true),
        };
        let Case::Goal(goal) = case else { return Ok(None) };
        let mut messages: Vec<Message> = dialogue.utterances.iter().map(|it| it.message()).collect();
        for (index, (message, utterance)) in messages.iter_mut().zip(&dialogue.utterances).enumerate() {
            task.convert_parameter_cells(message).map_err(|cause| fault(utterance.line, cause))?;
            task.label(index, message).map_err(|error| fault(utterance.line, error.to_string()))?;
        }
        Ok(Some(Log { request: Request { messages, ..Request::new(goal) }, has_goal, unordered_file: None }))
    }

    /// Labels each message by the task's patterns, then by the judge, and the rest by a reader that has
    /// learned from those. Gives the reader, and a line for the model card. `cache` keeps the judge's labels.
    pub(crate) fn label(
        &mut self,
        task: &Arc<Task>,
        cast: &Cast,
        cache: &Path,
    ) -> Result<(ActReader, String)> {
        let [given, by_rule, by_llm] =
            [self.count(), self.label_by(task, None)?, self.label_by_llm(task, cast, cache)?];
        let messages = self.all.iter().flat_map(|log| &log.request.messages).filter(|it| !it.text.is_empty());
        let labelled = messages.filter_map(|it| {
            Some((it.side, it.text.as_str(), task.find_act(it.side, &it.act.as_ref()?.to_string())?))
        });
        let reader = ActReader::learn(&blank(task, &self.all[0])?, &labelled.collect::<Vec<_>>())?;
        let all = self.label_by(task, Some(&reader))?;
        let summary = format!(
            "{all} messages in {} conversations: {given} came with acts, {} were labelled by pattern, {} are model-labelled by an LLM, and {} by the reader",
            self.all.len(),
            by_rule - given,
            by_llm - by_rule,
            all - by_llm
        );
        print_status!("{summary}");
        Ok((reader, summary))
    }

    fn count(&self) -> usize {
        self.all.iter().flat_map(|log| &log.request.messages).filter(|it| it.act.is_some()).count()
    }

    fn label_by(&mut self, task: &Arc<Task>, reader: Option<&ActReader>) -> Result<usize> {
        for log in &mut self.all {
            let mut state = blank(task, log)?;
            for (index, message) in log.request.messages.iter_mut().enumerate() {
                let reading = match reader {
                    Some(reader) => Some(reader.read(&state, index, message)?),
                    None => ActReader::by_rule(&state, index, message)?,
                };
                if let Some(reading) = &reading {
                    (message.act, message.parameters) =
                        (Some(task.act(message.side, reading.act).0.into()), reading.parameters.clone());
                }
                state.record(
                    message.side,
                    reading.map_or(task.other(message.side), |it| it.act),
                    &message.parameters,
                );
            }
        }
        Ok(self.count())
    }

    fn label_by_llm(&mut self, task: &Arc<Task>, cast: &Cast, cache: &Path) -> Result<usize> {
        let (Some(judge), before) = (&cast.roles.judge, self.count()) else { return Ok(self.count()) };
        let (journal, known) = Journal::open::<(u64, String)>(cache)?;
        let known: HashMap<u64, String> = known.into_iter().collect();
        let wanted = self.all.iter().map(|log| log.request.messages.len()).sum::<usize>() - before;
        let progress = Progress::new("labelling", 0, wanted);
        let acts = format!(
            "{:?}",
            [&task.acts, &task.replies].map(|acts| acts
                .iter()
                .map(|(name, it)| (name, &it.get_ref().description))
                .collect::<Vec<_>>())
        );
        let label = |log: &mut Log| {
            let (state, messages, mut key) =
                (blank(task, log)?, &mut log.request.messages, fingerprint(acts.bytes()));
            for index in 0..messages.len() {
                let side = messages[index].side;
                key = fingerprint(
                    key.to_le_bytes().into_iter().chain([side as u8]).chain(messages[index].text.bytes()),
                );
                if messages[index].act.is_some() {
                    continue;
                }
                let cached = known.get(&key).and_then(|name| task.find_act(side, name));
                match cached.map_or_else(
                    || Scene { state: &state, messages: &messages[..=index], seed: 0 }.label(judge),
                    Ok,
                ) {
                    Ok(act) if cached.is_some() => set_act(&mut messages[index], &state, act),
                    Ok(act) => journal
                        .append(&(key, task.act(side, act).0))
                        .map(|()| set_act(&mut messages[index], &state, act))?,
                    Err(Error::Unreadable(_)) => {}
                    Err(error) => return Err(error.into()),
                }
                progress.advance(String::new);
            }
            Ok(())
        };
        workers::map(cast.threads(), self.all.iter_mut(), label)?;
        let unread = wanted - (self.count() - before);
        if 2 * unread > wanted {
            bail!(
                "the LLM named no act for {unread} of {wanted} messages: use a stronger model, or --judge none"
            );
        }
        Ok(self.count())
    }
}
