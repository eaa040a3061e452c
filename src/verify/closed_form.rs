//! Guesses a short formula for a number. A guess is only a candidate for a test in many digits.

use crate::ir::func::{EXP, Func, LN, POW, SQRT};
use crate::ir::{Constant, Scalar};

/// A fraction's numerator times its denominator may be this much, if it stands alone and if it is part of a formula.
const HIGHEST_ALONE: f64 = 1e7;
const HIGHEST: f64 = 2e4;
/// The greatest coefficients of a quadratic equation, but for the constant.
const QUADRATIC: (i64, i64) = (16, 40);

/// A formula in our language, and its value.
pub struct ClosedForm {
    pub text: String,
    pub value: Constant,
}

/// The simplest fraction within a `share` of a positive number, by its continued fraction.
pub fn fraction(x: f64, share: f64, highest: f64) -> Option<(i64, i64)> {
    let (mut last, mut before, mut rest) = ((1.0, 0.0), (0.0, 1.0), x);
    loop {
        let whole = rest.floor();
        (last, before) = ((whole * last.0 + before.0, whole * last.1 + before.1), last);
        if !(last.0.max(1.0) * last.1 <= highest) {
            return None;
        } else if (last.0 / last.1 - x).abs() <= share * x {
            return Some((last.0 as i64, last.1 as i64));
        }
        rest = 1.0 / (rest - whole);
    }
}

fn whole(n: i64) -> ClosedForm {
    ClosedForm { text: n.to_string(), value: Constant::exact(n as f64) }
}

impl ClosedForm {
    fn call(self, function: Func) -> Self {
        Self {
            text: format!("{}({})", function.name, self.text),
            value: Constant::call(function, self.value, self.value),
        }
    }

    fn times(self, (top, bottom): (i64, i64)) -> Self {
        let text = match (top, &*self.text) {
            (_, "1") => top.to_string(),
            (1, _) => self.text,
            _ => format!("{top}*{}", self.text),
        };
        let value = (self.value * Constant::exact(top as f64)).divide(Constant::exact(bottom as f64));
        Self { text: if bottom == 1 { text } else { format!("{text}/{bottom}") }, value }
    }

    /// A fraction over this.
    fn under(self, (top, bottom): (i64, i64)) -> Self {
        let below = self.times((bottom, 1));
        let text = if bottom == 1 { format!("{top}/{}", below.text) } else { format!("{top}/({})", below.text) };
        Self { text, value: Constant::exact(top as f64).divide(below.value) }
    }

    /// The root of a whole number, as a whole number and the root of one with no square factor.
    fn root(n: i64) -> (i64, Self) {
        let outside = (1..=n.isqrt()).rfind(|k| n % (k * k) == 0).unwrap_or(1);
        (outside, whole(n / (outside * outside)).call(&SQRT))
    }

    fn of_positive(x: f64, share: f64) -> Option<Self> {
        if let Some(ratio) = fraction(x, share, HIGHEST_ALONE) {
            return Some(whole(1).times(ratio));
        }
        let ratio = |y: f64| fraction(y, 4.0 * share, HIGHEST);
        let pi = || Self { text: "pi".into(), value: Constant::PI };
        let e = || Self { text: "e".into(), value: Constant::e() };
        let (of_pi, of_e) = (std::f64::consts::PI, std::f64::consts::E);
        let square_root = |(top, bottom): (i64, i64)| {
            let (outside, root) = Self::root(top * bottom);
            let share = num_rational::Rational64::new(outside, bottom);
            root.times((*share.numer(), *share.denom()))
        };
        let cube_root = |ratio| {
            let (cube, third) = (whole(1).times(ratio), whole(1).times((1, 3)));
            Self { text: format!("cbrt({})", cube.text), value: Constant::call(&POW, cube.value, third.value) }
        };
        let exponential =
            |ratio| if x < 1.0 { whole(1).times(ratio).negated() } else { whole(1).times(ratio) }.call(&EXP);
        (ratio(x * x).map(square_root))
            .or_else(|| ratio(x / of_pi).map(|ratio| pi().times(ratio)))
            .or_else(|| ratio(x * of_pi).map(|ratio| pi().under(ratio)))
            .or_else(|| ratio(x / of_e).map(|ratio| e().times(ratio)))
            .or_else(|| ratio(x * of_e).map(|ratio| e().under(ratio)))
            .or_else(|| ratio(x.powi(3)).map(cube_root))
            .or_else(|| {
                ratio(x.exp()).filter(|(top, bottom)| top > bottom).map(|ratio| whole(1).times(ratio).call(&LN))
            })
            .or_else(|| ratio(x.ln().abs()).map(exponential))
    }

    fn negated(self) -> Self {
        Self { text: format!("-{}", self.text), value: -self.value }
    }

    /// A root of `a x^2 + b x + c` with small whole coefficients.
    fn quadratic(x: f64, share: f64) -> Option<Self> {
        let mut pairs = (1..=QUADRATIC.0).flat_map(|a| (-QUADRATIC.1..=QUADRATIC.1).map(move |b| (a, b)));
        let constant = |a: i64, b: i64| -(a as f64 * x + b as f64) * x;
        let nearest = |y: f64| (y + 0.5f64.copysign(y)) as i64;
        let is_whole = |&(a, b): &(i64, i64)| {
            (constant(a, b) - nearest(constant(a, b)) as f64).abs()
                <= share * x.abs() * (2.0 * a as f64 * x.abs() + b.abs() as f64)
        };
        let (a, b) = (1e-2..1e2).contains(&x.abs()).then(|| pairs.find(is_whole))??;
        let (outside, root) =
            Self::root(Some(b * b - 4 * a * nearest(constant(a, b))).filter(|&discriminant| discriminant > 0)?);
        let common = (1..=2 * a).rfind(|k| [b, outside, 2 * a].iter().all(|n| n % k == 0))?;
        let (first, root, bottom) = (whole(-b / common), root.times((outside / common, 1)), 2 * a / common);
        let (sign, value) = if 2.0 * a as f64 * x > -b as f64 {
            ("+", first.value + root.value)
        } else {
            ("-", first.value - root.value)
        };
        let text = format!("{} {sign} {}", first.text, root.text);
        Some(Self {
            text: if bottom == 1 { text } else { format!("({text})/{bottom}") },
            value: value.divide(Constant::exact(bottom as f64)),
        })
    }

    /// A formula whose value is within a `share` of `x`.
    pub fn of(x: f64, share: f64) -> Option<Self> {
        if x == 0.0 {
            return Some(whole(0));
        }
        let by_size = Self::of_positive(x.abs(), share).map(|form| if x < 0.0 { form.negated() } else { form });
        by_size.or_else(|| Self::quadratic(x, share))
    }
}
