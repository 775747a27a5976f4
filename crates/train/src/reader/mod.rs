//! Trains the reader, from labelled messages, from messages whose label is plain to see, and from
//! templates of what the dialogues lack.

mod from_dialogues;
mod from_templates;

use std::collections::BTreeMap;

use anyhow::Result;
use forespeak::read::features::{ACTS, Parsed};
use forespeak::read::{Example, Scorer, Vocabulary};
use forespeak_dialogue::data::Dialogue;
use forespeak_dialogue::text::amounts::Context;
use forespeak_dialogue::text::normalise;
use forespeak_dialogue::{Act, Price, Random};

use crate::labels;
use crate::progress::Progress;
use crate::recipe::ReaderRecipe;
use from_templates::Templates;

const LEARNING_RATE: f32 = 0.03;
/// A word has its own token if it occurs this often.
const COMMON: usize = 3;

/// None if no amount in the message can mean `offer`.
fn offer_example(parsed: &Parsed, context: &Context, offer: Option<Price>, weight: f32) -> Option<Example> {
    let candidates = parsed.offer_candidates(context).into_iter();
    let (is_right, candidates): (Vec<_>, Vec<_>) =
        candidates.map(|(it, features)| (it.map(|it| it.2) == offer, features)).unzip();
    (candidates.len() > 1 && is_right.contains(&true)).then_some(Example { candidates, is_right, weight })
}

/// The message has one of `acts`.
fn act_example(parsed: &Parsed, context: &Context, acts: &[Act], weight: f32) -> Option<Example> {
    let is_right = ACTS.map(|act| acts.contains(&act)).to_vec();
    is_right.contains(&true).then(|| Example { candidates: parsed.act_candidates(context), is_right, weight })
}

/// The tokenizer's JSON and the weights. `dialogues` starts with the file that the labels are for.
pub(crate) fn train(
    recipe: &ReaderRecipe,
    dialogues: &[Dialogue],
    random: &mut Random,
) -> Result<(String, Scorer)> {
    let labels = labels::read(&recipe.labels, dialogues)?;
    let invented = Templates::open(&recipe.examples)?.messages(random);
    let texts = dialogues.iter().flat_map(|it| &it.utterances).map(|it| it.text.as_str());
    let tokenizer = Vocabulary::json(common_words(texts.chain(invented.iter().map(|it| it.text.as_str()))));
    let vocabulary = Vocabulary::from_json(tokenizer.as_bytes())?;

    let mut examples = from_dialogues::examples(dialogues, &labels, &vocabulary);
    examples.extend(invented.iter().flat_map(|message| message.examples(&vocabulary)));
    let progress = Progress::new("reader", 0, recipe.epochs);
    let report = |loss| progress.advance(|| format!("loss {loss:.4}"));
    Ok((tokenizer, Scorer::fit(Scorer::SIZE, examples, recipe.epochs, LEARNING_RATE, random, report)))
}

fn common_words<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for text in texts {
        let text = normalise(text).replace('\'', "");
        for word in text.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|word| !word.is_empty()) {
            *counts.entry(word.into()).or_default() += 1;
        }
    }
    counts.into_iter().filter(|&(_, count)| count >= COMMON).map(|(word, _)| word).collect()
}
