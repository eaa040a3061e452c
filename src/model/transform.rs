//! Transformations, each of which makes a model from a model.

use super::{Bound, Model};
use crate::ir::func::{EXP, MAX, MIN};
use crate::ir::parts::{minimised, parts_of, splits};
use crate::ir::{Constant, Graph, Id, Tape};
use crate::linalg::gather;

/// In logarithms, a variable is kept between the reciprocal of this and this, where its products stay finite.
const LOGARITHMIC_REACH: f64 = 1e100;
/// The length of a logarithm: most steps then change the variable by up to a few orders of magnitude.
const LOGARITHMIC_LENGTH: f64 = 3.0;

/// One of the models into which another splits.
pub struct Piece {
    /// The places of its variables in the whole.
    pub places: Vec<usize>,
    pub model: Model,
}

impl Piece {
    /// The piece's coordinates of a point of the whole.
    pub fn select(&self, x: &[f64]) -> Vec<f64> {
        gather(x, &self.places)
    }
}

impl Model {
    /// A model in these variables with another function to minimise, and no rows.
    pub fn with_only(&self, formula: Tape) -> Self {
        Self { variables: self.variables.clone(), formula: formula.into(), ..Self::default() }
    }

    /// The variables and the rows alone, for what does not read the objective and so need not compile it.
    pub fn without_objective(&self) -> Self {
        let mut graph = Graph::default();
        let zero = graph.number(0.0);
        Self { formula: Tape { inputs: self.variables.len(), ..graph.extract(&[zero]) }.into(), ..self.clone() }
    }

    /// The model that minimises `sign * formula - offset`, and that offset. `1e18 + (x - 2)^2` needs the split.
    pub fn minimised(&self) -> (Self, Constant) {
        let (formula, offset) = minimised(&self.formula, self.maximize);
        (Self { maximize: false, formula, ..self.clone() }, offset)
    }

    /// The models that share no variable and whose minima add up to this one's. `None` if it does not split, as one
    /// with rows never does.
    pub fn split(&self) -> Option<Vec<Piece>> {
        if !self.rows.is_empty() || !splits(&self.formula, self.formula.outputs[0]) {
            return None;
        }
        let parts = parts_of(&self.formula);
        if parts.len() < 2 {
            return None;
        }
        let pieces = parts.into_iter().map(|part| {
            let variables = part.variables.iter().map(|&i| self.variables[i].clone()).collect();
            Piece { places: part.variables, model: Self { variables, formula: part.tape.into(), ..Self::default() } }
        });
        Some(pieces.collect())
    }

    /// The problem with each variable for which a length is given searched on that scale.
    pub fn scaled(&self, lengths: &[Option<f64>]) -> Self {
        let mut scaled = self.clone();
        for (variable, &length) in scaled.variables.iter_mut().zip(lengths) {
            variable.length = length.or(variable.length);
        }
        scaled
    }

    /// The problem with `exp(u)` in place of each variable that is marked. Its bounds are rounded, so its minima are
    /// only proposals for this one's.
    pub fn in_logarithms(&self, marked: &[bool]) -> Self {
        let logarithm =
            |bound: Bound| Bound::closed(bound.at.value.clamp(1.0 / LOGARITHMIC_REACH, LOGARITHMIC_REACH).ln());
        let mut variables = self.variables.clone();
        for (variable, _) in variables.iter_mut().zip(marked).filter(|&(_, &is_marked)| is_marked) {
            variable.lower = logarithm(variable.lower);
            variable.upper = logarithm(variable.upper);
            variable.start = variable.start.map(f64::ln);
            variable.length = Some(LOGARITHMIC_LENGTH);
        }
        self.substituted(variables, |graph, i| {
            let input = graph.input(i);
            if marked[i] { graph.call(&EXP, input) } else { input }
        })
    }

    /// The feasibility problem: to minimise the sum of the squares of the rows' violations, each divided by its size.
    pub fn least_violation(&self, sizes: &[f64]) -> Self {
        let (mut g, values) = Graph::of(&self.row_values);
        let mut terms: Vec<Id> = Vec::new();
        for ((row, value), size) in self.rows.iter().zip(values).zip(sizes) {
            let zero = g.number(0.0);
            for (end, beyond) in [(row.allowed.lo, &MIN), (row.allowed.hi, &MAX)] {
                if end.is_finite() {
                    let past = g.shift(value, -end);
                    let past = g.scale(Constant::exact(1.0 / size), past);
                    let violation = if row.allowed.is_point() { past } else { g.call2(beyond, zero, past) };
                    terms.push(g.powi(violation, 2));
                }
                if row.allowed.is_point() {
                    break;
                }
            }
        }
        let sum = g.sum(&terms);
        self.with_only(Tape { inputs: self.variables.len(), ..g.extract(&[sum]) })
    }
}
