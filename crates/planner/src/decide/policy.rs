//! PADPP at inference: the action with the best `w · Q(s, a, w)`.

use forespeak_dialogue::bargain::features::features;
use forespeak_dialogue::bargain::{ACTIONS, Choice, Negotiation};
use forespeak_dialogue::{Preference, Values};
use forespeak_nn::Error;

use super::{Critic, exact_value};

/// A Q-network for bargaining.
#[derive(Clone)]
pub struct Policy(pub Critic);

impl Policy {
    /// For each negotiation, its open choices with their expected values, best first.
    pub async fn values(
        &self,
        batch: &[(&Negotiation, Preference)],
    ) -> Result<Vec<Vec<(Choice, Values)>>, Error> {
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        let inputs: Vec<_> =
            batch.iter().map(|&(it, preference)| (features(it), network_weights(it, preference))).collect();
        let q = self.0.q(&inputs).await?;
        let rank = |(&(negotiation, preference), q): (&(&Negotiation, Preference), &[[f32; 3]; ACTIONS])| {
            let estimate = |choice: Choice| {
                let [gain, fairness, deal] = q[choice.action.index()];
                Values { gain: gain * negotiation.terms.gain_unit(), fairness, deal }
            };
            let exact = |choice| exact_value(choice, negotiation).filter(|_| !self.0.notes().ranks_only);
            let value = |choice| (choice, exact(choice).unwrap_or_else(|| estimate(choice)));
            let mut valued: Vec<_> = negotiation.choices().into_iter().map(value).collect();
            valued.sort_by(|a, b| preference.score(b.1).total_cmp(&preference.score(a.1)));
            valued
        };
        Ok(batch.iter().zip(q.as_chunks().0.as_chunks::<ACTIONS>().0).map(rank).collect())
    }
}

/// The same trade-off, for gain counted in the network's unit.
fn network_weights(negotiation: &Negotiation, preference: Preference) -> [f32; 3] {
    let Values { gain, fairness, deal } = preference.weights();
    let weights = [gain * negotiation.terms.gain_unit(), fairness, deal];
    weights.map(|weight| weight / weights.iter().sum::<f32>())
}
