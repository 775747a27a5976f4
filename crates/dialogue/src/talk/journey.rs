//! What a subgoal planner knows on the way to a recommendation, and the topics that it chooses among.
//!
//! A topic is known by its traits and never by its name, so that one planner serves any catalogue.
//! Stored planners depend on the traits and their order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Recommendation;
use super::goal::LONGEST_TOPIC;
use crate::Side;
use crate::consistency::{Phrase, Subgoal, Text, gold_turns};
use crate::data::Dialogue;
use crate::request::Message;
use crate::task::OTHER;
use crate::text::words::words;

/// The most topics, "none" and the target included.
pub const TOPICS: usize = 10;
/// Numbers that describe a topic.
pub const TOPIC_TRAITS: usize = 14;
/// The most subgoals in a path, the target included.
pub const LONGEST_PATH: usize = 5;
/// The latest messages that are searched for a topic, and the characters of each.
const SEARCHED_MESSAGES: usize = 24;
const SEARCHED_LENGTH: usize = 1000;
/// The most things that are weighed as topics.
const MOST_THINGS: usize = 200;

/// The places of a fact's subject and object among the topics, 0 for neither, and its relation.
pub type Link = ([usize; 2], String);

/// See the [module](self).
#[derive(Clone, Debug)]
pub struct Journey {
    /// Where it is to end.
    pub target: Subgoal,
    /// The subgoal of each of our turns so far.
    pub past: Vec<Subgoal>,
    /// No topic, then the target's, then the others, the likeliest first.
    pub topics: Vec<(Option<String>, [f32; TOPIC_TRAITS])>,
    /// The words of the last two messages, each with its speaker.
    pub heard: Vec<(Side, String)>,
    /// The facts about the topics.
    pub facts: Vec<Link>,
    /// The first word of each thing that they reject or like, with whether they like it.
    pub tastes: Vec<(bool, String)>,
}

fn texts(messages: &[Message]) -> Vec<(Side, Text)> {
    let text = |it: &Message| Text::new(&it.text.chars().take(SEARCHED_LENGTH).collect::<String>());
    messages[messages.len().saturating_sub(SEARCHED_MESSAGES)..]
        .iter()
        .map(|it| (it.side, text(it)))
        .collect()
}

impl Recommendation {
    /// Each thing that could be a topic, with the subjects and objects of its facts.
    fn things(&self) -> Vec<(&String, BTreeSet<&String>)> {
        let mut links = BTreeMap::<&String, BTreeSet<&String>>::new();
        // Only a triple's subject is sure to be a thing; an object may be "8.5" or "yes".
        for thing in self
            .knowledge
            .iter()
            .map(|it| &it[0])
            .chain(&self.topics)
            .chain(&self.profile.likes)
            .chain([&self.item])
        {
            links.entry(thing).or_default();
        }
        for [subject, _, object] in &self.knowledge {
            for (one, other) in [(subject, object), (object, subject)] {
                links.entry(one).and_modify(|it| it.extend([other]));
            }
        }
        let mut things: Vec<_> = links.into_iter().filter(|(it, _)| it.len() <= LONGEST_TOPIC).collect();
        things.sort_by_key(|(it, links)| {
            Reverse((**it == self.item, self.topics.contains(it), links.contains(&self.item), links.len()))
        });
        things.truncate(MOST_THINGS);
        things
    }

    /// The subgoals of our messages, given their acts. A turn goes on with the last one's act and
    /// topic unless it has its own.
    pub fn past_subgoals(&self, messages: &[Message], our_acts: &[String]) -> Vec<Subgoal> {
        let things: Vec<_> = self.things().into_iter().map(|(it, _)| (it, Phrase::new(it))).collect();
        let (said, mut past) = (texts(messages), Vec::<Subgoal>::new());
        let ours: Vec<&Text> = said.iter().filter(|(side, _)| *side == Side::Us).map(|(_, it)| it).collect();
        for (text, act) in ours.iter().zip(&our_acts[our_acts.len().saturating_sub(ours.len())..]) {
            let last = past.last().filter(|last| last.act == *act || act == OTHER).cloned();
            let named = things.iter().find(|(_, phrase)| text.names(phrase)).map(|(it, _)| (*it).clone());
            let Subgoal { act, topic } = last.unwrap_or(Subgoal { act: act.clone(), topic: None });
            past.push(Subgoal { act, topic: named.or(topic) });
        }
        past
    }

    /// The journey after `messages`.
    pub fn journey(&self, messages: &[Message], past: Vec<Subgoal>) -> Journey {
        let (said, things) = (texts(messages), self.things());
        let near_target =
            things.iter().find(|(it, _)| **it == self.item).map(|(_, it)| it.clone()).unwrap_or_default();
        let past_topics: Vec<Option<Phrase>> =
            past.iter().map(|it| it.topic.as_deref().map(Phrase::new)).collect();
        let last_links =
            things.iter().find(|(it, _)| past.last().and_then(|it| it.topic.as_ref()) == Some(it));
        let traits = |thing: &String, links: &BTreeSet<&String>| {
            let phrase = Phrase::new(thing);
            let is_it = |topic: &&Option<Phrase>| topic.as_ref().is_some_and(|it| it.is(&phrase));
            let named_by = |side| said.iter().any(|(speaker, text)| *speaker == side && text.names(&phrase));
            let is_unsaid = |it: &&&String| {
                let fact = Phrase::new(it);
                !said.iter().any(|(_, text)| text.states(&fact))
            };
            [
                0.0,
                f32::from(*thing == self.item),
                f32::from(said.last().is_some_and(|(_, text)| text.names(&phrase))),
                f32::from(past_topics.last().is_some_and(|it| is_it(&it))),
                f32::from(links.contains(&self.item) || self.topics.contains(thing)),
                f32::from(self.profile.likes.contains(thing)),
                f32::from(named_by(Side::Them)),
                f32::from(named_by(Side::Us)),
                f32::from(!links.is_disjoint(&near_target)),
                f32::from(last_links.is_some_and(|(_, it)| it.contains(thing))),
                past_topics.iter().filter(is_it).count().min(6) as f32 / 3.0,
                links.len().min(6) as f32 / 3.0,
                links.iter().take(6).filter(is_unsaid).count() as f32 / 3.0,
                (words(thing).len() as f32 / 8.0).min(1.5),
            ]
        };
        let mut topics: Vec<_> =
            things.iter().map(|(it, links)| (Some((*it).clone()), traits(it, links))).collect();
        topics.sort_by_key(|(_, it)| Reverse([it[1], it[3], it[2], it[4], it[12], it[11]].map(f32::to_bits)));
        let is_fit = |it: &String| {
            *it == self.item
                || (!words(it).is_empty() && !self.is_named_in(it) && self.rejected_in(it).is_none())
        };
        let none = (None, std::array::from_fn(|at| f32::from(at == 0)));
        let topics = topics.into_iter().filter(|(it, _)| it.as_ref().is_some_and(is_fit));
        let topics: Vec<_> = [none].into_iter().chain(topics).take(TOPICS).collect();

        let place =
            |thing: &String| topics.iter().position(|(it, _)| it.as_ref() == Some(thing)).unwrap_or(0);
        let facts = self
            .knowledge
            .iter()
            .map(|[subject, relation, object]| ([place(subject), place(object)], relation.to_lowercase()));
        let heard = said[said.len().saturating_sub(2)..].iter();
        let tastes = [(false, &self.profile.rejects), (true, &self.profile.likes)].into_iter();
        Journey {
            target: Subgoal { act: self.proposal(), topic: Some(self.item.clone()) },
            past,
            heard: heard
                .flat_map(|(side, text)| text.words.iter().map(|word| (*side, word.clone())))
                .collect(),
            // Sorted, because the order that they were given in would tell which comes next.
            facts: facts
                .filter(|(places, _)| *places != [0, 0])
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            tastes: tastes
                .flat_map(|(is_liked, all)| {
                    all.iter()
                        .take(MOST_THINGS)
                        .filter_map(move |it| Some((is_liked, words(it).into_iter().next()?)))
                })
                .collect(),
            topics,
        }
    }
}

impl Journey {
    /// The place of `topic` among the topics.
    pub fn place_of(&self, topic: &Option<String>) -> Option<usize> {
        self.topics.iter().position(|(it, _)| is_same_topic(it, topic))
    }

    /// Each of our turns up to the last that proposes the item, with the path that was taken from
    /// there: its own subgoal first, and the target last.
    pub fn recorded(dialogue: &Dialogue) -> Vec<(Self, Vec<Subgoal>)> {
        let Some(about) = dialogue.recommendation() else { return Vec::new() };
        let (messages, item) = (dialogue.messages(), Some(about.item.clone()));
        let (places, subgoals): (Vec<_>, Vec<_>) =
            gold_turns(dialogue).map(|it| (it.place, it.context.subgoal)).unzip();
        let end =
            subgoals.iter().rposition(|it| it.act == about.proposal() && is_same_topic(&it.topic, &item));
        let turn = |(at, end): (usize, usize)| {
            let mut path = subgoals[at..=end].to_vec();
            path.dedup();
            path.drain(path.len().min(LONGEST_PATH) - 1..path.len() - 1);
            (
                about.journey(
                    &messages[..places[at]],
                    subgoals[at.saturating_sub(SEARCHED_MESSAGES)..at].to_vec(),
                ),
                path,
            )
        };
        end.into_iter().flat_map(|end| (0..=end).map(move |at| (at, end))).map(turn).collect()
    }
}

/// Whether two topics are both absent, or have the same words.
pub fn is_same_topic(one: &Option<String>, other: &Option<String>) -> bool {
    one == other || one.as_deref().map(words) == other.as_deref().map(words)
}
