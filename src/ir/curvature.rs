//! Proves a loop's sum convex or concave by the rules of disciplined convex programming (Grant, Boyd and Ye 2006).
//!
//! A function counts as convex only if its domain is convex too.

use super::func::{Func, HYPOT, LOG_ADD_EXP, POW, SQRT, Trait};
use super::structure::{WeightedSum, degrees};
use super::{Id, Loop, Node, Tape};
use crate::interval::Interval;

/// What is known of a node as a function of the arguments, in any one row. One that is both is affine.
#[derive(Clone, Copy, PartialEq)]
pub struct Curvature {
    pub is_convex: bool,
    pub is_concave: bool,
    is_constant: bool,
}

impl Curvature {
    const CONSTANT: Self = Self { is_convex: true, is_concave: true, is_constant: true };
    const AFFINE: Self = Self::new(true, true);
    const UNKNOWN: Self = Self::new(false, false);

    const fn new(is_convex: bool, is_concave: bool) -> Self {
        Self { is_convex, is_concave, is_constant: false }
    }

    fn is_affine(self) -> bool {
        self.is_convex && self.is_concave
    }

    fn plus(self, other: Self) -> Self {
        Self::new(self.is_convex && other.is_convex, self.is_concave && other.is_concave)
    }

    /// The curvature after multiplying by a constant in this range. A factor of zero leaves the domain as it is.
    pub fn times(self, factor: Interval) -> Self {
        if self.is_affine() || factor.lo >= 0.0 {
            Self::new(self.is_convex, self.is_concave)
        } else if factor.hi <= 0.0 {
            Self::new(self.is_concave, self.is_convex)
        } else {
            Self::UNKNOWN
        }
    }

    /// The curvature of a function of one argument. A concave one that rises has a domain with no upper end.
    fn through(self, function: Func) -> Self {
        let rises = function.has(Trait::Increasing);
        let is_convex = self.is_affine() || (self.is_convex && rises && !function.has(Trait::Partial));
        let is_concave = self.is_affine() || (self.is_concave && rises);
        Self::new(is_convex && function.has(Trait::Convex), is_concave && function.has(Trait::Concave))
    }

    /// The curvature of a whole power of a base in this range.
    fn power(self, base: Interval, exponent: i64) -> Self {
        let is_convex = match exponent {
            2.. => (self.is_affine() && exponent % 2 == 0) || (self.is_convex && base.lo >= 0.0),
            ..0 => self.is_concave && base.lo >= 0.0,
            _ => false,
        };
        Self::new(is_convex, false)
    }
}

/// Whether a node is a sum of squares of affine nodes, whose root is the length of a vector of those.
fn is_squared_length(term: &Tape, root: Id, curvatures: &[Curvature], ranges: &[Interval]) -> bool {
    let WeightedSum { offset, terms } = WeightedSum::of(term, root, |_, _| false);
    let is_square = |id: Id| match term[id] {
        _ if curvatures[id.index()].is_constant => ranges[id.index()].lo >= 0.0,
        Node::Powi(base, 2) => curvatures[base.index()].is_affine(),
        _ => false,
    };
    offset.range.lo >= 0.0 && terms.iter().all(|&(weight, id)| weight.range.lo >= 0.0 && is_square(id))
}

/// The curvature of a loop's sum, over a box of its arguments.
pub fn of_total(repeated: &Loop, arguments: &[Interval]) -> Curvature {
    let term = &repeated.term;
    let ranges = repeated.hulls(arguments);
    let range = |id: Id| ranges[id.index()];
    let curvatures = term.scan(|_, node, before: &[Curvature]| {
        let of = |id: Id| before[id.index()];
        match node {
            Node::Input(i) if (i as usize) < arguments.len() => Curvature::AFFINE,
            _ if node.operands().iter().all(|&id| of(id).is_constant) => Curvature::CONSTANT,
            Node::Neg(a) => of(a).times(-Interval::ONE),
            Node::Add(a, b) | Node::Sum(a, b) => of(a).plus(of(b)),
            Node::Sub(a, b) => of(a).plus(of(b).times(-Interval::ONE)),
            Node::Mul(a, b) | Node::Div(a, b) if of(b).is_constant => of(a).times(range(b)),
            Node::Mul(a, b) if of(a).is_constant => of(b).times(range(a)),
            Node::Div(a, b) if of(a).is_constant => of(b).power(range(b), -1).times(range(a)),
            Node::Powi(a, exponent) => of(a).power(range(a), exponent),
            Node::Call(f, a, _) if f == &SQRT && is_squared_length(term, a, before, &ranges) => {
                Curvature::new(true, false)
            }
            Node::Call(f, a, _) if f.arity == 1 => of(a).through(f),
            Node::Call(f, a, b) if f == &LOG_ADD_EXP => Curvature::new(of(a).is_convex && of(b).is_convex, false),
            Node::Call(f, a, b) if f == &HYPOT => Curvature::new(of(a).is_affine() && of(b).is_affine(), false),
            Node::Call(f, a, b) if f == &POW && of(b).is_constant && of(a).is_affine() && range(a).lo >= 0.0 => {
                Curvature::new(range(b).lo > 1.0, range(b).lo > 0.0 && range(b).hi < 1.0)
            }
            _ => Curvature::UNKNOWN,
        }
    });
    curvatures[term.outputs[0].index()]
}

pub fn is_quadratic(repeated: &Loop) -> bool {
    degrees(&repeated.term, repeated.arguments())[repeated.term.outputs[0].index()] <= 2
}

/// Whether each of a tape's loops is quadratic, convex or concave in its arguments, over a box of the tape's inputs.
pub fn are_loops_simple(tape: &Tape, sides: &[Interval]) -> bool {
    !tape.has_operators()
        && tape.nodes.iter().all(|&node| {
            let Node::Total(k, list) = node else { return true };
            let curvature = of_total(&tape.loops[k as usize], &tape.extract(&tape.arguments(list)).values(sides));
            curvature.is_convex || curvature.is_concave || is_quadratic(&tape.loops[k as usize])
        })
}
