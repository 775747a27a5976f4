//! The answer to the goal of a task file.

use forespeak_dialogue::task::{self, History, State};
use forespeak_dialogue::text::{fidelity, normalise};
use forespeak_dialogue::{Side, fingerprint};
use web_time::Instant;

use crate::decide::{Deliberation, Specialist, dot};
use crate::planner::{Outlined, milliseconds};
use crate::read::ActReading;
use crate::situation::Wording;
use crate::{
    Alternative, Answer, ByObjective, Decision, Error, Heard, PlannedTurn, Request, RequestError, Status,
    Timing,
};

/// A task file's conversation, read.
pub struct Errand<'a> {
    specialist: &'a Specialist,
    request: &'a Request,
    pub(crate) history: History,
    heard: Option<ActReading>,
    /// The same on every turn.
    seed: u64,
}

impl<'a> Errand<'a> {
    pub(crate) fn read(
        specialist: &'a Specialist,
        goal: &task::Goal,
        request: &'a Request,
    ) -> Result<Self, Error> {
        if request.needs_drafter() {
            return Err(RequestError::whole("only the built-in goal types can be drafted").into());
        }
        let blank = State::new(&specialist.task, goal)?;
        let (history, heard) = specialist.reader(&blank)?.follow(blank, &request.messages)?;
        let seed = request.seed.unwrap_or_else(|| fingerprint(request.goal.to_json().to_string().bytes()));
        Ok(Self { specialist, request, history, heard, seed })
    }

    /// One of our actions, or one of their acts.
    pub(crate) fn decision(&self, side: Side, place: usize) -> Decision {
        let task = &self.specialist.task;
        let action = (side == Side::Us).then(|| &task.actions()[place]);
        let parameters = action.map(|it| it.parameters.clone()).unwrap_or_default();
        Decision { parameters, ..Decision::of(task.act(side, task.act_of(side, place)).0) }
    }

    pub(crate) fn word(&self, action: usize) -> Result<Wording, Error> {
        let (state, task) = (&self.history.state, &self.specialist.task);
        let (reply, act) = (state.word(Side::Us, action, self.seed)?, task.actions()[action].act);
        let is_stuck = act == task.other(Side::Us) && state.ending()?.is_none();
        Ok(Wording {
            instruction: state
                .instruction(action)?
                .unwrap_or_else(|| format!("Say this in your own words: {reply}")),
            needs_human: is_stuck || task.act(Side::Us, act).1.needs_human,
            reply,
        })
    }

    /// Whether the last message, which is our `text`, reads as `made` and names its parameters, and every
    /// number of its `plain` wording.
    pub(crate) fn ends_with(&self, made: &Decision, text: &str, plain: &str) -> bool {
        let (state, text) = (&self.history.state, normalise(text));
        let is_named = |value: &serde_json::Value| match value.as_f64() {
            Some(figure) => fidelity::stands_by(&text, figure),
            None => value.as_str().is_some_and(|word| text.contains(&normalise(word))),
        };
        state.last_act(Side::Us) == state.task().find_act(Side::Us, &made.act.to_string())
            && made.parameters.values().all(is_named)
            && fidelity::figures(&normalise(plain))
                .into_iter()
                .all(|it| fidelity::figures(&text).contains(&it))
    }

    pub(crate) async fn outline(self, device: &str, read: f32) -> Result<Outlined<'a>, Error> {
        let (started, Self { specialist, request, history, .. }) = (Instant::now(), &self);
        let weights = specialist.task.weights(&request.preferences)?;
        let deliberation = Deliberation::new(specialist, history, request, &weights, self.seed).await?;
        let options = deliberation.weigh(request.planner.unwrap_or_default()).await?;
        let (best, decide) = (options[0].0, milliseconds(started));
        let plan = deliberation.expect(best, request.lookahead.unwrap_or(usize::MAX)).await?;
        let (status, reason) = Status::of(history.state.outcome()?);
        let option = |(action, values): (usize, Vec<f32>)| Alternative {
            made: self.decision(Side::Us, action),
            score: dot(&values, &weights),
            values: ByObjective::new(specialist.task.objective_names(), values),
        };
        let answer = Answer {
            heard: self.heard.as_ref().map(|it| Heard {
                confidence: it.confidence,
                ..Heard::of(self.decision(Side::Them, it.act).act)
            }),
            status,
            reason,
            plan: plan
                .into_iter()
                .map(|(side, it)| PlannedTurn::new(side, self.decision(side, it)))
                .collect(),
            options: options.into_iter().map(option).collect(),
            timing_ms: Timing { read, decide, total: 0.0 },
            ..Answer::new(self.decision(Side::Us, best), self.word(best)?, device)
        };
        Ok(Outlined { answer, scripts: Vec::new(), seed: self.seed, talk: None })
    }
}
