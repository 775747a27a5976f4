//! The request: a goal, the caller's trade-offs and the conversation so far.

mod encoding;
mod error;
pub(crate) mod goal;
pub(crate) mod message;
mod sampling;
mod stream;
mod weights;

use serde::{Deserialize, Serialize};

pub use encoding::{decode_request, replace_lone_surrogates};
pub use error::{RequestError, parse_json};
pub use goal::Goal;
use goal::{Typed, WireGoal, by_goal_type};
use message::ChatMessage;
pub use message::Message;
pub use sampling::{Sampler, Sampling};
pub use stream::Documents;
pub use weights::ByObjective;

use crate::script::LONGEST_TEXT;
use crate::task::Task;
use crate::{OBJECTIVES, Preference};

/// The largest request, in bytes.
pub const MAX_BYTES: usize = 4 << 20;
/// The most messages in a request.
pub const MAX_MESSAGES: usize = 2000;

/// The most wordings that a model is asked for, or that a caller gives.
pub const MAX_CANDIDATES: usize = 16;

/// How the move is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// The Q-network's best action (PADPP).
    #[default]
    Policy,
    /// Tree search over diffusion roll-outs (DiffTOD).
    Search,
    /// The search, with Q as prior and leaf value.
    Hybrid,
    /// A search whose roll-outs are drafted in words.
    Text,
}

impl std::fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// A request for the next move.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// What we want.
    pub goal: Goal,
    /// How the goal's objectives are traded off; its default if empty.
    pub preferences: ByObjective,
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// How the move is chosen; the default if absent.
    pub planner: Option<Strategy>,
    /// Whether the plan is written out in words; not if absent.
    pub draft: Option<bool>,
    /// For each turn of a drafted plan, its text with [`MASK`](crate::script::MASK) for each token to draw.
    pub pins: Vec<Option<String>>,
    /// How those words are drawn.
    pub sampling: Sampling,
    /// Keys every random choice; derived from the request if absent.
    pub seed: Option<u64>,
    /// Turns of the plan to return; all if absent.
    pub lookahead: Option<usize>,
    /// The wordings that a model is asked for, to be ranked by their consistency.
    pub candidates: Option<usize>,
    /// The caller's own wordings of the move, to be checked and ranked in place of a model's.
    pub wordings: Vec<String>,
    /// Whether the answer has its reply's consistency, and the tree of a bargaining search.
    pub explain: bool,
    /// More ways to say a `reach` or `recommend` goal's target. They guide drafts, and are never sent.
    pub paraphrases: Vec<String>,
}

impl Request {
    /// A request with no messages yet, and the default of everything else.
    pub fn new(goal: impl Into<Goal>) -> Self {
        Self {
            goal: goal.into(),
            preferences: ByObjective::default(),
            draft: None,
            pins: Vec::new(),
            sampling: Sampling::default(),
            messages: Vec::new(),
            planner: None,
            seed: None,
            lookahead: None,
            candidates: None,
            wordings: Vec::new(),
            explain: false,
            paraphrases: Vec::new(),
        }
    }

    /// Parses and checks a JSON request.
    pub fn from_json(json: &str) -> Result<Self, RequestError> {
        if json.len() > MAX_BYTES {
            return Err(RequestError::too_large());
        }
        let json = &replace_lone_surrogates(json.trim_start_matches('\u{feff}'));
        // Serde would take a list's items for the fields, in order.
        if json.trim_start().starts_with('[') {
            return Err(RequestError::whole(
                "a request is an object, not a list; put several one after another",
            ));
        }
        let TypedRequest { goal } = parse_json(json)?;
        let request = by_goal_type!(goal.r#type, parse(json))?;
        request.validate().map(|()| request)
    }

    /// Checks a request that was built in code. The goal of a task file is checked by the planner that has it.
    pub fn validate(&self) -> Result<(), RequestError> {
        check_length(self.messages.len())?;
        self.sampling.validate()?;
        if self.candidates.is_some_and(|it| !(1..=MAX_CANDIDATES).contains(&it)) {
            return Err(RequestError::at("candidates", format!("must be from 1 to {MAX_CANDIDATES}")));
        }
        if self.wordings.len() > MAX_CANDIDATES {
            return Err(RequestError::at("wordings", format!("has more than the limit of {MAX_CANDIDATES}")));
        }
        let pins = self.pins.iter().flatten().map(|it| ("pins", it));
        let mut texts = self.wordings.iter().map(|it| ("wordings", it)).chain(pins);
        if let Some((field, _)) = texts.find(|(_, it)| it.len() > LONGEST_TEXT) {
            return Err(RequestError::at(field, "has a text over the limit of 4,096 bytes"));
        }
        if let Some(task) = Task::built_in(self.goal.type_name()) {
            task.weights(&self.preferences)?;
        }
        match &self.goal {
            Goal::Negotiate(goal) => {
                self.messages
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, it)| message::check_act(index, it.act.as_ref()))?;
                goal.terms.validate()
            }
            Goal::Talk(goal) => goal.validate(),
            Goal::Task(_) => Ok(()),
        }
    }

    /// The preferences of a `negotiate` goal.
    pub fn preference(&self) -> Result<Preference, RequestError> {
        if self.preferences.0.is_empty() {
            return Ok(Preference::default());
        }
        self.preferences.shares(&OBJECTIVES).map(|shares| Preference::normalised(&shares))
    }

    /// Whether the answer takes a drafter.
    pub fn needs_drafter(&self) -> bool {
        (self.draft == Some(true) && self.lookahead != Some(0)) || self.planner == Some(Strategy::Text)
    }
}

fn check_length(messages: usize) -> Result<(), RequestError> {
    if messages > MAX_MESSAGES {
        return Err(RequestError::at(
            "messages",
            format!("has {messages} messages, over the limit of 2,000"),
        ));
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(expecting = "a request object")]
struct TypedRequest {
    goal: Typed,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireRequest<G> {
    goal: G,
    preferences: Option<ByObjective>,
    messages: Option<Vec<ChatMessage>>,
    planner: Option<Strategy>,
    draft: Option<bool>,
    pins: Option<Vec<Option<String>>>,
    sampling: Option<Sampling>,
    seed: Option<u64>,
    lookahead: Option<usize>,
    candidates: Option<usize>,
    wordings: Option<Vec<String>>,
    explain: Option<bool>,
}

fn parse<G: WireGoal>(json: &str) -> Result<Request, RequestError> {
    let wire: WireRequest<G> = parse_json(json)?;
    let messages = wire.messages.unwrap_or_default();
    check_length(messages.len())?;
    let goal = wire.goal.resolve()?;
    Ok(Request {
        preferences: wire.preferences.unwrap_or_default(),
        messages: message::resolve(messages, goal.negotiate().is_some())?,
        planner: wire.planner,
        draft: wire.draft,
        pins: wire.pins.unwrap_or_default(),
        sampling: wire.sampling.unwrap_or_default(),
        seed: wire.seed,
        lookahead: wire.lookahead,
        candidates: wire.candidates,
        wordings: wire.wordings.unwrap_or_default(),
        explain: wire.explain.unwrap_or_default(),
        paraphrases: Vec::new(),
        goal,
    })
}
