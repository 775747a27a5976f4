//! Which of a context's facts and tastes bear on the turn. A model is shown these, and is scored on them.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::Context;
use crate::Side;
use crate::text::words::{Keyword, Run, is_function_word, words};

/// TPNet's share of a phrase's words that counts as saying it.
const ENOUGH: f32 = 0.55;
/// The most facts, and the most likes or rejects, that a model is shown.
const SHOWN_FACTS: usize = 5;
const SHOWN_TASTES: usize = 3;
/// The most words, and characters, of each.
const SHOWN_WORDS: usize = 36;
const SHOWN_LENGTH: usize = 240;
const SEARCHED_WORDS: usize = 200;
const STEM_LETTERS: usize = 6;
const NAME_KEYS: [&str; 2] = ["name", "姓名"];

/// A text in which phrases are looked for.
pub struct Text {
    /// Its words; in Chinese, its characters.
    pub words: Vec<String>,
    run: Run,
    stems: HashSet<String>,
}

/// A name or a statement to look for.
pub struct Phrase {
    run: Run,
    content: Vec<String>,
}

/// People restate a fact in other forms of its words.
fn stem(word: &str) -> &str {
    if word.len() <= 3 || !word.bytes().all(|it| it.is_ascii_lowercase()) {
        return word;
    }
    let singular = word.trim_end_matches(['e', 's']);
    &word[..singular.len().clamp(3, STEM_LETTERS)]
}

impl Phrase {
    /// Looks for `text`, whatever its case or punctuation.
    pub fn new(text: &str) -> Self {
        let mut content = words(text);
        let run = Run::new(&content);
        content.retain(|word| !is_function_word(word));
        Self { run, content }
    }

    /// Whether the two have the same words.
    pub fn is(&self, other: &Self) -> bool {
        self.run.as_str() == other.run.as_str()
    }
}

impl Text {
    /// Reads `text`.
    pub fn new(text: &str) -> Self {
        Self::of(words(text))
    }

    /// The last words of some texts. Every fact is looked for in such a one, so it is kept short.
    fn tail(texts: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let mut all: Vec<String> = texts.flat_map(|it| words(it.as_ref())).collect();
        Self::of(all.split_off(all.len().saturating_sub(SEARCHED_WORDS)))
    }

    fn of(words: Vec<String>) -> Self {
        Self { run: Run::new(&words), stems: words.iter().map(|it| stem(it).into()).collect(), words }
    }

    /// Whether it has `phrase` word for word.
    pub fn names(&self, phrase: &Phrase) -> bool {
        self.count(phrase) == phrase.content.len() && self.run.contains(&phrase.run)
    }

    /// Whether it names `phrase`, or has most of its content words.
    pub fn states(&self, phrase: &Phrase) -> bool {
        match phrase.content.len() {
            // "Like That" is a title, but "the" states nothing.
            0 => phrase.run.as_str().trim().contains(' ') && self.names(phrase),
            content => self.count(phrase) as f32 >= ENOUGH * content as f32,
        }
    }

    fn count(&self, phrase: &Phrase) -> usize {
        phrase.content.iter().filter(|word| self.stems.contains(stem(word))).count()
    }
}

pub(super) struct Fact<'a> {
    pub(super) triple: &'a [String; 3],
    /// What it says of the topic: its object, or its subject where the topic is the object.
    pub(super) news: Phrase,
    /// Zero if it has no bearing on the turn.
    pub(super) relevance: usize,
}

/// Their name, or something that they like.
pub(super) struct Trait<'a> {
    pub(super) text: &'a str,
    pub(super) phrase: Phrase,
    /// Whether the conversation has it in view, so that naming it drops no name.
    pub(super) is_in_view: bool,
    /// Whether to say it now: the name on our first turn, and a like that a fact brings up.
    pub(super) is_due: bool,
}

/// See the [module](self).
pub struct Focus<'a> {
    pub(super) context: &'a Context,
    pub(super) topic: Option<Phrase>,
    /// The target, on a turn that is not about it.
    pub(super) withheld: Option<Phrase>,
    /// Each message of the history, and then all of it.
    pub(super) messages: Vec<Text>,
    pub(super) said: Text,
    /// What they have said since we last spoke.
    pub(super) latest: Text,
    pub(super) is_asked: bool,
    /// The most relevant first. The order that they were given in would tell which comes next.
    pub(super) facts: Vec<Fact<'a>>,
    pub(super) name: Option<Trait<'a>>,
    pub(super) likes: Vec<Trait<'a>>,
}

impl Context {
    /// What bears on the turn.
    pub fn focus(&self) -> Focus<'_> {
        let our_last = self.history.iter().rposition(|it| it.side == Side::Us);
        let latest = || self.history[our_last.map_or(0, |at| at + 1)..].iter().map(|it| &it.text);
        let messages: Vec<Text> = self.history.iter().map(|it| Text::new(&it.text)).collect();
        let topic = self.subgoal.topic.as_deref().map(Phrase::new);
        let mut focus = Focus {
            context: self,
            withheld: self
                .target
                .as_deref()
                .map(Phrase::new)
                .filter(|it| !topic.iter().any(|topic| topic.is(it))),
            topic,
            said: Text::of(messages.iter().flat_map(|it| it.words.clone()).collect()),
            messages,
            is_asked: latest().any(|it| it.contains(['?', '？'])),
            latest: Text::tail(latest()),
            facts: Vec::new(),
            name: None,
            likes: Vec::new(),
        };
        focus.facts = focus.rank_facts();
        let shown = focus.shown_facts().flat_map(|it| it.triple).map(String::as_str);
        let in_view = Text::new(&shown.chain(self.subgoal.topic.as_deref()).collect::<Vec<_>>().join("\n"));
        let a_trait = |text, is_name: bool| {
            let phrase = Phrase::new(text);
            let is_new = !focus.said.names(&phrase);
            let is_in_view = (is_name && is_new) || in_view.names(&phrase) || focus.latest.names(&phrase);
            let is_due =
                if is_name { our_last.is_none() } else { is_in_view && is_new && !focus.is_topic(&phrase) };
            Trait { text, phrase, is_in_view: is_in_view || is_due, is_due }
        };
        let name =
            self.profile.others.iter().find(|(key, _)| NAME_KEYS.contains(&key.to_lowercase().as_str()));
        let name = name.and_then(|(_, names)| names.first()).map(|it| a_trait(it, true));
        let likes = self.profile.likes.iter().map(|it| a_trait(it, false)).collect();
        Focus { name, likes, ..focus }
    }
}

impl<'a> Focus<'a> {
    fn rank_facts(&self) -> Vec<Fact<'a>> {
        let about_them = Text::tail(self.context.profile.others.values().flatten());
        let ours = || self.messages.iter().zip(&self.context.history).filter(|(_, it)| it.side == Side::Us);
        let fact = |triple: &'a [String; 3]| {
            let [subject, relation, object] = triple.each_ref().map(|it| Phrase::new(it));
            let is_withheld = self.withheld.iter().any(|it| it.is(&subject) || it.is(&object));
            let is_on_topic = self.is_topic(&subject) || self.is_topic(&object);
            let is_near = self.latest.names(&subject) || about_them.names(&subject);
            let is_open = self.topic.is_none() && self.is_asked;
            let is_wanted = (is_on_topic || is_near || is_open)
                && self.is_asked
                && relation.content.iter().any(|word| Keyword::new(word).after(&self.latest.words).is_some());
            let news = if self.is_topic(&object) { subject } else { object };
            let relevance = 4 * usize::from(is_wanted) + 2 * usize::from(is_on_topic) + usize::from(is_near);
            let relevance = 2 * relevance + usize::from(is_open);
            let is_spent =
                relevance > 0 && !is_wanted && (is_withheld || ours().any(|(it, _)| it.states(&news)));
            Fact {
                triple,
                news,
                relevance: if is_spent { usize::from(is_on_topic && self.is_asked) } else { relevance },
            }
        };
        let mut facts: Vec<Fact> =
            self.context.knowledge.iter().filter(|it| !it[2].trim().is_empty()).map(fact).collect();
        facts.sort_by_key(|it| (Reverse(it.relevance), it.triple));
        facts.dedup_by_key(|it| it.triple);
        facts
    }

    pub(super) fn shown_facts(&self) -> impl Iterator<Item = &Fact<'a>> {
        self.facts.iter().take(SHOWN_FACTS).filter(|it| it.relevance > 0)
    }

    /// The facts that bear on the turn, a line each.
    pub fn fact_lines(&self) -> Vec<String> {
        let line = |fact: &Fact| {
            let [subject, relation, object] = fact.triple.each_ref().map(|it| shown(it));
            let is_of_topic = self.is_topic(&Phrase::new(&subject));
            if is_of_topic {
                format!("{relation}: {object}")
            } else {
                format!("{subject}, {relation}: {object}")
            }
        };
        self.shown_facts().map(line).collect()
    }

    /// What a model is told of the facts and the user, a line each. Tuned models depend on this layout.
    pub fn notes(&self) -> Vec<String> {
        let listed = |lead: &str, texts: Vec<&str>| {
            let texts: Vec<String> = texts.into_iter().take(SHOWN_TASTES).map(shown).collect();
            (!texts.is_empty()).then(|| format!("{lead} {}", texts.join(", ")))
        };
        let due = |traits: &[Trait<'a>]| traits.iter().filter(|it| it.is_due).map(|it| it.text).collect();
        let rejects = self.context.profile.rejects.iter().filter(|_| self.is_topic_new());
        let mut rejects: Vec<&str> = rejects.map(String::as_str).collect();
        // The short ones are whole kinds of thing, and so the likeliest to come up.
        rejects.sort_by_key(|it| it.len());
        let user = [
            listed("name", due(self.name.as_slice())),
            listed("likes", due(&self.likes)),
            listed("avoid", rejects),
        ];
        let user: Vec<String> = user.into_iter().flatten().collect();
        let user = (!user.is_empty()).then(|| format!("User: {}", user.join("; ")));
        user.into_iter().chain(self.fact_lines().iter().map(|it| format!("- {it}"))).collect()
    }

    pub(super) fn is_topic(&self, phrase: &Phrase) -> bool {
        self.topic.iter().any(|it| it.is(phrase))
    }

    /// Whether the subgoal has a topic that has yet to come up.
    pub(super) fn is_topic_new(&self) -> bool {
        self.topic.iter().any(|it| !self.said.names(it))
    }
}

/// `text` on one line, and short.
fn shown(text: &str) -> String {
    text.split_whitespace()
        .take(SHOWN_WORDS)
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(SHOWN_LENGTH)
        .collect()
}
