//! A fitted model on any rows, with the standard error of its value.

use super::covariance::Covariance;
use crate::budget::Budget;
use crate::error::Error;
use crate::ir::Graph;
use crate::ir::structure::WeightedSum;
use crate::least_squares::{Data, FINE, Formulas, Frame, Residuals, Segment, Signals, is_affine};
use crate::linalg::Matrix;
use crate::model::regression::Input;
use rustc_hash::FxHashSet;
use std::sync::Arc;

pub struct Predictor {
    pub formulas: Arc<Formulas>,
    /// A parameter that is a choice among values has its place in their list.
    pub parameters: Vec<f64>,
    pub covariance: Covariance,
}

/// The places of the rows in which the time of some state has no value.
fn timeless_rows(segment: &Segment) -> impl Iterator<Item = u32> {
    let is_timeless = |&row: &usize| segment.states.iter().any(|(_, times)| !times[row].is_finite());
    (0..segment.rows()).filter(is_timeless).map(|row| segment.places[row])
}

impl Predictor {
    /// The inputs that a response's right side depends on.
    pub fn inputs(&self, response: usize) -> Vec<usize> {
        self.formulas.inputs_of(&self.formulas.right_side(response))
    }

    /// A response's right side and its standard error in each row of a frame. NaN where a cell or a parameter is missing.
    pub fn at(&self, response: usize, frame: &Frame) -> Result<Vec<[f64; 2]>, Error> {
        self.under(&self.formulas.signals(frame)?, response, frame)
    }

    /// [`Self::at`], with the held inputs that these signals give.
    pub fn under(&self, signals: &Signals, response: usize, frame: &Frame) -> Result<Vec<[f64; 2]>, Error> {
        let mut predictions = vec![[f64::NAN; 2]; frame[0].len()];
        let residuals = Residuals::new(self.rows_with_a_value(response, frame, signals)?, FINE, Budget::endless());
        let mut scratch = residuals.scratch();
        for (k, segment) in residuals.data.segments.iter().enumerate() {
            let mut which: Vec<usize> = segment.reads().collect();
            if which.iter().any(|&i| self.parameters[i].is_nan()) {
                continue;
            }
            which.sort_unstable();
            which.dedup();
            let covariance = self.covariance.among(&which);
            let visited = residuals.visit(k, &self.parameters, &which, &mut scratch, |block, _| {
                let mut slopes = Matrix::zeros(block.rows.len(), which.len());
                for (column, &i) in slopes.as_mut_slice().chunks_exact_mut(block.rows.len()).zip(&which) {
                    block.slopes(i, column);
                }
                let variances = (&slopes * &covariance).component_mul(&slopes).column_sum();
                for (row, &place) in segment.places[block.rows.clone()].iter().enumerate() {
                    let error = if variances[row] < 0.0 { 0.0 } else { variances[row].sqrt() };
                    predictions[place as usize] = [block.values()[row], error];
                }
                Some(())
            });
            if visited.is_none() {
                return Err(Error::new("the solution of the differential equations does not reach all of these times"));
            }
        }
        Ok(predictions)
    }

    /// The rows of a frame that have all their cells, and a time for each state.
    fn rows_with_a_value(&self, response: usize, frame: &Frame, signals: &Signals) -> Result<Data, Error> {
        let mut rows = self.formulas.complete_rows(&self.inputs(response), frame);
        let mut segments = self.formulas.segments(response, frame, &rows, None, signals, Budget::endless())?;
        let timeless: FxHashSet<u32> = segments.iter().flat_map(timeless_rows).collect();
        if !timeless.is_empty() {
            rows.retain(|row| !timeless.contains(row));
            segments = self.formulas.segments(response, frame, &rows, None, signals, Budget::endless())?;
        }
        Ok(Data { formulas: self.formulas.clone(), segments })
    }

    /// The terms of a response that is a sum, each with its parameters and its value in each row of a frame. Those that
    /// are linear in their parameters make one, the baseline.
    pub fn components(&self, response: usize, frame: &Frame) -> Vec<(Vec<usize>, Vec<f64>)> {
        let right = self.formulas.right_side(response);
        let count = self.parameters.len();
        let all_parameters: Vec<usize> = (0..count).collect();
        let (mut graph, outputs) = Graph::of(&right);
        let mut components = Vec::new();
        let mut baseline = Vec::new();
        let WeightedSum { offset, terms } = WeightedSum::of(&graph, outputs[0], |_, _| false);
        for (weight, term) in terms {
            let list =
                if is_affine(&graph.extract(&[term]), &all_parameters) { &mut baseline } else { &mut components };
            list.push(graph.scale(weight, term));
        }
        let is_plain = |&i: &usize| matches!(self.formulas.input(i), None | Some(Input::Column(_)));
        if components.len() < 2 || !right.inputs_read().iter().all(is_plain) {
            return Vec::new();
        }
        if !baseline.is_empty() {
            baseline.push(graph.literal(offset));
            components.push(graph.sum(&baseline));
        }
        let rows: Vec<u32> = (0..frame[0].len() as u32).collect();
        let evaluate = |&id: &_| {
            let component = graph.extract(&[id]);
            let mut fitted = Graph::default();
            let input =
                |graph: &mut Graph, i: usize| if i < count { graph.number(self.parameters[i]) } else { graph.input(i) };
            let output = fitted.import(&component, input);
            let parameters = component.inputs_read().into_iter().filter(|&i| i < count).collect();
            (parameters, self.formulas.on_rows(&fitted.extract(&output), frame, &rows).to_vec())
        };
        components.iter().map(evaluate).collect()
    }
}
