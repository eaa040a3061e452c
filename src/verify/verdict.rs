//! Judges a critical point by its Hessian.
//!
//! No threshold on eigenvalues separates `x^4` from `1e-9x^2 + 1e9y^2`. Krawczyk's test does: it asks whether the
//! Hessian stays much the same over the whole box in which, given rounding, the true critical point might lie.

use super::boxes::around;
use super::krawczyk::System;
use crate::budget::Random;
use crate::codegen::Evaluator;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, Vector, balance, restrict, spectrum, symmetric_inverse};
use crate::nlp::Nlp;
use crate::nlp::region::{Region, normal};
use crate::outcome::Verdict;
use rand::SeedableRng;

/// Past this many coupled variables, no Hessian is formed: its eigenvalues then take some tenths of a second.
pub const LARGEST_DENSE: usize = 300;
/// Nor past this many in all, free or not.
const MOST_VARIABLES: usize = 10 * LARGEST_DENSE;
/// Interval operations that the test may spend, about a tenth of a second.
const TEST_WORK: usize = 6_000_000;
/// Those that one column of the Hessian takes, for each node of the formula. A rough estimate.
const COLUMN_COST: usize = 8;
/// A balanced eigenvalue smaller than this is a zero mode, once the point is known to be degenerate. It is a little
/// above the square root of the unit roundoff, which is how well such a point can be located.
const ZERO_MODE: f64 = 1e-7;
/// With this many zero modes the test is not worth trying. Chosen by trial.
const HOPELESS_ZERO_MODES: usize = 3;

/// The test's box is this many Newton steps wide each way, which leaves just over half for the Hessian's spread,
const STEPS_OF_ROOM: f64 = 2.01;
/// plus two to four doubles, plus, at zero, a length whose square does not underflow.
const RELATIVE_ROOM: f64 = 2.0 * f64::EPSILON;
const ABSOLUTE_ROOM: f64 = 1e-150;
/// A second try makes each side at least this many times the first try's image (epsilon-inflation; Rump 1998).
const INFLATION: f64 = 8.0;
/// A box wider than this share of a variable's size says nothing about the point in hand. Chosen by trial.
const WIDEST_BOX: f64 = 1e-3;

/// A descent can end a little short of a kink or an edge: this share of the coordinate, plus so many units. Without
/// such functions only a pole is rough, and one that is merely near does not matter. All chosen by trial.
const NEAR_RELATIVE: f64 = 1e-9;
const NEAR_KINK: f64 = 1e-8;
const NEAR_POLE: f64 = 1e-19;

/// Lanczos iteration takes as many steps as this many evaluations of a one-node formula allow, within these limits.
/// Chosen by trial.
const LANCZOS_WORK: u64 = 50_000_000;
const FEWEST_LANCZOS_STEPS: u64 = 4;
const MOST_LANCZOS_STEPS: u64 = 150;
/// Beside the matrix's size, what Lanczos iteration without reorthogonalisation cannot tell from zero.
const LANCZOS_ZERO: f64 = 1e-10;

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
        let zero_modes = balanced.values.iter().filter(|value| value.abs() < ZERO_MODE).count();
        let index = balanced.values.iter().filter(|&&value| value <= -ZERO_MODE).count();
        let verdict = if zero_modes > 0 { Verdict::Degenerate } else { Verdict::Nondegenerate };
        Self { eigenvalues: plain.values, free: matrix.nrows(), index, zero_modes, ..Self::of(verdict) }
    }

    /// Of a sum of functions that share no variable.
    pub fn of_sum<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = Self { evidence: Some(Regular { enclosure: None }), ..Self::of(Verdict::Nondegenerate) };
        for part in parts {
            sum.eigenvalues.extend(&part.eigenvalues);
            sum.free += part.free;
            sum.index += part.index;
            sum.zero_modes += part.zero_modes;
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

/// What Krawczyk's test says of a point.
enum Test {
    /// It succeeded on this box.
    Passed(Vec<Interval>),
    /// It failed in this many variables.
    Failed(usize),
    Skipped,
}

/// Tests the smallest box round `x` that can succeed. `inverse` is roughly that of the Hessian on the `free` variables.
fn test_near(nlp: &Nlp, x: &[f64], free: &[usize], inverse: &Matrix) -> Test {
    let mut sides = Interval::points(x);
    let gradient = nlp.gradient_tape().values(&sides);
    let residual: Vec<Interval> = free.iter().map(|&i| gradient[i + 1]).collect();
    let centre: Vec<f64> = free.iter().map(|&i| x[i]).collect();
    let steps = inverse.abs() * Vector::from_fn(free.len(), |k, _| residual[k].magnitude());
    let mut radii: Vec<f64> = steps
        .iter()
        .zip(&centre)
        .map(|(step, x)| STEPS_OF_ROOM * step + RELATIVE_ROOM * x.abs() + ABSOLUTE_ROOM)
        .collect();
    let mut failures = free.len();
    // A radius that is tiny beside the others fails for no fault of the Hessian's, so it gets a second chance.
    for _ in 0..2 {
        for (&i, &radius) in free.iter().zip(&radii) {
            if !(radius > 0.0 && radius < WIDEST_BOX * (x[i].abs() + nlp.region.axes[i].unit)) {
                return Test::Failed(failures);
            }
            sides[i] = around(x[i], radius);
        }
        if nlp.tape().value(&sides).decoration < Decoration::Smooth {
            break;
        }
        let columns = nlp.enclose_hessian(&sides, free);
        let system = System {
            sides: &free.iter().map(|&i| sides[i]).collect::<Vec<_>>(),
            centre: &centre,
            residual: &residual,
            jacobian: |i: usize, j: usize| columns[j][free[i]],
            preconditioner: inverse,
        };
        let Some(image) = system.krawczyk() else { break };
        if image.proves_one_zero() {
            return Test::Passed(sides);
        }
        failures = image.escapes;
        for (radius, side) in radii.iter_mut().zip(&image.sides) {
            *radius = radius.max(INFLATION * side.width());
        }
    }
    Test::Failed(failures)
}

/// Whether a kink, a jump, a pole or the edge of the domain may be at `x`.
fn is_rough(nlp: &Nlp, region: &Region, x: &[f64], free: &[usize]) -> bool {
    let units = if nlp.can_be_rough() { NEAR_KINK } else { NEAR_POLE };
    let mut nearby = Interval::points(x);
    for &i in free {
        nearby[i] = around(x[i], NEAR_RELATIVE * x[i].abs() + units * region.axes[i].unit);
    }
    nlp.tape().value(&nearby).decoration < Decoration::Smooth
}

/// Estimates the least and greatest eigenvalue on the free variables by Lanczos iteration.
pub fn extreme_curvatures(evaluator: &mut Evaluator, x: &[f64], free: &[usize]) -> Option<(f64, f64)> {
    let steps = free
        .len()
        .min((LANCZOS_WORK / (evaluator.compiled.cost() + 1)).clamp(FEWEST_LANCZOS_STEPS, MOST_LANCZOS_STEPS) as usize);
    let mut random = Random::seed_from_u64(0);
    let mut mask = Vector::zeros(x.len());
    free.iter().for_each(|&i| mask[i] = 1.0);
    let mut v = mask.map(|free| free * normal(&mut random)).normalize();
    let mut before = Vector::zeros(x.len());
    let mut tridiagonal = Matrix::zeros(steps + 1, steps + 1);
    let mut size = 0;
    while size < steps {
        let product = evaluator.hessian_times(x, &Matrix::from_column_slice(x.len(), 1, v.as_slice())).ok()?;
        let mut next = product.column(0).component_mul(&mask) - before;
        tridiagonal[(size, size)] = next.dot(&v);
        next -= &v * tridiagonal[(size, size)];
        let length = next.norm();
        tridiagonal[(size + 1, size)] = length;
        tridiagonal[(size, size + 1)] = length;
        size += 1;
        if !(length > LANCZOS_ZERO * tridiagonal[(0, 0)].abs()) {
            break;
        }
        before = v * length;
        v = next / length;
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

/// The same, where the `free` variables are known.
pub fn classify_on(nlp: &Nlp, region: &Region, x: &[f64], free: &[usize], evaluator: &mut Evaluator) -> Classification {
    if free.is_empty() {
        return classify_vertex(nlp, region, x);
    }
    if free.len() > LARGEST_DENSE || x.len() > MOST_VARIABLES {
        if is_rough(nlp, region, x, free) {
            return Classification::of(Verdict::Nonsmooth);
        }
        return classify_by_extremes(evaluator, x, free);
    }
    let Ok(hessian) = evaluator.hessian(x) else { return Classification::of(Verdict::Nonsmooth) };
    let hessian = restrict(&hessian, free);
    let numerical = Classification::numerical(&hessian);
    let is_affordable = free.len() * COLUMN_COST * nlp.tape().nodes.len() <= TEST_WORK;
    let test = match symmetric_inverse(&hessian) {
        None => Test::Failed(numerical.zero_modes),
        Some(_) if !is_affordable || numerical.zero_modes >= HOPELESS_ZERO_MODES => Test::Skipped,
        Some(inverse) => test_near(nlp, x, free, &inverse),
    };
    match test {
        Test::Passed(enclosure) => {
            let eigenvalues = spectrum(&balance(&hessian).0).map_or(Vec::new(), |spectrum| spectrum.values);
            Classification {
                verdict: Verdict::Nondegenerate,
                index: eigenvalues.iter().filter(|&&value| value < 0.0).count(),
                zero_modes: 0,
                evidence: Some(Regular { enclosure: Some(enclosure) }),
                ..numerical
            }
        }
        _ if is_rough(nlp, region, x, free) => {
            Classification { verdict: Verdict::Nonsmooth, index: 0, zero_modes: 0, ..numerical }
        }
        Test::Failed(failures) => {
            let zero_modes = if numerical.zero_modes > 0 { numerical.zero_modes } else { failures.max(1) };
            Classification { verdict: Verdict::Degenerate, zero_modes, ..numerical }
        }
        Test::Skipped => numerical,
    }
}

/// For a point at which no variable is free.
fn classify_vertex(nlp: &Nlp, region: &Region, x: &[f64]) -> Classification {
    if !region.axes.iter().all(|axis| axis.integer) && nlp.enclose(x).decoration < Decoration::Smooth {
        return Classification::of(Verdict::Nonsmooth);
    }
    let evidence = Some(Regular { enclosure: Some(Interval::points(x)) });
    Classification { evidence, ..Classification::of(Verdict::Nondegenerate) }
}

/// For a Hessian that is too large to form.
fn classify_by_extremes(evaluator: &mut Evaluator, x: &[f64], free: &[usize]) -> Classification {
    let Some((least, most)) = extreme_curvatures(evaluator, x, free) else {
        return Classification::of(Verdict::Nondegenerate);
    };
    let is_singular = least.abs() <= LANCZOS_ZERO * most.abs();
    Classification {
        verdict: if is_singular { Verdict::Degenerate } else { Verdict::Nondegenerate },
        eigenvalues: vec![least, most],
        free: free.len(),
        index: usize::from(!is_singular && least < 0.0),
        zero_modes: usize::from(is_singular),
        evidence: None,
    }
}
