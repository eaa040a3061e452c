//! Multiplies linear rows by variables, where the products are columns already (Sherali and Adams 1999; Liberti and
//! Pantelides 2006). The results are implied by the rows, but not by their relaxation.

use super::columns::Columns;
use super::polynomial::{Polynomial, UNIT, constant, scaled, sum};
use crate::interval::Interval;
use crate::relax::form::{Row, Side, merged};
use std::collections::{BTreeMap, BTreeSet};

/// Longer rows are left alone, and so are all after this many pairs of terms for each column. They cap the cost.
const LONGEST_ROW: usize = 60;
const PAIRS_PER_COLUMN: usize = 200;
/// An equality is multiplied if no more than one in so many of its products is new. Chosen by trial.
const KNOWN_FOR_A_NEW: usize = 2;

/// The rows that follow from some, each of which is a polynomial with its range.
pub fn products_of_rows(rows: &[(Polynomial, Interval)], columns: &mut Columns) -> Vec<Row> {
    let mut partners = BTreeMap::<usize, Vec<usize>>::new();
    for &monomial in columns.of_monomials.keys() {
        if let Some((a, b)) = columns.monomials.as_pair(monomial).filter(|(a, b)| a != b) {
            [(a, b), (b, a)].into_iter().for_each(|(a, b)| partners.entry(a).or_default().push(b));
        }
    }
    let mut found = Vec::new();
    let mut pairs_left = PAIRS_PER_COLUMN * columns.list.len();
    for (polynomial, allowed) in rows.iter().filter(|row| row.0.len() <= LONGEST_ROW) {
        let terms: Vec<usize> =
            merged(polynomial.clone()).into_iter().map(|term| term.0).filter(|&m| m != UNIT).collect();
        let factors = terms.iter().flat_map(|&monomial| columns.monomials.factors(monomial));
        let candidates: BTreeSet<usize> =
            factors.filter_map(|factor| partners.get(&factor.0)).flatten().copied().collect();
        for j in candidates.into_iter().filter(|_| terms.len() > 1) {
            let Some(left) = pairs_left.checked_sub(terms.len()) else { return found };
            pairs_left = left;
            let by = columns.monomials.column(j);
            let products: Vec<Option<usize>> =
                terms.iter().map(|&term| columns.monomials.product(term, by[0].0)).collect();
            let known = products.iter().flatten().filter(|product| columns.of_monomials.contains_key(product)).count();
            let beyond = |polynomial: &Polynomial, side: Side, end: f64| {
                let distance = sum(polynomial.clone(), constant(Interval::point(-end)));
                end.is_finite().then(|| scaled(distance, side.signed(Interval::ONE)))
            };
            let ends = |polynomial: &Polynomial, range: Interval| -> Vec<Polynomial> {
                [(Side::Below, range.lo), (Side::Above, range.hi)]
                    .into_iter()
                    .filter_map(|(side, end)| beyond(polynomial, side, end))
                    .collect()
            };
            let (slacks, distances, result) = if allowed.is_point() && known >= KNOWN_FOR_A_NEW * (terms.len() - known)
            {
                (beyond(polynomial, Side::Below, allowed.lo).into_iter().collect(), vec![by], Interval::ZERO)
            } else if known == terms.len() {
                (ends(polynomial, *allowed), ends(&by, columns.range(j)), Interval::NON_NEGATIVE)
            } else {
                continue;
            };
            for (slack, distance) in slacks.iter().flat_map(|slack| distances.iter().map(move |other| (slack, other))) {
                let product = columns.monomials.expanded(slack, distance);
                found.extend(product.map(|product| columns.form(product, &[]).within(result)));
            }
        }
    }
    found
}
