//! What an exchange pays: by rule, by a classifier or by a judge.
//!
//! Where an objective has a rule and a model, the rule scores a scripted user, whose act is known, and
//! the model scores an LLM's free text.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use forespeak::situation::Situation;
use forespeak::task::Objective;
use forespeak::{Compute, Message, Side, Task, model};
use forespeak_llm::Scene;
use forespeak_nn::language::Encoder;

use super::{Arena, Cast};
use crate::BadInput;

fn score(objective: &Objective, label: &str) -> Option<f32> {
    objective.scores.iter().find(|(known, _)| known.eq_ignore_ascii_case(label)).map(|(_, &score)| score)
}

pub(super) fn classifiers(task: &Task, cast: &Cast, compute: &Compute) -> Result<Vec<Option<Arc<Encoder>>>> {
    let open = |(name, objective): (&String, &Objective)| {
        if objective.value.is_none() && objective.judge.is_some() && cast.roles.judge.is_none() {
            bail!(BadInput(format!("only a judge can score the objective {name}: give --judge or --llm")));
        }
        let Some(own) = &objective.classifier else { return Ok(None) };
        let chosen = match cast.classifier.as_deref() {
            Some("none") if objective.value.is_none() => {
                bail!(BadInput(format!("the objective {name} has no rule to score it by")))
            }
            Some("none") => return Ok(None),
            None if objective.value.is_some() && cast.roles.user.is_none() => return Ok(None),
            given => given.unwrap_or(own),
        };
        let classifier = model::encoder(chosen, compute)
            .with_context(|| format!("the classifier of {name}, which --classifier replaces"))?;
        if classifier.labels().iter().all(|label| score(objective, label).is_none()) {
            bail!(BadInput(format!(
                "{chosen} has the labels [{}], and the `scores` of {name} have none of them",
                classifier.labels().join(", ")
            )));
        }
        Ok(Some(classifier))
    };
    task.objectives.iter().map(|(name, it)| open((name, it.get_ref()))).collect()
}

impl Arena<'_> {
    pub(super) fn is_judged(&self, objective: &Objective) -> bool {
        let roles = &self.cast.roles;
        objective.judge.is_some()
            && roles.judge.is_some()
            && (objective.value.is_none() || roles.user.is_some())
    }

    pub(super) fn pay(&self, situation: &Situation, messages: &[Message], seed: u64) -> Result<Vec<f32>> {
        let pay = |((objective, classifier), by_rule): ((&Objective, &Option<Arc<Encoder>>), Option<f32>)| {
            let Some(by_rule) = by_rule else { return Ok(0.0) };
            if let Some(classifier) = classifier {
                let Some(reply) = messages.last().filter(|it| it.side == Side::Them) else { return Ok(0.0) };
                // As in the paper, the likeliest label's score, times its probability.
                let chances = pollster::block_on(classifier.classify(&reply.text))?;
                let best = classifier.labels().iter().zip(chances).max_by(|a, b| a.1.total_cmp(&b.1));
                return Ok(
                    best.map_or(0.0, |(label, chance)| chance * score(objective, label).unwrap_or(0.0))
                );
            }
            let Some((question, judge)) = objective
                .judge
                .as_ref()
                .zip(self.cast.roles.judge.as_ref())
                .filter(|_| self.is_judged(objective))
            else {
                return Ok(by_rule);
            };
            let (state, verdicts) =
                (situation.state()?, objective.scores.keys().cloned().collect::<Vec<_>>());
            let shares = Scene { state: &state, messages, seed }.judge(
                judge,
                &state.render(question)?,
                &verdicts,
                1,
            )?;
            Ok(shares.iter().zip(objective.scores.values()).map(|(share, score)| share * score).sum())
        };
        self.task
            .objectives
            .values()
            .map(|it| it.get_ref())
            .zip(&self.classifiers)
            .zip(situation.payments()?)
            .map(pay)
            .collect()
    }
}
