//! Reads the messages of a task file's conversation: by label, by the file's phrases and patterns, and
//! last by a classifier.

use forespeak_dialogue::request::{Message, RequestError};
use forespeak_dialogue::task::{History, State, Task, TaskError};
use forespeak_dialogue::text::words::words;
use forespeak_dialogue::{Parameters, Side, fingerprint, random};

use super::{Example, Features, Scorer};

/// A guess that is less likely than this is read as `other`.
const SURE: f32 = 0.6;
/// The words of a message that are looked at.
const MOST_WORDS: usize = 200;
const LEARNING_RATE: f32 = 0.3;
/// Small sets of examples are gone over until about this many steps have been taken.
const STEPS: usize = 3000;

/// See the [module](self).
#[derive(Clone)]
pub struct ActReader {
    /// The classifier.
    pub scorer: Scorer,
}

/// A message's act by its place, its parameters, and how sure that is.
pub struct ActReading {
    /// The act's place.
    pub act: usize,
    /// The parameters.
    pub parameters: Parameters,
    /// From 0 to 1.
    pub confidence: f32,
}

/// Each act's features: the message's words and pairs of words, keyed by the act's name.
fn candidates(task: &Task, side: Side, text: &str) -> Vec<Features> {
    let mut said = words(text);
    said.truncate(MOST_WORDS);
    let grams: Vec<u64> =
        said.chunks(1).chain(said.windows(2)).map(|gram| fingerprint(gram.join(" ").bytes())).collect();
    let features = |name: &String| {
        let key = fingerprint(name.bytes().chain([side as u8]));
        grams
            .iter()
            .map(|gram| (fingerprint((gram ^ key).to_le_bytes()) % ActReader::SIZE as u64) as u32)
            .collect()
    };
    task.acts_of(side).keys().map(features).collect()
}

impl ActReader {
    /// The number of weights.
    pub const SIZE: usize = 1 << 16;

    /// Learns from the task's own phrases and examples, and from `labelled` messages with their acts.
    pub fn learn(blank: &State, labelled: &[(Side, &str, usize)]) -> Result<Self, TaskError> {
        let task = blank.task();
        let example = |side, text: &str, act| {
            let candidates = candidates(task, side, text);
            Example { is_right: (0..candidates.len()).map(|it| it == act).collect(), candidates, weight: 1.0 }
        };
        let mut examples: Vec<Example> =
            labelled.iter().map(|&(side, text, act)| example(side, text, act)).collect();
        let ours = task.actions().iter().enumerate().map(|(place, action)| (Side::Us, place, action.act));
        for (side, place, act) in ours.chain((0..task.replies.len()).map(|act| (Side::Them, act, act))) {
            let texts = [blank.phrases(side, place)?, task.act(side, act).1.examples.clone()].concat();
            examples.extend(texts.iter().map(|text| example(side, text, act)));
        }
        let epochs = (STEPS / examples.len().max(1)).clamp(4, 30);
        Ok(Self {
            scorer: Scorer::fit(Self::SIZE, examples, epochs, LEARNING_RATE, &mut random(&[]), |_| ()),
        })
    }

    /// The message at `index` by its label or the task's own phrases and patterns, if those tell.
    pub fn by_rule(
        state: &State,
        index: usize,
        message: &Message,
    ) -> Result<Option<ActReading>, RequestError> {
        let (task, Message { side, text, .. }) = (state.task(), message);
        let (act, mut parameters) = match task.label(index, message)? {
            Some(labelled) => labelled,
            None => match (state.recognise(*side, text)?, side) {
                (Some(place), Side::Us) => {
                    (task.actions()[place].act, task.actions()[place].parameters.clone())
                }
                (Some(act), Side::Them) => (act, Parameters::new()),
                (None, _) => match state.detect(*side, text)? {
                    Some(act) => (act, Parameters::new()),
                    None => return Ok(None),
                },
            },
        };
        if *side == Side::Us && parameters.len() < task.act(Side::Us, act).1.parameters.len() {
            parameters = state.parameters_in(act, text).into_iter().chain(parameters).collect();
        }
        Ok(Some(ActReading { act, parameters, confidence: 1.0 }))
    }

    /// Reads the message at `index`.
    pub fn read(&self, state: &State, index: usize, message: &Message) -> Result<ActReading, RequestError> {
        if let Some(reading) = Self::by_rule(state, index, message)? {
            return Ok(reading);
        }
        let (task, Message { side, text, .. }) = (state.task(), message);
        let chances = self.scorer.probabilities(&candidates(task, *side, text));
        let (best, &chance) =
            chances.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).expect("there is an act");
        let act = if chance >= SURE && task.act(*side, best).1.guess { best } else { task.other(*side) };
        let parameters = if *side == Side::Us { state.parameters_in(act, text) } else { Parameters::new() };
        Ok(ActReading { act, parameters, confidence: chances[act] })
    }

    /// Reads a conversation. Gives how their last message was read too.
    pub fn follow(
        &self,
        blank: State,
        messages: &[Message],
    ) -> Result<(History, Option<ActReading>), RequestError> {
        let (mut history, mut heard) = (History::from(blank), None);
        for (index, message) in messages.iter().enumerate() {
            let reading = self.read(&history.state, index, message)?;
            history.record(message.side, reading.act, &reading.parameters);
            heard = if message.side == Side::Them { Some(reading) } else { heard };
        }
        Ok((history, heard))
    }
}
