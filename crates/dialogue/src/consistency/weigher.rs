//! Dynamic weight allocation (Equations 4 and 5): a softmax over the sum of a turn's features.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::{Consistency, Dimensions, Focus};
use crate::{Random, Side};

const EPOCHS: usize = 30;
const LEARNING_RATE: f32 = 0.2;

/// See the [module](self). The default one gives equal weights.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Weigher {
    /// Where the labels that it learned from came from.
    pub labels: String,
    logits: BTreeMap<String, [f32; 4]>,
}

/// Stored weighers depend on these names.
fn features(focus: &Focus) -> [String; 8] {
    let act = &focus.context.subgoal.act;
    let turn = focus.context.history.iter().filter(|it| it.side == Side::Us).count();
    let topic = if focus.is_topic_new() { "new" } else { focus.topic.as_ref().map_or("none", |_| "named") };
    let relevance = focus.facts.first().map_or(0, |it| it.relevance);
    let due = [focus.name.as_slice(), &focus.likes].map(|traits| traits.iter().any(|it| it.is_due));
    [
        format!("act {act}"),
        format!("act {act}, topic {topic}, asked {}", focus.is_asked),
        format!("topic {topic}"),
        format!("asked {}, facts {}", focus.is_asked, relevance > 0),
        format!("relevance {relevance}"),
        format!("turn {}", turn.min(6)),
        format!("first {}, name {}", turn == 0, due[0]),
        format!("likes {}", due[1]),
    ]
}

impl Weigher {
    /// The weights of a turn. They sum to 1.
    pub fn weigh(&self, focus: &Focus) -> Dimensions {
        self.predict(&features(focus))
    }

    /// How consistent `reply` is. It takes no reference.
    pub fn judge(&self, focus: &Focus, reply: &str) -> Consistency {
        Consistency::new(focus.scores(reply, None), self.weigh(focus))
    }

    fn predict(&self, features: &[String]) -> Dimensions {
        let logit =
            |at: usize| features.iter().filter_map(|it| self.logits.get(it)).map(|it| it[at]).sum::<f32>();
        Dimensions::from(std::array::from_fn(|at| logit(at).clamp(-30.0, 30.0).exp())).normalised()
    }

    /// Learns turns' importances, normalised, by their squared error.
    pub fn fit<'a>(
        turns: impl Iterator<Item = (Focus<'a>, Dimensions)>,
        labels: String,
        random: &mut Random,
    ) -> Self {
        let mut turns: Vec<_> =
            turns.map(|(focus, it)| (features(&focus), it.normalised().values())).collect();
        let mut weigher = Self { labels, logits: BTreeMap::new() };
        for epoch in 0..EPOCHS {
            turns.shuffle(random);
            for (features, wanted) in &turns {
                let given = weigher.predict(features).values();
                let mean_error: f32 = (0..4).map(|at| given[at] * (given[at] - wanted[at])).sum();
                for feature in features {
                    for (at, logit) in
                        weigher.logits.entry(feature.clone()).or_default().iter_mut().enumerate()
                    {
                        let slope = 2.0 * given[at] * (given[at] - wanted[at] - mean_error);
                        *logit -= LEARNING_RATE * (1.0 - epoch as f32 / EPOCHS as f32) * slope;
                    }
                }
            }
        }
        weigher
    }
}
