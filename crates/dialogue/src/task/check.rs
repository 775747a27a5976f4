//! Finds the mistakes in a task file before it is used.

use std::collections::HashSet;
use std::ops::Range;

use toml::Spanned;

use super::expression::is_function;
use super::file::Trait;
use super::scope::Group;
use super::{ActRules, Expression, OTHER, Objective, Rules, Task, TaskError, Template, is_same_name, listed};
use crate::Side;
use crate::bargain::Terms;

const MOST_ENTRIES: usize = 100;
const MOST_ACTIONS: usize = 500;
const MOST_OBJECTIVES: usize = 8;
const ALWAYS: [&str; 11] = [
    "goal",
    "said",
    "heard",
    "ours",
    "theirs",
    "said_ago",
    "heard_ago",
    "latest",
    "turn",
    "turns_left",
    "answered",
];
/// Names that a message, a move or an expression has its own use for.
const RESERVED: [&str; 9] =
    ["act", "role", "content", "score", "values", "keywords", "is_over", "text", "conversation"];

/// Where in the file something stands, which decides what it may read.
#[derive(Clone, Copy)]
enum Place {
    /// It may read this many of the facts.
    Fact(usize),
    Ending,
    Outcome,
    Move,
    Reading,
    /// It may read this many of the traits.
    User(usize),
}

fn require(task: &Task, holds: bool, span: Range<usize>, rule: &str) -> Result<(), TaskError> {
    if holds { Ok(()) } else { Err(task.fault(span, rule)) }
}

/// Refuses what would be too large to list.
pub(super) fn sizes(task: &Task) -> Result<(), TaskError> {
    let tables = [task.acts.len(), task.replies.len(), task.facts.len(), task.traits.len(), task.goal.len()];
    require(
        task,
        tables.iter().all(|&it| it <= MOST_ENTRIES),
        0..0,
        "a table is over the limit of 100 entries",
    )?;
    let mut actions = 0_usize;
    for act in task.acts.values() {
        let choices = act.get_ref().parameters.values().map(Vec::len).fold(1, usize::saturating_mul);
        require(task, choices > 0, act.span(), "each parameter needs a value")?;
        actions = actions.saturating_add(choices);
        require(
            task,
            actions <= MOST_ACTIONS,
            act.span(),
            "the acts' parameters are over the limit of 500 moves",
        )?;
    }
    Ok(())
}

pub(super) fn contents(task: &Task) -> Result<(), TaskError> {
    let check = Checker(task);
    check.heading()?;
    for (name, field) in &task.goal {
        check.identifier(name, field.span(), &["type", "max_turns"])?;
        field.get_ref().check().map_err(|message| task.fault(field.span(), format!("{name}: {message}")))?;
    }
    for (place, (name, fact)) in task.facts.iter().enumerate() {
        check.variable(name, fact.span())?;
        check.expression(Some(fact), Place::Fact(place))?;
    }
    for side in [Side::Us, Side::Them] {
        task.acts_of(side)
            .iter()
            .enumerate()
            .try_for_each(|(place, (name, act))| check.act(side, place, name, act))?;
    }
    task.limits.values().try_for_each(|limit| check.expression(Some(limit), Place::Move))?;
    task.endings.values().try_for_each(|it| check.expression(Some(&it.get_ref().when), Place::Ending))?;
    for (name, objective) in &task.objectives {
        let is_free = !["score", "turns", "success_rate", "quality", "entropy"].contains(&name.as_str());
        require(task, is_free, objective.span(), "an evaluation has its own measure of that name")?;
        check.objective(objective)?;
    }
    check.users()?;
    for (prompt, template) in &task.prompts {
        let known = [&["setting", "transcript"], prompt.variables()].concat();
        let root = |path: &String| path.split('.').next().unwrap_or_default().to_owned();
        let mut used = template.get_ref().variables().into_iter().map(|path| root(&path));
        if let Some(name) = used.find(|name| !known.contains(&name.as_str()) && !is_function(name)) {
            return Err(task.fault(
                template.span(),
                format!("unknown name `{name}`; this prompt has {}", listed(known)),
            ));
        }
    }
    Ok(())
}

struct Checker<'a>(&'a Task);

impl Checker<'_> {
    fn heading(&self) -> Result<(), TaskError> {
        let (task, span) = (self.0, self.0.file.name.span());
        let is_built_in = Task::BUILT_IN.contains(&task.name());
        // Code reads a built-in type's objectives by their places.
        let objectives = match task.name() {
            "negotiate" => crate::OBJECTIVES.into(),
            "recommend" => vec!["sentiment", "item"],
            "keywords" => vec!["coverage", "brevity"],
            "reach" => vec!["success", "brevity"],
            _ => task.objective_names(),
        };
        let rules = [
            (
                is_plain(task.name()) && task.name() != "draft",
                "the name must be letters, digits, - and _, and not `draft`",
            ),
            (
                is_built_in || task.rules == Rules::File,
                "only a built-in goal type has `rules = \"built-in\"`",
            ),
            (!is_built_in || task.rules == Rules::BuiltIn, "that is the name of a built-in goal type"),
            (
                objectives == task.objective_names(),
                "a built-in goal type keeps its objectives, in their order",
            ),
            (task.acts.len() > 1, "the task needs an act: add a table such as [acts.greet]"),
            (
                (1..=MOST_OBJECTIVES).contains(&task.objectives.len()),
                "the task needs from 1 to 8 [objectives]",
            ),
            (
                task.objectives.values().any(|it| it.get_ref().weight > 0.0),
                "some objective needs a weight above zero",
            ),
            (!task.kinds(false).is_empty(), "some kind of user must not be held out"),
        ];
        rules.into_iter().try_for_each(|(holds, rule)| require(task, holds, span.clone(), rule))?;
        if let Some(turns) = &task.max_turns {
            Terms::check_turns(*turns.get_ref())
                .map_err(|it| task.fault(turns.span(), format!("max_turns {}", it.message)))?;
        }
        self.template(Some(&task.setting), Place::Ending)?;
        self.template(task.success.as_ref(), Place::Ending)
    }

    fn identifier(&self, name: &str, span: Range<usize>, taken: &[&str]) -> Result<(), TaskError> {
        require(
            self.0,
            is_plain(name) && !name.contains('-'),
            span.clone(),
            &format!("`{name}` must be letters, digits and _"),
        )?;
        require(self.0, !taken.contains(&name), span, &format!("the name `{name}` is taken"))
    }

    /// A name that expressions use by itself.
    fn variable(&self, name: &str, span: Range<usize>) -> Result<(), TaskError> {
        let is_both = self.0.facts.contains_key(name) && Group::Parameter.find(self.0, name).is_some();
        let groups = Group::ALL.map(|(name, _)| name);
        self.identifier(
            name,
            span,
            &[&ALWAYS[..], &RESERVED, &groups, is_both.then_some(name).as_slice()].concat(),
        )
    }

    fn act(&self, side: Side, place: usize, name: &str, act: &Spanned<ActRules>) -> Result<(), TaskError> {
        let (task, rules) = (self.0, act.get_ref());
        let is_chosen = rules.when.is_some() || rules.most.is_some() || rules.forced.is_some();
        let is_scalar = |values: &Vec<serde_json::Value>| {
            values.iter().all(|it| it.is_number()) || values.iter().all(|it| it.is_string())
        };
        let checks = [
            (is_plain(name), "an act's name must be letters, digits, - and _"),
            (
                task.acts_of(side).keys().take(place).all(|it| !is_same_name(it, name)),
                "an earlier act has the same name",
            ),
            (
                task.rules == Rules::BuiltIn || side == Side::Them || !rules.phrases.is_empty(),
                "an act needs `phrases`",
            ),
            (
                side == Side::Us
                    || !(is_chosen || rules.instruction.is_some() || !rules.parameters.is_empty()),
                "a reply has no `when`, `most`, `forced`, `instruction` or `parameters`",
            ),
            (name != OTHER || rules.parameters.is_empty(), "`other` has no parameters"),
            (
                rules.parameters.values().all(is_scalar),
                "a parameter's values must be all numbers or all text",
            ),
        ];
        checks.into_iter().try_for_each(|(holds, rule)| require(task, holds, act.span(), rule))?;
        rules.parameters.keys().try_for_each(|name| self.variable(name, act.span()))?;
        self.expression(rules.when.as_ref(), Place::Move)?;
        self.expression(rules.forced.as_ref(), Place::Move)?;
        self.expression(rules.detect.as_ref(), Place::Reading)?;
        let place = if side == Side::Us { Place::Move } else { Place::Outcome };
        rules.phrases.iter().chain(&rules.instruction).try_for_each(|it| self.template(Some(it), place))
    }

    fn objective(&self, objective: &Spanned<Objective>) -> Result<(), TaskError> {
        let (task, it) = (self.0, objective.get_ref());
        let models = usize::from(it.classifier.is_some()) + usize::from(it.judge.is_some());
        let checks = [
            (it.weight.is_finite() && it.weight >= 0.0, "a weight must be zero or more"),
            (
                it.value.is_some() || models > 0 || task.name() == "negotiate",
                "an objective needs `value`, `classifier` or `judge`",
            ),
            (models < 2, "an objective has `classifier` or `judge`, not both"),
            (
                it.scores.is_empty() == (models == 0),
                "`scores` goes with `classifier` or `judge`, and they need it",
            ),
            (
                it.scores.values().chain([&it.floor]).all(|it| it.is_finite()),
                "`scores` and `floor` must be finite",
            ),
        ];
        checks.into_iter().try_for_each(|(holds, rule)| require(task, holds, objective.span(), rule))?;
        self.expression(it.when.as_ref(), Place::Outcome)?;
        self.expression(it.value.as_ref(), Place::Outcome)?;
        self.template(it.judge.as_ref(), Place::Outcome)
    }

    fn users(&self) -> Result<(), TaskError> {
        let (task, all) = (self.0, Place::User(self.0.traits.len()));
        for (name, own) in
            task.traits.iter().chain(task.users.values().flat_map(|kind| &kind.get_ref().traits))
        {
            let unknown = || task.fault(own.span(), format!("`{name}` is not in [traits]"));
            let place = task.traits.get_index_of(name).ok_or_else(unknown)?;
            if let Trait::Computed(expression) = own.get_ref() {
                self.names(expression.variables(), own.span(), Place::User(place))?;
            }
        }
        task.users.values().try_for_each(|kind| self.template(kind.get_ref().persona.as_ref(), all))?;
        for reaction in &task.reactions {
            self.expression(reaction.when.as_ref(), all)?;
            for (name, weight) in &reaction.replies {
                task.require_act(Side::Them, name).map_err(|message| task.fault(weight.span(), message))?;
                self.expression(Some(weight), all)?;
            }
        }
        Ok(())
    }

    fn expression(&self, it: Option<&Spanned<Expression>>, place: Place) -> Result<(), TaskError> {
        it.map_or(Ok(()), |it| self.names(it.get_ref().variables(), it.span(), place))
    }

    fn template(&self, it: Option<&Spanned<Template>>, place: Place) -> Result<(), TaskError> {
        let Some(it) = it else { return Ok(()) };
        if let Some(name) = it.get_ref().single_braces() {
            return Err(self
                .0
                .fault(it.span(), format!("write {{{{ {name} }}}}, with two braces on each side")));
        }
        self.names(it.get_ref().variables(), it.span(), place)
    }

    fn names(&self, used: HashSet<String>, span: Range<usize>, place: Place) -> Result<(), TaskError> {
        let task = self.0;
        let mut known = ALWAYS.to_vec();
        known.extend(
            task.facts
                .keys()
                .take(if let Place::Fact(earlier) = place { earlier } else { usize::MAX })
                .map(String::as_str),
        );
        match place {
            Place::Fact(_) | Place::Ending => {}
            Place::Outcome => known.extend(["ended", "is_over"]),
            Place::Move => known
                .extend(["ended", "move"].into_iter().chain(task.parameters.iter().map(|it| it.0.as_str()))),
            Place::Reading => known.push("text"),
            Place::User(_) => known.push("user"),
        }
        let mut used: Vec<String> = used.into_iter().collect();
        used.sort();
        for path in &used {
            let mut parts = path.split('.');
            let (root, attribute) = (parts.next().unwrap_or_default(), parts.next());
            if !known.contains(&root) && !is_function(root) {
                return Err(
                    task.fault(span, format!("unknown name `{root}`; here there are {}", listed(known)))
                );
            }
            let Some(group) = Group::named(root) else { continue };
            let most =
                if let (Group::User, Place::User(earlier)) = (group, place) { earlier } else { usize::MAX };
            if attribute.and_then(|it| group.find(task, it)).is_none_or(|found| found >= most) {
                let names = (0..most)
                    .map_while(|at| group.attribute(task, at))
                    .map(|it| format!("{root}.{}", it.replace('-', "_")));
                return Err(
                    task.fault(span, format!("unknown name `{path}`; here there are {}", listed(names)))
                );
            }
        }
        Ok(())
    }
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
}
