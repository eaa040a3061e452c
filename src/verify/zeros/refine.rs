//! Tells a root that no interval test verifies from a near miss, by Newton's method in many digits.
//!
//! At a root of any multiplicity the steps shrink without end. Beside a near miss they wander, and along a fading tail
//! they march on.

use crate::budget::{Activity, Budget, Meter};
use crate::interval::Interval;
use crate::interval::precise::{PRECISIONS, Real};
use crate::ir::Constant;
use crate::linalg::elimination::{Echelon, Entry, SparseRow};
use crate::linalg::gather;
use crate::nlp::Nlp;
use crate::nlp::constraints::Constraint;
use crate::verify::boxes::around;
use crate::verify::value::meaning;

/// A point is a root if it is within this share of each coordinate of one. `docs/equations.md` states it.
const CONVERGED: f64 = 1e-30;
/// The share that suffices where more digits are of no help, as with a function that is only known as doubles.
const COARSE: f64 = 1e-10;
/// At a root of this multiplicity or less, the distance is at most so many steps.
const HIGHEST_MULTIPLICITY: f64 = 32.0;
/// A coordinate counts as at least this share of its unit.
const LEAST_SIZE: f64 = 1e-20;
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
/// Many-digit costs are estimated in microseconds, each of which counts as so many compiled operations.
const MICROSECOND: u64 = 2000;
/// The work that all points together may take, or if that is more, the work of so many evaluations.
const ALLOWANCE: u64 = 3_000_000 * MICROSECOND;
const FEWEST_EVALUATIONS: u64 = 8;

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

/// A row and its slopes at a point.
struct Linear {
    /// The value less the nearer of the row's limits.
    residual: Real,
    slopes: SparseRow<Real>,
    /// How much the row changes if each variable moves by its own size.
    reach: f64,
}

#[derive(Clone)]
struct Iterate {
    x: Vec<Real>,
    /// For each variable, the length that its moves are shares of.
    sizes: Vec<f64>,
    /// Newton's step, which is to be subtracted.
    step: Vec<f64>,
    /// The share of their sizes by which the variables must move, for the step and for each residual.
    error: f64,
    /// Whether rounding error hides a residual that matters.
    is_blurred: bool,
}

impl Iterate {
    /// The inner product of two steps, measured in this iterate's sizes.
    fn dot(&self, a: &[f64], b: &[f64]) -> f64 {
        (0..a.len()).map(|i| (a[i] / self.sizes[i]) * (b[i] / self.sizes[i])).sum()
    }
}

enum End {
    Root(Iterate),
    /// Rounding error stopped the iteration, whose best point is given.
    Blurred(Iterate),
    NoRoot,
}

pub struct Refiner<'a> {
    nlp: &'a Nlp,
    /// The work of one evaluation of the rows at each precision, once that is known.
    costs: Option<[u64; 3]>,
    /// The work on all points so far.
    spent: u64,
}

/// Newton's method from one start, at one precision.
struct Newton<'a, 'b> {
    nlp: &'a Nlp,
    start: &'a [f64],
    bits: usize,
    evaluation_cost: u64,
    meter: &'a mut Meter<'b>,
}

fn is_defined(value: &Real) -> bool {
    let range = value.interval();
    range.is_number() && !range.is_empty()
}

/// The size of `part` over `whole`, and zero if the part is zero, whatever the whole.
fn share(part: f64, whole: f64) -> f64 {
    if part == 0.0 { 0.0 } else { (part / whole).abs() }
}

fn rounded(value: &Real) -> f64 {
    value.interval().mid()
}

/// Solves linear equations by elimination in doubles, and in many digits where those find them dependent.
fn solution(rows: Vec<SparseRow<Real>>, right: Vec<Real>, weights: &[f64]) -> Option<Vec<Real>> {
    let doubles = rows.iter().map(|row| row.iter().map(|(i, entry)| (*i, rounded(entry))).collect());
    let echelon = Echelon::<f64>::of(doubles.collect(), |_| Some(0), weights, MOST_ELIMINATION)?;
    if echelon.pivots.len() == rows.len().min(weights.len()) {
        return Some(echelon.solve(right.iter().map(rounded).collect(), weights.len()).into_iter().map(real).collect());
    }
    Some(Echelon::<Real>::of(rows, |_| Some(0), weights, MOST_ELIMINATION)?.solve(right, weights.len()))
}

/// The solution of linear equations `A s = right` that is shortest in units of the weights `W`: it is `W^2 A' m`, where
/// `A W^2 A' m = right`. Where a plane touches a sphere, a step must move every unknown.
fn shortest_solution(rows: &[SparseRow<Real>], right: Vec<Real>, weights: &[f64]) -> Option<Vec<Real>> {
    let weighted = |i: usize, entry: &Real| entry * real(weights[i] * weights[i]);
    // `None` if the rows share no variable.
    let product = |a: &SparseRow<Real>, b: &SparseRow<Real>| {
        let terms = a.iter().filter_map(|(i, entry)| {
            let place = b.binary_search_by_key(i, |(column, _)| *column).ok()?;
            Some(weighted(*i, entry) * &b[place].1)
        });
        terms.reduce(|sum, term| sum + term)
    };
    let normal = rows.iter().map(|a| rows.iter().enumerate().filter_map(|(k, b)| Some((k, product(a, b)?))).collect());
    let multipliers = solution(normal.collect(), right, &vec![1.0; rows.len()])?;
    let mut step = vec![Real::zero(); weights.len()];
    for (row, multiplier) in rows.iter().zip(multipliers) {
        for (i, entry) in row {
            step[*i] = weighted(*i, entry) * &multiplier + &step[*i];
        }
    }
    Some(step)
}

impl Newton<'_, '_> {
    fn is_free(&self, i: usize) -> bool {
        !self.nlp.variables[i].integer && !self.nlp.variables[i].range().is_point()
    }

    fn linear(&self, row: &Constraint, x: &[Real], sizes: &[f64]) -> Option<Linear> {
        let mut values = row.gradient().reals(&gather(x, &row.variables), self.bits).into_iter();
        let value = values.next().filter(is_defined)?;
        let end = Constant::exact(row.nearer_end(value.interval().mid())).real(self.bits);
        let mut slopes: SparseRow<Real> = row.variables.iter().copied().zip(values).collect();
        slopes.retain(|(i, slope)| self.is_free(*i) && is_defined(slope) && slope.size() > 0.0);
        let reach = slopes.iter().map(|(i, slope)| slope.size() * sizes[*i]).sum();
        Some(Linear { residual: value - end, slopes, reach })
    }

    fn step(&self, equations: &[Linear]) -> Option<Vec<f64>> {
        let mut weights = Vec::new();
        for (x, axis) in self.start.iter().zip(&self.nlp.region.axes) {
            let fitness = if [axis.range.lo, axis.range.hi].contains(x) { ON_A_BOUND } else { 1.0 };
            weights.push((x.abs() + axis.unit) * fitness);
        }
        let rows: Vec<SparseRow<Real>> = equations.iter().map(|equation| equation.slopes.clone()).collect();
        let right: Vec<Real> = equations.iter().map(|equation| equation.residual.clone()).collect();
        let unknowns = (0..weights.len()).filter(|&i| self.is_free(i)).count();
        let step = if rows.len() < unknowns.min(MOST_FOR_SHORTEST) {
            shortest_solution(&rows, right, &weights)
        } else {
            solution(rows, right, &weights)
        };
        Some(step?.iter().map(rounded).collect())
    }

    /// `None` where an equation has no value, and once the meter has run out.
    fn at(&mut self, x: Vec<Real>) -> Option<Iterate> {
        self.meter.spend(self.evaluation_cost);
        if self.meter.is_exhausted() {
            return None;
        }
        let size = |i: usize| {
            x[i].interval().magnitude() + self.start[i].abs() + LEAST_SIZE * self.nlp.region.axes[i].unit.min(1.0)
        };
        let sizes: Vec<f64> = (0..x.len()).map(size).collect();
        let rows = self.nlp.constraints.rows.iter().filter(|row| row.is_equality());
        let equations = rows.map(|row| self.linear(row, &x, &sizes)).collect::<Option<Vec<_>>>()?;
        let step = self.step(&equations).filter(|step| step.iter().all(|by| by.is_finite()))?;
        let misses = equations.iter().map(|equation| share(equation.residual.interval().magnitude(), equation.reach));
        let error = step.iter().zip(&sizes).map(|(by, size)| by.abs() / size).chain(misses).fold(0.0, f64::max);
        let is_blurred = equations.iter().any(|equation| {
            let range = equation.residual.interval();
            range.width() > BLURRED * range.magnitude() && share(range.width(), equation.reach) >= BLURRED * error
        });
        Some(Iterate { x, sizes, step, error, is_blurred })
    }

    fn moved(&mut self, from: &Iterate, factor: f64) -> Option<Iterate> {
        self.at(from.x.iter().zip(&from.step).map(|(x, by)| x - real(factor * by)).collect())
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
            }
            if at.error < best.error {
                best = at.clone();
            }
            let squared_length = at.dot(&at.step, &at.step);
            if at.is_blurred {
                return End::Blurred(best);
            }
            if squared_length.sqrt() <= CONVERGED * CONVERGED {
                break;
            }
            let is_multiple =
                (0.0..=HIGHEST_MULTIPLICITY).contains(&multiplicity) && (multiplicity - 1.0).abs() > NEARLY_SIMPLE;
            if is_multiple
                && let Some(leap) = self.moved(&at, multiplicity)
                && leap.error < at.error / 2.0
            {
                at = leap;
                multiplicity = 1.0;
                continue;
            }
            // The step is halved only if it leaves the equations' domain.
            let mut factors = (0..MOST_HALVINGS).map(|halvings| 0.5f64.powi(halvings));
            let Some((next, factor)) = factors.find_map(|factor| Some((self.moved(&at, factor)?, factor))) else {
                break;
            };
            multiplicity = factor / (1.0 - at.dot(&next.step, &at.step) / squared_length);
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
        let is_met = |row: &Constraint| {
            let Some(Linear { residual, reach, .. }) = self.linear(row, &x, &sizes) else { return false };
            let value = row.tape.value(&row.variables.iter().map(|&i| x[i].interval()).collect::<Vec<_>>());
            let excess = if row.nearer_end(value.mid()) == row.allowed.hi { residual } else { -residual };
            excess.interval().lo <= slack * reach
        };
        if !is_within_bounds || !self.nlp.constraints.rows.iter().filter(|row| !row.is_equality()).all(is_met) {
            return None;
        }
        let side = |i: usize| match x[i].nearest() {
            Some(nearest) if self.is_free(i) => around(nearest, slack * sizes[i]).hull(x[i].interval()),
            _ => x[i].interval(),
        };
        let sides = (0..x.len()).map(side).collect();
        Some(Refined { sides, x, sizes, has_converged: error <= CONVERGED })
    }
}

/// The work of one evaluation of the rows and their slopes, at each precision.
fn evaluation_costs(nlp: &Nlp) -> [u64; 3] {
    let mut costs = [0; 3];
    for row in &nlp.constraints.rows {
        for (cost, microseconds) in costs.iter_mut().zip(row.gradient().precise_costs()) {
            *cost += microseconds as u64 * MICROSECOND;
        }
    }
    costs
}

/// Runs Newton's method at ever higher precisions, for as long as rounding error is what stops it.
fn refine(nlp: &Nlp, start: &[f64], costs: [u64; 3], meter: &mut Meter) -> Option<Refined> {
    for (level, &bits) in PRECISIONS.iter().enumerate().skip(1) {
        let mut newton = Newton { nlp, start, bits, evaluation_cost: costs[level], meter };
        match newton.run() {
            End::Root(root) => return newton.within_limits(root),
            End::Blurred(_) if level + 1 < PRECISIONS.len() => {}
            End::Blurred(best) if best.error <= COARSE => return newton.within_limits(best),
            End::Blurred(_) | End::NoRoot => break,
        }
    }
    None
}

impl<'a> Refiner<'a> {
    pub fn new(nlp: &'a Nlp) -> Self {
        Self { nlp, costs: None, spent: 0 }
    }

    /// The root that Newton's method reaches from `start`, with whole variables held. `None` too once the work for all
    /// points is spent.
    pub fn root_from(&mut self, start: &[f64], budget: &Budget) -> Option<Refined> {
        let costs = *self.costs.get_or_insert_with(|| evaluation_costs(self.nlp));
        // An evaluation is paid for first, and must leave something.
        let allowance = ALLOWANCE.max(FEWEST_EVALUATIONS * costs[1] + 1);
        let budget = budget.with_work(allowance.saturating_sub(self.spent));
        let mut meter = Meter::new(&budget);
        budget.account(Activity::Method("Newton in many digits"), |tally| {
            let root = refine(self.nlp, start, costs, &mut meter);
            self.spent += meter.spent();
            tally.work = meter.spent();
            tally.gains = u64::from(root.is_some());
            root
        })
    }
}
