//! The Lagrangian `f + sum multiplier c`, compiled with the multipliers as inputs: its gradient and sparse Hessian.

use crate::codegen::Compiled;
use crate::error::Error;
use crate::ir::sparsity::{Colouring, Pattern};
use crate::ir::{Graph, Id, Tape};
use crate::linalg::Matrix;
use crate::model::Model;

pub struct Lagrangian {
    compiled: Compiled,
    /// The row and column of each entry of the Hessian's lower triangle that can be other than zero, column by column.
    pub entries: Vec<(usize, usize)>,
    colouring: Colouring,
}

impl Lagrangian {
    pub fn new(model: &Model) -> Result<Self, Error> {
        let n = model.variables.len();
        let (mut g, objective) = Graph::of(&model.formula);
        let mut terms: Vec<Id> = Vec::new();
        for (j, row) in g.import(&model.row_values, Graph::input).into_iter().enumerate() {
            let multiplier = g.input(n + j);
            terms.push(g.mul(multiplier, row));
        }
        let rows = g.sum(&terms);
        let sum = g.add(objective[0], rows);
        let tape = Tape { inputs: n + terms.len(), ..g.extract(&[sum]) };

        let pattern = Pattern::of_hessian(&tape, n)
            .ok_or_else(|| Error::new("the problem has too many second derivatives to list"))?;
        let mut entries = Vec::new();
        for (j, rows) in pattern.0.iter().enumerate() {
            entries.extend(rows.iter().map(|&i| (i as usize, j)).filter(|&(i, _)| i >= j));
        }
        Ok(Self { compiled: Compiled::new(tape.into(), n)?, entries, colouring: Colouring::of(&pattern) })
    }

    pub fn gradient(&self, x: &[f64], multipliers: &[f64]) -> Vec<f64> {
        let mut gradient = vec![0.0; x.len()];
        self.compiled.evaluator().gradient(&[x, multipliers].concat(), &mut gradient);
        gradient
    }

    /// The Hessian's value at each of [`Self::entries`], from one Hessian-vector product for each colour.
    pub fn hessian(&self, x: &[f64], multipliers: &[f64]) -> Result<Vec<f64>, Error> {
        let mut directions = Matrix::zeros(x.len(), self.colouring.count);
        for (i, &colour) in self.colouring.colours.iter().enumerate() {
            directions[(i, colour)] = 1.0;
        }
        let products = self.compiled.evaluator().hessian_times(&[x, multipliers].concat(), &directions)?;
        Ok(self.entries.iter().map(|&(i, j)| products[self.colouring.source(i, j)]).collect())
    }

    #[cfg(test)]
    pub fn products(&self) -> usize {
        self.colouring.count
    }
}
