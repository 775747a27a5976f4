//! Each paper's own rules for an episode, and its own measures, which are named `paper_…`.

use anyhow::Result;
use forespeak::bargain::Negotiation;
use forespeak::situation::Situation;
use forespeak::talk::Recommendation;
use forespeak::{Act, Move, Role, Side};
use forespeak_dialogue::simulate::{Episode, Scenario};
use serde::{Deserialize, Serialize};

use super::episode::our_share;
use crate::arena::{Case, Game};

/// What PADPP pays for any recommendation, and for one that names the item.
const ITEM_REWARDS: [f32; 2] = [0.2, 1.0];

/// See the [module](self).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// The goal's own `max_turns`, both roles, and hidden limits.
    #[default]
    Forespeak,
    /// Four decisions, and rewards read from our own messages.
    Padpp,
    /// Eight decisions.
    Ppdpp,
    /// Ten decisions, in both roles.
    Difftod,
}

impl Protocol {
    /// The cases that it plays. PADPP has one for each item to recommend, and leaves food out.
    pub fn select(self, mut cases: Vec<Case>) -> Vec<Case> {
        let mut seen = std::collections::HashSet::new();
        let mut is_new =
            |it: &Recommendation| it.domain != "food" && seen.insert((it.domain.clone(), it.item.clone()));
        cases.retain(|case| self != Self::Padpp || case.recommendation().is_none_or(&mut is_new));
        cases
    }

    pub(super) fn roles(self) -> &'static [Role] {
        if matches!(self, Self::Padpp | Self::Ppdpp) { &[Role::Buyer] } else { &[Role::Buyer, Role::Seller] }
    }

    /// Our decisions, and the paper's opening line where we say one.
    pub(crate) fn max_turns(self, we_open: bool) -> Option<usize> {
        [None, Some(4), Some(8), Some(10)][self as usize].map(|decisions| decisions + usize::from(we_open))
    }

    /// The judge's votes, which must all be for success.
    pub(super) fn votes(self, is_bargaining: bool) -> usize {
        match self {
            Self::Padpp if !is_bargaining => 5,
            Self::Padpp | Self::Ppdpp => 10,
            Self::Forespeak | Self::Difftod => 1,
        }
    }

    /// The papers' planners have no walk-away price.
    pub(crate) fn scenario(self, mut scenario: Scenario) -> Scenario {
        let is_buyer = scenario.terms.role == Role::Buyer;
        if let Some(turns) = self.max_turns(is_buyer) {
            scenario.terms.max_turns = turns;
            scenario.terms.limit =
                if is_buyer { scenario.case.list_price } else { scenario.case.buyer_target };
        }
        scenario
    }

    /// In the papers the buyer asks the price, and a simulated seller names the listed one.
    pub(crate) fn open(self, episode: &mut Episode) {
        if self == Self::Forespeak {
            return;
        }
        let terms = episode.scenario.terms;
        episode.negotiation = Negotiation::new(terms);
        episode
            .negotiation
            .play(if terms.role == Role::Buyer { Side::Us } else { Side::Them }, Act::Inquire.into());
        if terms.role == Role::Buyer {
            episode.negotiation.play(Side::Them, Move::priced(Act::Propose, terms.list_price));
        }
    }

    pub(super) fn measures(
        self,
        case: &Case,
        game: &Game,
        situation: &Situation,
        acts: &[String],
    ) -> Result<Vec<(&'static str, f32)>> {
        let (is_reached, decisions, messages) =
            (situation.is_reached()?, acts.len() as f32, &game.request.messages);
        let bargain = game.bargain.as_ref().map(|it| &it.scenario).zip(situation.negotiation());
        let turns = |on_success: f32, on_failure: f32| {
            ("paper_turns", if is_reached { on_success } else { on_failure })
        };
        Ok(match (self, bargain) {
            (Self::Forespeak, _) => Vec::new(),
            (Self::Padpp, Some((scenario, negotiation))) => {
                // Each of our turns is paid for the price that it names, deal or no deal.
                let ours = negotiation.turns.iter().filter(|turn| turn.side == Side::Us).skip(1);
                let shares: Vec<f32> = ours
                    .map(|turn| turn.made.price.map_or(0.0, |price| our_share(scenario, price)))
                    .collect();
                let mean = |of: &dyn Fn(f32) -> f32| {
                    shares.iter().map(|&it| of(it)).sum::<f32>() / decisions.max(1.0)
                };
                vec![
                    turns(2.0 + 2.0 * decisions, 10.0),
                    ("paper_gain", mean(&|share| share.clamp(-1.0, 1.0))),
                    ("paper_fair", mean(&|share| (0.5 - (share - 0.5).abs()).clamp(-0.5, 0.5))),
                    ("paper_deal", f32::from(is_reached) / decisions.max(1.0)),
                ]
            }
            (Self::Padpp, None) => {
                let mut measures = vec![("paper_turns", 2.0 + 2.0 * decisions)];
                if let Some(it) = case.recommendation() {
                    let ours = messages.iter().filter(|message| message.side == Side::Us).zip(acts);
                    let recommending = ours.filter(|(_, act)| act.contains("recommend"));
                    // The paper's sentiment is up to 1 a reply.
                    let unit = situation.state()?.task().objectives[0]
                        .get_ref()
                        .scores
                        .values()
                        .fold(f32::MIN_POSITIVE, |a, &b| a.max(b));
                    measures.push(("paper_user", game.rewards.iter().map(|paid| paid[0] / unit).sum()));
                    measures.push((
                        "paper_item",
                        recommending
                            .map(|(message, _)| ITEM_REWARDS[usize::from(it.is_named_in(&message.text))])
                            .sum(),
                    ));
                }
                measures
            }
            (Self::Ppdpp, _) => {
                let share = bargain
                    .map(|(scenario, it)| it.deal().map_or(0.0, |price| our_share(scenario, price).max(0.0)));
                [turns(decisions, 8.0)]
                    .into_iter()
                    .chain(share.map(|it| ("paper_sale_to_list", it)))
                    .collect()
            }
            (Self::Difftod, Some(_)) => vec![turns(decisions - 1.0, 9.0)],
            (Self::Difftod, None) => vec![turns(decisions, 11.0)],
        })
    }
}
