//! The rows that a model is fitted to, in segments within which one formula reads one set of parameters.

use super::formula::{Formula, Formulas};
use crate::budget::{Budget, Random};
use crate::codegen::Workspace;
use crate::error::Error;
use crate::ir::drawn_rows;
use crate::ir::{Node, Tape};
use crate::model::regression::Input;
use crate::ode::Held;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// The most rows that a search looks at, and the most if they need differential equations solved.
pub const SAMPLED_ROWS: usize = 1200;
const SAMPLED_ROWS_OF_EQUATIONS: usize = 300;
/// A segment's share of a sample is at least so many rows.
const FEWEST_SAMPLED: usize = 40;
/// At most so many columns take a limit where they are zero.
const MOST_SINGULAR: usize = 4;

pub type Series = Arc<[f64]>;

/// One solution of the differential equations.
pub struct Experiment {
    pub parameters: Vec<usize>,
    /// A held input has its greatest size here.
    pub constants: Vec<f64>,
    pub held: Arc<Held>,
}

#[derive(Clone)]
pub struct Segment {
    pub formula: Arc<Formula>,
    /// `None` for a constraint.
    pub response: Option<usize>,
    /// The parameter in each of the formula's slots.
    pub parameters: Vec<usize>,
    pub experiment: Option<Arc<Experiment>>,
    /// For each state that the formula reads, its number and its time in each row.
    pub states: Vec<(usize, Series)>,
    pub columns: Vec<Series>,
    /// The left side.
    pub observed: Series,
    /// One over each row's uncertainty.
    pub weights: Option<Series>,
    /// The rows' places in the table.
    pub places: Arc<[u32]>,
}

#[derive(Clone)]
pub struct Data {
    pub formulas: Arc<Formulas>,
    pub segments: Vec<Segment>,
}

fn picked<T: Copy>(values: &Arc<[T]>, rows: &[u32]) -> Arc<[T]> {
    if rows.len() == values.len() { values.clone() } else { rows.iter().map(|&row| values[row as usize]).collect() }
}

impl Segment {
    /// The one varying column that its right side reads, if there is just one: as the model's input, and its cells.
    pub fn predictor(&self) -> Option<(usize, &Series)> {
        let read = self.formula.right.inputs_read().into_iter().map(|i| self.formula.inputs[i]);
        let columns = read.filter_map(|input| Some((input, self.column_of(input)?)));
        let mut varying = columns.filter(|(_, cells)| cells.iter().any(|&x| x != cells[0]));
        varying.next().filter(|_| varying.next().is_none())
    }

    /// The cells of the column that an input of the model reads, if this segment has it.
    pub fn column_of(&self, input: usize) -> Option<&Series> {
        let Formula { inputs, slots, states, .. } = &*self.formula;
        self.columns.get(inputs.binary_search(&input).ok()?.checked_sub(slots + states)?)
    }

    /// The rows, in runs that fill the formula's lanes.
    #[inline(always)]
    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let lanes = self.formula.lanes;
        (0..self.rows()).step_by(lanes).map(move |first| first..self.rows().min(first + lanes))
    }

    /// Copies some rows of the columns to the inputs of a kernel.
    #[inline(always)]
    pub fn load_columns(&self, cells: &mut Workspace, rows: Range<usize>) {
        let first = self.formula.slots + self.formula.states;
        for (k, column) in self.columns.iter().enumerate() {
            cells.row_mut(first + k)[..rows.len()].copy_from_slice(&column[rows.clone()]);
        }
    }

    pub fn rows(&self) -> usize {
        self.observed.len()
    }

    /// Each column's cell in one row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        self.columns.iter().map(move |column| column[row])
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The parameters that it depends on, some perhaps twice.
    pub fn reads(&self) -> impl Iterator<Item = usize> {
        self.parameters.iter().chain(self.experiment.iter().flat_map(|experiment| &experiment.parameters)).copied()
    }

    /// With just these rows, which are distinct.
    pub fn with_rows(&self, rows: &[u32]) -> Self {
        Self {
            states: self.states.iter().map(|(state, times)| (*state, picked(times, rows))).collect(),
            columns: self.columns.iter().map(|column| picked(column, rows)).collect(),
            observed: picked(&self.observed, rows),
            weights: self.weights.as_ref().map(|weights| picked(weights, rows)),
            places: picked(&self.places, rows),
            ..self.clone()
        }
    }
}

impl Data {
    /// The segments that are not constraints.
    pub fn measured(&self) -> impl Iterator<Item = &Segment> + Clone {
        self.segments.iter().filter(|segment| segment.response.is_some())
    }

    pub fn rows(&self) -> usize {
        self.measured().map(Segment::rows).sum()
    }

    pub fn with_segments(&self, segments: impl IntoIterator<Item = Segment>) -> Self {
        Self { formulas: self.formulas.clone(), segments: segments.into_iter().collect() }
    }

    pub fn of_response(&self, response: usize) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(move |segment| segment.response == Some(response))
    }

    /// The parameters that some segment depends on, ascending.
    pub fn parameters_read(&self) -> Vec<usize> {
        let mut read: Vec<usize> = self.segments.iter().flat_map(Segment::reads).collect();
        read.sort_unstable();
        read.dedup();
        read
    }

    /// The rows for a search. They are drawn at random, since every so-manyth row could alias a wave.
    pub fn sample(&self, random: &mut Random) -> Self {
        let most = if self.formulas.dynamics.is_some() { SAMPLED_ROWS_OF_EQUATIONS } else { SAMPLED_ROWS };
        let all = self.rows().max(1);
        self.with_segments(self.segments.iter().map(|segment| {
            let count = (most * segment.rows() / all).max(FEWEST_SAMPLED);
            if count >= segment.rows() {
                return segment.clone();
            }
            let rows = drawn_rows(segment.rows(), count, random);
            segment.with_rows(&rows.into_iter().map(|row| row as u32).collect::<Vec<_>>())
        }))
    }

    /// The sum over a response's rows of a function of the observation, times the square of the weight.
    fn weighted(&self, response: usize, function: impl Fn(f64) -> f64) -> f64 {
        let total = |Segment { observed, weights, .. }: &Segment| -> f64 {
            match weights {
                Some(weights) => observed.iter().zip(&**weights).map(|(&y, weight)| function(y) * weight.powi(2)).sum(),
                None => observed.iter().map(|&y| function(y)).sum(),
            }
        };
        self.of_response(response).map(total).sum()
    }

    /// The weighted sum of the squares of the observations.
    pub fn size(&self) -> f64 {
        (0..self.formulas.regression.responses.len()).map(|response| self.weighted(response, |y| y * y)).sum()
    }

    /// The weighted sum of the squares of the observations about each response's mean.
    pub fn variation(&self) -> f64 {
        let of_response = |response: usize| {
            let mean = self.weighted(response, |y| y) / self.weighted(response, |_| 1.0);
            self.weighted(response, |y| (y - mean).powi(2))
        };
        (0..self.formulas.regression.responses.len()).map(of_response).sum()
    }
}

/// A table's columns in the order of the model's, with NaN for a missing cell.
pub type Frame = [Series];

/// For each row of a frame, the held inputs of its experiment. It is empty if the model has none.
pub type Signals = [Arc<Held>];

impl Formulas {
    /// The column whose cell an input is.
    pub fn column_of(&self, input: usize) -> Option<usize> {
        if let Input::Column(column) = self.input(input)? { Some(*column) } else { None }
    }

    /// The columns that some inputs read, as numbers or for their labels, ascending.
    pub fn columns_of(&self, inputs: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut columns = Vec::new();
        for input in inputs {
            match self.input(input) {
                Some(Input::Grouped(family)) => columns.extend(&family.columns),
                _ => columns.extend(self.column_of(input)),
            }
        }
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// All the inputs that some outputs need in a row, through states too. A held input may come from an earlier row.
    pub fn inputs_of(&self, tape: &Tape) -> Vec<usize> {
        let mut inputs = tape.inputs_read();
        for i in inputs.clone() {
            if let (Some(Input::State { time, .. }), Some(dynamics)) = (self.input(i), &self.dynamics) {
                inputs.extend(self.output(*time).inputs_read());
                inputs.extend(dynamics.inputs.iter().filter(|input| !dynamics.held.contains(input)));
            }
        }
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// The values in these rows of an output that reads only columns.
    pub fn on_rows(&self, tape: &Tape, frame: &Frame, rows: &[u32]) -> Series {
        if let Node::Input(i) = tape[tape.outputs[0]]
            && let Some(column) = self.column_of(i as usize)
        {
            return picked(&frame[column], rows);
        }
        let mut compact = tape.clone();
        let columns: Vec<&Series> =
            compact.compact_inputs().into_iter().filter_map(|i| Some(&frame[self.column_of(i)?])).collect();
        let mut inputs = Vec::new();
        let mut values = Vec::new();
        let on_row = |&row: &u32| {
            inputs.clear();
            inputs.extend(columns.iter().map(|column| column[row as usize]));
            compact.value_in(&inputs, &mut values)
        };
        rows.iter().map(on_row).collect()
    }

    /// The rows of a frame that have a cell in each column that these inputs read, and a parameter for their labels.
    pub fn complete_rows(&self, inputs: &[usize], frame: &Frame) -> Vec<u32> {
        let mut rows: Vec<u32> = (0..frame[0].len() as u32).collect();
        for &input in inputs {
            match self.input(input) {
                Some(Input::Column(column)) => rows.retain(|&row| !frame[*column][row as usize].is_nan()),
                Some(Input::Grouped(_)) => rows.retain(|&row| self.parameter(input, frame, row).is_some()),
                _ => {}
            }
        }
        rows
    }

    /// The parameter that an input stands for in one row, if it is one.
    pub fn parameter(&self, input: usize, frame: &Frame, row: u32) -> Option<usize> {
        match self.input(input) {
            None => Some(input),
            Some(Input::Grouped(family)) => family.member(|column| frame[column][row as usize]),
            Some(_) => None,
        }
    }

    /// A segment of rows that all have the same parameters and experiment.
    fn segment(
        &self,
        response: usize,
        formula: Arc<Formula>,
        frame: &Frame,
        rows: &[u32],
        weights: Option<&Series>,
        signals: &Signals,
    ) -> Segment {
        let first = rows[0] as usize;
        let parameters = |inputs: &[usize]| inputs.iter().filter_map(|&i| self.parameter(i, frame, rows[0])).collect();
        let (slots, rest) = formula.inputs.split_at(formula.slots);
        let (states, columns) = rest.split_at(formula.states);
        let state = |&i: &usize| match self.input(i) {
            Some(Input::State { state, time }) => (*state, self.on_rows(&self.output(*time), frame, rows)),
            _ => unreachable!("the states follow the slots"),
        };
        let experiment = self.dynamics.as_ref().filter(|_| !states.is_empty()).map(|dynamics| {
            let free = &dynamics.inputs[..dynamics.system.parameters];
            let held = signals.get(first).cloned().unwrap_or_default();
            let constant =
                |k: usize| held.greatest(k).or_else(|| Some(frame[self.column_of(dynamics.inputs[k])?][first]));
            let constants = (free.len()..dynamics.inputs.len()).filter_map(constant).collect();
            Arc::new(Experiment { parameters: parameters(free), constants, held })
        });
        let sides = self.sides(response);
        Segment {
            response: Some(response),
            parameters: parameters(slots),
            experiment,
            states: states.iter().map(state).collect(),
            columns: columns.iter().filter_map(|&i| Some(picked(&frame[self.column_of(i)?], rows))).collect(),
            observed: self.on_rows(&sides.extract(&sides.outputs[1..2]), frame, rows),
            weights: weights.map(|weights| picked(weights, rows)),
            places: rows.into(),
            formula,
        }
    }

    /// The columns whose cells choose a response's parameters, or its solution of the differential equations.
    pub fn grouping_columns(&self, response: usize) -> Vec<usize> {
        let inputs = self.inputs_of(&self.sides(response));
        let has_states = inputs.iter().any(|&i| self.is_state(i));
        let is_in_equations =
            |i: usize| self.dynamics.iter().any(|dynamics| dynamics.inputs.contains(&i) && !dynamics.held.contains(&i));
        self.columns_of(inputs.into_iter().filter(|&i| self.is_parameter(i) || (has_states && is_in_equations(i))))
    }

    /// One response on these ascending rows of a frame. Rows part company where they differ in a grouping column, in
    /// their signals, or in which of their cells are zeros at which the response needs its limit.
    pub fn segments(
        &self,
        response: usize,
        frame: &Frame,
        rows: &[u32],
        weights: Option<&Series>,
        signals: &Signals,
        budget: &Budget,
    ) -> Result<Vec<Segment>, Error> {
        let is_zero = |input: usize, row: u32| match self.input(input) {
            Some(Input::Column(column)) => frame[*column][row as usize] == 0.0,
            _ => false,
        };
        let mut singular = self.sides(response).inputs_read();
        singular.retain(|&i| {
            !self.is_parameter(i) && rows.iter().any(|&row| is_zero(i, row)) && self.is_singular(response, i)
        });
        singular.truncate(MOST_SINGULAR);
        let zeros = |row: u32| singular.iter().copied().filter(move |&i| is_zero(i, row));
        let grouping = self.grouping_columns(response);
        let key = |row: u32| {
            let labels = grouping.iter().map(move |&column| frame[column][row as usize].to_bits());
            let signal = signals.get(row as usize).map(|held| Arc::as_ptr(held) as u64);
            labels.chain(signal).chain(zeros(row).map(|i| i as u64))
        };
        let is_uniform = grouping.is_empty() && singular.is_empty() && signals.is_empty();
        let parts = if is_uniform { vec![rows.to_vec()] } else { split(rows, key) };

        let longest = parts.iter().map(Vec::len).max().unwrap_or(0);
        let mut formulas = FxHashMap::<Vec<usize>, Arc<Formula>>::default();
        let mut segments = Vec::new();
        for part in parts.iter().filter(|part| !part.is_empty()) {
            let zeros: Vec<usize> = zeros(part[0]).collect();
            if !formulas.contains_key(&zeros) {
                formulas.insert(zeros.clone(), self.response(response, &zeros, longest, budget)?.into());
            }
            segments.push(self.segment(response, formulas[&zeros].clone(), frame, part, weights, signals));
        }
        Ok(segments)
    }

    /// A constraint, as one more row whose residual is zero where it holds.
    pub fn penalty(&self, j: usize, budget: &Budget) -> Result<Segment, Error> {
        let formula = Arc::new(self.constraint(j, budget)?);
        Ok(Segment {
            response: None,
            parameters: formula.inputs[..formula.slots].to_vec(),
            experiment: None,
            states: Vec::new(),
            columns: vec![[0.0].into()],
            observed: [0.0].into(),
            weights: None,
            places: [0].into(),
            formula,
        })
    }
}

/// The rows of each key, in the order in which the keys first occur.
pub fn split<K: Iterator<Item = u64>>(rows: &[u32], key: impl Fn(u32) -> K) -> Vec<Vec<u32>> {
    let mut places = FxHashMap::<smallvec::SmallVec<[u64; 4]>, usize>::default();
    let mut parts = Vec::new();
    for &row in rows {
        let place = *places.entry(key(row).collect()).or_insert(parts.len());
        parts.resize(parts.len().max(place + 1), Vec::new());
        parts[place].push(row);
    }
    parts
}
