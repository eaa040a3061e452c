//! Sums of products of powers of columns, with fractions as exponents.

use crate::budget::{NODE_WORK, checkpoint};
use crate::interval::Interval;
use crate::relax::form::{Entries, merged};
use num_rational::Rational64;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// With both parts of an exponent below this, two can be added or multiplied without overflow.
const LARGEST_PART: i64 = 1 << 30;

/// Columns in ascending order, each with an exponent other than zero.
pub type Factors = SmallVec<[(usize, Rational64); 2]>;

/// Each monomial's number, with its coefficient. A monomial may appear more than once.
pub type Polynomial = Entries;

/// The number of the monomial with no factors.
pub const UNIT: usize = 0;

pub fn constant(value: Interval) -> Polynomial {
    vec![(UNIT, value)]
}

pub fn scaled(mut polynomial: Polynomial, factor: Interval) -> Polynomial {
    polynomial.iter_mut().for_each(|term| term.1 = term.1 * factor);
    polynomial
}

/// Adds two polynomials. The shorter is appended to the longer, so that a long sum takes linear time.
pub fn sum(a: Polynomial, b: Polynomial) -> Polynomial {
    let (mut longer, shorter) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    longer.extend(shorter);
    longer
}

pub fn is_small(exponent: &Rational64) -> bool {
    exponent.numer().abs() < LARGEST_PART && *exponent.denom() < LARGEST_PART
}

/// Gives each monomial a number.
pub struct Monomials {
    factors: Vec<Factors>,
    numbers: FxHashMap<Factors, usize>,
    /// The columns that are 0 or 1, and so equal to their powers.
    binary: Vec<bool>,
}

impl Monomials {
    pub fn new(binary: Vec<bool>) -> Self {
        Self { factors: vec![Factors::new()], numbers: FxHashMap::from_iter([(Factors::new(), UNIT)]), binary }
    }

    pub fn factors(&self, monomial: usize) -> &Factors {
        &self.factors[monomial]
    }

    /// The column that a monomial is, if it is just one.
    pub fn as_column(&self, monomial: usize) -> Option<usize> {
        if let [(j, power)] = self.factors[monomial][..] { (power == Rational64::ONE).then_some(j) } else { None }
    }

    /// The two columns whose product a monomial is, the lower first. They may be the same.
    pub fn as_pair(&self, monomial: usize) -> Option<(usize, usize)> {
        match self.factors[monomial][..] {
            [(a, p), (b, q)] if p == Rational64::ONE && q == Rational64::ONE => Some((a, b)),
            [(a, power)] if power == 2.into() => Some((a, a)),
            _ => None,
        }
    }

    pub fn number(&mut self, mut factors: Factors) -> usize {
        checkpoint(NODE_WORK);
        for (j, power) in &mut factors {
            if self.binary.get(*j) == Some(&true) && *power > Rational64::ZERO {
                *power = Rational64::ONE;
            }
        }
        *self.numbers.entry(factors).or_insert_with_key(|factors| {
            self.factors.push(factors.clone());
            self.factors.len() - 1
        })
    }

    pub fn column(&mut self, j: usize) -> Polynomial {
        vec![(self.number(Factors::from_iter([(j, Rational64::ONE)])), Interval::ONE)]
    }

    /// The product of two monomials, unless an exponent grows too large.
    pub fn product(&mut self, a: usize, b: usize) -> Option<usize> {
        if a == UNIT || b == UNIT {
            return Some(a.max(b));
        }
        let mut factors = self.factors[a].clone();
        for &(j, power) in &self.factors[b] {
            match factors.binary_search_by_key(&j, |factor| factor.0) {
                Ok(place) => factors[place].1 = Some(factors[place].1 + power).filter(is_small)?,
                Err(place) => factors.insert(place, (j, power)),
            }
        }
        factors.retain(|factor| factor.1 != Rational64::ZERO);
        Some(self.number(factors))
    }

    pub fn power(&mut self, monomial: usize, exponent: Rational64) -> Option<usize> {
        let raised = |&(j, power): &(usize, Rational64)| Some((j, Some(power * exponent).filter(is_small)?));
        let factors = self.factors[monomial].iter().map(raised).collect::<Option<Factors>>()?;
        Some(self.number(factors))
    }

    /// The product of two polynomials, unless an exponent grows too large.
    pub fn expanded(&mut self, a: &Polynomial, b: &Polynomial) -> Option<Polynomial> {
        let pairs = a.iter().flat_map(|a| b.iter().map(move |b| (a, b)));
        pairs.map(|(a, b)| Some((self.product(a.0, b.0)?, a.1 * b.1))).collect::<Option<_>>().map(merged)
    }
}
