//! What the clients of one run share: a budget of calls, and a recording.

use std::collections::{HashMap, hash_map};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::journal::Journal;

/// The newest recording format that this release reads, and the one that it writes.
const FORMAT: u32 = 1;

/// What is done with a recording.
#[derive(Clone, Debug)]
pub enum Tape {
    /// Answers that it has are reused, and new ones are added.
    Record(PathBuf),
    /// Every answer comes from it, and no server is called.
    Replay(PathBuf),
}

#[derive(Serialize, Deserialize)]
struct Entry {
    format: u32,
    request: Value,
    replies: Vec<String>,
}

/// See the [module](self).
pub struct Session {
    pub(crate) timeout: Duration,
    budget: Option<usize>,
    calls: AtomicUsize,
    tape: Option<Tape>,
    journal: Option<Journal>,
    known: Mutex<HashMap<[u8; 32], Vec<String>>>,
}

fn key(request: &Value) -> [u8; 32] {
    Sha256::digest(request.to_string()).into()
}

impl Session {
    /// `timeout` is for each try, and `budget` counts tries too.
    pub fn new(timeout: Duration, budget: Option<usize>, tape: Option<Tape>) -> Result<Self, Error> {
        let opened: std::io::Result<(_, Vec<Entry>)> = match &tape {
            Some(Tape::Record(path)) => {
                Journal::open(path).map(|(journal, entries)| (Some(journal), entries))
            }
            Some(Tape::Replay(path)) => Journal::read(path).map(|entries| (None, entries)),
            None => Ok((None, Vec::new())),
        };
        let (journal, entries) = opened.map_err(|error| Error::Setting(error.to_string()))?;
        if let Some(Entry { format, .. }) = entries.iter().find(|it| it.format > FORMAT) {
            return Err(Error::Setting(format!(
                "the recording has format {format}, and this release reads up to {FORMAT}"
            )));
        }
        let known = Mutex::new(
            entries
                .into_iter()
                .filter(|it| !it.replies.is_empty())
                .map(|it| (key(&it.request), it.replies))
                .collect(),
        );
        Ok(Self { timeout, budget, calls: AtomicUsize::new(0), tape, journal, known })
    }

    /// The calls made so far.
    pub fn calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }

    pub(crate) fn spend(&self) -> Result<(), Error> {
        let most = self.budget.unwrap_or(usize::MAX);
        let spent = self
            .calls
            .try_update(Ordering::Relaxed, Ordering::Relaxed, |calls| (calls < most).then_some(calls + 1));
        spent.map(drop).map_err(|_| Error::Budget(most))
    }

    /// The recorded replies to `request`, or else those of `call`.
    pub(crate) fn replies(
        &self,
        request: Value,
        call: impl FnOnce() -> Result<Vec<String>, Error>,
    ) -> Result<Vec<String>, Error> {
        let (key, known) =
            (key(&request), || self.known.lock().expect("nothing panics while it holds the lock"));
        let recorded = known().get(&key).cloned();
        let replies = match (recorded, &self.tape) {
            (Some(replies), _) => return Ok(replies),
            (None, Some(Tape::Replay(path))) => {
                return Err(Error::Setting(format!(
                    "{} has no answer to this request; go on with --record",
                    path.display()
                )));
            }
            (None, _) => call()?,
        };
        let Some(journal) = &self.journal else { return Ok(replies) };
        // Of two threads that asked alike, the first answer stands, or a replay would differ.
        match known().entry(key) {
            hash_map::Entry::Occupied(first) => Ok(first.get().clone()),
            hash_map::Entry::Vacant(slot) => {
                let entry = Entry { format: FORMAT, request, replies };
                journal.append(&entry).map_err(|error| Error::Setting(error.to_string()))?;
                Ok(slot.insert(entry.replies).clone())
            }
        }
    }
}
