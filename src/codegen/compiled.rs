//! A formula with its kernels, each compiled when it is first wanted.

use super::jit::{Kernel, Workspace};
use crate::budget::{Budget, checkpoint};
use crate::error::Error;
use crate::ir::ad::{self, Rule};
use crate::ir::func::Lowering;
use crate::ir::lanes::simd::{Line, Target, VECTOR};
use crate::ir::program::{Port, Ports, Program};
use crate::ir::roll;
use crate::ir::{Node, Tape};
use nalgebra::DMatrix;
use std::sync::{Arc, OnceLock};

/// A tape with more nodes than this is compiled as loops, which is quicker to compile and about as quick to run.
const LARGEST_STRAIGHT: usize = 200;
/// Nodes for each variable, up to which a formula counts as sparse.
const SPARSE: usize = 16;
/// How many times larger than otherwise a sparse formula may be, and still be straight code for a long job.
const SPARSE_GROWTH: usize = 20;
/// Points that an [`Evaluator`] takes at once.
const LANES: usize = 16;
/// An interpreted operation takes about as long as so many on rows of a loop.
const INTERPRETED_COST: usize = 12;
/// What a function costs beside an addition, as one instruction, as a vector routine, and lane by lane.
const INSTRUCTION_COST: u64 = 2;
const VECTOR_CALL_COST: u64 = 8;
const SCALAR_CALL_COST: u64 = 80;

/// What a kernel computes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Value,
    Gradient,
    ValueAndGradient,
    /// The gradient, and the Hessian times a direction.
    HessianProduct,
}

pub struct Compiled {
    pub tape: Arc<Tape>,
    /// The leading inputs, by which derivatives are taken. The rest are parameters.
    pub variables: usize,
    largest_straight: usize,
    target: Target,
    cost: u64,
    /// `None` if the tape is interpreted.
    source: Option<Source>,
    gradient: Kernel,
    product: OnceLock<Kernel>,
    values: OnceLock<Option<Kernel>>,
}

fn program(tape: &Tape, ports: &[(Port, usize)], largest_straight: usize) -> Program {
    let outputs = ports.iter().map(|&(_, count)| count).sum();
    let is_short = tape.loops.is_empty() && tape.size().max(outputs) <= largest_straight;
    if is_short { roll::straight(tape, ports) } else { roll::rolled(tape, ports) }
}

/// Whether a tape spends its time in loops. It is then quickest at one point at a time, with lanes that run over the rows.
/// An operator has no machine code at all.
fn is_mostly_loops(tape: &Tape) -> bool {
    let operations_on_rows = VECTOR * (tape.size() - tape.nodes.len());
    tape.has_operators() || operations_on_rows > INTERPRETED_COST * tape.nodes.len()
}

/// A kernel that interprets a tape whose outputs are the `ports`, each with the number that it takes.
fn interpreting(tape: Tape, mut named: Ports, ports: &[(Port, usize)], lanes: usize, target: Target) -> Kernel {
    let mut first = tape.inputs;
    for &(port, count) in ports {
        named = named.with(port, first..first + count);
        first += count;
    }
    Kernel::interpreting(tape, named, lanes, target)
}

/// A kernel for a tape that [`is_mostly_loops`].
fn interpreted(tape: &Tape, variables: usize, wanted: Wanted, lanes: usize, target: Target) -> Kernel {
    let gradient = || Tape { inputs: tape.inputs, ..ad::gradient(tape, variables) };
    let none = Ports::default();
    match wanted {
        Wanted::Value => interpreting(tape.extract(&tape.outputs[..1]), none, &[(Port::Values, 1)], lanes, target),
        Wanted::Gradient | Wanted::ValueAndGradient => {
            interpreting(gradient(), none, &[(Port::Values, 1), (Port::Gradient, variables)], lanes, target)
        }
        Wanted::HessianProduct => {
            let inputs = tape.inputs + variables;
            let product = Tape { inputs, ..ad::hessian_product(&gradient()) };
            let direction = none.with(Port::Direction, tape.inputs..inputs);
            interpreting(product, direction, &[(Port::HessianProduct, variables)], lanes, target)
        }
    }
}

/// Machine code for the outputs of a tape as they stand, at one point at a time.
pub struct Values(Kernel);

impl Values {
    /// `ports` name the tape's outputs in order, each with the number that it takes.
    pub fn new(tape: &Tape, ports: &[(Port, usize)]) -> Result<Self, Error> {
        if is_mostly_loops(tape) {
            return Ok(Self(interpreting(tape.clone(), Ports::default(), ports, VECTOR, Target::chosen())));
        }
        Kernel::new(&program(tape, ports, LARGEST_STRAIGHT), VECTOR, Target::chosen(), Budget::endless()).map(Self)
    }

    pub fn at<const N: usize>(&self, inputs: &[f64], ports: [Port; N]) -> [Vec<f64>; N] {
        let mut workspace = self.0.workspace();
        // The spare lanes get the same point, since an argument outside a routine's domain takes its slow path.
        inputs.iter().enumerate().for_each(|(i, &input)| workspace.row_mut(i).fill(input));
        self.0.run(&mut workspace, 1);
        ports.map(|port| self.0.read(&workspace, port, 0))
    }
}

/// The program of a tape's first output, from which those of its derivatives are made.
struct Source {
    value: Program,
    rule: Rule,
}

impl Source {
    fn of(tape: &Tape, largest_straight: usize) -> Self {
        Self { value: program(tape, &[(Port::Values, 1)], largest_straight), rule: Rule::needed_by(tape) }
    }

    fn compile(
        &self,
        variables: usize,
        wanted: Wanted,
        lanes: usize,
        target: Target,
        budget: &Budget,
    ) -> Result<Kernel, Error> {
        let Self { ref value, rule } = *self;
        let program = match wanted {
            Wanted::Value => value,
            Wanted::Gradient => &value.gradient(variables, false, rule),
            Wanted::ValueAndGradient => &value.gradient(variables, true, rule),
            Wanted::HessianProduct => &value.gradient(variables, false, rule).hessian_product(rule),
        };
        Kernel::new(program, lanes, target, budget)
    }
}

/// A kernel for all of a tape's outputs, which are its [`Port::Values`].
pub fn outputs_kernel(tape: &Tape, lanes: usize, budget: &Budget) -> Result<Kernel, Error> {
    if tape.has_operators() {
        return Ok(interpreting(
            tape.clone(),
            Ports::default(),
            &[(Port::Values, tape.outputs.len())],
            lanes,
            Target::chosen(),
        ));
    }
    let program = program(tape, &[(Port::Values, tape.outputs.len())], SPARSE_GROWTH * LARGEST_STRAIGHT);
    Kernel::new(&program, lanes, Target::chosen(), budget)
}

/// A kernel for the first output and its gradient by the leading inputs.
pub fn gradient_kernel(tape: &Tape, variables: usize, lanes: usize, budget: &Budget) -> Result<Kernel, Error> {
    if tape.has_operators() {
        return Ok(interpreted(tape, variables, Wanted::ValueAndGradient, lanes, Target::chosen()));
    }
    Source::of(tape, LARGEST_STRAIGHT).compile(variables, Wanted::ValueAndGradient, lanes, Target::chosen(), budget)
}

/// A rough count of the operations in one evaluation, for budgets that must not depend on the clock.
pub fn cost_of(tape: &Tape) -> u64 {
    let weight = |node: &Node| match node {
        Node::Call(function, ..) => match function.lowering {
            Lowering::Instruction(_) => INSTRUCTION_COST,
            Lowering::Vector(_) => VECTOR_CALL_COST,
            Lowering::Scalar => SCALAR_CALL_COST,
        },
        _ => 1,
    };
    let loops = tape.loops.iter().map(|repeated| repeated.rows as u64 * cost_of(&repeated.term));
    tape.nodes.iter().map(weight).chain(loops).sum::<u64>() + (VECTOR * tape.size_of_operators()) as u64
}

impl Compiled {
    pub fn new(tape: Arc<Tape>, variables: usize) -> Result<Self, Error> {
        Self::tuned(tape, variables, LARGEST_STRAIGHT, Target::chosen())
    }

    pub(super) fn tuned(
        tape: Arc<Tape>,
        variables: usize,
        largest_straight: usize,
        target: Target,
    ) -> Result<Self, Error> {
        let source = (!is_mostly_loops(&tape)).then(|| Source::of(&tape, largest_straight));
        let gradient = match &source {
            Some(source) => source.compile(variables, Wanted::ValueAndGradient, LANES, target, Budget::endless())?,
            None => interpreted(&tape, variables, Wanted::ValueAndGradient, LANES, target),
        };
        let cost = cost_of(&tape);
        Ok(Self {
            tape,
            variables,
            largest_straight,
            target,
            cost,
            source,
            gradient,
            product: OnceLock::new(),
            values: OnceLock::new(),
        })
    }

    /// A kernel for a hot loop.
    ///
    /// Where each variable meets only a few terms, straight code keeps its gradient in a register and beats loops,
    /// so a long job is worth the time that it takes to compile.
    pub fn kernel(&self, wanted: Wanted, lanes: usize, long_job: bool, budget: &Budget) -> Result<Kernel, Error> {
        if self.tape.has_operators() {
            return Ok(interpreted(&self.tape, self.variables, wanted, lanes, self.target));
        }
        let sparse = (SPARSE * self.variables).min(SPARSE_GROWTH * self.largest_straight);
        let largest_straight = self.largest_straight.max(if long_job { sparse } else { 0 });
        Source::of(&self.tape, largest_straight).compile(self.variables, wanted, lanes, self.target, budget)
    }

    fn kernel_for_few(&self, wanted: Wanted, budget: &Budget) -> Result<Kernel, Error> {
        match &self.source {
            Some(source) => source.compile(self.variables, wanted, LANES, self.target, budget),
            None => Ok(interpreted(&self.tape, self.variables, wanted, LANES, self.target)),
        }
    }

    /// The kernel for Hessians, which is compiled at the first call that has the time.
    fn product(&self, budget: &Budget) -> Result<&Kernel, Error> {
        if let Some(kernel) = self.product.get() {
            return Ok(kernel);
        }
        let kernel = self.kernel_for_few(Wanted::HessianProduct, budget)?;
        Ok(self.product.get_or_init(|| kernel))
    }

    /// The kernel for values alone, in [`Evaluator::LANES`] lanes, which is compiled at the first call.
    pub fn values(&self) -> Option<&Kernel> {
        self.values.get_or_init(|| self.kernel_for_few(Wanted::Value, Budget::endless()).ok()).as_ref()
    }

    /// Whether Hessians can be had without more compiling, after as much as the budget allows.
    pub fn prepare_hessian(&self, budget: &Budget) -> bool {
        self.product(budget).is_ok()
    }

    /// Whether its lanes run over the rows of loops, so that many points take no less time each than one.
    pub fn runs_over_rows(&self) -> bool {
        self.source.is_none()
    }

    /// The tape's [`cost_of`].
    pub fn cost(&self) -> u64 {
        self.cost
    }

    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator { compiled: self, lanes: self.gradient.workspace(), products: None }
    }

    /// The value and gradient at one point, with a workspace from an earlier call if there is one.
    pub fn gradient_once(&self, workspace: &mut Option<Workspace>, x: &[f64], gradient: &mut [f64]) -> f64 {
        let lanes = workspace.take().unwrap_or_else(|| self.gradient.workspace());
        let mut evaluator = Evaluator { compiled: self, lanes, products: None };
        let value = evaluator.gradient(x, gradient);
        *workspace = Some(evaluator.lanes);
        value
    }
}

/// One thread's means of evaluating a compiled formula, at one point or at up to [`Evaluator::LANES`] together.
pub struct Evaluator<'a> {
    pub compiled: &'a Compiled,
    lanes: Workspace,
    products: Option<Workspace>,
}

/// One vector of an evaluator's lanes: the points, and the values and gradients there.
pub struct Lines<'a> {
    points: &'a mut [[Line; LANES / VECTOR]],
    slopes: &'a [[Line; LANES / VECTOR]],
    pub values: Line,
    vector: usize,
}

impl Lines<'_> {
    #[inline(always)]
    pub fn points_and_slopes(&self) -> impl Iterator<Item = (&Line, &Line)> {
        let vector = self.vector % (LANES / VECTOR);
        self.points.iter().zip(self.slopes).map(move |(point, slope)| (&point[vector], &slope[vector]))
    }

    #[inline(always)]
    pub fn points_mut(&mut self) -> impl Iterator<Item = &mut Line> {
        let vector = self.vector % (LANES / VECTOR);
        self.points.iter_mut().map(move |point| &mut point[vector])
    }
}

impl Evaluator<'_> {
    pub const LANES: usize = LANES;

    #[inline]
    pub fn load(&mut self, lane: usize, x: &[f64]) {
        self.lanes.put(0, lane, x);
    }

    pub fn load_parameters(&mut self, lane: usize, parameters: &[f64]) {
        self.lanes.put(self.compiled.variables, lane, parameters);
    }

    pub fn copy_inputs(&mut self, from: usize, to: usize) {
        (0..self.compiled.tape.inputs).for_each(|i| self.lanes.row_mut(i).copy_within(from..=from, to));
    }

    #[inline]
    pub fn lines(&mut self, vector: usize) -> Lines<'_> {
        let kernel = &self.compiled.gradient;
        let n = self.compiled.variables;
        let rows = self.lanes.numbers.lines().as_chunks_mut::<{ LANES / VECTOR }>().0;
        let values = rows[kernel.cell(Port::Values)][vector];
        let (points, slopes) = rows.split_at_mut(kernel.cell(Port::Gradient));
        Lines { points: &mut points[..n], slopes: &slopes[..n], values, vector }
    }

    /// One variable's lanes, or after the last of them, the values.
    #[inline]
    pub fn row_mut(&mut self, cell: usize) -> &mut [f64] {
        self.lanes.row_mut(cell)
    }

    #[inline]
    pub fn run(&mut self, active: usize) {
        self.compiled.gradient.run(&mut self.lanes, active);
    }

    #[inline]
    pub fn value(&self, lane: usize) -> f64 {
        self.lanes.row(self.compiled.gradient.cell(Port::Values))[lane]
    }

    #[inline]
    pub fn read_gradient(&self, lane: usize, gradient: &mut [f64]) {
        self.lanes.get(self.compiled.gradient.cell(Port::Gradient), lane, gradient);
    }

    pub fn value_at(&mut self, x: &[f64]) -> f64 {
        if self.compiled.runs_over_rows() && x.len() == self.compiled.tape.inputs {
            return self.compiled.tape.value(x);
        }
        self.gradient(x, &mut [])
    }

    /// The values at any number of points.
    pub fn values_at(&mut self, points: &[Vec<f64>]) -> Vec<f64> {
        if self.compiled.runs_over_rows() {
            return points.iter().map(|x| self.value_at(x)).collect();
        }
        let mut values = Vec::with_capacity(points.len());
        for batch in points.chunks(LANES) {
            checkpoint(self.compiled.cost as usize);
            batch.iter().enumerate().for_each(|(lane, x)| self.load(lane, x));
            self.run(batch.len());
            values.extend((0..batch.len()).map(|lane| self.value(lane)));
        }
        values
    }

    /// Returns the value.
    pub fn gradient(&mut self, x: &[f64], gradient: &mut [f64]) -> f64 {
        self.load(0, x);
        self.run(1);
        self.read_gradient(0, gradient);
        self.value(0)
    }

    /// The Hessian at `x` times each column of `directions`.
    pub fn hessian_times(&mut self, x: &[f64], directions: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        let compiled = self.compiled;
        let kernel = compiled.product(Budget::endless())?;
        let lanes = self.products.get_or_insert_with(|| kernel.workspace());
        x.iter().enumerate().for_each(|(i, &x)| lanes.row_mut(i).fill(x));
        let n = compiled.variables;
        let direction_cell = kernel.cell(Port::Direction);
        let product_cell = kernel.cell(Port::HessianProduct);
        let mut products = DMatrix::zeros(n, directions.ncols());
        for first in (0..directions.ncols()).step_by(LANES) {
            checkpoint(compiled.cost as usize);
            let count = LANES.min(directions.ncols() - first);
            for lane in 0..count {
                lanes.put(direction_cell, lane, &directions.as_slice()[(first + lane) * n..][..n]);
            }
            kernel.run(lanes, count);
            for lane in 0..count {
                lanes.get(product_cell, lane, &mut products.as_mut_slice()[(first + lane) * n..][..n]);
            }
        }
        Ok(products)
    }

    /// The Hessian's rows and columns at `kept`, or `None` as soon as the budget is over.
    pub fn hessian_until(&mut self, x: &[f64], kept: &[usize], budget: &Budget) -> Result<Option<DMatrix<f64>>, Error> {
        let mut hessian = DMatrix::zeros(kept.len(), kept.len());
        for (chunk, columns) in kept.chunks(LANES).enumerate() {
            if budget.is_over() || !self.compiled.prepare_hessian(budget) {
                return Ok(None);
            }
            let directions = DMatrix::from_fn(x.len(), columns.len(), |i, k| f64::from(i == columns[k]));
            let products = self.hessian_times(x, &directions)?.select_rows(kept);
            hessian.columns_mut(chunk * LANES, columns.len()).copy_from(&products);
        }
        hessian.fill_upper_triangle_with_lower_triangle();
        Ok(Some(hessian))
    }

    pub fn hessian(&mut self, x: &[f64]) -> Result<DMatrix<f64>, Error> {
        let n = self.compiled.variables;
        let mut hessian = self.hessian_times(x, &DMatrix::identity(n, n))?;
        hessian.fill_upper_triangle_with_lower_triangle();
        Ok(hessian)
    }
}
