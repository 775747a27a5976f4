//! Checks that a device computes what the CPU does: the kernels, and then both networks.

use forespeak_dialogue::bargain::Negotiation;
use forespeak_nn::kernels::checks;
pub use forespeak_nn::kernels::checks::Check;

use crate::decide::Line;
use crate::{Act, Bundle, Compute, Error, Move, Planner, Preference, Price, Role, Side, Terms};

const ROLL_OUTS: u32 = 16;
const TURNS: usize = 4;
/// The most that a Q-value may differ between devices.
const TOLERANCE: f32 = 1e-3;

/// Runs every check on `compute`, with the model in `bundle`.
pub async fn run(bundle: &Bundle, compute: &Compute) -> Result<Vec<Check>, Error> {
    let mut checks = checks::run(&compute.device).await?;
    let (q, futures) = probe(&Planner::new(bundle, compute.clone())?).await?;
    let (cpu_q, cpu_futures) = probe(&Planner::new(bundle, Compute::cpu())?).await?;

    let differences = q.iter().zip(&cpu_q).map(|(a, b)| (a - b).abs());
    let error = differences.max_by(f32::total_cmp).unwrap_or(f32::NAN);
    checks.push(Check {
        name: "the Q-network matches the CPU",
        passed: error < TOLERANCE,
        detail: format!("largest difference {error:.1e}"),
    });
    let same = futures.iter().zip(&cpu_futures).filter(|(a, b)| a.turns == b.turns).count();
    checks.push(Check {
        name: "the denoiser matches the CPU",
        passed: same == futures.len(),
        detail: format!("{same} of {ROLL_OUTS} roll-outs are the same"),
    });
    Ok(checks)
}

/// Every Q-value of one state, and roll-outs from it.
async fn probe(planner: &Planner) -> Result<(Vec<f32>, Vec<Negotiation>), Error> {
    let [list_price, target, limit, offer] = [300.0, 200.0, 260.0, 205.0].map(Price::new);
    let mut negotiation =
        Negotiation::new(Terms { role: Role::Buyer, list_price, target, limit, max_turns: 10 });
    negotiation.play(Side::Them, Move::priced(Act::Propose, list_price));
    let (decider, preference) = (planner.decider(), Preference::default());

    let mut valued = decider.policy.values(&[(&negotiation, preference)]).await?.remove(0);
    valued.sort_by_key(|(choice, _)| choice.action.index());
    let q = valued.into_iter().flat_map(|(_, values)| <[f32; 3]>::from(values)).collect();
    let lines: Vec<Line> =
        (0..ROLL_OUTS).map(|stream| Line { moves: vec![negotiation.offer(offer)], stream }).collect();
    Ok((q, decider.imagination.roll_out(&negotiation, preference, &lines, TURNS, 0).await?))
}
