//! Functions of several columns that are convex or concave, though the parts that they are made of do not show it.

use super::curve::{Curve, NUDGES, middle};
use super::form::{Form, Side};
use crate::interval::Interval;
use crate::ir::func::{LN, SQRT};
use num_rational::Rational64;

#[derive(Clone)]
enum Kind {
    /// At least `sqrt(floor + sum weight x^2)`.
    Norm { floor: f64, weights: Vec<f64> },
    /// A product of powers.
    Monomial(Vec<Curve>),
    /// `x ln(x/y)`.
    RelativeEntropy,
    /// `w curve(offset + sum weight x/w)`, for a positive `w`, which is the first argument.
    Perspective { curve: Curve, offset: Interval, weights: Vec<Interval> },
}

#[derive(Clone)]
pub struct Shape {
    kind: Kind,
    pub arguments: Vec<usize>,
    /// The side on which its tangent planes lie.
    pub side: Side,
}

impl Shape {
    /// The norm `sqrt(floor + sum weight x^2)`, in which neither the floor nor a weight is negative.
    pub fn norm(floor: f64, squares: Vec<(usize, f64)>) -> Self {
        let (arguments, weights) = squares.into_iter().unzip();
        Self { kind: Kind::Norm { floor, weights }, arguments, side: Side::Below }
    }

    pub fn relative_entropy(x: usize, y: usize) -> Self {
        Self { kind: Kind::RelativeEntropy, arguments: vec![x, y], side: Side::Below }
    }

    /// `w curve(form/w + offset)`, which bends as the curve does, if that is the same way all over its domain.
    pub fn perspective(w: usize, curve: &Curve, Form { entries, offset }: Form) -> Option<Self> {
        let side = curve.tangent_side(Interval::ALL)?;
        let (others, weights): (Vec<usize>, _) = entries.into_iter().unzip();
        Some(Self {
            kind: Kind::Perspective { curve: curve.clone(), offset, weights },
            arguments: [vec![w], others].concat(),
            side,
        })
    }

    /// The parts of a perspective are quotients by a number that may be tiny, and their own planes only do harm.
    pub fn is_perspective(&self) -> bool {
        matches!(self.kind, Kind::Perspective { .. })
    }

    /// A product of powers, if it is convex or concave by the conditions of Maranas and Floudas (1995). A rising even
    /// power may have a base of either sign.
    pub fn monomial(factors: &[(usize, Rational64)], range: impl Fn(usize) -> Interval) -> Option<Self> {
        let rising = factors.iter().filter(|factor| factor.1 > Rational64::ZERO).count();
        let degree =
            factors.iter().try_fold(Rational64::ZERO, |sum, f| num_traits::CheckedAdd::checked_add(&sum, &f.1))?;
        let side = match rising {
            0 => Side::Below,
            1 if degree >= Rational64::ONE => Side::Below,
            _ if rising == factors.len() && degree <= Rational64::ONE => Side::Above,
            _ => return None,
        };
        let has_its_sign = |&(j, power): &(usize, Rational64)| {
            range(j).lo >= 0.0 || (power > Rational64::ZERO && (power / 2).is_integer())
        };
        let (arguments, powers) = factors.iter().map(|&(j, power)| (j, Curve::power(power))).unzip();
        factors.iter().all(has_its_sign).then_some(Self { kind: Kind::Monomial(powers), arguments, side })
    }

    fn value_and_gradient(&self, x: &[Interval]) -> (Interval, Vec<Interval>) {
        match &self.kind {
            Kind::Norm { floor, weights } => {
                let weighted = || weights.iter().zip(x).map(|(&weight, &x)| (Interval::point(weight) * x, x));
                let norm = SQRT.of(Interval::point(*floor) + weighted().map(|(wx, x)| wx * x).sum());
                (norm, weighted().map(|(wx, _)| wx / norm).collect())
            }
            Kind::Monomial(powers) => {
                let product = |derived: Option<usize>| {
                    let factor =
                        |k: usize| if derived == Some(k) { powers[k].slope(x[k]) } else { powers[k].over(x[k]) };
                    (0..x.len()).fold(Interval::ONE, |product, k| product * factor(k))
                };
                (product(None), (0..x.len()).map(|k| product(Some(k))).collect())
            }
            Kind::Perspective { curve, offset, weights } => {
                let quotient = weights.iter().zip(&x[1..]).map(|(&weight, &x)| weight * x).sum::<Interval>() / x[0];
                let value = curve.over(quotient + *offset);
                let slope = curve.slope(quotient + *offset);
                let slopes = weights.iter().map(|&weight| weight * slope);
                (x[0] * value, [value - quotient * slope].into_iter().chain(slopes).collect())
            }
            Kind::RelativeEntropy => {
                let logarithm = LN.of(x[0]) - LN.of(x[1]);
                (x[0] * logarithm, vec![logarithm + Interval::ONE, -(x[0] / x[1])])
            }
        }
    }

    /// The tangent plane at `near`, or a little inside the box if there is none there.
    pub fn tangent(&self, sides: &[Interval], near: &[f64]) -> Option<Form> {
        NUDGES.iter().find_map(|share| {
            let inside =
                |&j: &usize| (near[j] + share * (middle(sides[j]) - near[j])).max(sides[j].lo).min(sides[j].hi);
            let at: Vec<Interval> = self.arguments.iter().map(inside).map(Interval::point).collect();
            let (value, gradient) = self.value_and_gradient(&at);
            let offset = value - gradient.iter().zip(&at).map(|(&slope, &x)| slope * x).sum();
            let form = Form { entries: self.arguments.iter().copied().zip(gradient).collect(), offset };
            (value.is_number() && form.is_bounded()).then_some(form)
        })
    }
}
