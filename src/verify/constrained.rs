//! Judges a constrained minimum by the reduced Hessian: the Lagrangian's, on the null space of the active rows'
//! Jacobian (Nocedal and Wright, Numerical Optimization, section 12.5). The verdict is numerical, never proved.

use super::verdict::Classification;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, restrict, spectrum};
use crate::nlp::Nlp;
use crate::nlp::kkt::KktSystem;
use crate::outcome::Verdict;

/// A descent may end this far short of a kink, as a share of a coordinate and of its unit. Chosen by trial.
const KINK_SHARE: f64 = 1e-9;
const KINK_UNITS: f64 = 1e-8;
/// An eigenvalue of the unit normals' Gram matrix that is below this is rounding error: about 50 ulps of 1.
const NULL: f64 = 1e-14;
/// Where the curvatures of the objective and the rows cancel to this share, what is left is the multipliers' error.
/// Chosen by trial.
const CANCELLED: f64 = 1e-11;

pub fn classify_constrained(nlp: &Nlp, x: &[f64], multipliers: &[f64]) -> Classification {
    let Some(system) = KktSystem::at(nlp, &nlp.region, x, multipliers) else {
        return Classification::of(Verdict::Degenerate);
    };
    if !system.free.is_empty() && !is_smooth_near(nlp, x, &system) {
        return Classification::of(Verdict::Nonsmooth);
    }
    let Some(tangents) = null_space(system.jacobian) else {
        return Classification::of(Verdict::Nonsmooth);
    };
    let objective = match nlp.compiled.evaluator().hessian(x) {
        Ok(hessian) => restrict(&hessian, &system.free),
        Err(_) => system.hessian.clone(),
    };
    let noise = tangents.abs().transpose() * (objective.abs() + system.hessian.abs()) * tangents.abs() * CANCELLED;
    let reduced = tangents.transpose() * system.hessian * tangents;
    Classification::numerical(&reduced.zip_map(&noise, |entry, noise| if entry.abs() <= noise { 0.0 } else { entry }))
}

fn is_smooth_near(nlp: &Nlp, x: &[f64], system: &KktSystem) -> bool {
    let mut nearby = Interval::points(x);
    for &i in &system.free {
        let radius = KINK_SHARE * x[i].abs() + KINK_UNITS * nlp.region.axes[i].unit;
        nearby[i] = nearby[i] + Interval::new(-radius, radius);
    }
    let rows = system.active.iter().map(|&j| nlp.constraints.rows[j].enclose(&nearby)[0]);
    rows.chain([nlp.tape().value(&nearby)]).all(|value| value.decoration == Decoration::Smooth)
}

/// An orthonormal basis, as columns. `None` if a slope is not finite.
fn null_space(mut jacobian: Matrix) -> Option<Matrix> {
    jacobian.row_iter_mut().for_each(|mut row| row /= row.norm().max(f64::MIN_POSITIVE));
    let gram = spectrum(&(jacobian.transpose() * jacobian))?;
    let nullity = gram.values.iter().filter(|&&value| value < NULL).count();
    Some(gram.vectors.columns(0, nullity).into_owned())
}
