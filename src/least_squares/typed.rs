//! Recognises an objective that is a sum of squares over data, such as `sum((y[i] - a exp(-b x[i]))^2, i = 1..n)`, and
//! lends its search the methods of a fit.
//!
//! Squares of one shape become the rows of a table, whose columns are the constants in which they differ. The table need
//! not have every square: its methods only propose points, and each is finished on the objective itself.

use super::arms::Structure;
use super::data::{Data, SAMPLED_ROWS, Series};
use super::evaluator::Projected;
use super::formula::Formulas;
use super::residuals::{ROUGH, Residuals};
use super::separation::Separation;
use crate::budget::{Budget, Random, Stream};
use crate::ir::drawn_rows;
use crate::ir::structure::WeightedSum;
use crate::ir::{Constant, Graph, Id, Node, Tape};
use crate::model::Model;
use crate::model::regression::{Column, Input, Regression, Response};
use crate::search::{Arm, Evaluator, Method, Run, RunPlan, StandIn};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A shape gets into the table if it has so many squares, and this share of all. A few rows often fold to shapes of
/// their own, as where `x[i]` is 0.
const FEWEST_ROWS: usize = 5;
const LEAST_SHARE_OF_A_SHAPE: f64 = 0.1;
/// The table must have this share of the squares.
const LEAST_SHARE_KEPT: f64 = 0.7;
/// A sum of more variables is left to the methods that use its sparsity.
const MOST_VARIABLES: usize = 64;
/// The most nodes in one square.
const LARGEST_SQUARE: usize = 2000;

/// `(weight (observed - model))^2`.
struct Square {
    weight: f64,
    observed: f64,
    /// The model's nodes, in which each use of a constant is a leaf of its own.
    shape: Vec<Node>,
    constants: Vec<f64>,
}

impl Square {
    /// Reads `factor residual^2`, where the tape's output is the residual.
    fn read(residual: &Tape, factor: f64) -> Self {
        let mut weight = factor.sqrt();
        let mut root = residual.outputs[0];
        loop {
            root = match residual[root] {
                Node::Mul(c, rest) if let Some(c) = residual.constant(c) => {
                    weight *= c.value.abs();
                    rest
                }
                Node::Div(rest, c) if let Some(c) = residual.constant(c) => {
                    weight /= c.value.abs();
                    rest
                }
                _ => break,
            };
        }
        let WeightedSum { offset, terms } = WeightedSum::of(residual, root, |_, _| false);
        // In `model - observed` the model's first term has the coefficient 1. Otherwise it is `observed - model`.
        let is_reversed = terms.first().is_some_and(|(coefficient, _)| coefficient.value == 1.0);
        let sign = if is_reversed { 1.0 } else { -1.0 };
        let parts = residual.extract(&terms.iter().map(|&(_, term)| term).collect::<Vec<_>>());

        let mut model = Tape::default();
        let mut copies: Vec<Id> = Vec::new();
        for &node in &parts.nodes {
            let node = with_constant_last(&parts, node).map(|id| match parts.constant(id) {
                Some(&constant) => model.push_constant(constant),
                None => copies[id.index()],
            });
            // A constant is copied anew by each of its users.
            copies.push(if matches!(node, Node::Const(_)) { root } else { model.push(node) });
        }
        let mut sum = model.push_constant(Constant::exact(0.0));
        for (&(coefficient, _), output) in terms.iter().zip(&parts.outputs) {
            let coefficient = model.push_constant(Constant::exact(sign * coefficient.value));
            let term = model.push(Node::Mul(coefficient, copies[output.index()]));
            sum = model.push(Node::Add(sum, term));
        }
        let constants = model.constants.iter().map(|constant| constant.value).collect();
        Self { weight, observed: -sign * offset.value, shape: model.nodes, constants }
    }
}

/// Gives an addition one form, whichever of its operands was made first.
fn with_constant_last(tape: &Tape, node: Node) -> Node {
    match node {
        Node::Add(a, b) if tape.constant(a).is_some() => Node::Add(b, a),
        _ => node,
    }
}

/// A long sum that is kept as a loop, written out on a sample of its rows.
fn unrolled(tape: &Tape, random: &mut Random) -> Option<Tape> {
    let (mut graph, outputs) = Graph::of(tape);
    let [(factor, total)] = WeightedSum::of(&graph, outputs[0], |_, _| false).terms[..] else { return None };
    let Node::Total(number, list) = graph[total] else { return None };
    let repeated = graph.loops[number as usize].clone();
    let arguments = graph.arguments(list);
    let mut terms = Vec::new();
    for row in drawn_rows(repeated.rows, SAMPLED_ROWS, random) {
        let input = |graph: &mut Graph, i: usize| match i.checked_sub(arguments.len()) {
            Some(column) => graph.number(repeated.columns[column].values[row]),
            None => arguments[i],
        };
        terms.push(graph.import(&repeated.term, input)[0]);
    }
    let sum = graph.sum(&terms);
    let scaled = graph.scale(factor, sum);
    Some(graph.extract(&[scaled]))
}

/// A sample of the objective's squares, if it is a sum of nothing else.
fn squares(objective: &Tape, random: &mut Random) -> Option<Vec<Square>> {
    if objective.has_operators() {
        return None;
    } else if !objective.loops.is_empty() {
        return squares(&unrolled(objective, random).filter(|tape| tape.loops.is_empty())?, random);
    }
    let mut bases = Vec::new();
    for (factor, term) in WeightedSum::of(objective, objective.outputs[0], |_, _| false).terms {
        match objective[term] {
            Node::Powi(base, 2) if factor.value > 0.0 => bases.push((base, factor.value)),
            _ => return None,
        }
    }
    let mut extract = objective.extractor();
    let read = |row: usize| {
        let (base, factor) = bases[row];
        let residual = extract(&[base]);
        (residual.nodes.len() <= LARGEST_SQUARE).then(|| Square::read(&residual, factor))
    };
    drawn_rows(bases.len(), SAMPLED_ROWS, random).into_iter().map(read).collect()
}

/// The squares of each shape that has enough of them, if those are most of all.
fn tables(squares: &[Square]) -> Option<Vec<Vec<&Square>>> {
    let mut numbers = FxHashMap::<&[Node], usize>::default();
    let mut tables: Vec<Vec<&Square>> = Vec::new();
    for square in squares {
        let number = *numbers.entry(&square.shape).or_insert(tables.len());
        tables.resize(numbers.len(), Vec::new());
        tables[number].push(square);
    }
    let share = |rows: usize| rows as f64 / squares.len() as f64;
    tables.retain(|table| table.len() >= FEWEST_ROWS && share(table.len()) >= LEAST_SHARE_OF_A_SHAPE);
    (share(tables.iter().map(Vec::len).sum()) >= LEAST_SHARE_KEPT).then_some(tables)
}

/// A model to fit and its frame, as they are built up from tables of squares.
struct Tabulation {
    graph: Graph,
    variables: usize,
    frame: Vec<Series>,
}

impl Tabulation {
    /// The node that reads these cells: a column, which may be there already, or a constant if they are all alike.
    fn node_of(&mut self, cells: Series) -> Id {
        if cells.iter().all(|&cell| cell == cells[0]) {
            return self.graph.number(cells[0]);
        }
        let column = self.frame.iter().position(|known| *known == cells).unwrap_or_else(|| {
            self.frame.push(cells);
            self.frame.len() - 1
        });
        self.graph.input(self.variables + column)
    }

    /// The residual, the left side and the right side of a response for these squares.
    fn sides(&mut self, table: &[&Square]) -> [Id; 3] {
        let left = self.node_of(table.iter().map(|square| square.observed).collect());
        let mut copies: Vec<Id> = Vec::new();
        for &node in &table[0].shape {
            copies.push(match node {
                Node::Const(c) => self.node_of(table.iter().map(|square| square.constants[c as usize]).collect()),
                Node::Input(i) => self.graph.input(i as usize),
                _ => self.graph.build(node.map(|id| copies[id.index()])),
            });
        }
        let right = copies[copies.len() - 1];
        [self.graph.sub(left, right), left, right]
    }
}

/// The data of a fit whose sum of squares is like the objective.
fn as_data(model: &Model, budget: &Budget) -> Option<Data> {
    let squares = squares(&model.formula, &mut budget.random(Stream::Rows))?;
    let tables = tables(&squares)?;
    let variables = model.variables.len();
    let mut tabulation = Tabulation { graph: Graph::default(), variables, frame: Vec::new() };
    let outputs: Vec<Id> = tables.iter().flat_map(|table| tabulation.sides(table)).collect();
    let Tabulation { graph, frame, .. } = tabulation;
    let regression = Regression {
        columns: vec![Column { name: String::new(), labels: None }; frame.len()],
        inputs: (0..frame.len()).map(Input::Column).collect(),
        responses: (0..tables.len()).map(|statement| Response { label: String::new(), statement }).collect(),
        equations: None,
    };
    let formula = Tape { inputs: variables + frame.len(), ..graph.extract(&outputs) }.into();
    let formulas = Formulas::new(Model { formula, ..model.clone() }, regression, budget).ok()?;
    let mut segments = Vec::new();
    for (response, table) in tables.iter().enumerate() {
        let rows: Vec<u32> = (0..table.len() as u32).collect();
        let weights: Series = table.iter().map(|square| square.weight).collect();
        segments.extend(formulas.segments(response, &frame, &rows, Some(&weights), &[], budget).ok()?);
    }
    Some(Data { formulas: formulas.into(), segments })
}

/// A method that runs on the least-squares problem, and proposes its best fits to the objective.
struct Lent {
    method: Arc<dyn Method>,
    projected: Arc<Projected>,
}

impl Method for Lent {
    fn name(&self) -> &'static str {
        self.method.name()
    }

    fn is_scout(&self) -> bool {
        self.method.is_scout()
    }

    fn expected_steps(&self, objective: &dyn Evaluator) -> u64 {
        StandIn { evaluator: &*self.projected, objective }.charged(self.method.expected_steps(&*self.projected))
    }

    fn run(&self, objective: &dyn Evaluator, plan: &RunPlan, random: Random) -> Run {
        let projected = &*self.projected;
        let start = plan.start.map(|x| projected.separation.nonlinear_part(x));
        let mut projection = projected.projection();
        let fitted = |x: &[f64]| projection.project(x).map(|fit| fit.parameters);
        let plan = RunPlan { start: start.as_deref(), ..*plan };
        StandIn { evaluator: projected, objective }.run(&*self.method, &plan, random, fitted)
    }
}

/// The arms that a model gains if it is a sum of squares over data, with no constraints.
pub fn arms(model: &Model, budget: &Budget) -> Vec<Arm> {
    let is_suited = model.rows.is_empty() && model.variables.len() <= MOST_VARIABLES;
    let Some(data) = is_suited.then(|| as_data(model, budget)).flatten() else { return Vec::new() };
    let separation = Separation::of(&data, budget);
    if separation.nonlinear.is_empty() {
        return Vec::new();
    }
    let residuals = Arc::new(Residuals::new(data.clone(), ROUGH, &budget.whole_run()));
    let Structure { projected, methods, .. } = Structure::of(residuals, &data, &separation, budget);
    methods.into_iter().map(|method| Arm::new(Lent { method, projected: projected.clone() }, 1.0)).collect()
}
