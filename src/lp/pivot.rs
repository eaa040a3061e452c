//! The exchange of a basic variable for another, which the dual and the primal method share.

use super::program::{Rest, Simplex};
use super::storage::Scattered;
use std::mem::take;

/// A pivot is computed from its row and from its column. If they differ by this share, the factors are made anew.
const DISAGREEMENT: f64 = 1e-7;
/// A row of the tableau is dense if it takes one product for so many variables.
const DENSE: usize = 5;
const LEAST_WEIGHT: f64 = 1e-4;

#[derive(Clone, Copy)]
pub(super) struct Leaving {
    pub place: usize,
    pub variable: usize,
    /// 1 if it is to rest on its lower bound, and -1 on its upper.
    pub sign: f64,
}

impl Simplex {
    /// Finds how the leaving variable falls as each other one rises.
    pub(super) fn compute_tableau_row(&mut self, leaving: Leaving) {
        let mut weights = take(&mut self.scratch.inverse_row);
        let mut row = take(&mut self.scratch.tableau_row);
        weights.reset(self.rows.len());
        row.reset(self.lower.len());
        weights.set(leaving.place, 1.0);
        let mut halfway = take(&mut self.scratch.halfway_row);
        let mut work = self.inverse().solve_transposed(&mut weights, Some(&mut halfway));
        self.scratch.halfway_row = halfway;
        let mut squared_length = 0.0;
        let row_at = &self.inverse().lu.row_at;
        let is_dense = DENSE * weights.count() * self.rows.entries.len() > self.rows.len() * self.lower.len();
        for (place, weight) in weights.entries() {
            let i = row_at[place] as usize;
            let line = self.rows.line(i);
            if is_dense {
                row.add_multiple::<false>(weight, line)
            } else {
                row.add_multiple::<true>(weight, line)
            }
            row.set(self.columns.len() + i, weight);
            squared_length += weight * weight;
            work += 4 + line.len() as u64;
        }
        if is_dense {
            row.mark_all();
        }
        work += 2 * row.count() as u64;
        self.work += work;
        self.state.weights[leaving.variable] = squared_length;
        self.scratch.inverse_row = weights;
        self.scratch.tableau_row = row;
    }

    /// Moves the basic variables by `-step` times a solved column.
    #[inline(always)]
    pub(super) fn move_basic(&mut self, solved: &Scattered, step: f64) {
        for (place, rate) in solved.entries() {
            self.state.values[self.state.basic[place] as usize] -= step * rate;
            self.note_excess(place);
            self.work += 3;
        }
    }

    /// Finds how each basic variable falls as the entering one rises.
    pub(super) fn compute_column(&mut self, entering: usize) {
        let mut column = take(&mut self.scratch.column);
        let mut spike = take(&mut self.scratch.spike);
        column.reset(self.rows.len());
        self.work += self.scatter(entering, 1.0, &mut column) + self.inverse().solve(&mut column, Some(&mut spike));
        self.scratch.column = column;
        self.scratch.spike = spike;
    }

    /// Makes the row and the column agree on their pivot. Returns false if new factors would do that better.
    pub(super) fn reconcile(&mut self, leaving: Leaving, entering: usize) -> bool {
        let by_row = self.scratch.tableau_row.values[entering];
        let by_column = self.scratch.column.values[leaving.place];
        let agrees = (by_column - by_row).abs() <= DISAGREEMENT * by_row.abs();
        if !agrees {
            let larger = if by_row.abs() > by_column.abs() { by_row } else { by_column };
            self.scratch.column.set(leaving.place, larger);
        }
        agrees || self.inverse().is_fresh()
    }

    fn update_weights(&mut self, leaving: Leaving, entering: usize) {
        let mut overlaps = take(&mut self.scratch.inverse_row);
        self.work += self.inverse().solve(&mut overlaps, None);
        let weights = &mut self.state.weights;
        let inverse_pivot = 1.0 / self.scratch.column.values[leaving.place];
        let weight = weights[leaving.variable];
        for (place, rate) in self.scratch.column.entries() {
            let ratio = rate * inverse_pivot;
            let other = &mut weights[self.state.basic[place] as usize];
            *other = (*other + ratio * (ratio * weight - 2.0 * overlaps.values[place])).max(LEAST_WEIGHT);
        }
        weights[entering] = (weight * inverse_pivot * inverse_pivot).max(LEAST_WEIGHT);
        self.scratch.inverse_row = overlaps;
    }

    /// Makes the exchange, whose row and column have been computed.
    pub(super) fn exchange(&mut self, leaving: Leaving, entering: usize) {
        let column = take(&mut self.scratch.column);
        let pivot = column.values[leaving.place];
        let price = self.state.prices[entering];
        let dual_step = price / pivot;
        if dual_step != 0.0 {
            for (j, entry) in self.scratch.tableau_row.entries() {
                self.state.prices[j] -= dual_step * entry;
            }
        }
        self.state.prices[entering] = 0.0;
        self.state.prices[leaving.variable] = -dual_step;

        let j = leaving.variable;
        let (rest, bound) =
            if leaving.sign > 0.0 { (Rest::Lower, self.lower[j]) } else { (Rest::Upper, self.upper[j]) };
        let step = (self.state.values[j] - bound) / pivot;
        self.move_basic(&column, step);
        self.state.values[entering] += step;
        self.state.values[j] = bound;
        self.state.objective += price * step;

        self.scratch.column = column;
        self.update_weights(leaving, entering);
        let inverse = self.state.inverse.as_mut().expect("the basis has been factored");
        inverse.replace(leaving.place, &self.scratch.column, &self.scratch.spike, &self.scratch.halfway_row);
        self.state.rests[j] = rest;
        self.state.rests[entering] = Rest::Basic;
        self.state.basic[leaving.place] = entering as u32;
        self.note_excess(leaving.place);
    }
}
