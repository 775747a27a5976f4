//! Goals of every type, and their JSON.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value, json};

use super::RequestError;
use crate::bargain::{self, Role, Terms};
use crate::talk::{self, Aim, Profile, Recommendation};
use crate::{Currency, Price, task};

/// What we want of a conversation.
#[derive(Clone, Debug, PartialEq)]
pub enum Goal {
    /// A `negotiate` goal.
    Negotiate(bargain::Goal),
    /// A `keywords`, `reach` or `recommend` goal.
    Talk(talk::Goal),
    /// The goal of a task file.
    Task(task::Goal),
}

impl From<bargain::Goal> for Goal {
    fn from(goal: bargain::Goal) -> Self {
        Self::Negotiate(goal)
    }
}

impl From<talk::Goal> for Goal {
    fn from(goal: talk::Goal) -> Self {
        Self::Talk(goal)
    }
}

impl From<task::Goal> for Goal {
    fn from(goal: task::Goal) -> Self {
        Self::Task(goal)
    }
}

impl Goal {
    /// Its `type`, which is the name of its task.
    pub fn type_name(&self) -> &str {
        match self {
            Self::Negotiate(_) => "negotiate",
            Self::Talk(goal) => goal.type_name(),
            Self::Task(goal) => &goal.task,
        }
    }

    /// Its JSON, as a request would give it.
    pub fn to_json(&self) -> Value {
        let mut json = match self {
            Self::Negotiate(goal) => {
                let mut json = json!(goal.terms);
                json["item"] = goal.item.as_str().into();
                json["description"] = goal.description.as_str().into();
                json["currency"] = goal.currency.as_str().into();
                json
            }
            Self::Talk(talk::Goal { aim, max_turns }) => match aim {
                Aim::Keywords(keywords) => json!({ "keywords": keywords, "max_turns": max_turns }),
                Aim::Reach { utterances, topics } => {
                    json!({ "utterances": utterances, "topics": topics, "max_turns": max_turns })
                }
                Aim::Recommend(it) => {
                    let mut profile = json!(it.profile.others);
                    (profile["likes"], profile["rejects"]) =
                        (json!(it.profile.likes), json!(it.profile.rejects));
                    json!({ "item": it.item, "domain": it.domain, "profile": profile, "knowledge": it.knowledge,
                        "topics": it.topics, "utterances": it.utterances, "max_turns": max_turns })
                }
            },
            Self::Task(goal) => {
                let turns = goal.max_turns.map(|turns| ("max_turns".to_owned(), turns.into()));
                goal.fields.clone().into_iter().chain(turns).collect::<Map<_, _>>().into()
            }
        };
        json["type"] = self.type_name().into();
        json
    }

    /// The goal, if it is to bargain.
    pub fn negotiate(&self) -> Option<&bargain::Goal> {
        if let Self::Negotiate(goal) = self { Some(goal) } else { None }
    }

    /// The goal, if it is to bargain.
    pub fn negotiate_mut(&mut self) -> Option<&mut bargain::Goal> {
        if let Self::Negotiate(goal) = self { Some(goal) } else { None }
    }
}

/// A goal's `type` alone. It is read first, because serde loses the path to a fault inside a tagged enum.
#[derive(Deserialize)]
#[serde(expecting = "a goal object")]
pub(crate) struct Typed {
    pub(crate) r#type: String,
}

pub(crate) trait WireGoal: DeserializeOwned {
    fn resolve(self) -> Result<Goal, RequestError>;
}

/// Calls a function that is generic over [`WireGoal`] with the form of a goal type.
macro_rules! by_goal_type {
    ($kind:expr, $function:ident($argument:expr)) => {{
        use $crate::request::goal::{Keywords, Negotiate, OfTask, Reach, Recommend};
        match $kind.as_str() {
            "negotiate" => $function::<Negotiate>($argument),
            "keywords" => $function::<Keywords>($argument),
            "reach" => $function::<Reach>($argument),
            "recommend" => $function::<Recommend>($argument),
            _ => $function::<OfTask>($argument),
        }
    }};
}
pub(crate) use by_goal_type;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a goal object")]
pub(crate) struct Negotiate {
    #[serde(rename = "type")]
    _kind: IgnoredAny,
    role: Role,
    item: String,
    description: Option<String>,
    currency: Option<Currency>,
    list_price: Price,
    target: Option<f64>,
    limit: f64,
    max_turns: Option<usize>,
}

impl WireGoal for Negotiate {
    fn resolve(self) -> Result<Goal, RequestError> {
        let Self { role, list_price, .. } = self;
        // A fraction of a cent is rounded our way, so that no price can pass the limit as given.
        let our_way = |field, amount: f64| {
            let nearest = Price::checked(amount).map_err(|message| RequestError::at(field, message))?;
            let overshoots = (nearest.amount() - amount) * role.direction() > 1e-9;
            Ok::<_, RequestError>(if overshoots {
                Price::new(nearest.amount() - 0.01 * role.direction())
            } else {
                nearest
            })
        };
        let target = match (self.target, role) {
            (Some(target), _) => our_way("goal.target", target)?,
            (None, Role::Seller) => list_price,
            (None, Role::Buyer) => {
                return Err(RequestError::at("goal.target", "a buyer needs a target price"));
            }
        };
        let limit = our_way("goal.limit", self.limit)?;
        Ok(Goal::Negotiate(bargain::Goal {
            item: self.item,
            description: self.description.unwrap_or_default(),
            currency: self.currency.unwrap_or_default(),
            terms: Terms {
                role,
                list_price,
                target,
                limit,
                max_turns: self.max_turns.unwrap_or(Terms::DEFAULT_TURNS),
            },
        }))
    }
}

fn talk(aim: Aim, max_turns: Option<usize>) -> Result<Goal, RequestError> {
    Ok(Goal::Talk(talk::Goal { aim, max_turns: max_turns.unwrap_or(Terms::DEFAULT_TURNS) }))
}

fn trimmed(texts: Option<Vec<String>>) -> Vec<String> {
    texts.iter().flatten().map(|text| text.trim().into()).collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keywords {
    #[serde(rename = "type")]
    _kind: IgnoredAny,
    keywords: Vec<String>,
    max_turns: Option<usize>,
}

impl WireGoal for Keywords {
    fn resolve(self) -> Result<Goal, RequestError> {
        talk(Aim::Keywords(trimmed(Some(self.keywords))), self.max_turns)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reach {
    #[serde(rename = "type")]
    _kind: IgnoredAny,
    utterances: Vec<String>,
    topics: Option<Vec<String>>,
    max_turns: Option<usize>,
}

impl WireGoal for Reach {
    fn resolve(self) -> Result<Goal, RequestError> {
        talk(
            Aim::Reach { utterances: trimmed(Some(self.utterances)), topics: trimmed(self.topics) },
            self.max_turns,
        )
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Recommend {
    #[serde(rename = "type")]
    _kind: IgnoredAny,
    item: String,
    domain: String,
    profile: Option<BTreeMap<String, Value>>,
    knowledge: Option<Vec<[String; 3]>>,
    topics: Option<Vec<String>>,
    utterances: Option<Vec<String>>,
    max_turns: Option<usize>,
}

impl WireGoal for Recommend {
    fn resolve(self) -> Result<Goal, RequestError> {
        let recommendation = Recommendation {
            item: self.item.trim().into(),
            domain: self.domain.trim().into(),
            profile: Profile::new(self.profile.unwrap_or_default()),
            knowledge: self.knowledge.unwrap_or_default(),
            topics: trimmed(self.topics),
            utterances: trimmed(self.utterances),
        };
        talk(Aim::Recommend(Box::new(recommendation)), self.max_turns)
    }
}

#[derive(Deserialize)]
pub(crate) struct OfTask {
    r#type: String,
    max_turns: Option<usize>,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

impl WireGoal for OfTask {
    fn resolve(self) -> Result<Goal, RequestError> {
        Ok(Goal::Task(task::Goal { task: self.r#type, fields: self.fields, max_turns: self.max_turns }))
    }
}
