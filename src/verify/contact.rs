//! Shows that a formula is not negative round a point where it touches zero, by Taylor's theorem. The value and the
//! derivatives at the point are exact, and the next derivative is enclosed on a box.

use crate::interval::precise::{PRECISIONS, Real};
use crate::interval::{Decoration, Interval};
use crate::ir::{Constant, Tape, ad};
use crate::model::Variable;
use std::cmp::Ordering::{self, Equal, Greater, Less};

const HIGHEST_ORDER: usize = 10;
const LARGEST_DERIVATIVE: usize = 20_000;
const MOST_VARIABLES: usize = 12;
/// The first box is all of the domain. The others reach so far, each a quarter as far as the last, in units of the point or of 1.
const FIRST_REACH: f64 = 4.0;
const BOXES: i32 = 12;

/// Evidence that a formula is not negative on a box, within the bounds.
pub struct Contact {
    pub sides: Vec<Interval>,
    /// Whether it is positive there too, but perhaps at the point.
    pub is_isolated: bool,
    /// Whether it is zero at the point.
    pub touches: bool,
}

struct Site<'a> {
    tape: &'a Tape,
    point: Vec<Real>,
    /// For each variable, the sign of any step that its bounds allow. `None` if they allow both.
    inward: Vec<Option<Ordering>>,
    /// The derivative by each variable.
    slopes: Vec<Tape>,
}

/// Whether the products of a range with steps of this sign are never negative, and then whether they are positive.
fn rises(range: Interval, step: Ordering) -> Option<bool> {
    let least = if step == Less { -range.hi } else { range.lo };
    (range.decoration > Decoration::Partial && least >= 0.0).then_some(least > 0.0)
}

/// By Cholesky's method, for all symmetric matrices within these entries.
fn is_positive_definite(mut matrix: Vec<Vec<Interval>>) -> bool {
    while let Some(last) = matrix.pop() {
        let pivot = last[matrix.len()];
        if !(pivot.lo > 0.0) || last.iter().any(|entry| entry.decoration == Decoration::Partial) {
            return false;
        }
        for (i, row) in matrix.iter_mut().enumerate() {
            row.pop();
            (0..row.len())
                .for_each(|j| row[j] = row[j] - if i == j { last[i].powi(2) } else { last[i] * last[j] } / pivot);
        }
    }
    true
}

impl Site<'_> {
    fn sign(&self, tape: &Tape) -> Option<Ordering> {
        tape.reals(&self.point, PRECISIONS[1])[0].sign()
    }

    /// Whether the formula never falls from the point along one variable, and then whether it rises.
    fn along(&self, i: usize, sides: &[Interval]) -> Option<bool> {
        let mut derivative = self.slopes[i].clone();
        for order in 1..=HIGHEST_ORDER {
            let step = if order % 2 == 0 { Some(Greater) } else { self.inward[i] };
            if let Some(is_strict) = step.and_then(|step| rises(derivative.value(sides), step)) {
                // A derivative that is continuous, and is not zero at the point, lifts the formula off it.
                return Some(is_strict || self.sign(&derivative).is_some_and(|sign| sign != Equal));
            }
            // A term that is not negative may be left out of the series.
            let sign = self.sign(&derivative)?;
            if (sign != Equal && Some(sign) != step) || derivative.size() > LARGEST_DERIVATIVE {
                return None;
            }
            derivative = ad::by_input(&derivative, i);
        }
        None
    }

    /// Whether the formula never falls from the point in any direction, and then whether it rises.
    fn within(&self, sides: &[Interval]) -> Option<bool> {
        if self.tape.value(sides).decoration < Decoration::Smooth {
            return None;
        }
        let mut is_strict = true;
        let mut free = Vec::new();
        for i in (0..sides.len()).filter(|&i| self.inward[i] != Some(Equal)) {
            match self.inward[i].filter(|_| sides.len() > 1).and_then(|step| rises(self.slopes[i].value(sides), step)) {
                Some(rises) => is_strict &= rises,
                None => free.push(i),
            }
        }
        if let [only] = free[..] {
            return Some(self.along(only, sides)? && is_strict);
        }
        let is_level =
            |&i: &usize| self.sign(&self.slopes[i]).is_some_and(|sign| sign == Equal || Some(sign) == self.inward[i]);
        let row = |&i: &usize| free.iter().map(|&j| ad::by_input(&self.slopes[i], j).value(sides)).collect();
        (free.iter().all(is_level) && is_positive_definite(free.iter().map(row).collect())).then_some(is_strict)
    }
}

impl Contact {
    /// `point` must be within the closure of the bounds.
    pub fn at(tape: &Tape, variables: &[Variable], point: &[Constant]) -> Option<Self> {
        let inward = |(variable, x): (&Variable, &Constant)| {
            let is_at = |end: &Constant| end.value.is_finite() && x.compare(end) == Some(Equal);
            match (is_at(&variable.lower.at), is_at(&variable.upper.at)) {
                (true, true) => Some(Equal),
                (true, false) => Some(Greater),
                (false, true) => Some(Less),
                (false, false) => None,
            }
        };
        let site = (point.len() <= MOST_VARIABLES && tape.loops.is_empty()).then(|| Site {
            tape,
            point: point.iter().map(|x| x.real(PRECISIONS[1])).collect(),
            inward: variables.iter().zip(point).map(inward).collect(),
            slopes: (0..point.len()).map(|i| ad::by_input(tape, i)).collect(),
        })?;
        let touches = site.sign(tape).filter(|&sign| sign != Less)? == Equal;
        (0..=BOXES).find_map(|k| {
            let reach = if k == 0 { f64::INFINITY } else { FIRST_REACH * 0.25f64.powi(k - 1) };
            let side = |(variable, x): (&Variable, &Constant)| {
                let reach = reach * x.value.abs().max(1.0);
                Interval::new(x.value - reach, x.value + reach).meet(variable.outer()).hull(x.range)
            };
            let sides: Vec<Interval> = variables.iter().zip(point).map(side).collect();
            site.within(&sides).map(|is_isolated| Self { sides, is_isolated, touches })
        })
    }
}
