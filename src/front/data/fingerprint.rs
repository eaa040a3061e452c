//! Tells whether two readings of a text are one problem, by enclosing their values at the same points.

use crate::front::Parsed;
use crate::interval::Interval;
use crate::ir::Tape;
use crate::sorting::SortByValue;
use std::f64::consts::GOLDEN_RATIO;

/// The sizes of the points' coordinates. One is near the data's own, where a change in them shows.
const SCALES: [f64; 9] = [1.0, 1e-4, 1e4, -1.0, 30.0, 0.03, 1e-9, 1e9, -1e4];
/// Over this many cells, fewer points are tried.
const MANY_CELLS: usize = 200_000;
const FEWEST_POINTS: usize = 2;

pub struct Fingerprint {
    bounds: Vec<Interval>,
    /// For each point at which something has a value: the formulas, and then the constraints in order of size.
    values: Vec<Vec<Interval>>,
}

fn point(model: &Parsed, inputs: usize, scale: f64) -> Vec<Interval> {
    let coordinate = |i: usize| {
        // The golden ratio spreads the coordinates evenly.
        let share = ((i + 1) as f64 * GOLDEN_RATIO + scale.abs().ln() / 7.0).rem_euclid(1.0);
        let free = scale * (0.5 + share);
        let Some(variable) = model.variables.get(i) else { return free };
        let range = variable.range();
        let within = match (range.lo.is_finite(), range.hi.is_finite()) {
            (true, true) => range.lo + share * range.width(),
            (true, false) => range.lo + free.abs(),
            (false, true) => range.hi - free.abs(),
            (false, false) => free,
        };
        if variable.integer { within.round() } else { within }
    };
    (0..inputs).map(coordinate).map(Interval::point).collect()
}

impl Fingerprint {
    /// `cells` is the size of the data that the model reads.
    pub fn of(model: &Parsed, cells: usize) -> Self {
        let tapes: [&Tape; 3] = [&model.formula, &model.shown_values, &model.row_values];
        let inputs = tapes
            .iter()
            .flat_map(|tape| tape.inputs_read())
            .map(|input| input + 1)
            .fold(model.variables.len(), usize::max);
        let at = |&scale: &f64| {
            let point = point(model, inputs, scale);
            let [formulas, shown, rows] = tapes.map(|tape| tape.values(&point));
            let mut rows: Vec<Interval> = rows.into_iter().filter(|row| row.is_bounded() && !row.is_empty()).collect();
            rows.sort_ascending(|row| row.mid());
            let is_defined = formulas.iter().all(|value| value.is_bounded() && !value.is_empty());
            is_defined.then(|| [formulas, shown, rows].concat())
        };
        let wanted = if cells > MANY_CELLS { FEWEST_POINTS } else { SCALES.len() };
        let bounds = model.variables.iter().map(|variable| variable.range());
        let allowed = model.rows.iter().map(|row| row.allowed).fold(Interval::ZERO, Interval::hull);
        Self { bounds: bounds.chain([allowed]).collect(), values: SCALES.iter().filter_map(at).take(wanted).collect() }
    }

    /// False too if the formula had a value at no point.
    pub fn matches(&self, other: &Self) -> bool {
        let overlap = |(a, b): (&Interval, &Interval)| a.is_empty() && b.is_empty() || !a.meet(*b).is_empty();
        let agree = |(a, b): (&Vec<Interval>, &Vec<Interval>)| a.len() == b.len() && a.iter().zip(b).all(overlap);
        let ends = |bounds: &[Interval]| bounds.iter().map(|range| (range.lo, range.hi)).collect::<Vec<_>>();
        !self.values.is_empty()
            && ends(&self.bounds) == ends(&other.bounds)
            && self.values.len() == other.values.len()
            && self.values.iter().zip(&other.values).all(agree)
    }
}
