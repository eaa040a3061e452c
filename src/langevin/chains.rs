//! A block of chains, stored by coordinate, and what every dynamics needs of it: gradients, walls and a memory.

use super::noise::{GROUP, Noise};
use crate::budget::{Budget, Stream};
use crate::codegen::{Evaluator, Kernel, Port, Wanted, Workspace};
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::func::Trait;
use crate::ir::lanes::simd::{Aligned, Width};
use crate::nlp::{Found, Nlp};
use fearless_simd::Level;

/// The function that the chains move in, with its compiled gradient and its walls. All blocks share it.
pub struct Potential<'a> {
    pub nlp: &'a Nlp,
    pub kernel: Kernel,
    pub lanes: usize,
    pub level: Level,
    /// Whether the kernel computes the value too.
    pub has_value: bool,
    /// Whether a step can leave the domain, so that it must be remembered and perhaps undone.
    pub has_holes: bool,
    /// The variables that have a bound.
    pub walled: Vec<usize>,
}

impl<'a> Potential<'a> {
    pub fn new(nlp: &'a Nlp, chains: usize, wants_value: bool, long_job: bool, budget: &Budget) -> Result<Self, Error> {
        // Wide blocks hide the cost of a call; narrow ones keep many variables in the first-level cache.
        let widest = match nlp.len() {
            1 if chains >= 2048 => 128,
            ..=2 => 64,
            3..=48 => 32,
            _ => GROUP,
        };
        let lanes = chains.next_power_of_two().clamp(GROUP, widest);
        let has_holes = nlp.tape().calls(|f| f.has(Trait::Partial) || f.has(Trait::Piecewise));
        let has_value = wants_value || has_holes;
        let wanted = if has_value { Wanted::ValueAndGradient } else { Wanted::Gradient };
        let kernel = nlp.compiled.kernel(wanted, lanes, long_job, budget)?;
        let axes = &nlp.region.axes;
        let walled =
            (0..axes.len()).filter(|&i| axes[i].range.lo.is_finite() || axes[i].range.hi.is_finite()).collect();
        Ok(Self { nlp, kernel, lanes, level: Width::chosen_level(), has_value, has_holes, walled })
    }

    pub fn gradient_cell(&self) -> usize {
        self.kernel.cell(Port::Gradient)
    }
}

/// Steps of all chains together.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub steps: u64,
    /// Steps whose drift was shortened.
    pub tamed: u64,
    /// Steps whose heat or kick met a dynamics' own limit.
    pub capped: u64,
    /// Steps that left the domain and were undone.
    pub rejected: u64,
}

pub struct Chains {
    /// The kernel's cells, whose first rows are the positions.
    pub cells: Workspace,
    pub noise: Noise,
    /// How far along its gradient each chain moves in this step.
    pub drift: Aligned,
    previous: Aligned,
    best: Workspace,
    /// The last block may have lanes to spare. They move too, but are not counted.
    pub count: usize,
    pub counts: Counts,
}

impl Chains {
    /// Chains `first..first + count`, each with a random stream of its own.
    pub fn new(
        potential: &Potential,
        first: usize,
        count: usize,
        budget: &Budget,
        start: &dyn Fn(usize) -> Vec<f64>,
    ) -> Self {
        let n = potential.nlp.len();
        let lanes = potential.lanes;
        let mut cells = potential.kernel.workspace();
        (0..lanes).for_each(|lane| cells.put(0, lane, &start(first + lane.min(count - 1))));
        let noise = Noise::new(lanes, potential.level, |lane| budget.random(Stream::Chain(first + lane)));
        let mut best = Workspace { numbers: Aligned::zeros((n + 1) * lanes), lanes };
        best.row_mut(n).fill(f64::INFINITY);
        let previous = Aligned::zeros(if potential.has_holes { n * lanes } else { 0 });
        let mut chains =
            Self { cells, noise, drift: Aligned::zeros(lanes), previous, best, count, counts: Counts::default() };
        chains.remember_positions(potential);
        potential.kernel.run(&mut chains.cells, lanes);
        chains
    }

    #[inline(always)]
    fn remember_positions(&mut self, potential: &Potential) {
        if potential.has_holes {
            let length = self.previous.len();
            self.previous.copy_from_slice(&self.cells.numbers[..length]);
        }
    }

    /// Ends a move: reflects at the bounds, evaluates, and undoes steps that left the domain.
    ///
    /// `turned` is told of each variable and lane that was reflected or put back.
    #[inline(always)]
    pub fn arrive(&mut self, potential: &Potential, mut turned: impl FnMut(usize, usize)) {
        for &i in &potential.walled {
            let axis = &potential.nlp.region.axes[i];
            let row = self.cells.row_mut(i);
            let Interval { lo, hi, .. } = axis.range;
            if row.iter().fold(false, |any, &x| any | (x < lo) | (x > hi)) {
                for (lane, x) in row.iter_mut().enumerate().filter(|(_, x)| **x < lo || **x > hi) {
                    *x = axis.fold(*x);
                    turned(i, lane);
                }
            }
        }
        potential.kernel.run(&mut self.cells, potential.lanes);
        let n = potential.nlp.len();
        if potential.has_holes && self.cells.row(n).iter().fold(false, |any, value| any | value.is_nan()) {
            for lane in 0..potential.lanes {
                if self.cells.row(n)[lane].is_nan() {
                    self.counts.rejected += u64::from(lane < self.count);
                    for i in 0..n {
                        self.cells.row_mut(i)[lane] = self.previous[i * potential.lanes + lane];
                        turned(i, lane);
                    }
                }
            }
            potential.kernel.run(&mut self.cells, potential.lanes);
        }
        self.remember_positions(potential);
    }

    /// Every lane's value, which is computed now if the kernel leaves it out.
    pub fn values(&mut self, potential: &Potential, probe: &mut Evaluator) -> &[f64] {
        let n = potential.nlp.len();
        if potential.has_value {
            return self.cells.row(n);
        }
        for first in (0..potential.lanes).step_by(Evaluator::LANES) {
            (0..n).for_each(|i| probe.row_mut(i).copy_from_slice(&self.cells.row(i)[first..][..Evaluator::LANES]));
            probe.run(Evaluator::LANES);
            self.cells.row_mut(n)[first..][..Evaluator::LANES].copy_from_slice(probe.row_mut(n));
        }
        self.cells.row(n)
    }

    /// Keeps each chain's position if it is the best that the chain has had at such a look.
    pub fn note_best(&mut self, potential: &Potential, probe: &mut Evaluator) {
        let n = potential.nlp.len();
        self.values(potential, probe);
        for lane in 0..self.count {
            if self.cells.row(n)[lane] < self.best.row(n)[lane] {
                (0..=n).for_each(|i| self.best.row_mut(i)[lane] = self.cells.row(i)[lane]);
            }
        }
    }

    pub fn best_values(&self, potential: &Potential) -> &[f64] {
        &self.best.row(potential.nlp.len())[..self.count]
    }

    pub fn best(&self, potential: &Potential, lane: usize) -> Found {
        let mut x = vec![0.0; potential.nlp.len()];
        self.best.get(0, lane, &mut x);
        Found { x, value: self.best_values(potential)[lane] }
    }
}
