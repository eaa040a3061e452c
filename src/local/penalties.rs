//! The state of the method of multipliers of Hestenes (1969), Powell (1969) and Rockafellar (1973), and its update.
//!
//! In Powell's form, each round minimises `f + sum w d(c + s)^2`, where `d` is the distance past a row's allowed range,
//! and then sets each shift `s` to `d(c + s)`. A row's multiplier is `2 w s`. How a round minimises is up to the caller.

use crate::interval::Interval;

/// A round that leaves more than this share of the error makes the penalties stiffer, by the next factor.
const GOOD_PROGRESS: f64 = 0.1;
const STIFFENING: f64 = 10.0;
const STIFFENING_IF_DIVERGED: f64 = 100.0;
/// A round that leaves this share of the error has stalled. After so many stalls the rows count as out of reach.
const STALLED: f64 = 0.9;
const MOST_STALLS: usize = 4;

#[derive(Clone)]
pub struct Penalties {
    /// A shift and a weight for each row.
    pub terms: Vec<[f64; 2]>,
    /// How many times harder than the objective a row should pull. The caller turns it into weights.
    pub stiffness: f64,
    /// The largest change that the last round made to a shift, relative to its row's size. It measures violation and
    /// complementarity together.
    pub error: f64,
    stalls: usize,
}

impl Penalties {
    /// With no multipliers yet, and no weights until [`Self::set_weight`] gives them.
    pub fn new(rows: usize, stiffness: f64) -> Self {
        Self { terms: vec![[0.0; 2]; rows], stiffness, error: f64::INFINITY, stalls: 0 }
    }

    /// Changes the weight of row `j`, and leaves its multiplier as it is.
    pub fn set_weight(&mut self, j: usize, weight: f64) {
        let [old_shift, old_weight] = self.terms[j];
        self.terms[j] = [old_shift * old_weight / weight, weight];
    }

    pub fn multipliers(&self) -> Vec<f64> {
        self.terms.iter().map(|[shift, weight]| 2.0 * shift * weight).collect()
    }

    /// The state after a round that ended with these `values` of the rows. `size(j)` is what row `j`'s error is measured in.
    pub fn updated(&self, values: &[f64], allowed: &[Interval], size: impl Fn(usize) -> f64) -> Self {
        let mut next = Self { error: 0.0, ..self.clone() };
        for (j, [shift, _]) in next.terms.iter_mut().enumerate() {
            // This is `d(value + shift) - shift`, without that subtraction's rounding.
            let change = (-*shift).max(values[j] - allowed[j].hi).min(values[j] - allowed[j].lo);
            if change != 0.0 {
                let relative = change.abs() / size(j);
                next.error = next.error.max(if relative.is_nan() { f64::INFINITY } else { relative });
            }
            *shift += change;
        }
        if next.error > GOOD_PROGRESS * self.error {
            next.stiffness *= STIFFENING;
        }
        if !(next.error < STALLED * self.error) {
            next.stalls += 1;
        }
        next
    }

    /// Prepares to repeat a round that diverged, in place of going on to its [`Self::updated`] state.
    pub fn reject(&mut self, updated: &Self) {
        self.stiffness *= STIFFENING_IF_DIVERGED;
        self.stalls = updated.stalls;
    }

    pub fn has_converged(&self, tolerance: f64) -> bool {
        self.error <= tolerance
    }

    pub fn has_stalled(&self) -> bool {
        self.stalls > MOST_STALLS
    }
}
