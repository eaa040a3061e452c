//! Contractors (Chabert and Jaulin 2009): each shrinks boxes, raises their lower bounds, or drops them.
//!
//! Every contractor keeps each point that could be a global minimum of value at most the cutoff. One that uses
//! derivatives asks the enclosures' decorations whether the function is smooth enough.

mod batch;
mod first_order;
mod propagation;
mod second_order;
#[cfg(test)]
mod tests;

pub use batch::{Context, Lane, SearchBox};
pub use second_order::MOST_HESSIAN_VARIABLES;

use crate::budget::{Activity, Budget, INTERVAL_COST, LANE_SPEED_UP};
use crate::nlp::Nlp;
use first_order::{Gradient, Lagrangian, MeanValue, Monotonicity};
use propagation::{Integrality, RemovableSingularities, ReviseCutoff, ReviseRows, WholePoint};
use second_order::SecondOrder;

pub trait Contractor: Sync {
    /// Works on each live lane. What it does to one must not depend on the others, so that results do not depend on
    /// how boxes are shared among threads.
    fn contract(&self, batch: &mut [Lane], context: &mut Context);
}

/// Contractors in the order in which they run, each with the name that the statistics show.
pub struct Sequence(Vec<(&'static str, &'static dyn Contractor)>);

impl Sequence {
    pub fn contract(&self, batch: &mut [Lane], context: &mut Context, budget: &Budget) {
        for &(name, contractor) in &self.0 {
            if !budget.keeps_ledger() {
                contractor.contract(batch, context);
                continue;
            }
            let work_before = context.work;
            let live_box = |lane: &Lane| lane.is_live.then(|| lane.sides.clone());
            let boxes_before: Vec<_> = batch.iter().map(live_box).collect();
            budget.account(Activity::Contractor(name), |tally| {
                contractor.contract(batch, context);
                tally.calls = boxes_before.iter().flatten().count() as u64;
                tally.work = (context.work - work_before) * INTERVAL_COST / LANE_SPEED_UP;
                for (lane, before) in batch.iter().zip(&boxes_before) {
                    tally.gains +=
                        u64::from(before.as_ref().is_some_and(|sides| !lane.is_live || *sides != lane.sides));
                }
            });
        }
    }
}

/// The contractors that branch and bound uses, cheapest first.
pub fn standard(nlp: &Nlp) -> Sequence {
    let has_rows = !nlp.rows.is_empty();
    let has_integers = nlp.variables.iter().any(|variable| variable.integer);
    let steps: [(&'static str, &'static dyn Contractor, bool); 12] = [
        ("hc4 on rows", &ReviseRows, has_rows),
        ("integrality", &Integrality, has_rows && has_integers),
        ("hc4 on objective", &ReviseCutoff, true),
        ("integrality", &Integrality, has_integers),
        ("whole point", &WholePoint, nlp.variables.iter().all(|variable| variable.integer)),
        ("gradient", &Gradient, true),
        ("monotonicity", &Monotonicity, true),
        ("mean value", &MeanValue, true),
        ("singularities", &RemovableSingularities, !nlp.removable().is_empty()),
        ("lagrangian", &Lagrangian, has_rows),
        ("second order", &SecondOrder, nlp.len() <= MOST_HESSIAN_VARIABLES),
        ("integrality", &Integrality, has_integers),
    ];
    Sequence(steps.into_iter().filter(|&(.., applies)| applies).map(|(name, step, _)| (name, step)).collect())
}
