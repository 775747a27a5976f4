//! The opponent that is learned from human dialogues: how people answered an offer, by their role,
//! the round and the gap between the two prices.

use serde::{Deserialize, Serialize};

use super::tactics::{Table, Wish};
use crate::bargain::{Negotiation, Role};
use crate::{Act, Side};

const ROUNDS: usize = 3;
/// Gaps between the standing offers, as shares of the list price.
const GAP_EDGES: [f64; 5] = [0.03, 0.06, 0.12, 0.2, 0.35];
const QUANTILES: usize = 16;

/// See the [module](self).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HumanModel {
    /// By role, round and gap.
    cells: [[[Cell; GAP_EDGES.len() + 1]; ROUNDS]; 2],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Cell {
    accepted: u32,
    talked: u32,
    countered: u32,
    /// Quantiles of the share of the gap that a counter gave up, in percent.
    concessions: Vec<u8>,
}

fn place(role: Role, round: usize, gap: f64) -> [usize; 3] {
    [role as usize, round.clamp(1, ROUNDS) - 1, GAP_EDGES.partition_point(|&edge| edge < gap)]
}

impl HumanModel {
    /// Learns from the other side's replies in each negotiation.
    pub fn fit<'a>(negotiations: impl IntoIterator<Item = &'a Negotiation>) -> Self {
        let mut model = Self::default();
        negotiations.into_iter().for_each(|negotiation| model.observe(negotiation));
        for cell in
            model.cells.iter_mut().flatten().flatten().filter(|cell| cell.concessions.len() > QUANTILES)
        {
            cell.concessions.sort_unstable();
            let quantile =
                |index| cell.concessions[(2 * index + 1) * cell.concessions.len() / (2 * QUANTILES)];
            cell.concessions = (0..QUANTILES).map(quantile).collect();
        }
        model
    }

    fn observe(&mut self, whole: &Negotiation) {
        let (role, list_price) = (whole.terms.role.other(), whole.terms.list_price);
        let mut before = Negotiation::new(whole.terms);
        for &turn in &whole.turns {
            let answers_offer = turn.side == Side::Them
                && before.turns.last().is_some_and(|last| last.side == Side::Us && last.made.act.is_offer());
            let own = before.theirs.standing().or((role == Role::Seller).then_some(list_price));
            if let (true, None, Some(own), Some(ours)) =
                (answers_offer, before.deal(), own, before.ours.standing())
            {
                let gap = (ours.amount() - own.amount()) * role.direction();
                let [role_index, round, gap_index] =
                    place(role, before.ours.count, gap / list_price.amount());
                let cell = &mut self.cells[role_index][round][gap_index];
                match (turn.made.act, turn.made.price) {
                    _ if gap <= 0.0 => {}
                    (Act::Agree, _) => cell.accepted += 1,
                    (_, None) => cell.talked += 1,
                    (_, Some(price)) => {
                        cell.countered += 1;
                        let share = (price.amount() - own.amount()) * role.direction() / gap;
                        cell.concessions.push((100.0 * share).clamp(0.0, 100.0) as u8);
                    }
                }
            }
            before.play(turn.side, turn.made);
        }
    }

    pub(super) fn wish(&self, table: &Table, chance: f64, noise: f64) -> Wish {
        let [role, round, gap] = place(table.role, table.round, table.gap * table.room_in_list_prices);
        let cell = &self.cells[role][round][gap];
        let drawn = (chance * f64::from(cell.accepted + cell.talked + cell.countered)) as u32;
        let concession = cell.concessions.get((noise * cell.concessions.len() as f64) as usize);
        match concession {
            _ if table.gap == 0.0 => Wish::Offer(table.own),
            _ if drawn < cell.accepted => Wish::Accept,
            Some(&percent) if drawn >= cell.accepted + cell.talked => {
                Wish::Offer(table.own + table.gap * f64::from(percent) / 100.0)
            }
            _ => Wish::Talk,
        }
    }
}
