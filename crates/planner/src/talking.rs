//! The answer to a `keywords`, `reach` or `recommend` goal.
//!
//! Word guidance pins each turn's keywords inside it. Semantic guidance pins a paraphrase of the
//! target, one to a draft.

use forespeak_dialogue::script::{Line, Script, talk_header};
use forespeak_dialogue::talk::{self, Aim, Goal, Outcome, Progress, Route, Stop};
use forespeak_dialogue::{Act, Side, fingerprint};
use web_time::Instant;

use crate::decide::{Deliberation, SEARCHED_ROUTES, Specialist, dot, text_search};
use crate::draft::HISTORY_LINES;
use crate::planner::{Outlined, milliseconds};
use crate::situation::Wording;
use crate::{
    Alternative, Answer, ByObjective, Error, PlannedTurn, Planner, Request, Status, Strategy, Timing,
};

/// The most paraphrases that are drafted for one answer.
pub(crate) const MOST_PARAPHRASES: usize = 5;

/// A talk, read.
pub struct Talk<'a> {
    pub(crate) goal: &'a Goal,
    specialist: &'a Specialist,
    request: &'a Request,
    pub(crate) progress: Progress,
    /// The paraphrases in use; for keywords, one empty text.
    pub(crate) targets: Vec<String>,
    /// How many of those, from the first, are the goal's own and may be sent.
    sendable: usize,
    /// The same on every turn.
    seed: u64,
}

impl<'a> Talk<'a> {
    pub(crate) fn read(
        specialist: &'a Specialist,
        goal: &'a Goal,
        request: &'a Request,
    ) -> Result<Self, Error> {
        let (progress, mut targets) =
            (Progress::new(&specialist.task, goal, &request.messages)?, talk::paraphrases(goal));
        let named = if let Aim::Keywords(keywords) = &goal.aim { keywords } else { &targets };
        let seed = request.seed.unwrap_or_else(|| fingerprint(named.concat().bytes()));
        targets.resize(targets.len().max(1), String::new());
        // A second proposal is worded differently from the first.
        let first = seed.wrapping_add(progress.proposals as u64) % targets.len() as u64;
        targets.rotate_left(first as usize);
        let sendable = targets.len();
        targets.extend(request.paraphrases.iter().cloned());
        targets.truncate(MOST_PARAPHRASES);
        Ok(Self { goal, specialist, request, progress, targets, sendable, seed })
    }

    /// The stops of a recommendation's plan, which has our actions and their acts by place.
    fn stops(&self, plan: &[(Side, usize)]) -> Vec<Stop> {
        let Aim::Recommend(recommendation) = &self.goal.aim else { return Vec::new() };
        let act = |&(side, place): &(Side, usize)| (side, self.specialist.task.act_of(side, place));
        recommendation.stops(&self.progress, &plan.iter().map(act).collect::<Vec<_>>())
    }

    pub(crate) fn moves(&self) -> Result<Vec<(usize, Stop)>, Error> {
        if matches!(self.goal.aim, Aim::Recommend(_)) {
            let open = self.progress.history.state.open()?;
            return Ok(open
                .into_iter()
                .map(|action| (action, self.stops(&[(Side::Us, action)]).remove(0)))
                .collect());
        }
        let mut openings: Vec<Stop> = Vec::new();
        for mut route in
            [0.0, 1.0].into_iter().flat_map(|hurry| talk::routes(self.goal, &self.progress, hurry))
        {
            openings.extend(Some(route.stops.remove(0)).filter(|stop| !openings.contains(stop)));
        }
        Ok(openings.into_iter().enumerate().collect())
    }

    /// One route for each move. The first `planned` go on for `turns`, and the rest stop at the move.
    async fn routes(&self, weights: &[f32], planned: usize, turns: usize) -> Result<Vec<Route>, Error> {
        if !matches!(self.goal.aim, Aim::Recommend(_)) {
            return Ok(talk::routes(self.goal, &self.progress, weights[1]));
        }
        let deliberation =
            Deliberation::new(self.specialist, &self.progress.history, self.request, weights, self.seed)
                .await?;
        let mut routes = Vec::new();
        for (action, values) in deliberation.weigh(self.request.planner.unwrap_or_default()).await? {
            let plan =
                deliberation.expect(action, if routes.len() < planned { turns.max(1) } else { 1 }).await?;
            let item = if self.progress.outcome == Outcome::Reached { 1.0 } else { values[1] };
            routes.push(Route { stops: self.stops(&plan), values: [values[0], item] });
        }
        Ok(routes)
    }

    /// `made`, then the subgoal planner's path to the item. None if there is no such planner, the caller
    /// has prescribed the topics, or the item is on the table.
    async fn path_after(&self, made: &Stop) -> Result<Option<Vec<Stop>>, Error> {
        let (Some(pathfinder), Some(about)) = (&self.specialist.pathfinder, self.goal.recommendation())
        else {
            return Ok(None);
        };
        let (Progress { is_prescribed, proposals, outcome, our_acts, .. }, messages) =
            (&self.progress, &self.request.messages);
        let turns_left = self.goal.max_turns.saturating_sub(self.progress.our_turns() + 1);
        if *is_prescribed || *proposals > 0 || *outcome != Outcome::Open || made.is_target || turns_left == 0
        {
            return Ok(None);
        }
        let journey = about.journey(messages, about.past_subgoals(messages, our_acts));
        let allowed = |act: &str| {
            self.specialist.task.find_act(Side::Us, act).is_some() && about.rejected_in(act).is_none()
        };
        let mut path = pathfinder.paths(&[&journey], &allowed).await?.remove(0);
        // The path starts with this turn, whose move is the policy's. And we cannot plan to be asked.
        let is_ahead = |act: &str| made.act != act && act != "q-and-a";
        path.retain(|it| *it == journey.target || (is_ahead(&it.act) && it.topic != journey.target.topic));
        let later = path.drain(path.len().saturating_sub(turns_left)..).flat_map(|subgoal| {
            let is_target = subgoal == journey.target;
            let ours = Stop {
                side: Side::Us,
                act: subgoal.act.into(),
                keywords: subgoal.topic.into_iter().collect(),
                is_target,
            };
            [Stop { side: Side::Them, act: Act::Inform.into(), keywords: Vec::new(), is_target: false }, ours]
        });
        Ok(Some([made.clone()].into_iter().chain(later).collect()))
    }

    pub(crate) async fn outline(self, planner: &Planner, read: f32) -> Result<Outlined<'a>, Error> {
        let (started, request, task) = (Instant::now(), self.request, &self.specialist.task);
        let weights = task.weights(&request.preferences)?;
        let (seed, turns) =
            (self.seed.wrapping_add(request.messages.len() as u64), request.lookahead.unwrap_or(usize::MAX));
        let is_searched = request.planner == Some(Strategy::Text) && self.progress.outcome == Outcome::Open;
        let drafter = planner.drafter().filter(|_| is_searched);
        let is_whole = drafter.is_some() || request.draft == Some(true);
        let mut routes = self
            .routes(
                &weights,
                drafter.map_or(1, |_| SEARCHED_ROUTES),
                if is_whole { usize::MAX } else { turns },
            )
            .await?;
        if let Some(drafter) = drafter.filter(|_| routes[0].stops[0].act != Act::Chat) {
            routes.truncate(SEARCHED_ROUTES);
            text_search(drafter, &self, &mut routes, &weights, seed).await?;
        }
        routes.sort_by(|a, b| dot(&b.values, &weights).total_cmp(&dot(&a.values, &weights)));
        let path = if turns > 1 { self.path_after(&routes[0].stops[0]).await? } else { None };
        let stops = path.as_ref().unwrap_or(&routes[0].stops);

        let (status, reason) = Status::of(self.progress.outcome.clone());
        let shown = &stops[..stops.len().min(turns)];
        let option = |route: &Route| Alternative {
            made: (&route.stops[0]).into(),
            score: dot(&route.values, &weights),
            values: ByObjective::new(task.objective_names(), route.values),
        };
        let answer = Answer {
            heard: self.progress.heard.clone().map(crate::Heard::of),
            status,
            reason,
            plan: shown.iter().map(|stop| PlannedTurn::new(stop.side, stop)).collect(),
            options: routes.iter().map(option).collect(),
            timing_ms: Timing { read, decide: milliseconds(started), total: 0.0 },
            ..Answer::new((&stops[0]).into(), self.word(&stops[0], 0)?, planner.device_name())
        };
        let scripts = match stops.iter().any(|stop| stop.is_target) {
            _ if request.draft != Some(true) || shown.is_empty() => Vec::new(),
            true => self.targets.iter().map(|target| self.script(stops, target)).collect(),
            false => vec![self.script(shown, "")],
        };
        Ok(Outlined { answer, scripts, seed, talk: Some(self) })
    }

    /// Words a move, with the paraphrase of this number where it is to say one.
    pub(crate) fn word(&self, made: &Stop, target: usize) -> Result<Wording, Error> {
        let target = &self.targets[if target < self.sendable { target } else { 0 }];
        let reply = talk::word(made, target, self.goal, &self.progress, self.seed)?;
        Ok(Wording {
            reply: reply.text,
            needs_human: reply.defers,
            instruction: talk::instruction(made, target, &self.progress)?,
        })
    }

    /// Whether our last message, `text`, got as far as the phrase book's did in `expected`, and no further.
    pub(crate) fn matches(&self, expected: &Self, text: &str) -> bool {
        let (got, expected) = (&self.progress, &expected.progress);
        // Topics that we found ourselves may come up early; the caller's may not.
        let keeps_pace = got.remaining == expected.remaining
            || (!got.is_prescribed && got.remaining.iter().all(|it| expected.remaining.contains(it)));
        let offends = matches!(&self.goal.aim, Aim::Recommend(it) if it.rejected_in(text).is_some());
        (&got.outcome, got.proposals) == (&expected.outcome, expected.proposals) && keeps_pace && !offends
    }

    pub(crate) fn script(&self, stops: &[Stop], target: &str) -> Script {
        let messages = &self.request.messages;
        let history = messages[messages.len().saturating_sub(HISTORY_LINES)..]
            .iter()
            .map(|it| Line::said(it.side, &it.text));
        let line = |stop: &Stop| {
            if stop.is_target {
                Line::said(stop.side, target)
            } else {
                Line::around(stop.side, &stop.keywords)
            }
        };
        // Left free, the drafter would bring keywords up out of turn.
        let avoided = match &self.goal.aim {
            Aim::Keywords(_) => self.progress.remaining.clone(),
            Aim::Reach { .. } => Vec::new(),
            Aim::Recommend(recommendation) => recommendation.profile.rejects.clone(),
        };
        Script {
            header: talk_header(Some(self.goal)),
            history: history.collect(),
            plan: stops.iter().map(line).collect(),
            avoided,
        }
    }
}
