//! Lagrange multipliers that were checked against the first-order conditions of Karush, Kuhn and Tucker.
//!
//! A solver's multipliers are only a proposal. They are corrected by one linear solve, which also shows which of them
//! the conditions leave open. The test is numerical, not a proof.

use super::boxes::around;
use super::feasible::{MOST_WORK, active_end, length};
use crate::interval::{Decoration, Interval};
use crate::ir::{Id, Tape};
use crate::linalg::elimination::{Echelon, SparseRow};
use crate::nlp::Nlp;

/// How well a polish places a point, as a share of each variable's length.
const PLACE: f64 = 1e-9;
/// What may be left of a variable's condition: a share of its own terms, to which those of the greatest variable add a part.
const RESIDUAL: f64 = 1e-6;
const OF_THE_GREATEST: f64 = 1e-3;
/// A point is stationary if no more than this is left. With more, it may lie on a long and nearly level slope.
const STATIONARY: f64 = 1e-10;
/// Rows that pull this many times harder than the objective are tangent to each other, and have no multipliers.
const TANGENT: f64 = 1e7;
/// A variable in which some row has this share of its steepest slope is a safe pivot.
const SAFE_PIVOT: f64 = 1e-3;
/// A multiplier is open if a direction that changes no condition has this share of a unit step in it.
const OPEN: f64 = 1e-6;

#[derive(Clone, Debug)]
pub struct Multipliers {
    /// For each row: positive at an upper end, and negative at a lower one.
    pub values: Vec<f64>,
    /// Whether no other value would do. Only then is it the rate at which the optimum moves with the row.
    pub is_unique: Vec<bool>,
    /// Whether the conditions hold as well as a polish can make them.
    pub is_stationary: bool,
}

/// Where a variable stands.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Free,
    Lowest,
    Highest,
    Fixed,
}

/// For each variable, the slope of the objective plus those of the active rows times their multipliers is zero, or
/// presses it against its bound.
struct Conditions {
    places: Vec<Place>,
    lengths: Vec<f64>,
    /// Each active row's number, and its end as [`active_end`] gives it.
    active: Vec<(usize, f64)>,
    /// Enclosures near the point.
    gradient: Vec<Interval>,
    /// For each variable, the slopes of the active rows, by their places in `active`.
    slopes: Vec<SparseRow<Interval>>,
}

/// Whether no kink, jump or edge lies in a box. A part that is constant there, as `sqrt(y)` is on `y`'s bound, is none.
fn is_smooth(tape: &Tape, sides: &[Interval]) -> bool {
    let values = tape.values_of_all(sides);
    values[tape.outputs[0].index()].decoration == Decoration::Smooth
        || tape.iter().filter(|(_, node)| node.operands().iter().any(|id| values[id.index()].width() > 0.0)).all(
            |(id, node)| {
                let afresh = |id: Id| Interval { decoration: Decoration::Smooth, ..values[id.index()] };
                let own = if node.is_of_loop() { values[id.index()] } else { node.apply(afresh) };
                own.decoration == Decoration::Smooth || own.is_empty()
            },
        )
}

impl Conditions {
    /// `None` if the objective or an active row is not smooth in the free variables.
    fn at(nlp: &Nlp, x: &[f64]) -> Option<Self> {
        let lengths: Vec<f64> = (0..x.len()).map(|i| length(nlp, x, i)).collect();
        let mut places = Vec::new();
        let mut nearby = Vec::new();
        let mut along_face = Vec::new();
        for (i, axis) in nlp.region.axes.iter().enumerate() {
            let radius = PLACE * lengths[i];
            let (place, bound) = match () {
                _ if axis.integer || axis.range.is_point() => (Place::Fixed, x[i]),
                _ if x[i] - axis.range.lo <= radius => (Place::Lowest, axis.range.lo),
                _ if axis.range.hi - x[i] <= radius => (Place::Highest, axis.range.hi),
                _ => (Place::Free, f64::NAN),
            };
            places.push(place);
            nearby.push(if place == Place::Fixed {
                Interval::point(x[i])
            } else {
                around(x[i], radius).meet(axis.range)
            });
            along_face.push(if place == Place::Free { nearby[i] } else { Interval::point(bound) });
        }
        let linear = nlp.constraints.at(x);
        let active: Vec<(usize, f64)> =
            (0..nlp.rows.len()).filter_map(|j| Some((j, active_end(nlp, &linear, j)?))).collect();
        let mut slopes = vec![SparseRow::new(); x.len()];
        for (k, &(j, _)) in active.iter().enumerate() {
            let row = &nlp.constraints.rows[j];
            if !is_smooth(&row.tape, &row.variables.iter().map(|&i| along_face[i]).collect::<Vec<_>>()) {
                return None;
            }
            for (&i, &slope) in row.variables.iter().zip(&row.enclose(&nearby)[1..]) {
                // A slope that may be zero holds nothing, as that of `x^2 <= 0` does not.
                slopes[i].extend((places[i] != Place::Free || !slope.contains(0.0)).then_some((k, slope)));
            }
        }
        let gradient = nlp.gradient_tape().values(&nearby).split_off(1);
        is_smooth(nlp.tape(), &along_face).then_some(Self { places, lengths, active, gradient, slopes })
    }

    fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.places.len()).filter(|&i| self.places[i] == Place::Free)
    }

    /// The active rows' part of variable `i`'s condition.
    fn pull(&self, i: usize, multipliers: &[f64]) -> f64 {
        self.slopes[i].iter().map(|&(k, slope)| multipliers[k] * slope.mid()).sum()
    }

    /// The free variables' conditions in echelon form, and for each active row the multiplier that gives it a unit pull.
    fn echelon(&self) -> Option<(Echelon<f64>, Vec<f64>)> {
        let scaled = |i: usize| self.slopes[i].iter().map(|&(k, slope)| (k, slope.mid() * self.lengths[i])).collect();
        let rows: Vec<SparseRow<f64>> = self.free().map(scaled).collect();
        let mut steepest = vec![0.0; self.active.len()];
        rows.iter().flatten().for_each(|&(k, slope)| steepest[k] = slope.abs().max(steepest[k]));
        let units: Vec<f64> = steepest.into_iter().map(|slope| if slope > 0.0 { slope.recip() } else { 1.0 }).collect();
        let is_safe = |row: &SparseRow<f64>| row.iter().any(|&(k, slope)| slope.abs() * units[k] >= SAFE_PIVOT);
        let turns: Vec<u8> = rows.iter().map(|row| u8::from(!is_safe(row))).collect();
        Some((Echelon::of(rows, |i| Some(turns[i]), &units, MOST_WORK)?, units))
    }

    fn hold(&self, multipliers: &[f64], residual: f64) -> bool {
        let finite = |size: f64| if size.is_finite() { size } else { 0.0 };
        let pulls = |i: usize| self.slopes[i].iter().map(move |&(k, slope)| (multipliers[k], slope));
        let terms = |i: usize| {
            let rows: f64 =
                pulls(i).map(|(multiplier, slope)| finite(multiplier * slope.distance_from_zero()).abs()).sum();
            rows + finite(self.gradient[i].distance_from_zero())
        };
        let moving = || (0..self.places.len()).filter(|&i| self.places[i] != Place::Fixed);
        let greatest = self.free().map(|i| terms(i) * self.lengths[i]).fold(0.0, f64::max);
        let objective = moving().map(|i| self.gradient[i].magnitude() * self.lengths[i]).fold(0.0, f64::max);
        let is_met = |i: usize| {
            let allowed = residual * (terms(i) + OF_THE_GREATEST * greatest / self.lengths[i]);
            let rows =
                pulls(i).filter(|pull| pull.0 != 0.0).map(|(multiplier, slope)| Interval::point(multiplier) * slope);
            let slope = self.gradient[i] + rows.sum();
            let may_rise = slope.hi >= -allowed;
            let may_fall = slope.lo <= allowed;
            (may_rise || self.places[i] == Place::Highest) && (may_fall || self.places[i] == Place::Lowest)
        };
        multipliers.iter().all(|value| value.is_finite()) && greatest <= TANGENT * objective && moving().all(is_met)
    }

    /// Without those of the wrong sign.
    fn signed(&self, multipliers: impl Iterator<Item = f64>) -> Vec<f64> {
        multipliers.zip(&self.active).map(|(value, &(_, end))| if value * end < 0.0 { 0.0 } else { value }).collect()
    }
}

impl Multipliers {
    /// `None` unless `x` meets the conditions. `proposed` are those of the first rows, as a solver left them.
    pub fn at(nlp: &Nlp, x: &[f64], proposed: &[f64]) -> Option<Self> {
        let conditions = Conditions::at(nlp, x)?;
        let active = &conditions.active;
        let lengths = &conditions.lengths;
        let proposed = conditions.signed(active.iter().map(|&(j, _)| proposed.get(j).copied().unwrap_or(0.0)));
        let mut candidates = vec![proposed.clone()];
        let mut is_open = vec![true; active.len()];
        if let Some((echelon, units)) = conditions.echelon() {
            let solve = |right: &dyn Fn(usize) -> f64| {
                echelon.solve(conditions.free().map(|i| right(i) * lengths[i]).collect(), active.len())
            };
            let excess = solve(&|i| conditions.gradient[i].mid() + conditions.pull(i, &proposed));
            candidates.insert(0, conditions.signed(proposed.iter().zip(excess).map(|(value, excess)| value - excess)));

            // What the solve cannot recover of a step in no special direction lies in the null space.
            let step: Vec<f64> =
                units.iter().zip(2..).map(|(unit, k)| unit * (1.0 + f64::from(k).ln().fract())).collect();
            let recovered = solve(&|i| conditions.pull(i, &step));
            is_open = (0..active.len()).map(|k| !((step[k] - recovered[k]).abs() <= OPEN * units[k])).collect();
        }
        let values = candidates.into_iter().find(|values| conditions.hold(values, RESIDUAL))?;
        let is_stationary = conditions.hold(&values, STATIONARY);
        let mut all = Self { values: vec![0.0; nlp.rows.len()], is_unique: vec![true; nlp.rows.len()], is_stationary };
        for (k, &(j, _)) in active.iter().enumerate() {
            (all.values[j], all.is_unique[j]) = (values[k] + 0.0, !is_open[k]);
        }
        Some(all)
    }

    pub fn of_first(mut self, rows: usize) -> Self {
        self.values.truncate(rows);
        self.is_unique.truncate(rows);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::nlp;

    fn rates(text: &str, x: &[f64]) -> Option<Vec<Option<f64>>> {
        let found = Multipliers::at(&nlp(text), x, &[])?;
        let rounded = |(value, is_unique): (f64, bool)| is_unique.then_some((value * 1e6).round() / 1e6);
        Some(found.values.into_iter().zip(found.is_unique).map(rounded).collect())
    }

    #[test]
    fn multipliers_are_found_with_no_proposal() {
        assert_eq!(
            rates("x^2 + y^2; subject to x + y >= 2; x - y <= 5", &[1.0, 1.0]),
            Some(vec![Some(2.0), Some(0.0)])
        );
        assert_eq!(
            rates("x, y >= 0; 4sqrt(x) + 5sqrt(y); subject to x + y >= 16", &[16.0, 0.0]),
            Some(vec![Some(0.5)])
        );
    }

    #[test]
    fn those_of_rows_that_repeat_each_other_are_open() {
        let text = "x^2 + y^2 + z; subject to x + y == 2; 2x + 2y == 4; z^3 >= 1";
        assert_eq!(rates(text, &[1.0, 1.0, 1.0]), Some(vec![None, None, Some(0.333333)]));
    }

    #[test]
    fn a_point_that_is_not_stationary_has_none() {
        assert_eq!(rates("x^2 + y^2; subject to x + y >= 2", &[1.5, 0.5]), None);
        assert_eq!(rates("x^2 + y^2; subject to x + y <= 2", &[1.0, 1.0]), None);
        assert_eq!(rates("x; subject to (x - 1)^2 <= 0", &[1.0 + 1e-15]), None);
        assert_eq!(rates("max(2x, 3y); subject to x + y >= 10", &[6.0, 4.0]), None);
    }
}
