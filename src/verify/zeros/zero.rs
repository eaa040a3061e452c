//! One solution, and whether it is within the bounds and the inequalities.

use super::refine::Refined;
use super::trap::{SHARP, Trap, is_sharp};
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::{Constant, Tape};
use crate::model::Variable;
use crate::nlp::Nlp;
use crate::sorting::SortByValue;
use crate::verify::feasible::Feasible;
use crate::verify::value::{enclose_meaning, inner_range, meaning, true_value};

/// A sharp coordinate is printed as a decimal of up to this many digits, if its enclosure holds one.
const SHORT_DIGITS: usize = 9;
/// The digits of a coordinate that the report shows.
const REPORTED_DIGITS: usize = 12;
/// A solution is withheld if its enclosure is wider than this share of a coordinate.
const WIDEST: f64 = 1e-8;

#[derive(Clone)]
pub struct Zero {
    x: Vec<f64>,
    /// A box that holds the solution, if there is one.
    sides: Vec<Interval>,
    /// Whether the solution is the very point that `x` prints as.
    is_exact: bool,
    is_verified: bool,
}

/// What intervals show of whether a point is in the set that some conditions allow.
#[derive(Clone, Copy, PartialEq)]
pub enum Membership {
    Inside,
    Outside,
    Unknown,
}

impl Membership {
    fn of(value: Interval, allowed: Interval) -> Self {
        if value.meet(allowed).is_empty() {
            Self::Outside
        } else if value.is_surely_within(allowed) {
            Self::Inside
        } else {
            Self::Unknown
        }
    }

    /// Membership of the intersection of several sets. It stops at the first that the point is outside.
    fn of_all(memberships: impl Iterator<Item = Self>) -> Self {
        let mut all = Self::Inside;
        for membership in memberships {
            match membership {
                Self::Outside => return Self::Outside,
                Self::Unknown => all = Self::Unknown,
                Self::Inside => {}
            }
        }
        all
    }

    /// Whether a coordinate is within its variable's true bounds.
    fn by_bounds(side: Interval, variable: &Variable) -> Self {
        if Self::of(side, variable.outer()) == Self::Outside {
            Self::Outside
        } else if variable.range().is_point() || Self::of(side, inner_range(variable)) == Self::Inside {
            Self::Inside
        } else {
            Self::Unknown
        }
    }

    /// Whether the very point that `x` prints as meets these rows.
    fn exactly(nlp: &Nlp, x: &[f64], rows: impl Iterator<Item = usize>) -> Self {
        Self::of_all(rows.map(|j| {
            let row = &nlp.constraints.rows[j];
            let point: Vec<Constant> = row.variables.iter().map(|&i| meaning(&nlp.variables[i], x[i])).collect();
            Self::of(row.tape.true_value(&point), row.allowed)
        }))
    }
}

/// Narrows a trap's enclosure until it fixes the digits that are printed. Returns whether it fixes enough to be listed.
pub fn sharpen(nlp: &Nlp, trap: &mut Trap, budget: &Budget) -> bool {
    if trap.enclosure.iter().all(is_sharp) || is_solved_exactly_by(nlp, trap, &simplest(nlp, &trap.enclosure)) {
        return true;
    }
    trap.tighten(nlp, budget);
    trap.enclosure.iter().zip(&nlp.region.axes).all(|(side, axis)| {
        let is_zero = side.contains(0.0) && side.magnitude() <= SHARP * axis.unit.min(1.0);
        is_zero || is_sharp(side) || side.width() <= WIDEST * side.magnitude()
    })
}

/// Whether the trap's solution is the very point that `x` prints as.
fn is_solved_exactly_by(nlp: &Nlp, trap: &Trap, x: &[f64]) -> bool {
    trap.covers(&enclose_meaning(&nlp.variables, x))
        && Membership::exactly(nlp, x, trap.solved.iter().copied()) == Membership::Inside
}

/// In each side a bound, or else a short decimal, or else the middle.
fn simplest(nlp: &Nlp, sides: &[Interval]) -> Vec<f64> {
    let simplest = |(side, variable): (&Interval, &Variable)| {
        let middle = side.mid();
        let range = variable.range();
        let digits = if is_sharp(side) { SHORT_DIGITS } else { REPORTED_DIGITS + 1 };
        let decimals = (0..digits).filter_map(|decimals| format!("{middle:.decimals$e}").parse().ok());
        let mut candidates = [range.lo, range.hi, 0.0].into_iter().chain(decimals);
        candidates.find(|&x| x.is_finite() && side.contains(x)).unwrap_or(middle).clamp(range.lo, range.hi)
    };
    sides.iter().zip(&nlp.variables).map(simplest).collect()
}

impl Zero {
    /// A solution in a box, shown as the box's simplest point.
    pub(super) fn unverified(nlp: &Nlp, sides: &[Interval]) -> Self {
        Self { x: simplest(nlp, sides), sides: sides.to_vec(), is_exact: false, is_verified: false }
    }

    /// `None` if the root is a short decimal at which the equations fail, as they do at a hole in their domain.
    pub(super) fn refined(nlp: &Nlp, root: &Refined) -> Option<Self> {
        let mut zero = Self::unverified(nlp, &root.sides);
        if root.is_printed_as(nlp, &zero.x) {
            match Membership::exactly(nlp, &zero.x, 0..nlp.rows.len()) {
                Membership::Outside => return None,
                membership => zero.is_exact = membership == Membership::Inside,
            }
        }
        Some(zero)
    }

    /// The simplest point of a box, if that is a solution.
    pub(super) fn at_simplest(nlp: &Nlp, sides: &[Interval]) -> Option<Self> {
        let zero = Self { is_exact: true, ..Self::unverified(nlp, sides) };
        (Membership::exactly(nlp, &zero.x, 0..nlp.rows.len()) == Membership::Inside).then_some(zero)
    }

    /// Calls an exact solution verified if its box holds no other point.
    pub(super) fn verify_if_alone(&mut self, nlp: &Nlp) {
        let is_all_of =
            |i: usize, side: &Interval| side.is_point() && meaning(&nlp.variables[i], self.x[i]).is(side.lo);
        self.is_verified = self.is_exact && self.sides.iter().enumerate().all(|(i, side)| is_all_of(i, side));
    }

    /// `None` if the trap's point surely breaks a bound or one of the other rows.
    pub(super) fn in_trap(nlp: &Nlp, trap: &Trap) -> Option<Self> {
        let other_rows = || (0..nlp.rows.len()).filter(|j| !trap.solved.contains(j));
        let values = nlp.row_values.values(&trap.enclosure);
        let sides = trap.enclosure.iter().zip(&nlp.variables);
        let by_bounds = sides.map(|(&side, variable)| Membership::by_bounds(side, variable));
        let by_rows = other_rows().map(|j| Membership::of(values[j], nlp.rows[j].allowed));
        let mut membership = Membership::of_all(by_bounds.chain(by_rows));

        let mut zero = Self::unverified(nlp, &trap.enclosure);
        if membership == Membership::Unknown {
            // A solution that is known to be in the trap's region is the trap's.
            if is_solved_exactly_by(nlp, trap, &zero.x) {
                zero.is_exact = true;
                membership = Membership::exactly(nlp, &zero.x, other_rows());
            } else if let Some(feasible) = Feasible::near(nlp, &zero.x)
                && trap.covers(feasible.sides())
            {
                zero.sides = feasible.sides().to_vec();
                membership = Membership::Inside;
            }
        }
        zero.is_verified = membership == Membership::Inside;
        (membership != Membership::Outside).then_some(zero)
    }

    pub fn x(&self) -> &[f64] {
        &self.x
    }

    /// Whether exactly one solution lies next to [`Self::x`].
    pub fn is_verified(&self) -> bool {
        self.is_verified
    }

    /// Whether `margin` is below zero at the solution.
    pub(super) fn membership_by_margin(&self, nlp: &Nlp, margin: &Tape) -> Membership {
        let value = if self.is_exact { true_value(margin, &nlp.variables, &self.x) } else { margin.value(&self.sides) };
        if value.lo >= 0.0 {
            Membership::Outside
        } else if value.hi < 0.0 {
            Membership::Inside
        } else {
            Membership::Unknown
        }
    }
}

/// Sorts by the first coordinate and then the next. Coordinates whose enclosures overlap count as equal.
pub fn sort(zeros: &mut Vec<Zero>) {
    let mut ranks = vec![Vec::new(); zeros.len()];
    let mut order: Vec<usize> = (0..zeros.len()).collect();
    for i in 0..zeros.first().map_or(0, |zero| zero.x.len()) {
        let side = |k: usize| if zeros[k].is_exact { Interval::around(zeros[k].x[i]) } else { zeros[k].sides[i] };
        order.sort_ascending(|&k| side(k).lo);
        let mut rank = 0usize;
        let mut reached = f64::NEG_INFINITY;
        for &k in &order {
            rank += usize::from(side(k).lo > reached);
            reached = reached.max(side(k).hi);
            ranks[k].push(rank);
        }
    }
    order.sort_by_key(|&k| &ranks[k]);
    *zeros = order.into_iter().map(|k| zeros[k].clone()).collect();
}
