//! A problem, with no text: variables, a formula to minimise or maximise, and rows that must stay within limits.

mod transform;
mod variable;

pub use transform::Piece;
pub use variable::{Bound, Element, Variable, groups};

use crate::interval::Interval;
use crate::ir::Tape;
use std::sync::Arc;

/// A constraint: `lower <= c(x) <= upper`. An end that is missing is infinite, and equal ends make an equality.
///
/// The ends are exact doubles. A limit that is not one, such as `pi`, belongs in `c`, where it keeps its enclosure.
#[derive(Clone, Debug)]
pub struct Row {
    pub label: String,
    pub allowed: Interval,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// They are the first inputs of every tape.
    pub variables: Vec<Variable>,
    pub maximize: bool,
    /// The objective; for a fit, the left side less the right, and then the left side.
    pub formula: Arc<Tape>,
    pub rows: Vec<Row>,
    /// An output for each row.
    pub row_values: Arc<Tape>,
}

impl Model {
    /// Whether it has more than bounds: rows, or integers.
    pub fn is_constrained(&self) -> bool {
        !self.rows.is_empty() || self.variables.iter().any(|variable| variable.integer)
    }

    pub fn names(&self) -> Vec<String> {
        self.variables.iter().map(|variable| variable.name.clone()).collect()
    }
}
