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

use crate::nlp::Nlp;
use first_order::{Gradient, Lagrangian, MeanValue, Monotonicity};
use propagation::{Integrality, Limits, ReviseCutoff, ReviseRows, WholePoint};
use second_order::SecondOrder;

pub trait Contractor: Sync {
    /// Works on each live lane. What it does to one must not depend on the others, so that results do not depend on
    /// how boxes are shared among threads.
    fn contract(&self, batch: &mut [Lane], context: &mut Context);
}

/// One contractor after another.
pub struct Sequence(Vec<&'static dyn Contractor>);

impl Contractor for Sequence {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        for step in &self.0 {
            step.contract(batch, context);
        }
    }
}

/// The contractors that branch and bound uses, cheapest first.
pub fn standard(nlp: &Nlp) -> Sequence {
    let has_rows = !nlp.rows.is_empty();
    let has_integers = nlp.variables.iter().any(|variable| variable.integer);
    let steps: [(&'static dyn Contractor, bool); 12] = [
        (&ReviseRows, has_rows),
        (&Integrality, has_rows && has_integers),
        (&ReviseCutoff, true),
        (&Integrality, has_integers),
        (&WholePoint, nlp.variables.iter().all(|variable| variable.integer)),
        (&Gradient, true),
        (&Monotonicity, true),
        (&MeanValue, true),
        (&Limits, !nlp.removable().is_empty()),
        (&Lagrangian, has_rows),
        (&SecondOrder, nlp.len() <= second_order::MOST_VARIABLES),
        (&Integrality, has_integers),
    ];
    Sequence(steps.into_iter().filter(|&(_, applies)| applies).map(|(step, _)| step).collect())
}
