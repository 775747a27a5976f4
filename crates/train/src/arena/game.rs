//! One conversation under way.

use anyhow::Result;
use forespeak::situation::{Situation, Wording};
use forespeak::{Decision, Goal, Message, Request, Role, Side, bargain};
use forespeak_dialogue::simulate::{Episode, Family, Scenario};
use forespeak_dialogue::task::{State, User};
use forespeak_dialogue::{Move, Random, random};
use forespeak_llm::Scene;
use rand::RngExt;
use serde::Deserialize;
use serde::de::{IntoDeserializer, value};

use super::{Arena, Case};
use crate::BadInput;
use crate::eval::Protocol;

/// See the [module](self). It always waits for our move, and a copy meets the same luck.
#[derive(Clone)]
pub(crate) struct Game {
    /// The goal and the messages.
    pub(crate) request: Request,
    /// What each of our turns paid on each objective.
    pub(crate) rewards: Vec<Vec<f32>>,
    pub(crate) is_over: bool,
    /// The scripted side of a negotiation, kept in step with the messages.
    pub(crate) bargain: Option<Episode>,
    pub(crate) seed: u64,
    user: User,
}

impl Arena<'_> {
    pub(crate) fn family(&self, kind: usize) -> Result<Family> {
        let family: Result<Family, value::Error> =
            Family::deserialize(self.kind_name(kind).into_deserializer());
        // An LLM needs only the kind's persona.
        let family = family.ok().or(self.cast.roles.user.as_ref().map(|_| Family::Human));
        Ok(family.ok_or_else(|| {
            BadInput(format!("no tactic is called {}, so only an LLM can play it", self.kind_name(kind)))
        })?)
    }

    /// Draws a game. `role` is ours if the case is a listing. Nothing is said until it is opened.
    pub(crate) fn deal(
        &self,
        case: &Case,
        role: Role,
        kind: usize,
        protocol: Protocol,
        random: &mut Random,
    ) -> Result<Game> {
        let (goal, bargain) = match case.clone().with_turns(protocol.max_turns(false)) {
            Case::Goal(goal) => (goal, None),
            Case::Listing { prices, item, description } => {
                let scenario = protocol.scenario(Scenario::random(prices, role, random));
                let mut episode = Episode::new(scenario, self.family(kind)?, &self.human, random);
                protocol.open(&mut episode);
                (
                    Goal::from(bargain::Goal {
                        item,
                        description,
                        currency: Default::default(),
                        terms: scenario.terms,
                    }),
                    Some(episode),
                )
            }
        };
        let seed = random.random();
        let request = Request { lookahead: Some(0), seed: Some(seed), ..Request::new(goal) };
        Ok(Game {
            request,
            rewards: Vec::new(),
            is_over: false,
            bargain,
            seed,
            user: User::new(&self.task, kind, &self.habits, random),
        })
    }
}

impl Game {
    pub(crate) fn situation<'a>(&'a self, arena: &Arena<'a>) -> Result<Situation<'a>> {
        Ok(arena.referee.read(&self.request)?)
    }

    /// Says whatever comes before our first move.
    pub(crate) fn open(&mut self, arena: &Arena) -> Result<()> {
        for turn in self.bargain.iter().flat_map(|it| it.negotiation.turns.clone()).collect::<Vec<_>>() {
            let (situation, made) = (self.situation(arena)?, turn.made.into());
            let message = match turn.side {
                Side::Us => Decision::message(&made, situation.word(0, &made)?.reply),
                Side::Them => self.scripted_move(situation.state()?, turn.made)?,
            };
            self.request.messages.push(message);
        }
        if self.bargain.is_none() && arena.task.opener == Some(Side::Them) {
            self.hear(arena)?;
        }
        self.is_over = self.situation(arena)?.is_over()?;
        Ok(())
    }

    /// A move as our message, in the speaker's words if there is one.
    pub(crate) fn spoken(&self, arena: &Arena, made: &Decision, plain: Wording) -> Result<Message> {
        let (referee, request) = (arena.referee, &self.request);
        let worded = match &arena.cast.roles.speaker {
            _ if referee.replier().is_some() => {
                let candidates = pollster::block_on(referee.compose(request, made, &plain))?;
                candidates.into_iter().find(|it| it.faithful).map(|it| it.text)
            }
            Some(speaker) => referee.speak(speaker, request, made, &plain)?,
            None => None,
        };
        Ok(made.message(worded.unwrap_or(plain.reply)))
    }

    /// Sends our message and, unless that ends it, gets their reply.
    pub(crate) fn step(&mut self, arena: &Arena, ours: Message) -> Result<()> {
        self.request.messages.push(ours);
        self.hear(arena)?;
        let situation = self.situation(arena)?;
        let (is_over, paid) =
            (situation.is_over()?, arena.pay(&situation, &self.request.messages, self.luck())?);
        self.is_over = is_over;
        self.rewards.push(paid);
        if self.bargain.is_some() {
            // A search draws afresh on each turn.
            self.request.seed = Some(self.seed.wrapping_add(self.rewards.len() as u64));
        }
        Ok(())
    }

    /// Keys what an LLM is asked at this point.
    pub(crate) fn luck(&self) -> u64 {
        random(&[self.seed, self.request.messages.len() as u64]).random()
    }

    /// Gets their message, unless ours has ended the conversation.
    fn hear(&mut self, arena: &Arena) -> Result<()> {
        let (luck, situation) = (self.luck(), arena.referee.read(&self.request)?);
        if !self.request.messages.is_empty() && situation.is_over()? {
            return Ok(());
        }
        let message = match (&arena.cast.roles.user, &mut self.bargain, situation.negotiation()) {
            (Some(client), bargain, _) => {
                let limit =
                    bargain.as_ref().map(|it| forespeak::Currency::default().write(it.scenario.walk_away));
                let state = situation.state()?.with_field("walk_away", limit.unwrap_or_default());
                let scene = Scene { state: &state, messages: &self.request.messages, seed: luck };
                Message::new(Side::Them, scene.reply(client, &state.persona(&self.user)?)?)
            }
            (None, Some(episode), Some(negotiation)) => {
                let reply = episode.answer(negotiation);
                self.scripted_move(situation.state()?, reply)?
            }
            _ => {
                let state = situation.state()?;
                let reply = self.user.reply(&state)?;
                let act = Some(arena.task.act(Side::Them, reply).0.into());
                Message { act, ..Message::new(Side::Them, state.word(Side::Them, reply, self.seed)?) }
            }
        };
        self.request.messages.push(message);
        Ok(())
    }

    fn scripted_move(&self, state: State, Move { act, price }: Move) -> Result<Message> {
        let written = price.map(|it| forespeak::Currency::default().write(it)).unwrap_or_default();
        let state = state.with_field("price", written);
        let reply =
            state.task().find_act(Side::Them, &act.to_string()).unwrap_or(state.task().other(Side::Them));
        Ok(Message {
            act: Some(act.into()),
            price,
            ..Message::new(Side::Them, state.word(Side::Them, reply, self.luck())?)
        })
    }
}
