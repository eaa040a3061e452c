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

impl Fitted {
    /// Each row that a response uses, in order, with its left side and its uncertainty or NaN.
    pub fn measured(&self, response: usize) -> Vec<(u32, f64, f64)> {
        let segments = self.data.segments.iter().filter(|segment| segment.response == Some(response));
        let sigma =
            |own: &fit::Segment, row: usize| own.weights.as_ref().map_or(f64::NAN, |weights| weights[row].recip());
        let mut rows: Vec<_> = segments
            .flat_map(|own| (0..own.rows()).map(move |row| (own.places[row], own.observed[row], sigma(own, row))))
            .collect();
        rows.sort_by_key(|&(place, ..)| place);
        rows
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
