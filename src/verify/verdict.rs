//! Judges a critical point by its Hessian.
//!
//! No threshold on eigenvalues separates `x^4` from `1e-9x^2 + 1e9y^2`. Krawczyk's test does: it asks whether the
//! Hessian stays much the same over the whole box in which, given rounding, the true critical point might lie.

use super::boxes::around;
use super::inertia;
use super::krawczyk::System;
use super::lanczos::{Extremes, ZERO_MODE};
use super::value::true_place;
use crate::budget::Budget;
use crate::codegen::Evaluator;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, Vector, balance, gather, graded_eigenvalues, spectrum, symmetric_inverse};
use crate::nlp::Nlp;
use crate::outcome::Verdict;

/// Past this many coupled variables, no Hessian is formed: its eigenvalues then take some tenths of a second.
pub const LARGEST_DENSE: usize = 300;
/// No Hessian is formed past this many variables in all, free or not.
const MOST_VARIABLES: usize = 10 * LARGEST_DENSE;
/// Interval operations that the test may spend, about a tenth of a second.
const TEST_WORK: usize = 6_000_000;
/// The interval operations that one column of the Hessian takes, for each node of the formula. A rough estimate.
const COLUMN_COST: usize = 8;
/// Where the curvatures of the objective and the rows cancel to this share, what is left is the multipliers' error.
pub(super) const CANCELLED: f64 = 1e-11;
/// With this many zero modes the test is not worth trying.
const HOPELESS_ZERO_MODES: usize = 3;

/// The test's box is this many Newton steps wide each way, which leaves just over half for the Hessian's spread.
const STEPS_OF_ROOM: f64 = 2.01;
/// The box is wider still by two to four doubles, and at zero by a length whose square does not underflow.
const RELATIVE_ROOM: f64 = 2.0 * f64::EPSILON;
const ABSOLUTE_ROOM: f64 = 1e-150;
/// A second try makes each side at least this many times the first try's image (epsilon-inflation; Rump 1998).
const INFLATION: f64 = 8.0;
/// A box wider than this share of a variable's size says nothing about the point in hand.
const WIDEST_BOX: f64 = 1e-3;

/// A descent can end a little short of a kink or an edge: this share of the coordinate, plus so many units. Without
/// such functions only a pole is rough, and one that is merely near does not matter.
const NEAR_RELATIVE: f64 = 1e-9;
const NEAR_KINK: f64 = 1e-8;
const NEAR_POLE: f64 = 1e-19;

#[derive(Clone, Debug)]
pub struct Classification {
    pub verdict: Verdict,
    /// Ascending. For a large problem, only estimates of the two extremes.
    pub eigenvalues: Vec<f64>,
    /// The number of directions that were judged.
    pub free: usize,
    pub index: usize,
    pub zero_modes: usize,
    pub(super) evidence: Option<Regular>,
}

/// That just one critical point lies nearby, that it is not degenerate, and that it has the stated index. Only this
/// file can make one.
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

    /// The verdict from the eigenvalues alone. `matrix` is the Hessian on the free directions.
    pub fn numerical(matrix: &Matrix, budget: &Budget) -> Self {
        let Some(balanced) = spectrum(&balance(matrix).0) else { return Self::of(Verdict::Unknown) };
        let Some(eigenvalues) = graded_eigenvalues(matrix, budget) else {
            return Self::of(Verdict::Unknown);
        };
        let zero_modes = balanced.values.iter().filter(|value| value.abs() < ZERO_MODE).count();
        let index = balanced.values.iter().filter(|&&value| value <= -ZERO_MODE).count();
        let verdict = if zero_modes > 0 { Verdict::Degenerate } else { Verdict::Nondegenerate };
        Self { eigenvalues, free: matrix.nrows(), index, zero_modes, ..Self::of(verdict) }
    }

    /// The verdict on a Hessian that is too large to decompose. Beyond a negative eigenvalue, a zero one cannot be
    /// seen.
    pub(super) fn by_extremes(extremes: Option<Extremes>, free: usize) -> Self {
        let Some(extremes) = extremes else { return Self::of(Verdict::Unknown) };
        let class = Self { eigenvalues: vec![extremes.least, extremes.most], free, ..Self::of(Verdict::Unknown) };
        if extremes.is_singular() {
            Self { verdict: Verdict::Degenerate, zero_modes: 1, ..class }
        } else if extremes.is_definite() {
            Self { verdict: Verdict::Nondegenerate, ..class }
        } else {
            Self { index: usize::from(extremes.least < 0.0), ..class }
        }
    }

    /// The verdict on a minimum whose Hessian is proved positive definite. There is evidence only with an `enclosure` in
    /// which it is the only critical point, and the same bounds are active throughout.
    pub(super) fn definite(eigenvalues: Vec<f64>, free: usize, enclosure: Option<Vec<Interval>>) -> Self {
        let evidence = enclosure.map(|sides| Regular { enclosure: Some(sides) });
        Self { eigenvalues, free, evidence, ..Self::of(Verdict::Nondegenerate) }
    }

    /// The verdict on a sum of functions that share no variable.
    pub fn of_sum<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = Self { evidence: Some(Regular { enclosure: None }), ..Self::of(Verdict::Nondegenerate) };
        // One flat or rough part settles the matter, whatever is unknown of the others.
        let order = [Verdict::Nondegenerate, Verdict::Unknown, Verdict::Degenerate, Verdict::Nonsmooth];
        let weight = |verdict: Verdict| order.iter().position(|&other| other == verdict);
        for part in parts {
            sum.eigenvalues.extend(&part.eigenvalues);
            sum.free += part.free;
            sum.index += part.index;
            sum.zero_modes += part.zero_modes;
            if !part.is_proved() {
                sum.evidence = None;
            }
            if weight(part.verdict) > weight(sum.verdict) {
                sum.verdict = part.verdict;
            }
        }
        sum.eigenvalues.sort_by(f64::total_cmp);
        sum
    }

    pub fn forget_evidence(&mut self) {
        self.evidence = None;
    }

    pub fn of(verdict: Verdict) -> Self {
        Self { verdict, eigenvalues: Vec::new(), free: 0, index: 0, zero_modes: 0, evidence: None }
    }
}

/// What Krawczyk's test says of a point.
enum Test {
    /// `hessian` is within the Hessian's enclosure on the box. All symmetric matrices within that are invertible, and
    /// so have one index.
    Passed {
        enclosure: Vec<Interval>,
        hessian: Matrix,
    },
    /// The test failed in this many variables.
    Failed(usize),
    Skipped,
}

/// Tests the smallest box round `x` that can succeed. `inverse` is roughly that of the Hessian on the `free` variables.
fn test_near(nlp: &Nlp, x: &[f64], free: &[usize], inverse: &Matrix, budget: &Budget) -> Test {
    let mut sides = true_point(nlp, x);
    let gradient = nlp.gradient_tape().values(&sides);
    let residual = gather(&gradient[1..], free);
    let centre = gather(x, free);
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
        let mut columns = Vec::new();
        for &j in free {
            if budget.is_over() {
                return Test::Skipped;
            }
            columns.extend(nlp.enclose_hessian(&sides, &[j]));
        }
        let system = System {
            sides: &gather(&sides, free),
            centre: &centre,
            residual: &residual,
            jacobian: |i: usize, j: usize| columns[j][free[i]],
            preconditioner: inverse,
        };
        let Some(image) = system.krawczyk() else { break };
        if image.proves_one_zero() {
            let entry = |i: usize, j: usize| columns[j][free[i]].meet(columns[i][free[j]]).mid();
            return Test::Passed { enclosure: sides, hessian: Matrix::from_fn(free.len(), free.len(), entry) };
        }
        failures = image.escapes;
        for (radius, side) in radii.iter_mut().zip(&image.sides) {
            *radius = radius.max(INFLATION * side.width());
        }
    }
    Test::Failed(failures)
}

/// Whether a kink, a jump, a pole or the edge of the domain may be at `x`.
fn is_rough(nlp: &Nlp, x: &[f64], free: &[usize]) -> bool {
    let units = if nlp.can_be_rough() { NEAR_KINK } else { NEAR_POLE };
    let mut nearby = Interval::points(x);
    for &i in free {
        nearby[i] = around(x[i], NEAR_RELATIVE * x[i].abs() + units * nlp.region.axes[i].unit);
    }
    nlp.tape().value(&nearby).decoration < Decoration::Smooth
}

/// Holds `x`, and the true bound of each variable that is on one, which need not be a double.
fn true_point(nlp: &Nlp, x: &[f64]) -> Vec<Interval> {
    nlp.variables.iter().zip(x).map(|(variable, &x)| true_place(variable, x)).collect()
}

/// The `blocked` variables that are not surely held on a bound all over the box.
fn unheld(nlp: &Nlp, x: &[f64], sides: &[Interval], mut blocked: Vec<usize>) -> Vec<usize> {
    blocked.retain(|&i| !nlp.variables[i].integer && !nlp.variables[i].range().is_point());
    if blocked.is_empty() {
        return blocked;
    }
    let gradient = nlp.gradient_tape().values(sides);
    blocked.retain(|&i| {
        let range = nlp.variables[i].range();
        let slope = gradient[i + 1];
        let is_pressed = (x[i] == range.lo && slope.lo > 0.0) || (x[i] == range.hi && slope.hi < 0.0);
        !is_pressed || slope.decoration == Decoration::Partial
    });
    blocked
}

/// Judges a point in the directions that the bounds leave free. The verdict is unknown if the budget ends first.
pub fn classify(nlp: &Nlp, x: &[f64], evaluator: &mut Evaluator, budget: &Budget) -> Classification {
    if budget.is_over() {
        return Classification::of(Verdict::Unknown);
    }
    let mut gradient = vec![0.0; x.len()];
    evaluator.gradient(x, &mut gradient);
    let (mut blocked, mut free): (Vec<usize>, Vec<usize>) =
        (0..x.len()).partition(|&i| nlp.region.is_blocked(i, x[i], gradient[i]));
    // The rounded slope only proposes. A variable that intervals do not hold is judged as free, until the rest are
    // held.
    let mut loose = unheld(nlp, x, &true_point(nlp, x), blocked.clone());
    loop {
        blocked.retain(|i| loose.binary_search(i).is_err());
        free.extend(loose);
        free.sort_unstable();
        let class = classify_on(nlp, x, &free, evaluator, budget);
        let Some(enclosure) = class.enclosure() else { return class };
        loose = unheld(nlp, x, enclosure, blocked.clone());
        if loose.is_empty() {
            return class;
        }
    }
}

/// The verdict on the function of the `free` variables alone.
fn classify_on(nlp: &Nlp, x: &[f64], free: &[usize], evaluator: &mut Evaluator, budget: &Budget) -> Classification {
    if free.is_empty() {
        return classify_vertex(nlp, x);
    }
    if free.len() > LARGEST_DENSE || x.len() > MOST_VARIABLES {
        if is_rough(nlp, x, free) {
            return Classification::of(Verdict::Nonsmooth);
        }
        return Classification::by_extremes(Extremes::of_hessian(evaluator, x, free, budget), free.len());
    }
    let Ok(Some(hessian)) = evaluator.hessian_until(x, free, budget) else {
        return Classification::of(Verdict::Unknown);
    };
    let numerical = Classification::numerical(&hessian, budget);
    let is_affordable = free.len() * COLUMN_COST * nlp.tape().size() <= TEST_WORK;
    let test = if numerical.verdict == Verdict::Unknown {
        Test::Skipped
    } else {
        match symmetric_inverse(&hessian) {
            None => Test::Failed(numerical.zero_modes),
            Some(_) if !is_affordable || numerical.zero_modes >= HOPELESS_ZERO_MODES => Test::Skipped,
            Some(inverse) => test_near(nlp, x, free, &inverse, budget),
        }
    };
    match test {
        Test::Passed { enclosure, hessian } => verified(numerical, enclosure, &hessian),
        _ if is_rough(nlp, x, free) => {
            Classification { verdict: Verdict::Nonsmooth, index: 0, zero_modes: 0, ..numerical }
        }
        Test::Failed(failures) => {
            let zero_modes = if numerical.zero_modes > 0 { numerical.zero_modes } else { failures.max(1) };
            Classification { verdict: Verdict::Degenerate, zero_modes, ..numerical }
        }
        Test::Skipped if budget.is_over() => Classification::of(Verdict::Unknown),
        Test::Skipped => numerical,
    }
}

/// The verdict on a point that passed the test. There is evidence only if the eigenvalues' signs are proved as well.
fn verified(numerical: Classification, enclosure: Vec<Interval>, hessian: &Matrix) -> Classification {
    let index = numerical.eigenvalues.iter().filter(|&&value| value < 0.0).count();
    let is_proved = !numerical.eigenvalues.contains(&0.0) && inertia::index(hessian) == Some(index);
    let evidence = is_proved.then_some(Regular { enclosure: Some(enclosure) });
    Classification { verdict: Verdict::Nondegenerate, index, zero_modes: 0, evidence, ..numerical }
}

/// The verdict on a point at which no variable is free.
fn classify_vertex(nlp: &Nlp, x: &[f64]) -> Classification {
    let enclosure = true_point(nlp, x);
    // If all variables are integers, no other point is near, so a kink or a jump here does not matter.
    let is_discrete = nlp.variables.iter().all(|variable| variable.integer);
    if !is_discrete && nlp.tape().value(&enclosure).decoration < Decoration::Smooth {
        return Classification::of(Verdict::Nonsmooth);
    }
    let evidence = Some(Regular { enclosure: Some(enclosure) });
    Classification { evidence, ..Classification::of(Verdict::Nondegenerate) }
}
