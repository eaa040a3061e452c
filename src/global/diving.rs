//! One run on a problem with integers and rows: relax, round and dive, and then search the neighbourhoods of the best point.
//!
//! Each relaxation is solved only locally, so the branching here finds points and proves nothing. The feasibility pump is
//! that of Bonami, Cornuéjols, Lodi and Margot (2009), and the neighbourhoods are those of RINS (Danna, Rothberg and Le
//! Pape, 2005), with a size that adapts. The constants were chosen by trial.

use super::restarts::{Ends, first_barrier, fresh_start, patience};
use super::run::{Run, Surface, Terms};
use crate::budget::Random;
use crate::interval::Interval;
use crate::local::interior::{Aim, End, Solves};
use crate::model::Propagator;
use rand::RngExt;

/// A relaxed value this near to a whole number is one.
const WHOLE: f64 = 1e-4;
/// The barrier parameter for a relaxation that starts from its parent's solution.
const CHILD_BARRIER: f64 = 1e-2;
/// A relaxation must promise to gain this share of the best value.
const LEAST_GAIN: f64 = 1e-6;
/// The relaxations in a first dive, for each integer, and in a neighbourhood.
const NODES_PER_INTEGER: usize = 1;
const NODES: usize = 20;
/// Rounding up decides more than rounding down, as when one of many is chosen. So a high fraction adds this share to a
/// variable's claim to be branched on, and the branch down is tried first only below a random fraction up to the next.
const UPWARD: f64 = 0.5;
const ROUNDED_DOWN: f64 = 0.6;
/// The most sides in the boxes that wait in a dive. Past that the oldest are dropped.
const MOST_SIDES: usize = 4_000_000;
const PUMP_ROUNDS: usize = 8;
/// The integers that a first neighbourhood frees, and the factor by which that follows success in searching it through.
const FIRST_FREED: f64 = 10.0;
const RESIZING: f64 = 1.15;
/// What a node of a row costs in propagation, in compiled operations.
const PROPAGATION_COST: u64 = 200;
/// The sides that are copied in that time.
const COPIES_PER_NODE: u64 = 32;
/// A run waits this many times as long as one without integers.
const PATIENCE_FACTOR: u64 = 2;

struct Diver<'a> {
    surface: &'a dyn Surface,
    propagator: &'a Propagator,
    solves: Solves<'a>,
    terms: &'a Terms<'a>,
    random: Random,
    integers: Vec<usize>,
    ends: Ends,
    /// The nodes that propagation has visited.
    visited: u64,
}

impl Diver<'_> {
    fn work(&self) -> u64 {
        self.solves.work() + PROPAGATION_COST * self.visited
    }

    fn is_over(&self) -> bool {
        self.ends.pool.best_value() <= self.terms.target
            || self.work() / self.surface.cost() >= self.terms.most_steps
            || self.terms.budget.is_over()
    }

    fn cutoff(&self) -> f64 {
        let best = self.ends.pool.best_value();
        if best.is_finite() { best - (LEAST_GAIN * best.abs()).max(self.ends.tolerance) } else { best }
    }

    /// The box with one side narrowed, and whatever follows from that, unless nothing is left.
    fn narrowed(&mut self, sides: &[Interval], i: usize, side: Interval) -> Option<Vec<Interval>> {
        let mut sides = sides.to_vec();
        self.visited += sides.len() as u64 / COPIES_PER_NODE;
        sides[i] = sides[i].meet(side);
        (!sides[i].is_empty() && self.propagator.narrow(&mut sides, [i], &mut self.visited)).then_some(sides)
    }

    fn relax(&mut self, start: &[f64], sides: &[Interval], barrier: f64) -> Option<End> {
        let aim = Aim { barrier, cutoff: self.cutoff(), is_exact: false, nearest_to: None };
        self.solves.solve(start, sides, aim, self.terms.budget).filter(|end| end.at.value < aim.cutoff)
    }

    /// Fixes the integers one by one near `x`, the surest first, each within what the earlier ones leave it. Then it
    /// solves for the other variables. Returns the values that were chosen, and whether they were feasible.
    fn round(&mut self, x: &[f64], sides: &[Interval], noise: f64) -> (Vec<f64>, bool) {
        let mut order: Vec<(f64, usize, f64)> = Vec::new();
        for &i in &self.integers {
            let whole = (x[i] + noise * self.random.random_range(-1.0..1.0)).round();
            order.push(((x[i] - whole).abs() + noise * self.random.random::<f64>(), i, whole));
        }
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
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
                Some(narrower) => (chosen[i], sides) = (narrower[i].lo, narrower),
                None => is_possible = false,
            }
        }
        let aim = Aim { cutoff: self.cutoff(), ..Aim::exact(CHILD_BARRIER) };
        let end = is_possible.then(|| self.solves.solve(x, &sides, aim, self.terms.budget)).flatten();
        let work = self.work();
        end.iter().for_each(|end| _ = self.ends.add(self.surface, end, work));
        (chosen, end.is_some())
    }

    /// Alternates between rounding and the nearest point that meets the rows.
    fn pump(&mut self, mut x: Vec<f64>, sides: &[Interval]) {
        for round in 0..PUMP_ROUNDS {
            let (whole, is_feasible) = self.round(&x, sides, 0.5 * round as f64 / PUMP_ROUNDS as f64);
            if is_feasible || self.ends.pool.best().is_some() || self.is_over() {
                return;
            }
            let aim = Aim { barrier: CHILD_BARRIER, cutoff: f64::INFINITY, is_exact: false, nearest_to: Some(&whole) };
            let Some(nearest) = self.solves.solve(&x, sides, aim, self.terms.budget) else { return };
            x = nearest.at.x;
        }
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
            let fractions =
                self.integers.iter().map(|&i| (i, (at.x[i] - at.x[i].round()).abs())).filter(|&(_, off)| off > WHOLE);

            let scores = fractions
                .map(|(i, off)| (i, (off + UPWARD * (at.x[i] - at.x[i].floor())) * self.random.random_range(0.5..1.0)));
            let Some((i, _)) = scores.max_by(|a, b| a.1.total_cmp(&b.1)) else {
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
        let hold = |i: usize| if (root.at.x[i] - best[i]).abs() > 0.1 { 0.0 } else { root.reduced_costs[i].abs() };
        let mut order = self.integers.clone();
        order.sort_by(|&a, &b| hold(a).total_cmp(&hold(b)));
        let blur = order.len() as f64 * self.random.random_range(0.2..2.0f64).powi(2);
        let level = order.partition_point(|&i| hold(i) == 0.0);
        let mut keyed: Vec<(f64, usize)> = order
            .iter()
            .enumerate()
            .map(|(rank, &i)| (rank.saturating_sub(level) as f64 + blur * self.random.random::<f64>(), i))
            .collect();
        keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut sides = sides.to_vec();
        let fixed = keyed.iter().skip(freed).map(|&(_, i)| i);
        fixed.clone().for_each(|i| sides[i] = Interval::point(best[i]));
        self.propagator.narrow(&mut sides, fixed, &mut self.visited).then_some(sides)
    }
}

pub fn run(
    surface: &dyn Surface,
    solves: Solves,
    propagator: &Propagator,
    number: usize,
    terms: &Terms,
    mut random: Random,
) -> Run {
    let region = surface.region();
    let integers: Vec<usize> = (0..region.len()).filter(|&i| region.axes[i].integer).collect();
    let sides: Vec<Interval> = region.axes.iter().map(|axis| axis.range).collect();
    let count: usize = integers.len();
    let mut given = terms.filled_start(region, &mut random);
    let mut diver = Diver { surface, propagator, solves, terms, random, integers, ends: Ends::new(), visited: 0 };
    given.iter().for_each(|start| _ = diver.round(start, &sides, 0.0));
    let mut root: Option<End> = None;
    let mut roots: usize = 0;
    let mut freed: f64 = FIRST_FREED;
    while !diver.is_over() && diver.work() - diver.ends.work_to_best < PATIENCE_FACTOR * patience(number) {
        diver.visited += region.len() as u64;
        let best = diver.ends.pool.best().map(|best| best.x.clone());
        let barrier = first_barrier(&mut diver.random);
        if let Some((best, root)) = best.zip(root.as_ref()) {
            let near = diver.neighbourhood(&best, root, &sides, freed as usize);
            let start = if diver.random.random() { best } else { fresh_start(region, 1, &mut diver.random) };
            let relaxed = near.and_then(|near| Some((diver.relax(&start, &near, barrier)?, near)));
            let is_through = relaxed.is_none_or(|(end, near)| diver.dive(end, near, NODES));
            if is_through && freed as usize >= count {
                break;
            }
            freed = if is_through { freed * RESIZING } else { (freed / RESIZING).max(2.0) };
            continue;
        }
        let start = given.take().unwrap_or_else(|| fresh_start(region, roots, &mut diver.random));
        root = diver.solves.solve(&start, &sides, Aim { is_exact: false, ..Aim::exact(barrier) }, terms.budget);
        roots += 1;
        let Some(relaxed) = root.clone() else { continue };
        diver.pump(relaxed.at.x.clone(), &sides);
        if diver.dive(relaxed, sides.clone(), NODES + NODES_PER_INTEGER * count) && diver.ends.pool.best().is_some() {
            freed = count as f64;
        }
    }
    let work = diver.work();
    diver.ends.into_run(surface, work)
}
