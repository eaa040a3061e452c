//! One solution, and whether it is within the bounds and the inequalities.

use super::refine::Refined;
use super::trap::Trap;
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::ir::{Constant, Tape};
use crate::nlp::Nlp;
use crate::verify::feasible::Feasible;
use crate::verify::value::{meaning, true_value};

/// A coordinate is printed as a decimal of up to this many digits, if its enclosure holds one.
const SHORT: usize = 9;
/// An enclosure within this share of a coordinate fixes all the digits of the report, which are so many.
const SHARP: f64 = 1e-13;
const REPORTED: usize = 12;
/// One that cannot be made so gives fewer digits, and past this share the solution is withheld.
const WIDEST: f64 = 1e-8;

#[derive(Clone)]
pub struct Zero {
    x: Vec<f64>,
    /// They hold the solution, if there is one.
    sides: Vec<Interval>,
    /// Whether the solution is the very point that `x` prints as.
    is_exact: bool,
    is_verified: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Inside,
    Outside,
    Unknown,
}

fn standing(value: Interval, allowed: Interval) -> Standing {
    if value.meet(allowed).is_empty() {
        Standing::Outside
    } else if value.decoration > Decoration::Partial && allowed.lo <= value.lo && value.hi <= allowed.hi {
        Standing::Inside
    } else {
        Standing::Unknown
    }
}

fn of_all(standings: impl Iterator<Item = Standing>) -> Standing {
    let mut all = Standing::Inside;
    for standing in standings {
        match standing {
            Standing::Outside => return standing,
            Standing::Unknown => all = standing,
            Standing::Inside => {}
        }
    }
    all
}

/// Of the point that `x` prints as, by these rows.
pub fn exact_standing(nlp: &Nlp, x: &[f64], rows: impl Iterator<Item = usize>) -> Standing {
    of_all(rows.map(|j| {
        let row = &nlp.constraints.rows[j];
        let point: Vec<Constant> = row.variables.iter().map(|&i| meaning(&nlp.variables[i], x[i])).collect();
        standing(row.tape.true_value(&point), row.allowed)
    }))
}

pub fn is_sharp(side: &Interval) -> bool {
    side.width() <= SHARP * side.distance_from_zero() || side.has_underflowed()
}

/// Narrows a trap's enclosure until it fixes the digits that are printed. Returns whether it fixes enough to be listed.
pub fn sharpen(nlp: &Nlp, trap: &mut Trap, budget: &Budget) -> bool {
    if trap.enclosure.iter().all(is_sharp) || exact_in(nlp, trap, &simplest(nlp, &trap.enclosure)) {
        return true;
    }
    trap.tighten(nlp, |sides| sides.iter().all(is_sharp) || budget.is_over());
    let is_zero = |side: &Interval, unit: f64| side.contains(0.0) && side.magnitude() <= SHARP * unit.min(1.0);
    let mut sides = trap.enclosure.iter().zip(&nlp.region.axes);
    sides.all(|(side, axis)| is_sharp(side) || side.width() <= WIDEST * side.magnitude() || is_zero(side, axis.unit))
}

/// Whether the trap's solution is the very point that `x` prints as.
fn exact_in(nlp: &Nlp, trap: &Trap, x: &[f64]) -> bool {
    let printed: Vec<Interval> = nlp.variables.iter().zip(x).map(|(own, &x)| meaning(own, x).range).collect();
    trap.covers(&printed) && exact_standing(nlp, x, trap.solved.iter().copied()) == Standing::Inside
}

/// In each side a bound, or else a short decimal, or else the middle.
pub fn simplest(nlp: &Nlp, sides: &[Interval]) -> Vec<f64> {
    let simplest = |(side, variable): (&Interval, &crate::model::Variable)| {
        let middle = side.mid();
        let range = variable.range();
        let digits = if is_sharp(side) { SHORT } else { REPORTED + 1 };
        let decimals = (0..digits).filter_map(|decimals| format!("{middle:.decimals$e}").parse().ok());
        let mut candidates = [range.lo, range.hi, 0.0].into_iter().chain(decimals);
        candidates.find(|&x| x.is_finite() && side.contains(x)).unwrap_or(middle).clamp(range.lo, range.hi)
    };
    sides.iter().zip(&nlp.variables).map(simplest).collect()
}

impl Zero {
    pub(super) fn unverified(x: Vec<f64>, sides: &[Interval], is_exact: bool) -> Self {
        Self { x, sides: sides.to_vec(), is_exact, is_verified: false }
    }

    /// `None` if it is a short decimal at which the equations fail, as they do at a hole in their domain.
    pub(super) fn refined(nlp: &Nlp, root: &Refined) -> Option<Self> {
        let x = simplest(nlp, &root.sides);
        let standing =
            if root.is_printed_as(nlp, &x) { exact_standing(nlp, &x, 0..nlp.rows.len()) } else { Standing::Unknown };
        (standing != Standing::Outside).then(|| Self::unverified(x, &root.sides, standing == Standing::Inside))
    }

    /// For a box of one point, if that is a solution.
    pub(super) fn alone(nlp: &Nlp, sides: &[Interval]) -> Option<Self> {
        let x = simplest(nlp, sides);
        let is_alone = |i: usize| sides[i].is_point() && meaning(&nlp.variables[i], x[i]).is(sides[i].lo);
        let is_solution = (0..x.len()).all(is_alone) && exact_standing(nlp, &x, 0..nlp.rows.len()) == Standing::Inside;
        is_solution.then(|| Self { x, sides: sides.to_vec(), is_exact: true, is_verified: true })
    }

    /// `None` if the trap's point surely breaks a bound or one of the other rows.
    pub(super) fn in_trap(nlp: &Nlp, trap: &Trap) -> Option<Self> {
        let others = || (0..nlp.rows.len()).filter(|j| !trap.solved.contains(j));
        let values = nlp.row_values.values(&trap.enclosure);
        let by_bounds = trap.enclosure.iter().zip(&nlp.variables).map(|(&side, variable)| {
            let inner = Interval::new(variable.lower.at.range.hi, variable.upper.at.range.lo);
            match standing(side, variable.outer()) {
                Standing::Outside => Standing::Outside,
                _ if variable.range().is_point() || standing(side, inner) == Standing::Inside => Standing::Inside,
                _ => Standing::Unknown,
            }
        });
        let by_enclosure = of_all(by_bounds.chain(others().map(|j| standing(values[j], nlp.rows[j].allowed))));
        if by_enclosure == Standing::Outside {
            return None;
        }
        let mut zero = Self::unverified(simplest(nlp, &trap.enclosure), &trap.enclosure, false);
        if by_enclosure == Standing::Inside {
            return Some(Self { is_verified: true, ..zero });
        }

        // A solution that is known to be in the region is the trap's.
        if exact_in(nlp, trap, &zero.x) {
            let by_rows = exact_standing(nlp, &zero.x, others());
            zero = Self { is_exact: true, is_verified: by_rows == Standing::Inside, ..zero };
            return (by_rows != Standing::Outside).then_some(zero);
        }
        if let Some(feasible) = Feasible::near(nlp, &zero.x).filter(|feasible| trap.covers(feasible.sides())) {
            zero = Self { sides: feasible.sides().to_vec(), is_verified: true, ..zero };
        }
        Some(zero)
    }

    pub fn x(&self) -> &[f64] {
        &self.x
    }

    /// Whether exactly one solution lies next to [`Self::x`].
    pub fn is_verified(&self) -> bool {
        self.is_verified
    }

    /// By the condition that `margin` is below zero.
    pub(super) fn standing(&self, nlp: &Nlp, margin: &Tape) -> Standing {
        let value = if self.is_exact { true_value(margin, &nlp.variables, &self.x) } else { margin.value(&self.sides) };
        match value {
            _ if value.lo >= 0.0 => Standing::Outside,
            _ if value.hi < 0.0 => Standing::Inside,
            _ => Standing::Unknown,
        }
    }
}

/// By the first coordinate and then the next. Coordinates whose enclosures overlap count as equal.
pub fn sort(zeros: &mut Vec<Zero>) {
    let mut ranks = vec![Vec::new(); zeros.len()];
    let mut order: Vec<usize> = (0..zeros.len()).collect();
    for i in 0..zeros.first().map_or(0, |zero| zero.x.len()) {
        let side = |k: usize| if zeros[k].is_exact { Interval::around(zeros[k].x[i]) } else { zeros[k].sides[i] };
        order.sort_by(|&a, &b| side(a).lo.total_cmp(&side(b).lo));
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
