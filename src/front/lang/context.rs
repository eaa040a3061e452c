//! What a problem is given beside its text.

use crate::budget::Budget;
use crate::error::Error;
use crate::front::table::{Matrix, Table};
use crate::ir::{FEWEST_ROWS, LONG_LOOP};
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Context {
    /// Values for definitions or variables, by name.
    pub set: Vec<(String, f64)>,
    pub columns: Vec<(String, Arc<[f64]>)>,
    /// The table that they come from, for its labels.
    pub table: Table,
    /// Vectors and matrices, which override definitions too.
    pub matrices: Vec<(String, Matrix)>,
    /// Definitions to evaluate at the optimum.
    pub show: Vec<String>,
    /// Whether the text is a model `y ~ ...`, in which a column stands for its entry in one row.
    pub fit: bool,
    /// Whether the text is a system of equations, with no objective.
    pub solve: bool,
    /// For tests, the number of terms from which a sum stays a loop.
    pub long_loop: Option<usize>,
    /// What can cut the reading short.
    pub budget: Option<Budget>,
}

impl Context {
    /// A fit's model is itself the term of a loop over the data.
    pub fn fewest_in_a_loop(&self) -> usize {
        let has_data = self.data_names().next().is_some();
        if self.fit { usize::MAX } else { self.long_loop.unwrap_or(if has_data { FEWEST_ROWS } else { LONG_LOOP }) }
    }

    /// The names of the data.
    pub fn data_names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, _)| &**name).chain(self.matrices.iter().map(|(name, _)| &**name))
    }

    /// The names of the data, and the names that are set.
    pub fn given_names(&self) -> impl Iterator<Item = &str> {
        self.data_names().chain(self.set.iter().map(|(name, _)| &**name))
    }

    pub fn budget(&self) -> &Budget {
        self.budget.as_ref().unwrap_or(Budget::endless())
    }

    pub fn check_time(&self) -> Result<(), Error> {
        if self.budget().is_over() {
            return Err(Error::stopped_while("read"));
        }
        Ok(())
    }
}
