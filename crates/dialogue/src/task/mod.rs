//! Tasks as data: a TOML file declares the goal's fields, the acts of both sides, the objectives, the
//! limits, the endings, a simulated user and the prompts.

mod cells;
mod check;
mod engine;
mod expression;
mod fields;
mod file;
mod habits;
mod scope;
mod state;
mod user;
mod wording;

use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::{Arc, LazyLock};

pub(crate) use cells::convert_number_cell;
pub use expression::{Expression, Template};
pub use fields::{Field, Goal};
pub use file::{ActRules, Ending, Objective, Prompt, Rules, TaskFile, UserKind};
pub use habits::Habits;
pub use state::{History, Outcome, State};
pub use user::{Crowd, Rehearsal, User};

use crate::data::read_text;
use crate::request::{ByObjective, Message, RequestError};
use crate::{Parameters, Side};

/// The newest task format that this release reads.
pub const FORMAT: u32 = 1;
/// The act of a message that is none of the task's. It is also our move when no other is open.
pub const OTHER: &str = "other";

const BUILT_IN: [(&str, &str); 4] = [
    ("negotiate", include_str!("built_in/negotiate.toml")),
    ("recommend", include_str!("built_in/recommend.toml")),
    ("keywords", include_str!("built_in/keywords.toml")),
    ("reach", include_str!("built_in/reach.toml")),
];

/// A fault in a task file, with its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TaskError(pub String);

/// A task may fail on one goal alone, as by dividing by a field that is zero.
impl From<TaskError> for RequestError {
    fn from(error: TaskError) -> Self {
        Self::whole(error.0)
    }
}

/// One of our acts, with a value for each of its parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    /// The act's place in the file.
    pub act: usize,
    /// The values.
    pub parameters: Parameters,
}

/// A task file, checked.
#[derive(Debug)]
pub struct Task {
    file: TaskFile,
    origin: String,
    source: String,
    actions: Vec<Action>,
    /// The parameters of all acts, each with the largest size of its values.
    parameters: Vec<(String, f64)>,
}

impl Deref for Task {
    type Target = TaskFile;

    fn deref(&self) -> &TaskFile {
        &self.file
    }
}

impl Task {
    /// The built-in goal types.
    pub const BUILT_IN: [&str; 4] = [BUILT_IN[0].0, BUILT_IN[1].0, BUILT_IN[2].0, BUILT_IN[3].0];

    /// The task file of a built-in goal type.
    pub fn built_in(name: &str) -> Option<Arc<Self>> {
        static TASKS: [std::sync::OnceLock<Arc<Task>>; 4] = [const { std::sync::OnceLock::new() }; 4];
        let place = BUILT_IN.iter().position(|(known, _)| *known == name)?;
        let parse = || Self::parse(BUILT_IN[place].1, name).expect("the built-in tasks are valid");
        Some(TASKS[place].get_or_init(parse).clone())
    }

    /// The task in a file, or the built-in one of that name.
    pub fn open(path: &Path) -> Result<Arc<Self>, TaskError> {
        if let Some(task) = path.to_str().and_then(Self::built_in) {
            return Ok(task);
        }
        let source = read_text(path).map_err(|error| TaskError(error.to_string()))?;
        Self::parse(&source, &path.display().to_string())
    }

    /// Parses and checks a task. `origin` names it in errors.
    pub fn parse(source: &str, origin: &str) -> Result<Arc<Self>, TaskError> {
        static DEFAULTS: LazyLock<TaskFile> = LazyLock::new(|| {
            toml::from_str(include_str!("built_in/defaults.toml")).expect("the defaults are valid")
        });
        let file = TaskFile::parse(source)
            .map_err(|(span, message)| located(origin, source, span, &message))?
            .with_defaults(&DEFAULTS);
        let mut task =
            Self { file, origin: origin.into(), source: source.into(), actions: vec![], parameters: vec![] };
        check::sizes(&task)?;
        task.list_actions();
        check::contents(&task)?;
        Ok(Arc::new(task))
    }

    fn list_actions(&mut self) {
        for (act, rules) in self.file.acts.values().map(|it| it.get_ref()).enumerate() {
            let mut choices = vec![Parameters::new()];
            for (name, values) in &rules.parameters {
                let with = |earlier: &Parameters, value: &serde_json::Value| {
                    earlier.clone().into_iter().chain([(name.clone(), fields::tidy(value))]).collect()
                };
                choices = choices.iter().flat_map(|it| values.iter().map(|value| with(it, value))).collect();
                let size = values.iter().filter_map(|it| it.as_f64()).map(f64::abs).fold(0.0, f64::max);
                match self.parameters.iter_mut().find(|(known, _)| known == name) {
                    Some((_, largest)) => *largest = largest.max(size),
                    None => self.parameters.push((name.clone(), size)),
                }
            }
            self.actions.extend(choices.into_iter().map(|parameters| Action { act, parameters }));
        }
    }

    /// The file's text.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The `type` of its goals.
    pub fn name(&self) -> &str {
        self.file.name.get_ref()
    }

    /// Our moves, in the order in which the Q-network numbers them.
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    /// One side's act by its place: the name and the rules.
    pub fn act(&self, side: Side, place: usize) -> (&str, &ActRules) {
        let (name, rules) = self.acts_of(side).get_index(place).expect("the place is an act's");
        (name, rules.get_ref())
    }

    /// The act's place, given the place of one of our actions or of one of their acts.
    pub fn act_of(&self, side: Side, place: usize) -> usize {
        if side == Side::Us { self.actions[place].act } else { place }
    }

    /// The place of one side's act. Case, and the kind of gap between words, do not matter.
    pub fn find_act(&self, side: Side, name: &str) -> Option<usize> {
        self.acts_of(side).keys().position(|known| is_same_name(known, name))
    }

    /// As [`Self::find_act`], with an error that lists the acts.
    pub fn require_act(&self, side: Side, name: &str) -> Result<usize, String> {
        self.find_act(side, name).ok_or_else(|| {
            let (whose, known) = (if side == Side::Us { "assistant" } else { "user" }, self.acts_of(side));
            format!("`{name}` is not an act of the {whose}; {} has {}", self.name(), listed(known.keys()))
        })
    }

    /// The act and the parameters that the message at `index` is labelled with, if it is.
    pub fn label(
        &self,
        index: usize,
        message: &Message,
    ) -> Result<Option<(usize, Parameters)>, RequestError> {
        let Some(name) = &message.act else { return Ok(None) };
        let fault = |field: &str, cause| RequestError::at(format!("messages[{index}].{field}"), cause);
        let act = self.require_act(message.side, &name.to_string()).map_err(|cause| fault("act", cause))?;
        let mut parameters = Parameters::new();
        for (name, values) in &self.act(message.side, act).1.parameters {
            let price = message.price.filter(|_| name == "price").map(|price| price.amount().into());
            let Some(value) = message.parameters.get(name).cloned().or(price) else { continue };
            if value.is_number() != values[0].is_number() {
                return Err(fault(name, format!("expected a value such as {}, not {value}", values[0])));
            }
            parameters.insert(name.clone(), fields::tidy(&value));
        }
        Ok(Some((act, parameters)))
    }

    /// What a log's column was probably meant to be, if it would otherwise be passed over.
    pub fn meant_by(&self, column: &str) -> Option<String> {
        let parameters = || self.parameters.iter().map(|(name, _)| name);
        let is_near = |name: &&String| strsim::damerau_levenshtein(name, column) <= 1;
        let meant = self
            .goal
            .keys()
            .find(is_near)
            .map(|name| format!("goal.{name}"))
            .or(parameters().find(is_near).cloned());
        meant.filter(|_| {
            !["role", "content", "act"].contains(&column) && parameters().all(|name| name != column)
        })
    }

    /// The place of one side's [`OTHER`].
    pub fn other(&self, side: Side) -> usize {
        self.find_act(side, OTHER).expect("the defaults have it")
    }

    /// The names of the objectives.
    pub fn objective_names(&self) -> Vec<&str> {
        self.objectives.keys().map(String::as_str).collect()
    }

    /// The weight of each objective under `preferences`, or the task's own if those are empty.
    pub fn weights(&self, preferences: &ByObjective) -> Result<Vec<f32>, RequestError> {
        let own = self.objectives.iter().map(|(name, it)| (name.clone(), it.get_ref().weight));
        let own = ByObjective(own.collect());
        (if preferences.0.is_empty() { &own } else { preferences }).shares(&self.objective_names())
    }

    /// What a trained network depends on. Phrases, limits and prompts may change under it.
    pub fn shape(&self) -> String {
        let actions: Vec<_> =
            self.actions.iter().map(|it| (self.act(Side::Us, it.act).0, &it.parameters)).collect();
        let fields: Vec<_> = self.goal.iter().map(|(name, it)| (name, it.get_ref().shape())).collect();
        let keys = [listed(self.replies.keys()), listed(self.facts.keys()), listed(self.objectives.keys())];
        format!("{actions:?} {fields:?} {keys:?}")
    }

    fn fault(&self, span: Range<usize>, message: impl AsRef<str>) -> TaskError {
        located(&self.origin, &self.source, Some(span), message.as_ref())
    }
}

fn located(origin: &str, source: &str, span: Option<Range<usize>>, message: &str) -> TaskError {
    let line = crate::data::Lines::new(source).at(span.map_or(0, |it| it.start));
    TaskError(format!("{origin}: line {line}: {message}"))
}

/// An expression has to spell `ask-why` as `ask_why`, and a spreadsheet may have `Ask why`.
fn is_same_name(a: &str, b: &str) -> bool {
    let plain = |letter: u8| if matches!(letter, b'-' | b' ') { b'_' } else { letter.to_ascii_lowercase() };
    a.len() == b.len() && a.bytes().map(plain).eq(b.bytes().map(plain))
}

fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect::<Vec<_>>().join(", ")
}
