//! Scouts for a sum of peaks or waves: fits one term at a time, each to what the others leave of the data.

use super::evaluator::{NOISE, Projected, SAME_FIT, run_ending_at};
use super::like::LikeTerms;
use super::projection::Projection;
use super::separation::Separation;
use crate::budget::{Budget, Random};
use crate::codegen::{Kernel, Port, Workspace, cost_of, outputs_kernel};
use crate::interval::Interval;
use crate::linalg::{dot, sum};
use crate::local::Goal;
use crate::nlp::Found;
use crate::nlp::region::Axis;
use crate::search::{Evaluator, Method, Run, RunPlan};
use crate::sorting::SortByValue;
use rand::RngExt;
use rand::seq::IndexedRandom;
use std::ops::Range;
use std::sync::Arc;

/// With fewer nonlinear parameters in the terms, a search of all at once does as well.
const FEWEST_PARAMETERS: usize = 4;
/// The shapes that are tried for a new term, and the powers of ten of widths over which their parameters are spread.
const DRAWS: usize = 80;
const SPREAD_DECADES: Range<f64> = -2.0..0.7;
/// The factor on a parameter that a new term takes from another.
const LIKE_ANOTHER: Range<f64> = 0.5..1.3;
/// A row's chance to get a new peak is this power of its residual.
const POWER_OF_RESIDUAL: i32 = 4;
/// A shape is flat if the square of its mean is more than this share of the mean of its square.
const FLAT: f64 = 0.8;
/// A run ends once moving a term has failed so many times in a row.
const FRUITLESS_MOVES: usize = 3;
/// So many runs move no term of a fit that leaves only noise.
const TRUSTING_RUNS: usize = 8;

/// How far a fit is taken after a change.
#[derive(Clone, Copy, PartialEq)]
struct Refit {
    evaluations: usize,
    /// The descent ends at gains below this share of the sum of squares.
    resolution: f64,
}

const AMPLITUDES_ONLY: Refit = Refit { evaluations: 1, resolution: 1.0 };
const ROUGH: Refit = Refit { evaluations: 12, resolution: 1e-2 };
const CLOSE: Refit = Refit { evaluations: 20, resolution: 1e-4 };
const THOROUGH: Refit = Refit { evaluations: 80, resolution: 1e-8 };

pub struct Stepwise {
    projected: Arc<Projected>,
    like: LikeTerms,
    /// The problem with the peaks' widths kept positive.
    positive: Separation,
    /// The problem with only those widths kept positive that have no meaning otherwise, if any. A descent that is free
    /// to cross the edge of the domain stalls there.
    defined: Option<Separation>,
    /// Computes one term's shape on a block of rows.
    shape_kernel: Kernel,
}

/// A fit with some of the terms. The absent ones have no amplitude.
#[derive(Clone)]
struct PartialFit {
    parameters: Vec<f64>,
    is_present: Vec<bool>,
    rss: f64,
}

impl PartialFit {
    fn without(&self, term: usize) -> Self {
        let mut fit = self.clone();
        fit.is_present[term] = false;
        fit
    }
}

/// What suggests the parameters of a new term.
struct Clues<'a> {
    /// The parameters of each term that is present.
    present: Vec<&'a [usize]>,
    /// For each row, the sum of the chances of the rows up to it to get the peak.
    cumulative_chances: Vec<f64>,
    /// For each of the term's parameters, the values that a periodogram suggests.
    frequencies: Vec<Vec<f64>>,
}

/// A run that is under way.
struct Builder<'a> {
    method: &'a Stepwise,
    budget: &'a Budget,
    random: Random,
    cells: Workspace,
    work: u64,
    /// Whether the terms may differ in sign.
    is_free_in_sign: bool,
    /// Whether the run ends at a fit that leaves only noise.
    trusts_noise: bool,
}

impl Builder<'_> {
    /// Descends in the terms that are present, and in the parameters of no term.
    fn refit(&mut self, mut fit: PartialFit, refit: Refit) -> Option<PartialFit> {
        let Stepwise { projected, like, positive, defined, .. } = self.method;
        let residuals = &projected.residuals;
        let mut absent_parameters = Vec::new();
        for (term, _) in like.terms.iter().zip(&fit.is_present).filter(|(_, is_present)| !**is_present) {
            fit.parameters[term[0]] = 0.0;
            absent_parameters.extend_from_slice(term);
        }
        let narrow = if self.is_free_in_sign { defined.as_ref() } else { Some(positive) };
        let is_suitable =
            |narrow: &&Separation| refit == ROUGH && narrow.admits(&narrow.nonlinear_part(&fit.parameters));
        let separation = narrow.filter(is_suitable).unwrap_or(&projected.separation);
        let separation = separation.restricted(&fit.parameters, |i| !absent_parameters.contains(i));

        let resolution = refit.resolution * (fit.rss / residuals.size).clamp(NOISE, 1.0);
        let goal = Goal { resolution, ..Goal::bottom(refit.evaluations) };
        let start = separation.nonlinear_part(&fit.parameters);
        let descent = Projection::new(residuals, &separation).descend(&start, &goal, self.budget);
        self.work += descent.evaluations as u64 * residuals.cost;
        let end = descent.end?;
        Some(PartialFit { parameters: end.parameters, rss: end.rss, ..fit })
    }

    /// What a term's amplitude multiplies in each row.
    fn shape(&mut self, term: usize, parameters: &[f64]) -> Vec<f64> {
        let Stepwise { projected, like, shape_kernel, .. } = self.method;
        let segment = &projected.residuals.data.segments[0];
        // The kernel is that of the first term, so this term's parameters go in its slots.
        for (slot, &parameter) in segment.parameters.iter().enumerate() {
            let place = like.terms[0].iter().position(|&first| first == parameter);
            self.cells.row_mut(slot).fill(parameters[place.map_or(parameter, |place| like.terms[term][place])]);
        }
        let mut shape = Vec::with_capacity(segment.rows());
        for rows in segment.blocks() {
            segment.load_columns(&mut self.cells, rows.clone());
            shape_kernel.run(&mut self.cells, rows.len());
            shape.extend_from_slice(&self.cells.row(shape_kernel.cell(Port::Values))[..rows.len()]);
        }
        self.work += segment.rows() as u64 * cost_of(&like.shape);
        shape
    }

    /// Whether a peak has become so broad that it serves as a baseline, under the peaks that had no term yet.
    fn is_a_baseline(&mut self, term: usize, parameters: &[f64]) -> bool {
        let shape = self.shape(term, parameters);
        self.method.like.centre.is_some() && sum(&shape).powi(2) > FLAT * shape.len() as f64 * dot(&shape, &shape)
    }

    fn baselines(&mut self, fit: &PartialFit) -> usize {
        (0..fit.is_present.len())
            .filter(|&term| fit.is_present[term] && self.is_a_baseline(term, &fit.parameters))
            .count()
    }

    /// About how much a term with these parameters would take off the sum of squares, with the sign of its amplitude.
    fn gain(&mut self, term: usize, parameters: &[f64], unexplained: &[f64]) -> f64 {
        let mut shape = self.shape(term, parameters);
        let segment = &self.method.projected.residuals.data.segments[0];
        let mean = sum(&shape) / shape.len() as f64;
        shape.iter_mut().enumerate().for_each(|(row, y)| *y = (*y - mean) * segment.weight(row));
        let overlap = dot(&shape, unexplained);
        overlap * overlap.abs() / dot(&shape, &shape)
    }

    /// The sign that a new term's amplitude should have: that of its bounds, or of the other peaks.
    fn wanted_sign(&self, fit: &PartialFit, term: usize, present: &[&[usize]]) -> Option<f64> {
        let Stepwise { projected, like, .. } = self.method;
        let range = projected.separation.range(like.terms[term][0]);
        if range.lo >= 0.0 || range.hi <= 0.0 {
            return Some(range.mid().signum());
        }
        let amplitudes: f64 = present.iter().map(|term| fit.parameters[term[0]]).sum();
        (!self.is_free_in_sign && like.centre.is_some() && amplitudes != 0.0).then(|| amplitudes.signum())
    }

    /// A value for the parameter at this place of a new term. `example` is its value in a term that this one may resemble.
    fn draw(&mut self, place: usize, axis: &Axis, example: Option<f64>, clues: &Clues) -> f64 {
        let Stepwise { projected, like, .. } = self.method;
        let random = &mut self.random;
        let proposed = if let Some(centre) = like.centre.filter(|centre| centre.place == place) {
            let chances = &clues.cumulative_chances;
            let drawn = chances[chances.len() - 1] * random.random::<f64>();
            let row = chances.partition_point(|&below| below < drawn).min(chances.len() - 1);
            projected.residuals.data.segments[0].columns[centre.column][row]
        } else if let Some(&frequency) = clues.frequencies[place].choose(random) {
            frequency
        } else if let Some(example) = example {
            example * random.random_range(LIKE_ANOTHER)
        } else if axis.boxed && random.random_bool(0.5) {
            axis.sample(None, random)
        } else {
            axis.sample(Some(10f64.powf(random.random_range(SPREAD_DECADES))), random)
        };
        if axis.range.contains(proposed) { axis.admit(proposed) } else { axis.sample(None, random) }
    }

    /// Gives an absent term the best of some shapes. Its parameters that are not NaN in `given` are kept.
    fn add(&mut self, mut fit: PartialFit, term: usize, given: Option<&[f64]>) -> Option<PartialFit> {
        let Stepwise { projected, like, .. } = self.method;
        let Projected { residuals, separation, scales, .. } = &**projected;
        let mut scratch = residuals.scratch();
        let unexplained = residuals.weighted(0, &fit.parameters, &mut scratch)?;
        let present: Vec<&[usize]> =
            (0..like.terms.len()).filter(|&k| fit.is_present[k]).map(|k| &like.terms[k][..]).collect();
        let sign = self.wanted_sign(&fit, term, &present);
        let worth = |signed: f64| sign.map_or(signed.abs(), |sign| sign * signed);
        let mut clues = Clues { present, cumulative_chances: Vec::new(), frequencies: Vec::new() };
        let mut chances = 0.0;
        for &residual in &unexplained {
            chances += worth(residual).max(0.0).powi(POWER_OF_RESIDUAL);
            clues.cumulative_chances.push(chances);
        }
        for &parameter in &like.terms[term] {
            clues.frequencies.push(scales.waves.frequencies(parameter, &fit.parameters, 1.0, residuals, &mut scratch));
        }

        let mut best_gain = f64::NEG_INFINITY;
        let mut trial = fit.parameters.clone();
        for _ in 0..DRAWS {
            let resembled = clues.present.choose(&mut self.random).filter(|_| self.random.random_bool(0.5));
            for (place, &parameter) in like.terms[term].iter().enumerate().skip(1) {
                let axis = &scales.axes[separation.nonlinear.binary_search(&parameter).ok()?];
                trial[parameter] = match given {
                    Some(given) if !given[parameter].is_nan() => given[parameter],
                    _ => self.draw(place, axis, resembled.map(|other| trial[other[place]]), &clues),
                };
            }
            let gain = worth(self.gain(term, &trial, &unexplained));
            if gain > best_gain {
                best_gain = gain;
                fit.parameters.clone_from(&trial);
            }
        }
        fit.is_present[term] = true;
        Some(fit)
    }

    /// A fit with no term, at which the model has a value.
    fn empty_fit(&mut self, given: &[f64]) -> Option<PartialFit> {
        let Stepwise { projected, like, .. } = self.method;
        for _ in 0..DRAWS {
            let mut x = projected.separation.nonlinear_part(given);
            for (x, axis) in x.iter_mut().zip(&projected.scales.axes).filter(|(x, _)| x.is_nan()) {
                let drawn = axis.sample(None, &mut self.random);
                *x = if axis.range.contains(drawn.abs()) { drawn.abs() } else { drawn };
            }
            let parameters = projected.separation.filled(&x);
            let empty = PartialFit { parameters, is_present: vec![false; like.terms.len()], rss: f64::MAX };
            if let Some(fit) = self.refit(empty, AMPLITUDES_ONLY) {
                return Some(fit);
            }
        }
        None
    }

    /// Adds the terms one by one, those with a given start first.
    fn build(&mut self, given: &[f64]) -> Option<PartialFit> {
        let terms = &self.method.like.terms;
        let has_start = |term: usize| terms[term][1..].iter().any(|&i| !given[i].is_nan());
        let mut order: Vec<usize> = (0..terms.len()).collect();
        order.sort_by_cached_key(|&term| !has_start(term));
        let mut fit = self.empty_fit(given)?;
        for term in order {
            let placed = self.add(fit, term, Some(given))?;
            // The terms that are given must all be there before any of them moves.
            let may_move = !has_start(term) && !self.budget.is_over();
            let moved = may_move.then(|| self.refit(placed.clone(), ROUGH)).flatten();
            fit = match moved.filter(|moved| self.baselines(moved) <= self.baselines(&placed)) {
                Some(moved) => moved,
                None => self.refit(placed, AMPLITUDES_ONLY)?,
            };
        }
        self.refit(fit, CLOSE)
    }

    /// A term that is out of place leaves more than noise, unless it is faint. Then the first runs will not agree.
    fn is_finished(&self, fit: &PartialFit) -> bool {
        self.trusts_noise && self.method.projected.leaves_noise(&self.method.found(fit))
    }

    /// Takes out the term that matters least and puts it in elsewhere, for as long as that gains.
    fn improve(&mut self, mut fit: PartialFit) -> PartialFit {
        let mut failures = 0;
        while failures < FRUITLESS_MOVES && !self.budget.is_over() && (failures > 0 || !self.is_finished(&fit)) {
            let term = self.least_needed_term(&fit, failures);
            failures += 1;
            if let Some(better) = self.with_term_moved(&fit, term) {
                fit = better;
                failures = 0;
            }
        }
        self.refit(fit.clone(), THOROUGH).unwrap_or(fit)
    }

    /// `None` unless it is clearly better.
    fn with_term_moved(&mut self, fit: &PartialFit, term: usize) -> Option<PartialFit> {
        let without = self.refit(fit.without(term), ROUGH)?;
        let moved = self.add(without, term, None)?;
        let moved = self.refit(moved, ROUGH)?;
        if moved.rss < fit.rss * (1.0 - ROUGH.resolution) { self.refit(moved, CLOSE) } else { None }
    }

    /// The term of this rank, by how little is lost if the others' amplitudes make up for it. A baseline comes first.
    fn least_needed_term(&mut self, fit: &PartialFit, rank: usize) -> usize {
        let mut losses = Vec::new();
        for term in 0..fit.is_present.len() {
            let rss = self.refit(fit.without(term), AMPLITUDES_ONLY).map_or(f64::INFINITY, |without| without.rss);
            losses.push((if self.is_a_baseline(term, &fit.parameters) { 0.0 } else { rss }, term));
        }
        losses.sort_ascending(|entry| entry.0);
        losses[rank % losses.len()].1
    }
}

impl Stepwise {
    fn found(&self, fit: &PartialFit) -> Found {
        let Projected { residuals, separation, .. } = &*self.projected;
        Found { x: separation.nonlinear_part(&fit.parameters), value: fit.rss / residuals.size }
    }

    /// `None` unless the terms are peaks or waves, with enough parameters between them.
    pub fn new(projected: &Arc<Projected>, like: &LikeTerms, budget: &Budget) -> Option<Self> {
        let Projected { residuals, separation, scales, .. } = &**projected;
        let parameters = like.terms.len() * (like.terms[0].len() - 1);
        if parameters < FEWEST_PARAMETERS || (like.centre.is_none() && scales.waves.is_empty()) {
            return None;
        }
        let is_width = |parameter: usize| {
            let place = like.terms.iter().find_map(|term| term.iter().position(|&i| i == parameter));
            like.centre.zip(place).is_some_and(|(centre, place)| place != centre.place)
        };
        let slots = &residuals.data.segments[0].parameters;
        let needs_its_sign = |parameter: usize| {
            let place = like.terms.iter().find_map(|term| term.iter().position(|&i| i == parameter));
            let mut sides = vec![Interval::ALL; like.shape.inputs];
            for (side, &other) in sides.iter_mut().zip(slots).filter(|&(_, &other)| is_width(other)) {
                *side =
                    Interval::point(if Some(other) == place.map(|place| like.terms[0][place]) { -1.0 } else { 1.0 });
            }
            is_width(parameter) && like.shape.value(&sides).is_empty()
        };
        let has_edge = like.terms[0].iter().any(|&parameter| needs_its_sign(parameter));
        Some(Self {
            defined: has_edge.then(|| scales.positive(separation, needs_its_sign)),
            projected: projected.clone(),
            like: like.clone(),
            positive: scales.positive(separation, is_width),
            shape_kernel: outputs_kernel(&like.shape, residuals.data.segments[0].formula.lanes, budget).ok()?,
        })
    }
}

impl Method for Stepwise {
    fn name(&self) -> &'static str {
        "stepwise"
    }

    fn is_scout(&self) -> bool {
        true
    }

    fn expected_steps(&self, _: &dyn Evaluator) -> u64 {
        (self.like.terms.len() * THOROUGH.evaluations) as u64
    }

    fn run(&self, evaluator: &dyn Evaluator, plan: &RunPlan, random: Random) -> Run {
        let Projected { separation, scales, .. } = &*self.projected;
        let given = separation.filled(plan.start.unwrap_or(&vec![f64::NAN; separation.nonlinear.len()]));
        let cells = self.shape_kernel.workspace();
        let is_free_in_sign = plan.number % 2 == 1;
        let trusts_noise = plan.number < TRUSTING_RUNS;
        let mut builder =
            Builder { method: self, budget: plan.budget, random, cells, work: 0, is_free_in_sign, trusts_noise };
        let fit = builder.build(&given).map(|fit| builder.improve(fit));
        let resolved = fit.filter(|fit| !scales.waves.is_aliased(&fit.parameters));
        let end = resolved.map(|fit| self.found(&fit));
        // Each run has tried to move its terms, which is as much as basin hopping would do.
        let run = run_ending_at(end, builder.work / evaluator.step_cost(), |value| SAME_FIT * value + NOISE);
        Run { is_conclusive: true, ..run }
    }
}
