//! The likely size of each parameter, by dimensional analysis.
//!
//! The terms of a sum are alike in size, a function's argument is about 1, and a state changes by its own size in some
//! time. In logarithms these are linear equations, which are solved by least squares for any such time. In a model with no
//! differential equation, a length along its predictor takes the place of that time. The sizes only guide a search.

use super::data::Data;
use crate::ir::func::{ATAN2, Func, HYPOT, POW, SQRT, Trait};
use crate::ir::{Id, Node, Tape};
use crate::linalg::{Matrix, Vector, least_squares};
use crate::model::regression::Input;
use rustc_hash::FxHashMap;

// The weights of the equations. Those between the terms of a sum, and between a rate and its state, have 1.
/// A response is as large as its data.
const WEIGHT_OF_DATA: f64 = 3.0;
/// A function's argument is about 1.
const WEIGHT_OF_ARGUMENTS: f64 = 0.5;
/// A state is as large as its initial value.
const WEIGHT_OF_INITIAL_VALUES: f64 = 0.2;
/// Every size is about 1, which decides those that nothing else does.
const WEIGHT_OF_UNITY: f64 = 1e-3;

/// The most unknowns times nodes that are analysed.
const LARGEST: usize = 2_000_000;

/// The one column along which a model varies.
#[derive(Clone, Copy)]
pub struct Predictor {
    pub input: usize,
    /// Whether it keeps far from zero, so that only its difference from something is a length.
    pub is_offset: bool,
}

/// A size as a power of the time: `ln(size) = constant + power ln(time)`.
#[derive(Clone, Copy, Default)]
pub struct ScalingLaw {
    constant: f64,
    power: f64,
}

impl ScalingLaw {
    pub fn log_size(self, log_time: f64) -> f64 {
        self.constant + self.power * log_time
    }
}

/// The logarithm of a size as a linear form: a coefficient for each unknown, then a constant, and last the coefficient
/// of the time's logarithm. `None` for a node that has no size, such as zero.
type LogSize = Option<Vector>;

/// A pass over the model that gives each node its [`LogSize`], and gathers the equations between them.
struct Analysis<'a> {
    data: &'a Data,
    tape: &'a Tape,
    predictor: Option<Predictor>,
    /// The unknowns are the states and then the parameters. This has the unknown of each input that is a parameter.
    parameters: FxHashMap<usize, usize>,
    unknowns: usize,
    sizes: Vec<LogSize>,
    /// For each node that is a multiple of an offset predictor, the ratio of a length along that to its size.
    offset_ratios: Vec<LogSize>,
    /// Forms that should be zero.
    equations: Vec<Vector>,
}

fn greatest(cells: &[f64]) -> f64 {
    cells.iter().map(|x| x.abs()).fold(0.0, f64::max)
}

impl Analysis<'_> {
    fn basis(&self, k: usize) -> Vector {
        Vector::from_fn(self.unknowns + 2, |i, _| f64::from(i == k))
    }

    fn time(&self) -> Vector {
        self.basis(self.unknowns + 1)
    }

    fn number(&self, value: f64) -> LogSize {
        value.is_normal().then(|| self.basis(self.unknowns) * value.abs().ln())
    }

    fn size(&self, id: Id) -> LogSize {
        self.sizes[id.index()].clone()
    }

    fn equate(&mut self, a: LogSize, b: LogSize, weight: f64) {
        if let (Some(a), Some(b)) = (a, b) {
            self.equations.push((a - b) * weight);
        }
    }

    /// Equates the sizes of two nodes that must have the same units, and returns their mean.
    fn common_size(&mut self, a: Id, b: Id) -> LogSize {
        self.equate(self.size(a), self.size(b), 1.0);
        match (self.size(a), self.size(b)) {
            (Some(a), Some(b)) => Some((a + b) / 2.0),
            (a, b) => a.or(b),
        }
    }

    /// The greatest cell of the column that an input reads, in a formula or in the differential equations.
    fn greatest_cell(&self, input: usize) -> Option<f64> {
        let dynamics = self.data.formulas.dynamics.as_ref();
        let constant = dynamics.and_then(|dynamics| dynamics.constant_of(input));
        let mut cells = Vec::new();
        for segment in self.data.measured() {
            cells.extend(segment.column_of(input).map(|column| greatest(column)));
            cells
                .extend(segment.experiment.as_ref().zip(constant).map(|(experiment, k)| experiment.constants[k].abs()));
        }
        cells.into_iter().reduce(f64::max)
    }

    fn size_of_input(&self, input: usize) -> LogSize {
        if let Some(&Input::State { state, .. }) = self.data.formulas.input(input) {
            return Some(self.basis(state));
        }
        if let Some(&unknown) = self.parameters.get(&input) {
            return Some(self.basis(unknown));
        }
        let is_length = self.predictor.is_some_and(|predictor| predictor.input == input && !predictor.is_offset);
        match self.greatest_cell(input) {
            Some(cell) if !is_length => self.number(cell),
            _ => Some(self.time()),
        }
    }

    fn size_of_call(&mut self, function: Func, a: Id, b: Id) -> LogSize {
        let one = self.number(1.0);
        if function == &SQRT {
            Some(self.size(a)? / 2.0)
        } else if function == &POW {
            self.equate(self.size(b), one, 1.0);
            Some(self.size(a)? * self.tape.constant(b).map_or(1.0, |power| power.value))
        } else if function == &ATAN2 || function.has(Trait::Comparison) {
            self.common_size(a, b).and(one)
        } else if function == &HYPOT || function.has(Trait::Piecewise) {
            self.common_size(a, b)
        } else {
            self.equate(self.size(a), one.clone(), WEIGHT_OF_ARGUMENTS);
            one
        }
    }

    /// The offset ratio of the first of a node's operands that has one.
    fn inherited_ratio(&self, node: Node) -> LogSize {
        node.operands().into_iter().find_map(|id| self.offset_ratios[id.index()].clone())
    }

    fn offset_ratio_of(&self, node: Node) -> LogSize {
        match (node, self.predictor) {
            (Node::Input(i), Some(Predictor { input, is_offset: true })) if input == i as usize => {
                Some(self.time() - self.number(self.greatest_cell(input)?)?)
            }
            (Node::Neg(_) | Node::Mul(..) | Node::Div(..), _) => self.inherited_ratio(node),
            _ => None,
        }
    }

    fn size_of(&mut self, node: Node) -> LogSize {
        match node {
            Node::Const(c) => self.number(self.tape.constants[c as usize].value),
            Node::Input(i) => self.size_of_input(i as usize),
            Node::Neg(a) => self.size(a),
            Node::Add(a, b) | Node::Sum(a, b) | Node::Sub(a, b) | Node::Select(_, a, b) => {
                let size = self.common_size(a, b)?;
                // In `year - 2000` the offset cancels, and only a length is left.
                Some(self.inherited_ratio(node).map_or(size.clone(), |ratio| size + ratio))
            }
            Node::Mul(a, b) => Some(self.size(a)? + self.size(b)?),
            Node::Div(a, b) => Some(self.size(a)? - self.size(b)?),
            Node::Powi(a, power) => Some(self.size(a)? * power as f64),
            Node::Call(function, a, b) => self.size_of_call(function, a, b),
            _ => None,
        }
    }

    /// Ties the responses to the data, and the rates and initial values to their states.
    fn equate_outputs(&mut self) {
        let formulas = &self.data.formulas;
        let outputs = &self.tape.outputs;
        for response in 0..formulas.regression.responses.len() {
            let observed =
                self.data.of_response(response).map(|segment| greatest(&segment.observed)).fold(0.0, f64::max);
            self.equate(self.size(formulas.right_side_id(response)), self.number(observed), WEIGHT_OF_DATA);
        }
        let Some(equations) = &formulas.regression.equations else { return };
        for (state, (rate, initial)) in equations.rates.clone().zip(equations.initial.clone()).enumerate() {
            self.equate(self.size(outputs[rate]), Some(self.basis(state) - self.time()), 1.0);
            self.equate(self.size(outputs[initial]), Some(self.basis(state)), WEIGHT_OF_INITIAL_VALUES);
        }
    }

    /// The law of each unknown. The constants and the powers of time are two right sides of one system.
    fn solve(mut self) -> Vec<ScalingLaw> {
        let n = self.unknowns;
        for unknown in 0..n {
            self.equate(Some(self.basis(unknown)), self.number(1.0), WEIGHT_OF_UNITY);
        }
        let equations = &self.equations;
        let matrix = Matrix::from_fn(equations.len(), n, |i, k| equations[i][k]);
        let [constants, powers] = [n, n + 1].map(|column| {
            let right_side = Vector::from_fn(equations.len(), |i, _| -equations[i][column]);
            least_squares(matrix.clone(), &right_side).unwrap_or(Vector::zeros(n))
        });
        constants.iter().zip(&powers).map(|(&constant, &power)| ScalingLaw { constant, power }).collect()
    }
}

/// The law of each parameter, or of none if the model is too large. The parameters of one group share theirs.
pub fn scaling_laws(data: &Data, predictor: Option<Predictor>) -> FxHashMap<usize, ScalingLaw> {
    let formulas = &data.formulas;
    let tape = &*formulas.model.formula;
    let states = formulas.regression.equations.as_ref().map_or(0, |equations| equations.rates.len());
    let inputs = tape.inputs_read().into_iter().filter(|&input| formulas.is_parameter(input));
    let parameters: FxHashMap<usize, usize> = inputs.zip(states..).collect();
    let unknowns = states + parameters.len();
    let mut laws = FxHashMap::default();
    if unknowns * tape.nodes.len() > LARGEST {
        return laws;
    }
    let mut analysis = Analysis {
        data,
        tape,
        predictor,
        parameters: parameters.clone(),
        unknowns,
        sizes: Vec::new(),
        offset_ratios: Vec::new(),
        equations: Vec::new(),
    };
    for &node in &tape.nodes {
        let size = analysis.size_of(node);
        analysis.sizes.push(size);
        analysis.offset_ratios.push(analysis.offset_ratio_of(node));
    }
    analysis.equate_outputs();
    let solved = analysis.solve();
    for (input, unknown) in parameters {
        match formulas.input(input) {
            Some(Input::Grouped(family)) => laws.extend(family.members.values().map(|&i| (i, solved[unknown]))),
            _ => laws.extend([(input, solved[unknown])]),
        }
    }
    laws
}
