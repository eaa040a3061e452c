//! The maths functions. One entry says everything about a function: name lookup, folding, differentiation,
//! intervals and code generation all read it.

mod bessel;
mod circular;
mod enclose;
mod error;
mod exponential;
pub mod faddeeva;
mod gamma;
mod lambert;
pub mod number;
mod piecewise;
#[cfg(test)]
mod tests;
mod whole_power;

pub use bessel::{BESSEL_I, BESSEL_J, HIGHEST_ORDER};
pub use circular::{ATAN2, COS, SIN};
pub use enclose::with_magnitude;
pub use error::{ERFC, ERFCX, LN_ERFC};
pub use exponential::{COSH, EXP, HYPOT, LN, LN_COSH, LOG_ADD_EXP, LOG1P, LOGISTIC, POW, SINH, SQRT, TANH, X_LN_X};
pub use faddeeva::RE_W;
pub use gamma::{DIGAMMA, GAMMA, LGAMMA};
pub use lambert::LAMBERT_W;
pub use piecewise::{ABS, CEIL, EQUAL, FLOOR, LESS, LESS_EQUAL, MAX, MIN, MOD, ROUND, SIGN};
pub use whole_power::WHOLE_POW;

use super::{Constant, Id};
use crate::interval::Interval;
use crate::interval::precise::Real;

pub type Func = &'static Function;

/// The derivative by each argument, or `None` where it is zero.
type Partials = [Option<Id>; 2];

/// The operations in which a function's entry writes its derivatives.
pub trait Algebra {
    fn literal(&mut self, constant: Constant) -> Id;
    fn neg(&mut self, a: Id) -> Id;
    fn add(&mut self, a: Id, b: Id) -> Id;
    fn sub(&mut self, a: Id, b: Id) -> Id;
    fn mul(&mut self, a: Id, b: Id) -> Id;
    fn div(&mut self, a: Id, b: Id) -> Id;
    fn powi(&mut self, a: Id, n: i64) -> Id;
    fn call2(&mut self, function: Func, a: Id, b: Id) -> Id;
    /// The chain rule's product, in which zero beats an infinite or undefined factor.
    fn chain(&mut self, a: Id, b: Id) -> Id;

    fn call(&mut self, function: Func, a: Id) -> Id {
        self.call2(function, a, a)
    }

    fn number(&mut self, value: f64) -> Id {
        self.literal(Constant::exact(value))
    }

    fn scale(&mut self, factor: Constant, a: Id) -> Id {
        let factor = self.literal(factor);
        self.mul(factor, a)
    }

    fn shift(&mut self, a: Id, number: f64) -> Id {
        let number = self.number(number);
        self.add(a, number)
    }

    fn one_minus(&mut self, a: Id) -> Id {
        let one = self.number(1.0);
        self.sub(one, a)
    }
}

pub struct Function {
    pub name: &'static str,
    /// One or two. A function of one argument ignores the second argument of each field below.
    pub arity: usize,
    pub traits: &'static [Trait],
    /// NaN where the function is undefined.
    value: fn(f64, f64) -> f64,
    /// Encloses the values over non-empty intervals.
    range: fn(Interval, Interval) -> Interval,
    /// The value to many digits, or `None` where `range` must do.
    precise: fn(&Real, &Real) -> Option<Real>,
    /// Builds the derivatives, given the two arguments and the result.
    pub partials: fn(&mut dyn Algebra, Id, Id, Id) -> Partials,
    /// Narrows the first argument, given an enclosure of the result and one of each argument.
    pub preimage: fn(Interval, Interval, Interval) -> Interval,
    pub lowering: Lowering,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trait {
    /// Undefined for some real arguments.
    Partial,
    NeverNegative,
    /// Has one argument, and never falls.
    Increasing,
    /// Has one argument, and is convex on a domain that is an interval.
    Convex,
    Concave,
    Symmetric,
    /// Has kinks or jumps, and is a whole number where its arguments are.
    Piecewise,
    /// Has jumps.
    Discontinuous,
    /// Is always a whole number.
    Whole,
    /// Is 1 or 0, as a relation between its arguments holds or fails.
    Comparison,
    /// Is the lesser or the greater of its arguments.
    Extreme,
    /// Repeats after 2 pi. Its least period may be pi.
    Periodic,
    /// Is `sin`, perhaps shifted.
    Sinusoid,
    /// Is the logarithm to some base, and so a multiple of `ln`.
    Logarithm,
    /// Is counted in natural logarithms, as the terms of a log-likelihood are.
    InNats,
    /// Is never zero, and its logarithm has a form that stays in range where the function does not.
    Exponential,
    /// Takes a constant whole order as its first argument.
    HasOrder,
    /// Has an infinite derivative at some point where its value is finite.
    Steep,
    /// Overflows for moderate arguments.
    Explosive,
}

/// How compiled code computes a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lowering {
    Instruction(Instruction),
    Vector(Routine),
    /// A call of `value` for each lane.
    Scalar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    Sqrt,
    Abs,
    Floor,
    Ceil,
    Min,
    Max,
    Less,
    LessEqual,
    Equal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    Exp,
    Expm1,
    Ln,
    Log1p,
    Log2,
    Log10,
    XLnX,
    Pow,
    Logistic,
    LogAddExp,
    Hypot,
    Sin,
    Cos,
    Tan,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asin,
    Acos,
    Asinh,
    Acosh,
    Atanh,
    LnCosh,
    Round,
    Sign,
    Erf,
    Erfc,
    Erfcx,
    LnErfc,
    LnGamma,
    Digamma,
    /// The real part (0) or the imaginary part (1) of a derivative.
    Faddeeva {
        order: u8,
        part: u8,
    },
}

impl Function {
    /// Defaults for a table entry.
    const UNARY: Self = Self {
        name: "",
        arity: 1,
        traits: &[],
        value: |_, _| f64::NAN,
        range: |_, _| Interval::EMPTY,
        precise: |_, _| None,
        partials: |_, _, _, _| [None, None],
        preimage: |_, a, _| a,
        lowering: Lowering::Scalar,
    };

    pub fn has(&self, property: Trait) -> bool {
        self.traits.contains(&property)
    }

    #[inline]
    pub fn at(&self, a: f64, b: f64) -> f64 {
        if a.is_nan() || b.is_nan() { f64::NAN } else { (self.value)(a, b) }
    }

    #[inline]
    pub fn over(&self, a: Interval, b: Interval) -> Interval {
        if a.is_empty() || b.is_empty() {
            Interval::EMPTY
        } else {
            // `max` and `min` turn an end that is NaN into no bound.
            let Interval { lo, hi, decoration } = (self.range)(a, b);
            let range = Interval { lo: lo.max(f64::NEG_INFINITY), hi: hi.min(f64::INFINITY), decoration };
            range.at_most(a.decoration.min(b.decoration))
        }
    }

    pub fn precisely(&self, a: &Real, b: &Real) -> Real {
        (self.precise)(a, b).unwrap_or_else(|| Real::within(self.over(a.interval(), b.interval()), a.bits))
    }

    /// The range of a function of one argument.
    pub fn of(&self, a: Interval) -> Interval {
        self.over(a, a)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Function {}

impl std::hash::Hash for Function {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// The functions whose names are reserved.
pub fn named() -> impl Iterator<Item = Func> {
    [exponential::NAMED, circular::NAMED, error::NAMED, gamma::NAMED, piecewise::NAMED].into_iter().flatten().copied()
}

/// The named functions, then those that a formula calls by a free word or that rewrites and derivatives introduce.
pub fn all() -> impl Iterator<Item = Func> {
    static ELEMENTARY: &[Func] = &[&LOGISTIC, &LOG_ADD_EXP, &LESS, &LESS_EQUAL, &EQUAL, &X_LN_X, &LN_COSH];
    static SPECIAL: &[Func] = &[&BESSEL_J, &BESSEL_I, &LAMBERT_W, &WHOLE_POW];
    let unnamed = [ELEMENTARY, SPECIAL, error::UNNAMED, gamma::UNNAMED, faddeeva::DERIVATIVES];
    named().chain(unnamed.into_iter().flatten().copied())
}

fn only(partial: Id) -> Partials {
    [Some(partial), None]
}
