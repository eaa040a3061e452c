//! Heuristics that lead the relaxation to whole integers: diving, and the feasibility pump (Fischetti, Glover and Lodi
//! 2005). They check nothing, and their caller undoes what they do to the box.

use super::candidates::Candidate;
use super::pseudocost::Pseudocosts;
use super::solver::{NodeSolver, REFINEMENT, SPATIAL};
use crate::budget::{Budget, Random};
use crate::interval::Interval;
use crate::lp::Status;
use crate::relax::{Effort, Form};
use crate::sorting::SortByValue;
use rand::RngExt;

const STEP: Effort = Effort { rounds: 1, ..SPATIAL };
/// Where all integers are whole it adds planes, up to so many times, since those may undo that.
const MOST_REFINEMENTS: usize = 10;
/// A dive gives up after so many dead ends.
const MOST_BACKTRACKS: usize = 10;
/// The claims of the candidates are blurred by up to this factor, so that no two dives are alike.
const BLUR: f64 = 1.5;
/// The pump gives up after so many roundings, and moves each value at random by up to this much before it rounds.
const PUMP_ROUNDS: usize = 30;
const PUMP_NOISE: f64 = 0.45;

/// Which variable a dive rounds next, and which way.
#[derive(Clone, Copy)]
pub enum Rule {
    /// The one that is nearest to a whole number, to that.
    Nearest,
    /// The one with the highest fraction, up. That decides most where one of many is chosen.
    Up,
    /// The one that is much cheaper to round one way than the other, that way.
    Cheapest,
    /// The one that is nearest to its value in the best point, towards that.
    Guided,
}

impl Rule {
    pub const ALL: [Self; 4] = [Self::Up, Self::Nearest, Self::Cheapest, Self::Guided];

    /// The half to take, and a reluctance to take it.
    fn choice(self, candidate: &Candidate, pseudocosts: &Pseudocosts, best: Option<&[f64]>) -> (usize, f64) {
        let by = |sizes: [f64; 2]| usize::from(sizes[1] <= sizes[0]);
        let half = match (self, best) {
            (Self::Up, _) => 1,
            (Self::Guided, Some(best)) => usize::from(best[candidate.column] >= candidate.ends[1]),
            (Self::Nearest, _) => by(candidate.distances),
            (Self::Cheapest | Self::Guided, _) => {
                let gains = pseudocosts.expected_gains(candidate);
                return (by(gains), gains[by(gains)] / gains[1 - by(gains)]);
            }
        };
        (half, candidate.distances[half])
    }
}

pub struct Diver<'a> {
    pub solver: &'a mut NodeSolver,
    pub random: &'a mut Random,
    pub budget: &'a Budget,
    /// The solver's work at which to give up.
    pub end: u64,
}

impl Diver<'_> {
    fn is_over(&self) -> bool {
        self.solver.work() > self.end || self.budget.is_over()
    }

    /// Takes one half, and returns whether its relaxation has a solution below the cutoff.
    fn take(&mut self, column: usize, range: Interval) -> bool {
        let solver = &mut *self.solver;
        solver.restrict(column, range) && solver.estimate(STEP) == Status::Optimal && solver.value() <= solver.cutoff()
    }

    /// Rounds one variable after another. At a dead end it goes back to the last choice that has another half.
    pub fn dive(
        &mut self,
        mut point: Vec<f64>,
        rule: Rule,
        pseudocosts: &Pseudocosts,
        best: Option<&[f64]>,
    ) -> Option<Vec<f64>> {
        // For each choice: the box and the number of cuts before it, its column, and its other half.
        let mut others: Vec<(usize, usize, usize, Interval)> = Vec::new();
        let mut backtracks = 0..MOST_BACKTRACKS;
        let mut refinements = 0..MOST_REFINEMENTS;
        while !self.is_over() {
            let candidates = self.solver.splitter().fractional(&point);
            if candidates.is_empty() && !self.solver.program.has_converged && refinements.next().is_some() {
                (self.solver.estimate(REFINEMENT) == Status::Optimal).then_some(())?;
                point = self.solver.program.point();
                continue;
            }
            self.solver.domain.work += (point.len() / 4 + candidates.len()) as u64;
            let blurred = candidates.iter().map(|candidate| {
                let (half, reluctance) = rule.choice(candidate, pseudocosts, best);
                (candidate, half, reluctance * self.random.random_range(1.0..BLUR))
            });
            let Some((candidate, half, _)) = blurred.min_by(|a, b| a.2.total_cmp(&b.2)) else { return Some(point) };
            others.push((
                self.solver.domain.mark(),
                self.solver.program.cut_count(),
                candidate.column,
                candidate.range(1 - half),
            ));
            let mut is_alive = self.take(candidate.column, candidate.range(half));
            // Only a second failure in a row is a dead end.
            for failures in 0.. {
                if is_alive {
                    break;
                } else if failures > 0 {
                    backtracks.next()?;
                }
                let (mark, cuts, column, range) = others.pop()?;
                self.solver.domain.undo(mark);
                self.solver.program.truncate_cuts(cuts);
                is_alive = self.take(column, range);
            }
            point = self.solver.program.point();
        }
        None
    }

    /// Whole values near a point. The surest are fixed first, and each other one within what those leave it.
    fn rounded(&mut self, point: &[f64], noise: f64) -> Vec<(usize, f64)> {
        let solver = &mut *self.solver;
        let mut order: Vec<(usize, f64)> = solver.relaxation.integers.iter().map(|&j| (j, point[j])).collect();
        order.sort_ascending(|entry| (entry.1 - entry.1.round()).abs());
        let start = solver.domain.mark();
        for (j, value) in &mut order {
            let side = solver.domain.sides[*j];
            let shaken =
                if value.fract() == 0.0 { *value } else { *value + noise * self.random.random_range(-1.0..1.0) };
            *value = shaken.round().clamp(side.lo, side.hi);
            let mark = solver.domain.mark();
            if !solver.restrict(*j, Interval::point(*value)) {
                solver.domain.undo(mark);
                *value = if *value == side.hi { side.lo.max(*value - 1.0) } else { *value + 1.0 };
                if !solver.restrict(*j, Interval::point(*value)) {
                    solver.domain.undo(mark);
                }
            }
        }
        solver.domain.undo(start);
        order
    }

    /// Alternates between rounding and the solution of the relaxation that is nearest to the result.
    pub fn pump(&mut self, mut point: Vec<f64>) -> Option<Vec<f64>> {
        for round in 0..PUMP_ROUNDS {
            let whole = self.rounded(&point, PUMP_NOISE * (3.0 * round as f64 / PUMP_ROUNDS as f64).min(1.0));
            let solver = &mut *self.solver;
            let sides = &solver.domain.sides;
            let mut pull = |&(j, value): &(usize, f64)| {
                let is_low = value == sides[j].lo || (value < sides[j].hi && value < point[j]);
                (j, Interval::point(if is_low { 1.0 } else { -1.0 } * self.random.random_range(1.0..BLUR)))
            };
            let distance = Form { entries: whole.iter().map(&mut pull).collect(), offset: Interval::ZERO };
            let status = solver.program.solve_for(&solver.relaxation, &distance, sides, STEP);
            solver.program.set_cost(solver.relaxation.lifted.cost());
            if status != Status::Optimal {
                return None;
            }
            point = solver.program.point();
            if solver.splitter().fractional(&point).is_empty() {
                let integers = solver.relaxation.integers.iter().map(|&j| (j, Interval::point(point[j].round())));
                let is_solved = solver.domain.restrict(&solver.relaxation.lifted, integers)
                    && solver.estimate(STEP) == Status::Optimal;
                return is_solved.then(|| solver.program.point());
            } else if self.is_over() {
                break;
            }
        }
        None
    }
}
