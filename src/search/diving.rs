//! For problems with integers and rows: relax, round and dive, and then search the neighbourhoods of the best point.
//!
//! Each relaxation is solved only locally, so the branching here finds points and proves nothing. The feasibility pump is
//! that of Bonami, Cornuéjols, Lodi and Margot (2009), and the neighbourhoods are those of RINS (Danna, Rothberg and Le
//! Pape, 2005), with a size that adapts.

use super::evaluator::Evaluator;
use super::hopping::Hopping;
use super::interior::{Descents, first_barrier, fresh_start, patience};
use super::method::{Method, RunPlan};
use super::run::Run;
use crate::budget::Random;
use crate::interval::Interval;
use crate::local::Solver;
use crate::local::interior::{Aim, End, Solves};
use crate::model::Propagator;
use crate::sorting::SortByValue;
use rand::RngExt;
use std::sync::Arc;

/// A relaxed value this near to a whole number is one.
const WHOLE: f64 = 1e-4;
/// The barrier parameter for a relaxation that starts from its parent's solution.
const CHILD_BARRIER: f64 = 1e-2;
/// A relaxation must promise to gain this share of the best value.
const LEAST_GAIN: f64 = 1e-6;
/// The relaxations in a dive within a neighbourhood. A first dive has one more for each integer.
const NODES: usize = 20;
/// Rounding up decides more than rounding down, as when one of many is chosen. So a high fraction adds this share to a
/// variable's claim to be branched on, and the branch down is tried first only below a random fraction up to the next.
const UPWARD: f64 = 0.5;
const ROUNDED_DOWN: f64 = 0.6;
/// The most sides in the boxes that wait in a dive. Past that the oldest are dropped.
const MOST_SIDES: usize = 4_000_000;
/// The pump gives up after so many roundings.
const PUMP_ROUNDS: usize = 8;
/// The integers that a first neighbourhood frees, and the factor by which that follows success in searching it through.
const FIRST_FREED: f64 = 10.0;
const RESIZING: f64 = 1.15;
/// The relaxation puts an integer elsewhere than the best point does if they are this far apart.
const ELSEWHERE: f64 = 0.1;
/// What a node of a row costs in propagation, in compiled operations.
const PROPAGATION_COST: u64 = 200;
/// The sides that are copied in that time.
const COPIES_PER_NODE: u64 = 32;
/// A run waits this many times as long as one without integers.
const PATIENCE_FACTOR: u64 = 2;
/// It ends after so many times that wait in any case, since the tree is waiting for its turn.
const LONGEST_RUN: u64 = 12;

/// A run that is under way.
struct Diver<'a> {
    evaluator: &'a dyn Evaluator,
    propagator: &'a Propagator,
    solves: Solves<'a>,
    plan: &'a RunPlan<'a>,
    random: Random,
    integers: Vec<usize>,
    descents: Descents<'a>,
    /// The nodes that propagation has visited.
    visited: u64,
}

impl Diver<'_> {
    fn work(&self) -> u64 {
        self.solves.work() + PROPAGATION_COST * self.visited
    }

    fn is_over(&self) -> bool {
        self.work() > LONGEST_RUN * patience(self.plan.number)
            || self.plan.is_over(self.work() / self.evaluator.step_cost(), self.descents.run.pool.best_value())
    }

    fn best(&self) -> Option<&[f64]> {
        Some(&self.descents.run.pool.best()?.x)
    }

    /// A relaxation whose value is not below this is of no use.
    fn cutoff(&self) -> f64 {
        let best = self.descents.run.pool.best_value();
        if best.is_finite() { best - (LEAST_GAIN * best.abs()).max(self.descents.run.tolerance) } else { best }
    }

    /// The box with one side narrowed, and whatever follows from that, unless nothing is left.
    fn narrowed(&mut self, sides: &[Interval], i: usize, side: Interval) -> Option<Vec<Interval>> {
        let mut sides = sides.to_vec();
        self.visited += sides.len() as u64 / COPIES_PER_NODE;
        sides[i] = sides[i].meet(side);
        (!sides[i].is_empty() && self.propagator.narrow(&mut sides, [i], &mut self.visited)).then_some(sides)
    }

    /// Solves the relaxation on a box, unless it has no solution below the cutoff.
    fn relax(&mut self, start: &[f64], sides: &[Interval], barrier: f64) -> Option<End> {
        let aim = Aim { barrier, cutoff: self.cutoff(), is_exact: false, nearest_to: None };
        self.solves.solve(start, sides, aim, self.plan.budget).filter(|end| end.at.value < aim.cutoff)
    }

    /// Fixes the integers one by one near `x`, the surest first, each within what the earlier ones leave it. Then it
    /// solves for the other variables. Returns the values that were chosen, and whether they were feasible.
    fn round(&mut self, x: &[f64], sides: &[Interval], noise: f64) -> (Vec<f64>, bool) {
        // How unsure each rounding is, its variable, and its whole value.
        let mut order: Vec<(f64, usize, f64)> = Vec::new();
        for &i in &self.integers {
            let whole = (x[i] + noise * self.random.random_range(-1.0..1.0)).round();
            order.push(((x[i] - whole).abs() + noise * self.random.random::<f64>(), i, whole));
        }
        order.sort_ascending(|entry| entry.0);
        let mut sides = sides.to_vec();
        let mut chosen = vec![f64::NAN; x.len()];
        let mut is_possible = true;
        for (_, i, whole) in order {
            chosen[i] = whole.clamp(sides[i].lo, sides[i].hi) + 0.0;
            is_possible &= !self.is_over();
            if sides[i].is_point() || !is_possible {
                continue;
            }
            let toward = if x[i] > chosen[i] { 1.0 } else { -1.0 };
            let tries = [chosen[i], chosen[i] + toward, chosen[i] - toward];
            match tries.into_iter().find_map(|whole| self.narrowed(&sides, i, Interval::point(whole))) {
                Some(narrower) => {
                    chosen[i] = narrower[i].lo;
                    sides = narrower;
                }
                None => is_possible = false,
            }
        }
        if !is_possible {
            return (chosen, false);
        }
        let aim = Aim { cutoff: self.cutoff(), ..Aim::exact(CHILD_BARRIER) };
        let Some(end) = self.solves.solve(x, &sides, aim, self.plan.budget) else { return (chosen, false) };
        self.descents.add(&end, self.work());
        (chosen, true)
    }

    /// Alternates between rounding and the nearest point that meets the rows.
    fn pump(&mut self, mut x: Vec<f64>, sides: &[Interval]) {
        for round in 0..PUMP_ROUNDS {
            let (whole, is_feasible) = self.round(&x, sides, 0.5 * round as f64 / PUMP_ROUNDS as f64);
            if is_feasible || self.best().is_some() || self.is_over() {
                return;
            }
            let aim = Aim { barrier: CHILD_BARRIER, cutoff: f64::INFINITY, is_exact: false, nearest_to: Some(&whole) };
            let Some(nearest) = self.solves.solve(&x, sides, aim, self.plan.budget) else { return };
            x = nearest.at.x;
        }
    }

    /// A fractional integer, at random but mostly the one with the best claim. `None` if all are whole.
    fn branching_variable(&mut self, x: &[f64]) -> Option<usize> {
        let mut claims = Vec::new();
        for &i in &self.integers {
            let off_whole = (x[i] - x[i].round()).abs();
            if off_whole > WHOLE {
                let claim = off_whole + UPWARD * (x[i] - x[i].floor());
                claims.push((i, claim * self.random.random_range(0.5..1.0)));
            }
        }
        Some(claims.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0)
    }

    /// Depth-first branching below a relaxation. Returns whether it got through the whole tree.
    fn dive(&mut self, root: End, sides: Vec<Interval>, most_nodes: usize) -> bool {
        // A box, and the solution of its parent's relaxation, or at the root its own.
        let mut pending = vec![(sides, root.at)];
        for node in 0..most_nodes {
            pending.retain(|(_, parent)| parent.value < self.cutoff());
            let Some((sides, parent)) = pending.pop().filter(|_| !self.is_over()) else { break };
            let relaxed =
                if node == 0 { Some(parent) } else { self.relax(&parent.x, &sides, CHILD_BARRIER).map(|end| end.at) };
            let Some(at) = relaxed else { continue };
            let Some(i) = self.branching_variable(&at.x) else {
                self.round(&at.x, &sides, 0.0);
                continue;
            };
            let floor = at.x[i].floor();
            let mut halves = [Interval::new(f64::NEG_INFINITY, floor), Interval::new(floor + 1.0, f64::INFINITY)];
            if at.x[i] - floor < self.random.random_range(0.0..ROUNDED_DOWN) {
                halves.reverse();
            }
            pending.extend(halves.into_iter().filter_map(|half| Some((self.narrowed(&sides, i, half)?, at.clone()))));
            pending.drain(..pending.len().saturating_sub(MOST_SIDES / sides.len() + 1));
        }
        pending.is_empty()
    }

    /// The box in which all but `freed` integers keep their best values. Those that the root's relaxation puts
    /// elsewhere, or holds only weakly, are the likeliest to be freed.
    fn neighbourhood(&mut self, best: &[f64], root: &End, sides: &[Interval], freed: usize) -> Option<Vec<Interval>> {
        let hold =
            |i: usize| if (root.at.x[i] - best[i]).abs() > ELSEWHERE { 0.0 } else { root.reduced_costs[i].abs() };
        let mut by_hold = self.integers.clone();
        by_hold.sort_ascending(|&k| hold(k));
        // The ranks are blurred at random, so that each neighbourhood is another. Those that nothing holds share rank 0.
        let blur = by_hold.len() as f64 * self.random.random_range(0.2..2.0f64).powi(2);
        let unheld = by_hold.partition_point(|&i| hold(i) == 0.0);
        let mut keyed: Vec<(f64, usize)> = Vec::new();
        for (rank, &i) in by_hold.iter().enumerate() {
            keyed.push((rank.saturating_sub(unheld) as f64 + blur * self.random.random::<f64>(), i));
        }
        keyed.sort_ascending(|entry| entry.0);
        let mut sides = sides.to_vec();
        let fixed = keyed.iter().skip(freed).map(|&(_, i)| i);
        fixed.clone().for_each(|i| sides[i] = Interval::point(best[i]));
        self.propagator.narrow(&mut sides, fixed, &mut self.visited).then_some(sides)
    }

    /// Dives in one neighbourhood of the best point. Returns whether it got through all of it.
    fn search_near(&mut self, best: Vec<f64>, root: &End, sides: &[Interval], freed: usize, barrier: f64) -> bool {
        let neighbourhood = self.neighbourhood(&best, root, sides, freed);
        let start = if self.random.random() { best } else { fresh_start(self.evaluator.region(), 1, &mut self.random) };
        let Some(neighbourhood) = neighbourhood else { return true };
        let Some(relaxed) = self.relax(&start, &neighbourhood, barrier) else { return true };
        self.dive(relaxed, neighbourhood, NODES)
    }

    /// Pumps and dives from fresh relaxations until there is a feasible point, and then searches its neighbourhoods.
    fn search(&mut self, mut given: Option<Vec<f64>>) {
        let region = self.evaluator.region();
        let sides: Vec<Interval> = region.axes.iter().map(|axis| axis.range).collect();
        let count = self.integers.len();
        let patience = PATIENCE_FACTOR * patience(self.plan.number);
        if let Some(start) = &given {
            self.round(start, &sides, 0.0);
        }
        let mut root: Option<End> = None;
        let mut roots = 0;
        let mut freed = FIRST_FREED;
        while !self.is_over() && self.work() - self.descents.work_to_best < patience {
            self.visited += region.len() as u64;
            let barrier = first_barrier(&mut self.random);
            if let (Some(best), Some(root)) = (self.best().map(<[f64]>::to_vec), &root) {
                let is_through = self.search_near(best, root, &sides, freed as usize, barrier);
                if is_through && freed as usize >= count {
                    break;
                }
                freed = if is_through { freed * RESIZING } else { (freed / RESIZING).max(2.0) };
                continue;
            }
            let start = given.take().unwrap_or_else(|| fresh_start(region, roots, &mut self.random));
            root = self.solves.solve(&start, &sides, Aim { is_exact: false, ..Aim::exact(barrier) }, self.plan.budget);
            roots += 1;
            let Some(relaxed) = root.clone() else { continue };
            self.pump(relaxed.at.x.clone(), &sides);
            if self.dive(relaxed, sides.clone(), NODES + count) && self.best().is_some() {
                freed = count as f64;
            }
        }
    }
}

pub struct Diving {
    pub solver: Arc<Solver>,
    pub propagator: Propagator,
}

impl Method for Diving {
    fn name(&self) -> &'static str {
        "diving"
    }

    fn expected_steps(&self, evaluator: &dyn Evaluator) -> u64 {
        patience(0) / evaluator.step_cost()
    }

    fn run(&self, evaluator: &dyn Evaluator, plan: &RunPlan, mut random: Random) -> Run {
        // Only compiling the interior-point method shows whether the problem is too dense for it.
        let Some(solves) = self.solver.interior() else { return Hopping::default().run(evaluator, plan, random) };
        let region = evaluator.region();
        let given = plan.filled_start(region, &mut random);
        let mut diver = Diver {
            evaluator,
            propagator: &self.propagator,
            solves,
            plan,
            random,
            integers: (0..region.len()).filter(|&i| region.axes[i].integer).collect(),
            descents: Descents::new(evaluator),
            visited: 0,
        };
        diver.search(given);
        let work = diver.work();
        diver.descents.into_run(work)
    }
}
