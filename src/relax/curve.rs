//! Functions of one column, and the lines that bound them.

use super::form::Side;
use crate::interval::{Decoration, Interval};
use crate::ir::func::{Func, LOG_ADD_EXP, LOGISTIC, MAX, POW, SQRT, Trait};
use crate::ir::{Graph, Tape, ad, hc4};
use crate::limits::LARGEST_WHOLE;
use num_rational::Rational64;
use std::sync::Arc;

/// The pieces on which a curve that bends both ways is bounded. The line then misses by about the square of one part in
/// so many.
const PIECES: usize = 12;
/// Where a tangent is vertical, it is taken these shares of the way to the middle instead.
pub const NUDGES: [f64; 3] = [0.0, 1e-5, 1.0];

#[derive(Clone)]
pub enum Curve {
    /// A whole power.
    Whole(i64),
    /// A real power of a base that is not negative.
    Power(Interval),
    /// `max(0, x)`.
    Ramp,
    /// `ln(1 + exp(x))`.
    Softplus,
    /// Any other function, with tapes of its first and second derivatives.
    Call(Func, Arc<[Tape; 2]>),
}

/// `slope * x + offset`.
#[derive(Clone, Copy)]
pub struct Line {
    pub slope: Interval,
    pub offset: Interval,
}

pub fn enclosure(fraction: Rational64) -> Interval {
    Interval::point(*fraction.numer() as f64) / Interval::point(*fraction.denom() as f64)
}

/// A point well inside a side, also if that is unbounded.
pub fn middle(side: Interval) -> f64 {
    match (side.lo.is_finite(), side.hi.is_finite()) {
        (true, false) => side.lo + side.lo.abs().max(1.0),
        (false, true) => side.hi - side.hi.abs().max(1.0),
        _ => side.mid(),
    }
}

impl Curve {
    /// The power with an exponent whose numerator and denominator are both doubles.
    pub fn power(exponent: Rational64) -> Self {
        if exponent.is_integer() { Self::Whole(exponent.to_integer()) } else { Self::Power(enclosure(exponent)) }
    }

    pub fn call(function: Func) -> Self {
        let mut graph = Graph::default();
        let x = graph.input(0);
        let value = graph.call(function, x);
        let gradient = ad::gradient(&graph.extract(&[value]), 1);
        Self::Call(function, Arc::new([gradient.extract(&gradient.outputs[1..]), ad::hessian(&gradient)]))
    }

    pub fn is(&self, function: Func) -> bool {
        matches!(self, Self::Call(called, _) if *called == function)
    }

    pub fn at(&self, x: f64) -> f64 {
        match *self {
            Self::Whole(n) => crate::ir::Scalar::whole_power(x, n),
            Self::Power(exponent) => POW.at(x, exponent.mid()),
            Self::Ramp => x.max(0.0),
            Self::Softplus => LOG_ADD_EXP.at(0.0, x),
            Self::Call(f, _) => f.at(x, x),
        }
    }

    pub fn over(&self, x: Interval) -> Interval {
        match *self {
            Self::Whole(n) => x.powi(n),
            Self::Power(exponent) if exponent == Interval::point(0.5) => SQRT.of(x),
            Self::Power(exponent) => POW.over(x, exponent),
            Self::Ramp => MAX.over(Interval::ZERO, x),
            Self::Softplus => LOG_ADD_EXP.over(Interval::ZERO, x),
            Self::Call(f, _) => f.of(x),
        }
    }

    /// Encloses the first derivative. At a kink of a convex curve, it holds a subgradient.
    pub fn slope(&self, x: Interval) -> Interval {
        match self {
            Self::Whole(n) => Interval::point(*n as f64) * x.powi(n - 1),
            Self::Power(exponent) => *exponent * POW.over(x, *exponent - Interval::ONE),
            Self::Ramp => Interval::new(f64::from(x.lo > 0.0), f64::from(x.hi > 0.0)),
            Self::Softplus => LOGISTIC.of(x),
            Self::Call(_, derivatives) => derivatives[0].value(&[x]),
        }
    }

    /// The second derivative, where the curve is smooth.
    pub fn bend(&self, x: Interval) -> Interval {
        match self {
            Self::Whole(n) => Interval::point(*n as f64) * Interval::point((n - 1) as f64) * x.powi(n - 2),
            Self::Power(e) => *e * (*e - Interval::ONE) * POW.over(x, *e - Interval::point(2.0)),
            Self::Ramp => Interval::ZERO,
            Self::Softplus => LOGISTIC.of(x) * LOGISTIC.of(-x),
            Self::Call(_, derivatives) => derivatives[1].value(&[x]),
        }
    }

    /// The part of `x` at which its value can be in `y`.
    pub fn preimage(&self, y: Interval, x: Interval) -> Interval {
        x.meet(match *self {
            Self::Whole(n) => hc4::root(y, x, n),
            Self::Power(exponent) => (POW.preimage)(y, x, exponent),
            Self::Ramp => (MAX.preimage)(y, x, Interval::ZERO),
            // It is within ln 2 of the ramp.
            Self::Softplus if y.lo > 1.0 => y - Interval::new(0.0, 1.0),
            Self::Softplus => Interval::new(f64::NEG_INFINITY, y.hi),
            Self::Call(f, _) => (f.preimage)(y, x, x),
        })
    }

    /// The side on which all its tangents lie, if it is convex or concave on the part of `x` in its domain.
    pub fn tangent_side(&self, x: Interval) -> Option<Side> {
        let (is_convex, is_concave) = match *self {
            Self::Whole(n) if n % 2 == 0 => (n > 0 || x.lo >= 0.0 || x.hi <= 0.0, false),
            Self::Whole(_) => (x.lo >= 0.0, x.hi <= 0.0),
            Self::Power(e) => (e.lo >= 1.0 || e.hi <= 0.0, e.lo >= 0.0 && e.hi <= 1.0),
            Self::Ramp | Self::Softplus => (true, false),
            Self::Call(f, _) if f.has(Trait::Convex) || f.has(Trait::Concave) => (f.has(Trait::Convex), true),
            Self::Call(..) => {
                let bend = self.bend(x);
                let is_known = !bend.is_empty() && self.over(x).decoration == Decoration::Smooth;
                (is_known && bend.lo >= 0.0, is_known && bend.hi <= 0.0)
            }
        };
        if is_convex { Some(Side::Below) } else { is_concave.then_some(Side::Above) }
    }

    /// A line that bounds it on `x`, or on its whole numbers, and is as near to it at `near` as may be.
    pub fn line(&self, side: Side, x: Interval, near: f64, is_whole: bool) -> Option<Line> {
        let near = near.max(x.lo).min(x.hi);
        match self.tangent_side(x) {
            Some(tangent_side) if tangent_side != side => self.secant(side, x),
            Some(_) if is_whole && let Some(chord) = self.chord(x, near) => Some(chord),
            Some(_) => {
                NUDGES.iter().find_map(|share| self.tangent((near + share * (middle(x) - near)).clamp(x.lo, x.hi)))
            }
            None => self.hull_line(side, x, near),
        }
    }

    fn tangent(&self, at: f64) -> Option<Line> {
        let at = Interval::point(at);
        let value = self.over(at);
        let slope = self.slope(at);
        (value.is_number() && slope.is_bounded()).then(|| Line { slope, offset: value - slope * at })
    }

    /// The line through the curve at the two whole numbers round `near`. It crosses the curve nowhere else.
    fn chord(&self, x: Interval, near: f64) -> Option<Line> {
        let left = near.floor().min(x.hi.floor() - 1.0);
        let [first, second] = [left, left + 1.0].map(|at| self.over(Interval::point(at)));
        let slope = second - first;
        (left >= x.lo && left.abs() < LARGEST_WHOLE && slope.is_number())
            .then(|| Line { slope, offset: first - slope * Interval::point(left) })
    }

    /// The line through the curve at the ends of `x`. An end may be open, as 0 is for `x ln(x)`, so each is taken with
    /// its neighbour.
    fn secant(&self, side: Side, x: Interval) -> Option<Line> {
        let ends = [x.lo, x.hi].map(|end| Interval::around(end).meet(x));
        let values = ends.map(|end| self.over(end));
        if !(x.is_bounded() && values.iter().all(|value| value.is_bounded())) {
            return None;
        }
        let slope = Interval::point(if x.is_point() { 0.0 } else { (values[1].mid() - values[0].mid()) / x.width() });
        let offsets = (values[0] - slope * ends[0]).hull(values[1] - slope * ends[1]);
        Some(Line { slope, offset: Interval::point(if side == Side::Below { offsets.lo } else { offsets.hi }) })
    }

    /// A line for a curve that bends both ways. Its slope is that of the convex hull of some samples, and its offset is
    /// then bounded piece by piece.
    fn hull_line(&self, side: Side, x: Interval, near: f64) -> Option<Line> {
        if !x.width().is_normal() {
            return None;
        }
        let knot =
            |k: usize| if k == PIECES { x.hi } else { (x.lo + x.width() * (k as f64 / PIECES as f64)).min(x.hi) };
        let samples: Vec<(f64, f64)> = (0..=PIECES).map(|k| (knot(k), side.sign() * self.at(knot(k)))).collect();
        let split = samples.partition_point(|sample| sample.0 < near).clamp(1, PIECES);
        let chords = samples[..split].iter().flat_map(|left| {
            samples[split..].iter().map(move |right| {
                let slope = (right.1 - left.1) / (right.0 - left.0);
                (left.1 + slope * (near - left.0), slope)
            })
        });
        let (_, slope) = chords.filter(|chord| chord.0.is_finite()).min_by(|a, b| a.0.total_cmp(&b.0))?;
        let slope = Interval::point(side.sign() * slope);

        let pieces = (0..PIECES).map(|k| Interval::new(knot(k), knot(k + 1)));
        let least = pieces.map(|piece| self.least_height(side, slope, piece)).fold(f64::INFINITY, f64::min);
        Some(Line { slope, offset: Interval::point(side.sign() * least) })
    }

    /// A lower bound on `curve(x) - slope x` over a piece, or on minus that if the line is to lie above. It is the
    /// better of the natural extension and Taylor's form.
    fn least_height(&self, side: Side, slope: Interval, piece: Interval) -> f64 {
        let value = self.over(piece);
        let natural = side.signed(value - slope * piece).lo;
        let centre = Interval::point(piece.mid());
        let step = piece - centre;
        let linear = self.over(centre) - slope * centre + (self.slope(centre) - slope) * step;
        let taylor = side.signed(linear + Interval::point(0.5) * self.bend(piece) * step.powi(2));
        if value.decoration == Decoration::Smooth && !taylor.is_empty() { natural.max(taylor.lo) } else { natural }
    }
}
