//! One turn: read, decide, look ahead, word, and draft if asked.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use forespeak_dialogue::consistency::Weigher;
use forespeak_dialogue::random;
use forespeak_dialogue::script::{Script, Words};
use serde::Serialize;
use web_time::Instant;

use crate::decide::{Decider, Specialist};
use crate::draft::{Draft, Job, TextWatcher, missing_drafter};
use crate::read::Reader;
use crate::situation::{Situation, Talk, Wording};
use crate::{
    Answer, Bundle, ByObjective, Compute, DeviceChoice, Drafter, Error, PlannedTurn, Replier, Request,
    RequestError, Task, model,
};

/// A loaded model. It keeps no state between requests, and can be shared between threads.
pub struct Planner {
    reader: Reader,
    decider: Decider,
    /// By goal type. A built-in one is loaded when it is first needed.
    specialists: BTreeMap<String, OnceLock<Specialist>>,
    drafter: Option<Drafter>,
    replier: Option<Replier>,
    weigher: Weigher,
    compute: Compute,
}

/// Is shown the plan after each of the drafter's passes, with `░` in its texts for each mask.
pub type Watcher<'a> = &'a (dyn Fn(&[PlannedTurn]) + Sync);

/// A goal type that a planner answers.
#[derive(Clone, Debug, Serialize)]
pub struct GoalType {
    /// The `type` of its goals.
    pub name: String,
    /// Its objectives, with their default weights.
    pub preferences: ByObjective,
    /// For a task file, a goal made up from its fields' examples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<serde_json::Value>,
}

/// An answer whose plan is not yet in words.
pub(crate) struct Outlined<'a> {
    pub(crate) answer: Answer,
    /// The ways to put it in words; none if it is not to be.
    pub(crate) scripts: Vec<Script>,
    pub(crate) seed: u64,
    /// A talk's reply depends on which of them is chosen.
    pub(crate) talk: Option<Talk<'a>>,
}

impl Outlined<'_> {
    /// Lays the caller's pins over the scripts.
    fn pin(&mut self, pins: &[Option<String>]) -> Result<(), RequestError> {
        for (turn, line) in
            self.answer.plan.iter_mut().zip(self.scripts.iter().take(1).flat_map(|it| &it.plan))
        {
            turn.is_fixed = matches!(line.words, Words::Given(_));
        }
        for (at, template) in pins.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))) {
            let fault = |cause: String| Err(RequestError::at(format!("pins[{at}]"), cause));
            if self.scripts.is_empty() {
                return fault("only a drafted plan takes pins".into());
            } else if at >= self.answer.plan.len() {
                return fault(format!("the plan has only {} turns", self.answer.plan.len()));
            } else if !self.scripts.iter_mut().all(|it| it.plan[at].lay(template)) {
                return fault("that turn says the goal's own words, so give null for it".into());
            }
        }
        Ok(())
    }
}

fn with_texts(plan: &[PlannedTurn], texts: Vec<String>) -> Vec<PlannedTurn> {
    plan.iter().zip(texts).map(|(turn, text)| PlannedTurn { text: Some(text), ..turn.clone() }).collect()
}

pub(crate) fn milliseconds(since: Instant) -> f32 {
    since.elapsed().as_micros() as f32 / 1000.0
}

impl Planner {
    /// The planner with the built-in starter model.
    pub async fn starter(device: DeviceChoice) -> Result<Self, Error> {
        Self::new(&model::starter()?, Compute::open(device).await?)
    }

    /// The planner with the model in `bundle`. The starter model serves the other built-in goal types.
    pub fn new(bundle: &Bundle, compute: Compute) -> Result<Self, Error> {
        compute.check_kernels()?;
        let starter = (bundle.task() != model::TASK).then(model::starter).transpose()?;
        let bargaining = starter.as_ref().unwrap_or(bundle);
        let mut planner = Self {
            reader: model::reader(bargaining)?,
            decider: Decider {
                policy: model::policy(bargaining, &compute)?,
                imagination: model::imagination(bargaining, &compute.device)?,
            },
            specialists: Task::BUILT_IN.map(|name| (name.into(), OnceLock::new())).into(),
            drafter: None,
            replier: None,
            weigher: Weigher::default(),
            compute,
        };
        if starter.is_some() {
            planner.add(model::specialist(bundle, &planner.compute)?);
        }
        Ok(planner)
    }

    /// Takes the model in `bundle` for its goal type, and keeps the others.
    pub fn load(&mut self, bundle: &Bundle) -> Result<(), Error> {
        if bundle.task() == model::TASK {
            Self { reader: self.reader, decider: self.decider, .. } =
                Self::new(bundle, self.compute.clone())?;
        } else {
            self.add(model::specialist(bundle, &self.compute)?);
        }
        Ok(())
    }

    /// The goal types that it answers.
    pub fn goal_types(&self) -> Result<Vec<GoalType>, Error> {
        let describe = |name: &String| {
            let task = &self.specialist(name)?.task;
            let made_up = Task::built_in(name).is_none().then(|| task.draw_goal(&mut random(&[])).ok());
            Ok(GoalType {
                name: name.clone(),
                preferences: ByObjective::new(task.objective_names(), task.weights(&ByObjective::default())?),
                example: made_up.flatten().map(|it| crate::Goal::Task(it).to_json()),
            })
        };
        self.specialists.keys().map(describe).collect()
    }

    /// Lets it answer the goals of one more task, or answer them differently.
    pub fn add(&mut self, specialist: Specialist) {
        self.specialists.insert(specialist.task.name().into(), specialist.into());
    }

    /// Lets it answer the goals of a task file. If it has a model for a task of that name, the file
    /// takes the place of the one that was trained on. Otherwise moves are chosen by search.
    pub fn set_task(&mut self, task: Arc<Task>) -> Result<(), Error> {
        let specialist = match self.specialist(task.name()) {
            Ok(known) if known.task.shape() != task.shape() => {
                let cause = "its acts, replies, facts, goal fields or objectives differ from those that the model was trained on";
                return Err(RequestError::whole(format!("the task {}: {cause}", task.name())).into());
            }
            Ok(known) => Specialist { task, ..known.clone() },
            Err(_) => Specialist::untrained(task),
        };
        self.add(specialist);
        Ok(())
    }

    /// What it has for goals of this type.
    pub fn specialist(&self, goal_type: &str) -> Result<&Specialist, Error> {
        let slot = self.specialists.get(goal_type).ok_or_else(|| {
            let known = self.specialists.keys().cloned().collect::<Vec<_>>().join(", ");
            RequestError::at(
                "goal.type",
                format!(
                    "unknown type `{goal_type}`; there are {known}. A task file needs its --task or --model"
                ),
            )
        })?;
        if let Some(loaded) = slot.get() {
            return Ok(loaded);
        }
        let built_in = model::built_in_specialist(goal_type, &self.compute)?;
        Ok(slot.get_or_init(|| built_in))
    }

    /// Lets it answer requests that ask for a draft.
    pub fn set_drafter(&mut self, drafter: Drafter) {
        self.drafter = Some(drafter);
    }

    /// The part that writes plans out, if it has one.
    pub fn drafter(&self) -> Option<&Drafter> {
        self.drafter.as_ref()
    }

    /// Lets it [reword](Self::reword) answers. The weight model that came with the replier, if any, then ranks wordings.
    pub fn set_replier(&mut self, replier: Replier) {
        replier.weigher().into_iter().for_each(|it| self.weigher = it.clone());
        self.replier = Some(replier);
    }

    /// Its local reply model, if it has one.
    pub fn replier(&self) -> Option<&Replier> {
        self.replier.as_ref()
    }

    /// Ranks wordings by these weights, in place of equal ones.
    pub fn set_weigher(&mut self, weigher: Weigher) {
        self.weigher = weigher;
    }

    /// What weighs the consistency scores.
    pub fn weigher(&self) -> &Weigher {
        &self.weigher
    }

    /// What the networks run on.
    pub fn device_name(&self) -> &str {
        &self.compute.name
    }

    /// The part that reads messages.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// The part that chooses moves.
    pub fn decider(&self) -> &Decider {
        &self.decider
    }

    /// Answers a request. The future yields between a language model's passes, so dropping it cancels the work.
    pub async fn plan(&self, request: &Request) -> Result<Answer, Error> {
        self.plan_watched(request, None).await
    }

    /// Answers a request, showing `watcher` the draft after each pass.
    pub async fn plan_watched(
        &self,
        request: &Request,
        watcher: Option<Watcher<'_>>,
    ) -> Result<Answer, Error> {
        Ok(self.plan_alike(std::slice::from_ref(request), watcher).await?.remove(0))
    }

    /// Answers several requests as [`Self::plan`] would, drafting their plans in shared passes.
    pub async fn plan_batch(&self, requests: &[Request]) -> Result<Vec<Answer>, Error> {
        let mut answers = Vec::new();
        for alike in requests.chunk_by(|a, b| a.sampling == b.sampling) {
            answers.extend(self.plan_alike(alike, None).await?);
        }
        Ok(answers)
    }

    async fn plan_alike(
        &self,
        requests: &[Request],
        watcher: Option<Watcher<'_>>,
    ) -> Result<Vec<Answer>, Error> {
        let started = Instant::now();
        let mut outlines = Vec::new();
        for request in requests {
            let reading = Instant::now();
            let (situation, read) = (self.read(request)?, milliseconds(reading));
            if request.needs_drafter() && self.drafter.is_none() {
                return Err(missing_drafter().into());
            }
            let mut outlined = match situation {
                Situation::Bargain(it) => it.outline(self, read).await?,
                Situation::Talk(it) => it.outline(self, read).await?,
                Situation::Errand(it) => it.outline(self.device_name(), read).await?,
            };
            outlined.pin(&request.pins)?;
            outlines.push(outlined);
        }
        let jobs = outlines.iter().flat_map(|it| {
            (0..).zip(&it.scripts).map(|(stream, script)| Job { script, seed: it.seed, stream })
        });
        let jobs: Vec<Job> = jobs.collect();
        let plan = outlines.first().map_or(&[][..], |it| &it.answer.plan);
        let show = watcher.map(|watcher| move |texts| watcher(&with_texts(plan, texts)));
        let watcher = show.as_ref().map(|it| it as TextWatcher);
        let drafts = match &self.drafter {
            Some(drafter) if !jobs.is_empty() => drafter.draft(&jobs, requests[0].sampling, watcher).await?,
            _ => Vec::new(),
        };
        let mut drafts = drafts.into_iter();
        let finish = |(Outlined { mut answer, scripts, talk, .. }, request)| {
            let own: Vec<Draft> = drafts.by_ref().take(scripts.len()).collect();
            if let Some((chosen, drafter)) = Draft::most_typical(&own).zip(self.drafter.as_ref()) {
                answer.plan = with_texts(&answer.plan, own[chosen].texts.clone());
                answer.passes = own.iter().map(|draft| draft.passes).max();
                answer.device = drafter.device_name().into();
                if let Some(talk) = talk {
                    Wording { reply: answer.reply, instruction: answer.instruction, .. } =
                        Talk::word(&talk, &(&answer.next_move).into(), chosen)?;
                }
            }
            self.assess(request, &mut answer)?;
            answer.timing_ms.total = milliseconds(started);
            Ok(answer)
        };
        outlines.into_iter().zip(requests).map(finish).collect()
    }
}
