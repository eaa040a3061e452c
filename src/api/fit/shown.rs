//! The definitions that a fit is asked to show, with their standard errors. One that depends on a group has a value for each.

use crate::api::Values;
use crate::fit::{self, Fitted, Formulas, Frame};
use crate::front::Parsed;
use crate::ir::{Tape, ad};
use rustc_hash::FxHashMap;

/// One definition, which reads only the inputs `read` of the model.
struct Definition<'a> {
    formulas: &'a Formulas,
    frame: &'a Frame,
    /// Outputs the value, and then its slope by each of those inputs.
    gradient: Tape,
    read: Vec<usize>,
}

impl Definition<'_> {
    /// The columns by which its parameters are indexed.
    fn grouping(&self) -> Vec<usize> {
        self.formulas.columns_of(self.read.iter().copied().filter(|&i| self.formulas.is_parameter(i)))
    }

    /// The rows of each combination of labels that the table has, in the order of the labels.
    fn groups(&self, grouping: &[usize]) -> Vec<Vec<u32>> {
        let labels = |row: u32| grouping.iter().map(move |&column| self.frame[column][row as usize] as u64);
        let mut groups = fit::split(&self.formulas.complete_rows(&self.read, self.frame), labels);
        groups.sort_by(|a, b| labels(a[0]).cmp(labels(b[0])));
        groups
    }

    /// The cell of an input that is a column, if it is the same in all these rows.
    fn cell(&self, input: usize, rows: &[u32]) -> Option<f64> {
        let column = &self.frame[self.formulas.column_of(input)?];
        let first = column[*rows.first()? as usize];
        rows.iter().all(|&row| column[row as usize] == first).then_some(first)
    }

    /// The value in these rows, and its error by the first-order propagation of the covariance.
    fn estimate(&self, rows: &[u32], parameters: &[f64], fitted: &Fitted) -> [f64; 2] {
        let places: Vec<Option<usize>> = self
            .read
            .iter()
            .map(|&input| self.formulas.parameter(input, self.frame, rows.first().copied().unwrap_or(0)))
            .collect();
        let input = |(place, &input): (&Option<usize>, &usize)| {
            place.map_or_else(|| self.cell(input, rows), |i| Some(parameters[i]))
        };
        let Some(inputs) = places.iter().zip(&self.read).map(input).collect::<Option<Vec<f64>>>() else {
            return [f64::NAN; 2];
        };
        let outputs = self.gradient.values(&inputs);
        let mut slopes = FxHashMap::<usize, f64>::default();
        for (place, slope) in places.iter().zip(&outputs[1..]) {
            if let Some(i) = *place {
                *slopes.entry(i).or_default() += slope;
            }
        }
        let fit::Uncertainty { covariance, at_bound, is_known, .. } = &fitted.uncertainty;
        let pairs = slopes.iter().flat_map(|a| slopes.iter().map(move |b| (a, b)));
        let variance: f64 = pairs.map(|((&i, a), (&j, b))| a * b * covariance.at(i, j) * fitted.variance).sum();
        // A parameter that is held leaves the error to the others.
        let is_unfixed = |i: &usize| {
            let variable = &self.formulas.model.variables[*i];
            !(is_known[*i] || variable.integer || variable.range().is_point() || at_bound.contains(i))
        };
        let is_unknown =
            slopes.keys().any(is_unfixed) || (variance == 0.0 && slopes.keys().any(|i| at_bound.contains(i)));
        [outputs[0], if is_unknown { f64::NAN } else { variance.sqrt() }]
    }
}

/// A value is NaN if it differs between the rows of its group, and an error if the data do not fix what it reads.
pub fn values_and_errors(
    model: &Parsed,
    formulas: &Formulas,
    frame: &Frame,
    parameters: &[f64],
    fitted: &Fitted,
) -> (Values, Values) {
    let mut names = Vec::new();
    let mut estimates = Vec::new();
    for (name, &output) in model.shown.iter().zip(&model.shown_values.outputs) {
        let mut tape = model.shown_values.extract(&[output]);
        let read = tape.compact_inputs();
        let definition = Definition { formulas, frame, gradient: ad::gradient(&tape, read.len()), read };
        let grouping = definition.grouping();
        if grouping.is_empty() {
            names.push(name.clone());
            estimates.push(definition.estimate(&formulas.complete_rows(&definition.read, frame), parameters, fitted));
            continue;
        }
        for rows in definition.groups(&grouping) {
            let label = |&k: &usize| {
                Some(&*formulas.regression.columns[k].labels.as_ref()?[frame[k][rows[0] as usize] as usize])
            };
            names.push(format!("{name}[{}]", grouping.iter().filter_map(label).collect::<Vec<_>>().join(",")));
            estimates.push(definition.estimate(&rows, parameters, fitted));
        }
    }
    let names = names.into();
    [0, 1].map(|k| Values::new(&names, estimates.iter().map(|estimate| estimate[k]))).into()
}
