//! The power whose exponent varies but is a whole number, which a negative base has too.

use super::Trait::{Explosive, Partial};
use super::enclose::with_magnitude;
use super::exponential::POW;
use super::piecewise::ROUND;
use super::{Function, Lowering};
use crate::interval::{Decoration, Interval};

/// Higher powers are not formed by repeated squaring.
const LARGEST_EXPONENT: f64 = 1e9;

/// `a^round(b)`. The rounding gives it a value where a search has relaxed the integers.
pub static WHOLE_POW: Function = Function {
    name: "wholepow",
    arity: 2,
    traits: &[Partial, Explosive],
    value: |a, b| if a == 0.0 && b.round() < 0.0 { f64::NAN } else { pxfm::f_pow(a, b.round()) },
    range: |a, b| range(a, ROUND.of(b)),
    precise: |a, b| Some(a.powi(only_exponent(ROUND.precisely(b, b).interval())?)),
    partials: |g, a, b, _| {
        let exponent = g.call(&ROUND, b);
        let lowered = g.shift(exponent, -1.0);
        let power = g.call2(&WHOLE_POW, a, lowered);
        [Some(g.chain(exponent, power)), None]
    },
    preimage: |y, a, b| with_magnitude(a, (POW.preimage)(y.abs(), a, ROUND.of(b))),
    lowering: Lowering::Scalar,
};

fn only_exponent(exponents: Interval) -> Option<i64> {
    let is_known = exponents.is_point() && exponents.decoration > Decoration::Partial;
    (is_known && exponents.magnitude() <= LARGEST_EXPONENT).then_some(exponents.lo as i64)
}

fn range(base: Interval, exponents: Interval) -> Interval {
    if let Some(n) = only_exponent(exponents) {
        return base.powi(n).at_most(exponents.decoration);
    }
    let of_positive = POW.over(base.meet(Interval::NON_NEGATIVE), exponents);
    let of_negative = POW.over((-base).meet(Interval::NON_NEGATIVE), exponents);
    let values = of_positive.hull(of_negative).hull(-of_negative);
    let has_pole = base.contains(0.0) && exponents.lo < 0.0;
    Interval { decoration: if has_pole { Decoration::Partial } else { Decoration::Defined }, ..values }
}
