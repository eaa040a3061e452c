//! Learns whether a problem's products of matrices fit, before any of them is written out.
//!
//! One that fits can take seconds, and only the next may break the limit. So the problem is first expanded with a
//! sketch in place of each large product, which has its shape and is charged in full.

use super::Expander;
use crate::error::{Error, ErrorKind};
use crate::front::lang::ast::Statement;
use crate::front::lang::context::Context;

/// A product of fewer multiplications is written out in some hundredths of a second.
const LARGE_PRODUCT: usize = 100_000;
/// With a shorter side, a product costs little more than reading its factors or its entries a second time would.
const SHORTEST_SIDE: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Rehearsal {
    Off,
    /// No product has been sketched, so what has been expanded is true.
    Exact,
    Sketched,
}

impl<'a> Expander<'a> {
    /// An expander that has done `expand`, and what that returned.
    pub fn rehearsed<T>(
        statements: &'a [Statement],
        context: &'a Context,
        expand: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<(Self, T), Error> {
        let mut expander = Self { rehearsal: Rehearsal::Exact, ..Self::new(statements, context)? };
        let mut outcome = expand(&mut expander);
        let is_too_large = outcome.as_ref().is_err_and(|error| *error.kind() == ErrorKind::TooLarge);
        // Any other fault may be owed to a sketch's false values.
        if expander.rehearsal == Rehearsal::Sketched && !is_too_large {
            expander = Self::new(statements, context)?;
            outcome = expand(&mut expander);
        }
        expander.rehearsal = Rehearsal::Off;
        Ok((expander, outcome?))
    }

    /// How many terms to write out in each entry of a product with these sides.
    pub(super) fn terms_to_write(&mut self, rows: usize, inner: usize, columns: usize) -> usize {
        let is_large = rows * inner * columns >= LARGE_PRODUCT && rows.min(inner).min(columns) >= SHORTEST_SIDE;
        if self.rehearsal == Rehearsal::Off || !is_large {
            return inner;
        }
        self.rehearsal = Rehearsal::Sketched;
        1
    }
}
