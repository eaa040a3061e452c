//! A fitted model on any rows, with the standard error of its value.

use super::data::{Data, Frame, Segment};
use super::formula::Formulas;
use super::residuals::{FINE, Rows};
use crate::budget::Budget;
use crate::error::Error;
use crate::ir::Graph;
use crate::ir::structure::WeightedSum;
use crate::linalg::Matrix;
use crate::model::regression::SIDES;
use rustc_hash::FxHashSet;
use std::sync::Arc;

pub struct Predictor {
    pub formulas: Arc<Formulas>,
    /// With the place of each choice.
    pub parameters: Vec<f64>,
    pub covariance: Matrix,
}

/// Those in which the time of some state has no value.
fn timeless_rows(segment: &Segment) -> impl Iterator<Item = u32> {
    let is_timeless = |&row: &usize| segment.states.iter().any(|(_, times)| !times[row].is_finite());
    (0..segment.rows()).filter(is_timeless).map(|row| segment.places[row])
}

impl Predictor {
    /// The inputs that a response's right side depends on.
    pub fn inputs(&self, response: usize) -> Vec<usize> {
        self.formulas.inputs_of(&self.formulas.output(SIDES * response + 2))
    }

    /// A response's right side and its standard error in each row of a frame. NaN where a cell or a parameter is missing.
    pub fn at(&self, response: usize, frame: &Frame) -> Result<Vec<[f64; 2]>, Error> {
        let budget = Budget::new(0, 1, None, None);
        let mut all = vec![[f64::NAN; 2]; frame[0].len()];
        let mut own = self.formulas.complete_rows(&self.inputs(response), frame);
        let mut segments = self.formulas.segments(response, frame, &own, None, &budget)?;
        let timeless: FxHashSet<u32> = segments.iter().flat_map(timeless_rows).collect();
        if !timeless.is_empty() {
            own.retain(|row| !timeless.contains(row));
            segments = self.formulas.segments(response, frame, &own, None, &budget)?;
        }
        let rows = Rows::new(Data { formulas: self.formulas.clone(), segments }, FINE, &budget);
        let mut scratch = rows.scratch();
        for (k, segment) in rows.data.segments.iter().enumerate() {
            let mut which: Vec<usize> = segment.reads().collect();
            if which.iter().any(|&i| self.parameters[i].is_nan()) {
                continue;
            }
            which.sort_unstable();
            which.dedup();
            let covariance = crate::linalg::restrict(&self.covariance, &which);
            rows.visit(k, &self.parameters, &which, &mut scratch, |block, _| {
                let mut slopes = Matrix::zeros(block.rows.len(), which.len());
                slopes
                    .as_mut_slice()
                    .chunks_exact_mut(block.rows.len())
                    .zip(&which)
                    .for_each(|(column, &i)| block.slopes(i, column));
                let variances = (&slopes * &covariance).component_mul(&slopes).column_sum();
                for ((&place, &value), variance) in
                    segment.places[block.rows.clone()].iter().zip(block.values()).zip(&variances)
                {
                    all[place as usize] = [value, if *variance < 0.0 { 0.0 } else { variance.sqrt() }];
                }
                Some(())
            })
            .ok_or_else(|| {
                Error::new("the solution of the differential equations does not reach all of these times")
            })?;
        }
        Ok(all)
    }

    /// The terms of a response that is a sum, each with its parameters and its value in each row of a frame. Those that
    /// are linear in their parameters make one, the baseline.
    pub fn components(&self, response: usize, frame: &Frame) -> Vec<(Vec<usize>, Vec<f64>)> {
        let right = self.formulas.output(SIDES * response + 2);
        let count = self.parameters.len();
        let (mut graph, outputs) = Graph::of(&right);
        let mut curved = Vec::new();
        let mut straight = Vec::new();
        let WeightedSum { offset, terms } = WeightedSum::of(&graph, outputs[0], |_, _| false);
        for (weight, term) in terms {
            let scaled = graph.scale(weight, term);
            let own = graph.extract(&[term]);
            let is_curved = !super::separation::is_affine(&own, &(0..count).collect::<Vec<_>>());
            if is_curved { &mut curved } else { &mut straight }.push(scaled);
        }
        if curved.len() < 2
            || right
                .inputs_read()
                .iter()
                .any(|&i| !matches!(self.formulas.input(i), None | Some(crate::model::regression::Input::Column(_))))
        {
            return Vec::new();
        }
        if !straight.is_empty() {
            straight.push(graph.literal(offset));
            curved.push(graph.sum(&straight));
        }
        let rows: Vec<u32> = (0..frame[0].len() as u32).collect();
        let component = |&id: &_| {
            let own = graph.extract(&[id]);
            let mut fixed = Graph::default();
            let output = fixed.import(&own, |g, i| if i < count { g.number(self.parameters[i]) } else { g.input(i) });
            let read = own.inputs_read().into_iter().filter(|&i| i < count).collect();
            (read, self.formulas.on_rows(&fixed.extract(&output), frame, &rows).to_vec())
        };
        curved.iter().map(component).collect()
    }
}
