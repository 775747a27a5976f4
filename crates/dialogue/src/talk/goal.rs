//! What a talk is to achieve.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::bargain::Terms;
use crate::request::RequestError;
use crate::text::words::{Run, is_function_word, words};

/// The most keywords, topics or utterances in a goal.
pub const MOST_KEYWORDS: usize = 200;
/// The most characters in a keyword, a topic, an item or a domain.
pub(super) const LONGEST_TOPIC: usize = 200;
const LONGEST_UTTERANCE: usize = 2000;
const MOST_REJECTS: usize = 1000;

/// A `keywords`, `reach` or `recommend` goal.
#[derive(Clone, Debug, PartialEq)]
pub struct Goal {
    /// Where the talk is to go.
    pub aim: Aim,
    /// The number of our messages to plan for.
    pub max_turns: usize,
}

/// See [`Goal`].
#[derive(Clone, Debug, PartialEq)]
pub enum Aim {
    /// Either side is to say all of these, in order.
    Keywords(Vec<String>),
    /// We are to say one of `utterances`.
    Reach {
        /// Paraphrases of one thing.
        utterances: Vec<String>,
        /// What to talk about on the way, in order; if empty, words of the utterances.
        topics: Vec<String>,
    },
    /// They are to accept an item.
    Recommend(Box<Recommendation>),
}

/// What to recommend, and to whom.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recommendation {
    /// Its name.
    pub item: String,
    /// What kind of thing it is, such as `movie`.
    pub domain: String,
    /// What we know of them.
    pub profile: Profile,
    /// Facts, as subject, relation and object.
    pub knowledge: Vec<[String; 3]>,
    /// What to talk about on the way, in order; if empty, taken from the rest.
    pub topics: Vec<String>,
    /// Ways to propose it; if empty, the phrase book's.
    pub utterances: Vec<String>,
}

/// What we know of the other side.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Profile {
    /// What they like.
    pub likes: Vec<String>,
    /// What must not be brought up.
    pub rejects: Vec<String>,
    /// Everything else, their name included.
    pub others: BTreeMap<String, Vec<String>>,
}

impl Profile {
    /// A profile from its JSON, in which a value is one thing or a list.
    pub fn new(fields: BTreeMap<String, Value>) -> Self {
        fn texts(value: Value) -> Vec<String> {
            match value {
                Value::Null => Vec::new(),
                Value::String(text) => vec![text.trim().into()],
                Value::Array(items) => items.into_iter().flat_map(texts).collect(),
                Value::Object(fields) => fields.into_values().flat_map(texts).collect(),
                other => vec![other.to_string()],
            }
        }
        let mut profile = Self::default();
        for (key, value) in fields {
            match key.to_lowercase().as_str() {
                "likes" | "like" => profile.likes.extend(texts(value)),
                "rejects" | "reject" | "dislikes" => profile.rejects.extend(texts(value)),
                _ => drop(profile.others.insert(key, texts(value))),
            }
        }
        profile
    }
}

/// The words of `text` with no articles or plural endings. To avoid too much is the safer mistake.
fn gist(text: &str) -> Vec<String> {
    let singular =
        |word: String| match word.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with('s')) {
            Some(stem) => stem.to_owned(),
            None => word,
        };
    // "comedies" meets "comedy", "movies" "movie", and "boxes" "box".
    let stem =
        |word: String| if word.len() > 3 { word.trim_end_matches(['e', 'i', 'y']).to_owned() } else { word };
    words(text)
        .into_iter()
        .filter(|word| !["the", "a", "an"].contains(&word.as_str()))
        .map(singular)
        .map(stem)
        .collect()
}

impl Recommendation {
    /// Whether `text` names the item. One with a name such as "It" has to be written just so.
    pub fn is_named_in(&self, text: &str) -> bool {
        let item = words(&self.item);
        Run::new(&words(text)).contains(&Run::new(&item))
            && (!item.iter().all(|word| is_function_word(word)) || text.contains(&self.item))
    }

    /// Whether `text` names the item, and nothing that they reject.
    pub fn can_be_proposed_by(&self, text: &str) -> bool {
        self.is_named_in(text) && self.rejected_in(text).is_none()
    }

    /// The first thing that they reject and `text` names, outside the item's own name.
    pub fn rejected_in(&self, text: &str) -> Option<&str> {
        let rest = Run::new(&words(text)).without(&Run::new(&words(&self.item)));
        let said = Run::new(&gist(rest.as_str()));
        self.profile
            .rejects
            .iter()
            .find(|rejected| said.contains(&Run::new(&gist(rejected))))
            .map(String::as_str)
    }

    fn validate(&self) -> Result<(), RequestError> {
        check_text("goal.item", &self.item, LONGEST_TOPIC)?;
        check_text("goal.domain", &self.domain, LONGEST_TOPIC)?;
        check_list("topics", &self.topics, LONGEST_TOPIC)?;
        check_list("utterances", &self.utterances, LONGEST_UTTERANCE)?;
        let rejects = &self.profile.rejects;
        if rejects.len() > MOST_REJECTS || rejects.iter().any(|it| it.chars().count() > LONGEST_TOPIC) {
            return Err(RequestError::at(
                "goal.profile.rejects",
                "is over the limit of 1,000 entries of 200 characters",
            ));
        }
        let item = gist(&self.item);
        if rejects.iter().any(|rejected| gist(rejected) == item) {
            return Err(RequestError::at("goal.item", "is in `profile.rejects`, so it cannot be proposed"));
        }
        for (index, utterance) in self.utterances.iter().enumerate() {
            let fault = |message| Err(RequestError::at(format!("goal.utterances[{index}]"), message));
            if !self.is_named_in(utterance) {
                return fault("does not name the item".into());
            }
            if let Some(rejected) = self.rejected_in(utterance) {
                return fault(format!("names {rejected:?}, which is in `profile.rejects`"));
            }
        }
        Ok(())
    }
}

impl Goal {
    /// Its `type`.
    pub fn type_name(&self) -> &'static str {
        match self.aim {
            Aim::Keywords(_) => "keywords",
            Aim::Reach { .. } => "reach",
            Aim::Recommend(_) => "recommend",
        }
    }

    /// What it recommends, if anything.
    pub fn recommendation(&self) -> Option<&Recommendation> {
        if let Aim::Recommend(it) = &self.aim { Some(it) } else { None }
    }

    /// Checks its limits, and that it does not contradict itself.
    pub fn validate(&self) -> Result<(), RequestError> {
        Terms::check_turns(self.max_turns)?;
        match &self.aim {
            Aim::Keywords(keywords) if keywords.is_empty() => {
                Err(RequestError::at("goal.keywords", "needs a keyword"))
            }
            Aim::Keywords(keywords) => check_list("keywords", keywords, LONGEST_TOPIC),
            Aim::Reach { utterances, .. } if utterances.is_empty() => {
                Err(RequestError::at("goal.utterances", "needs an utterance"))
            }
            Aim::Reach { utterances, topics } => check_list("utterances", utterances, LONGEST_UTTERANCE)
                .and_then(|()| check_list("topics", topics, LONGEST_TOPIC)),
            Aim::Recommend(recommendation) => recommendation.validate(),
        }
    }
}

fn check_list(field: &str, texts: &[String], longest: usize) -> Result<(), RequestError> {
    if texts.len() > MOST_KEYWORDS {
        let message = format!("has {} {field}, over the limit of {MOST_KEYWORDS}", texts.len());
        return Err(RequestError::at(format!("goal.{field}"), message));
    }
    texts
        .iter()
        .enumerate()
        .try_for_each(|(index, text)| check_text(&format!("goal.{field}[{index}]"), text, longest))
}

fn check_text(field: &str, text: &str, longest: usize) -> Result<(), RequestError> {
    if text.chars().count() > longest {
        return Err(RequestError::at(field, format!("is over the limit of {longest} characters")));
    }
    if words(text).is_empty() {
        return Err(RequestError::at(field, "needs a letter or a digit"));
    }
    Ok(())
}
