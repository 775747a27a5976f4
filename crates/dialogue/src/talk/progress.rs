//! How far a talk has come, read from its messages.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use serde_json::json;

use super::goal::LONGEST_TOPIC;
use super::{Aim, Goal, recommend};
use crate::request::{Message, RequestError};
use crate::task::{self, History, Outcome, State, Task};
use crate::text::questions::{MOST_QUESTIONS, Question, questions};
use crate::text::words::{Keyword, Run, is_function_word, said_in_order, spoken, words};
use crate::text::{normalise, reaction};
use crate::{Act, ActName, Side};

/// The most topics that are found for a goal that gives none.
const MOST_FOUND: usize = 6;
/// The most words in a remark that does not reopen a conversation.
const AFTERTHOUGHT: usize = 3;

/// See the [module](self).
#[derive(Clone, Debug)]
pub struct Progress {
    /// Whether it has ended.
    pub outcome: Outcome,
    /// What their last message did.
    pub heard: Option<ActName>,
    /// The conversation as its task file sees it.
    pub history: History,
    /// What they have asked since we last spoke.
    pub questions: Vec<Question>,
    /// The keywords or topics that are still to come up.
    pub remaining: Vec<String>,
    /// Whether the caller gave those, so that all must come up, and in order.
    pub is_prescribed: bool,
    /// In a recommendation, the act of each of our messages.
    pub our_acts: Vec<String>,
    /// How often we have proposed the item.
    pub proposals: usize,
    /// Whether they have just turned it down.
    pub was_refused: bool,
    /// Whether they have ended the conversation.
    pub has_left: bool,
}

impl Progress {
    /// Our messages so far.
    pub fn our_turns(&self) -> usize {
        self.history.state.turn()
    }

    /// Reads a conversation.
    pub fn new(task: &Arc<Task>, goal: &Goal, messages: &[Message]) -> Result<Self, RequestError> {
        let said: Vec<Vec<String>> = messages.iter().map(|message| spoken(&message.text)).collect();
        let (topics, is_prescribed) = topics(&goal.aim);
        let keywords: Vec<Keyword> = topics.iter().map(|topic| Keyword::new(topic)).collect();
        let remaining: Vec<String> = if is_prescribed {
            topics[said.iter().fold(0, |done, words| done + said_in_order(&keywords[done..], words))..]
                .to_vec()
        } else {
            let is_new = |keyword: &Keyword| said.iter().all(|words| keyword.after(words).is_none());
            topics
                .iter()
                .zip(&keywords)
                .filter(|(_, keyword)| is_new(keyword))
                .map(|(topic, _)| topic.clone())
                .collect()
        };
        let unanswered =
            &messages[messages.iter().rposition(|it| it.side == Side::Us).map_or(0, |at| at + 1)..];
        let asked =
            unanswered.iter().rev().flat_map(|message| questions(&normalise(&message.text), |_| false));
        // A last "thanks" does not undo their leaving.
        let theirs = messages.iter().zip(&said).rev().filter(|(message, _)| message.side == Side::Them);
        let mut acts = theirs.map(|(message, said)| (act_of(message, None), said.len())).peekable();
        let heard = acts.peek().map(|&(act, _)| act.into());
        let has_left = acts
            .find(|&(act, words)| act != Act::Inform || words > AFTERTHOUGHT)
            .is_some_and(|(act, _)| act == Act::Quit);
        let fields = match &goal.aim {
            Aim::Keywords(all) => {
                json!({ "target": json!(all).to_string().chars().take(5000).collect::<String>(), "done": 1.0 - remaining.len() as f64 / all.len() as f64 })
            }
            Aim::Reach { utterances, .. } => {
                json!({ "target": json!(utterances[0]).to_string(), "done": u8::from(is_said(utterances, messages, &said)) })
            }
            Aim::Recommend(it) => it.fields(&topics, is_prescribed),
        };
        let mut progress = Self {
            outcome: Outcome::Open,
            heard,
            history: State::new(task, &task::Goal::of(fields, goal.max_turns))?.into(),
            questions: asked.take(MOST_QUESTIONS).collect(),

            remaining,
            is_prescribed,
            our_acts: Vec::new(),
            proposals: 0,
            was_refused: false,
            has_left,
        };
        match &goal.aim {
            Aim::Recommend(it) => recommend::follow(goal, it, &topics, messages, &mut progress)?,
            _ => messages.iter().for_each(|it| {
                progress.history.state.record(it.side, task.other(it.side), &Default::default())
            }),
        }
        progress.outcome = match progress.history.state.outcome()? {
            Outcome::Open if has_left => Outcome::Failed("they left".into()),
            outcome => outcome,
        };
        Ok(progress)
    }
}

/// Whether we have said one of `utterances`. `said` has the words of each message.
fn is_said(utterances: &[String], messages: &[Message], said: &[Vec<String>]) -> bool {
    let targets: Vec<Run> = utterances.iter().map(|utterance| Run::new(&spoken(utterance))).collect();
    let mut ours = messages
        .iter()
        .zip(said)
        .filter(|(message, _)| message.side == Side::Us)
        .map(|(it, said)| (it, Run::new(said)));
    ours.any(|(it, said)| {
        it.act == Some(Act::Say.into()) || targets.iter().any(|target| said.asserts(target))
    })
}

/// `about` is the item, if a yes or no would be about it, and whether we have just proposed it.
pub(super) fn act_of(message: &Message, about: Option<(&str, bool)>) -> Act {
    let text = normalise(&message.text);
    message.act.as_ref().and_then(ActName::built_in).unwrap_or_else(|| match about {
        Some((item, was_proposed)) if reaction::accepts(&text, item, was_proposed) => Act::Agree,
        _ if reaction::leaves(&text) => Act::Quit,
        Some(_) if reaction::declines(&text) => Act::Disagree,
        _ if !questions(&text, |_| false).is_empty() => Act::Inquire,
        _ => Act::Inform,
    })
}

/// What to bring up, and whether the caller gave it. It is always the caller's own words, so no
/// model can put anything in a reply.
fn topics(aim: &Aim) -> (Vec<String>, bool) {
    match aim {
        Aim::Keywords(keywords) => (keywords.clone(), true),
        Aim::Reach { utterances, topics } if topics.is_empty() => (shared_words(utterances), false),
        Aim::Reach { topics, .. } => (topics.clone(), true),
        Aim::Recommend(it) => {
            let is_fit = |topic: &&String| {
                topic.len() <= LONGEST_TOPIC
                    && !words(topic).is_empty()
                    && !it.is_named_in(topic)
                    && it.rejected_in(topic).is_none()
            };
            if !it.topics.is_empty() {
                return (it.topics.iter().filter(is_fit).cloned().collect(), true);
            }
            // Only a triple's subject is sure to be a thing; an object may be "8.5" or "yes".
            let things: HashSet<&String> =
                it.knowledge.iter().map(|[subject, ..]| subject).chain(&it.profile.likes).collect();
            let linked = it.knowledge.iter().filter_map(|[subject, _, object]| {
                if *object == it.item {
                    Some(subject)
                } else {
                    (*subject == it.item && things.contains(object)).then_some(object)
                }
            });
            let mut seen = HashSet::new();
            let found = linked
                .chain(&it.profile.likes)
                .chain([&it.domain])
                .filter(|topic| seen.insert(topic.to_lowercase()));
            (found.take(4 * MOST_FOUND).filter(is_fit).take(MOST_FOUND).cloned().collect(), false)
        }
    }
}

/// The content words that the most paraphrases have, and among equals the longest.
fn shared_words(utterances: &[String]) -> Vec<String> {
    let each: Vec<HashSet<String>> =
        utterances.iter().map(|text| words(text).into_iter().collect()).collect();
    let is_content = |word: &&String| {
        word.len() > 3
            && word.chars().all(char::is_alphabetic)
            && !is_function_word(word)
            && !word.ends_with("ly")
            && !word.ends_with("ed")
    };
    let mut found: Vec<&String> =
        each.iter().flatten().filter(is_content).collect::<HashSet<_>>().into_iter().collect();
    let shares = |word: &String| each.iter().filter(|words| words.contains(word)).count();
    found.sort_by_cached_key(|&word| (Reverse(shares(word)), Reverse(word.len()), word));
    // To steer to a whole utterance would be to say it.
    found.retain(|word| {
        2 * shares(word) > utterances.len() && !each.iter().any(|it| it.len() == 1 && it.contains(*word))
    });
    found.into_iter().take(MOST_FOUND).cloned().collect()
}
