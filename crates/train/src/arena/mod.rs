//! Whole conversations in text, on any task, against a scripted or an LLM opponent. Evaluation plays
//! them, and so does training where it needs the words.

mod cases;
mod environment;
mod game;
mod scoring;

use std::sync::Arc;

use anyhow::{Result, bail};
use forespeak::{Bundle, Compute, Planner, Task, model};
use forespeak_dialogue::simulate::HumanModel;
use forespeak_dialogue::task::Habits;
use forespeak_llm::Roles;
use forespeak_nn::language::Encoder;

use crate::BadInput;
pub use cases::Case;
pub(crate) use environment::{Games, observe};
pub(crate) use game::Game;

/// The LLMs and the classifier that a run may use.
#[derive(Default)]
pub struct Cast {
    /// Who plays each role.
    pub roles: Roles,
    /// A classifier in place of those that the task names, or `none` to score by rule.
    pub classifier: Option<String>,
    /// The conversations that are under way at once, where an LLM is waited for.
    pub concurrency: usize,
}

impl Cast {
    /// The threads to play on.
    pub(crate) fn threads(&self) -> usize {
        let Roles { speaker, user, judge, planner, .. } = &self.roles;
        if [speaker, user, judge, planner].iter().any(|it| it.is_some()) {
            self.concurrency
        } else {
            rayon::current_num_threads()
        }
    }
}

/// See the [module](self).
#[derive(Clone)]
pub struct Arena<'a> {
    /// Reads and words the messages.
    pub(crate) referee: &'a Planner,
    pub(crate) task: Arc<Task>,
    pub(crate) cast: &'a Cast,
    pub(crate) human: Arc<HumanModel>,
    habits: Arc<Habits>,
    /// One for each objective that a classifier scores.
    classifiers: Vec<Option<Arc<Encoder>>>,
}

impl<'a> Arena<'a> {
    /// The arena for goals of one type. `bundle` is the referee's.
    pub fn new(
        referee: &'a Planner,
        bundle: &Bundle,
        goal_type: &str,
        cast: &'a Cast,
        compute: &Compute,
    ) -> Result<Self> {
        let specialist = referee.specialist(goal_type)?;
        let (task, habits) = (specialist.task.clone(), specialist.habits.clone());
        let is_scripted = task.has_reactions() || !habits.is_empty() || Task::BUILT_IN.contains(&goal_type);
        if !is_scripted && cast.roles.user.is_none() {
            bail!(BadInput(format!(
                "{goal_type} has nobody to talk to: give it [[reactions]], logs, or an LLM with --user"
            )));
        }
        let human = if bundle.task() == model::TASK {
            bundle.json(model::OPPONENT)
        } else {
            model::starter()?.json(model::OPPONENT)
        }?;
        Ok(Self {
            referee,
            classifiers: scoring::classifiers(&task, cast, compute)?,
            task,
            cast,
            human: Arc::new(human),
            habits,
        })
    }

    /// The same with no LLM and no classifier, where episodes cost nothing.
    pub(crate) fn by_rule(&self) -> Self {
        static NOBODY: std::sync::LazyLock<Cast> = std::sync::LazyLock::new(Cast::default);
        Self { cast: &NOBODY, classifiers: vec![None; self.classifiers.len()], ..self.clone() }
    }

    /// Whether acts alone decide the rewards and the replies.
    pub(crate) fn needs_no_text(&self) -> bool {
        let is_judged = self.task.objectives.values().any(|it| self.is_judged(it.get_ref()));
        self.cast.roles.user.is_none() && !is_judged && self.classifiers.iter().all(Option::is_none)
    }

    /// The kinds of user that `names` means: `held-out`, `training`, or a list.
    pub fn kinds(&self, names: &str) -> Result<Vec<usize>> {
        let users = &self.task.users;
        let find = |name: &str| {
            let known = || users.keys().cloned().collect::<Vec<_>>().join(", ");
            Ok(users.get_index_of(name.trim()).ok_or_else(|| {
                BadInput(format!("unknown opponent `{name}`; there are held-out, training, {}", known()))
            })?)
        };
        match (names, self.task.kinds(true)) {
            ("held-out", kinds) if !kinds.is_empty() => Ok(kinds),
            ("held-out" | "training", _) => Ok(self.task.kinds(false)),
            _ => names.split(',').map(find).collect(),
        }
    }

    pub(crate) fn kind_name(&self, kind: usize) -> &str {
        self.task.users.get_index(kind).expect("the place is a kind's").0
    }
}

/// Whether an LLM gave no usable message for one conversation, as after a content filter. Others may still work.
pub(crate) fn is_unreadable(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(forespeak_llm::Error::Unreadable(_)))
}
