//! The upper bound: a point at which the true value is known to exist and to be no higher.

use super::feasible;
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::ir::Constant;
use crate::local::polish;
use crate::model::Variable;
use crate::nlp::Nlp;

#[derive(Clone)]
pub struct Incumbent {
    pub x: Vec<f64>,
    pub upper: f64,
    /// A bound on what rounding can do to the value there.
    pub rounding: f64,
    /// Estimates, by constraint.
    pub multipliers: Vec<(usize, f64)>,
}

/// A box that surely holds a point within the bounds, unless `x` is on a bound that excludes its end.
pub fn anchored(nlp: &Nlp, x: &[f64]) -> Option<Vec<Interval>> {
    let anchor = |(variable, &x): (&Variable, &f64)| {
        let is_excluded =
            [variable.lower, variable.upper].iter().any(|bound| bound.strict && bound.at.range.contains(x));
        (x.is_finite() && variable.range().contains(x) && !is_excluded && (!variable.integer || x.fract() == 0.0))
            .then(|| variable.anchor(x))
    };
    nlp.variables.iter().zip(x).map(anchor).collect()
}

/// The gap that rounding excuses. An overflow excuses none, nor do doubles too far apart to show the formula's shape.
fn excusable_rounding(nlp: &Nlp, x: &[f64]) -> f64 {
    let error = if nlp.region.is_within(x, 1e10) { nlp.rounding_error(x) } else { nlp.enclose(x).width() };
    if error.is_finite() { 4.0 * error } else { 0.0 }
}

impl Incumbent {
    pub const NONE: Self = Self { x: Vec::new(), upper: f64::INFINITY, rounding: 0.0, multipliers: Vec::new() };

    fn take(&mut self, nlp: &Nlp, x: &[f64], value: Interval) {
        if value.decoration > Decoration::Partial && value.hi < self.upper {
            *self =
                Self { x: x.to_vec(), upper: value.hi, rounding: excusable_rounding(nlp, x), multipliers: Vec::new() };
            if !nlp.constraints.is_empty() {
                self.multipliers = feasible::multipliers(nlp, x);
            }
        }
    }

    /// On the edge of the domain, or at a jump, rounding leaves the value in doubt, so points nearby are tried too.
    pub fn offer(&mut self, nlp: &Nlp, x: &[f64]) {
        if !nlp.constraints.is_empty() {
            return feasible::holder(nlp, x).iter().for_each(|(x, holder)| self.take(nlp, x, nlp.tape().value(holder)));
        }
        let mut is_sure = |x: &[f64]| {
            anchored(nlp, x).is_some_and(|holder| {
                let value = nlp.tape().value(&holder);
                self.take(nlp, x, value);
                value.decoration == Decoration::Smooth
            })
        };
        if is_sure(x) {
            return;
        }
        let each = (0..x.len().min(12)).map(|i| i..i + 1).chain(std::iter::once(0..x.len()));
        for moved in each {
            for share in [4e-16, -4e-16, 1e-13, -1e-13] {
                let mut nearby = x.to_vec();
                moved.clone().for_each(|i| nearby[i] += share * x[i].abs().max(1e-9 * nlp.region.axes[i].unit));
                is_sure(&nearby);
            }
        }
        self.offer_decimal(nlp, x);
    }

    /// Tries the decimals that `x` prints as, in exact fractions: `sqrt(x - 0.1)` is 0 at 0.1, but at no double.
    fn offer_decimal(&mut self, nlp: &Nlp, x: &[f64]) {
        let decimals: Vec<Constant> = x.iter().map(|&x| Constant::typed(x)).collect();
        let is_inside = |(decimal, variable): (&Constant, &Variable)| {
            let (least, most) = (*decimal - variable.lower.at, variable.upper.at - *decimal);
            least.range.lo >= 0.0 && most.range.lo >= 0.0
        };
        if anchored(nlp, x).is_some() && decimals.iter().zip(&nlp.variables).all(is_inside) {
            self.take(nlp, x, nlp.tape().value(&decimals).range);
        }
    }

    /// Offers the point and the minimum below it.
    pub fn descend_from(&mut self, nlp: &Nlp, x: &[f64], budget: &Budget) {
        self.offer(nlp, x);
        if nlp.constraints.is_empty() {
            self.offer(nlp, &polish(nlp, &nlp.region, x, budget).x);
        }
    }
}
