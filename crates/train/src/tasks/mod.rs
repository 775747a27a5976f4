//! Trains a model for a task file: a reader and a user's habits from its logs, then the Q-network.

pub(crate) mod logs;

mod log_order;
mod rehearsals;

use std::sync::Arc;

use anyhow::{Result, bail};
use forespeak::decide::{Specialist, TASK_DISCOUNT};
use forespeak::situation::Situation;
use forespeak::task::{Habits, Rules};
use forespeak::{Bundle, Message, Planner, Request, Side, Task, Terms, model};
use forespeak_dialogue::{Random, random};
use forespeak_nn::language::Encoder;
use rand::RngExt;

use crate::arena::{Arena, Case, Games, observe};
use crate::padpp::Demonstration;
use crate::policy::Stage;
use crate::{BadInput, Training, card, output, run};
use logs::{Log, Logs};
use rehearsals::Rehearsals;

/// The goals that training draws from.
const GOALS: usize = 4000;

pub(crate) fn train(task: &Arc<Task>, training: &Training) -> Result<()> {
    let Training { recipe, cast, compute, .. } = training;
    if task.rules == Rules::BuiltIn && task.name() != "recommend" {
        bail!(BadInput(format!("{} goals are planned by rule, and have nothing to train", task.name())));
    }
    let mut logs = Logs::read(task, &recipe.dialogues, &recipe.log_format)?;
    if let Some(subgoals) = recipe.subgoals.as_ref().filter(|_| recipe.policy.is_none()) {
        let mut bundle =
            if training.base.task() == task.name() { training.base.clone() } else { model::recommender()? };
        let planner = crate::subgoals::train(subgoals, training, &output::claim(training.out)?, &mut bundle)?;
        let parts = [("Q-network", run::KEPT.into()), ("Subgoal planner", planner)];
        return output::write_bundle(
            &bundle,
            &card::card(training, task.name(), &parts, &[], &logs.terms),
            training.out,
        );
    }
    let cases = cases(task, &logs, &mut random(&[recipe.seed, GOALS as u64]))?;
    let policy = recipe.policy.clone().unwrap_or_default();
    let encoder = policy.encoder.as_deref().map(|name| model::encoder(name, compute)).transpose()?;
    let checkpoints = output::claim(training.out)?;

    let (mut bundle, mut parts) = (Bundle::new(task.name()), Vec::new());
    bundle.insert(model::TASK_FILE, task.source().into());
    let (mut planner, mut specialist) =
        (Planner::new(&model::starter()?, compute.clone())?, Specialist::untrained(task.clone()));
    planner.add(specialist.clone());
    if task.rules == Rules::File && !logs.all.is_empty() {
        let (reader, summary) = logs.label(task, cast, &checkpoints.join(output::LABEL_CACHE))?;
        log_order::check_order(task, &logs, &recipe.dialogues)?;
        bundle.insert(model::READER, reader.scorer.to_safetensors());
        parts.push(("Reader", summary));
        specialist.habits = Arc::new(habits(&planner, &logs)?);
        bundle.insert(model::HABITS, serde_json::to_vec(&*specialist.habits)?);
        planner.add(specialist.clone().reading_by(reader));
    }
    let shown = if policy.supervised_steps > 0 {
        demonstrations(&planner, &logs, encoder.as_deref())?
    } else {
        Vec::new()
    };

    let arena = Arena::new(&planner, &bundle, task.name(), cast, compute)?;
    let mut config = model::task_policy_config(task, policy.hidden);
    config.features += encoder.as_ref().map_or(0, |it| it.width());
    let inputs =
        (bundle.manifest(), shown.len(), cast.roles.user.as_ref().map(|it| it.model()), &cast.classifier);
    let course = |name, steps| {
        Ok(run::course(
            &checkpoints,
            name,
            steps,
            policy.learning_rate,
            &serde_json::to_vec(&(&policy, recipe.seed, &inputs))?,
        ))
    };
    let stage = Stage {
        recipe: &policy,
        task,
        config,
        gamma: TASK_DISCOUNT,
        seed: recipe.seed,
        demonstrations: &shown,
        course: &course,
        compute,
    };
    let trained = if arena.needs_no_text() && encoder.is_none() {
        let blank = |case: &Case| match case {
            Case::Goal(goal) => Ok(planner.read(&Request::new(goal.clone()))?.state()?),
            Case::Listing { .. } => bail!("a task file has no listings"),
        };
        stage.train(
            &Rehearsals { goals: cases.iter().map(blank).collect::<Result<_>>()?, habits: specialist.habits },
            &mut bundle,
        )
    } else {
        stage.train(&Games::new(&arena, &cases, task.kinds(false), encoder.as_deref()), &mut bundle)
    };
    parts.push(("Q-network", trained?));
    if let Some(subgoals) = &recipe.subgoals {
        parts.push((
            "Subgoal planner",
            crate::subgoals::train(subgoals, training, &checkpoints, &mut bundle)?,
        ));
    }
    let kinds: Vec<String> = task.kinds(false).into_iter().map(|kind| arena.kind_name(kind).into()).collect();
    output::write_bundle(
        &bundle,
        &card::card(training, task.name(), &parts, &kinds, &logs.terms),
        training.out,
    )
}

/// The logs' goals, and as many made-up ones where those can be had. Callers choose `max_turns`, so
/// some have another.
fn cases(task: &Task, logs: &Logs, random: &mut Random) -> Result<Vec<Case>> {
    let logged: Vec<&Log> = logs.all.iter().filter(|log| log.has_goal).collect();
    let draw = |_| {
        let case = match Case::made_up(task, random) {
            made_up if logged.is_empty() || (made_up.is_ok() && random.random()) => made_up?,
            _ => Case::Goal(logged[random.random_range(0..logged.len())].request.goal.clone()),
        };
        Ok(case.with_turns(
            random
                .random_ratio(1, 4)
                .then(|| random.random_range(1..=(2 * task.max_turns()).min(Terms::MOST_TURNS))),
        ))
    };
    (0..GOALS).map(draw).collect()
}

/// Shows `visit` each message of a log that falls within its `max_turns`, with the situation before it.
pub(crate) fn replay(
    planner: &Planner,
    log: &Log,
    mut visit: impl FnMut(&Situation, &Request, &Message) -> Result<()>,
) -> Result<()> {
    let mut before = Request::new(log.request.goal.clone());
    for message in &log.request.messages {
        let situation = planner.read(&before)?;
        if situation.is_over()? {
            break;
        }
        visit(&situation, &before, message)?;
        before.messages.push(message.clone());
    }
    Ok(())
}

fn habits(planner: &Planner, logs: &Logs) -> Result<Habits> {
    let mut habits = Habits::default();
    for log in &logs.all {
        replay(planner, log, |situation, before, message| {
            // A simulated user sends one message a turn.
            if message.side == Side::Them && before.messages.last().is_none_or(|it| it.side == Side::Us) {
                let state = situation.state()?;
                state
                    .task()
                    .label(0, message)?
                    .into_iter()
                    .for_each(|(reply, _)| habits.observe(&state, reply));
            }
            Ok(())
        })?;
    }
    Ok(habits)
}

/// Our logged moves that were open, where there was a choice.
fn demonstrations(planner: &Planner, logs: &Logs, encoder: Option<&Encoder>) -> Result<Vec<Demonstration>> {
    let mut found = Vec::new();
    for log in &logs.all {
        replay(planner, log, |situation, before, message| {
            let Some((act, parameters)) =
                situation.state()?.task().label(0, message)?.filter(|_| message.side == Side::Us)
            else {
                return Ok(());
            };
            let (open, task) = (situation.moves()?, &planner.specialist(before.goal.type_name())?.task);
            let taken = open
                .iter()
                .find(|(action, made)| task.actions()[*action].act == act && made.parameters == parameters);
            if let Some(&(action, _)) = taken.filter(|_| open.len() > 1) {
                found.push(Demonstration {
                    observation: observe(situation, &before.messages, encoder)?,
                    action,
                });
            }
            Ok(())
        })?;
    }
    Ok(found)
}
