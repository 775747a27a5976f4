//! Ranks wordings of a move by their consistency, and asks the local model for some.

use forespeak_dialogue::consistency::{Consistency, Context, Subgoal};
use serde::Serialize;

use crate::situation::Wording;
use crate::{Answer, Decision, Error, Goal, Planner, Request, RequestError};

/// The wordings that a local model is asked for, unless the request says.
const LOCAL_CANDIDATES: usize = 4;
/// The acts with no topic that a model tuned on DuRecDial means as we do.
const PLAIN_ACTS: [&str; 3] = ["greetings", "q-and-a", "say-goodbye"];

/// One wording of a move.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its text.
    pub text: String,
    /// Whether it may be sent: it reads back as the move, and adds nothing to it.
    pub faithful: bool,
    /// Why it may not be sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    /// How true it is to the profile, the history, the knowledge and the move's topic.
    #[serde(flatten)]
    pub consistency: Consistency,
}

impl Decision {
    /// What its wording is to be true to.
    pub fn context(&self, request: &Request) -> Context {
        let about = if let Goal::Talk(goal) = &request.goal { goal.recommendation() } else { None };
        Context::new(
            about,
            &request.messages,
            Subgoal { act: self.act.to_string(), topic: self.topic.clone() },
        )
    }
}

impl Planner {
    /// `texts` as wordings of `made`: the faithful ones first, and of those the most consistent. A
    /// wording may state the facts that bear on the turn.
    pub fn rank(
        &self,
        request: &Request,
        made: &Decision,
        plain: &Wording,
        texts: Vec<String>,
    ) -> Result<Vec<Candidate>, Error> {
        let context = made.context(request);
        let (focus, mut candidates) = (context.focus(), Vec::<Candidate>::new());
        let checker = self.checker(request, made, plain, &focus.fact_lines().join("\n"))?;
        for text in texts {
            if !text.is_empty() && candidates.iter().all(|it| it.text != text) {
                let reason = checker.find_violation(&text)?;
                candidates.push(Candidate {
                    faithful: reason.is_none(),
                    reason,
                    consistency: self.weigher().judge(&focus, &text),
                    text,
                });
            }
        }
        candidates.sort_by(|a, b| {
            b.faithful.cmp(&a.faithful).then(b.consistency.total.total_cmp(&a.consistency.total))
        });
        Ok(candidates)
    }

    /// Ranks the caller's own wordings, and scores the reply if the request asks for that.
    pub(crate) fn assess(&self, request: &Request, answer: &mut Answer) -> Result<(), Error> {
        if request.explain {
            let context = answer.next_move.context(request);
            answer.consistency = Some(self.weigher().judge(&context.focus(), &answer.reply));
        }
        if !request.wordings.is_empty() {
            let ranked =
                self.rank(request, &answer.next_move, &answer.wording(), request.wordings.clone())?;
            answer.adopt(ranked, "caller");
        }
        Ok(())
    }

    /// The local model's wordings of `made`, [ranked](Self::rank).
    pub async fn compose(
        &self,
        request: &Request,
        made: &Decision,
        plain: &Wording,
    ) -> Result<Vec<Candidate>, Error> {
        let replier = self.replier().ok_or_else(|| RequestError::whole("this planner has no reply model"))?;
        let mut context = made.context(request);
        // What commits us is worded without their text, so that they cannot add promises to it.
        if self.read(request)?.commits(made)? {
            context.history.clear();
        }
        let knows_subgoal = replier.weigher().is_some()
            && context.target.is_some()
            && (made.topic.is_some() || PLAIN_ACTS.iter().any(|act| made.act == *act));
        let instruction = format!("{} For example, say: {}", plain.instruction, plain.reply);
        let asked = [(&context, (!knows_subgoal).then_some(instruction.as_str()))];
        let written = replier
            .write(&asked, request.candidates.unwrap_or(LOCAL_CANDIDATES), request.seed.unwrap_or(0))
            .await?;
        let texts = written.into_iter().flatten().filter(|it| it.is_whole).map(|it| it.text);
        self.rank(request, made, plain, texts.collect())
    }

    /// Puts the local model's best wording in place of the answer's reply, if any is faithful. A request's
    /// own wordings stand.
    pub async fn reword(&self, request: &Request, answer: &mut Answer) -> Result<(), Error> {
        if !request.wordings.is_empty() {
            return Ok(());
        }
        let candidates = self.compose(request, &answer.next_move, &answer.wording()).await?;
        answer.adopt(candidates, "replier");
        Ok(())
    }
}

impl Answer {
    /// Takes the first of the ranked `candidates` as its reply, if that is faithful. `author` wrote them.
    pub fn adopt(&mut self, candidates: Vec<Candidate>, author: &'static str) {
        let best = candidates.first().filter(|it| it.faithful);
        self.worded_by = Some(best.map_or("phrase book", |_| author));
        self.consistency = best.map(|it| it.consistency).or(self.consistency);
        self.reply = best.map_or(&self.reply, |it| &it.text).clone();
        self.candidates = candidates;
    }
}
