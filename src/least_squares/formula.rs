//! The formulas of a model, compiled to run on many rows at once.

use super::limit;
use crate::budget::Budget;
use crate::codegen::{Kernel, cost_of, gradient_kernel};
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::func::{MAX, MIN};
use crate::ir::{Graph, Id, Node, Tape};
use crate::limits;
use crate::model::Model;
use crate::model::regression::{Input, Regression, SIDES};
use crate::ode::System;

/// Rows that are reduced at once. A dozen columns of them fit in the first-level cache.
const BLOCK: usize = 256;
/// A block is a whole number of the widest pairs of vectors.
const LANES_AT_ONCE: usize = 16;

/// The right side of one response, or how far a constraint is broken.
pub struct Formula {
    /// The right side. It reads its slots, which hold parameters, then its states and then its columns.
    pub right: Tape,
    /// The left side less the right, with the same inputs.
    pub residual: Tape,
    /// For each of those inputs, the model's.
    pub inputs: Vec<usize>,
    /// How many of them are parameters, and how many are states.
    pub slots: usize,
    pub states: usize,
    /// The right side, and its gradient by the slots and the states.
    pub kernel: Kernel,
    pub lanes: usize,
    pub cost: u64,
}

/// A model's differential equations, with the model's input for each of their parameters and constants.
pub struct Dynamics {
    pub system: System,
    pub inputs: Vec<usize>,
    /// Those of the `inputs` that are columns measured while the time goes on, ascending.
    pub held: Vec<usize>,
}

impl Dynamics {
    /// Which of an experiment's constants an input of the model is.
    pub fn constant_of(&self, input: usize) -> Option<usize> {
        self.inputs.binary_search(&input).ok()?.checked_sub(self.system.parameters)
    }
}

/// A model to fit.
pub struct Formulas {
    pub model: Model,
    pub regression: Regression,
    pub dynamics: Option<Dynamics>,
    /// For each parameter that belongs to a group, one of its family that stands for all: `k[a]` for `k[a]` and `k[b]`.
    pub families: Vec<Option<usize>>,
}

impl Formula {
    /// `sides` reads the model's inputs, and outputs the residual, the left side and the right side.
    fn new(mut sides: Tape, formulas: &Formulas, rows: usize, budget: &Budget) -> Result<Self, Error> {
        let inputs = sides.compact_inputs();
        let slots = inputs.iter().filter(|&&i| formulas.is_parameter(i)).count();
        let states = inputs.iter().filter(|&&i| formulas.is_state(i)).count();
        if slots > limits::PARAMETERS_OF_A_ROW {
            let most = limits::PARAMETERS_OF_A_ROW;
            return Err(Error::new(format!("a row of a model can read at most {most} parameters; this reads {slots}")));
        }
        let right = sides.extract(&sides.outputs[2..]);
        let lanes = rows.next_multiple_of(LANES_AT_ONCE).clamp(LANES_AT_ONCE, BLOCK);
        let kernel = budget.prepare(|| gradient_kernel(&right, slots + states, lanes, budget))?;
        Ok(Self {
            residual: sides.extract(&sides.outputs[..1]),
            cost: cost_of(&right),
            right,
            inputs,
            slots,
            states,
            kernel,
            lanes,
        })
    }
}

impl Formulas {
    pub fn new(model: Model, regression: Regression, budget: &Budget) -> Result<Self, Error> {
        let mut families = vec![None; model.variables.len()];
        for input in &regression.inputs {
            if let Input::Grouped(family) = input {
                let first = family.members.values().next().map(|&first| families[first].unwrap_or(first));
                family.members.values().for_each(|&i| families[i] = first);
            }
        }
        let mut formulas = Self { model, regression, dynamics: None, families };
        formulas.dynamics = formulas.dynamics(budget)?;
        Ok(formulas)
    }

    /// What an input of the model reads, or `None` if it is a variable.
    pub fn input(&self, i: usize) -> Option<&Input> {
        self.regression.inputs.get(i.checked_sub(self.model.variables.len())?)
    }

    pub fn is_parameter(&self, input: usize) -> bool {
        matches!(self.input(input), None | Some(Input::Grouped(_)))
    }

    pub fn is_state(&self, input: usize) -> bool {
        matches!(self.input(input), Some(Input::State { .. }))
    }

    pub fn right_side_id(&self, response: usize) -> Id {
        self.model.formula.outputs[SIDES * response + 2]
    }

    pub fn right_side(&self, response: usize) -> Tape {
        self.model.formula.extract(&[self.right_side_id(response)])
    }

    pub fn output(&self, k: usize) -> Tape {
        self.model.formula.extract(&self.model.formula.outputs[k..=k])
    }

    pub fn sides(&self, response: usize) -> Tape {
        self.model.formula.extract(&self.model.formula.outputs[SIDES * response..][..SIDES])
    }

    /// Whether an input is `t`, or a column that is the time of some state.
    fn is_time(&self, i: usize) -> bool {
        let tape = &self.model.formula;
        let is_its_time = |input: &Input| match input {
            Input::State { time, .. } => tape[tape.outputs[*time]] == Node::Input(i as u32),
            _ => false,
        };
        matches!(self.input(i), Some(Input::Time))
            || matches!(self.input(i), Some(Input::Column(k)) if self.regression.columns[*k].name == "t")
            || self.regression.inputs.iter().any(is_its_time)
    }

    fn dynamics(&self, budget: &Budget) -> Result<Option<Dynamics>, Error> {
        let Some(equations) = &self.regression.equations else { return Ok(None) };
        let formula = &self.model.formula;
        let [rates, initial] =
            [&equations.rates, &equations.initial].map(|outputs| formula.extract(&formula.outputs[outputs.clone()]));
        if initial.inputs_read().into_iter().any(|i| self.is_time(i)) {
            return Err(Error::new("an initial value cannot read the time"));
        }
        let mut inputs = [rates.inputs_read(), initial.inputs_read()].concat();
        inputs.retain(|&i| !self.is_time(i) && !self.is_state(i));
        inputs.sort_unstable();
        inputs.dedup();
        // The solver wants the parameters and constants first, then the time, and then the states.
        let renumbered = |tape: &Tape, count: usize| {
            let mut graph = Graph::default();
            let outputs = graph.import(tape, |graph, i| match self.input(i) {
                Some(Input::State { state, .. }) => graph.input(inputs.len() + 1 + state),
                _ => graph.input(inputs.binary_search(&i).unwrap_or(inputs.len())),
            });
            Tape { inputs: count, ..graph.extract(&outputs) }
        };
        let rates = renumbered(&rates, inputs.len() + 1 + rates.outputs.len());
        let initial = renumbered(&initial, inputs.len());
        let parameters = inputs.iter().filter(|&&i| !matches!(self.input(i), Some(Input::Column(_)))).count();
        Ok(Some(Dynamics {
            system: System::new(rates, initial, parameters, equations.start, budget)?,
            inputs,
            held: Vec::new(),
        }))
    }

    /// Whether a response has no value wherever this input is zero.
    pub fn is_singular(&self, response: usize, input: usize) -> bool {
        let right = self.right_side(response);
        let mut inputs = vec![Interval::ALL; right.inputs];
        inputs[input] = Interval::ZERO;
        right.value(&inputs).is_empty()
    }

    /// Compiles a response for about so many rows. In them the inputs `zeros` are zero, and it takes its limit if it has one.
    pub fn response(&self, response: usize, zeros: &[usize], rows: usize, budget: &Budget) -> Result<Formula, Error> {
        let sides = self.sides(response);
        let limit = if zeros.is_empty() { None } else { limit::at_zero(&self.right_side(response), zeros) };
        let Some(limit) = limit else { return Formula::new(sides, self, rows, budget) };
        let (mut graph, left) = Graph::of(&sides.extract(&sides.outputs[1..2]));
        let right = graph.import(&limit, Graph::input)[0];
        let residual = graph.sub(left[0], right);
        Formula::new(graph.extract(&[residual, left[0], right]), self, rows, budget)
    }

    /// By how much a constraint is broken once it is shifted by its one column.
    pub fn constraint(&self, j: usize, budget: &Budget) -> Result<Formula, Error> {
        let rows = &self.model.row_values;
        let allowed = self.model.rows[j].allowed;
        let (mut graph, value) = Graph::of(&rows.extract(&rows.outputs[j..=j]));
        let shift = graph.input(rows.inputs);
        let shifted = graph.add(value[0], shift);
        let zero = graph.number(0.0);
        let mut past = |end: f64, side| {
            let distance = graph.shift(shifted, -end);
            if allowed.is_point() { distance } else { graph.call2(side, distance, zero) }
        };
        let excess = if allowed.hi.is_finite() { past(allowed.hi, &MAX) } else { past(allowed.lo, &MIN) };
        let residual = graph.neg(excess);
        let formula = Formula::new(graph.extract(&[residual, zero, excess]), self, 1, budget)?;
        // The shift is no input of the model, and so has passed for a variable.
        Ok(Formula { slots: formula.slots - 1, ..formula })
    }
}
