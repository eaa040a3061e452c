//! Proves that a point is next to the only minimum of a [`Convex`] problem, at the cost of one factorisation.
//!
//! Let `L` be the Lagrangian, and `p` a feasible point at which it has a subgradient of length `r`. If the Hessian is at least
//! `m` on a ball round `p`, then `L >= L(p) - r t + m t^2/2` at the distance `t`. Past `t = 2r/m` that is above `L(p)`, and
//! convexity keeps it so outside the ball. So the minimum lies in the ball, is unique, and is at least `L(p) - r^2/(2m)`.
//! Lengths are in units that make the Hessian's diagonal about 1.

use super::boxes::around;
use super::feasible::Feasible;
use super::lanczos::Extremes;
use super::verdict::{Classification, LARGEST_DENSE};
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::linalg::definite::Pattern;
use crate::linalg::{Matrix, Vector, definite_eigenvalues, null_space};
use crate::model::Variable;
use crate::model::convex::{Affine, Convex};
use crate::outcome::Verdict;

/// The values of `m` that are tried in turn. A smaller one needs a wider ball, and gives a looser bound.
const CURVATURES: [f64; 3] = [1e-4, 1e-7, 1e-10];
/// The ball is this many times as wide as it must be, which covers the rounding of its radius.
const MARGIN: f64 = 1.5;
/// Rows whose normals differ by less than this count as one in the verdict.
const DEPENDENT_NORMAL: f64 = 1e-7;
/// Roughly the operations that a step of Lanczos' iteration takes for each entry of the Hessian.
const LANCZOS_COST: u64 = 40;

/// Evidence that a convex problem has just one minimiser, and of where it and its value lie.
pub struct ConvexMinimum {
    value: Interval,
    /// A box that holds the minimiser.
    sides: Vec<Interval>,
    /// The middle of the Hessian's enclosure on that box.
    hessian: Vec<f64>,
    /// For each variable, whether it is held on a bound or a kink.
    is_held: Vec<bool>,
    /// The rows that hold the point.
    active: Vec<usize>,
    /// Whether no row matters, and each variable is either pressed on its bound or clear of both, all over the box.
    is_regular: bool,
}

/// How far a point is from the first-order conditions, in one variable.
struct Residual {
    /// Bounds the size of a subgradient.
    slope: f64,
    /// Bounds what the variable could gain on its way to the bound that holds it, which it may miss by a rounding.
    loss: f64,
    /// By how much the slope could change before a bound stops holding it. It is negative if none holds it.
    hold: f64,
}

impl Residual {
    /// `smooth` is the slope of all but the kink, and `side` encloses the variable, whose double is `x`.
    fn of(variable: &Variable, x: f64, side: Interval, smooth: Interval, kink: Interval) -> Self {
        // The subgradients lie between these two.
        let (least, most) = match (side.lo > 0.0, side.hi < 0.0) {
            (true, _) => (smooth + kink, smooth + kink),
            (_, true) => (smooth - kink, smooth - kink),
            _ if side.is_zero() => (smooth - kink, smooth + kink),
            _ => (smooth + Interval::UNIT * kink, smooth + Interval::UNIT * kink),
        };
        let rising = least.hi.max(0.0);
        let falling = (-most.lo).max(0.0);
        let outer = variable.outer();
        let loss = |slope: f64, from: f64, to: f64| {
            (Interval::point(slope) * (Interval::point(to) - Interval::point(from))).hi
        };
        match (x == variable.range().lo, x == variable.range().hi) {
            (true, true) => {
                Self { slope: 0.0, loss: loss(rising.max(falling), outer.lo, outer.hi), hold: f64::INFINITY }
            }
            (true, _) => Self { slope: falling, loss: loss(rising, outer.lo, side.hi), hold: most.lo },
            (_, true) => Self { slope: rising, loss: loss(falling, side.lo, outer.hi), hold: -least.hi },
            _ => Self { slope: rising.max(falling), loss: 0.0, hold: -1.0 },
        }
    }
}

/// Whether every symmetric matrix within the `entries` is at least `m`, once it is scaled by the `units` on both sides.
///
/// If Cholesky's method succeeds in floating point, the matrix is within about `n` roundings of its trace from one that is
/// positive semidefinite (Demmel 1989; Rump 2006). The shift covers that, and the entries' radii.
pub(super) fn is_at_least(pattern: &Pattern, entries: &[Interval], units: &[f64], m: f64) -> bool {
    let n = units.len();
    let mut midpoints = Vec::with_capacity(entries.len());
    let mut radii = vec![0.0; n];
    for ((i, j), entry) in pattern.places().zip(entries) {
        if !entry.is_bounded() || entry.decoration == Decoration::Partial {
            return false;
        }
        let scale = units[i] * units[j];
        midpoints.push(entry.mid() * scale);
        radii[i] += (entry.hi - entry.lo) * scale;
        radii[j] += (entry.hi - entry.lo) * scale;
    }
    // Whole widths stand for radii, and epsilon for half of it, which leaves room for the rounding of these sums.
    let trace: f64 = midpoints[..n].iter().map(|entry| entry.abs()).sum();
    let shift = m + 2.0 * (n + 4) as f64 * f64::EPSILON * trace.max(1.0) + radii.into_iter().fold(0.0, f64::max);
    midpoints[..n].iter_mut().for_each(|entry| *entry -= shift);
    pattern.factor(&midpoints, &vec![true; n]).is_some()
}

impl ConvexMinimum {
    /// `hessian` is roughly that at the point, and only gives the units.
    pub fn at(
        problem: &Convex,
        variables: &[Variable],
        point: &Feasible,
        multipliers: &[f64],
        hessian: &[f64],
        budget: &Budget,
    ) -> Option<Self> {
        let (x, sides) = (point.x(), point.sides());
        let here = problem.function.value(sides);
        let mut slopes = problem.gradient(sides)?;
        // The Lagrangian is below the objective by what the rows' multipliers are worth over their slack.
        let mut slack = Interval::ZERO;
        for ((row, allowed), &pull) in problem.rows.iter().zip(multipliers).filter(|(_, pull)| **pull != 0.0) {
            row.add_slopes(Interval::point(pull), &mut slopes);
            let limit = Some(if pull > 0.0 { allowed.hi } else { allowed.lo }).filter(|limit| limit.is_finite())?;
            if !allowed.is_point() {
                slack = slack + (Interval::point(pull) * (Interval::point(limit) - row.value(sides))).abs();
            }
        }
        // Powers of two scale a matrix exactly.
        let units: Vec<f64> = hessian[..x.len()].iter().map(|entry| (-0.5 * entry.log2()).round().exp2()).collect();
        let are_numbers = here.is_number() && slopes.iter().all(|slope| slope.is_number());
        if !are_numbers || !units.iter().all(|unit| (unit * unit).is_normal()) {
            return None;
        }
        let residual = |i: usize| Residual::of(&variables[i], x[i], sides[i], slopes[i], problem.kinks[i]);
        let residuals: Vec<Residual> = (0..x.len()).map(residual).collect();
        let scaled = residuals
            .iter()
            .zip(&units)
            .map(|(residual, &unit)| Interval::point(residual.slope) * Interval::point(unit));
        let square: Interval = scaled.map(|slope| slope.powi(2)).sum();
        let loss = slack + residuals.iter().map(|residual| Interval::point(residual.loss)).sum();

        let on_ball = |m: f64| {
            let radius = MARGIN * (2.0 * square.hi.sqrt() / m + (2.0 * loss.hi / m).sqrt()) + f64::MIN_POSITIVE.sqrt();
            let side = |i: usize| (sides[i] + around(0.0, radius * units[i])).meet(variables[i].outer());
            let ball: Vec<Interval> = (0..x.len()).map(side).collect();
            let entries = problem.hessian(&ball).filter(|_| radius.is_finite() && !budget.is_over())?;
            is_at_least(&problem.pattern, &entries, &units, m).then_some((m, ball, entries))
        };
        let (m, ball, entries) = CURVATURES.into_iter().find_map(on_ball)?;
        let meets_open_end = |(variable, side): (&Variable, &Interval)| {
            (variable.lower.strict && side.lo <= variable.lower.at.range.hi)
                || (variable.upper.strict && side.hi >= variable.upper.at.range.lo)
        };
        if variables.iter().zip(&ball).any(meets_open_end) || !problem.is_smooth(&ball) {
            return None;
        }
        let mut lower = (Interval::point(here.lo) - loss - square / Interval::point(2.0 * m)).lo;
        // An exact fit is bounded better by its squares, which cannot be negative.
        if lower < 0.0 && here.lo >= 0.0 {
            lower = lower.max(problem.function.value(&ball).lo);
        }
        let value = problem.outer.value(&[Interval::new(lower, here.hi)]);
        let is_held = (0..x.len()).map(|i| residuals[i].hold > 0.0 || (x[i] == 0.0 && !problem.kinks[i].is_zero()));
        let is_regular = problem.rows.is_empty() && stays_regular(problem, variables, &ball, &entries, &residuals);
        let active =
            (0..multipliers.len()).filter(|&j| multipliers[j] != 0.0 || problem.rows[j].1.is_point()).collect();
        let hessian = entries.iter().map(|entry| entry.mid()).collect();
        value.is_number().then(|| Self { value, sides: ball, hessian, is_held: is_held.collect(), active, is_regular })
    }

    /// Encloses the objective's least value, and its value at the point.
    pub fn value(&self) -> Interval {
        self.value
    }

    /// The verdict, with the eigenvalues of a multiple of the Hessian on the directions that are free.
    pub fn classify(&self, problem: &Convex, multiple: f64, budget: &Budget) -> Classification {
        let n = self.sides.len();
        let is_on_a_kink = |i: usize| !problem.kinks[i].is_zero() && self.sides[i].contains(0.0);
        let free: Vec<usize> = (0..n).filter(|&i| !self.is_held[i]).collect();
        let rows: Vec<&Affine> = self.active.iter().map(|&j| &problem.rows[j].0).collect();
        let mut eigenvalues = eigenvalues(&problem.pattern, &self.hessian, &free, &rows, budget).unwrap_or_default();
        eigenvalues.iter_mut().for_each(|value| *value *= multiple);
        let directions = free.len().saturating_sub(rows.len());
        if (0..n).any(is_on_a_kink) {
            return Classification { eigenvalues, free: directions, ..Classification::of(Verdict::Nonsmooth) };
        }
        Classification::definite(eigenvalues, directions, self.is_regular.then(|| self.sides.clone()))
    }
}

/// Whether each variable is either pressed on its bound or clear of both, all over a box on which the Hessian has these entries.
fn stays_regular(
    problem: &Convex,
    variables: &[Variable],
    sides: &[Interval],
    entries: &[Interval],
    residuals: &[Residual],
) -> bool {
    let sizes: Vec<f64> = entries.iter().map(|entry| entry.magnitude()).collect();
    let changes = problem.pattern.times(&sizes, &sides.iter().map(|side| side.width()).collect::<Vec<_>>());
    (0..sides.len()).all(|i| {
        let Variable { lower, upper, .. } = &variables[i];
        let is_clear = (lower.at.value.is_infinite() || sides[i].lo > lower.at.range.hi)
            && (upper.at.value.is_infinite() || sides[i].hi < upper.at.range.lo);
        is_clear || residuals[i].hold > MARGIN * changes[i]
    })
}

/// All the eigenvalues, or of a large matrix the two extremes. `None` if it is large and there are rows.
fn eigenvalues(
    pattern: &Pattern,
    hessian: &[f64],
    free: &[usize],
    rows: &[&Affine],
    budget: &Budget,
) -> Option<Vec<f64>> {
    if free.len() > LARGEST_DENSE {
        let product = |x: &Vector| rows.is_empty().then(|| Vector::from(pattern.times(hessian, x.as_slice())));
        let extremes = Extremes::of(pattern.size, free, LANCZOS_COST * hessian.len() as u64, budget, product)?;
        return Some(vec![extremes.least, extremes.most]);
    }
    let matrix = pattern.dense(hessian, free);
    if rows.is_empty() {
        return definite_eigenvalues(&matrix, budget);
    }
    let mut normals = Matrix::zeros(pattern.size, rows.len());
    rows.iter()
        .zip(normals.as_mut_slice().chunks_mut(pattern.size))
        .for_each(|(row, normal)| row.add_slopes(1.0, normal));
    let tangents = null_space(&normals.select_rows(free).transpose(), DEPENDENT_NORMAL, budget)?;
    definite_eigenvalues(&(tangents.transpose() * matrix * tangents), budget)
}
