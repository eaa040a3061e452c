//! Reads a tape as polynomials in columns. Each step is an identity wherever the formula is defined.

use super::columns::Columns;
use super::polynomial::{Polynomial, UNIT, constant, is_small, scaled, sum};
use crate::budget::{NODE_WORK, checkpoint};
use crate::interval::Interval;
use crate::ir::func::{ABS, EXP, Func, HYPOT, LN, LOG_ADD_EXP, MAX, MIN, POW, SQRT, X_LN_X};
use crate::ir::{Id, Node, Tape};
use crate::relax::curve::{Curve, enclosure};
use crate::relax::form::{Form, Side, merged};
use crate::relax::lifted::Definition;
use num_rational::Rational64;
use rustc_hash::FxHashMap;

/// A polynomial with more terms is not copied, but becomes a column. Nor is a product expanded into more, unless one
/// factor is a single term.
const FEW_TERMS: usize = 16;
/// A monomial with more factors becomes a column, which bounds the work of each product.
const MOST_FACTORS: usize = 32;
/// Terms that may be multiplied and nodes that may be copied, for each node. Past that, long sums become columns.
const WORK_PER_NODE: usize = 20;

/// Whether only the range of an operation can be used.
fn is_opaque(node: Node) -> bool {
    match node {
        Node::Select(..) | Node::Chain(..) | Node::Total(..) => true,
        Node::Call(f, ..) => f.arity == 2 && ![&POW, &HYPOT, &MAX, &MIN, &LOG_ADD_EXP].contains(&f),
        _ => false,
    }
}

/// The quotient and the remainder, if both polynomials are lines in one monomial: `x/(1 + x)` is `1 - 1/(1 + x)`, which
/// shows how it bends. Otherwise all is remainder.
fn divided(numerator: Polynomial, denominator: &Polynomial) -> (Polynomial, Polynomial) {
    if denominator.len() == 2
        && let [(UNIT, offset), (monomial, slope)] = merged(denominator.clone())[..]
        && let [.., (same, rise)] = numerator[..]
        && same == monomial
        && numerator.iter().rev().skip(1).all(|term| term.0 == UNIT)
        && !slope.contains(0.0)
    {
        let rest: Interval = numerator.iter().rev().skip(1).map(|term| term.1).sum();
        return (constant(rise / slope), constant(rest - rise / slope * offset));
    }
    (Vec::new(), numerator)
}

struct Reader<'a> {
    tape: &'a Tape,
    columns: &'a mut Columns,
    values: Vec<Polynomial>,
    /// How often each node is still to be read.
    uses: Vec<u32>,
    of_nodes: FxHashMap<Id, usize>,
    work_left: usize,
}

/// Each output's polynomial. `None` if a constant is no ordinary number, or the work is out of proportion.
pub fn read(tape: &Tape, columns: &mut Columns) -> Option<Vec<Polynomial>> {
    // What is under a condition need not be defined, so it is not read.
    let mut uses = vec![0; tape.nodes.len()];
    tape.outputs.iter().for_each(|id| uses[id.index()] += 1);
    for (id, node) in tape.iter().rev() {
        if uses[id.index()] > 0 && !is_opaque(node) {
            node.operands().into_iter().for_each(|operand| uses[operand.index()] += 1);
        }
    }
    let mut extract = tape.extractor();
    let work_left = WORK_PER_NODE * tape.nodes.len();
    let mut copies_left = work_left;
    let mut reader = Reader { tape, columns, values: Vec::new(), uses, of_nodes: FxHashMap::default(), work_left };
    for (id, node) in tape.iter() {
        checkpoint(NODE_WORK);
        let value = match node {
            _ if reader.uses[id.index()] == 0 => Vec::new(),
            Node::Const(c) => constant(Some(tape.constants[c as usize].range).filter(|range| range.is_number())?),
            _ if let Some(value) = reader.operation(node) => value,
            _ => {
                let mut subtape = extract(&[id]);
                copies_left = copies_left.checked_sub(subtape.nodes.len())?;
                let variables = subtape.compact_inputs();
                let column = reader.columns.push(Definition::Opaque(subtape.into(), variables), None);
                reader.columns.monomials.column(column)
            }
        };
        reader.values.push(value);
    }
    Some(tape.outputs.iter().map(|&id| reader.take(id)).collect())
}

impl Reader<'_> {
    /// A node's polynomial, for one of its uses. A long one that is needed again becomes a column, so that it is not
    /// copied.
    fn take(&mut self, id: Id) -> Polynomial {
        self.uses[id.index()] = self.uses[id.index()].saturating_sub(1);
        let length = self.values[id.index()].len();
        if self.uses[id.index()] == 0 {
            std::mem::take(&mut self.values[id.index()])
        } else if length > FEW_TERMS {
            let value = std::mem::take(&mut self.values[id.index()]);
            self.values[id.index()] = self.as_one_term(id, value);
            self.values[id.index()].clone()
        } else {
            self.values[id.index()].clone()
        }
    }

    /// The column of a node that has this value.
    fn column(&mut self, id: Id, value: Polynomial) -> usize {
        if let Some(&known) = self.of_nodes.get(&id) {
            return known;
        }
        let form = self.columns.form(value, &Side::BOTH);
        let column = self.columns.of_form(form);
        self.of_nodes.insert(id, column);
        column
    }

    fn take_column(&mut self, id: Id) -> usize {
        let value = self.take(id);
        self.column(id, value)
    }

    fn as_one_term(&mut self, id: Id, value: Polynomial) -> Polynomial {
        let column = self.column(id, value);
        self.columns.monomials.column(column)
    }

    /// A node's polynomial, for a use that works on its every term. It becomes a column if that would cost too much.
    fn take_factor(&mut self, id: Id) -> Polynomial {
        let value = merged(self.take(id));
        self.work_left = self.work_left.saturating_sub(value.len());
        let is_long = |term: &(usize, Interval)| self.columns.monomials.factors(term.0).len() >= MOST_FACTORS;
        if (self.work_left == 0 && value.len() > FEW_TERMS) || value.iter().any(is_long) {
            self.as_one_term(id, value)
        } else {
            value
        }
    }

    /// A node as one term, if something has been divided by it, and a polynomial that is not linear might hold that.
    fn as_divisor_in(&mut self, id: Id, other: &Polynomial) -> Option<Polynomial> {
        let column = *self.of_nodes.get(&id).filter(|&&j| self.columns.is_nonzero(j))?;
        let is_later =
            |term: &(usize, Interval)| self.columns.monomials.factors(term.0).iter().any(|factor| factor.0 >= column);
        other.iter().any(is_later).then(|| self.columns.monomials.column(column))
    }

    /// The polynomial of an operation. `None` if only its range can be used.
    fn operation(&mut self, node: Node) -> Option<Polynomial> {
        Some(match node {
            _ if is_opaque(node) => return None,
            Node::Input(i) => self.columns.monomials.column(i as usize),
            Node::Neg(a) => scaled(self.take_factor(a), -Interval::ONE),
            Node::Add(a, b) | Node::Sum(a, b) => sum(self.take(a), self.take(b)),
            Node::Sub(a, b) => sum(self.take(a), scaled(self.take_factor(b), -Interval::ONE)),
            Node::Mul(a, b) => {
                let mut first = self.take_factor(a);
                let mut second = self.take_factor(b);
                // A factor that the other divides by stays whole, so that it can cancel.
                if let Some(divisor) = self.as_divisor_in(a, &second) {
                    first = divisor;
                } else if let Some(divisor) = self.as_divisor_in(b, &first) {
                    second = divisor;
                }
                if first.len().min(second.len()) > 1 && first.len() * second.len() > FEW_TERMS {
                    (first, second) = (self.as_one_term(a, first), self.as_one_term(b, second));
                }
                self.columns.monomials.expanded(&first, &second)?
            }
            Node::Div(a, b) => {
                let numerator = self.take_factor(a);
                let (whole, numerator) = divided(numerator, &self.values[b.index()]);
                let reciprocal = self.power(b, (-1).into());
                sum(whole, self.columns.monomials.expanded(&numerator, &reciprocal?)?)
            }
            Node::Powi(a, n) => self.power(a, n.into())?,
            Node::Call(f, a, b) => self.call(f, a, b)?,
            Node::Const(_) | Node::Select(..) | Node::Chain(..) | Node::Total(..) | Node::Arguments(..) => return None,
        })
    }

    /// A node as one term. If `must_be_positive`, its factors are not negative wherever the node itself is not.
    fn term(&mut self, id: Id, must_be_positive: bool) -> (usize, Interval) {
        let value = self.take_factor(id);
        if let [(monomial, coefficient)] = value[..] {
            let factors = self.columns.monomials.factors(monomial);
            let are_positive = self.columns.monomials.as_column(monomial).is_some()
                || factors.iter().all(|factor| self.columns.range(factor.0).lo >= 0.0);
            let is_usable =
                if must_be_positive { coefficient.lo > 0.0 && are_positive } else { !coefficient.contains(0.0) };
            if is_usable {
                return (monomial, coefficient);
            }
        }
        self.as_one_term(id, value)[0]
    }

    fn note_nonzero(&mut self, monomial: usize) {
        self.columns.monomials.factors(monomial).clone().iter().for_each(|factor| self.columns.note_nonzero(factor.0));
    }

    fn power(&mut self, base: Id, exponent: Rational64) -> Option<Polynomial> {
        let (monomial, coefficient) = self.term(base, !exponent.is_integer());
        if exponent == Rational64::ZERO || !is_small(&exponent) {
            return None;
        }
        if exponent < Rational64::ZERO {
            self.note_nonzero(monomial);
        }
        let coefficient = Some(Curve::power(exponent).over(coefficient)).filter(|power| power.is_number())?;
        Some(vec![(self.columns.monomials.power(monomial, exponent)?, coefficient)])
    }

    /// The logarithm of a positive term, as the sum of those of its coefficient and its factors.
    fn logarithm(&mut self, (monomial, coefficient): (usize, Interval)) -> Polynomial {
        self.note_nonzero(monomial);
        let mut logarithm = constant(LN.of(coefficient));
        for (j, power) in self.columns.monomials.factors(monomial).clone() {
            let column = self.columns.call(&LN, j);
            logarithm.extend(scaled(self.columns.monomials.column(column), enclosure(power)));
        }
        merged(logarithm)
    }

    /// The polynomial of a function of `a`, and of `b` if it takes two arguments.
    fn call(&mut self, f: Func, a: Id, b: Id) -> Option<Polynomial> {
        if f == &SQRT {
            self.power(a, Rational64::new(1, 2))
        } else if f == &POW {
            self.general_power(a, b)
        } else if f == &LN {
            let term = self.term(a, true);
            Some(self.logarithm(term))
        } else if f == &X_LN_X {
            self.x_ln_x(a)
        } else if f == &HYPOT {
            self.hypot(a, b)
        } else {
            let column = if f.arity == 2 { self.extreme(f, a, b) } else { self.unary(f, a) };
            Some(self.columns.monomials.column(column))
        }
    }

    fn unary(&mut self, f: Func, a: Id) -> usize {
        let argument = self.take_column(a);
        if f == &ABS && self.columns.range(argument).lo >= 0.0 { argument } else { self.columns.call(f, argument) }
    }

    fn x_ln_x(&mut self, a: Id) -> Option<Polynomial> {
        let term = self.term(a, true);
        let logarithm = self.logarithm(term);
        if self.columns.monomials.as_column(term.0).is_some() {
            return self.columns.monomials.expanded(&vec![term], &logarithm);
        }
        let argument = self.column(a, vec![term]);
        let column = self.columns.call(&X_LN_X, argument);
        Some(self.columns.monomials.column(column))
    }

    fn hypot(&mut self, a: Id, b: Id) -> Option<Polynomial> {
        let first = self.power(a, 2.into());
        let second = self.power(b, 2.into());
        let form = self.columns.form(sum(first?, second?), &Side::BOTH);
        let squared = self.columns.of_form(form);
        let (monomial, coefficient) = self.columns.monomials.column(squared)[0];
        Some(vec![(self.columns.monomials.power(monomial, Rational64::new(1, 2))?, coefficient)])
    }

    /// The polynomial of a power whose exponent need not be a small fraction, or even constant.
    fn general_power(&mut self, base: Id, exponent: Id) -> Option<Polynomial> {
        let column = match self.tape.constant(exponent) {
            Some(given) if let Some(fraction) = given.fraction().filter(is_small) => return self.power(base, fraction),
            Some(given) => {
                let base = self.take_column(base);
                self.columns.push(Definition::Curve(Curve::Power(given.range), base), None)
            }
            None => {
                let term = self.term(base, true);
                let exponent = self.take_factor(exponent);
                if !self.columns.monomials.factors(term.0).iter().all(|factor| self.columns.is_positive(factor.0)) {
                    return None;
                }
                let logarithm = self.logarithm(term);
                let product = self.columns.monomials.expanded(&exponent, &logarithm)?;
                let form = self.columns.form(product, &Side::BOTH);
                let argument = self.columns.of_form(form);
                self.columns.call(&EXP, argument)
            }
        };
        Some(self.columns.monomials.column(column))
    }

    /// The column of `max(a, b)`, as `a + max(0, b - a)`. `min` and `ln(exp(a) + exp(b))` are treated alike.
    fn extreme(&mut self, f: Func, a: Id, b: Id) -> usize {
        let (a, b) = if self.tape.constant(b).is_some() { (b, a) } else { (a, b) };
        let [first, second] = [a, b].map(|id| {
            let value = self.take_factor(id);
            if matches!(value[..], [] | [(UNIT, _)]) {
                return self.columns.form(value, &Side::BOTH);
            }
            Form { entries: vec![(self.column(id, value), Interval::ONE)], offset: Interval::ZERO }
        });
        let side = if f == &MIN { Side::Above } else { Side::Below };
        let lead = first.entries.iter().map(|&(j, by)| (j, -by)).chain(second.entries.iter().copied());
        let lead = merged(lead.map(|(j, by)| (j, side.signed(by))).collect());
        let lead = self.columns.of_form(Form { entries: lead, offset: side.signed(second.offset - first.offset) });
        let curve = if f == &LOG_ADD_EXP { Curve::Softplus } else { Curve::Ramp };
        let excess = self.columns.push(Definition::Curve(curve, lead), None);
        let entries = first.entries.iter().copied().chain([(excess, side.signed(Interval::ONE))]).collect();
        let result = self.columns.of_form(Form { entries, offset: first.offset });

        // The sum hides how the second argument bears on the result.
        let range = f.over(first.over(|j| self.columns.range(j)), second.over(|j| self.columns.range(j)));
        let narrowed = self.columns.range(result).meet(range);
        self.columns.list[result].range = if narrowed.is_empty() { Interval::ALL } else { narrowed };
        self.columns.redundant.push(second.bounding(result, side));
        result
    }
}
