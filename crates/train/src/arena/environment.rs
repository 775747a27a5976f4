//! Conversations in text as an environment for the learner.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use forespeak::decide::state_text;
use forespeak::situation::Situation;
use forespeak::{Message, Role};
use forespeak_dialogue::Random;
use forespeak_nn::language::Encoder;
use rand::RngExt;

use super::{Arena, Case, Game, is_unreadable};
use crate::eval::Protocol;
use crate::padpp::{Environment, Observation};
use crate::print_status;

/// Training tolerates this many aborted episodes, and beyond that up to half of all episodes.
const MIN_ABORT_LIMIT: usize = 10;

pub(crate) struct Games<'a> {
    arena: &'a Arena<'a>,
    cases: &'a [Case],
    kinds: Vec<usize>,
    encoder: Option<&'a Encoder>,
    started_count: AtomicUsize,
    aborted_count: AtomicUsize,
}

/// The outline features and, with an encoder, its vector of the text.
pub(crate) fn observe(
    situation: &Situation,
    messages: &[Message],
    encoder: Option<&Encoder>,
) -> Result<Observation> {
    let mut state = situation.features()?;
    if let Some(encoder) = encoder {
        state.extend(pollster::block_on(encoder.embed(&state_text(messages)))?.iter());
    }
    Ok(Observation { state, actions: situation.moves()?.into_iter().map(|(action, _)| action).collect() })
}

impl<'a> Games<'a> {
    pub(crate) fn new(
        arena: &'a Arena<'a>,
        cases: &'a [Case],
        kinds: Vec<usize>,
        encoder: Option<&'a Encoder>,
    ) -> Self {
        Self { arena, cases, kinds, encoder, started_count: 0.into(), aborted_count: 0.into() }
    }

    /// Ends `game` with no further reward if `result` is an unreadable LLM message, unless too many are.
    fn abort_if_unreadable(&self, game: &mut Game, result: Result<()>) -> Result<()> {
        let error = match result {
            Err(error) if is_unreadable(&error) => error,
            other => return other,
        };
        let aborted_count = 1 + self.aborted_count.fetch_add(1, Ordering::Relaxed);
        if aborted_count > MIN_ABORT_LIMIT.max(self.started_count.load(Ordering::Relaxed) / 2) {
            return Err(error.context(format!("{aborted_count} episodes were aborted")));
        }
        print_status!("note: an episode was aborted, because {error}");
        game.rewards.push(vec![0.0; self.objectives()]);
        game.is_over = true;
        Ok(())
    }

    fn observe(&self, game: &Game) -> Result<Option<Observation>> {
        (!game.is_over)
            .then(|| observe(&game.situation(self.arena)?, &game.request.messages, self.encoder))
            .transpose()
    }
}

impl Environment for Games<'_> {
    type Episode = Game;

    fn objectives(&self) -> usize {
        self.arena.task.objectives.len()
    }

    fn concurrency(&self) -> Option<usize> {
        Some(self.arena.cast.threads())
    }

    fn start(&self, random: &mut Random) -> Result<(Game, Option<Observation>)> {
        let (case, kind) = (
            &self.cases[random.random_range(0..self.cases.len())],
            self.kinds[random.random_range(0..self.kinds.len())],
        );
        let role = if random.random() { Role::Buyer } else { Role::Seller };
        let mut game = self.arena.deal(case, role, kind, Protocol::Forespeak, random)?;
        self.started_count.fetch_add(1, Ordering::Relaxed);
        let result = game.open(self.arena);
        self.abort_if_unreadable(&mut game, result)?;
        self.observe(&game).map(|observation| (game, observation))
    }

    fn step(&self, game: &mut Game, action: usize) -> Result<(Vec<f32>, Option<Observation>)> {
        let situation = game.situation(self.arena)?;
        let open = situation.moves()?;
        let (_, made) =
            open.iter().find(|(it, _)| *it == action).expect("the learner takes only open actions");
        let ours = game.spoken(self.arena, made, situation.word(action, made)?)?;
        let result = game.step(self.arena, ours);
        self.abort_if_unreadable(game, result)?;
        Ok((game.rewards.last().cloned().unwrap_or_default(), self.observe(game)?))
    }
}
