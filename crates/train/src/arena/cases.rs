//! What conversations are about: taken from a dialogue file, or made up.

use std::path::Path;

use anyhow::Result;
use forespeak::talk::{self, Aim, Profile, Recommendation};
use forespeak::{Goal, Task, Terms};
use forespeak_dialogue::data::{DataError, Dialogue};
use forespeak_dialogue::task::State;
use forespeak_dialogue::{Random, simulate};
use rand::RngExt;
use rand::seq::IndexedRandom;

const TOPICS: [&str; 16] = [
    "travel",
    "gardening",
    "football",
    "drawing",
    "coffee",
    "history",
    "cycling",
    "chess",
    "camping",
    "photography",
    "baking",
    "sailing",
    "poetry",
    "astronomy",
    "dogs",
    "trains",
];
const ITEMS: [(&str, &str); 5] = [
    ("movie", "The Long Harbour"),
    ("music", "Paper Lanterns"),
    ("food", "Lemon Risotto"),
    ("poi", "Mill Lane Kitchen"),
    ("book", "Salt and Cedar"),
];

/// See the [module](self).
#[derive(Clone, Debug)]
pub enum Case {
    /// Something to bargain over. Roles and limits are drawn for each episode.
    Listing {
        /// Its prices.
        prices: simulate::Case,
        /// Its name.
        item: String,
        /// Its text.
        description: String,
    },
    /// A whole goal.
    Goal(Goal),
}

impl Case {
    /// The goal type that a dialogue's own contents call for, if they tell.
    pub fn goal_type(dialogue: &Dialogue) -> Option<&str> {
        let of_task = dialogue.task_goal.as_ref().map(|goal| goal.task.as_str()).filter(|it| !it.is_empty());
        dialogue.case.map(|_| "negotiate").or(dialogue.goal.as_ref().map(talk::Goal::type_name)).or(of_task)
    }

    /// The case of a dialogue in `file`. None if it has no goal for this task.
    pub fn of(
        dialogue: &Dialogue,
        task: &std::sync::Arc<Task>,
        file: &Path,
    ) -> Result<Option<Self>, DataError> {
        let fault = |cause: String| DataError {
            path: file.into(),
            message: format!("line {}: {cause}", dialogue.line),
        };
        if let Some(other) = Self::goal_type(dialogue).filter(|it| *it != task.name()) {
            return Err(fault(format!("its goal is of the type {other}, not {}", task.name())));
        }
        if let Some(goal) = &dialogue.task_goal {
            let mut goal = forespeak::task::Goal { task: task.name().into(), ..goal.clone() };
            task.convert_goal_cells(&mut goal).map_err(fault)?;
            State::new(task, &goal).map_err(|error| fault(error.to_string()))?;
            return Ok(Some(Self::Goal(goal.into())));
        }
        let listing = |prices| Self::Listing {
            prices,
            item: dialogue.item.clone(),
            description: dialogue.description.clone(),
        };
        Ok(dialogue.case.map(listing).or(dialogue.goal.clone().map(|goal| Self::Goal(goal.into()))))
    }

    /// A made-up case.
    pub fn made_up(task: &Task, random: &mut Random) -> Result<Self> {
        if task.name() == "negotiate" {
            return Ok(Self::Listing {
                prices: simulate::Case::random(random),
                item: "item".into(),
                description: String::new(),
            });
        }
        let mut topics = |least: usize, most: usize| {
            let count = random.random_range(least..=most);
            TOPICS.sample(random, count).map(|&it| it.to_owned()).collect::<Vec<String>>()
        };
        let aim = match task.name() {
            "keywords" => Aim::Keywords(topics(2, 12)),
            "reach" => Aim::Reach {
                utterances: vec![format!("Our club meets to talk about {}.", topics(1, 2).join(" and "))],
                topics: topics(0, 2),
            },
            "recommend" => {
                Aim::Recommend(Box::new(recommendation([topics(0, 4), topics(0, 3), topics(1, 3)], random)))
            }
            _ => return Ok(Self::Goal(task.draw_goal(random)?.into())),
        };
        Ok(Self::Goal(talk::Goal { aim, max_turns: Terms::DEFAULT_TURNS }.into()))
    }

    /// Its contents.
    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Listing { prices, item, description } => {
                serde_json::json!([prices.list_price, prices.buyer_target, item, description])
            }
            Self::Goal(goal) => goal.to_json(),
        }
    }

    pub(crate) fn recommendation(&self) -> Option<&Recommendation> {
        if let Self::Goal(Goal::Talk(talk::Goal { aim: Aim::Recommend(it), .. })) = self {
            Some(it)
        } else {
            None
        }
    }

    /// The same with another `max_turns`. A listing has none of its own.
    pub(crate) fn with_turns(mut self, turns: Option<usize>) -> Self {
        match (&mut self, turns) {
            (Self::Goal(Goal::Talk(goal)), Some(turns)) => goal.max_turns = turns,
            (Self::Goal(Goal::Task(goal)), Some(_)) => goal.max_turns = turns,
            _ => {}
        }
        self
    }
}

fn recommendation([likes, linked, topics]: [Vec<String>; 3], random: &mut Random) -> Recommendation {
    let (domain, item) = ITEMS[random.random_range(0..ITEMS.len())];
    let others = ITEMS.iter().map(|it| it.0).chain(["weather"]).filter(|it| *it != domain);
    let rejects = others.filter(|_| random.random_ratio(1, 5)).map(String::from).collect();
    let mut knowledge: Vec<[String; 3]> =
        linked.into_iter().map(|it| [it, "features in".into(), item.into()]).collect();
    knowledge.extend(random.random_ratio(2, 3).then(|| [item, "rating", "8.3"].map(String::from)));
    Recommendation {
        item: item.into(),
        domain: domain.into(),
        profile: Profile { likes, rejects, ..Profile::default() },
        knowledge,
        topics: if random.random_ratio(1, 10) { topics } else { Vec::new() },
        utterances: Vec::new(),
    }
}
