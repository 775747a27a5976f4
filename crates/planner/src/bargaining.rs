//! The answer to a `negotiate` goal.

use std::sync::Arc;

use forespeak_dialogue::bargain::{self, Goal, Negotiation};
use forespeak_dialogue::task::{self, State, Task};
use forespeak_dialogue::text::{PhraseBook, cues, fidelity, instruction, normalise};
use forespeak_dialogue::{Act, Move, Preference, Side, Values, fingerprint};
use serde_json::json;
use web_time::Instant;

use crate::decide::Weighed;
use crate::decide::uct::Tried;
use crate::draft::Scene;
use crate::planner::{Outlined, milliseconds};
use crate::read::{Reader, Understanding};
use crate::situation::Wording;
use crate::{
    Alternative, Answer, Branch, Deal, Decision, Error, Fork, PlannedTurn, Planner, Request, RequestError,
    Standing, Status, Timing,
};

/// The most characters of the item and its description that a prompt quotes.
const QUOTED_LENGTH: usize = 2000;

/// A negotiation, read.
pub struct Bargain<'a> {
    task: &'a Arc<Task>,
    goal: &'a Goal,
    request: &'a Request,
    pub(crate) understanding: Understanding,
}

impl<'a> Bargain<'a> {
    pub(crate) fn read(reader: &Reader, task: &'a Arc<Task>, goal: &'a Goal, request: &'a Request) -> Self {
        Self { task, goal, request, understanding: reader.follow(goal, &request.messages) }
    }

    pub(crate) fn state(&self) -> Result<State, RequestError> {
        let Goal { item, description, currency, terms } = self.goal;
        let [item, description] =
            [item, description].map(|text| text.chars().take(QUOTED_LENGTH).collect::<String>());
        let fields = json!({ "role": terms.role, "other_role": terms.role.other(), "item": item, "description": description,
            "list_price": currency.write(terms.list_price) });
        State::new(self.task, &task::Goal::of(fields, terms.max_turns))
    }

    pub(crate) fn moves(&self) -> Vec<(usize, Decision)> {
        let negotiation = &self.understanding.negotiation;
        match negotiation.forced_move() {
            Some(made) => vec![(0, made.into())],
            None => negotiation.choices().into_iter().map(|it| (it.action.index(), it.made.into())).collect(),
        }
    }

    pub(crate) fn word(&self, made: Move) -> Wording {
        let Understanding { negotiation, questions, .. } = &self.understanding;
        let reply = PhraseBook::built_in().word(made, questions, self.goal, negotiation, self.request.seed);
        Wording {
            needs_human: reply.defers || negotiation.overstepped,
            reply: reply.text,
            instruction: instruction(made, questions, self.goal, negotiation),
        }
    }

    /// Whether our last message, `text`, left things as the phrase book's wording of `made` did in `expected`.
    pub(crate) fn matches(&self, expected: &Self, made: &Decision, text: &str) -> bool {
        let (text, [got, expected]) =
            (normalise(text), [self, expected].map(|it| &it.understanding.negotiation));
        let summary = |it: &Negotiation| {
            (it.status, it.ours.standing(), it.theirs.standing(), it.turns.last().map(|it| it.made))
        };
        let is_plain =
            if made.act == Act::Agree { cues::is_plain_assent(&text) } else { !fidelity::closes(&text) };
        summary(got) == summary(expected)
            && is_plain
            && made.price.is_none_or(|price| fidelity::stands_by(&text, price.amount()))
            && cues::condition(&text).is_none()
    }

    pub(crate) async fn outline(self, planner: &Planner, read: f32) -> Result<Outlined<'a>, Error> {
        let (started, Self { goal, request, .. }) = (Instant::now(), &self);
        let negotiation = &self.understanding.negotiation;
        let preference = Preference::normalised(&self.task.weights(&request.preferences)?);
        let seed = request.seed.unwrap_or_else(|| default_seed(negotiation));
        let drafter = planner.drafter().filter(|_| request.needs_drafter());
        let scene = drafter.map(|drafter| Scene::new(drafter, goal, &request.messages, negotiation));
        let (decider, strategy) =
            (planner.decider().seeing(&request.messages).await?, request.planner.unwrap_or_default());
        let (options, tree) =
            decider.explore(negotiation, preference, strategy, scene.as_ref(), seed).await?;
        let (next_move, decide) = (options[0].made, milliseconds(started));

        let turns = request.lookahead.unwrap_or(usize::MAX);
        let plan = decider.imagination.expect(negotiation, next_move, preference, turns, seed).await?;
        let (status, reason) = match negotiation.status {
            bargain::Status::Open => (Status::Open, None),
            bargain::Status::Reached(_) => (Status::Reached, None),
            bargain::Status::Failed(Side::Them) => (Status::Failed, Some("they walked away".into())),
            bargain::Status::Failed(Side::Us) => (Status::Failed, Some("we walked away".into())),
        };
        let answer = Answer {
            heard: self.understanding.heard.clone().map(crate::Reading::named),
            status,
            deal: negotiation.deal().map(|price| Deal { price }),
            reason,
            standing: Standing { ours: negotiation.ours.standing(), theirs: negotiation.theirs.standing() },
            plan: plan.iter().map(|turn| PlannedTurn::new(turn.side, turn.made)).collect(),
            options: options.into_iter().map(Alternative::from).collect(),
            tree: if request.explain { branches(tree, preference) } else { Vec::new() },
            timing_ms: Timing { read, decide, total: 0.0 },
            ..Answer::new(next_move.into(), self.word(next_move), planner.device_name())
        };
        let scene = scene.filter(|_| request.draft == Some(true) && !plan.is_empty());
        Ok(Outlined {
            answer,
            scripts: scene.map(|it| it.script(plan)).into_iter().collect(),
            seed,
            talk: None,
        })
    }
}

impl From<Weighed> for Alternative {
    fn from(Weighed { made, score, values }: Weighed) -> Self {
        Self { made: made.into(), score, values: values.into() }
    }
}

fn branches(tried: Vec<Tried<Move, Values>>, preference: Preference) -> Vec<Branch> {
    let fork = |(made, count, moves): (Move, _, _)| Fork {
        made: made.into(),
        count,
        moves: branches(moves, preference),
    };
    let branch = |Tried { made, value, visits, replies }| Branch {
        option: Weighed::new(made, value, preference).into(),
        visits,
        replies: Vec::from_iter(replies.into_iter().map(fork)),
    };
    let mut branches: Vec<Branch> = tried.into_iter().map(branch).collect();
    branches.sort_by(|a, b| b.option.score.total_cmp(&a.option.score));
    branches
}

/// Depends on the goal and on what the messages meant, so that neither asking again nor rewording
/// can fish for a better price.
fn default_seed(negotiation: &Negotiation) -> u64 {
    fingerprint(serde_json::to_vec(&(&negotiation.terms, &negotiation.turns)).expect("these are plain data"))
}
