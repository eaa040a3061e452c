//! Judges a constrained minimum by the reduced Hessian: the Lagrangian's, on the null space of the active rows'
//! Jacobian (Nocedal and Wright, Numerical Optimization, section 12.5). The verdict is numerical, never proved.

use super::sparse_verdict;
use super::verdict::Classification;
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, null_space};
use crate::nlp::Nlp;
use crate::nlp::kkt::{Freedom, KktSystem};
use crate::outcome::Verdict;

/// A descent may end this far short of a kink, as a share of a coordinate and of its unit. Chosen by trial.
const KINK_SHARE: f64 = 1e-9;
const KINK_UNITS: f64 = 1e-8;
/// A unit normal that is this near to the span of the others adds no direction. It is about the square root of the
/// unit roundoff, which is how well a point of tangency can be located.
const DEPENDENT_NORMAL: f64 = 1e-7;
/// Where the curvatures of the objective and the rows cancel to this share, what is left is the multipliers' error.
/// Chosen by trial.
const CANCELLED: f64 = 1e-11;

/// The verdict is unknown if the system is too dense to factor, or the budget ends first.
pub fn classify_constrained(nlp: &Nlp, x: &[f64], multipliers: &[f64], budget: &Budget) -> Classification {
    let unknown = Classification::of(Verdict::Unknown);
    if budget.is_over() {
        return unknown;
    }
    let Some(freedom) = Freedom::at(nlp, &nlp.region, x, multipliers) else { return unknown };
    if !freedom.free.is_empty() && !is_smooth_near(nlp, x, &freedom) {
        return Classification::of(Verdict::Nonsmooth);
    }
    match KktSystem::on(nlp, x, multipliers, &freedom) {
        Some(system) => {
            reduced_hessian(nlp, x, system, budget).map(|reduced| Classification::numerical(&reduced, budget))
        }
        None => sparse_verdict::classify(nlp, x, multipliers, &freedom, budget),
    }
    .unwrap_or(unknown)
}

fn reduced_hessian(nlp: &Nlp, x: &[f64], mut system: KktSystem, budget: &Budget) -> Option<Matrix> {
    system.jacobian.row_iter_mut().for_each(|mut row| row /= row.norm().max(f64::MIN_POSITIVE));
    let tangents = null_space(&system.jacobian, DEPENDENT_NORMAL, budget)?;
    let objective = nlp.compiled.evaluator().hessian_until(x, &system.free, budget).ok()??;
    let noise = tangents.abs().transpose() * (objective.abs() + system.hessian.abs()) * tangents.abs() * CANCELLED;
    if budget.is_over() {
        return None;
    }
    let reduced = tangents.transpose() * system.hessian * tangents;
    Some(reduced.zip_map(&noise, |entry, noise| if entry.abs() <= noise { 0.0 } else { entry }))
}

fn is_smooth_near(nlp: &Nlp, x: &[f64], freedom: &Freedom) -> bool {
    let mut nearby = Interval::points(x);
    for &i in &freedom.free {
        let radius = KINK_SHARE * x[i].abs() + KINK_UNITS * nlp.region.axes[i].unit;
        nearby[i] = nearby[i] + Interval::new(-radius, radius);
    }
    let rows = freedom.active.iter().map(|&j| nlp.constraints.rows[j].enclose(&nearby)[0]);
    rows.chain([nlp.tape().value(&nearby)]).all(|value| value.decoration == Decoration::Smooth)
}
