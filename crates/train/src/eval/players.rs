//! Whatever can take our side of a conversation.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use forespeak::{Decision, Message, Move, Planner, Preference, Request, Side, Strategy, Task};
use forespeak_dialogue::simulate::baselines::{Schedule, all_knowing};
use forespeak_dialogue::{Random, random};
use forespeak_llm::Scene;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::Program;
use crate::arena::{Arena, Game};

/// See the [module](self).
pub enum Player<'a> {
    /// A model.
    Model(&'a Planner, Strategy),
    /// An LLM that is asked to choose among the open moves: outright, or after an analysis (ProCoT).
    Prompted {
        /// Whether it analyses first.
        analyses: bool,
    },
    /// An outside program.
    Program(&'a Program),
    /// A concession schedule for each role.
    Schedule(Box<[Schedule; 2]>),
    /// One action wherever it is open, and elsewhere a random one.
    Constant(usize),
    /// Any open move.
    Random,
    /// The best of many schedules, rehearsed against the very opponent.
    AllKnowing,
}

/// A player in one episode.
pub(super) struct Turns<'a> {
    player: &'a Player<'a>,
    random: Random,
    /// The moves that were found by rehearsal.
    script: VecDeque<Move>,
}

impl<'a> Player<'a> {
    /// What was tuned in it, if anything was.
    pub(super) fn settings(&self, task: &Task) -> Option<Value> {
        match self {
            Self::Schedule(by_role) => Some(json!({ "buyer": by_role[0], "seller": by_role[1] })),
            Self::Constant(action) => task
                .actions()
                .get(*action)
                .map(|it| json!({ "act": task.act(Side::Us, it.act).0, "parameters": it.parameters })),
            _ => None,
        }
    }

    pub(super) fn prepare(&'a self, game: &Game, weights: &[f32]) -> Turns<'a> {
        let episode = game.bargain.as_ref().filter(|_| matches!(self, Self::AllKnowing));
        let rehearsed = episode.map(|it| {
            all_knowing(it, Preference::normalised(weights))
                .negotiation
                .turns
                .split_off(it.negotiation.turns.len())
        });
        let script = rehearsed
            .into_iter()
            .flatten()
            .filter(|turn| turn.side == Side::Us)
            .map(|turn| turn.made)
            .collect();
        Turns { player: self, random: random(&[game.seed]), script }
    }
}

impl Turns<'_> {
    /// Our next message and, from a model, the values that it expects.
    pub(super) fn next(&mut self, arena: &Arena, game: &Game) -> Result<(Message, Option<Vec<f32>>)> {
        let situation = match self.player {
            Player::Model(planner, strategy) => {
                let answer = pollster::block_on(
                    planner.plan(&Request { planner: Some(*strategy), ..game.request.clone() }),
                )?;
                let expected =
                    arena.task.objectives.keys().map(|name| answer.options[0].values[name]).collect();
                return Ok((game.spoken(arena, &answer.next_move, answer.wording())?, Some(expected)));
            }
            Player::Program(program) => return Ok((program.ask(&game.request)?, None)),
            _ => game.situation(arena)?,
        };
        let open = situation.moves()?;
        let wanted = match (self.player, situation.negotiation()) {
            _ if open.len() == 1 => {
                self.script.pop_front();
                open.first()
            }
            (Player::Prompted { analyses }, _) => {
                let client = arena.cast.roles.planner.as_ref().context("a prompted planner needs --llm")?;
                let scene =
                    Scene { state: &situation.state()?, messages: &game.request.messages, seed: game.luck() };
                let moves = open.iter().map(|(action, made)| {
                    Ok(format!("{made}: {}", situation.word(*action, made)?.instruction))
                });
                let [aim, preferences] =
                    [game.request.goal.to_json(), json!(game.request.preferences)].map(|it| it.to_string());
                open.get(scene.choose(
                    client,
                    *analyses,
                    &aim,
                    &preferences,
                    &moves.collect::<Result<Vec<_>>>()?,
                )?)
            }
            (Player::Schedule(by_role), Some(negotiation)) => {
                find(&open, by_role[negotiation.terms.role as usize].choose(negotiation))
            }
            (Player::AllKnowing, _) => self.script.pop_front().and_then(|made| find(&open, made)),
            (Player::Constant(action), _) => open.iter().find(|(it, _)| it == action),
            _ => None,
        };
        let (action, made) = wanted.or_else(|| open.choose(&mut self.random)).expect("some move is open");
        Ok((game.spoken(arena, made, situation.word(*action, made)?)?, None))
    }
}

fn find(open: &[(usize, Decision)], made: Move) -> Option<&(usize, Decision)> {
    open.iter().find(|(_, it)| *it == Decision::from(made))
}
