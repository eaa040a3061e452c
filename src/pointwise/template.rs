//! A traced function whose data come with each call, so that a loop traces and compiles it once.
//!
//! Each vector lane holds a row. The slopes of the stages are joined by the chain rule.

use super::task::Function;
use crate::budget::{Budget, lock};
use crate::codegen::{Kernel, Port, Workspace, outputs_kernel};
use crate::error::Error;
use crate::front::stages::{self, Datum, Source, Stage};
use crate::ir::ad::{self, Rule};
use crate::ir::{Graph, Tape};
use crate::linalg::add_scaled;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

/// Compiling a tape takes about as long as interpreting it so many times, and then so many more nodes.
const RUNS_BEFORE_COMPILING: usize = 1000;
const NODES_BEFORE_COMPILING: usize = 200_000;
/// The lanes for rows, and for a stage that has none.
const LANES: usize = 64;
const FEWEST_LANES: usize = 8;
/// The most nodes that a stage's slopes may take.
const LARGEST: usize = 5_000_000;

/// A tape that is interpreted at first, and compiled once that pays.
struct Code {
    tape: Tape,
    runs: AtomicUsize,
    compiled: OnceLock<Option<(Kernel, Mutex<Workspace>)>>,
}

struct Part {
    stage: Stage,
    values: Code,
    /// The values, and then the slopes that are not always zero.
    slopes: Code,
    /// The output and the input of each such slope.
    entries: Vec<(usize, usize)>,
}

#[doc(hidden)]
pub struct Template {
    variables: usize,
    outputs: usize,
    parts: Vec<Part>,
}

/// A template with the data of one call.
#[doc(hidden)]
pub struct Bound<'a> {
    template: &'a Template,
    arrays: &'a [&'a [f64]],
}

/// One input in every row.
#[derive(Clone, Copy)]
enum Input<'a> {
    Number(f64),
    Column(&'a [f64], usize),
}

impl Input<'_> {
    fn at(self, row: usize) -> f64 {
        match self {
            Self::Number(number) => number,
            Self::Column(cells, stride) => cells[row * stride],
        }
    }
}

impl Code {
    fn new(tape: Tape) -> Self {
        Self { tape, runs: AtomicUsize::new(0), compiled: OnceLock::new() }
    }

    /// Hands over each output's values in some rows, with its number and the first of those rows.
    fn run(&self, inputs: &[Input], rows: usize, mut take: impl FnMut(usize, usize, &[f64])) {
        let lanes = if rows > FEWEST_LANES { LANES } else { FEWEST_LANES };
        let compile = || {
            let kernel = outputs_kernel(&self.tape, lanes, Budget::endless()).ok()?;
            let cells = Mutex::new(kernel.workspace());
            Some((kernel, cells))
        };
        let is_hot = self.runs.fetch_add(rows, Relaxed) + rows
            > RUNS_BEFORE_COMPILING + NODES_BEFORE_COMPILING / self.tape.nodes.len().max(1);
        let Some((kernel, cells)) = is_hot.then(|| self.compiled.get_or_init(compile).as_ref()).flatten() else {
            let (mut numbers, mut values) = (Vec::with_capacity(inputs.len()), Vec::new());
            for row in 0..rows {
                numbers.clear();
                numbers.extend(inputs.iter().map(|input| input.at(row)));
                self.tape.run(&numbers, &mut values);
                self.tape.outputs.iter().enumerate().for_each(|(k, id)| take(k, row, &[values[id.index()]]));
            }
            return;
        };
        let mut cells = lock(cells);
        for first in (0..rows).step_by(lanes) {
            let count = lanes.min(rows - first);
            for (k, input) in inputs.iter().enumerate() {
                let line = &mut cells.row_mut(k)[..count.next_multiple_of(FEWEST_LANES)];
                match *input {
                    Input::Number(number) => line.fill(number),
                    column => line.iter_mut().enumerate().for_each(|(i, x)| *x = column.at(first + i.min(count - 1))),
                }
            }
            kernel.run(&mut cells, count);
            let values = kernel.cell(Port::Values);
            (0..self.tape.outputs.len()).for_each(|k| take(k, first, &cells.row(values + k)[..count]));
        }
    }
}

impl Part {
    /// Differentiates backwards from each output, or forwards from each input if there are fewer of those.
    fn new(stage: Stage) -> Result<Self, Error> {
        let Stage { tape, varying, .. } = &stage;
        let (mut graph, mut outputs) = Graph::of(tape);
        let values = outputs.clone();
        let (one, rule) = (graph.number(1.0), Rule::needed_by(tape));
        let is_backwards = values.len() <= *varying;
        let mut entries = Vec::new();
        for k in 0..values.len().min(*varying) {
            let slopes = if is_backwards {
                ad::adjoint(&mut graph, values[k], one, *varying, rule)
            } else {
                ad::tangent(&mut graph, &values, &(0..=k).map(|i| (i == k).then_some(one)).collect::<Vec<_>>(), rule)
            };
            for (other, slope) in slopes.into_iter().enumerate().filter_map(|(other, slope)| Some((other, slope?))) {
                entries.push(if is_backwards { (k, other) } else { (other, k) });
                outputs.push(slope);
            }
            if graph.nodes.len() > LARGEST {
                return Err(Error::new(format!("its slopes take more than {LARGEST} steps")));
            }
        }
        let mut slopes = graph.extract(&outputs);
        slopes.inputs = tape.inputs;
        Ok(Self { values: Code::new(tape.clone()), slopes: Code::new(slopes), entries, stage })
    }

    fn outputs(&self) -> usize {
        if self.stage.is_total { 0 } else { self.stage.rows * self.stage.tape.outputs.len() }
    }
}

impl Template {
    /// `stages::read` describes the arguments. Each datum is its array, first place, stride and rows.
    pub fn new(
        variables: usize,
        steps: &[(String, Vec<usize>)],
        numbers: &[f64],
        data: &[(usize, usize, usize, usize)],
        outputs: &[usize],
    ) -> Result<Self, Error> {
        let data: Vec<Datum> =
            data.iter().map(|&(array, first, stride, rows)| Datum { array, first, stride, rows }).collect();
        let stages = stages::read(variables, steps, numbers, &data, outputs)?;
        let parts: Vec<Part> = stages.into_iter().map(Part::new).collect::<Result<_, _>>()?;
        Ok(Self { variables, outputs: parts.iter().map(Part::outputs).sum(), parts })
    }

    /// `None` if the arrays lack something that it reads.
    pub fn bind<'a>(&'a self, variables: usize, arrays: &'a [&'a [f64]]) -> Option<Bound<'a>> {
        let is_there = |source: &Source| match *source {
            Source::Datum(Datum { array, first, stride, rows }) => {
                arrays.get(array).is_some_and(|cells| first + stride * rows.saturating_sub(1) < cells.len())
            }
            _ => true,
        };
        let fits = variables == self.variables && self.parts.iter().flat_map(|part| &part.stage.sources).all(is_there);
        fits.then_some(Bound { template: self, arrays })
    }
}

impl Bound<'_> {
    fn inputs(&self, stage: &Stage, x: &[f64], totals: &[f64]) -> Vec<Input<'_>> {
        let input = |source: &Source| match *source {
            Source::Variable(k) => Input::Number(x[k]),
            Source::Total(k) => Input::Number(totals[k]),
            Source::Datum(Datum { array, first, rows: 0, .. }) => Input::Number(self.arrays[array][first]),
            Source::Datum(Datum { array, first, stride, .. }) => Input::Column(&self.arrays[array][first..], stride),
        };
        stage.sources.iter().map(input).collect()
    }

    pub fn outputs(&self, x: &[f64]) -> Vec<f64> {
        let mut outputs = vec![0.0; self.template.outputs];
        let (mut totals, mut first) = (Vec::new(), 0);
        for part @ Part { stage, values, .. } in &self.template.parts {
            let inputs = self.inputs(stage, x, &totals);
            if stage.is_total {
                let mut total = 0.0;
                values.run(&inputs, stage.rows, |_, _, values| total += values.iter().sum::<f64>());
                totals.push(total);
            } else {
                values.run(&inputs, stage.rows, |k, row, values| {
                    outputs[first + k + row..][..values.len()].copy_from_slice(values)
                });
            }
            first += part.outputs();
        }
        outputs
    }
}

impl Function for Bound<'_> {
    fn values(&self, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        points.iter().map(|x| self.outputs(x)).collect()
    }

    fn slopes(&self, x: &[f64]) -> Option<Vec<f64>> {
        let Template { variables: n, outputs: m, ref parts } = *self.template;
        let mut slopes = vec![0.0; m * n];
        let (mut totals, mut of_totals, mut first) = (Vec::new(), Vec::<Vec<f64>>::new(), 0);
        for part @ Part { stage, entries, .. } in parts {
            let inputs = self.inputs(stage, x, &totals);
            let values = stage.tape.outputs.len();
            if stage.is_total {
                let mut sums = vec![0.0; 1 + entries.len()];
                part.slopes.run(&inputs, stage.rows, |k, _, cells| sums[k] += cells.iter().sum::<f64>());
                let mut gradient = vec![0.0; n];
                for (&(_, input), &slope) in entries.iter().zip(&sums[1..]) {
                    match stage.sources[input] {
                        Source::Variable(k) => gradient[k] += slope,
                        Source::Total(k) => add_scaled(&mut gradient, slope, &of_totals[k]),
                        Source::Datum(_) => {}
                    }
                }
                totals.push(sums[0]);
                of_totals.push(gradient);
                continue;
            }
            part.slopes.run(&inputs, stage.rows, |k, row, cells| {
                let Some((output, input)) = k.checked_sub(values).map(|entry| entries[entry]) else { return };
                let mut add = |k: usize, by: f64| {
                    add_scaled(&mut slopes[k * m + first + output + row..][..cells.len()], by, cells)
                };
                match stage.sources[input] {
                    Source::Variable(k) => add(k, 1.0),
                    Source::Total(total) => of_totals[total].iter().enumerate().for_each(|(k, &by)| add(k, by)),
                    Source::Datum(_) => {}
                }
            });
            first += part.outputs();
        }
        Some(slopes)
    }

    fn has_slopes(&self) -> bool {
        true
    }

    fn is_cheap(&self) -> bool {
        true
    }
}
