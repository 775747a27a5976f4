//! Scores the reader on labelled messages.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use forespeak::read::Reader;
use forespeak::{Price, Reading};
use forespeak_dialogue::data::Dialogue;
use forespeak_dialogue::text::amounts::{Context, Sense, amounts};
use forespeak_dialogue::text::normalise;
use serde::Serialize;

use super::Estimate;
use crate::{corpus, labels};

/// How often the offer was read rightly.
#[derive(Clone, Debug, Serialize)]
pub struct ReadingReport {
    /// Labelled messages.
    pub messages: usize,
    /// The reader's accuracy.
    pub reader: Estimate,
    /// The accuracy of taking the last number.
    pub last_number: Estimate,
    /// The accuracy of taking the last number from 30% to 130% of the list price.
    pub last_likely_number: Estimate,
    /// The messages that the reader got wrong.
    pub misses: Vec<Miss>,
}

/// A message that was misread.
#[derive(Clone, Debug, Serialize)]
pub struct Miss {
    /// The message.
    pub text: String,
    /// Its label.
    pub expected: Option<Price>,
    /// What was read.
    pub found: Option<Price>,
    /// How sure the reader was.
    pub confidence: f32,
}

/// Reads every dialogue from its start, and compares with the labels in the file at `labels`.
pub fn score(reader: &Reader, dialogues: &[Dialogue], labels: &Path) -> Result<ReadingReport> {
    let labels = labels::read(labels, dialogues)?;
    let (mut marks, mut misses) = (Vec::new(), Vec::new());
    for (number, dialogue) in dialogues.iter().enumerate() {
        let Some(case) = dialogue.case else { continue };
        corpus::follow(dialogue, case, |turn, utterance, context| {
            let reading = corpus::read(reader, utterance, context);
            if let Some(label) = labels.get(&(number, turn)) {
                let [last, last_likely] = rule_readings(&utterance.text, context);
                marks.push((number, [reading.price, last, last_likely].map(|found| found == label.offer)));
                if reading.price != label.offer {
                    misses.push(Miss {
                        text: utterance.text.clone(),
                        expected: label.offer,
                        found: reading.price,
                        confidence: reading.confidence,
                    });
                }
            }
            reading
        });
    }
    let [reader, last_number, last_likely_number] = [0, 1, 2].map(|method| {
        Estimate::ratio(marks.iter().map(|(number, marks)| (*number, marks[method].into(), 1.0)))
    });
    Ok(ReadingReport { messages: marks.len(), reader, last_number, last_likely_number, misses })
}

fn rule_readings(text: &str, context: &Context) -> [Option<Price>; 2] {
    let (amounts, _) = amounts(&normalise(text), context);
    let written = amounts
        .iter()
        .map(|amount| amount.senses[0])
        .filter(|(sense, _)| matches!(sense, Sense::Digits | Sense::Words));
    let mut numbers = written.map(|(_, price)| price);
    [numbers.clone().next_back(), numbers.rfind(|&price| context.is_likely(price))]
}

impl fmt::Display for ReadingReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Offers read rightly in {} messages, with 95% intervals", self.messages)?;
        for (method, accuracy) in [
            ("reader", self.reader),
            ("last likely number", self.last_likely_number),
            ("last number", self.last_number),
        ] {
            writeln!(out, "{method:<20}{:.3} ({:.3} to {:.3})", accuracy.value, accuracy.low, accuracy.high)?;
        }
        writeln!(
            out,
            "The reader missed {}, and doubted {} of those.",
            self.misses.len(),
            self.misses.iter().filter(|miss| miss.confidence < Reading::SURE).count()
        )
    }
}
