//! Tells a root that no interval test verifies from a near miss, by Newton's method in many digits.
//!
//! At a root of any multiplicity the steps shrink without end. Beside a near miss they wander, and along a fading tail
//! they march on.

use crate::budget::Budget;
use crate::interval::precise::{PRECISIONS, Real};
use crate::interval::{Decoration, Interval};
use crate::ir::Constant;
use crate::linalg::elimination::{Echelon, Entry, SparseRow};
use crate::nlp::Nlp;
use crate::nlp::constraints::Row;
use crate::nlp::region::Axis;
use crate::verify::boxes::around;
use crate::verify::value::meaning;

/// A point is a root if it is within this share of each coordinate of one. `docs/equations.md` states it.
const CONVERGED: f64 = 1e-30;
/// Or within this share, where more digits are of no help, as with a function that is only known as doubles.
const COARSE: f64 = 1e-10;
/// At a root of this multiplicity or less, the distance is at most so many steps.
const HIGHEST_MULTIPLICITY: f64 = 32.0;
/// A coordinate counts as at least this share of its unit.
const LEAST_SIZE: f64 = 1e-20;

// All chosen by trial.
const MOST_STEPS: usize = 100;
const MOST_HALVINGS: i32 = 4;
/// A multiplicity within this of 1 is not worth a try.
const NEARLY_SIMPLE: f64 = 0.2;
/// A residual is blurred if its enclosure is wider than this share of it, and decides if it is this share of the error.
const BLURRED: f64 = 0.1;
/// A variable on a bound is this much less fit to be solved for.
const ON_A_BOUND: f64 = 1e-20;
/// With more unknowns than equations, and fewer equations than this, each step is the shortest.
const MOST_FOR_SHORTEST: usize = 30;
/// The operations of one elimination, and what one in many digits costs beside one on doubles.
const MOST_ELIMINATION: u64 = 200_000_000;
const DIGITS_COST: u64 = 5000;
/// The microseconds that all points together may take, or if that is more, so many evaluations.
const ALLOWANCE: usize = 3_000_000;
const FEWEST_EVALUATIONS: usize = 8;

fn real(x: f64) -> Real {
    Real::within(if x.is_nan() { Interval::ALL } else { Interval::point(x) }, PRECISIONS[1])
}

impl Entry for Real {
    const DEPENDENT: f64 = 0.0;

    fn zero() -> Self {
        real(0.0)
    }

    fn is_zero(&self) -> bool {
        self.interval().is_zero()
    }

    fn size(&self) -> f64 {
        self.interval().distance_from_zero()
    }

    fn less_product(&self, a: &Self, b: &Self) -> Self {
        self - a * b
    }

    fn over(&self, pivot: &Self) -> Self {
        self / pivot
    }

    fn cost(&self) -> u64 {
        DIGITS_COST
    }
}

/// A root, in many digits.
pub struct Refined {
    pub sides: Vec<Interval>,
    x: Vec<Real>,
    sizes: Vec<f64>,
    /// Whether `x` is right to more digits than a double has.
    has_converged: bool,
}

impl Refined {
    /// Whether many digits cannot tell the root from the point that `x` prints as.
    pub fn is_printed_as(&self, nlp: &Nlp, x: &[f64]) -> bool {
        self.has_converged
            && self.x.iter().enumerate().all(|(i, root)| {
                let apart = root - meaning(&nlp.variables[i], x[i]).real(root.bits);
                apart.interval().magnitude() <= HIGHEST_MULTIPLICITY * CONVERGED * self.sizes[i]
            })
    }
}

/// A row at a point.
struct Linear {
    /// Its value less the nearer of its limits.
    residual: Real,
    slopes: SparseRow<Real>,
    /// How much it changes if each variable moves by its own size.
    reach: f64,
}

#[derive(Clone)]
struct Iterate {
    x: Vec<Real>,
    sizes: Vec<f64>,
    step: Vec<f64>,
    /// The share of their sizes by which the variables must move, for the step and for each residual.
    error: f64,
    is_blurred: bool,
}

impl Iterate {
    /// Of two steps, measured in this one's sizes.
    fn dot(&self, a: &[f64], b: &[f64]) -> f64 {
        (0..a.len()).map(|i| (a[i] / self.sizes[i]) * (b[i] / self.sizes[i])).sum()
    }
}

enum End {
    Root(Iterate),
    /// Rounding error stopped it. This was the best point.
    Blurred(Iterate),
    NoRoot,
}

pub struct Refiner<'a> {
    nlp: &'a Nlp,
    /// In microseconds: one evaluation of the rows at each precision, once that is known, and what has been spent.
    costs: Option<[usize; 3]>,
    spent: usize,
}

struct Newton<'a, 'b> {
    nlp: &'a Nlp,
    start: &'a [f64],
    bits: usize,
    /// Asked before each evaluation.
    may_go_on: &'b mut dyn FnMut() -> bool,
}

fn is_defined(value: &Real) -> bool {
    let range = value.interval();
    range.decoration > Decoration::Partial && range.is_bounded() && !range.is_empty()
}

/// Which is no share at all if the part is exactly zero.
fn share(part: f64, whole: f64) -> f64 {
    if part == 0.0 { 0.0 } else { (part / whole).abs() }
}

fn rounded(value: &Real) -> f64 {
    value.interval().mid()
}

/// Of linear equations, by elimination in doubles, and in many digits where those find them dependent.
fn solution(rows: Vec<SparseRow<Real>>, right: Vec<Real>, weights: &[f64]) -> Option<Vec<Real>> {
    let doubles = rows.iter().map(|row| row.iter().map(|(i, entry)| (*i, rounded(entry))).collect());
    let echelon = Echelon::<f64>::of(doubles.collect(), |_| Some(0), weights, MOST_ELIMINATION)?;
    if echelon.pivots.len() == rows.len().min(weights.len()) {
        return Some(echelon.solve(right.iter().map(rounded).collect(), weights.len()).into_iter().map(real).collect());
    }
    Some(Echelon::<Real>::of(rows, |_| Some(0), weights, MOST_ELIMINATION)?.solve(right, weights.len()))
}

/// The one that is shortest in units of the weights. Where a plane touches a sphere, a step must move every unknown.
fn shortest_solution(rows: &[SparseRow<Real>], right: Vec<Real>, weights: &[f64]) -> Option<Vec<Real>> {
    let weighted = |(i, entry): &(usize, Real)| entry * real(weights[*i] * weights[*i]);
    let product = |a: &SparseRow<Real>, b: &SparseRow<Real>| {
        let term =
            |own: &(usize, Real)| Some(weighted(own) * &b[b.binary_search_by_key(&own.0, |other| other.0).ok()?].1);
        a.iter().filter_map(term).reduce(|sum, term| sum + term)
    };
    let normal = rows.iter().map(|a| rows.iter().enumerate().filter_map(|(k, b)| Some((k, product(a, b)?))).collect());
    let mut step = vec![Real::zero(); weights.len()];
    for (row, multiplier) in rows.iter().zip(solution(normal.collect(), right, &vec![1.0; rows.len()])?) {
        row.iter().for_each(|entry| step[entry.0] = weighted(entry) * &multiplier + &step[entry.0]);
    }
    Some(step)
}

impl Newton<'_, '_> {
    fn is_free(&self, i: usize) -> bool {
        !self.nlp.variables[i].integer && !self.nlp.variables[i].range().is_point()
    }

    fn linear(&self, row: &Row, x: &[Real], sizes: &[f64]) -> Option<Linear> {
        let own: Vec<Real> = row.variables.iter().map(|&i| x[i].clone()).collect();
        let mut values = row.gradient().reals(&own, self.bits).into_iter();
        let value = values.next().filter(is_defined)?;
        let end = Constant::exact(row.nearer_end(value.interval().mid())).real(self.bits);
        let mut slopes: SparseRow<Real> = row.variables.iter().copied().zip(values).collect();
        slopes.retain(|(i, slope)| self.is_free(*i) && is_defined(slope) && slope.size() > 0.0);
        let reach = slopes.iter().map(|(i, slope)| slope.size() * sizes[*i]).sum();
        Some(Linear { residual: value - end, slopes, reach })
    }

    fn step(&self, equations: &[Linear]) -> Option<Vec<f64>> {
        let weight = |(x, axis): (&f64, &Axis)| {
            (x.abs() + axis.unit) * if [axis.range.lo, axis.range.hi].contains(x) { ON_A_BOUND } else { 1.0 }
        };
        let weights: Vec<f64> = self.start.iter().zip(&self.nlp.region.axes).map(weight).collect();
        let rows: Vec<SparseRow<Real>> = equations.iter().map(|own| own.slopes.clone()).collect();
        let right: Vec<Real> = equations.iter().map(|own| own.residual.clone()).collect();
        let unknowns = (0..weights.len()).filter(|&i| self.is_free(i)).count();
        let step = if rows.len() < unknowns.min(MOST_FOR_SHORTEST) {
            shortest_solution(&rows, right, &weights)
        } else {
            solution(rows, right, &weights)
        };
        Some(step?.iter().map(rounded).collect())
    }

    /// `None` where an equation has no value.
    fn at(&mut self, x: Vec<Real>) -> Option<Iterate> {
        (self.may_go_on)().then_some(())?;
        let size = |i: usize| {
            x[i].interval().magnitude() + self.start[i].abs() + LEAST_SIZE * self.nlp.region.axes[i].unit.min(1.0)
        };
        let sizes: Vec<f64> = (0..x.len()).map(size).collect();
        let rows = self.nlp.constraints.rows.iter().filter(|row| row.is_equality());
        let equations = rows.map(|row| self.linear(row, &x, &sizes)).collect::<Option<Vec<_>>>()?;
        let step = self.step(&equations).filter(|step| step.iter().all(|by| by.is_finite()))?;
        let misses = equations.iter().map(|own| share(own.residual.interval().magnitude(), own.reach));
        let error = step.iter().zip(&sizes).map(|(by, size)| by.abs() / size).chain(misses).fold(0.0, f64::max);
        let is_blurred = equations.iter().any(|own| {
            let range = own.residual.interval();
            range.width() > BLURRED * range.magnitude() && share(range.width(), own.reach) >= BLURRED * error
        });
        Some(Iterate { x, sizes, step, error, is_blurred })
    }

    fn moved(&mut self, from: &Iterate, factor: f64) -> Option<Iterate> {
        let each = from.x.iter().zip(&from.step);
        self.at(each.map(|(x, by)| x - real(factor * by)).collect())
    }

    /// The ratio of two steps shows the multiplicity, and a step so many times as long is tried (Schröder 1870).
    fn run(&mut self) -> End {
        let nlp = self.nlp;
        let bits = self.bits;
        let start = nlp.variables.iter().zip(self.start).map(|(variable, &x)| meaning(variable, x).real(bits));
        let Some(mut at) = self.at(start.collect()) else { return End::NoRoot };
        let mut best = at.clone();
        let mut multiplicity = 1f64;
        for _ in 0..MOST_STEPS {
            if at.error <= CONVERGED {
                return End::Root(at);
            } else if at.error < best.error {
                best = at.clone();
            }
            let length = at.dot(&at.step, &at.step);
            if at.is_blurred {
                return End::Blurred(best);
            } else if length.sqrt() <= CONVERGED * CONVERGED {
                break;
            }
            let is_multiple =
                (0.0..=HIGHEST_MULTIPLICITY).contains(&multiplicity) && (multiplicity - 1.0).abs() > NEARLY_SIMPLE;
            let leap = is_multiple.then(|| self.moved(&at, multiplicity)).flatten();
            if let Some(next) = leap.filter(|next| next.error < at.error / 2.0) {
                (at, multiplicity) = (next, 1.0);
                continue;
            }
            let mut factors = (0..MOST_HALVINGS).map(|halvings| 0.5f64.powi(halvings));
            let Some((next, factor)) = factors.find_map(|factor| Some((self.moved(&at, factor)?, factor))) else {
                break;
            };
            multiplicity = factor / (1.0 - at.dot(&next.step, &at.step) / length);
            at = next;
        }
        End::NoRoot
    }

    /// The root, unless it breaks a bound or an inequality by more than its error explains.
    fn within_limits(&self, Iterate { x, sizes, error, .. }: Iterate) -> Option<Refined> {
        let slack = HIGHEST_MULTIPLICITY * error.max(CONVERGED);
        let is_within_bounds = self.nlp.variables.iter().enumerate().all(|(i, variable)| {
            let past = |bound: Constant| (&x[i] - bound.real(self.bits)).interval();
            let lower = variable.lower.at;
            let upper = variable.upper.at;
            (lower.value.is_infinite() || past(lower).hi >= -slack * sizes[i])
                && (upper.value.is_infinite() || past(upper).lo <= slack * sizes[i])
        });
        let is_met = |row: &Row| {
            self.linear(row, &x, &sizes).is_some_and(|Linear { residual, reach, .. }| {
                let value = row.tape.value(&row.variables.iter().map(|&i| x[i].interval()).collect::<Vec<_>>());
                let is_at_top = row.nearer_end(value.mid()) == row.allowed.hi;
                (if is_at_top { residual } else { -residual }).interval().lo <= slack * reach
            })
        };
        let is_inside =
            is_within_bounds && self.nlp.constraints.rows.iter().filter(|row| !row.is_equality()).all(is_met);
        let side = |i: usize| match x[i].nearest().filter(|_| self.is_free(i)) {
            Some(nearest) => around(nearest, slack * sizes[i]).hull(x[i].interval()),
            None => x[i].interval(),
        };
        is_inside.then(|| (0..x.len()).map(side).collect()).map(|sides| Refined {
            sides,
            x,
            sizes,
            has_converged: error <= CONVERGED,
        })
    }
}

impl<'a> Refiner<'a> {
    pub fn new(nlp: &'a Nlp) -> Self {
        Self { nlp, costs: None, spent: 0 }
    }

    /// The root that Newton's method reaches from `start`, with whole variables held. `None` too once the work for all
    /// points is spent.
    pub fn root_from(&mut self, start: &[f64], budget: &Budget) -> Option<Refined> {
        let nlp = self.nlp;
        let costs = *self.costs.get_or_insert_with(|| {
            let each = nlp.constraints.rows.iter().map(|row| row.gradient().precise_costs());
            each.fold([0; 3], |sum, own| std::array::from_fn(|k| sum[k] + own[k]))
        });
        for (level, &bits) in PRECISIONS.iter().enumerate().skip(1) {
            let mut may_go_on = || {
                self.spent += costs[level];
                self.spent <= ALLOWANCE.max(FEWEST_EVALUATIONS * costs[1]) && !budget.is_over()
            };
            let mut newton = Newton { nlp, start, bits, may_go_on: &mut may_go_on };
            match newton.run() {
                End::Root(root) => return newton.within_limits(root),
                End::Blurred(_) if level + 1 < PRECISIONS.len() => {}
                End::Blurred(best) if best.error <= COARSE => return newton.within_limits(best),
                End::Blurred(_) | End::NoRoot => break,
            }
        }
        None
    }
}
