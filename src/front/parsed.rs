//! What a front end hands on.

use crate::ir::Tape;
use crate::model::Model;
use crate::model::regression::Regression;

/// A model, and what else a front end learnt while reading it.
#[derive(Clone, Debug, Default)]
pub struct Parsed {
    pub model: Model,
    /// Empty, unless it is a model to fit.
    pub regression: Regression,
    /// The places in the table of the columns that are read by index.
    pub columns_indexed: Vec<usize>,
    /// In a system to solve, the rows that were typed with `<` or `>`.
    pub strict_rows: Vec<usize>,
    /// The definitions to report, and an output for each.
    pub shown: Vec<String>,
    pub shown_values: Tape,
    /// The problem with every product and call spelt out, and whether that took more than the core language.
    pub reading: String,
    pub translated: bool,
    pub warnings: Vec<String>,
}

impl std::ops::Deref for Parsed {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.model
    }
}
