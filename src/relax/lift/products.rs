//! Multiplies linear rows by variables, where the products are columns already (Sherali and Adams 1999; Liberti and
//! Pantelides 2006). The results are implied by the rows, but not by their relaxation.

use super::columns::Columns;
use super::polynomial::{Polynomial, UNIT, constant, scaled, sum};
use crate::interval::Interval;
use crate::relax::form::{LinearRow, Side, merged};
use std::collections::{BTreeMap, BTreeSet};

/// Longer rows are left alone, and so are all after this many pairs of terms for each column. They cap the cost.
const LONGEST_ROW: usize = 60;
const PAIRS_PER_COLUMN: usize = 200;
/// An equality is multiplied if no more than one in so many of its products is new.
const KNOWN_FOR_A_NEW: usize = 2;

/// The rows that follow from the given ones, each of which is a polynomial with its range.
pub fn products_of_rows(rows: &[(Polynomial, Interval)], columns: &mut Columns) -> Vec<LinearRow> {
    let partners = partners(columns);
    let mut found = Vec::new();
    let mut pairs_left = PAIRS_PER_COLUMN * columns.list.len();
    for (polynomial, allowed) in rows.iter().filter(|(polynomial, _)| polynomial.len() <= LONGEST_ROW) {
        let mut monomials: Vec<usize> = merged(polynomial.clone()).into_iter().map(|term| term.0).collect();
        monomials.retain(|&monomial| monomial != UNIT);
        if monomials.len() < 2 {
            continue;
        }
        let factors = monomials.iter().flat_map(|&monomial| columns.monomials.factors(monomial));
        let candidates: BTreeSet<usize> = factors.filter_map(|(j, _)| partners.get(j)).flatten().copied().collect();
        for j in candidates {
            if pairs_left < monomials.len() {
                return found;
            }
            pairs_left -= monomials.len();
            let multiplier = columns.monomials.column(j);
            let new = new_products(&monomials, multiplier[0].0, columns);
            if allowed.is_point() && allowed.is_bounded() && monomials.len() - new >= KNOWN_FOR_A_NEW * new {
                // Zero times anything is zero.
                let residual = slack(polynomial, Side::Below, allowed.lo);
                found.extend(product_row(&residual, &multiplier, Interval::ZERO, columns));
            } else if new == 0 {
                // The product of two slacks is not negative.
                let bound_slacks = slacks(&multiplier, columns.range(j));
                for row_slack in slacks(polynomial, *allowed) {
                    for bound_slack in &bound_slacks {
                        found.extend(product_row(&row_slack, bound_slack, Interval::NON_NEGATIVE, columns));
                    }
                }
            }
        }
    }
    found
}

/// For each column, the others whose product with it is a column.
fn partners(columns: &Columns) -> BTreeMap<usize, Vec<usize>> {
    let mut partners = BTreeMap::<usize, Vec<usize>>::new();
    for &monomial in columns.of_monomials.keys() {
        if let Some((a, b)) = columns.monomials.as_pair(monomial).filter(|(a, b)| a != b) {
            partners.entry(a).or_default().push(b);
            partners.entry(b).or_default().push(a);
        }
    }
    partners
}

/// How many of the monomials' products with another have no column yet.
fn new_products(monomials: &[usize], multiplier: usize, columns: &mut Columns) -> usize {
    let products = monomials.iter().map(|&monomial| columns.monomials.product(monomial, multiplier));
    products.filter(|product| product.is_none_or(|product| !columns.of_monomials.contains_key(&product))).count()
}

/// How far a polynomial is from a limit on this side of it.
fn slack(polynomial: &Polynomial, side: Side, limit: f64) -> Polynomial {
    scaled(sum(polynomial.clone(), constant(Interval::point(-limit))), side.signed(Interval::ONE))
}

/// A polynomial's slacks to the finite ends of its range.
fn slacks(polynomial: &Polynomial, range: Interval) -> Vec<Polynomial> {
    let limits = [(Side::Below, range.lo), (Side::Above, range.hi)].into_iter();
    limits.filter(|(_, limit)| limit.is_finite()).map(|(side, limit)| slack(polynomial, side, limit)).collect()
}

/// The row which says that the product of two polynomials is in `allowed`.
fn product_row(a: &Polynomial, b: &Polynomial, allowed: Interval, columns: &mut Columns) -> Option<LinearRow> {
    let product = columns.monomials.expanded(a, b)?;
    Some(columns.form(product, &[]).within(allowed))
}
