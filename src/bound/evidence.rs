//! What branch and bound has established. Nothing outside `bound` can make these.

use crate::interval::Interval;
use crate::ir::Constant;
use crate::ir::func::EXP;
use crate::nlp::Nlp;
use crate::verify::{ConvexMinimum, KinkedMinimum};

/// Two numbers between which the infimum lies, in real arithmetic.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    lower: f64,
    upper: f64,
    rounding: f64,
}

/// Evidence that exactly one point attains the minimum.
#[derive(Clone, Copy, Debug)]
pub struct Unique(pub(super) ());

/// Evidence that some point attains the minimum.
#[derive(Clone, Copy, Debug)]
pub struct Attained(pub(super) ());

impl Bounds {
    /// What is true of any problem.
    pub const NONE: Self = Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY, rounding: 0.0 };

    /// The lower bound from the formula's enclosure over all its variables' ranges, with no upper bound.
    pub fn natural(nlp: &Nlp) -> Self {
        Self { lower: nlp.tape().value(&nlp.outer()).lo, ..Self::NONE }
    }

    /// What follows from a convex problem's local minimum, at which rounding excuses a gap of `rounding`.
    pub fn of_convex(minimum: &ConvexMinimum, rounding: f64) -> (Self, Attained, Unique) {
        let value = minimum.value();
        (Self::new(value.lo, value.hi, rounding), Attained(()), Unique(()))
    }

    pub fn of_kinked(minimum: &KinkedMinimum) -> (Self, Attained) {
        (Self::new(minimum.value().lo, minimum.value().hi, 0.0), Attained(()))
    }

    pub(super) fn new(lower: f64, upper: f64, rounding: f64) -> Self {
        // Ends that cross would read as a proof that no point is feasible.
        debug_assert!(!(lower > upper), "{lower} is above {upper}");
        Self { lower: if lower > upper { f64::NEG_INFINITY } else { lower }, upper, rounding }
    }

    /// The lower bound, which is infinite if no point is feasible and has a value.
    pub fn lower(self) -> f64 {
        self.lower
    }

    /// The upper bound, which is finite once a feasible point is known.
    pub fn upper(self) -> f64 {
        self.upper
    }

    /// The gap that rounding at the best point excuses.
    pub fn rounding(self) -> f64 {
        self.rounding
    }

    /// Whether it is proved that no point is feasible and has a value.
    pub fn is_empty(self) -> bool {
        self.lower == f64::INFINITY
    }

    /// Whether the bounds are `gap` apart, or as near as rounding allows.
    pub fn are_within(self, gap: f64) -> bool {
        self.upper - self.lower <= gap.max(self.rounding)
    }

    /// The bounds for the sum of two problems that share no variable.
    pub fn plus(self, other: Self) -> Self {
        self.add(Interval::new(other.lower, other.upper), other.rounding)
    }

    /// The bounds for the problem with a constant added.
    pub fn shifted(self, offset: &Constant) -> Self {
        self.add(offset.range, 0.0)
    }

    /// The bounds for `f`, from these for `ln(f)`, or for `-ln(-f)` if `f` `is_negative`.
    pub fn of_product(self, is_negative: bool) -> Self {
        let logarithm = Interval::new(self.lower, self.upper);
        let range = if is_negative { -EXP.of(-logarithm) } else { EXP.of(logarithm) };
        // With no point known there is no upper bound, not even zero.
        Self::new(range.lo, if self.upper.is_finite() { range.hi } else { f64::INFINITY }, 0.0)
    }

    fn add(self, other: Interval, rounding: f64) -> Self {
        if self.is_empty() || other.lo == f64::INFINITY {
            return Self::new(f64::INFINITY, f64::INFINITY, 0.0);
        }
        let sum = Interval::new(self.lower, self.upper) + other;
        // The addition itself rounds outward at both ends.
        let sum_rounding = if sum.hi.is_finite() { 4.0 * f64::EPSILON * sum.hi.abs() } else { 0.0 };
        Self::new(sum.lo, sum.hi, self.rounding + rounding + sum_rounding)
    }
}
