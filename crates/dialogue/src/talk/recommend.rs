//! A `recommend` goal as its task file sees it: the goal's fields, and each message's act.

use std::collections::HashSet;

use serde_json::json;

use super::progress::act_of;
use super::{Goal, Progress, Recommendation, Stop, paraphrases};
use crate::request::{Message, RequestError};
use crate::task::{OTHER, State};
use crate::text::questions::{Question, questions};
use crate::text::words::{Keyword, Run, is_function_word, spoken, words};
use crate::text::{normalise, reaction};
use crate::{Act, Side};

const TOPIC_ACT: &str = "chat-about-stars";
/// The act that answers a question from the goal's knowledge.
pub(super) const ANSWER_ACT: &str = "q-and-a";
/// DuRecDial's domains, each with the words that name it.
const DOMAINS: [(&str, &str); 4] = [
    ("movie", "movie film cinema"),
    ("music", "music song album"),
    ("food", "food dish meal"),
    ("poi", "poi restaurant place"),
];

impl Recommendation {
    fn known_domain(&self) -> Option<&'static str> {
        let said = words(&self.domain);
        let is_named = |name| Keyword::new(name).after(&said).is_some();
        DOMAINS.iter().find(|(_, names)| names.split(' ').any(is_named)).map(|(domain, _)| *domain)
    }

    /// The act that proposes the item.
    pub fn proposal(&self) -> String {
        self.known_domain().map_or("recommend".into(), |domain| format!("{domain}-recommendation"))
    }

    fn is_proposal(&self, act: &str) -> bool {
        act == self.proposal() || ["recommend", "play-music"].contains(&act)
    }

    /// The fact that `question` asks for: one about something that it names, or about the item.
    fn answer(&self, question: &str, is_item_known: bool) -> Option<String> {
        let said = words(question);
        let (run, vocabulary) = (Run::new(&said), said.iter().collect::<HashSet<_>>());
        let is_asked = |word: &String| {
            !is_function_word(word) && Keyword::new(word).forms().iter().any(|form| vocabulary.contains(form))
        };
        let is_named = |subject: &str| run.contains(&Run::new(&words(subject)));
        let relevant = self.knowledge.iter().filter(|[_, relation, _]| words(relation).iter().any(is_asked));
        let mut about: Vec<_> = relevant.clone().filter(|[subject, ..]| is_named(subject)).collect();
        about.extend(relevant.filter(|[subject, ..]| is_item_known && *subject == self.item));
        let worded = about.into_iter().map(|[subject, relation, object]| {
            format!("“{subject}”, {}: {}.", relation.to_lowercase(), object.trim().trim_end_matches('.'))
        });
        worded.take(10).find(|text| self.rejected_in(text).is_none())
    }

    pub(super) fn fields(&self, topics: &[String], is_prescribed: bool) -> serde_json::Value {
        let rejects = |names: &str| self.rejected_in(names).is_some();
        let tastes = [("You like", &self.profile.likes), ("You do not care for", &self.profile.rejects)];
        let tastes =
            tastes.iter().filter(|(_, it)| !it.is_empty()).map(|(lead, it)| format!("{lead} {}.", json!(it)));
        let mut fields = json!({
            "item": self.item,
            "domain": self.known_domain().unwrap_or("other"),
            "topics": topics.len(),
            "liked": topics.iter().filter(|topic| self.profile.likes.contains(topic)).count(),
            "prescribed": is_prescribed,
            "has_facts": self.knowledge.iter().any(|[subject, ..]| *subject == self.item),
            "no_small_talk": rejects("weather date occasion"),
            "profile": tastes.collect::<Vec<_>>().join(" ").chars().take(2000).collect::<String>(),
        });
        DOMAINS.iter().for_each(|(domain, names)| fields[format!("no_{domain}")] = rejects(names).into());
        fields
    }

    /// The stops of a planned conversation, given as the place of each side's act.
    pub fn stops(&self, progress: &Progress, turns: &[(Side, usize)]) -> Vec<Stop> {
        let mut topics = progress.remaining.iter().cloned();
        let stop = |&(side, act): &(Side, usize)| {
            let act = progress.history.state.task().act(side, act).0;
            let is_target = side == Side::Us && self.is_proposal(act);
            let topic = if is_target {
                Some(self.item.clone())
            } else {
                (act == TOPIC_ACT).then(|| topics.next()).flatten()
            };
            Stop { side, act: act.into(), keywords: topic.into_iter().collect(), is_target }
        };
        turns.iter().map(stop).collect()
    }
}

/// Reads messages in order. What a yes or a no is about depends on what we last did with the item.
struct Listener<'a> {
    recommendation: &'a Recommendation,
    blank: &'a State,
    proposals: Vec<Run>,
    topics: Vec<Keyword>,
    is_named: bool,
    is_proposed: bool,
    is_known: bool,
    is_accepted: bool,
    was_refused: bool,
}

impl Listener<'_> {
    fn ours(&mut self, message: &Message, label: Option<usize>) -> Result<String, RequestError> {
        let (it, task) = (self.recommendation, self.blank.task());
        let (names_it, said) = (it.is_named_in(&message.text), spoken(&message.text));
        let puts_forward = || {
            let said = Run::new(&words(&message.text));
            reaction::proposes(&normalise(&message.text)) || self.proposals.iter().any(|it| said.contains(it))
        };
        let known = match label {
            Some(act) => Some(act),
            None => match self.blank.recognise(Side::Us, &message.text)? {
                Some(action) => Some(task.actions()[action].act),
                None => self.blank.detect(Side::Us, &message.text)?,
            },
        };
        let act = match known {
            Some(act) => task.act(Side::Us, act).0.into(),
            None if names_it && puts_forward() => it.proposal(),
            None if self.topics.iter().any(|topic| topic.after(&said).is_some()) => TOPIC_ACT.into(),
            None => OTHER.to_owned(),
        };
        self.is_proposed = it.is_proposal(&act);
        // An answer about the item keeps it on the table.
        self.is_named = names_it || self.is_proposed || (self.is_named && act == ANSWER_ACT);
        (self.is_known, self.was_refused) = (self.is_known || self.is_named, false);
        Ok(if self.is_proposed && self.is_accepted { OTHER.into() } else { act })
    }

    fn theirs(&mut self, message: &Message, label: Option<usize>) -> Result<String, RequestError> {
        let (it, task, text) = (self.recommendation, self.blank.task(), normalise(&message.text));
        let takes_back = self.is_accepted && reaction::takes_back(&text);
        let is_answer = self.is_named || (self.is_known && it.is_named_in(&message.text)) || takes_back;
        let name = |act| task.act(Side::Them, act).0.to_owned();
        let act = match label {
            Some(act) => name(act),
            None => match act_of(message, is_answer.then_some((&it.item, self.is_proposed))) {
                act @ (Act::Inform | Act::Inquire) => {
                    match (self.blank.detect(Side::Them, &text)?, reaction::sentiment(&text)) {
                        (Some(detected), _) => name(detected),
                        (None, warmth) if act == Act::Inform && warmth != 0.0 => {
                            if warmth > 0.0 { "like" } else { "dislike" }.into()
                        }
                        _ => act.to_string(),
                    }
                }
                act => act.to_string(),
            },
        };
        Ok(match act.as_str() {
            "agree" if !is_answer => "like".into(),
            // Two noes in a row are one refusal.
            "disagree" if !is_answer || self.was_refused => "dislike".into(),
            "agree" | "disagree" => {
                (self.is_accepted, self.was_refused) = (act == "agree", act == "disagree");
                act
            }
            _ => act,
        })
    }
}

/// Reads the conversation into `progress`, whose topics are known. `all` has those that are past too.
pub(super) fn follow(
    goal: &Goal,
    recommendation: &Recommendation,
    all: &[String],
    messages: &[Message],
    progress: &mut Progress,
) -> Result<(), RequestError> {
    let blank = progress.history.state.clone();
    let task = blank.task();
    let mut listener = Listener {
        recommendation,
        blank: &blank,
        proposals: paraphrases(goal).iter().map(|text| Run::new(&words(text))).collect(),
        topics: all.iter().map(|topic| Keyword::new(topic)).collect(),
        is_named: false,
        is_proposed: false,
        is_known: false,
        is_accepted: false,
        was_refused: false,
    };
    let mut acts = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let label = task.label(index, message)?.map(|(act, _)| act);
        let act = if message.side == Side::Us {
            listener.ours(message, label)
        } else {
            listener.theirs(message, label)
        }?;
        acts.push(if act == "quit" { "inform".into() } else { act });
    }
    let answer = progress.questions.iter().find_map(|question| match question {
        Question::Other(text) => recommendation.answer(text, listener.is_known),
        _ => None,
    });
    if let Some(last) = messages.iter().rposition(|message| message.side == Side::Them) {
        let asks = || !questions(&normalise(&messages[last].text), |_| false).is_empty();
        match acts[last].as_str() {
            "agree" | "disagree" if progress.has_left => acts.push("quit".into()),
            _ if progress.has_left => acts[last] = "quit".into(),
            "inquire" if answer.is_some() && asks() => acts[last] = "ask".into(),
            "ask" if answer.is_none() && last + 1 == messages.len() => acts[last] = "inquire".into(),
            _ => {}
        }
        progress.heard = Some(acts[last].as_str().into());
    }
    let topics = progress.remaining.len() + acts.iter().filter(|act| *act == TOPIC_ACT).count();
    progress.history =
        blank.clone().with_field("topics", topics).with_field("answer", answer.unwrap_or_default()).into();
    for (side, act) in messages.iter().map(|it| it.side).chain([Side::Them]).zip(&acts) {
        let place = task.require_act(side, act).map_err(RequestError::whole)?;
        progress.history.record(side, place, &Default::default());
        progress.our_acts.extend((side == Side::Us).then(|| act.clone()));
        progress.proposals += usize::from(side == Side::Us && recommendation.is_proposal(act));
    }
    progress.was_refused = listener.was_refused;
    Ok(())
}
