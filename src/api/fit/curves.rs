//! A fitted model's predictions, and its table of residuals.

use super::fitted::{Fitted, Measurement, number};
use crate::api::columns::{self, position};
use crate::api::text::{self, as_text};
use crate::error::Error;
use crate::fit;
use crate::front::table::Table;
use std::sync::Arc;

/// A fitted model with its data.
#[derive(Clone)]
pub struct Curves(pub(super) Arc<Fitted>);

impl std::fmt::Debug for Curves {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Curves").finish_non_exhaustive()
    }
}

impl Curves {
    pub(super) fn new(fitted: Fitted) -> Self {
        Self(fitted.into())
    }

    /// Each response's left side as text, and its right side in each row of a table that has the columns which those read.
    /// It is NaN where a cell is missing. A complex response gives its real part and then its imaginary part.
    pub fn predict(&self, table: &Table) -> Result<Vec<(String, Vec<f64>)>, Error> {
        let Fitted { predictor, table: fitted_table, .. } = &*self.0;
        let formulas = &predictor.formulas;
        let responses = &predictor.formulas.regression.responses;
        let held = formulas.dynamics.iter().flat_map(|dynamics| dynamics.held.iter().copied());
        let needed = formulas.columns_of((0..responses.len()).flat_map(|k| predictor.inputs(k)).chain(held));
        let names: Vec<&str> = needed.iter().map(|&k| &*formulas.regression.columns[k].name).collect();
        let table = &table.counted_as(fitted_table, &names.join(" "))?;
        let column = |k: usize| {
            if !needed.contains(&k) {
                return Ok(vec![f64::NAN; table.rows()].into());
            }
            columns::column(&formulas.regression, k, table, 0, &mut Vec::new())
        };
        let frame = (0..formulas.regression.columns.len()).map(column).collect::<Result<Vec<fit::Series>, Error>>()?;
        let values = |k: usize| {
            Ok((responses[k].label.clone(), predictor.at(k, &frame)?.into_iter().map(|[value, _]| value).collect()))
        };
        (0..responses.len()).map(values).collect()
    }

    /// Each response's left side as text, and its data less its fit in each row that was used.
    pub fn residuals(&self) -> Result<Vec<(String, Vec<f64>)>, Error> {
        let fitted = &*self.0;
        let responses = &fitted.data.formulas.regression.responses;
        let of_response = |k: usize| {
            let values = fitted.predictor.at(k, &fitted.frame)?;
            let residual = |Measurement { row, observed, .. }| observed - values[row as usize][0];
            Ok((responses[k].label.clone(), fitted.measured(k).into_iter().map(residual).collect()))
        };
        (0..responses.len()).map(of_response).collect()
    }

    /// Writes a line for each residual: the columns that the model reads, `response` if there are several, `fit`,
    /// `residual`, and the 95% confidence band as `fit_lower` and `fit_upper`.
    pub fn write_csv(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        let fitted = &*self.0;
        let mut writer = csv::Writer::from_writer(out);
        let regression = &fitted.data.formulas.regression;
        let is_several = regression.responses.len() > 1;
        let has_sigma = fitted.data.segments[0].weights.is_some();
        let mut columns: Vec<usize> = (0..regression.columns.len()).collect();
        columns.sort_by_key(|&k| {
            (position(&fitted.table, &regression.columns[k].name), regression.columns[k].labels.is_some())
        });
        columns.dedup_by_key(|k| &regression.columns[*k].name);

        let mut added = Vec::new();
        if is_several {
            added.push("response");
        }
        if has_sigma {
            added.push("sigma");
        }
        added.extend(["fit", "residual", "fit_lower", "fit_upper"]);
        let headers = columns.iter().map(|&k| text::header(&regression.columns[k].name, &added));
        writer.write_record(headers.chain(added.iter().map(ToString::to_string)))?;

        for (k, response) in regression.responses.iter().enumerate() {
            let values = fitted.predictor.at(k, &fitted.frame).map_err(std::io::Error::other)?;
            for Measurement { row, observed, sigma } in fitted.measured(k) {
                let mut cells: Vec<String> = columns.iter().map(|&k| as_text(&fitted.cell(k, row))).collect();
                if is_several {
                    cells.push(as_text(&response.label));
                }
                if has_sigma {
                    cells.push(number(sigma));
                }
                let [value, error] = values[row as usize];
                let margin = fitted.reach * error;
                cells.extend([value, observed - value, value - margin, value + margin].map(number));
                writer.write_record(cells)?;
            }
        }
        writer.flush()
    }
}
