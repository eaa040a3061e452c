//! The upper bound: a feasible point at which the true value is known to exist and to be no higher.

use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp, scales};
use crate::verify::{Feasible, estimated_multipliers, neighbours};

/// Rounding excuses a gap of this many widths of the enclosure at the best point, since the lower bound is rounded as
/// well, in forms with more operations.
pub const ROUNDING_WIDTHS: f64 = 4.0;
/// Past so many units from the formula's features, neighbouring doubles are too far apart to show its shape.
const COARSE: f64 = 1e10;
/// Rounding never excuses more than this share of the value's size or of the formula's spread. `docs/proofs.md` promises it.
pub const MOST_ROUNDING: f64 = 1e-6;
/// Rounding beyond this excuses a gap only if no better point is found at these distances, in units.
const FINE_ROUNDING: f64 = 1e-13;
const NEARBY: [f64; 5] = [1e-14, 1e-12, 1e-10, 1e-8, 1e-6];
/// A point that is not verified is kept only if it is lower by this share of its value, or of 1.
const CLEARLY_LOWER: f64 = 1e-4;
/// The cutoff is this share of the gap below such a point, which leaves the rest for a verified one next to it.
const HOPEFUL_SHARE: f64 = 0.5;
/// An enclosure wider than this share of its size is worth evaluating with more digits.
const NARROW: f64 = 1e-12;

#[derive(Clone)]
pub struct Incumbent {
    /// The best point, which is empty until there is one.
    pub x: Vec<f64>,
    pub upper: f64,
    /// A bound on what rounding can do to the value there.
    pub rounding: f64,
    /// Estimates of the Lagrange multipliers there, each after its row's number.
    pub multipliers: Vec<(usize, f64)>,
    /// A lower point that seems feasible, but could not be verified. It guides the tree, and proves nothing.
    pub unverified: Option<Found>,
    /// The last point that was tried, so that offering it again costs nothing.
    last_offered: Option<Vec<f64>>,
}

/// Whether a feasible point nearby, up or down the gradient, is truly lower by more than `margin`, or time ran out
/// before that was known.
fn may_be_beaten_nearby(nlp: &Nlp, x: &[f64], upper: f64, margin: f64, budget: &Budget) -> bool {
    let mut slopes = vec![0.0; x.len()];
    nlp.compiled.evaluator().gradient(x, &mut slopes);
    // A step off a bound can cost more than the others gain, so each is also tried with such variables held.
    for distance in NEARBY {
        for (step, holds_blocked) in [(distance, true), (-distance, true), (distance, false), (-distance, false)] {
            if budget.is_over() {
                return true;
            }
            let mut nearby = x.to_vec();
            for (i, axis) in nlp.region.axes.iter().enumerate() {
                if !(holds_blocked && nlp.region.is_blocked(i, x[i], slopes[i])) {
                    nearby[i] = axis.admit(x[i] - step * axis.unit.copysign(slopes[i]));
                }
            }
            let value = Feasible::as_printed(nlp, &nearby).map(|point| point.value(nlp));
            if value.is_some_and(|value| value.decoration > Decoration::Partial && value.hi < upper - margin) {
                return true;
            }
        }
    }
    false
}

/// The gap that rounding excuses. A jump or an overflow excuses none.
fn excusable_rounding(nlp: &Nlp, x: &[f64], upper: f64, budget: &Budget) -> f64 {
    // The doubles next to `x` count too, unless they are too far apart to show the formula's shape.
    let error = if nlp.region.is_within(x, COARSE) { nlp.rounding_error(x) } else { nlp.rounding_at(x) };
    // Coarse rounding may have misled the search too, and then says nothing of how good the point is.
    let margin = FINE_ROUNDING.max(NARROW * upper.abs());
    if error > margin && !nlp.is_linear() && may_be_beaten_nearby(nlp, x, upper, margin, budget) {
        return 0.0;
    }
    let excuse = if error.is_finite() { ROUNDING_WIDTHS * error } else { 0.0 };
    // The spread takes evaluations, so it is measured only if the cap may apply.
    if excuse <= MOST_ROUNDING * upper.abs() {
        return excuse;
    }
    excuse.min(MOST_ROUNDING * upper.abs().max(scales::spread(nlp, x, budget)))
}

impl Incumbent {
    pub const NONE: Self = Self {
        x: Vec::new(),
        upper: f64::INFINITY,
        rounding: 0.0,
        multipliers: Vec::new(),
        unverified: None,
        last_offered: None,
    };

    pub fn point(&self) -> Option<&[f64]> {
        self.upper.is_finite().then_some(&self.x)
    }

    /// The lowest point that seems feasible.
    pub fn guide(&self) -> Option<&[f64]> {
        self.unverified.as_ref().map(|at| &at.x[..]).or(self.point())
    }

    /// The value at that point.
    pub fn lowest(&self) -> f64 {
        self.unverified.as_ref().map_or(self.upper, |at| at.value)
    }

    /// The cutoff that would leave this gap below the point that is not verified. Any cutoff gives true bounds.
    pub fn hopeful_cutoff(&self, gap: impl Fn(f64) -> f64) -> f64 {
        self.unverified.as_ref().map_or(f64::INFINITY, |at| at.value - HOPEFUL_SHARE * gap(at.value))
    }

    /// Takes the point, or one next to it, if that is verified to be feasible and better.
    pub fn offer(&mut self, nlp: &Nlp, x: &[f64], budget: &Budget) {
        let before = self.upper;
        self.offer_without_multipliers(nlp, x, budget);
        if self.upper < before && !nlp.rows.is_empty() {
            self.multipliers = budget.attempt(|| estimated_multipliers(nlp, &self.x)).flatten().unwrap_or_default();
        }
    }

    pub fn offer_without_multipliers(&mut self, nlp: &Nlp, x: &[f64], budget: &Budget) {
        if self.last_offered.as_deref() == Some(x) || self.point() == Some(x) {
            return;
        }
        if let Some(next) = budget.whole_run().attempt(|| self.after_offer(nlp, x, budget)) {
            *self = next;
        }
    }

    /// The incumbent that an offer leaves. It is a copy, so that an attempt which is given up changes nothing.
    fn after_offer(&self, nlp: &Nlp, x: &[f64], budget: &Budget) -> Self {
        let mut next = Self { last_offered: Some(x.to_vec()), ..self.clone() };
        next.try_with_neighbours(nlp, x, budget);
        if next.upper < self.upper {
            next.rounding = budget.attempt(|| excusable_rounding(nlp, &next.x, next.upper, budget)).unwrap_or(0.0);
        }
        // Far out, the tolerance on rows is wide enough to hide any value.
        if !nlp.rows.is_empty() && next.upper == self.upper && nlp.region.is_within(x, Region::REACH) {
            let at = nlp.found(x.to_vec());
            if at.value < next.lowest() && nlp.is_feasible(x) {
                next.unverified = Some(at);
            }
        }
        next.unverified.take_if(|at| at.value + CLEARLY_LOWER * at.value.abs().max(1.0) >= next.upper);
        next
    }

    /// Makes a verified point the best, if it surely has a value and that is lower.
    fn take(&mut self, feasible: &Feasible, value: Interval) {
        if value.decoration > Decoration::Partial && value.hi < self.upper {
            self.x = feasible.x().to_vec();
            self.upper = value.hi;
        }
    }

    /// Takes `x` if it is better. On the edge of the domain, or at a jump, rounding leaves its value in doubt, so the
    /// points next to it are tried too.
    fn try_with_neighbours(&mut self, nlp: &Nlp, x: &[f64], budget: &Budget) {
        let mut is_smooth = false;
        let mut is_narrow = false;
        if let Some(feasible) = Feasible::near(nlp, x) {
            let value = feasible.value(nlp);
            self.take(&feasible, value);
            is_smooth = value.decoration == Decoration::Smooth;
            is_narrow = value.width() <= NARROW * value.magnitude();
        }
        if !(is_smooth && is_narrow)
            && let Some(printed) = Feasible::as_printed(nlp, x)
        {
            self.take(&printed, printed.value(nlp));
        }
        if is_smooth {
            return;
        }
        for nearby in neighbours(nlp, x) {
            if self.upper.is_finite() && budget.is_over() {
                return;
            }
            if let Some(nearby) = Feasible::at(nlp, &nearby) {
                self.take(&nearby, nearby.value(nlp));
            }
        }
    }
}
