//! Journeys and paths as tokens and tensors. Stored planners depend on this layout.
//!
//! A subgoal is two tokens: its act's, and that of its topic's place.

use burn::tensor::{Device, Int, Tensor};
use forespeak_dialogue::consistency::Subgoal;
use forespeak_dialogue::fingerprint;
use forespeak_dialogue::talk::journey::{Journey, LONGEST_PATH, Link, TOPIC_TRAITS, TOPICS};
use forespeak_nn::denoiser::DenoiserConfig;
use forespeak_nn::tensor;
use forespeak_nn::tpnet::{Known, TpNetConfig};
use forespeak_nn::transformer::TransformerConfig;

/// Padding, and an act or a topic that is not known.
pub const BLANK: i32 = 0;
/// Ends TPNet's path, and marks the denoiser's open positions.
pub const MARK: i32 = 1;
/// The tokens of our past subgoals that are kept.
pub const PAST: usize = 12;
const FIRST_ACT: usize = 2;
const HEARD: usize = 28;
const FACTS: usize = 12;
const TASTES: usize = 8;
const WORDS: usize = 1024;
/// The denoiser sees words as a bag of this size.
const BAG: usize = 256;
const CONTEXT: usize = TOPICS * TOPIC_TRAITS + BAG;

/// The acts that a planner knows.
#[derive(Clone, Copy)]
pub struct Encoding<'a>(pub &'a [String]);

fn hashed(kind: u8, word: &str) -> i32 {
    (1 + fingerprint(word.bytes().chain([kind])) % (WORDS as u64 - 1)) as i32
}

/// The last words, latest first.
fn heard(journey: &Journey) -> impl Iterator<Item = i32> {
    journey.heard.iter().rev().take(HEARD).map(|(side, word)| hashed(*side as u8, word))
}

fn tastes(journey: &Journey) -> impl Iterator<Item = i32> {
    journey.tastes.iter().take(TASTES).map(|(is_liked, word)| hashed(2 + u8::from(*is_liked), word))
}

fn traits(journey: &Journey) -> impl Iterator<Item = f32> {
    journey.topics.iter().flat_map(|(_, it)| *it).chain(std::iter::repeat(0.0)).take(TOPICS * TOPIC_TRAITS)
}

/// A row of `length` tokens for each item, cut or padded.
pub fn rows<T, I: IntoIterator<Item = i32>>(
    items: &[T],
    length: usize,
    row: impl Fn(&T) -> I,
    device: &Device,
) -> Tensor<2, Int> {
    let padded = |it| row(it).into_iter().chain(std::iter::repeat(BLANK)).take(length);
    tensor(items.iter().flat_map(padded), [items.len(), length], device)
}

impl Encoding<'_> {
    /// The token of the first topic.
    pub fn first_topic(self) -> usize {
        FIRST_ACT + self.0.len()
    }

    /// The number of tokens.
    pub fn tokens(self) -> usize {
        self.first_topic() + TOPICS
    }

    /// The act of a token, if it is one's.
    pub fn act(&self, token: usize) -> Option<&String> {
        self.0.get(token.checked_sub(FIRST_ACT)?)
    }

    /// The tokens of a subgoal.
    pub fn pair(self, journey: &Journey, subgoal: &Subgoal) -> [i32; 2] {
        let act = self.0.iter().position(|it| *it == subgoal.act).map(|it| FIRST_ACT + it);
        [act, journey.place_of(&subgoal.topic).map(|it| self.first_topic() + it)]
            .map(|it| it.map_or(BLANK, |it| it as i32))
    }

    /// Our last subgoals, padded in front to [`PAST`] tokens.
    pub fn past(self, journey: &Journey) -> Vec<i32> {
        let recent = &journey.past[journey.past.len().saturating_sub(PAST / 2)..];
        std::iter::repeat_n(BLANK, PAST - 2 * recent.len())
            .chain(recent.iter().flat_map(|it| self.pair(journey, it)))
            .collect()
    }

    /// TPNet's shape.
    pub fn tpnet(self, transformer: TransformerConfig) -> TpNetConfig {
        TpNetConfig {
            plain_tokens: self.first_topic(),
            topic_traits: TOPIC_TRAITS,
            words: WORDS,
            window: 1 + PAST + HEARD,
            transformer,
        }
    }

    /// TPNet's input. Each list starts with a mark, so that none is empty.
    pub fn known(self, journeys: &[&Journey], device: &Device) -> Known {
        let topic = |place: usize| (self.first_topic() + place) as i32;
        let of_facts = |part: &dyn Fn(&Link) -> i32| {
            rows(journeys, 1 + FACTS, |it| [MARK].into_iter().chain(it.facts.iter().map(part)), device)
        };
        Known {
            topics: tensor(
                journeys.iter().flat_map(|it| traits(it)),
                [journeys.len(), TOPICS, TOPIC_TRAITS],
                device,
            ),
            history: [
                rows(journeys, 1 + PAST + HEARD, |it| [BLANK; 1 + PAST].into_iter().chain(heard(it)), device),
                rows(journeys, 1 + PAST + HEARD, |it| [MARK].into_iter().chain(self.past(it)), device),
            ],
            knowledge: [
                of_facts(&|it| hashed(4, &it.1)),
                of_facts(&|it| topic(it.0[0])),
                of_facts(&|it| topic(it.0[1])),
            ],
            profile: rows(journeys, 1 + TASTES, |it| [MARK].into_iter().chain(tastes(it)), device),
        }
    }

    /// The denoiser's shape. Its canvas is the past, then the path, which repeats its target to the end.
    pub fn denoiser(self, transformer: TransformerConfig) -> DenoiserConfig {
        DenoiserConfig {
            vocab: self.tokens(),
            token_traits: 1,
            window: PAST + 2 * LONGEST_PATH,
            context: CONTEXT,
            transformer,
        }
    }

    /// The denoiser's token traits and context.
    pub fn conditions(self, journeys: &[&Journey], device: &Device) -> (Tensor<2>, Tensor<2>) {
        let context = |journey: &&Journey| {
            let mut bag = [0.0; BAG];
            heard(journey).chain(tastes(journey)).for_each(|word| bag[word as usize % BAG] = 0.5);
            traits(journey).chain(bag).collect::<Vec<f32>>()
        };
        let is_topic = (0..self.tokens()).map(|it| f32::from(it >= self.first_topic()));
        (
            tensor(is_topic, [self.tokens(), 1], device),
            tensor(journeys.iter().flat_map(context), [journeys.len(), CONTEXT], device),
        )
    }
}
