//! Parallel tempering (Hukushima and Nemoto, 1996) on whole variables: a replica in each lane takes
//! Metropolis moves of one or two variables, and neighbours on a ladder of temperatures swap their rungs.

use super::evaluator::{Ability, Evaluator};
use super::method::{Method, RunPlan};
use super::run::Run;
use crate::budget::Random;
use crate::codegen::incremental::{Increments, LANES, Lanes, Points};
use crate::ir::lanes::simd::{VECTOR, Width, dispatch};
use crate::nlp::Found;
use crate::nlp::region::Region;
use fearless_simd::{f64x8, prelude::*};
use rand::RngExt;
use rand_distr::Exp1;
use std::sync::Arc;

/// The sweeps over all variables in which a run cools. It then goes on until it has gone as long again without a gain.
const SWEEPS: [usize; 5] = [32, 256, 2048, 16_384, 131_072];
/// Sweeps without heat, the last of which shows how high the ways out of a local minimum are.
const QUENCH_SWEEPS: usize = 4;
/// Each end of the ladder is a quantile of those heights, over a divisor.
const COLDEST_QUANTILE: f64 = 0.02;
const COLDEST_DIVISOR: f64 = 10.0;
const HOTTEST_QUANTILE: f64 = 0.25;
const HOTTEST_DIVISOR: f64 = 3.0;
/// Short runs on whole variables agree too easily, so a search that has them takes at least this share of its work.
const LEAST_SHARE_OF_WORK: f64 = 0.01;
/// Sweeps between tries of pairs while single moves do better, and between fresh evaluations of the whole formula.
const SWEEPS_BETWEEN_PAIRS: usize = 32;
const SWEEPS_BETWEEN_REFRESHES: usize = 64;
/// A move of a pair takes three changes: there, on, and perhaps back.
const CHANGES_IN_A_PAIR: u64 = 3;
/// A rise below this share of the value is rounding.
const LEAST_RISE: f64 = 1e-11;
/// Drawing a number for each lane would take longer than the move, so each move reads a window of so many drawn before.
const DRAWN: usize = 1024;
/// What a move costs in each lane beside its terms, in compiled operations.
const COST_PER_MOVE: u64 = 16;
/// Operations between looks at the clock.
const WORK_BETWEEN_LOOKS: u64 = 500_000;

#[inline(always)]
fn vector<S: Simd>(simd: S, lanes: &Lanes, first: usize) -> f64x8<S> {
    f64x8::from_slice(simd, &lanes[first..][..VECTOR])
}

struct Replicas<'a> {
    region: &'a Region,
    points: Points<'a>,
    temperatures: Lanes,
    random: Random,
    /// Random numbers that were drawn ahead: exponential ones, and signs.
    waits: Vec<f64>,
    signs: Vec<f64>,
}

impl<'a> Replicas<'a> {
    /// All at random points, but for one that takes the plan's start.
    fn new(increments: &'a Increments, region: &'a Region, plan: &RunPlan, mut random: Random) -> Self {
        let mut points = increments.points();
        let start = plan.filled_start(region, &mut random);
        for lane in 0..LANES {
            points.place(lane, &region.near_point(&mut random));
        }
        if let Some(start) = start {
            points.place(0, &start);
        }
        points.refresh();
        let drawn = vec![0.0; DRAWN + LANES];
        let mut replicas =
            Self { region, points, temperatures: [0.0; LANES], random, waits: drawn.clone(), signs: drawn };
        replicas.refresh();
        replicas
    }

    fn draw_again(&mut self) {
        self.waits.fill_with(|| self.random.sample(Exp1));
        self.signs.fill_with(|| if self.random.random() { 1.0 } else { -1.0 });
    }

    /// Metropolis' thresholds, and a direction for each lane.
    #[inline(always)]
    fn draw(&mut self) -> (Lanes, Lanes) {
        let bits = self.random.random::<u64>() as usize;
        let mut ceiling = self.points.values();
        let mut signs = [0.0; LANES];
        let waits = &self.waits[bits % DRAWN..][..LANES];
        for lane in 0..LANES {
            ceiling[lane] += self.temperatures[lane] * waits[lane];
        }
        signs.copy_from_slice(&self.signs[bits / DRAWN % DRAWN..][..LANES]);
        (ceiling, signs)
    }

    /// A step of any length up to the variable's unit, mostly 1. At a bound it goes the other way.
    #[inline(always)]
    fn moved<S: Simd>(&mut self, simd: S, i: usize, signs: Lanes) -> Lanes {
        let axis = &self.region.axes[i];
        let mut moved = self.points.variable(i);
        let length = if axis.unit < 2.0 { 1.0 } else { axis.unit.powf(self.random.random::<f64>().powi(3)).round() };
        let lo = f64x8::splat(simd, axis.range.lo);
        let hi = f64x8::splat(simd, axis.range.hi);
        for at in [0, VECTOR] {
            let x = vector(simd, &moved, at);
            let up = (x + length).min(hi);
            let down = (x - length).max(lo);
            let goes_up = down.simd_eq(x) | (vector(simd, &signs, at).simd_gt(0.0) & !up.simd_eq(x));
            goes_up.select(up, down).store_slice(&mut moved[at..][..VECTOR]);
        }
        moved
    }

    /// Moves one variable in each lane, by Metropolis' rule. Returns the values that were offered.
    #[inline(always)]
    fn move_one<S: Simd>(&mut self, simd: S, i: usize) -> Lanes {
        let (ceiling, signs) = self.draw();
        let to = self.moved(simd, i, signs);
        self.points.try_change(simd, i, &to, &ceiling)
    }

    /// Moves one variable up and another down, which keeps their sum, as a penalty on it may demand. Returns the values
    /// that were offered.
    #[inline(always)]
    fn move_two<S: Simd>(&mut self, simd: S, i: usize) -> Lanes {
        let j = (i + self.random.random_range(1..self.region.len().max(2))) % self.region.len();
        let (ceiling, signs) = self.draw();
        let before = self.points.variable(i);
        let to = self.moved(simd, i, signs);
        self.points.try_change(simd, i, &to, &[f64::MAX; LANES]);
        let other = self.moved(simd, j, std::array::from_fn(|lane| before[lane] - to[lane]));
        let offered = self.points.try_change(simd, j, &other, &ceiling);
        // A ceiling of NaN refuses the way back in the lanes that took the pair.
        let undone = std::array::from_fn(|lane| if offered[lane] <= ceiling[lane] { f64::NAN } else { f64::MAX });
        self.points.try_change(simd, i, &before, &undone);
        offered
    }

    /// Moves each variable, alone or with another. Returns the number of moves that lowered a value, and adds
    /// to `rises` the climbs that were offered.
    fn sweep(&mut self, in_pairs: bool, rises: Option<&mut Vec<f64>>) -> u64 {
        dispatch!(Width::chosen_level(), simd => self.sweep_with(simd, in_pairs, rises))
    }

    #[inline(always)]
    fn sweep_with<S: Simd>(&mut self, simd: S, in_pairs: bool, mut rises: Option<&mut Vec<f64>>) -> u64 {
        let mut falls = 0;
        for i in 0..self.region.len() {
            let before = self.points.values();
            let offered = if in_pairs { self.move_two(simd, i) } else { self.move_one(simd, i) };
            for at in [0, VECTOR] {
                falls +=
                    u64::from(vector(simd, &offered, at).simd_lt(vector(simd, &before, at)).to_bitmask().count_ones());
            }
            if let Some(rises) = &mut rises {
                for (offered, before) in offered.into_iter().zip(before) {
                    if offered - before > LEAST_RISE * before.abs() {
                        rises.push(offered - before);
                    }
                }
            }
        }
        falls
    }

    /// Evaluates the whole formula afresh, and gives a new place to each replica whose value is undefined.
    fn refresh(&mut self) {
        for (lane, _) in self.points.values().iter().enumerate().filter(|(_, value)| !value.is_finite()) {
            self.points.place(lane, &self.region.near_point(&mut self.random));
        }
        self.points.refresh();
        self.draw_again();
    }

    fn point(&self, lane: usize) -> Vec<f64> {
        (0..self.region.len()).map(|i| self.points.variable(i)[lane]).collect()
    }

    /// The temperatures, coldest first: from one that hardly ever leaves a local minimum to one that often does.
    fn ladder(&mut self) -> Lanes {
        for _ in 0..QUENCH_SWEEPS {
            self.sweep(false, None);
        }
        let mut rises = Vec::new();
        for in_pairs in [false, true] {
            self.sweep(in_pairs, Some(&mut rises));
        }
        rises.retain(|rise| rise.is_finite());
        let mut quantile = |share: f64| {
            let rank = (share * rises.len() as f64) as usize;
            if rises.is_empty() { 1.0 } else { *rises.select_nth_unstable_by(rank, f64::total_cmp).1 }
        };
        let coldest = quantile(COLDEST_QUANTILE) / COLDEST_DIVISOR;
        let hottest = quantile(HOTTEST_QUANTILE) / HOTTEST_DIVISOR;
        std::array::from_fn(|rung| coldest * (hottest / coldest).powf(rung as f64 / (LANES - 1) as f64))
    }

    /// Offers each two neighbouring rungs an exchange. `lanes` has the lane on each rung.
    fn exchange(&mut self, lanes: &mut [usize; LANES], ladder: &Lanes) {
        let values = self.points.values();
        for rung in 1..LANES {
            let loss = (1.0 / ladder[rung - 1] - 1.0 / ladder[rung]) * (values[lanes[rung]] - values[lanes[rung - 1]]);
            if loss < self.random.sample(Exp1) {
                lanes.swap(rung - 1, rung);
            }
        }
        lanes.iter().zip(ladder).for_each(|(&lane, &temperature)| self.temperatures[lane] = temperature);
    }
}

pub struct Tempering {
    increments: Arc<Increments>,
    cooling_sweeps: usize,
}

impl Tempering {
    /// The method at each length of run.
    pub fn lengths(increments: Increments) -> Vec<Self> {
        let increments = Arc::new(increments);
        SWEEPS.map(|cooling_sweeps| Self { increments: increments.clone(), cooling_sweeps }).into()
    }

    fn sweep_cost(&self, region: &Region) -> u64 {
        LANES as u64 * (self.increments.sweep_cost() + COST_PER_MOVE * region.len() as u64)
    }
}

impl Method for Tempering {
    fn name(&self) -> &'static str {
        "parallel tempering"
    }

    fn needs(&self) -> Ability {
        Ability::Values
    }

    fn least_share_of_work(&self) -> f64 {
        LEAST_SHARE_OF_WORK
    }

    fn expected_steps(&self, evaluator: &dyn Evaluator) -> u64 {
        2 * self.cooling_sweeps as u64 * self.sweep_cost(evaluator.region()) / evaluator.step_cost()
    }

    fn run(&self, evaluator: &dyn Evaluator, plan: &RunPlan, random: Random) -> Run {
        let cooling = self.cooling_sweeps;
        let sweep_cost = self.sweep_cost(evaluator.region());
        let sweeps_between_looks = WORK_BETWEEN_LOOKS.div_ceil(sweep_cost) as usize;
        let most_work = plan.most_steps.saturating_mul(evaluator.step_cost());
        let mut replicas = Replicas::new(&self.increments, evaluator.region(), plan, random);
        let ladder = replicas.ladder();
        let mut lanes = std::array::from_fn(|rung| rung);
        let mut best = Found { x: Vec::new(), value: f64::INFINITY };
        let mut work = 0;
        let mut work_to_best = 0;
        let mut sweep_of_best = 0;
        let mut pairs_pay = false;
        for sweep in 1usize.. {
            for (lane, value) in replicas.points.values().into_iter().enumerate() {
                if value + LEAST_RISE * value.abs() < best.value {
                    best = Found { x: replicas.point(lane), value };
                    work_to_best = work;
                    sweep_of_best = sweep;
                }
            }
            let is_late = (sweep - 1).is_multiple_of(sweeps_between_looks) && plan.budget.is_over();
            let has_waited = sweep > cooling + sweep_of_best.max(cooling);
            if is_late || has_waited || work >= most_work || best.value <= plan.target {
                break;
            }
            // All begin on the top rung, or the cold ones would freeze where they start.
            let heat = (1.0 - sweep as f64 / cooling as f64).max(0.0);
            replicas.exchange(&mut lanes, &ladder.map(|rung| rung + heat * (ladder[LANES - 1] - rung)));
            let falls = replicas.sweep(false, None);
            work += sweep_cost;
            if pairs_pay || sweep % SWEEPS_BETWEEN_PAIRS == 1 {
                pairs_pay = replicas.sweep(true, None) >= CHANGES_IN_A_PAIR * falls;
                work += CHANGES_IN_A_PAIR * sweep_cost;
            }
            if sweep % SWEEPS_BETWEEN_REFRESHES == 0 {
                replicas.refresh();
            }
        }
        let mut ends: Vec<Vec<f64>> = lanes.iter().map(|&lane| replicas.point(lane)).collect();
        if !best.x.is_empty() {
            ends.push(best.x);
        }
        let run = Run::from_points(evaluator, ends, plan.budget);
        let steps = run.steps + work / evaluator.step_cost();
        Run { steps, steps_to_best: work_to_best / evaluator.step_cost(), temperature: ladder[0], ..run }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::formula::Formula;
    use rand::SeedableRng;

    fn lowest(text: &str) -> f64 {
        let formula = Formula::read(text);
        formula.temperings()[1].run(&formula, &RunPlan::unlimited(), Random::seed_from_u64(1)).proposals[0].value
    }

    /// Each bond has the product of two hidden signs, so all 180 can be satisfied at once (Mattis, 1976).
    #[test]
    fn it_finds_a_planted_ground_state() {
        let glass = "integer b[1..10, 1..10]; b[1..10, 1..10] in [0, 1]
            s(i, j) = sign(sin(11 i + j^2)) (2 b[i, j] - 1)
            minimize -sum(sum(s(i, j) s(i, j + 1) + s(j, i) s(j + 1, i), j = 1..9), i = 1..10)";
        assert_eq!(lowest(glass), -180.0);
    }

    #[test]
    fn pairs_of_moves_keep_a_heavily_penalised_sum() {
        let choice = "integer b[1..60]; b[1..60] in [0, 1]; 1e6 (sum(b[i], i = 1..60) - 20)^2 + sum(i b[i], i = 1..60)";
        assert_eq!(lowest(choice), 210.0);
    }
}
