//! A planner that loads its drafter when a request first needs it, shows drafts as they unmask, and has
//! an LLM or a local model word its replies if one is given.

use std::process::ExitCode;

use anyhow::Result;
use forespeak::{Answer, PlannedTurn, Planner, Request, Side, Watcher};
use forespeak_llm::Roles;
use forespeak_train::print_status;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::llm::{LlmFlags, Purpose};
use crate::options::Common;
use crate::show;

pub(crate) struct Answerer<'a> {
    common: &'a Common,
    pub(crate) planner: Planner,
    roles: Roles,
    has_lacked_llm: bool,
}

impl<'a> Answerer<'a> {
    pub(crate) fn new(common: &'a Common, llm: &LlmFlags) -> Result<Self> {
        let roles = llm.roles(Purpose::Answering)?.0;
        common.check_one_voice(&roles)?;
        Ok(Self { common, planner: common.planner()?, roles, has_lacked_llm: false })
    }

    /// With `is_watched`, the draft is shown on stderr if that is a terminal.
    pub(crate) fn answer(&mut self, request: &Request, is_watched: bool) -> Result<Answer> {
        let mut answer = if request.needs_drafter() {
            self.draft(request, is_watched)?
        } else {
            pollster::block_on(self.planner.plan(request))?
        };
        if request.candidates.is_some() && self.roles.speaker.is_none() && self.planner.replier().is_none() {
            print_status!("note: candidates come from --replier or --llm, and there is neither");
        }
        let started = std::time::Instant::now();
        let worded = self.planner.voice(self.roles.speaker.as_ref(), request, &mut answer);
        if matches!(worded, Ok(())) && answer.worded_by == Some("phrase book") {
            print_status!(
                "note: the speaker's wordings were empty or strayed from the move, so this is the phrase book's"
            );
        }
        self.tolerate(worded)?;
        answer.timing_ms.total += started.elapsed().as_secs_f32() * 1000.0;
        Ok(answer)
    }

    /// 1 if a server was unavailable at some point.
    pub(crate) fn exit_code(&self) -> ExitCode {
        if self.has_lacked_llm { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }

    /// A server that is down leaves the person no less in need of a reply.
    fn tolerate<T: Default>(&mut self, result: Result<T, forespeak::Error>) -> Result<T> {
        let Err(forespeak::Error::Llm(error @ forespeak_llm::Error::Unavailable { .. })) = result else {
            return Ok(result?);
        };
        print_status!("error: {}; going on without it", show::printable(&error.to_string()));
        self.has_lacked_llm = true;
        Ok(T::default())
    }

    fn draft(&mut self, request: &Request, is_watched: bool) -> Result<Answer> {
        self.planner.read(request)?;
        if self.planner.drafter().is_none() {
            self.planner.set_drafter(self.common.drafter()?);
        }
        let paraphrases =
            self.roles.paraphraser.as_ref().map_or(Ok(Vec::new()), |it| self.planner.paraphrase(it, request));
        let request = Request { paraphrases: self.tolerate(paraphrases)?, ..request.clone() };
        let view = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{msg}")?)
            .with_finish(ProgressFinish::AndClear);
        let line = |turn: &PlannedTurn| {
            let who = if turn.side == Side::Us { "we" } else { "they" };
            format!("{who:<6}{}", show::printable(turn.text.as_deref().unwrap_or_default()))
        };
        let draw =
            |plan: &[PlannedTurn]| view.set_message(plan.iter().map(line).collect::<Vec<_>>().join("\n"));
        let watcher = (is_watched && !view.is_hidden()).then_some(&draw as Watcher);
        Ok(pollster::block_on(self.planner.plan_watched(&request, watcher))?)
    }
}
