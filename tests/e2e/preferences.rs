//! The starter model follows the caller's trade-offs.

use std::sync::Arc;

use forespeak::{Preference, Strategy, Values, model};
use forespeak_dialogue::random;
use forespeak_dialogue::simulate::{Episode, Family, Scenario};
use pollster::block_on;

use crate::support::planner;

#[test]
fn each_objective_is_highest_when_it_has_all_the_weight() {
    let human = Arc::new(model::starter().unwrap().json(model::OPPONENT).unwrap());
    let mut random = random(&[1]);
    let mut episode = |&family| Episode::new(Scenario::varied(&mut random), family, &human, &mut random);
    let episodes: Vec<Episode> = Family::TRAINING.iter().cycle().take(400).map(&mut episode).collect();

    let [gain, fairness, deal] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(|weights| {
        let preference = Preference::new(weights).unwrap();
        let outcomes = episodes.iter().map(|episode| {
            let ended = episode.clone().play_out(|negotiation| {
                block_on(planner().decider().weigh(negotiation, preference, Strategy::Policy, None, 0))
                    .unwrap()[0]
                    .made
            });
            ended.negotiation.outcome()
        });
        outcomes.fold(Values::default(), |sum, outcome| sum + outcome)
    });
    assert!(gain.gain > fairness.gain.max(deal.gain), "{gain:?} {fairness:?} {deal:?}");
    assert!(fairness.fairness > gain.fairness.max(deal.fairness), "{gain:?} {fairness:?} {deal:?}");
    assert!(deal.deal > gain.deal.max(fairness.deal), "{gain:?} {fairness:?} {deal:?}");
}
