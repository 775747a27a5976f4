//! Scores drafted plans against the recorded dialogues of their goals, beside trivial baselines.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, bail};
use forespeak::talk::{self, Aim};
use forespeak::{PlannedTurn, Planner, Request};
use forespeak_dialogue::data::Dialogue;
use forespeak_dialogue::metrics::{bleu, coverage, order_distance, word_f1};
use forespeak_dialogue::text::words::{Keyword, said_in_order, spoken, words};
use serde::Serialize;

use super::Estimate;
use super::bert_score::BertScore;
use crate::BadInput;
use crate::progress::Progress;

/// Cases that are drafted together.
const BATCH: usize = 32;
const ROWS: [&str; 5] =
    ["plan", "the goal's words alone", "another case's dialogue", "silence", "the case's own dialogue"];
const MEASURES: [&str; 6] = ["in order", "coverage", "distance", "BLEU", "word F1", "BERTScore"];

/// A case and its plan.
#[derive(Clone, Debug, Serialize)]
pub struct Planned {
    /// What has to come up: the keywords, or the item.
    pub keywords: Vec<String>,
    /// The plan.
    pub plan: Vec<PlannedTurn>,
    /// The passes that it took.
    pub passes: usize,
    /// The recorded utterances.
    pub reference: Vec<String>,
    #[serde(skip)]
    given: String,
}

/// The means over the cases.
#[derive(Clone, Debug, Serialize)]
pub struct PlanReport {
    /// The number of cases.
    pub cases: usize,
    /// The mean of the passes.
    pub mean_passes: f64,
    /// The most passes.
    pub most_passes: usize,
    /// The plan's scores, and then the baselines'.
    pub rows: Vec<Row>,
}

/// One way of writing a plan.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// Which.
    pub name: &'static str,
    /// Each measure's mean.
    pub scores: BTreeMap<&'static str, Estimate>,
}

/// Drafts a whole plan for each dialogue's goal, from no messages. `ask` makes the request.
pub fn draft(
    planner: &Planner,
    dialogues: &[Dialogue],
    ask: impl Fn(talk::Goal) -> Request,
) -> Result<Vec<Planned>> {
    let mut cases = Vec::new();
    for (index, dialogue) in dialogues.iter().enumerate() {
        let Some(goal) = &dialogue.goal else {
            bail!(BadInput(format!(
                "record {} of --cases has no `keywords`, `reach` or `recommend` goal",
                index + 1
            )));
        };
        let target = talk::paraphrases(goal).into_iter().next();
        let keywords = match &goal.aim {
            Aim::Keywords(keywords) => keywords.clone(),
            Aim::Reach { topics, .. } => topics.clone(),
            Aim::Recommend(recommendation) => vec![recommendation.item.clone()],
        };
        let reference = dialogue.utterances.iter().map(|utterance| utterance.text.clone()).collect();
        let given = target.unwrap_or_else(|| keywords.join(" "));
        cases.push((ask(goal.clone()), Planned { keywords, plan: Vec::new(), passes: 0, reference, given }));
    }
    // Plans of about one length waste the least on padding.
    let mut order: Vec<_> = cases.iter_mut().collect();
    order.sort_by_key(|(_, case)| case.keywords.len());
    let progress = Progress::new("drafting", 0, order.len());
    for batch in order.chunks_mut(BATCH) {
        let requests: Vec<Request> = batch.iter().map(|(request, _)| request.clone()).collect();
        for ((_, case), answer) in batch.iter_mut().zip(pollster::block_on(planner.plan_batch(&requests))?) {
            (case.plan, case.passes) = (answer.plan, answer.passes.unwrap_or(0));
            progress.advance(String::new);
        }
    }
    Ok(cases.into_iter().map(|(_, case)| case).collect())
}

/// Scores the plans, with BERTScore if there is a `scorer`.
pub fn score(cases: &[Planned], scorer: Option<&BertScore>) -> Result<PlanReport> {
    let embed =
        |text: &str| Ok::<_, anyhow::Error>(scorer.map(|scorer| scorer.embed(text)).transpose()?.flatten());
    let mut terms: [[Vec<_>; MEASURES.len()]; ROWS.len()] = Default::default();
    let progress = Progress::new("scoring", 0, cases.len());
    for (index, case) in cases.iter().enumerate() {
        let plan = case.plan.iter().filter_map(|turn| turn.text.as_deref()).collect::<Vec<_>>().join(" ");
        let (reference, another) =
            (case.reference.join(" "), cases[(index + 1) % cases.len()].reference.join(" "));
        let (wanted, embedded) = (words(&reference), embed(&reference)?);
        let keywords: Vec<Keyword> = case.keywords.iter().map(|keyword| Keyword::new(keyword)).collect();
        for (text, terms) in [&plan, &case.given, &another, "", &reference].into_iter().zip(&mut terms) {
            let (said, heard) = (words(text), spoken(text));
            let nearness = if text == reference {
                embedded.as_ref().map(|it| it.f1(it))
            } else {
                embed(text)?.zip(embedded.as_ref()).map(|(a, b)| a.f1(b))
            };
            let values = [
                f64::from(said_in_order(&keywords, &heard) == keywords.len()),
                if keywords.is_empty() { 1.0 } else { coverage(&heard, &case.keywords) },
                order_distance(&heard, &case.keywords) as f64,
                bleu(&said, &wanted),
                word_f1(&said, &wanted),
                nearness.unwrap_or(0.0),
            ];
            terms.iter_mut().zip(values).for_each(|(terms, value)| terms.push((index, value, 1.0)));
        }
        progress.advance(String::new);
    }
    let measures = &MEASURES[..MEASURES.len() - usize::from(scorer.is_none())];
    let row = |(name, terms): (_, [Vec<_>; MEASURES.len()])| Row {
        name,
        scores: measures.iter().copied().zip(terms.map(Estimate::ratio)).collect(),
    };
    Ok(PlanReport {
        cases: cases.len(),
        mean_passes: cases.iter().map(|case| case.passes as f64).sum::<f64>() / cases.len() as f64,
        most_passes: cases.iter().map(|case| case.passes).max().unwrap_or(0),
        rows: ROWS.into_iter().zip(terms).map(row).collect(),
    })
}

impl fmt::Display for PlanReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { cases, mean_passes, most_passes, rows } = self;
        write!(
            formatter,
            "{cases} cases; {mean_passes:.1} passes a plan, and at most {most_passes}\n\n{:<24}",
            ""
        )?;
        let measures = || MEASURES.iter().filter(|measure| rows[0].scores.contains_key(*measure));
        measures().try_for_each(|measure| write!(formatter, "{measure:>15}"))?;
        rows.iter().try_for_each(|row| {
            write!(formatter, "\n{:<24}", row.name)?;
            measures().try_for_each(|measure| write!(formatter, "{:>15}", row.scores[measure].to_string()))
        })
    }
}
