//! What a front end hands on.

use super::odd_roots::OddRoots;
use crate::calculus::Notes;
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::{Domain, Spacing, Tape};
use crate::model::Model;
use crate::model::regression::Regression;
use std::sync::Arc;

/// A problem that is an inequality to prove. Its objective is the margin by which that holds.
#[derive(Clone, Copy, Debug)]
pub struct Inequality {
    pub is_strict: bool,
}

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
    /// In a fit, the cells of each input that is a column, with its place among the inputs.
    pub cells: Vec<(usize, Arc<[f64]>)>,
    pub odd_roots: Option<OddRoots>,
    pub inequality: Option<Inequality>,
    /// What its integrals and the like have to report.
    pub notes: Arc<Notes>,
    /// Whether its source gives a negative base its whole powers even where the exponent is continuous.
    pub has_all_whole_powers: bool,
}

impl Parsed {
    /// Gives the formulas the form that their variables call for. No bound may be widened afterwards.
    pub fn finished(mut self) -> Self {
        let mut domain = Domain { has_all_whole_powers: self.has_all_whole_powers, ..self.domain() };
        // A fitted model also predicts at cells that its data do not have.
        domain.ranges.resize(self.formula.inputs, Interval::ALL);
        domain.spacings.resize(self.formula.inputs, Spacing::Continuous);
        for (place, cells) in &self.cells {
            if cells.iter().all(|cell| cell.is_nan() || cell.fract() == 0.0) {
                domain.spacings[*place] = Spacing::Discrete;
            }
        }
        // A fit reads its model's structure, and may predict outside the domain.
        let passes: &[fn(&Tape, &Domain) -> Option<Tape>] = if self.regression.columns.is_empty() {
            &[Tape::within, Tape::with_exact_jumps, Tape::within_range, Tape::with_terms_within_range]
        } else {
            &[Tape::within]
        };
        for pass in passes {
            for tape in [&mut self.model.formula, &mut self.model.row_values] {
                if let Some(finished) = pass(tape, &domain) {
                    *tape = finished.into();
                }
            }
            if let Some(finished) = pass(&self.shown_values, &domain) {
                self.shown_values = finished;
            }
        }
        if let Some(roots) = &mut self.odd_roots
            && let Some(finished) = roots.bases.within(&domain)
        {
            roots.bases = finished;
        }
        self
    }

    /// Refuses an odd root whose base may be negative within the bounds.
    pub fn check_odd_roots(&self) -> Result<(), Error> {
        self.odd_roots.as_ref().map_or(Ok(()), |roots| roots.check(&self.model, &self.regression, &self.cells))
    }
}

impl std::ops::Deref for Parsed {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.model
    }
}
