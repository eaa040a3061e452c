//! The right sides of a system of differential equations, compiled for all lanes.

use super::switches::Switches;
use crate::budget::Budget;
use crate::codegen::{Kernel, Port, Workspace, cost_of, outputs_kernel};
use crate::error::Error;
use crate::ir::ad::{self, Rule};
use crate::ir::{Graph, Id, Tape};
use std::sync::OnceLock;

pub const LANES: usize = 8;
pub type Line = [f64; LANES];

/// Operations that a method spends on each evaluation.
const OVERHEAD: u64 = 30;
const OVERHEAD_OF_A_STATE: u64 = 20;

#[inline(always)]
pub fn lanes(mut of: impl FnMut(usize) -> f64) -> Line {
    // `array::from_fn` is not always inlined, and is then not compiled for the wide vectors.
    let mut line = [0.0; LANES];
    for k in 0..LANES {
        line[k] = of(k);
    }
    line
}

/// One lane's problem.
pub struct Case<'a> {
    /// The parameters, and then the constants.
    pub inputs: &'a [f64],
    /// The parameter by which the solution is differentiated.
    pub by: Option<usize>,
}

/// A step of length `h` from `y` at the time `t`, in each lane.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub t: &'a Line,
    pub y: &'a [Line],
    pub h: &'a Line,
    /// Whether each lane's last step was taken.
    pub has_moved: &'a [bool; LANES],
    /// Whether the states or the inputs have been changed since, so that nothing of that step can be used.
    pub is_fresh: bool,
}

/// One way to take a step in all lanes.
pub trait Method {
    /// The error of a step grows as this power of its length.
    const ORDER: i32;
    const IS_FOR_STIFF: bool;
    /// Writes where the step leads, and estimates of its errors.
    fn step(&mut self, rates: &mut Rates, step: Step, next: &mut [Line], errors: &mut [Line]);
    /// Operations of its own in one stage.
    fn cost(&self) -> u64 {
        0
    }
    /// Whether a lane's last step was near the edge of the method's stability.
    fn was_at_edge(&self, _lane: usize, _h: f64, _size: impl Fn(usize) -> f64) -> bool {
        false
    }
}

pub struct System {
    pub states: usize,
    pub parameters: usize,
    /// When the initial values hold.
    pub start: f64,
    /// The right sides, as functions of the parameters, the constants, the time and the states.
    pub rates: Tape,
    /// The initial values and their derivatives along a direction, which follows the other inputs.
    initial_slopes: Tape,
    plain: Kernel,
    /// Also takes a direction for the parameters and the states' derivatives along it, and gives their rates too.
    with_slopes: Kernel,
    /// The rates' slopes by the states that they read, row by row. Only a stiff solution needs it.
    jacobian: OnceLock<Option<Kernel>>,
    pub(super) switches: Option<Switches>,
    /// Rough operations in one evaluation in all lanes, with the method's own.
    pub cost: u64,
}

/// The outputs and their derivatives along a direction in these inputs, which follows the others.
fn with_tangent(tape: &Tape, varying: impl Iterator<Item = usize>) -> Tape {
    let (mut g, outputs) = Graph::of(tape);
    let mut direction = vec![None; tape.inputs];
    for (input, rate) in varying.zip(tape.inputs..) {
        direction[input] = Some(g.input(rate));
    }
    let slopes = ad::tangent(&mut g, &outputs, &direction, Rule::Guarded);
    let slopes = ad::or_zero(&mut g, slopes);
    g.extract(&[outputs, slopes].concat())
}

impl System {
    pub fn new(rates: Tape, initial: Tape, parameters: usize, start: f64, budget: &Budget) -> Result<Self, Error> {
        let states = rates.outputs.len();
        let with_slopes = with_tangent(&rates, (0..parameters).chain(rates.inputs - states..rates.inputs));
        Ok(Self {
            states,
            parameters,
            start,
            cost: LANES as u64 * (cost_of(&with_slopes) + OVERHEAD_OF_A_STATE * states as u64 + OVERHEAD),
            plain: outputs_kernel(&rates, LANES, budget)?,
            with_slopes: outputs_kernel(&with_slopes, LANES, budget)?,
            jacobian: OnceLock::new(),
            switches: Switches::of(&rates, parameters, rates.inputs - states - 1),
            initial_slopes: with_tangent(&initial, 0..parameters),
            rates,
        })
    }

    /// For each rate, the states that it reads, ascending.
    pub(super) fn couplings(&self) -> Vec<Vec<usize>> {
        let first = self.rates.inputs - self.states;
        let mut extract = self.rates.extractor();
        let read =
            |&rate: &Id| extract(&[rate]).inputs_read().into_iter().filter_map(|i| i.checked_sub(first)).collect();
        self.rates.outputs.iter().map(read).collect()
    }

    fn jacobian(&self) -> Option<&Kernel> {
        let compile = || {
            let mut entries = Vec::<Id>::new();
            let mut all = Graph::of(&self.rates).0;
            for (&rate, read) in self.rates.outputs.iter().zip(self.couplings()) {
                let gradient = ad::gradient(&self.rates.extract(&[rate]), self.rates.inputs);
                let by_states = &gradient.outputs[1 + self.rates.inputs - self.states..];
                let slopes: Vec<Id> = read.into_iter().map(|state| by_states[state]).collect();
                entries.extend(all.import(&gradient.extract(&slopes), Graph::input));
            }
            outputs_kernel(&all.extract(&entries), LANES, Budget::endless()).ok()
        };
        self.jacobian.get_or_init(compile).as_ref()
    }

    fn direction(&self, case: &Case) -> Vec<f64> {
        (0..self.parameters).map(|i| f64::from(case.by == Some(i))).collect()
    }

    /// `at_start` gives a case's inputs there. Spare lanes repeat the last case.
    pub(super) fn initial_values(&self, cases: &[Case], at_start: impl Fn(&[f64]) -> Vec<f64>) -> Vec<Line> {
        let mut initial = vec![[0.0; LANES]; if cases[0].by.is_some() { 2 * self.states } else { self.states }];
        for (k, case) in cases.iter().enumerate() {
            let values = self.initial_slopes.values(&[at_start(case.inputs), self.direction(case)].concat());
            initial.iter_mut().zip(values).for_each(|(line, value)| line[k..].fill(value));
        }
        initial
    }

    /// The means to evaluate these cases, once their inputs are set.
    pub(super) fn rates_of(&self, cases: &[Case]) -> Rates<'_> {
        let has_slopes = cases[0].by.is_some();
        let kernel = if has_slopes { &self.with_slopes } else { &self.plain };
        let mut cells = kernel.workspace();
        for k in (0..LANES).filter(|_| has_slopes) {
            cells.put(self.rates.inputs, k, &self.direction(&cases[k.min(cases.len() - 1)]));
        }
        Rates { system: self, kernel, cells, jacobian_cells: None, evaluations: 0 }
    }
}

/// Evaluates the right sides of one batch of cases.
pub struct Rates<'a> {
    system: &'a System,
    kernel: &'a Kernel,
    cells: Workspace,
    jacobian_cells: Option<Workspace>,
    pub evaluations: u64,
}

#[inline(always)]
fn line(cells: &Workspace, cell: usize) -> Line {
    cells.numbers[cell * LANES..][..LANES].try_into().expect("it has that length")
}

impl Rates<'_> {
    pub fn states(&self) -> usize {
        self.system.states
    }

    pub fn cost(&self) -> u64 {
        self.system.cost
    }

    /// Gives each lane its parameters and constants. Spare lanes repeat the last.
    pub fn set_inputs(&mut self, inputs: &[Vec<f64>]) {
        (0..LANES).for_each(|k| self.cells.put(0, k, &inputs[k.min(inputs.len() - 1)]));
    }

    /// `y` has the states, and then their derivatives by the parameter if there is one.
    #[inline(always)]
    pub fn at(&mut self, t: &Line, y: &[Line], out: &mut [Line]) {
        let System { states, parameters, rates, .. } = self.system;
        let first = rates.inputs - states;
        self.cells.numbers[(first - 1) * LANES..][..LANES].copy_from_slice(t);
        for (i, y) in y.iter().enumerate() {
            let cell = first + i + if i < *states { 0 } else { *parameters };
            self.cells.numbers[cell * LANES..][..LANES].copy_from_slice(y);
        }
        self.kernel.run(&mut self.cells, LANES);
        let first = self.kernel.cell(Port::Values);
        out.iter_mut().enumerate().for_each(|(i, out)| *out = line(&self.cells, first + i));
        self.evaluations += 1;
    }

    /// The Jacobian where the rates were last evaluated, in the order of [`System::couplings`]. An entry that is not finite
    /// is left out, which the stiff method allows.
    pub fn jacobian(&mut self, out: &mut [Line]) {
        let Some(kernel) = self.system.jacobian() else { return };
        let cells = self.jacobian_cells.get_or_insert_with(|| kernel.workspace());
        let inputs = self.system.rates.inputs * LANES;
        cells.numbers[..inputs].copy_from_slice(&self.cells.numbers[..inputs]);
        kernel.run(cells, LANES);
        for (k, out) in out.iter_mut().enumerate() {
            *out = line(cells, kernel.cell(Port::Values) + k).map(|entry| if entry.is_finite() { entry } else { 0.0 });
        }
        self.evaluations += self.system.states as u64;
    }
}
