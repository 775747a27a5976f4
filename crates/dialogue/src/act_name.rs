//! The names of acts, whether built in or a task's own.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{IntoDeserializer, value};
use serde::{Deserialize, Serialize};

use crate::Act;

/// The values of a move's parameters, such as `percent`.
pub type Parameters = BTreeMap<String, serde_json::Value>;

/// What a message does, in any task. It compares equal to an [`Act`], and to its name as text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, from = "String")]
pub enum ActName {
    /// One that the code knows.
    BuiltIn(Act),
    /// One that only a task file does.
    Own(String),
}

impl ActName {
    /// The act, if the code knows it.
    pub fn built_in(&self) -> Option<Act> {
        if let Self::BuiltIn(act) = self { Some(*act) } else { None }
    }

    /// The act, if bargaining has it.
    pub fn in_bargaining(&self) -> Result<Act, String> {
        self.built_in().filter(|act| Act::ALL.contains(act)).ok_or_else(|| {
            format!(
                "`{self}` is not a bargaining act; those are {}",
                Act::ALL.map(|act| act.to_string()).join(", ")
            )
        })
    }
}

impl From<&str> for ActName {
    fn from(name: &str) -> Self {
        let known: Result<Act, value::Error> = Act::deserialize(name.into_deserializer());
        known.map_or_else(|_| Self::Own(name.into()), Self::BuiltIn)
    }
}

impl From<String> for ActName {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<Act> for ActName {
    fn from(act: Act) -> Self {
        Self::BuiltIn(act)
    }
}

impl PartialEq<Act> for ActName {
    fn eq(&self, act: &Act) -> bool {
        self.built_in() == Some(*act)
    }
}

impl PartialEq<&str> for ActName {
    fn eq(&self, name: &&str) -> bool {
        self.to_string().as_str() == *name
    }
}

impl fmt::Display for ActName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BuiltIn(act) => act.fmt(formatter),
            Self::Own(name) => formatter.write_str(name),
        }
    }
}
