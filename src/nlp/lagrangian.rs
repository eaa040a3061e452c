//! The Lagrangian `weight f + sum multiplier c`, compiled with those factors as inputs: its gradient and sparse Hessian.

use crate::codegen::{Compiled, Evaluator};
use crate::error::Error;
use crate::ir::sparsity::{Colouring, Pattern};
use crate::ir::{Graph, Id, Tape};
use crate::linalg::Matrix;
use crate::model::Model;

/// The most numbers in the Hessian-vector products that make one Hessian.
const MOST_PRODUCT_ENTRIES: usize = 10_000_000;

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
        let weight = g.input(n + terms.len());
        let weighted = g.mul(weight, objective[0]);
        let sum = g.add(weighted, rows);
        let tape = Tape { inputs: n + terms.len() + 1, ..g.extract(&[sum]) };

        let too_dense = || Error::new("the problem has too many second derivatives to list");
        let pattern = Pattern::of_hessian(&tape, n).ok_or_else(too_dense)?;
        let colouring = Colouring::of(&pattern);
        if colouring.count * n > MOST_PRODUCT_ENTRIES {
            return Err(too_dense());
        }
        let mut entries = Vec::new();
        for (j, rows) in pattern.0.iter().enumerate() {
            entries.extend(rows.iter().map(|&i| (i as usize, j)).filter(|&(i, _)| i >= j));
        }
        Ok(Self { compiled: Compiled::new(tape.into(), n)?, entries, colouring })
    }

    pub fn gradient(&self, x: &[f64], multipliers: &[f64]) -> Vec<f64> {
        let mut gradient = vec![0.0; x.len()];
        self.compiled.evaluator().gradient(&[x, multipliers, &[1.0]].concat(), &mut gradient);
        gradient
    }

    pub fn hessian(&self, x: &[f64], multipliers: &[f64]) -> Result<Vec<f64>, Error> {
        self.weighted_hessian(&mut self.evaluator(), x, multipliers, 1.0)
    }

    pub fn evaluator(&self) -> Evaluator<'_> {
        self.compiled.evaluator()
    }

    /// The Hessian's value at each of [`Self::entries`], from one Hessian-vector product for each colour.
    pub fn weighted_hessian(
        &self,
        evaluator: &mut Evaluator,
        x: &[f64],
        multipliers: &[f64],
        weight: f64,
    ) -> Result<Vec<f64>, Error> {
        if self.entries.is_empty() {
            return Ok(Vec::new());
        }
        let mut directions = Matrix::zeros(x.len(), self.colouring.count);
        for (i, &colour) in self.colouring.colours.iter().enumerate() {
            directions[(i, colour)] = 1.0;
        }
        let products = evaluator.hessian_times(&[x, multipliers, &[weight]].concat(), &directions)?;
        Ok(self.entries.iter().map(|&(i, j)| products[self.colouring.source(i, j)]).collect())
    }

    /// The Hessian-vector products that a Hessian takes.
    pub fn products(&self) -> usize {
        if self.entries.is_empty() { 0 } else { self.colouring.count }
    }
}
