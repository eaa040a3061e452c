//! Fits a sum of peaks or waves one term at a time, each to what the others leave of the data.
//!
//! The numbers here were chosen by trial.

use super::levenberg_marquardt::descend;
use super::like::Like;
use super::projection::{Projection, Trial};
use super::residuals::Rows;
use super::restarts::{self, Attempt, NOISE, Searched};
use super::scales::Scales;
use super::separation::Separation;
use crate::budget::{Budget, Random};
use crate::codegen::{Kernel, Port, Workspace, cost_of, outputs_kernel};
use crate::linalg::dot;
use crate::local::Goal;
use crate::nlp::Found;
use rand::RngExt;
use rand::seq::IndexedRandom;
use std::ops::Range;

/// The shapes that are tried for a new term, and the powers of ten of widths over which their parameters are spread.
const DRAWS: usize = 80;
const SPREAD_DECADES: Range<f64> = -2.0..0.7;
/// A descent's evaluations while terms are missing, and once all are there; and the gains at which each ends.
const ROUGH: (usize, f64) = (12, 1e-2);
const THOROUGH: (usize, f64) = (80, 1e-8);
/// The factor on a parameter that a new term takes from another.
const LIKE_ANOTHER: Range<f64> = 0.5..1.3;
/// An attempt ends once moving a term has failed so many times in a row.
const FRUITLESS_MOVES: usize = 3;

struct Ground<'a> {
    rows: &'a Rows,
    separation: &'a Separation,
    /// The same with the peaks' widths kept positive.
    positive: Separation,
    scales: &'a Scales,
    like: &'a Like,
    kernel: Kernel,
    lanes: usize,
    budget: &'a Budget,
}

#[derive(Clone)]
struct State {
    parameters: Vec<f64>,
    is_present: Vec<bool>,
    rss: f64,
}

struct Builder<'a> {
    ground: &'a Ground<'a>,
    random: &'a mut Random,
    cells: Workspace,
    evaluations: usize,
    work: u64,
    /// Whether the terms may differ in sign.
    is_free_in_sign: bool,
}

impl Builder<'_> {
    /// Descends in the terms that are present and in all other parameters. The absent ones have no amplitude.
    fn settle(&mut self, mut state: State, (most, resolution): (usize, f64)) -> Option<State> {
        let Ground { rows, separation, positive, like, budget, .. } = self.ground;
        let absent: Vec<&Vec<usize>> =
            like.terms.iter().zip(&state.is_present).filter(|(_, is)| !**is).map(|(term, _)| term).collect();
        absent.iter().for_each(|term| state.parameters[term[0]] = 0.0);
        let admits = |own: &Separation| own.nonlinear.iter().all(|&i| own.range(i).contains(state.parameters[i]));
        let is_positive = most == ROUGH.0 && !self.is_free_in_sign && admits(positive);
        let own = if is_positive { positive } else { separation }
            .restricted(&state.parameters, |i| !absent.iter().any(|term| term.contains(i)));
        let goal = Goal { resolution: resolution * (state.rss / rows.size).clamp(NOISE, 1.0), ..Goal::bottom(most) };
        let descent = descend(&mut Projection::new(rows, &own), &own.nonlinear_part(&state.parameters), &goal, budget);
        self.evaluations += descent.evaluations;
        self.work += descent.evaluations as u64 * rows.cost;
        descent.end.map(|Trial { parameters, rss, .. }| State { parameters, rss, ..state })
    }

    /// About how much a term with these parameters would take off the sum of squares, with the sign of its amplitude.
    fn gain(&mut self, term: usize, parameters: &[f64], left: &[f64]) -> f64 {
        let Ground { rows, like, kernel, lanes, .. } = self.ground;
        let segment = &rows.data.segments[0];
        for (slot, i) in segment.parameters.iter().enumerate() {
            let own = like.terms[0].iter().position(|first| first == i).map_or(*i, |place| like.terms[term][place]);
            self.cells.row_mut(slot).fill(parameters[own]);
        }
        let mut shape = Vec::with_capacity(left.len());
        for first in (0..left.len()).step_by(*lanes) {
            let count = (*lanes).min(left.len() - first);
            for (k, column) in segment.columns.iter().enumerate() {
                self.cells.row_mut(segment.parameters.len() + k)[..count].copy_from_slice(&column[first..][..count]);
            }
            kernel.run(&mut self.cells, count);
            shape.extend_from_slice(&self.cells.row(kernel.cell(Port::Values))[..count]);
        }
        self.work += left.len() as u64 * cost_of(&like.shape);
        let mean = shape.iter().sum::<f64>() / shape.len() as f64;
        shape.iter_mut().enumerate().for_each(|(row, y)| *y = (*y - mean) * segment.weight(row));
        let overlap = dot(&shape, left);
        overlap * overlap.abs() / dot(&shape, &shape)
    }

    /// Gives an absent term the best of some shapes. Those of its parameters that are `given` and not NaN are kept.
    fn add(&mut self, mut state: State, term: usize, given: Option<&[f64]>) -> Option<State> {
        let Ground { rows, separation, scales, like, .. } = self.ground;
        let segment = &rows.data.segments[0];
        let own = &like.terms[term];
        let mut scratch = rows.scratch();
        let mut left = rows.residuals(0, &state.parameters, &mut scratch)?;
        left.iter_mut().enumerate().for_each(|(row, y)| *y *= segment.weight(row));
        let present: Vec<&Vec<usize>> =
            like.terms.iter().zip(&state.is_present).filter(|(_, is)| **is).map(|(term, _)| term).collect();
        let range = separation.range(own[0]);
        let total = present.iter().map(|term| state.parameters[term[0]]).sum::<f64>();
        let sign = match () {
            _ if range.lo >= 0.0 || range.hi <= 0.0 => Some(range.mid().signum()),
            _ => (!self.is_free_in_sign && like.centre.is_some() && total != 0.0).then(|| total.signum()),
        };
        let worth = |gain: f64| sign.map_or(gain.abs(), |sign| sign * gain);
        let mut sum = 0.0;
        let cumulative: Vec<f64> = left
            .iter()
            .map(|&y| {
                sum += worth(y).max(0.0).powi(4);
                sum
            })
            .collect();
        let frequencies: Vec<Vec<f64>> =
            own.iter().map(|&i| scales.waves.frequencies(i, &state.parameters, 1.0, rows, &mut scratch)).collect();

        let mut best = (f64::NEG_INFINITY, state.parameters.clone());
        let mut trial = state.parameters.clone();
        for _ in 0..DRAWS {
            let model = present.choose(self.random).filter(|_| self.random.random_bool(0.5));
            for (place, &i) in own.iter().enumerate().skip(1) {
                let axis = &scales.axes[separation.nonlinear.binary_search(&i).ok()?];
                let proposed = match (like.centre, frequencies[place].choose(self.random), model) {
                    _ if let Some(given) = given.filter(|given| !given[i].is_nan()) => given[i],
                    (Some((centre, column)), ..) if centre == place => {
                        let drawn = sum * self.random.random::<f64>();
                        segment.columns[column][cumulative.partition_point(|&below| below < drawn).min(left.len() - 1)]
                    }
                    (_, Some(&frequency), _) => frequency,
                    (.., Some(other)) => state.parameters[other[place]] * self.random.random_range(LIKE_ANOTHER),
                    _ if axis.boxed && self.random.random_bool(0.5) => f64::NAN,
                    _ => axis.sample(Some(10f64.powf(self.random.random_range(SPREAD_DECADES))), self.random),
                };
                trial[i] =
                    if axis.range.contains(proposed) { axis.admit(proposed) } else { axis.sample(None, self.random) };
            }
            let gain = worth(self.gain(term, &trial, &left));
            if gain > best.0 {
                best = (gain, trial.clone());
            }
        }
        (state.parameters, state.is_present[term]) = (best.1, true);
        Some(state)
    }

    /// A state with no term, in which the model has a value.
    fn empty(&mut self, given: Option<&[f64]>) -> Option<State> {
        let Ground { separation, scales, like, .. } = self.ground;
        (0..DRAWS).find_map(|_| {
            let drawn = separation.nonlinear.iter().zip(&scales.axes).map(|(&i, axis)| match given {
                Some(given) if !given[i].is_nan() => given[i],
                _ => {
                    let x = axis.sample(None, self.random);
                    if axis.range.contains(x.abs()) { x.abs() } else { x }
                }
            });
            let parameters = separation.filled(&drawn.collect::<Vec<_>>());
            self.settle(State { parameters, is_present: vec![false; like.terms.len()], rss: f64::MAX }, (1, 1.0))
        })
    }

    fn build(&mut self, given: Option<&[f64]>) -> Option<State> {
        let terms = &self.ground.like.terms;
        let budget = self.ground.budget;
        let mut state = self.empty(given)?;
        let mut order: Vec<usize> = (0..terms.len()).collect();
        order.sort_by_key(|&term| given.is_none_or(|given| terms[term][1..].iter().all(|&i| given[i].is_nan())));
        for term in order {
            // The terms that are given must all be there before any moves.
            let is_given = given.is_some_and(|given| terms[term][1..].iter().any(|&i| !given[i].is_nan()));
            state = self
                .add(state, term, given)
                .and_then(|state| self.settle(state, if is_given || budget.is_over() { (1, 1.0) } else { ROUGH }))?;
        }
        state = self.settle(state, THOROUGH)?;
        let mut fruitless = 0;
        while fruitless < FRUITLESS_MOVES && !budget.is_over() {
            let term = self.spare_term(&state, fruitless);
            let mut without = state.clone();
            without.is_present[term] = false;
            let moved = self
                .settle(without, ROUGH)
                .and_then(|own| self.add(own, term, None))
                .and_then(|own| self.settle(own, ROUGH));
            match moved
                .filter(|moved| moved.rss < state.rss * (1.0 - ROUGH.1))
                .and_then(|moved| self.settle(moved, THOROUGH))
            {
                Some(better) => (state, fruitless) = (better, 0),
                None => fruitless += 1,
            }
        }
        Some(state)
    }

    /// The term of this rank, by how little is lost if the others' amplitudes make up for it.
    fn spare_term(&mut self, state: &State, rank: usize) -> usize {
        let mut loss = |term: usize| {
            let mut without = state.clone();
            without.is_present[term] = false;
            (self.settle(without, (1, 1.0)).map_or(f64::INFINITY, |own| own.rss), term)
        };
        let mut losses: Vec<(f64, usize)> = (0..state.is_present.len()).map(&mut loss).collect();
        losses.sort_by(|a, b| a.0.total_cmp(&b.0));
        losses[rank % losses.len()].1
    }
}

/// `start` has all the parameters, with NaN for those that are not given.
pub fn run(
    rows: &Rows,
    separation: &Separation,
    scales: &Scales,
    like: &Like,
    start: &[f64],
    budget: &Budget,
) -> Option<Searched> {
    let lanes = rows.data.segments[0].formula.lanes;
    let is_width = |i: usize| {
        let place = like.terms.iter().find_map(|term| term.iter().position(|&own| own == i));
        like.centre.zip(place).is_some_and(|((centre, _), place)| place != centre)
    };
    let ground = Ground {
        rows,
        separation,
        positive: scales.positive(separation, is_width),
        scales,
        like,
        kernel: outputs_kernel(&like.shape, lanes, budget).ok()?,
        lanes,
        budget,
    };
    let attempt = |number: usize, random: &mut Random| {
        let cells = ground.kernel.workspace();
        let mut builder =
            Builder { ground: &ground, random, cells, evaluations: 0, work: 0, is_free_in_sign: number % 2 == 1 };
        let end = builder.build((number == 0).then_some(start)).filter(|end| !scales.waves.is_aliased(&end.parameters));
        let end = end.map(|end| Found { x: separation.nonlinear_part(&end.parameters), value: end.rss / rows.size });
        Attempt { end, evaluations: builder.evaluations, work: builder.work }
    };
    Some(restarts::run(attempt, restarts::within_noise, budget))
}
