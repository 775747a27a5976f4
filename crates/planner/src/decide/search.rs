//! DiffTOD's search guidance: UCT over our moves, valued by batches of diffusion roll-outs.
//!
//! With a policy it is the hybrid: Q picks the moves to try, gives each its prior, and values the
//! state after the reply in place of a roll-out to the end.

use forespeak_dialogue::bargain::outline::FUTURE;
use forespeak_dialogue::bargain::{Action, Choice, DISCOUNT, Negotiation};
use forespeak_dialogue::{Move, Preference, Values};

use super::uct::{self, Node, Tree, Tried};
use super::{Imagination, Line, Policy, exact_value};
use crate::Error;
use crate::draft::Scene;

type Edge = uct::Edge<Move, Values>;
type Descent = uct::Descent<Move>;

/// Roll-outs in one search over outlines.
pub const ROLL_OUTS: usize = 64;
/// Roll-outs in one search over text, where each costs thousands of times as much.
const DRAFTED_ROLL_OUTS: usize = 16;
/// The roll-outs are denoised in this many batches.
const BATCHES: usize = 2;
/// How many of the policy's best moves the hybrid tries.
const POLICY_MOVES: usize = 4;

/// What draws the roll-outs.
#[derive(Clone, Copy)]
pub(super) enum World<'a> {
    Outlines(&'a Imagination),
    /// The drafter, which goes no further than their reply, and so needs a policy.
    Text(&'a Scene<'a>),
}

/// The moves tried at the root, with their values.
pub(super) async fn search(
    world: World<'_>,
    policy: Option<&Policy>,
    start: &Negotiation,
    preference: Preference,
    seed: u64,
) -> Result<Vec<Tried<Move, Values>>, Error> {
    let roll_outs = if matches!(world, World::Text(_)) { DRAFTED_ROLL_OUTS } else { ROLL_OUTS };
    // The policy's estimate counts for as much as all the roll-outs.
    let (batch, prior_weight) = (roll_outs / BATCHES, roll_outs as f32);
    let (root, _) = expand(policy, &[start], preference, prior_weight).await?.remove(0);
    let mut tree = Tree::new(root, |values| preference.score(values));
    for _ in 0..BATCHES {
        let descents = tree.descend_batch(batch);
        let Some(deepest) = descents.iter().map(|descent| descent.moves.len()).max() else { break };
        let lines: Vec<Line> =
            descents.iter().map(|it| Line { moves: it.moves.clone(), stream: it.draw as u32 }).collect();
        let turns = if policy.is_some() { deepest + 1 } else { FUTURE };
        let futures = match world {
            World::Outlines(imagination) => {
                imagination.roll_out(start, preference, &lines, turns, seed).await?
            }
            World::Text(scene) => scene.roll_out(start, &lines, seed).await?,
        };

        let replied: Vec<Negotiation> = descents
            .iter()
            .zip(&futures)
            .map(|(descent, future)| after_reply(start, descent, future))
            .collect();
        let children = expand(policy, &replied.iter().collect::<Vec<_>>(), preference, prior_weight).await?;
        for (((descent, future), replied), (edges, estimate)) in
            descents.iter().zip(&futures).zip(&replied).zip(children)
        {
            let reply = replied.turns[replied.turns.len() - 1].made;
            if replied.is_over() {
                tree.grow(descent, reply, Node::End(replied.outcome()), replied.outcome());
            } else {
                let rolled_out =
                    || future.outcome() * DISCOUNT.powi((future.our_turns - replied.our_turns) as i32);
                tree.grow(
                    descent,
                    reply,
                    Node::Choice(edges),
                    estimate.map_or_else(rolled_out, |value| value * DISCOUNT),
                );
            }
        }
    }
    Ok(tree.tried())
}

/// `future` as it stood once they had answered the descent's last move.
fn after_reply(start: &Negotiation, descent: &Descent, future: &Negotiation) -> Negotiation {
    let mut replied = start.clone();
    for turn in future.turns[start.turns.len()..].iter().take(descent.moves.len() + 1) {
        replied.play(turn.side, turn.made);
    }
    replied
}

/// The moves to try in each state and, with a policy, the state's value.
async fn expand(
    policy: Option<&Policy>,
    states: &[&Negotiation],
    preference: Preference,
    prior_weight: f32,
) -> Result<Vec<(Vec<Edge>, Option<Values>)>, Error> {
    let edge = |choice: Choice, state, prior, weight| match exact_value(choice, state) {
        Some(value) => Edge::exact(choice.made, value),
        None => Edge::new(choice.made, prior, weight),
    };
    let Some(policy) = policy else {
        let edges = |&state| {
            spread(state).into_iter().map(|choice| edge(choice, state, Values::default(), 0.0)).collect()
        };
        return Ok(states.iter().map(|state| (edges(state), None)).collect());
    };
    let valued = policy.values(&states.iter().map(|&state| (state, preference)).collect::<Vec<_>>()).await?;
    let node = |(&state, valued): (_, Vec<(Choice, Values)>)| {
        let tried = valued
            .iter()
            .enumerate()
            .filter(|(rank, (choice, _))| *rank < POLICY_MOVES || choice.action == Action::Accept);
        (
            tried.map(|(_, &(choice, prior))| edge(choice, state, prior, prior_weight)).collect(),
            Some(valued[0].1),
        )
    };
    Ok(states.iter().zip(valued).map(node).collect())
}

/// A few of the open moves, in ever larger concessions: the roll-outs cannot cover them all.
fn spread(negotiation: &Negotiation) -> Vec<Choice> {
    let is_tried = |(rank, choice): &(usize, Choice)| {
        [0, 1, 3, 7].contains(rank)
            || matches!(choice.action, Action::Midpoint | Action::Limit | Action::Accept)
    };
    negotiation.choices().into_iter().enumerate().filter(is_tried).map(|(_, choice)| choice).collect()
}
