//! The real numbers that a point's doubles stand for, and the formula's true value there.

use crate::interval::Interval;
use crate::ir::{Constant, Tape};
use crate::model::Variable;

/// The real number that a coordinate stands for: a bound's own value if it is on one, and otherwise the decimal that it
/// prints as.
pub fn meaning(variable: &Variable, x: f64) -> Constant {
    bound_at(variable, x).copied().unwrap_or_else(|| Constant::typed(x))
}

/// The variable's bound that rounds to `x`, if there is one.
pub(super) fn bound_at(variable: &Variable, x: f64) -> Option<&Constant> {
    [&variable.lower.at, &variable.upper.at].into_iter().find(|bound| bound.value == x)
}

/// Holds `x`, and the true bound if it is on one, which need not be a double.
pub fn true_place(variable: &Variable, x: f64) -> Interval {
    let bounds = [variable.lower.at, variable.upper.at].into_iter().filter(|bound| bound.value == x);
    bounds.fold(Interval::point(x), |place, bound| place.hull(bound.range))
}

/// The doubles that are surely within a variable's true bounds.
pub fn inner_range(variable: &Variable) -> Interval {
    let end = |bound: f64, inner: f64| if bound.is_finite() { inner } else { bound };
    let lower = variable.lower.at;
    let upper = variable.upper.at;
    Interval::new(end(lower.value, lower.range.hi), end(upper.value, upper.range.lo))
}

/// A box that holds the real numbers that a point stands for.
pub fn enclose_meaning(variables: &[Variable], x: &[f64]) -> Vec<Interval> {
    let side = |(variable, &x): (&Variable, &f64)| {
        bound_at(variable, x).map_or_else(|| Constant::typed_range(x), |bound| bound.range)
    };
    variables.iter().zip(x).map(side).collect()
}

/// Encloses the first output at what `x` stands for. It is empty if that is surely undefined, and partial if it may be.
///
/// [`Tape::true_value`] does the same for any inputs, such as a fit's data.
pub fn true_value(tape: &Tape, variables: &[Variable], x: &[f64]) -> Interval {
    let point = || variables.iter().zip(x).map(|(variable, &x)| meaning(variable, x)).collect();
    tape.with_more_digits(tape.value(&enclose_meaning(variables, x)), point)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interval::Decoration;
    use crate::testing::model;

    fn value(text: &str, x: &[f64]) -> Interval {
        let model = model(text);
        true_value(&model.formula, &model.variables, x)
    }

    fn assert_near(range: Interval, truth: f64, text: &str) {
        let error = (range - Interval::point(truth)).magnitude();
        assert!(range.decoration > Decoration::Partial && error <= 2e-12 * truth.abs(), "{text}: {range:?}");
    }

    #[test]
    fn values_are_those_of_real_arithmetic() {
        let rump = "333.75 y^6 + x^2 (11 x^2 y^2 - y^6 - 121 y^4 - 2) + 5.5 y^8 + x/(2y)";
        let cases: [(&str, &[f64], f64); 14] = [
            ("(exp(x) - 1)/x", &[1e-16], 1.0),
            ("(1 - cos(x))/x^2", &[1e-150], 0.5),
            ("floor(100x)", &[0.29], 29.0),
            ("0.1x - floor(0.1x)", &[10.0], 0.0),
            ("mod(x, 0.1)", &[0.3], 0.0),
            ("if(3x == 0.3, 1, 2)", &[0.1], 1.0),
            ("sin(x + 1e22)", &[0.0], -0.8522008497671888),
            ("(x + 1e300) - 1e300", &[0.25], 0.25),
            ("(x + pi*1e20) - 1e20 pi", &[0.25], 0.25),
            ("sqrt(sin(x)); x in [0, pi]", &[std::f64::consts::PI], 0.0),
            ("floor(log10(x)) + ceil(x^(1/3))", &[1000.0], 13.0),
            ("exp(x)/exp(x - 1)", &[1000.0], std::f64::consts::E),
            ("x - 3.14159265358979323846 + pi", &[0.0], 2.6433832795028843e-21),
            (rump, &[77617.0, 33096.0], -54767.0 / 66192.0),
        ];
        for (text, x, truth) in cases {
            assert_near(value(text, x), truth, text);
        }
    }

    #[test]
    fn a_point_just_outside_the_domain_has_no_value() {
        assert!(value("ln(cos(x)); x in [0, pi/2]", &[std::f64::consts::FRAC_PI_2]).is_empty());
        assert!(value("1/(3x - 0.3)", &[0.1]).is_empty());
        assert!(value("sqrt(1 - (1 + x))", &[1e-30]).is_empty());
        assert_eq!(value("sqrt(sin(x)^2 + cos(x)^2 - 1)", &[1.0]).decoration, Decoration::Partial);
    }
}
