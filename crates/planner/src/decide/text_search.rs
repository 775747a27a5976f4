//! DiffTOD's search guidance for a talk: UCT over the routes, valued by drafting them.

use std::ops::{Add, Mul};

use forespeak_dialogue::talk::{Aim, Route};
use forespeak_dialogue::text::{normalise, reaction};
use forespeak_dialogue::{Side, script::Script};

use super::uct::{Edge, Node, Tree};
use crate::draft::{Draft, Job, ROLL_OUT_SAMPLING};
use crate::talking::Talk;
use crate::{Drafter, Error};

const BATCHES: usize = 2;
/// Roll-outs in a batch; no fewer than there are routes.
pub(crate) const BATCH: usize = 4;

#[derive(Clone, Copy)]
struct Pair([f32; 2]);

impl Add for Pair {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self([self.0[0] + other.0[0], self.0[1] + other.0[1]])
    }
}

impl Mul<f32> for Pair {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self(self.0.map(|value| value * factor))
    }
}

/// Replaces each route's values with the mean over its roll-outs.
pub(crate) async fn text_search(
    drafter: &Drafter,
    talk: &Talk<'_>,
    routes: &mut [Route],
    weights: &[f32],
    seed: u64,
) -> Result<(), Error> {
    let edges = (0..routes.len()).map(|route| Edge::new(route, Pair([0.0; 2]), 0.0)).collect();
    let mut tree = Tree::new(edges, |Pair(values)| weights[0] * values[0] + weights[1] * values[1]);
    for _ in 0..BATCHES {
        let descents = tree.descend_batch(BATCH);
        let script = |route: usize, draw: usize| {
            talk.script(&routes[route].stops, &talk.targets[draw % talk.targets.len()])
        };
        let scripts: Vec<Script> = descents.iter().map(|it| script(it.moves[0], it.draw)).collect();
        let jobs =
            scripts.iter().zip(&descents).map(|(script, it)| Job { script, seed, stream: it.draw as u32 });
        let drafts = drafter.draft(&jobs.collect::<Vec<_>>(), ROLL_OUT_SAMPLING, None).await?;
        for (descent, draft) in descents.iter().zip(&drafts) {
            let route = &routes[descent.moves[0]];
            let value = Pair(match &talk.goal.aim {
                Aim::Recommend(it) => reception(route, draft, &it.item),
                // The target is pinned, so it is always said. What varies is how well the talk leads to it.
                _ => [route.values[0] * drafter.fit(draft).await?, route.values[1]],
            });
            tree.grow(descent, descent.draw, Node::End(value), value);
        }
    }
    tree.tried().into_iter().for_each(|it| routes[it.made].values = it.value.0);
    Ok(())
}

/// The mean sentiment of their drafted turns, and whether the last accepts. None of those is pinned.
fn reception(route: &Route, draft: &Draft, item: &str) -> [f32; 2] {
    let theirs = route.stops.iter().zip(&draft.texts).filter(|(stop, _)| stop.side == Side::Them);
    let texts: Vec<String> = theirs.map(|(_, text)| normalise(text)).collect();
    let sentiment =
        texts.iter().map(|text| reaction::sentiment(text)).sum::<f32>() / texts.len().max(1) as f32;
    [sentiment, texts.last().is_some_and(|text| reaction::accepts(text, item, true)).into()]
}
