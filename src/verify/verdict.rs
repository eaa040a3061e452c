//! Judges a critical point by its Hessian.
//!
//! No threshold on eigenvalues separates `x^4` from `1e-9x^2 + 1e9y^2`. Krawczyk's test does: it asks whether the
//! Hessian stays much the same over the whole box in which, given rounding, the true critical point might lie.

use crate::budget::Random;
use crate::codegen::Evaluator;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, Vector, balance, restrict, spectrum, symmetric_inverse};
use crate::nlp::Nlp;
use crate::nlp::region::{Region, normal};
use crate::outcome::Verdict;
use rand::SeedableRng;

/// Past this many coupled variables, no Hessian is formed.
pub const LARGEST_DENSE: usize = 300;
/// Interval operations that the test may spend.
const EFFORT: usize = 6_000_000;
/// A balanced eigenvalue smaller than this is a zero mode, once the point is known to be degenerate.
const SOFT: f64 = 1e-7;

#[derive(Clone, Debug)]
pub struct Classification {
    pub verdict: Verdict,
    /// Ascending. For a large problem, only estimates of the two extremes.
    pub eigenvalues: Vec<f64>,
    /// The number of directions that were judged.
    pub free: usize,
    pub index: usize,
    pub zero_modes: usize,
    pub evidence: Option<Regular>,
}

/// That just one critical point lies nearby, and that it is not degenerate. Only this file can make one.
#[derive(Clone, Debug)]
pub struct Regular {
    /// A box that holds the point. A sum of parts keeps none.
    enclosure: Option<Vec<Interval>>,
}

impl Classification {
    /// Whether intervals proved that just one critical point lies nearby and that it is not degenerate.
    pub fn is_proved(&self) -> bool {
        self.evidence.is_some()
    }

    /// A box that holds that point.
    pub fn enclosure(&self) -> Option<&[Interval]> {
        self.evidence.as_ref()?.enclosure.as_deref()
    }

    /// From the eigenvalues alone. `matrix` is the Hessian on the free directions.
    pub fn numerical(matrix: &Matrix) -> Self {
        let (Some(plain), Some(balanced)) = (spectrum(matrix), spectrum(&balance(matrix).0)) else {
            return Self::of(Verdict::Nonsmooth);
        };
        let zero_modes = balanced.values.iter().filter(|value| value.abs() < SOFT).count();
        let index = balanced.values.iter().filter(|&&value| value <= -SOFT).count();
        let verdict = if zero_modes > 0 { Verdict::Degenerate } else { Verdict::Nondegenerate };
        Self { eigenvalues: plain.values, free: matrix.nrows(), index, zero_modes, ..Self::of(verdict) }
    }

    /// Of a sum of functions that share no variable.
    pub fn of_sum<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = Self { evidence: Some(Regular { enclosure: None }), ..Self::of(Verdict::Nondegenerate) };
        for part in parts {
            sum.eigenvalues.extend(&part.eigenvalues);
            (sum.free, sum.index, sum.zero_modes) =
                (sum.free + part.free, sum.index + part.index, sum.zero_modes + part.zero_modes);
            if !part.is_proved() {
                sum.evidence = None;
            }
            if part.verdict != Verdict::Nondegenerate && sum.verdict != Verdict::Nonsmooth {
                sum.verdict = part.verdict;
            }
        }
        sum.eigenvalues.sort_by(f64::total_cmp);
        sum
    }

    pub fn of(verdict: Verdict) -> Self {
        Self { verdict, eigenvalues: Vec::new(), free: 0, index: 0, zero_modes: 0, evidence: None }
    }
}

/// The box in which the test succeeded, or the number of variables for which it failed.
fn krawczyk(nlp: &Nlp, x: &[f64], free: &[usize], inverse: &Matrix) -> Result<Vec<Interval>, usize> {
    let mut bounds = Interval::points(x);
    let gradient = nlp.gradient_tape().values(&bounds);
    let slopes = Vector::from_fn(free.len(), |k, _| gradient[free[k] + 1].magnitude());
    let mut radii =
        inverse.abs() * slopes * 2.01 + Vector::from_fn(free.len(), |k, _| 4.4e-16 * x[free[k]].abs() + 1e-150);
    let mut failures = free.len();
    // A radius that is tiny beside the others fails for no fault of the Hessian's, so it gets a second chance.
    for _ in 0..2 {
        free.iter()
            .zip(&radii)
            .for_each(|(&i, &radius)| bounds[i] = Interval::point(x[i]) + Interval::new(-radius, radius));
        let is_tiny = |(&i, &r): (&usize, &f64)| r > 0.0 && r < 1e-3 * (x[i].abs() + nlp.region.axes[i].unit);
        if !free.iter().zip(&radii).all(is_tiny) || nlp.tape().value(&bounds).decoration < Decoration::Smooth {
            break;
        }
        let columns = nlp.enclose_hessian(&bounds, free);
        let entries = |of: fn(Interval) -> f64| Matrix::from_fn(free.len(), free.len(), |i, j| of(columns[j][free[i]]));
        let (middle, widths) = (entries(Interval::mid), entries(|entry| entry.width().abs()));
        // Bounds the rounding in the product with the inverse as well as the Hessian's own spread.
        let spread = widths + middle.abs() * ((free.len() + 2) as f64 * f64::EPSILON);
        let drift = (Matrix::identity(free.len(), free.len()) - inverse * middle).abs() * &radii
            + inverse.abs() * (spread * &radii);
        failures = drift.iter().zip(&radii).filter(|&(&drift, &radius)| !(drift < 0.49 * radius)).count();
        if failures == 0 {
            return Ok(bounds);
        }
        radii = radii.zip_map(&drift, |radius, drift| radius.max(8.0 * drift));
    }
    Err(failures)
}

/// Estimates the least and greatest eigenvalue on the free variables by Lanczos iteration.
pub fn extreme_curvatures(evaluator: &mut Evaluator, x: &[f64], free: &[usize]) -> Option<(f64, f64)> {
    let steps = free.len().min((2_000_000_000 / (evaluator.compiled.cost() + 1) / 40).clamp(4, 150) as usize);
    let mut random = Random::seed_from_u64(0);
    let mut mask = Vector::zeros(x.len());
    free.iter().for_each(|&i| mask[i] = 1.0);
    let (mut v, mut before) = (mask.map(|free| free * normal(&mut random)).normalize(), Vector::zeros(x.len()));
    let mut tridiagonal = Matrix::zeros(steps + 1, steps + 1);
    let mut size = 0;
    while size < steps {
        let product = evaluator.hessian_times(x, &Matrix::from_column_slice(x.len(), 1, v.as_slice())).ok()?;
        let mut next = product.column(0).component_mul(&mask) - before;
        tridiagonal[(size, size)] = next.dot(&v);
        next -= &v * tridiagonal[(size, size)];
        let length = next.norm();
        (tridiagonal[(size + 1, size)], tridiagonal[(size, size + 1)]) = (length, length);
        size += 1;
        if !(length > 1e-10 * tridiagonal[(0, 0)].abs()) {
            break;
        }
        (before, v) = (v * length, next / length);
    }
    let values = spectrum(&tridiagonal.view((0, 0), (size, size)).into_owned())?.values;
    Some((*values.first()?, *values.last()?))
}

/// Only the directions that the bounds leave free count.
pub fn classify(nlp: &Nlp, region: &Region, x: &[f64]) -> Classification {
    let mut evaluator = nlp.compiled.evaluator();
    let mut gradient = vec![0.0; x.len()];
    evaluator.gradient(x, &mut gradient);
    let free: Vec<usize> = (0..x.len()).filter(|&i| !region.is_blocked(i, x[i], gradient[i])).collect();
    classify_on(nlp, region, x, &free, &mut evaluator)
}

pub fn classify_on(nlp: &Nlp, region: &Region, x: &[f64], free: &[usize], evaluator: &mut Evaluator) -> Classification {
    if free.is_empty() {
        let is_smooth = region.axes.iter().all(|axis| axis.integer) || nlp.enclose(x).decoration == Decoration::Smooth;
        let verdict = if is_smooth { Verdict::Nondegenerate } else { Verdict::Nonsmooth };
        return Classification {
            evidence: is_smooth.then(|| Regular { enclosure: Some(Interval::points(x)) }),
            ..Classification::of(verdict)
        };
    }
    let is_rough = || {
        let mut nearby = Interval::points(x);
        // A descent can end a little short of a kink or an edge, but a pole that is merely near does not matter.
        let units = if nlp.can_be_rough() { 1e-8 } else { 1e-19 };
        for &i in free {
            let radius = 1e-9 * x[i].abs() + units * region.axes[i].unit;
            nearby[i] = nearby[i] + Interval::new(-radius, radius);
        }
        nlp.tape().value(&nearby).decoration < Decoration::Smooth
    };
    if free.len() > LARGEST_DENSE || x.len() > 10 * LARGEST_DENSE {
        let Some((least, most)) = extreme_curvatures(evaluator, x, free).filter(|_| !is_rough()) else {
            return Classification::of(if is_rough() { Verdict::Nonsmooth } else { Verdict::Nondegenerate });
        };
        let zero_modes = usize::from(least.abs() <= 1e-10 * most.abs());
        let verdict = if zero_modes > 0 { Verdict::Degenerate } else { Verdict::Nondegenerate };
        let index = usize::from(zero_modes == 0 && least < 0.0);
        return Classification {
            eigenvalues: vec![least, most],
            free: free.len(),
            index,
            zero_modes,
            ..Classification::of(verdict)
        };
    }
    let Ok(hessian) = evaluator.hessian(x).map(|hessian| restrict(&hessian, free)) else {
        return Classification::of(Verdict::Nonsmooth);
    };
    let numerical = Classification::numerical(&hessian);
    let affordable = free.len() * 8 * nlp.tape().nodes.len() <= EFFORT && numerical.zero_modes < 3;
    let test = match symmetric_inverse(&hessian) {
        Some(inverse) if affordable => Some(krawczyk(nlp, x, free, &inverse)),
        Some(_) => None,
        None => Some(Err(numerical.zero_modes)),
    };
    match test {
        Some(Ok(enclosure)) => {
            let index =
                spectrum(&balance(&hessian).0).map_or(0, |s| s.values.iter().filter(|&&value| value < 0.0).count());
            Classification {
                verdict: Verdict::Nondegenerate,
                index,
                zero_modes: 0,
                evidence: Some(Regular { enclosure: Some(enclosure) }),
                ..numerical
            }
        }
        _ if is_rough() => Classification { verdict: Verdict::Nonsmooth, index: 0, zero_modes: 0, ..numerical },
        Some(Err(failures)) => {
            let zero_modes = if numerical.zero_modes > 0 { numerical.zero_modes } else { failures.max(1) };
            Classification { verdict: Verdict::Degenerate, zero_modes, ..numerical }
        }
        None => numerical,
    }
}
