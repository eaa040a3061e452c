//! A fitted model beside its data.

use crate::fit::{self, Data, Predictor};
use crate::front::table::Table;

pub(super) struct Fitted {
    pub predictor: Predictor,
    pub data: Data,
    pub frame: Vec<fit::Series>,
    pub table: Table,
    /// The standard errors to each edge of the band.
    pub reach: f64,
}

/// One row of the data, as a response reads it.
#[derive(Clone, Copy)]
pub(super) struct Measurement {
    pub row: u32,
    /// The left side of the model.
    pub observed: f64,
    /// NaN if the fit has no uncertainties.
    pub sigma: f64,
}

impl Fitted {
    /// The rows that a response uses, in order.
    pub fn measured(&self, response: usize) -> Vec<Measurement> {
        let mut measured = Vec::new();
        for segment in self.data.segments.iter().filter(|segment| segment.response == Some(response)) {
            for k in 0..segment.rows() {
                let sigma = segment.weights.as_ref().map_or(f64::NAN, |weights| weights[k].recip());
                measured.push(Measurement { row: segment.places[k], observed: segment.observed[k], sigma });
            }
        }
        measured.sort_by_cached_key(|measurement| measurement.row);
        measured
    }

    pub fn cell(&self, column: usize, row: u32) -> String {
        match (&self.data.formulas.regression.columns[column].labels, self.frame[column][row as usize]) {
            (_, x) if x.is_nan() => String::new(),
            (Some(labels), k) => labels[k as usize].clone(),
            (None, x) => number(x),
        }
    }
}

/// The shortest spelling that reads back the same.
pub fn number(x: f64) -> String {
    if x.is_finite() { format!("{x:?}").trim_end_matches(".0").into() } else { String::new() }
}
