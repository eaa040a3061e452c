//! Reads a product as its factors, and says how far their logarithms reach.

use crate::interval::Interval;
use crate::ir::func::{COSH, ERFC, EXP, GAMMA, LGAMMA, LN, LN_COSH, LN_ERFC, POW, Trait};
use crate::ir::{Constant, Id, Node, Scalar, Tape};
use std::collections::BTreeMap;

/// Where no bound says otherwise, a variable or a factor is taken to stay between the reciprocal of this and this.
pub(super) const REACH: f64 = 1e6;
/// An exponential counts as a polynomial of this degree, and a power this high is as dangerous as one.
pub(super) const STEEP: u32 = 12;
/// The logarithm of the largest double, roughly.
const RANGE: f64 = 700.0;
/// Factors offset each other if they cancel by more than this, in logarithms.
const OFFSETTING: f64 = 20.0;
/// Past this, an exponent is left as it was typed.
const LARGEST_EXPONENT: u64 = 1 << 40;

/// `base^exponent`.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub base: Id,
    pub exponent: i64,
    /// Whether it is a divisor anywhere, so that the product is undefined where it is zero.
    pub divides: bool,
}

pub(super) struct Product {
    pub is_negated: bool,
    pub factors: Vec<Factor>,
}

pub(super) fn is_product(node: Node) -> bool {
    matches!(node, Node::Neg(_) | Node::Mul(..) | Node::Div(..)) || matches!(node, Node::Powi(_, n) if n != 0)
}

/// How fast each node can grow or shrink, as the degree of a polynomial. One cheap pass spares most formulas the rest.
pub(super) fn steepness(tape: &Tape) -> Vec<u32> {
    tape.scan(|_, node, all: &[u32]| {
        let of = |id: Id| all[id.index()];
        let highest =
            if node.is_leaf() { 0 } else { node.operands().padded().into_iter().fold(0, |most, id| most.max(of(id))) };
        match node {
            Node::Input(_) => 1,
            Node::Const(c) => match &tape.constants[c as usize] {
                constant if constant.is(0.0) || (1.0 / REACH..REACH).contains(&constant.value.abs()) => 0,
                constant => (constant.value.abs().ln().abs().min(RANGE) / REACH.ln()) as u32,
            },
            Node::Mul(a, b) | Node::Div(a, b) => of(a).saturating_add(of(b)),
            Node::Powi(_, n) => (f64::from(highest) * n.unsigned_abs() as f64) as u32,
            Node::Call(f, a, b)
                if f == &POW
                    && let Some(exponent) = tape.constant(b) =>
            {
                (f64::from(of(a)) * exponent.value.abs()).ceil() as u32
            }
            Node::Call(f, ..) if f.has(Trait::Explosive) || f == &ERFC => highest.max(STEEP),
            _ => highest,
        }
    })
}

/// The logarithm of a constant's size, and whether it is negative. Its definition tells, however large or small it is.
pub(super) fn logarithm_of(constant: Constant) -> Option<(Constant, bool)> {
    let order = constant.compare(&Constant::exact(0.0)).filter(|order| order.is_ne())?;
    let size = if order.is_lt() { -constant } else { constant };
    let logarithm = Constant::call(&LN, size, size).without_doubt();
    (logarithm.is_defined() && logarithm.range.is_bounded()).then_some((logarithm, order.is_lt()))
}

/// The logarithms of the sizes in a range, with an open end taken to lie at the [`REACH`].
fn logarithms_within_reach(range: Interval) -> Interval {
    let least = range.distance_from_zero();
    let most = range.magnitude();
    let least = if least == 0.0 { most.min(1.0 / REACH) } else { least };
    LN.of(Interval::new(least, if most.is_finite() { most } else { least.max(REACH) }))
}

impl Factor {
    /// Whether it has a logarithm that is known in a better form than `ln` of it, and is never zero.
    pub fn is_exponential(&self, tape: &Tape) -> bool {
        matches!(tape[self.base], Node::Call(f, ..) if f.has(Trait::Exponential))
    }

    /// Whether the base is an exponential or a general power.
    pub fn is_transcendental(&self, tape: &Tape) -> bool {
        self.is_exponential(tape) || matches!(tape[self.base], Node::Call(f, ..) if f == &POW)
    }

    /// Whether it is a low power that can be zero. Such a factor is harmless as it stands, and has no logarithm there.
    pub fn is_mild(&self, tape: &Tape, ranges: &[Interval]) -> bool {
        let is_special = self.is_transcendental(tape) || tape.constant(self.base).is_some();
        let range = ranges[self.base.index()];
        let is_one_sided = range.lo >= 0.0 || range.hi <= 0.0;
        !is_special
            && self.exponent.unsigned_abs() < STEEP.into()
            && range.contains(0.0)
            && !(self.divides && is_one_sided)
    }

    /// How far below and above 1 it can take a product, in logarithms, given each node's range.
    fn swing(&self, tape: &Tape, ranges: &[Interval]) -> Interval {
        let of = |id: Id| ranges[id.index()];
        let of_base = match tape[self.base] {
            Node::Const(c) => logarithm_of(tape.constants[c as usize]).map_or(Interval::ZERO, |(ln, _)| ln.range),
            Node::Call(f, a, _) if f == &EXP => of(a),
            Node::Call(f, a, _) if f == &GAMMA => LGAMMA.of(of(a).meet(Interval::new(1.0 / REACH, f64::INFINITY))),
            Node::Call(f, a, _) if f == &COSH => LN_COSH.of(of(a)),
            Node::Call(f, a, _) if f == &ERFC => LN_ERFC.of(of(a)),
            Node::Call(f, a, b) if f == &POW => of(b) * logarithms_within_reach(of(a)),
            _ => logarithms_within_reach(of(self.base)),
        };
        (of_base * Interval::point(self.exponent as f64)).hull(Interval::ZERO)
    }
}

impl Product {
    /// Each node that is opened takes one unit of `work`. `None` if that runs out.
    pub fn of(tape: &Tape, root: Id, work: &mut usize) -> Option<Self> {
        let mut product = Self { is_negated: false, factors: Vec::new() };
        // Taking the latest node first visits a shared node once, with its exponents added up.
        let mut pending = BTreeMap::from([(root, (1i64, false))]);
        while let Some((id, (exponent, divides))) = pending.pop_last() {
            *work = work.checked_sub(1)?;
            let mut open = |id: Id, power: i64| {
                let (sum, is_divisor) = pending.entry(id).or_insert((0, false));
                *sum = sum.checked_add(exponent.checked_mul(power)?)?;
                *is_divisor |= divides || power < 0;
                (sum.unsigned_abs() <= LARGEST_EXPONENT).then_some(())
            };
            match tape[id] {
                Node::Neg(a) => {
                    product.is_negated ^= exponent % 2 != 0;
                    open(a, 1)?;
                }
                Node::Mul(a, b) => open(a, 1).and(open(b, 1))?,
                Node::Div(a, b) => open(a, 1).and(open(b, -1))?,
                Node::Powi(a, n) if n != 0 => open(a, n)?,
                _ => product.factors.push(Factor { base: id, exponent, divides }),
            }
        }
        product.factors.reverse();
        Some(product)
    }

    /// Whether it can be too large or too small for a double. `near` has each node's range within the [`REACH`].
    pub fn may_leave_range(&self, tape: &Tape, near: &[Interval]) -> bool {
        self.factors.iter().map(|factor| factor.swing(tape, near)).sum::<Interval>().magnitude() > RANGE
    }

    /// Whether some of its factors can leave the range of doubles, and others bring it back.
    pub fn has_offsetting_factors(&self, tape: &Tape, ranges: &[Interval], near: &[Interval]) -> bool {
        let steep = self.factors.iter().filter(|factor| !factor.is_mild(tape, ranges));
        let mut earlier = Interval::ZERO;
        let mut is_offset = false;
        for swing in steep.map(|factor| factor.swing(tape, near)) {
            // Many small factors add up, so each is held against all those before it.
            is_offset |= (swing.hi > 0.0 && earlier.lo < 0.0) || (swing.lo < 0.0 && earlier.hi > 0.0);
            earlier = earlier + swing;
        }
        is_offset && earlier.magnitude() > RANGE && earlier.hi.min(-earlier.lo) > OFFSETTING
    }
}
