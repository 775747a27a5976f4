//! Plays one episode to its end, and measures it.

use anyhow::Result;
use forespeak::decide::dot;
use forespeak::situation::Situation;
use forespeak::task::Rules;
use forespeak::{ByObjective, Message, Side};
use forespeak_dialogue::simulate::Scenario;
use forespeak_llm::{Error, Scene};
use indexmap::IndexMap;

use super::{Evaluation, Player, Transcript, Trial};
use crate::arena::{Game, is_unreadable};

/// Our share of the distance between the buyer's target and the list price, at a price. It is not clipped.
pub(super) fn our_share(Scenario { case, terms, .. }: &Scenario, price: forespeak::Price) -> f32 {
    let (list, target) = (case.list_price.amount(), case.buyer_target.amount());
    let buyers = (list - price.amount()) / (list - target).max(0.01);
    (if terms.role == forespeak::Role::Buyer { buyers } else { 1.0 - buyers }) as f32
}

impl Evaluation<'_> {
    pub(super) fn episode(&self, trial: Trial, player: &Player, weights: &[f32]) -> Result<Transcript> {
        let (arena, mut game) = (self.arena, self.deal(trial)?);
        game.request.preferences = ByObjective::new(arena.task.objective_names(), weights.iter().copied());
        let (mut acts, mut predicted, mut has_strayed) = (Vec::new(), None, false);
        let mut play = || -> Result<()> {
            game.open(arena)?;
            let mut turns = player.prepare(&game, weights);
            while !game.is_over {
                let (message, expected) = turns.next(arena, &game)?;
                predicted = predicted.take().or(expected);
                let (act, is_open) = match (&message.act, player) {
                    (_, Player::Program(_)) | (None, _) => self.inspect(&game, &message)?,
                    (Some(act), _) => (act.to_string(), true),
                };
                acts.push(act);
                has_strayed |= !is_open;
                game.step(arena, message)?;
            }
            Ok(())
        };
        match play() {
            Err(error) if is_unreadable(&error) => {
                return Ok(Transcript {
                    aborted: Some(error.to_string()),
                    ..self.create_transcript(trial, game)
                });
            }
            result => result?,
        }
        let situation = game.situation(arena)?;
        let returns: Vec<f32> =
            (0..weights.len()).map(|at| game.rewards.iter().map(|it| it[at]).sum()).collect();
        let mut measures = IndexMap::from([("score".to_owned(), dot(&returns, weights))]);
        measures.extend(arena.task.objectives.keys().cloned().zip(returns));
        let mut add = |name: &str, value: f32| _ = measures.insert(name.into(), value);
        add("success_rate", situation.is_reached()?.into());
        add("turns", acts.len() as f32);
        if let Some((episode, negotiation)) = game.bargain.as_ref().zip(situation.negotiation()) {
            add(
                "sale_to_list",
                negotiation.deal().map_or(0.0, |price| our_share(&episode.scenario, price).clamp(0.0, 1.0)),
            );
            episode
                .scenario
                .has_room()
                .then(|| add("deals_where_possible", negotiation.deal().is_some().into()));
        }
        if matches!(player, Player::Program(_)) {
            add("past_limits", has_strayed.into());
        }
        let case = &self.cases[trial.case];
        self.protocol
            .measures(case, &game, &situation, &acts)?
            .into_iter()
            .for_each(|(name, value)| add(name, value));
        let unjudged = self.judge(&game, &situation, add)?;
        let rewards = std::mem::take(&mut game.rewards);
        Ok(Transcript { acts, rewards, measures, predicted, unjudged, ..self.create_transcript(trial, game) })
    }

    /// The transcript of `game`, with no figures.
    fn create_transcript(&self, trial: Trial, game: Game) -> Transcript {
        let domain =
            || self.cases[trial.case].recommendation().map(|recommendation| recommendation.domain.clone());
        let role_or_domain = game.bargain.map(|_| trial.role.to_string()).or_else(domain);
        Transcript {
            case: trial.case,
            groups: role_or_domain.into_iter().chain([self.arena.kind_name(trial.kind).to_owned()]).collect(),
            goal: game.request.goal.to_json(),
            messages: game.request.messages,
            ..Transcript::default()
        }
    }

    /// The act that an outside program's message is read as, and whether the task's limits allow it.
    fn inspect(&self, game: &Game, message: &Message) -> Result<(String, bool)> {
        let mut after = game.clone();
        after.request.messages.push(message.clone());
        let (before, after) = (game.situation(self.arena)?, after.situation(self.arena)?);
        if let Some(negotiation) = after.negotiation() {
            return Ok((
                negotiation.turns.last().map(|it| it.made.act.to_string()).unwrap_or_default(),
                !negotiation.overstepped,
            ));
        }
        let (task, state) = (&self.arena.task, after.state()?);
        let act = state.last_act(Side::Us).unwrap_or(task.other(Side::Us));
        let parameters =
            forespeak::read::ActReader::by_rule(&before.state()?, 0, message)?.map(|it| it.parameters);
        let fits = |action: &forespeak::task::Action| {
            action.act == act && parameters.as_ref().is_none_or(|it| *it == action.parameters)
        };
        let is_checked =
            (task.rules == Rules::File || task.name() == "recommend") && act != task.other(Side::Us);
        let is_open = !is_checked || before.state()?.open()?.into_iter().any(|it| fits(&task.actions()[it]));
        Ok((
            message.act.as_ref().map_or_else(|| task.act(Side::Us, act).0.into(), ToString::to_string),
            is_open,
        ))
    }

    /// Adds the judge's measures. One that is unreadable is left out, and gives its reason.
    fn judge(
        &self,
        game: &Game,
        situation: &Situation,
        mut add: impl FnMut(&str, f32),
    ) -> Result<Option<String>> {
        let Some(judge) = &self.arena.cast.roles.judge else { return Ok(None) };
        let state = situation.state()?;
        let scene = Scene { state: &state, messages: &game.request.messages, seed: game.luck() };
        let mut verdicts = vec![("quality", scene.rate(judge).map(|it| it as f32))];
        if let Some(question) = &self.arena.task.success {
            let shares = scene.judge(
                judge,
                &state.render(question)?,
                &["yes".into(), "no".into()],
                self.protocol.votes(game.bargain.is_some()),
            );
            verdicts.push(("judged_success", shares.map(|it| f32::from(it[0] == 1.0))));
        }
        let mut unjudged = None;
        for (name, verdict) in verdicts {
            match verdict {
                Ok(value) => add(name, value),
                Err(error @ Error::Unreadable(_)) => unjudged = Some(error.to_string()),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(unjudged)
    }
}
