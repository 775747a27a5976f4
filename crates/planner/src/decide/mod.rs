//! Choosing the move.

mod critic;
mod imagination;
mod policy;
mod search;
mod specialist;
mod text_search;
pub(crate) mod uct;

use std::borrow::Cow;

use forespeak_dialogue::bargain::{Action, Choice, DISCOUNT, Negotiation, Status};
use forespeak_dialogue::request::{Message, Strategy};
use forespeak_dialogue::{Act, Move, Preference, Values};

pub use critic::{Critic, Notes, state_text};
pub use forespeak_nn::dot;
pub use imagination::{Imagination, Line};
pub use policy::Policy;
pub use search::ROLL_OUTS;
use search::World;
pub(crate) use specialist::Deliberation;
pub use specialist::{Specialist, TASK_DISCOUNT};
pub(crate) use text_search::{BATCH as SEARCHED_ROUTES, text_search};
use uct::Tried;

use crate::Error;
use crate::draft::{Scene, missing_drafter};

/// A move, with what is expected of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weighed {
    /// The move.
    pub made: Move,
    /// The values, weighted by the preference.
    pub score: f32,
    /// The expected value of each objective. A deal counts slightly less for each turn it is away.
    pub values: Values,
}

impl Weighed {
    pub(crate) fn new(made: Move, values: Values, preference: Preference) -> Self {
        // An estimate can stray just outside what is possible.
        let values =
            Values { fairness: values.fairness.clamp(0.0, 1.0), deal: values.deal.clamp(0.0, 1.0), ..values };
        Self { made, score: preference.score(values), values }
    }
}

/// The networks that moves are chosen with.
#[derive(Clone)]
pub struct Decider {
    /// The Q-network.
    pub policy: Policy,
    /// The denoiser.
    pub imagination: Imagination,
}

impl Decider {
    /// The same networks, having read `messages` if the Q-network reads text.
    pub async fn seeing(&self, messages: &[Message]) -> Result<Cow<'_, Self>, Error> {
        if self.policy.0.notes().encoder.is_none() {
            return Ok(Cow::Borrowed(self));
        }
        Ok(Cow::Owned(Self { policy: Policy(self.policy.0.seeing(messages).await?), ..self.clone() }))
    }

    /// The moves that were weighed, best first. Never empty. Only a search over text needs `scene`.
    pub async fn weigh(
        &self,
        negotiation: &Negotiation,
        preference: Preference,
        strategy: Strategy,
        scene: Option<&Scene<'_>>,
        seed: u64,
    ) -> Result<Vec<Weighed>, Error> {
        Ok(self.explore(negotiation, preference, strategy, scene, seed).await?.0)
    }

    /// As [`Self::weigh`], with the tree of the search if there was one.
    pub(crate) async fn explore(
        &self,
        negotiation: &Negotiation,
        preference: Preference,
        strategy: Strategy,
        scene: Option<&Scene<'_>>,
        seed: u64,
    ) -> Result<(Vec<Weighed>, Vec<Tried<Move, Values>>), Error> {
        let (forced, mut tree) = (negotiation.forced_move(), Vec::new());
        let mut valued: Vec<(Move, Values)> = match strategy {
            _ if forced.is_some() && (negotiation.status != Status::Open || negotiation.overstepped) => {
                forced.map(|made| (made, negotiation.outcome())).into_iter().collect()
            }
            Strategy::Policy => {
                let valued = self.policy.values(&[(negotiation, preference)]).await?.remove(0);
                valued.into_iter().map(|(choice, values)| (choice.made, values)).collect()
            }
            Strategy::Search | Strategy::Hybrid | Strategy::Text => {
                let world = match strategy {
                    Strategy::Text => World::Text(scene.ok_or_else(missing_drafter)?),
                    _ => World::Outlines(&self.imagination),
                };
                let policy = (strategy != Strategy::Search).then_some(&self.policy);
                tree = search::search(world, policy, negotiation, preference, seed).await?;
                tree.iter().map(|it| (it.made, it.value)).collect()
            }
        };
        if let Some(made) = forced {
            // A question back leaves the negotiation as it was, and worth as much.
            (valued, tree) = (vec![(made, valued[0].1)], Vec::new());
        }
        let mut options: Vec<Weighed> =
            valued.into_iter().map(|(made, values)| Weighed::new(made, values, preference)).collect();
        options.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok((options, tree))
    }
}

/// The value of accepting, which needs no estimate.
fn exact_value(choice: Choice, negotiation: &Negotiation) -> Option<Values> {
    let price = choice.made.price.filter(|_| choice.action == Action::Accept)?;
    Some(negotiation.worth(price) * if choice.made.act == Act::Confirm { DISCOUNT } else { 1.0 })
}
