//! The inverse of a basis: the LU factors of an earlier one, and an update for each pivot since (Forrest and Tomlin 1972).
//!
//! An update gives its place a new column of `U`, the *spike*, which counts as the last. A *row operation* then clears the
//! rest of that place's row. Nothing is deleted from the factors: an old column gets a pivot that makes it vanish, and
//! what an old row collects is overwritten. So copies share the factors, and a trial is cheap to undo.

use super::lu::{Lu, TINY};
use super::storage::{Entry, Lines, Scattered};
use smallvec::SmallVec;
use std::sync::Arc;

/// New factors are due after so many updates, or once those hold so many times the factors' numbers.
const MOST_UPDATES: usize = 96;
const MOST_GROWTH: usize = 1;
const FEWEST_UPDATES: usize = 10;
/// A solve passes over all places if they are this few, or if the last column filled one in so many.
const FEW_PLACES: usize = 100;
const DENSE: usize = 12;

#[derive(Clone)]
pub struct Inverse {
    pub lu: Arc<Lu>,
    /// The reciprocals of the pivots of the factors, or zero where a column has been replaced.
    inverse_pivots: Vec<f64>,
    spikes: Lines,
    row_operations: Lines,
    /// Each update's place, and the reciprocal of its pivot, or zero if its spike has been replaced too.
    updates: Vec<Entry>,
    is_dense: bool,
}

/// Keeps what a solve had halfway, if that is wanted.
fn save<const MARKS: bool>(x: &mut Scattered, halfway: Option<&mut Vec<Entry>>) {
    let Some(halfway) = halfway else { return };
    if !MARKS {
        x.mark_all();
    }
    halfway.clear();
    for (i, value) in x.entries() {
        if value.abs() > TINY {
            halfway.push((i as u32, value));
        }
    }
}

impl Inverse {
    pub fn new(lu: Lu) -> Self {
        Self {
            inverse_pivots: lu.inverse_pivots.clone(),
            is_dense: lu.row_at.len() <= FEW_PLACES,
            lu: lu.into(),
            spikes: Lines::default(),
            row_operations: Lines::default(),
            updates: Vec::new(),
        }
    }

    pub fn is_fresh(&self) -> bool {
        self.updates.is_empty()
    }

    fn size_of_updates(&self) -> usize {
        self.updates.len() + self.spikes.entries.len() + self.row_operations.entries.len()
    }

    pub fn is_stale(&self) -> bool {
        self.updates.len() >= MOST_UPDATES
            || (self.updates.len() >= FEWEST_UPDATES && self.size_of_updates() > MOST_GROWTH * self.lu.size())
    }

    /// Puts another column at a place of the basis. `solved` is that column times the inverse, and `spike` is what that
    /// solve had halfway. `row` is what the transposed solve of the place's unit vector had halfway.
    pub fn replace(&mut self, place: usize, solved: &Scattered, spike: &[Entry], row: &[Entry]) {
        let last = self.updates.iter_mut().rfind(|update| update.0 as usize == place);
        let old = std::mem::take(last.map_or(&mut self.inverse_pivots[place], |update| &mut update.1));
        let is_elsewhere = |entry: &&Entry| entry.0 as usize != place;
        self.spikes.entries.extend(spike.iter().filter(is_elsewhere));
        self.spikes.end_line();
        self.row_operations.entries.extend(row.iter().filter(is_elsewhere).map(|&(i, weight)| (i, weight / old)));
        self.row_operations.end_line();
        self.updates.push((place as u32, old / solved.values[place]));
        let places = self.inverse_pivots.len();
        self.is_dense = places <= FEW_PLACES || DENSE * solved.count() > places;
    }

    /// Takes a vector by the places of rows to one by the places of basic variables. Returns the work.
    pub fn solve(&self, x: &mut Scattered, halfway: Option<&mut Vec<Entry>>) -> u64 {
        if self.is_dense { self.solve_with::<false>(x, halfway) } else { self.solve_with::<true>(x, halfway) }
    }

    fn solve_with<const MARKS: bool>(&self, x: &mut Scattered, halfway: Option<&mut Vec<Entry>>) -> u64 {
        let mut work = self.lu.lower_columns.solve::<MARKS>(x, None);
        for (k, &(place, _)) in self.updates.iter().enumerate() {
            let change = x.dot(self.row_operations.line(k));
            if change != 0.0 {
                x.add(place as usize, change);
            }
        }
        save::<MARKS>(x, halfway);
        let mut solved = SmallVec::<[Entry; MOST_UPDATES]>::new();
        for (k, &(place, inverse_pivot)) in self.updates.iter().enumerate().rev() {
            let value = x.values[place as usize] * inverse_pivot;
            if value.abs() > TINY {
                x.add_multiple::<MARKS>(-value, self.spikes.line(k));
                solved.push((place, value));
            }
        }
        work += self.lu.upper_columns.solve::<MARKS>(x, Some(&self.inverse_pivots));
        self.updates.iter().for_each(|update| x.remove(update.0 as usize));
        solved.into_iter().for_each(|(place, value)| x.set(place as usize, value));
        if !MARKS {
            x.mark_all();
        }
        work + self.size_of_updates() as u64 / 2
    }

    /// Takes a vector by the places of basic variables to one by the places of rows. Returns the work.
    pub fn solve_transposed(&self, x: &mut Scattered, halfway: Option<&mut Vec<Entry>>) -> u64 {
        if x.count() * DENSE > self.inverse_pivots.len() {
            self.solve_transposed_with::<false>(x, halfway)
        } else {
            self.solve_transposed_with::<true>(x, halfway)
        }
    }

    fn solve_transposed_with<const MARKS: bool>(&self, x: &mut Scattered, halfway: Option<&mut Vec<Entry>>) -> u64 {
        let given: SmallVec<[f64; MOST_UPDATES]> =
            self.updates.iter().map(|update| x.values[update.0 as usize]).collect();
        // The entries of a replaced column only reach its own place, which this pass clears.
        let mut work = self.lu.upper_rows.solve::<MARKS>(x, Some(&self.inverse_pivots));
        for (k, &(place, inverse_pivot)) in self.updates.iter().enumerate().filter(|(_, update)| update.1 != 0.0) {
            let value = (given[k] - x.dot(self.spikes.line(k))) * inverse_pivot;
            if value.abs() > TINY {
                x.set(place as usize, value);
            }
        }
        save::<MARKS>(x, halfway);
        for (k, &(place, _)) in self.updates.iter().enumerate().rev() {
            let value = x.values[place as usize];
            if value != 0.0 {
                x.add_multiple::<MARKS>(value, self.row_operations.line(k));
            }
        }
        work += self.lu.lower_rows.solve::<MARKS>(x, None);
        if !MARKS {
            x.mark_all();
        }
        work + self.size_of_updates() as u64 / 2
    }
}
