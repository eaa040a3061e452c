//! The model itself.

use super::variable::Variable;
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::structure::degree;
use crate::ir::{Graph, Id, Tape};
use crate::limits;
use std::sync::Arc;

/// A row counts as met if it is broken by at most this share of its size. The manual promises this figure.
pub const FEASIBLE: f64 = 1e-9;

/// A constraint: `lower <= c(x) <= upper`. An end that is missing is infinite, and equal ends make an equality.
///
/// The ends are exact doubles. A limit that is not one, such as `pi`, belongs in `c`, where it keeps its enclosure.
#[derive(Clone, Debug)]
pub struct Row {
    pub label: String,
    /// What the problem calls it.
    pub name: Option<String>,
    pub allowed: Interval,
    /// Whether its value is a tree of comparisons, as [`logic`](super::logic) builds it.
    pub is_logic: bool,
}

impl Row {
    pub fn new(label: String, allowed: Interval) -> Self {
        Self { label, name: None, allowed, is_logic: false }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The variables are the first inputs of every tape.
    pub variables: Vec<Variable>,
    pub maximize: bool,
    /// The objective; for a fit, what its [`Regression`](super::regression::Regression) says.
    pub formula: Arc<Tape>,
    pub rows: Vec<Row>,
    /// An output for each row.
    pub row_values: Arc<Tape>,
}

pub fn check_row_count(count: usize) -> Result<(), Error> {
    if count > limits::CONSTRAINTS {
        return Err(Error::new(format!("the problem has more than {} constraints", limits::CONSTRAINTS)));
    }
    Ok(())
}

impl Model {
    /// Whether it has more than bounds: rows, integers or choices.
    pub fn is_constrained(&self) -> bool {
        !self.rows.is_empty() || self.variables.iter().any(|variable| variable.integer) || self.has_choices()
    }

    /// The box of its bounds.
    pub fn ranges(&self) -> Vec<Interval> {
        self.variables.iter().map(Variable::range).collect()
    }

    pub fn is_linear(&self) -> bool {
        [&self.formula, &self.row_values].into_iter().all(|tape| tape.loops.is_empty() && degree(tape) <= 1)
    }

    /// Whether it has both rows and integers.
    pub fn is_mixed_integer(&self) -> bool {
        !self.rows.is_empty() && self.variables.iter().any(|variable| variable.integer)
    }

    /// Refuses rows that would take too much memory. Each gets a tape of its own, so what they share is copied.
    pub fn check_rows(&self) -> Result<(), Error> {
        check_row_count(self.rows.len())?;
        let tape = &self.row_values;
        let most = limits::CONSTRAINT_SIZE;
        if self.rows.len().saturating_mul(tape.nodes.len()) <= most {
            return Ok(());
        }
        let mut extract = tape.extractor();
        let mut size = 0;
        for &output in &tape.outputs {
            size += extract(&[output]).nodes.len();
            if size > most {
                let help =
                    "if many of them share a long expression, make that a variable, with one constraint to define it";
                return Err(
                    Error::new(format!("the constraints have more than {most} operations in all")).with_help(help)
                );
            }
        }
        Ok(())
    }

    /// The start values, each moved to the nearest value that its variable can take. NaN where there is none.
    pub fn start(&self) -> Vec<f64> {
        let start = |variable: &Variable| {
            let Some(x) = variable.start else { return f64::NAN };
            let x = if variable.integer { x.round() } else { x };
            x.clamp(variable.range().lo, variable.range().hi)
        };
        self.variables.iter().map(start).collect()
    }

    /// One tape whose outputs are the objective and then the rows.
    pub fn joined(&self) -> Tape {
        let (mut graph, mut outputs) = Graph::of(&self.formula);
        outputs.extend(graph.import(&self.row_values, Graph::input));
        Tape { inputs: self.variables.len(), ..graph.extract(&outputs) }
    }

    /// The model with the first of `outputs` for its objective, and the rest for its rows.
    pub(super) fn with_outputs(self, graph: &Graph, outputs: &[Id]) -> Self {
        let tape = |outputs: &[Id]| Arc::new(Tape { inputs: self.variables.len(), ..graph.extract(outputs) });
        Self { formula: tape(&outputs[..1]), row_values: tape(&outputs[1..]), ..self }
    }

    /// The model in new variables. `substitute` gives each old variable, by its number, in terms of the new.
    pub(super) fn substituted(&self, variables: Vec<Variable>, substitute: impl Fn(&mut Graph, usize) -> Id) -> Self {
        let rewritten = |tape: &Tape| {
            let mut graph = Graph::default();
            let outputs = graph.import(tape, &substitute);
            Arc::new(Tape { inputs: tape.inputs.max(variables.len()), ..graph.extract(&outputs) })
        };
        Self { formula: rewritten(&self.formula), row_values: rewritten(&self.row_values), variables, ..self.clone() }
    }

    pub fn names(&self) -> Vec<String> {
        self.variables.iter().map(|variable| variable.name.clone()).collect()
    }
}
