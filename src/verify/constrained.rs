//! Judges a constrained minimum by the reduced Hessian: the Lagrangian's, on the null space of the active rows'
//! Jacobian (Nocedal and Wright, Numerical Optimization, section 12.5). The verdict is numerical, never proved.

use super::boxes::around;
use super::feasible::face::{MOST_WORK, length};
use super::sparse_verdict;
use super::verdict::{CANCELLED, Classification};
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, null_space};
use crate::nlp::Nlp;
use crate::nlp::kkt::{Freedom, KktSystem};
use crate::nlp::projection::{ActiveRow, echelon};
use crate::nlp::region::{Axis, Region};
use crate::outcome::Verdict;

/// A descent may end this far short of a kink, as a share of a coordinate and of its unit.
const KINK_SHARE: f64 = 1e-9;
const KINK_UNITS: f64 = 1e-8;
/// A unit normal that is this near to the span of the others adds no direction. It is about the square root of the
/// unit roundoff, which is how well a point of tangency can be located.
const DEPENDENT_NORMAL: f64 = 1e-7;

/// The verdict is unknown if the system is too dense to factor, or the budget ends first.
pub fn classify_constrained(nlp: &Nlp, x: &[f64], multipliers: &[f64], budget: &Budget) -> Classification {
    let unknown = Classification::of(Verdict::Unknown);
    if budget.is_over() {
        return unknown;
    }
    let Some(freedom) = Freedom::at(nlp, &nlp.region, x, multipliers) else { return unknown };
    if nlp.is_linear() {
        return classify_face(nlp, x, &freedom).unwrap_or(unknown);
    }
    if !freedom.free.is_empty() && !is_smooth_near(nlp, x, &freedom) {
        return Classification::of(Verdict::Nonsmooth);
    }
    let Some(system) = KktSystem::on(nlp, x, multipliers, &freedom) else {
        return sparse_verdict::classify(nlp, x, multipliers, &freedom, budget).unwrap_or(unknown);
    };
    let Some(reduced) = reduced_hessian(nlp, x, &freedom.free, system, budget) else { return unknown };
    Classification::numerical(&reduced, budget)
}

/// A linear problem has no curvature, so each direction that its rows leave free is flat.
fn classify_face(nlp: &Nlp, x: &[f64], freedom: &Freedom) -> Option<Classification> {
    let rows: Vec<ActiveRow> = freedom.active.iter().map(|&row| ActiveRow::equality(row, 0.0)).collect();
    let mut weights = vec![0.0; x.len()];
    freedom.free.iter().for_each(|&i| weights[i] = length(nlp, x, i));
    let free = freedom.free.len() - echelon(&rows, &nlp.constraints.at(x), &weights, MOST_WORK)?.pivots.len();
    let verdict = if free > 0 { Verdict::Degenerate } else { Verdict::Nondegenerate };
    Some(Classification { eigenvalues: vec![0.0; free], free, zero_modes: free, ..Classification::of(verdict) })
}

/// The Hessian in an orthonormal basis of the tangents, with zero for each entry that is only the multipliers' error.
fn reduced_hessian(nlp: &Nlp, x: &[f64], free: &[usize], mut system: KktSystem, budget: &Budget) -> Option<Matrix> {
    for mut normal in system.jacobian.row_iter_mut() {
        normal /= normal.norm().max(f64::MIN_POSITIVE);
    }
    let tangents = null_space(&system.jacobian, DEPENDENT_NORMAL, budget)?;
    let objective = nlp.compiled.evaluator().hessian_until(x, free, budget).ok()??;
    let noise = tangents.abs().transpose() * (objective.abs() + system.hessian.abs()) * tangents.abs() * CANCELLED;
    if budget.is_over() {
        return None;
    }
    let reduced = tangents.transpose() * system.hessian * tangents;
    Some(reduced.zip_map(&noise, |entry, noise| if entry.abs() <= noise { 0.0 } else { entry }))
}

/// Whether the objective and the active rows have no kink where a descent may have stopped short of one.
fn is_smooth_near(nlp: &Nlp, x: &[f64], freedom: &Freedom) -> bool {
    let mut nearby = Interval::points(x);
    for &i in &freedom.free {
        nearby[i] = around(x[i], KINK_SHARE * x[i].abs() + KINK_UNITS * nlp.region.axes[i].unit);
    }
    let rows = freedom.active.iter().map(|&j| nlp.constraints.rows[j].enclose(&nearby)[0]);
    rows.chain([nlp.tape().value(&nearby)]).all(|value| value.decoration == Decoration::Smooth)
}

/// The box round `x` in which each real variable moves by this share of its size and its unit. It may pass the bounds.
pub fn neighbourhood(region: &Region, x: &[f64], share: f64) -> Vec<Interval> {
    let side = |(&x, axis): (&f64, &Axis)| around(x, if axis.integer { 0.0 } else { share * (x.abs() + axis.unit) });
    x.iter().zip(&region.axes).map(side).collect()
}
