//! What follows from a basis: its factors, its point, its reduced costs, and weights for the rows.

use super::inverse::Inverse;
use super::lu::Lu;
use super::program::{DUAL_TOLERANCE, PRIMAL_TOLERANCE, Rest, Simplex};
use super::storage::Scattered;
use std::mem::take;

/// A variable goes to its other end only if its reduced cost is wrong by this much.
pub(super) const WRONG_SIGN: f64 = 10.0 * DUAL_TOLERANCE;
/// The rounding error of a basic variable, as a share of the greatest value.
const NOISE: f64 = 2e-14;
/// A residual is magnified by this before it is solved for, or all of it would be dropped as tiny.
const MAGNIFICATION: f64 = (1u64 << 30) as f64;
/// The weights that show infeasibility are tilted by this share of the largest, for the reason that costs are nudged.
const TILT: f64 = 1e-12;

/// Unlike `f64::max` it has no rule for NaN, and so is one instruction.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
pub(super) fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

impl Simplex {
    #[inline(always)]
    pub(super) fn inverse(&self) -> &Inverse {
        self.state.inverse.as_ref().expect("the basis has been factored")
    }

    /// Columns that depend on others leave the basis, and slacks fill it up.
    pub(super) fn factor(&mut self) {
        let wanted: Vec<usize> = (0..self.lower.len()).rev().filter(|&j| self.state.rests[j] == Rest::Basic).collect();
        let columns: Vec<_> = wanted.iter().map(|&j| self.column(j)).collect();
        let mut work = self.lower.len() as u64;
        let (lu, placed) = Lu::of(self.rows.len(), &columns, &mut work);
        self.work += work;
        let variable = |(column, &row): (&Option<usize>, &u32)| {
            column.map_or(self.columns.len() as u32 + row, |k| wanted[k] as u32)
        };
        self.state.basic = placed.iter().zip(&lu.row_at).map(variable).collect();
        wanted.iter().for_each(|&j| self.state.rests[j] = Rest::Lower);
        self.state.basic.iter().for_each(|&j| self.state.rests[j as usize] = Rest::Basic);
        self.state.inverse = Some(Inverse::new(lu));
        self.state.are_prices_current = false;
    }

    /// Adds a multiple of a variable's column to a vector by the places of rows. Returns the work.
    #[inline(always)]
    pub(super) fn scatter(&self, variable: usize, factor: f64, x: &mut Scattered) -> u64 {
        let places = &self.inverse().lu.place_of_row;
        let column = self.column(variable);
        column.iter().for_each(|&(row, entry)| x.add(places[row as usize] as usize, factor * entry));
        column.len() as u64
    }

    /// Each variable's cost, with its nudge.
    fn nudged_costs(&self) -> Vec<f64> {
        let mut costs = vec![0.0; self.lower.len()];
        for (j, cost) in self.costs.iter().enumerate() {
            costs[j] = cost + self.nudge * self.leaning(j);
        }
        costs
    }

    /// Subtracts from `costs` the multiple of each row that leaves none on the basic variables.
    fn reduce(&mut self, costs: &mut [f64], magnification: f64) {
        let mut weights = take(&mut self.scratch.spare);
        weights.reset(self.rows.len());
        for (place, &j) in self.state.basic.iter().enumerate().filter(|(_, j)| costs[**j as usize] != 0.0) {
            weights.set(place, magnification * costs[j as usize]);
        }
        let mut work = self.inverse().solve_transposed(&mut weights, None) + self.lower.len() as u64;
        for (place, weight) in weights.entries() {
            let row = self.inverse().lu.row_at[place] as usize;
            let weight = weight / magnification;
            self.rows.line(row).iter().for_each(|&(j, entry)| costs[j as usize] -= weight * entry);
            costs[self.columns.len() + row] -= weight;
            work += self.rows.line(row).len() as u64;
        }
        self.work += work;
        self.scratch.spare = weights;
    }

    fn compute_prices(&mut self) {
        let mut prices = self.nudged_costs();
        self.scratch.shifts.iter().for_each(|&(j, shift)| prices[j] += shift);
        self.reduce(&mut prices, 1.0);
        self.state.basic.iter().for_each(|&j| prices[j as usize] = 0.0);
        self.state.prices = prices;
        self.state.are_prices_current = true;
    }

    /// The places where a variable may rest: its centre, and its bounds as far as they are within reach of that.
    #[inline(always)]
    fn resting_places(&self, j: usize) -> [f64; 3] {
        let centre = lesser(greater(self.centres[j], self.lower[j]), self.upper[j]);
        [greater(self.lower[j], centre - self.reach), centre, lesser(self.upper[j], centre + self.reach)]
    }

    /// Puts a nonbasic variable at the end that its reduced cost favours. One that is wrong by less than `excused` is
    /// made right by a shift of the cost.
    #[inline(always)]
    fn put_to_rest(&mut self, j: usize, excused: f64) {
        let [lo, centre, hi] = self.resting_places(j);
        let rest = self.state.rests[j];
        let price = self.state.prices[j];
        let has_lower = lo == self.lower[j];
        let has_upper = hi == self.upper[j];
        let chosen = match rest {
            _ if price.abs() > excused => [Rest::Upper, Rest::Lower][usize::from(price > 0.0)],
            Rest::Upper if has_upper => rest,
            _ if has_lower => Rest::Lower,
            _ if has_upper => Rest::Upper,
            _ => Rest::Between,
        };
        let (value, wrong) = match chosen {
            Rest::Lower => (lo, -price),
            Rest::Upper => (hi, price),
            _ => (centre, price.abs()),
        };
        if wrong > WRONG_SIGN && lo < hi && excused.is_finite() {
            self.shift_cost(j, -price);
        }
        self.state.rests[j] = chosen;
        self.state.values[j] = value;
    }

    pub(super) fn shift_cost(&mut self, j: usize, shift: f64) {
        self.state.prices[j] += shift;
        self.scratch.shifts.push((j, shift));
    }

    /// Notes by how much the basic variable at a place is outside its bounds.
    #[inline(always)]
    pub(super) fn note_excess(&mut self, place: usize) {
        let j = self.state.basic[place] as usize;
        let value = self.state.values[j];
        let excess = greater(self.lower[j] - value, value - self.upper[j]);
        if excess > self.scratch.tolerance {
            self.scratch.excesses.set(place, excess);
        } else {
            self.scratch.excesses.remove(place);
        }
    }

    /// Makes the basis dual feasible, unless everything is `excused`, and finds its point.
    pub(super) fn settle(&mut self, excused: f64) {
        if self.state.inverse.is_none() {
            self.factor();
        }
        if !self.state.are_prices_current {
            self.compute_prices();
        }
        let mut sums = take(&mut self.scratch.spare);
        sums.reset(self.rows.len());
        let mut objective = 0.0;
        for j in 0..self.lower.len() {
            if self.state.rests[j] != Rest::Basic {
                self.put_to_rest(j, excused);
                let value = self.state.values[j];
                if value != 0.0 {
                    self.work += self.scatter(j, -value, &mut sums);
                    objective += self.state.prices[j] * value;
                }
            }
        }
        self.state.objective = objective;
        self.work += self.inverse().solve(&mut sums, None) + 3 * self.lower.len() as u64;
        self.state.basic.iter().zip(&sums.values).for_each(|(&j, &value)| self.state.values[j as usize] = value);
        self.scratch.spare = sums;
        let greatest = self.state.values.iter().fold(0.0, |most, value| greater(value.abs(), most));
        self.scratch.tolerance = PRIMAL_TOLERANCE.max(NOISE * greatest);
        self.scratch.excesses.reset(self.rows.len());
        (0..self.rows.len()).for_each(|place| self.note_excess(place));
    }

    /// Whether some variable has been stopped by the end of its reach, and not by a bound.
    pub fn is_at_full_reach(&self) -> bool {
        let is_stopped = |(j, rest): (usize, &Rest)| match rest {
            Rest::Lower => self.state.values[j] != self.lower[j],
            Rest::Upper => self.state.values[j] != self.upper[j],
            Rest::Basic | Rest::Between => false,
        };
        self.state.rests.iter().enumerate().any(is_stopped)
    }

    /// The weights of the rows as they were given, from what is left of some `costs` on the slacks.
    fn row_weights(&self, costs: &[f64], scale: f64) -> Vec<(usize, f64)> {
        let n = self.columns.len();
        let weighed = (0..self.rows.len()).filter(|&i| costs[n + i] != 0.0);
        weighed.map(|i| (i, -costs[n + i] * scale / self.scales[n + i])).collect()
    }

    /// The active rows' multipliers, positive at a lower end. The cost less their weighted sum is zero on the basic
    /// columns, after a step of iterative refinement.
    pub fn multipliers(&mut self) -> Vec<(usize, f64)> {
        let mut costs = self.nudged_costs();
        self.reduce(&mut costs, 1.0);
        self.reduce(&mut costs, MAGNIFICATION);
        self.state.basic.iter().for_each(|&j| costs[j as usize] = 0.0);
        self.row_weights(&costs, self.cost_scale)
    }

    /// The weights with which the rows add up to one that has this basic variable with the factor 1, and no other.
    pub fn tableau_weights(&mut self, variable: usize) -> Vec<(usize, f64)> {
        let Some(place) = self.state.basic.iter().position(|&j| j as usize == variable) else { return Vec::new() };
        let mut row = take(&mut self.scratch.spare);
        row.reset(self.rows.len());
        row.set(place, self.scales[variable]);
        self.work += self.inverse().solve_transposed(&mut row, None) + place as u64 / 4;
        let weight = |(place, weight): (usize, f64)| {
            let i = self.inverse().lu.row_at[place] as usize;
            (i, weight / self.scales[self.columns.len() + i])
        };
        let weights = row.entries().map(weight).collect();
        self.scratch.spare = row;
        weights
    }

    /// The weights of rows whose sum cannot be met (Farkas' lemma), given a basic variable that cannot move in the
    /// direction `sign`, as it must.
    pub(super) fn farkas_weights(&mut self, variable: usize, sign: f64) -> Vec<(usize, f64)> {
        let largest = self.scratch.inverse_row.entries().fold(0.0, |most, (_, weight)| weight.abs().max(most));
        let mut costs = vec![0.0; self.lower.len()];
        (0..self.columns.len()).for_each(|j| costs[j] = TILT * largest * self.leaning(j));
        costs[variable] -= sign;
        let given = costs[variable];
        self.reduce(&mut costs, 1.0);
        self.reduce(&mut costs, MAGNIFICATION);
        self.state.basic.iter().for_each(|&j| costs[j as usize] = 0.0);
        // A slack's own row has the weight that its cost had.
        costs[variable] = -given;
        self.row_weights(&costs, 1.0)
    }
}
