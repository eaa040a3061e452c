//! Infers where a problem's features lie and how large they are, so that no result depends on its units.

use super::Nlp;
use super::constraints::Constraint;
use super::region::{Region, normal};
use crate::budget::{Budget, Random, Stream};
use crate::linalg::median;

/// Each row takes many evaluations, and a model with more rows than this repeats a few kinds.
const MOST_ROWS: usize = 200;
/// Powers of ten on each side of 1 among which a row's length is sought: past the range of physical constants.
const DECADES: i32 = 60;
/// A length is worth a search of its own if it is this many times shorter, or longer, than the variable's unit.
/// Within these the method of multipliers was seen to cope.
const MUCH_SHORTER: f64 = 1e4;
const MUCH_LONGER: f64 = 1e5;
/// Points for a median that need only be right to an order of magnitude.
const SAMPLES: usize = 15;
/// The neighbourhood, in units, over which a function's spread is measured.
const NEIGHBOURHOOD: f64 = 0.1;

/// The power of ten which, as the value of all a row's variables, makes the rest of it as large as its constant.
fn natural_length(row: &Constraint) -> Option<f64> {
    let constant = row.offset - row.nearer_end(row.offset);
    if !constant.is_normal() {
        return None;
    }
    let exceeds = |decade: i32| {
        let value: f64 = row.tape.value(&vec![10f64.powi(decade); row.variables.len()]);
        (!value.is_nan()).then(|| (value - row.offset).abs() >= constant.abs())
    };
    let turns = |&decade: &i32| exceeds(decade).zip(exceeds(decade - 1)).is_some_and(|(here, below)| here != below);
    (0..DECADES).flat_map(|k| [k, -k - 1]).find(turns).map(|decade| 10f64.powi(decade))
}

/// For each variable, the least length that a row suggests, or infinity. The constant of `x + y <= 1e-18` gives the
/// problem's scale. That of `x - y^2 >= 1e-12` is only a margin, but there is no telling which without a search.
pub fn lengths_from_rows(nlp: &Nlp) -> Vec<f64> {
    let mut lengths = vec![f64::INFINITY; nlp.len()];
    for row in nlp.constraints.rows.iter().take(MOST_ROWS) {
        let length = natural_length(row).unwrap_or(f64::INFINITY);
        row.variables.iter().for_each(|&i| lengths[i] = lengths[i].min(length));
    }
    lengths
}

/// For each variable, its length if that is far from the unit that it has.
pub fn unlike_units(region: &Region, lengths: &[f64]) -> Vec<Option<f64>> {
    let each = region.axes.iter().zip(lengths).map(|(axis, &length)| {
        let is_unlike = length * MUCH_SHORTER < axis.unit || (length > MUCH_LONGER * axis.unit && !axis.boxed);
        (length.is_normal() && !axis.integer && is_unlike).then_some(length)
    });
    each.collect()
}

/// The typical size of each row's value.
pub fn row_sizes(nlp: &Nlp, random: &mut Random) -> Vec<f64> {
    let samples: Vec<Vec<f64>> = (0..SAMPLES).map(|_| nlp.row_values.values(&nlp.region.near_point(random))).collect();
    let size = |j: usize| median(samples.iter().map(|values| values[j].abs())).filter(|size| size.is_normal());
    (0..nlp.rows.len()).map(|j| size(j).unwrap_or(1.0)).collect()
}

/// How much the function typically changes near a point, or 1 if that is less.
pub fn spread(nlp: &Nlp, x: &[f64], budget: &Budget) -> f64 {
    let random = &mut budget.random(Stream::Sizes);
    let moved = |_| {
        let axes = x.iter().zip(&nlp.region.axes);
        axes.map(|(x, axis)| axis.admit(x + NEIGHBOURHOOD * axis.unit * normal(random))).collect()
    };
    let points: Vec<Vec<f64>> = std::iter::once(x.to_vec()).chain((0..SAMPLES).map(moved)).collect();
    let values = nlp.compiled.evaluator().values_at(&points);
    let changes = values[1..].iter().map(|value| (value - values[0]).abs());
    median(changes).unwrap_or(0.0).min(1.0)
}
