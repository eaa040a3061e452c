//! The true values of constants and of tapes, in exact or many-digit arithmetic where doubles leave them in doubt.

use super::constant::Definition;
use super::func::{self, FLOOR};
use super::recipe::{Recipe, Step};
use super::{Constant, Node, Scalar, Tape};
use crate::interval::precise::{PRECISIONS, Real, is_settled};
use crate::interval::{Decoration, Interval};
use dashu_ratio::RBig;
use std::cmp::Ordering;

/// Roughly the microseconds that an arithmetic operation and a function take at each of the precisions.
const COSTS: [(usize, usize); 3] = [(2, 40), (4, 150), (20, 1500)];
/// A precision is not tried if it would cost more than this, a quarter of a second. At the lowest that allows 125,000
/// operations or 6,000 functions, and at the highest 12,500 or 160.
const MOST_WORK: usize = 250_000;
/// A tape of so many operations gathers more rounding than settles a value. It gets no more digits if its enclosure is
/// within this share, which is a tenth of what the manual promises.
const LONG: usize = 3000;
const ACCURATE: f64 = 1e-10;

fn follow(recipe: &Recipe, bits: usize) -> Option<Real> {
    let mut stack: Vec<Real> = Vec::new();
    for step in recipe.steps() {
        let result = match step {
            Step::Whole(n) => Real::of_fraction(n.into(), bits),
            Step::Double(x) => Real::within(Interval::point(x), bits),
            Step::Pi => Real::pi(bits),
            Step::Neg => -stack.pop()?,
            Step::Add => stack.pop()? + stack.pop()?,
            Step::Mul => stack.pop()? * stack.pop()?,
            Step::Div => {
                let divisor = stack.pop()?;
                stack.pop()? / divisor
            }
            Step::Power => {
                let exponent = stack.pop()?.whole()?.try_into().ok()?;
                stack.pop()?.powi(exponent)
            }
            Step::Call(number) => {
                let function = func::all().nth(number.into())?;
                let last = stack.pop()?;
                let first = if function.arity == 2 { stack.pop()? } else { last.clone() };
                function.precisely(&first, &last)
            }
        };
        stack.push(result);
    }
    stack.pop()
}

/// The result of an operation, given its operands' values.
fn apply<'a>(node: Node, value: impl Fn(super::Id) -> &'a Real) -> Real {
    let is_zero = |id| value(id).sign() == Some(Ordering::Equal);
    match node {
        Node::Input(_) | Node::Const(_) => unreachable!("a leaf is not an operation"),
        Node::Neg(a) => -value(a),
        Node::Add(a, b) | Node::Sum(a, b) => value(a) + value(b),
        Node::Sub(a, b) => value(a) - value(b),
        Node::Chain(a, b) if is_zero(a) || is_zero(b) => value(a).number(0),
        Node::Chain(a, b) if value(a).interval().is_empty() || value(b).interval().is_empty() => {
            Real::within(value(a).interval().chain(value(b).interval()).at_most(Decoration::Partial), value(a).bits)
        }
        Node::Mul(a, b) | Node::Chain(a, b) => value(a) * value(b),
        Node::Div(a, b) => value(a) / value(b),
        Node::Powi(a, n) => value(a).powi(n),
        Node::Select(condition, then, otherwise) => match value(condition).sign() {
            Some(Ordering::Equal) => value(otherwise).clone(),
            Some(_) => value(then).clone(),
            None => Real::within(node.apply(|id| value(id).interval()), value(condition).bits),
        },
        Node::Call(f, a, b) => f.precisely(value(a), value(b)),
        // A loop is too long for many digits.
        Node::Total(_, a) | Node::Arguments(a, _) => {
            Real::within(Interval::ALL.at_most(Decoration::Partial), value(a).bits)
        }
    }
}

/// What two enclosures of one number say together.
fn both(a: Interval, b: Interval) -> Interval {
    Interval { decoration: a.decoration.max(b.decoration), ..a }.meet(b)
}

impl Constant {
    pub fn real(&self, bits: usize) -> Real {
        let known = match self.definition() {
            Definition::Fraction(top, bottom) => Some(Real::of_fraction(RBig::from(*top) / RBig::from(*bottom), bits)),
            Definition::Recipe(recipe) => follow(recipe, bits),
            Definition::Double | Definition::Unrecorded(_) => None,
        };
        known.unwrap_or_else(|| Real::within(self.range, bits))
    }

    /// Its exact value, if it is known to be rational.
    pub fn rational(&self) -> Option<RBig> {
        self.real(PRECISIONS[0]).fraction().cloned()
    }

    /// This number, narrowed with the help of `real`, which computes it to a given precision.
    fn refined(mut self, real: impl Fn(usize) -> Real) -> Self {
        for bits in PRECISIONS {
            let real = real(bits);
            self.range = both(self.range, real.interval());
            if self.range.is_empty() {
                return Self::UNDEFINED;
            }
            if is_settled(real.interval()) {
                self.value = real.nearest().unwrap_or(self.value);
                self = real.fraction().and_then(|x| self.known_to_be(x)).unwrap_or(self);
                break;
            }
        }
        if self.range.decoration > Decoration::Partial {
            self.value = self.value.max(self.range.lo).min(self.range.hi);
        }
        self
    }

    /// This number, as a fraction if it is found to be one, and otherwise with its nearest double if that is found.
    pub fn settled(self) -> Self {
        if let Definition::Recipe(_) = self.definition() { self.refined(|bits| self.real(bits)) } else { self }
    }

    /// [`Self::settled`], but only if doubles have left it in doubt.
    pub(super) fn without_doubt(self) -> Self {
        if self.is_in_doubt() { self.settled() } else { self }
    }

    /// Whether doubles have left it wide, or have left open whether it is a whole number.
    pub(super) fn is_in_doubt(&self) -> bool {
        let range = self.range;
        let may_be_whole = range.lo.ceil() <= range.hi && (f64::MIN_POSITIVE..1e15).contains(&range.magnitude());
        !matches!(self.definition(), Definition::Fraction(..) | Definition::Double)
            && (!is_settled(range) || may_be_whole)
    }

    /// Improves this, the result of `node` in doubles, from the definitions of the operands.
    pub(super) fn recomputed(self, node: Node, tape: &Tape) -> Self {
        self.refined(|bits| {
            let operands: Vec<_> =
                node.operands().into_iter().filter_map(|id| Some((id, tape.constant(id)?.real(bits)))).collect();
            apply(node, |id| {
                &operands.iter().find(|(operand, _)| *operand == id).expect("every operand is a constant").1
            })
        })
    }

    /// How it compares with another, or `None` if that cannot be decided.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        if !self.is_defined() || !other.is_defined() {
            None
        } else if self.range.hi < other.range.lo {
            Some(Ordering::Less)
        } else if self.range.lo > other.range.hi {
            Some(Ordering::Greater)
        } else if self.key() == other.key() {
            Some(Ordering::Equal)
        } else {
            PRECISIONS.iter().find_map(|&bits| self.real(bits).compare(&other.real(bits)))
        }
    }

    /// The greatest whole number that is not above it, or `None` if that cannot be decided.
    pub fn floor(self) -> Option<Self> {
        let floor = Self::call(&FLOOR, self, self);
        if floor.is(floor.value) {
            return Some(floor);
        }
        let real = PRECISIONS.iter().find_map(|&bits| self.real(bits).floor())?;
        Some(floor.refined(|_| real.clone()))
    }

    /// Whether it is a whole number, of any size, or `None` if that cannot be decided.
    pub fn is_whole(self) -> Option<bool> {
        if self.is_defined() && self.range.lo.ceil() > self.range.hi {
            return Some(false);
        }
        Some(self.floor()?.compare(&self)?.is_eq())
    }
}

impl Tape {
    /// The values of the nodes up to `last`.
    fn reals_until(&self, last: usize, input: impl Fn(usize) -> Real, bits: usize) -> Vec<Real> {
        let mut values: Vec<Real> = Vec::new();
        for &node in &self.nodes[..=last] {
            values.push(match node {
                Node::Input(i) => input(i as usize),
                Node::Const(c) => self.constants[c as usize].real(bits),
                _ => apply(node, |id| &values[id.index()]),
            });
        }
        values
    }

    fn real(&self, inputs: &[Constant], bits: usize) -> Real {
        let output = self.outputs[0].index();
        self.reals_until(output, |i| inputs[i].real(bits), bits).swap_remove(output)
    }

    /// All the outputs in many digits. A tape with loops has only the enclosures of doubles.
    pub fn reals(&self, inputs: &[Real], bits: usize) -> Vec<Real> {
        if !self.loops.is_empty() {
            let ranges = self.values(&inputs.iter().map(Real::interval).collect::<Vec<_>>());
            return ranges.into_iter().map(|range| Real::within(range, bits)).collect();
        }
        self.at_outputs(&self.reals_until(self.nodes.len() - 1, |i| inputs[i].clone(), bits))
    }

    /// Roughly the microseconds that an evaluation takes at each precision.
    pub fn precise_costs(&self) -> [usize; 3] {
        let is_costly = |node: &&Node| matches!(node, Node::Call(f, ..) if !f.has(func::Trait::Piecewise));
        let calls =
            self.constants.iter().map(Constant::calls).sum::<usize>() + self.nodes.iter().filter(is_costly).count();
        COSTS.map(|(operation, function)| self.size() * operation + calls * function)
    }

    /// Whether [`Self::true_value`] may try the highest precision.
    pub fn affords_all_digits(&self) -> bool {
        self.loops.is_empty() && self.precise_costs().iter().all(|&cost| cost <= MOST_WORK)
    }

    /// Encloses the first output, to twelve digits unless that takes too much work. It is empty if the output is
    /// surely undefined, and partial if it may be.
    pub fn true_value(&self, inputs: &[Constant]) -> Interval {
        self.with_more_digits(self.value(&inputs.iter().map(|input| input.range).collect::<Vec<_>>()), || {
            inputs.to_vec()
        })
    }

    /// Narrows the first output's `range` in doubles to its [`Self::true_value`] at some `inputs`.
    pub fn with_more_digits(&self, mut range: Interval, inputs: impl FnOnce() -> Vec<Constant>) -> Interval {
        let is_accurate =
            range.decoration > Decoration::Partial && range.width() <= ACCURATE * range.distance_from_zero();
        if is_settled(range) || (is_accurate && self.size() > LONG) || !self.loops.is_empty() {
            return range;
        }
        let inputs = &inputs();
        for (bits, cost) in PRECISIONS.into_iter().zip(self.precise_costs()) {
            if is_settled(range) || cost > MOST_WORK {
                break;
            }
            range = both(range, self.real(inputs, bits).interval());
        }
        range
    }
}
