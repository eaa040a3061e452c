//! Shows that a formula is never negative, as a quadratic form in products of powers that is positive semi-definite in exact
//! fractions. A part that is no such product counts as one more variable.

use crate::interval::Interval;
use crate::ir::func::{POW, SQRT};
use crate::ir::{Id, Node, Tape};
use dashu_ratio::RBig;
use num_rational::Rational64;
use num_traits::{CheckedAdd, CheckedMul, Zero};
use std::collections::BTreeMap;

const MOST_TERMS: usize = 5000;
const HIGHEST_POWER: i64 = 16;
/// The most rows of the form's matrix, and the most nodes of the formula.
const MOST_SQUARES: usize = 60;
const MOST_NODES: usize = 20_000;

/// The exponent of each part that occurs.
type Monomial = BTreeMap<Id, Rational64>;
type Polynomial = BTreeMap<Monomial, RBig>;

/// Evidence that a formula is not negative wherever it has a value in a box.
#[derive(Clone, Copy)]
pub struct Squares(());

fn times(a: &Monomial, b: &Monomial) -> Option<Monomial> {
    let mut product = a.clone();
    for (&part, exponent) in b {
        let sum = product.entry(part).or_default();
        *sum = sum.checked_add(exponent)?;
    }
    product.retain(|_, exponent| !exponent.is_zero());
    Some(product)
}

fn sum(mut a: Polynomial, terms: impl IntoIterator<Item = (Monomial, RBig)>) -> Option<Polynomial> {
    terms.into_iter().for_each(|(monomial, coefficient)| *a.entry(monomial).or_default() += coefficient);
    a.retain(|_, coefficient| !coefficient.is_zero());
    (a.len() <= MOST_TERMS).then_some(a)
}

fn product(a: &Polynomial, b: &Polynomial) -> Option<Polynomial> {
    let pairs = (a.len() * b.len() <= MOST_TERMS).then(|| a.iter().flat_map(|a| b.iter().map(move |b| (a, b))))?;
    sum(Polynomial::new(), pairs.map(|(a, b)| Some((times(a.0, b.0)?, a.1 * b.1))).collect::<Option<Vec<_>>>()?)
}

fn only_term(polynomial: &Polynomial) -> Option<(&Monomial, &RBig)> {
    polynomial.first_key_value().filter(|_| polynomial.len() == 1)
}

/// A power of a monomial. A fractional one of each part is right only if that part is never negative.
fn power(monomial: &Monomial, by: Rational64, ranges: &[Interval]) -> Option<Monomial> {
    let each = |(&part, exponent): (&Id, &Rational64)| {
        Some((part, exponent.checked_mul(&by).filter(|_| by.is_integer() || ranges[part.index()].lo >= 0.0)?))
    };
    monomial.iter().map(each).collect()
}

fn inverse(polynomial: &Polynomial, ranges: &[Interval]) -> Option<Polynomial> {
    let (monomial, coefficient) = only_term(polynomial)?;
    Some([(power(monomial, (-1).into(), ranges)?, RBig::ONE / coefficient)].into())
}

/// A node as a polynomial, from those of the nodes before it.
fn expanded(tape: &Tape, node: Node, known: &[Polynomial], ranges: &[Interval]) -> Option<Polynomial> {
    let of = |id: Id| &known[id.index()];
    let negated = |id: Id| of(id).iter().map(|(monomial, coefficient)| (monomial.clone(), -coefficient));
    let root = |id: Id, by: Rational64| {
        let (monomial, _) = only_term(of(id)).filter(|(_, coefficient)| **coefficient == RBig::ONE)?;
        Some([(power(monomial, by, ranges)?, RBig::ONE)].into())
    };
    match node {
        Node::Const(c) => sum(Polynomial::new(), [(Monomial::new(), tape.constants[c as usize].rational()?)]),
        Node::Neg(a) => Some(negated(a).collect()),
        Node::Add(a, b) | Node::Sum(a, b) => sum(of(a).clone(), of(b).clone()),
        Node::Sub(a, b) => sum(of(a).clone(), negated(b)),
        Node::Mul(a, b) => product(of(a), of(b)),
        Node::Div(a, b) => product(of(a), &inverse(of(b), ranges)?),
        Node::Powi(a, n) if n != 0 && n.abs() <= HIGHEST_POWER => {
            let base = if n < 0 { inverse(of(a), ranges)? } else { of(a).clone() };
            (1..n.abs()).try_fold(base.clone(), |so_far, _| product(&so_far, &base))
        }
        Node::Call(f, a, _) if f == &SQRT => root(a, Rational64::new(1, 2)),
        Node::Call(f, a, b) if f == &POW => root(a, tape.constant(b)?.fraction().filter(|by| !by.is_zero())?),
        _ => None,
    }
}

/// By symmetric elimination.
fn is_semi_definite(mut matrix: Vec<Vec<RBig>>) -> bool {
    while let Some(last) = matrix.pop() {
        let pivot = &last[matrix.len()];
        if *pivot < RBig::ZERO || (pivot.is_zero() && last.iter().any(|entry| !entry.is_zero())) {
            return false;
        }
        for row in &mut matrix {
            let entry = row.pop().expect("the matrix is square");
            if !entry.is_zero() {
                crate::budget::checkpoint(100 * row.len());
                let factor = entry / pivot;
                row.iter_mut().zip(&last).for_each(|(entry, above)| *entry -= &factor * above);
            }
        }
    }
    true
}

impl Squares {
    pub fn of(tape: &Tape, sides: &[Interval]) -> Option<Self> {
        let ranges = (tape.size() <= MOST_NODES).then(|| tape.values_of_all(sides))?;
        let polynomials = tape.scan(|id, node, known: &[Polynomial]| {
            crate::budget::checkpoint(100);
            expanded(tape, node, known, &ranges).unwrap_or_else(|| [([(id, 1.into())].into(), RBig::ONE)].into())
        });
        let polynomial = &polynomials[tape.outputs[0].index()];
        let half = |(&part, exponent): (&Id, &Rational64)| {
            let half = exponent.checked_mul(&Rational64::new(1, 2))?;
            (half.is_integer() || ranges[part.index()].lo >= 0.0).then_some((part, half))
        };
        let positive = polynomial.iter().filter(|(_, coefficient)| **coefficient > RBig::ZERO);
        let basis: Vec<Monomial> = positive.filter_map(|(monomial, _)| monomial.iter().map(half).collect()).collect();
        let count = Some(basis.len()).filter(|&count| count <= MOST_SQUARES)?;
        // Each term goes to one place of the matrix, on its diagonal if it can.
        let mut places = BTreeMap::new();
        for (i, j) in (0..count).map(|i| (i, i)).chain((0..count).flat_map(|i| (0..i).map(move |j| (i, j)))) {
            places.entry(times(&basis[i], &basis[j])?).or_insert((i, j));
        }
        let mut matrix = vec![vec![RBig::ZERO; count]; count];
        for (monomial, coefficient) in polynomial {
            let &(i, j) = places.get(monomial)?;
            matrix[i][j] += coefficient;
            matrix[j][i] += coefficient;
        }
        is_semi_definite(matrix).then_some(Self(()))
    }
}
