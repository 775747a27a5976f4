//! The four scores of Section 4.3, each with a guard against the reply that would game it.

use std::collections::{BTreeMap, HashSet};

use super::Dimensions;
use super::focus::{Focus, Phrase, Text};
use crate::text::fidelity::figures;
use crate::text::normalise;
use crate::text::words::is_function_word;

/// What each name or like costs when nothing in the conversation calls for it.
const NAME_DROP: f32 = 0.5;
/// A run of this many words, or twice as many Chinese characters, counts as copied.
const COPIED_RUN: usize = 3;
/// The most characters of a reply that are scored.
const LONGEST_REPLY: usize = 10_000;

impl Focus<'_> {
    /// The scores of `reply`; all 0 if it has no words. With a `reference`, knowledge is scored against
    /// the facts that it states, and without one against those that bear on the turn.
    pub fn scores(&self, reply: &str, reference: Option<&str>) -> Dimensions {
        let reply: String = reply.chars().take(LONGEST_REPLY).collect();
        let text = Text::new(&reply);
        if text.words.is_empty() {
            return Dimensions::default();
        }
        Dimensions {
            profile: self.profile(&text),
            history: self.cosine(&text) * (1.0 - self.copied(&text)),
            knowledge: self.knowledge(&text, self.invented(&reply), reference.map(Text::new)),
            subgoal: self.subgoal(&text),
        }
    }

    /// Importances from 1 to 5, by how far a person's `reply` draws on each dimension.
    pub fn importances(&self, reply: &str) -> Dimensions {
        let text = Text::new(reply);
        let uses = [
            f32::from(self.profile(&text) > 0.0),
            (2.0 * self.cosine(&text)).min(1.0),
            f32::from(!self.stated(&text).is_empty()),
            f32::from(self.topic.iter().any(|it| text.names(it))),
        ];
        uses.map(|it| 1.0 + 4.0 * it).into()
    }

    /// Equation 8, over the traits that are due. One rejected thing costs the whole penalty.
    fn profile(&self, reply: &Text) -> f32 {
        let traits = || self.name.iter().chain(&self.likes);
        let named = || traits().filter(|it| reply.names(&it.phrase));
        let due = traits().filter(|it| it.is_due).count().max(1);
        let used = named().filter(|it| it.is_due).count() as f32 / due as f32;
        let dropped = named().filter(|it| !it.is_in_view).count() as f32;
        let is_raised = |it: &Phrase| self.latest.names(it) || self.is_topic(it);
        let mut rejects = self.context.profile.rejects.iter().map(|it| Phrase::new(it));
        let offends = rejects.any(|it| reply.names(&it) && !is_raised(&it));
        (used - NAME_DROP * dropped - f32::from(offends)).max(-1.0)
    }

    /// Equation 9, over content words. The documents of the IDF are the messages of the history.
    fn cosine(&self, reply: &Text) -> f32 {
        let documents: Vec<HashSet<&String>> =
            self.messages.iter().map(|it| it.words.iter().collect()).collect();
        let vector = |text: &Text| {
            let mut counts = BTreeMap::<String, f32>::new();
            for word in text.words.iter().filter(|word| !is_function_word(word)) {
                *counts.entry(word.clone()).or_default() += 1.0;
            }
            for (word, count) in &mut counts {
                let holders = documents.iter().filter(|it| it.contains(word)).count();
                *count *= ((1 + documents.len()) as f32 / (1 + holders) as f32).ln() + 1.0;
            }
            counts
        };
        let (reply, history) = (vector(reply), vector(&self.said));
        let length = |vector: &BTreeMap<String, f32>| vector.values().map(|it| it * it).sum::<f32>().sqrt();
        let shared =
            reply.iter().filter_map(|(word, it)| Some(it * history.get(word)?)).fold(0.0, |a, b| a + b);
        (shared / (length(&reply) * length(&history)).max(f32::MIN_POSITIVE)).min(1.0)
    }

    /// The share of the reply's runs of words that the history, or the reply itself, has already.
    fn copied(&self, reply: &Text) -> f32 {
        let is_han = |word: &&String| word.starts_with(|it| ('\u{4e00}'..='\u{9fff}').contains(&it));
        let is_chinese = 2 * reply.words.iter().filter(is_han).count() > reply.words.len();
        let run = (COPIED_RUN << usize::from(is_chinese)).min(reply.words.len());
        let mut seen: HashSet<&[String]> = self.said.words.windows(run).collect();
        reply.words.windows(run).filter(|it| !seen.insert(it)).count() as f32
            / reply.words.windows(run).len() as f32
    }

    /// The places of the facts that `text` states. Those that say the same count once.
    fn stated(&self, text: &Text) -> Vec<usize> {
        let mut stated: Vec<usize> = Vec::new();
        for (place, fact) in self.facts.iter().enumerate() {
            if text.states(&fact.news)
                && !stated.iter().take(100).any(|&it| self.facts[it].news.is(&fact.news))
            {
                stated.push(place);
            }
        }
        stated
    }

    /// How many of the reply's numbers are nowhere in its context.
    fn invented(&self, reply: &str) -> usize {
        let mut unknown = figures(&normalise(reply));
        let context = self.context;
        let sources = context.knowledge.iter().flatten().chain(context.history.iter().map(|it| &it.text));
        for source in sources.chain(&context.subgoal.topic).chain(context.profile.others.values().flatten()) {
            if unknown.is_empty() {
                break;
            }
            let known = figures(&normalise(source));
            unknown.retain(|it| !known.contains(it));
        }
        unknown.len()
    }

    /// Algorithm 1's F1. With no reference, one of the most relevant facts is what is called for.
    fn knowledge(&self, reply: &Text, invented: usize, reference: Option<Text>) -> f32 {
        let Some(best) = self.facts.first() else { return 0.0 };
        let stated = self.stated(reply);
        let (hits, wanted) = match reference.map(|it| self.stated(&it)) {
            Some(gold) => (stated.iter().filter(|it| gold.contains(it)).count(), gold.len()),
            None if best.relevance == 0 => (0, 0),
            None => (usize::from(stated.iter().any(|&it| self.facts[it].relevance == best.relevance)), 1),
        };
        match stated.len() + invented + wanted {
            0 => 1.0,
            all => 2.0 * hits as f32 / all as f32,
        }
    }

    /// Equation 10. A topic that has come up need not be named again, and the target has to wait its turn.
    fn subgoal(&self, reply: &Text) -> f32 {
        let is_early = self.withheld.iter().any(|it| reply.names(it) && !self.said.names(it));
        f32::from(!is_early && (!self.is_topic_new() || self.topic.iter().any(|it| reply.names(it))))
    }
}
