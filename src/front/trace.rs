//! Builds a model from the steps that a function was seen to take.

use super::{Parsed, operation};
use crate::budget::Budget;
use crate::error::Error;
use crate::ir::{Constant, FEWEST_ROWS, Graph, Id, Node, Rows, Source};
use crate::limits;
use crate::model::Builder;
use crate::model::regression::Regression;
use rustc_hash::FxHashMap;

/// A total of so many rows is a loop wherever it can be, since a trace is slower to write out than a text.
const LONG_LOOP: usize = 5000;
/// So many additions in a row are a list of like terms, which the compiler may keep as a loop.
const LONG_CHAIN: usize = 8;

/// What the Python package records. It is no part of the stable interface.
#[doc(hidden)]
#[derive(Clone)]
pub struct Trace {
    /// Each one's name, its bounds, and whether it is an integer.
    pub variables: Vec<(String, f64, f64, bool)>,
    /// An operation and the earlier steps that it takes. `x`, `number` and `column` take a place in their own lists,
    /// and `total` sums a step over the rows of the columns that it reads.
    pub steps: Vec<(String, Vec<usize>)>,
    pub numbers: Vec<f64>,
    pub columns: Vec<Vec<f64>>,
    pub objective: usize,
    /// Each constraint's label, step and ends.
    pub rows: Vec<(String, usize, f64, f64)>,
    /// In a fit, the step that the objective is a model of.
    pub observed: Option<usize>,
}

/// The name by which a fit's table knows a trace's column.
pub fn column_name(k: usize) -> String {
    format!("column_{k}")
}

fn damaged() -> Error {
    Error::new("the trace is damaged")
}

struct Reader<'a> {
    trace: &'a Trace,
    graph: &'a mut Graph,
    /// For each step, its node, unless it differs between rows.
    ids: Vec<Option<Id>>,
    is_summand: Vec<bool>,
}

impl Trace {
    fn operands(&self, step: usize) -> &[usize] {
        let (name, operands) = &self.steps[step];
        if ["x", "number", "column"].contains(&&**name) { &[] } else { operands }
    }

    /// Whether each step is an addition in a long chain of them.
    fn summands(&self) -> Vec<bool> {
        let before = |step: usize| match (&*self.steps[step].0, self.operands(step)) {
            ("add" | "sub", &[first, _]) => Some(first),
            _ => None,
        };
        let mut lengths = vec![0; self.steps.len()];
        for step in 0..self.steps.len() {
            lengths[step] = before(step).map_or(0, |first| lengths[first] + 1);
        }
        let mut is_summand = vec![false; self.steps.len()];
        for (step, first) in (0..self.steps.len()).rev().filter_map(|step| Some((step, before(step)?))) {
            is_summand[step] |= lengths[step] >= LONG_CHAIN;
            is_summand[first] |= is_summand[step] && lengths[first] > 0;
        }
        is_summand
    }

    pub(crate) fn read(&self, budget: &Budget) -> Result<Parsed, Error> {
        if self.variables.len() > limits::VARIABLES {
            return Err(Error::new(format!("a problem can have at most {} variables", limits::VARIABLES)));
        } else if (0..self.steps.len()).any(|step| self.operands(step).iter().any(|&operand| operand >= step)) {
            return Err(damaged());
        }
        let mut builder = Builder::default();
        let array = builder.array("x");
        for ((name, lower, upper, integer), k) in self.variables.iter().zip(0..) {
            let number = if *name == format!("x[{k}]") { builder.element(array, &[k]) } else { builder.variable(name) };
            builder.variables[number].narrow_to(*lower, *upper, *integer)?;
        }
        let read = self.steps.iter().filter(|(name, _)| name == "column" && self.observed.is_some());
        let columns: Vec<String> = (0..read.count()).map(column_name).collect();
        let numbers = columns.iter().map(|name| builder.variable(name)).collect();
        builder.arrange((0..self.variables.len()).collect(), numbers);

        let mut reader =
            Reader { trace: self, graph: &mut builder.graph, ids: Vec::new(), is_summand: self.summands() };
        for step in 0..self.steps.len() {
            let id = reader.step(step, budget)?;
            reader.ids.push(id);
        }
        let ids = reader.ids;
        let id = |step: usize| ids.get(step).copied().flatten().ok_or_else(damaged);
        match self.observed {
            Some(observed) => builder.regression(id(observed)?, id(self.objective)?),
            None => builder.objective(id(self.objective)?, false),
        }
        for (label, step, lower, upper) in &self.rows {
            builder.row_between(label.clone(), id(*step)?, *lower, *upper);
        }
        let regression = if self.observed.is_some() { Regression::plain(&columns) } else { Regression::default() };
        let cells = self.columns.iter().take(columns.len()).map(|cells| cells[..].into());
        let cells = (self.variables.len()..).zip(cells).collect();
        // A fit proves nothing, and could not settle on the isolated lines that a continuous exponent would add.
        let has_all_whole_powers = self.observed.is_none();
        Ok(Parsed { model: builder.finish(), regression, cells, has_all_whole_powers, ..Parsed::default() })
    }
}

impl Reader<'_> {
    fn step(&mut self, step: usize, budget: &Budget) -> Result<Option<Id>, Error> {
        let trace = self.trace;
        let count = self.trace.variables.len();
        let (name, operands) = &trace.steps[step];
        Ok(match (&**name, &operands[..]) {
            ("x", &[k]) if k < count => Some(self.graph.input(k)),
            ("number", &[k]) if k < trace.numbers.len() => Some(self.graph.literal(Constant::typed(trace.numbers[k]))),
            ("column", &[k]) if k < trace.columns.len() => trace.observed.map(|_| self.graph.input(count + k)),
            ("x" | "number" | "column", _) => return Err(damaged()),
            ("total", &[term]) => Some(self.total(term, budget)?),
            _ => match operands.iter().map(|&operand| self.ids[operand]).collect::<Option<Vec<Id>>>() {
                Some(operands) => Some(self.operation(step, &operands)?),
                None => None,
            },
        })
    }

    fn operation(&mut self, step: usize, operands: &[Id]) -> Result<Id, Error> {
        let name = &*self.trace.steps[step].0;
        if !self.is_summand[step] {
            return operation::apply(self.graph, name, operands);
        }
        let term = if name == "sub" { self.graph.neg(operands[1]) } else { operands[1] };
        Ok(self.graph.build(Node::Sum(operands[0], term)))
    }

    /// The last of these steps, given the nodes of those that are columns.
    fn term(&mut self, steps: &[usize], mut nodes: FxHashMap<usize, Id>) -> Result<Id, Error> {
        for &step in steps {
            if !nodes.contains_key(&step) {
                let operands = self.trace.operands(step).iter().map(|at| self.ids[*at].unwrap_or_else(|| nodes[at]));
                let id = self.operation(step, &operands.collect::<Vec<_>>())?;
                nodes.insert(step, id);
            }
        }
        Ok(nodes[&steps[steps.len() - 1]])
    }

    fn total(&mut self, term: usize, budget: &Budget) -> Result<Id, Error> {
        let trace = self.trace;
        let mut pending = vec![term];
        let mut seen = std::collections::BTreeSet::new();
        while let Some(step) = pending.pop() {
            if self.ids[step].is_none() && seen.insert(step) {
                pending.extend(trace.operands(step));
            }
        }
        let steps: Vec<usize> = seen.into_iter().collect();
        let columns = steps.iter().filter(|&&step| trace.steps[step].0 == "column");
        let columns: Vec<(usize, &[f64])> =
            columns.map(|&step| (step, &*trace.columns[trace.steps[step].1[0]])).collect();
        let count = columns.first().ok_or_else(damaged)?.1.len();
        if columns.iter().any(|(_, cells)| cells.len() != count) {
            return Err(damaged());
        }
        if count >= FEWEST_ROWS {
            let mut rows = Rows { count, sources: Vec::new(), first: 0 };
            let source =
                |&(step, cells): &(usize, &[f64])| (step, self.graph.source(&mut rows, Source::Data(cells.into())));
            let sources = columns.iter().map(source).collect();
            let term = self.term(&steps, sources)?;
            let is_wanted = count >= LONG_LOOP || !self.graph.is_better_written_out(term, &rows);
            if is_wanted && let Some(total) = self.graph.sum_over(term, &rows, budget) {
                return Ok(total);
            }
        }
        if (self.graph.nodes.len() + count * steps.len()) as u64 > limits::EXPANDED_SIZE {
            return Err(Error::new(format!("the function has more than {} steps in all", limits::EXPANDED_SIZE)));
        }
        let mut terms = Vec::with_capacity(count);
        for row in 0..count {
            if budget.is_over() {
                return Err(Error::stopped_while("read"));
            }
            let cell = |&(step, cells): &(usize, &[f64])| (step, self.graph.literal(Constant::typed(cells[row])));
            let cells = columns.iter().map(cell).collect();
            terms.push(self.term(&steps, cells)?);
        }
        Ok(self.graph.sum(&terms))
    }
}
