//! The variables that a task's expressions and templates can read.

use std::sync::{Arc, OnceLock};

use minijinja::value::{Object, Serde};
use minijinja::{Error, ErrorKind, Value};

use super::fields::tidy;
use super::file::Trait;
use super::{State, Task, TaskError, User, is_same_name};
use crate::Side;

/// How long ago something happened that never has.
const NEVER: usize = 10_000;

/// A variable that has attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Group {
    Goal,
    Latest(Side),
    Count(Side),
    Ago(Side),
    Parameter,
    Ended,
    Move,
    User,
}

impl Group {
    pub(super) const ALL: [(&str, Self); 11] = [
        ("goal", Self::Goal),
        ("said", Self::Latest(Side::Us)),
        ("heard", Self::Latest(Side::Them)),
        ("ours", Self::Count(Side::Us)),
        ("theirs", Self::Count(Side::Them)),
        ("user", Self::User),
        ("said_ago", Self::Ago(Side::Us)),
        ("heard_ago", Self::Ago(Side::Them)),
        ("latest", Self::Parameter),
        ("ended", Self::Ended),
        ("move", Self::Move),
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(known, _)| *known == name).map(|&(_, group)| group)
    }

    /// The attribute at a place.
    pub(super) fn attribute(self, task: &Task, place: usize) -> Option<&str> {
        let name = match self {
            Self::Goal => task.goal.get_index(place)?.0,
            Self::Latest(side) | Self::Count(side) | Self::Ago(side) => {
                task.acts_of(side).get_index(place)?.0
            }
            Self::Parameter => &task.parameters.get(place)?.0,
            Self::Ended => task.endings.get_index(place)?.0,
            Self::Move => task.acts.get_index(place)?.0,
            Self::User => task.traits.get_index(place)?.0,
        };
        Some(name)
    }

    pub(super) fn find(self, task: &Task, name: &str) -> Option<usize> {
        (0..).map_while(|place| self.attribute(task, place)).position(|known| is_same_name(known, name))
    }
}

/// A state, and whatever else is at hand.
#[derive(Clone, Debug)]
pub(super) struct Scope {
    pub(super) state: State,
    /// The action that is being weighed or worded.
    pub(super) candidate: Option<usize>,
    pub(super) user: Option<User>,
    /// The user's computed traits. Without this cache, traits that use earlier ones take exponential time.
    pub(super) traits: Vec<OnceLock<Result<Value, TaskError>>>,
    /// The message that is being read.
    pub(super) text: Option<Value>,
}

impl Scope {
    pub(super) fn of(state: &State) -> Self {
        Self { state: state.clone(), candidate: None, user: None, traits: Vec::new(), text: None }
    }

    pub(super) fn with_user(state: &State, user: &User) -> Self {
        Self { user: Some(user.clone()), traits: vec![OnceLock::new(); user.draws.len()], ..Self::of(state) }
    }
}

impl From<Scope> for Value {
    fn from(scope: Scope) -> Self {
        Self::from_object(scope)
    }
}

/// A fault inside a variable stops the expression that reads it.
fn fallible(result: Result<impl Into<Value>, TaskError>) -> Value {
    result.map_or_else(|error| Error::new(ErrorKind::InvalidOperation, error.0).into(), Into::into)
}

fn or_zero(value: Option<&serde_json::Value>) -> Value {
    value.map_or(0.into(), |it| Serde(tidy(it)).into())
}

impl Object for Scope {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        let (state, task) = (&self.state, self.state.task());
        if let Some(group) = Group::named(name) {
            return Some(Value::from_object(Attributes(self.clone(), group)));
        }
        Some(match name {
            "turn" => state.turn().into(),
            "turns_left" => state.turns_left().into(),
            "answered" => state.0.is_answered.into(),
            "is_over" => fallible(state.is_over()),
            "text" => self.text.clone()?,
            _ => match task.facts.get_index_of(name) {
                Some(place) => fallible(state.fact(place)),
                None => {
                    Group::Parameter.find(task, name)?;
                    or_zero(task.actions[self.candidate?].parameters.get(name))
                }
            },
        })
    }
}

#[derive(Debug)]
struct Attributes(Arc<Scope>, Group);

impl Object for Attributes {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        let Self(scope, group) = &**self;
        let (state, record, task) = (&scope.state, &scope.state.0, scope.state.task());
        let place = group.find(task, name)?;
        Some(match *group {
            Group::Goal => Serde(&record.goal[place]).into(),
            Group::Latest(side) => state.is_latest(side, place).into(),
            Group::Count(side) => record.tallies[side as usize][place].count.into(),
            Group::Ago(side) => {
                record.tallies[side as usize][place].at.map_or(NEVER, |at| record.messages - 1 - at).into()
            }
            Group::Parameter => or_zero(record.parameters[place].as_ref()),
            Group::Ended => {
                fallible(state.ending().map(|it| it.is_some_and(|(ended, _)| is_same_name(ended, name))))
            }
            Group::Move => (task.actions[scope.candidate?].act == place).into(),
            Group::User => {
                let user = scope.user.as_ref()?;
                let own = user.definition(task, place);
                match own.get_ref() {
                    Trait::Between(low, high) => (low + (high - low) * user.draws[place]).into(),
                    Trait::Computed(it) => {
                        let evaluate = || {
                            let value = it.evaluate(&Value::from_dyn_object(scope.clone()));
                            value.map_err(|message| task.fault(own.span(), message))
                        };
                        fallible(scope.traits[place].get_or_init(evaluate).clone())
                    }
                }
            }
        })
    }
}
