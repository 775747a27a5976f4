//! A negotiation as the drafter sees it: for putting a plan in words, and for drafted roll-outs.

use forespeak_dialogue::bargain::{Goal, Negotiation, outline};
use forespeak_dialogue::script::{Line, Pin, Script, Words, without_amounts};
use forespeak_dialogue::{Act, Move, Side, Turn};

use super::{HISTORY_LINES, Job, ROLL_OUT_SAMPLING};
use crate::{Drafter, Error, Message, decide};

/// See the [module](self).
pub struct Scene<'a> {
    drafter: &'a Drafter,
    goal: &'a Goal,
    /// The listing and the history, with no plan. It holds neither our limit nor our target.
    so_far: Script,
}

fn line(goal: &Goal, side: Side, made: Option<Move>, words: Words) -> Line {
    let role = if side == Side::Us { goal.terms.role } else { goal.terms.role.other() };
    Line::bargaining(role, made, goal.terms.list_price, words)
}

impl<'a> Scene<'a> {
    pub(crate) fn new(
        drafter: &'a Drafter,
        goal: &'a Goal,
        messages: &[Message],
        negotiation: &Negotiation,
    ) -> Self {
        let plain = |text: &str| without_amounts(text, goal.terms.list_price);
        let said = |(message, turn): (&Message, &Turn)| {
            line(goal, turn.side, Some(turn.made), Words::Given(plain(&message.text)))
        };
        let history =
            messages.iter().zip(&negotiation.turns).skip(messages.len().saturating_sub(HISTORY_LINES));
        let header = plain(&format!("{}. {}", goal.item, goal.description));
        Self {
            drafter,
            goal,
            so_far: Script { header, history: history.map(said).collect(), ..Script::default() },
        }
    }

    fn open(&self, side: Side, made: Option<Move>) -> Line {
        let price = made.and_then(|made| made.price);
        let length = match made.map(|made| made.act) {
            Some(Act::Greet | Act::Agree | Act::Quit) => 7..=12,
            _ => 10..=18,
        };
        let pins = price.map(|price| Pin::Amount(self.goal.currency.write(price))).into_iter().collect();
        line(self.goal, side, made, Words::Open { pins, length })
    }

    pub(crate) fn script(&self, plan: impl IntoIterator<Item = Turn>) -> Script {
        Script {
            plan: plan.into_iter().map(|turn| self.open(turn.side, Some(turn.made))).collect(),
            ..self.so_far.clone()
        }
    }

    /// `start` after each line and their reply, which is drafted with its tag. Nothing after it is
    /// on the canvas, so no happy ending can draw it.
    pub(crate) async fn roll_out(
        &self,
        start: &Negotiation,
        lines: &[decide::Line],
        seed: u64,
    ) -> Result<Vec<Negotiation>, Error> {
        let with_reply = |line: &decide::Line| {
            let mut script = self.script(line.turns());
            script.plan.push(self.open(Side::Them, None));
            script
        };
        let scripts: Vec<Script> = lines.iter().map(with_reply).collect();
        let jobs = scripts.iter().zip(lines).map(|(script, line)| Job { script, seed, stream: line.stream });
        let drafts = self.drafter.draft(&jobs.collect::<Vec<_>>(), ROLL_OUT_SAMPLING, None).await?;
        let replay = |(line, draft): (&decide::Line, super::Draft)| {
            let mut future = start.clone();
            line.turns().for_each(|turn| future.play(turn.side, turn.made));
            outline::play(
                &mut future,
                Side::Them,
                draft.last_tag.expect("only a tag may be drawn there") as i32,
            );
            future
        };
        Ok(lines.iter().zip(drafts).map(replay).collect())
    }
}
