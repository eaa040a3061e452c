//! The inverse of a basis in product form: the LU factors of an earlier basis, and one elementary matrix for each
//! pivot since (Dantzig and Orchard-Hays 1954). A copy shares the factors, so a trial is cheap to undo.

use super::lu::{Lu, TINY};
use super::storage::{Entry, Lines, Scattered};
use std::sync::Arc;

/// New factors are due after so many pivots, or once the updates hold so many times the factors' numbers.
const MOST_UPDATES: usize = 100;
const MOST_GROWTH: usize = 3;
const FEWEST_UPDATES: usize = 10;
/// A solve passes over all places if they are this few, or if the updates have filled one in so many.
const FEW_PLACES: usize = 200;
const DENSE: usize = 20;

#[derive(Clone)]
pub struct Inverse {
    pub lu: Arc<Lu>,
    /// For each update, the entering column in terms of the basis before it, without its pivot.
    columns: Lines,
    pivots: Vec<Entry>,
}

impl Inverse {
    pub fn new(lu: Lu) -> Self {
        Self { lu: lu.into(), columns: Lines::default(), pivots: Vec::new() }
    }

    pub fn is_fresh(&self) -> bool {
        self.pivots.is_empty()
    }

    pub fn is_stale(&self) -> bool {
        self.pivots.len() >= knob!("UPD", MOST_UPDATES) as usize
            || (self.pivots.len() >= FEWEST_UPDATES
                && self.columns.entries.len() > knob!("GROW", MOST_GROWTH) as usize * self.lu.size())
    }

    /// Puts another column at a place of the basis. `solved` is that column times the inverse.
    pub fn replace(&mut self, place: usize, solved: &Scattered) {
        let others = solved.entries().filter(|&(i, value)| i != place && value.abs() > TINY);
        others.for_each(|(i, value)| self.columns.entries.push((i as u32, value)));
        self.columns.end_line();
        self.pivots.push((place as u32, 1.0 / solved.values[place]));
    }

    fn is_dense(&self) -> bool {
        let places = self.lu.row_at.len();
        places <= knob!("FEWP", FEW_PLACES) as usize || DENSE * self.columns.entries.len() > places * self.pivots.len()
    }

    /// Takes a vector by the places of rows to one by the places of basic variables. Returns the work.
    pub fn solve(&self, x: &mut Scattered) -> u64 {
        if !self.is_dense() {
            return self.solve_with::<true>(x);
        }
        let work = self.solve_with::<false>(x);
        x.mark_all();
        work
    }

    fn solve_with<const MARKS: bool>(&self, x: &mut Scattered) -> u64 {
        let mut work = self.lu.solve::<MARKS>(x) + self.pivots.len() as u64;
        for (k, &(place, inverse_pivot)) in self.pivots.iter().enumerate() {
            let value = &mut x.values[place as usize];
            if value.abs() > TINY {
                *value *= inverse_pivot;
                let factor = -*value;
                x.add_multiple::<MARKS>(factor, self.columns.line(k));
                work += self.columns.line(k).len() as u64 / 2;
            }
        }
        work
    }

    /// Takes a vector by the places of basic variables to one by the places of rows. Returns the work.
    pub fn solve_transposed(&self, x: &mut Scattered) -> u64 {
        for (k, &(place, inverse_pivot)) in self.pivots.iter().enumerate().rev() {
            let known = x.dot(self.columns.line(k));
            let before = x.values[place as usize];
            if known != 0.0 || before != 0.0 {
                x.set(place as usize, (before - known) * inverse_pivot);
            }
        }
        let updates = self.columns.entries.len() as u64 / 2;
        if !self.is_dense() {
            return updates + self.lu.solve_transposed::<true>(x);
        }
        let work = self.lu.solve_transposed::<false>(x);
        x.mark_all();
        updates + work
    }
}
