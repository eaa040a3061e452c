//! Lagrange multipliers that were checked against the first-order conditions of Karush, Kuhn and Tucker.
//!
//! A solver's multipliers are only a proposal. They are corrected by one linear solve, which also shows which of them
//! the conditions leave open. The test is numerical, not a proof.

use super::boxes::around;
use super::feasible::face::{MOST_WORK, PLACEMENT, active_bound, active_rows, can_move, length};
use crate::interval::{Decoration, Interval};
use crate::ir::{Id, Tape};
use crate::linalg::elimination::{Echelon, SparseRow};
use crate::linalg::gather;
use crate::nlp::Nlp;
use crate::nlp::projection::ActiveRow;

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
/// Past so many active rows a proof gets no estimate, since it would enclose the slopes of each on every box.
const MOST_ESTIMATED: usize = 400;

#[derive(Clone, Debug)]
pub struct Multipliers {
    /// For each row: positive at an upper end, and negative at a lower one.
    pub values: Vec<f64>,
    /// Whether no other value would do. Only then is it the rate at which the optimum moves with the row.
    pub is_unique: Vec<bool>,
    /// Whether the conditions hold as well as a polish can make them.
    pub is_stationary: bool,
}

impl Multipliers {
    /// `None` unless `x` meets the conditions. `proposed` are those of the first rows, as a solver left them.
    pub fn at(nlp: &Nlp, x: &[f64], proposed: &[f64]) -> Option<Self> {
        let conditions = Conditions::at(nlp, x, active_rows(nlp, x));
        if !conditions.are_smooth(nlp) {
            return None;
        }
        let active = &conditions.active;
        let proposed = conditions.signed(active.iter().map(|active| proposed.get(active.row).copied().unwrap_or(0.0)));
        let system = LinearSystem::of(&conditions);
        let corrected = system.as_ref().map(|system| system.corrected(&proposed));
        let values = corrected.into_iter().chain([proposed]).find(|values| conditions.hold(values, RESIDUAL))?;
        let is_determined = system.map_or(vec![false; active.len()], |system| system.determined());

        let is_stationary = conditions.hold(&values, STATIONARY);
        let mut all = Self { values: vec![0.0; nlp.rows.len()], is_unique: vec![true; nlp.rows.len()], is_stationary };
        for (k, active) in active.iter().enumerate() {
            // Adding zero turns -0 into 0.
            all.values[active.row] = values[k] + 0.0;
            all.is_unique[active.row] = is_determined[k];
        }
        Some(all)
    }

    /// Keeps the multipliers of the first `rows` alone.
    pub fn of_first(mut self, rows: usize) -> Self {
        self.values.truncate(rows);
        self.is_unique.truncate(rows);
        self
    }
}

/// Multipliers by row, unchecked, at a point that need not be stationary. Any multipliers give a proof a valid bound.
pub fn estimated_multipliers(nlp: &Nlp, x: &[f64]) -> Option<Vec<(usize, f64)>> {
    let mut active = active_rows(nlp, x);
    active.retain(|active| nlp.constraints.rows[active.row].variables.iter().any(|&i| can_move(nlp, i)));
    if active.len() > MOST_ESTIMATED {
        return None;
    }
    let conditions = Conditions::at(nlp, x, active);
    let values = LinearSystem::of(&conditions)?.corrected(&vec![0.0; conditions.active.len()]);
    let by_row = conditions.active.iter().map(|active| active.row).zip(values);
    Some(by_row.filter(|(_, value)| value.is_normal()).collect())
}

/// Where a variable stands.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Free,
    OnLowerBound,
    OnUpperBound,
    Fixed,
}

/// For each variable, the slope of the objective plus those of the active rows times their multipliers is zero, or
/// presses it against its bound. Multipliers here are those of the active rows alone, in their order.
struct Conditions {
    places: Vec<Place>,
    lengths: Vec<f64>,
    active: Vec<ActiveRow>,
    /// A tiny box round the point, in which only the free variables vary.
    along_face: Vec<Interval>,
    /// Encloses the objective's gradient near the point.
    gradient: Vec<Interval>,
    /// For each variable, encloses the active rows' slopes near the point.
    slopes: Vec<SparseRow<Interval>>,
}

/// Whether no kink, jump or edge lies in a box. A part that is constant there, as `sqrt(y)` is on `y`'s bound, is none.
fn is_smooth(tape: &Tape, sides: &[Interval]) -> bool {
    let values = tape.values_of_all(sides);
    if values[tape.outputs[0].index()].decoration == Decoration::Smooth {
        return true;
    }
    // Each operation is judged alone, as if its operands were smooth.
    let as_smooth = |id: Id| Interval { decoration: Decoration::Smooth, ..values[id.index()] };
    let mut varying = tape.iter().filter(|(_, node)| node.operands().iter().any(|id| values[id.index()].width() > 0.0));
    varying.all(|(id, node)| {
        // A loop cannot be applied alone, so its own decoration stands.
        let result = if node.is_of_loop() { values[id.index()] } else { node.apply(as_smooth) };
        // An operation with no value on the whole box lies in a branch that is not taken.
        result.decoration == Decoration::Smooth || result.is_empty()
    })
}

impl Conditions {
    fn at(nlp: &Nlp, x: &[f64], active: Vec<ActiveRow>) -> Self {
        let lengths: Vec<f64> = (0..x.len()).map(|i| length(nlp, x, i)).collect();
        let mut places = vec![Place::Fixed; x.len()];
        let mut nearby = Interval::points(x);
        let mut along_face = Interval::points(x);
        for i in (0..x.len()).filter(|&i| can_move(nlp, i)) {
            nearby[i] = around(x[i], PLACEMENT * lengths[i]).meet(nlp.region.axes[i].range);
            (places[i], along_face[i]) = match active_bound(nlp, x, i) {
                Some(bound) if bound.outward < 0.0 => (Place::OnLowerBound, Interval::point(bound.limit)),
                Some(bound) => (Place::OnUpperBound, Interval::point(bound.limit)),
                None => (Place::Free, nearby[i]),
            };
        }
        let mut slopes = vec![SparseRow::new(); x.len()];
        for (k, active) in active.iter().enumerate() {
            let row = &nlp.constraints.rows[active.row];
            for (&i, &slope) in row.variables.iter().zip(&row.enclose(&nearby)[1..]) {
                // A slope that may be zero holds nothing, as that of `x^2 <= 0` does not.
                if places[i] != Place::Free || !slope.contains(0.0) {
                    slopes[i].push((k, slope));
                }
            }
        }
        let gradient = nlp.gradient_tape().values(&nearby).split_off(1);
        Self { places, lengths, active, along_face, gradient, slopes }
    }

    /// Whether the objective and the active rows are smooth in the free variables, without which the conditions say nothing.
    fn are_smooth(&self, nlp: &Nlp) -> bool {
        let is_smooth_row = |active: &ActiveRow| {
            let row = &nlp.constraints.rows[active.row];
            is_smooth(&row.tape, &gather(&self.along_face, &row.variables))
        };
        self.active.iter().all(is_smooth_row) && is_smooth(nlp.tape(), &self.along_face)
    }

    fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.places.len()).filter(|&i| self.places[i] == Place::Free)
    }

    /// The active rows' part of variable `i`'s condition.
    fn pull(&self, i: usize, multipliers: &[f64]) -> f64 {
        self.slopes[i].iter().map(|&(k, slope)| multipliers[k] * slope.mid()).sum()
    }

    /// The sum of the sizes of the finite terms in variable `i`'s condition.
    fn size(&self, i: usize, multipliers: &[f64]) -> f64 {
        let rows = self.slopes[i].iter().map(|&(k, slope)| (multipliers[k] * slope.distance_from_zero()).abs());
        rows.chain([self.gradient[i].distance_from_zero()]).filter(|size| size.is_finite()).sum()
    }

    /// Whether variable `i` meets its condition somewhere near the point, to within `tolerance`.
    fn holds_for(&self, i: usize, multipliers: &[f64], tolerance: f64) -> bool {
        let pulling = self.slopes[i].iter().filter(|&&(k, _)| multipliers[k] != 0.0);
        let slope = self.gradient[i] + pulling.map(|&(k, slope)| Interval::point(multipliers[k]) * slope).sum();
        let cannot_gain_by_rising = slope.hi >= -tolerance || self.places[i] == Place::OnUpperBound;
        let cannot_gain_by_falling = slope.lo <= tolerance || self.places[i] == Place::OnLowerBound;
        cannot_gain_by_rising && cannot_gain_by_falling
    }

    /// Whether each variable's condition holds, but for the share `residual` of its size.
    fn hold(&self, multipliers: &[f64], residual: f64) -> bool {
        let moving = || (0..self.places.len()).filter(|&i| self.places[i] != Place::Fixed);
        let greatest = self.free().map(|i| self.size(i, multipliers) * self.lengths[i]).fold(0.0, f64::max);
        let objective = moving().map(|i| self.gradient[i].magnitude() * self.lengths[i]).fold(0.0, f64::max);
        let tolerance =
            |i: usize| residual * (self.size(i, multipliers) + OF_THE_GREATEST * greatest / self.lengths[i]);
        multipliers.iter().all(|value| value.is_finite())
            && greatest <= TANGENT * objective
            && moving().all(|i| self.holds_for(i, multipliers, tolerance(i)))
    }

    /// The multipliers, with zero for each that has the wrong sign for its row.
    fn signed(&self, multipliers: impl Iterator<Item = f64>) -> Vec<f64> {
        let signed = |(value, active): (f64, &ActiveRow)| if value * active.outward < 0.0 { 0.0 } else { value };
        multipliers.zip(&self.active).map(signed).collect()
    }
}

/// The free variables' conditions, as linear equations in the multipliers.
struct LinearSystem<'a> {
    conditions: &'a Conditions,
    echelon: Echelon<f64>,
    /// For each active row, the multiplier that gives it a unit pull.
    units: Vec<f64>,
}

impl<'a> LinearSystem<'a> {
    /// `None` if the elimination takes too long.
    fn of(conditions: &'a Conditions) -> Option<Self> {
        let Conditions { slopes, lengths, active, .. } = conditions;
        let equation = |i: usize| slopes[i].iter().map(|&(k, slope)| (k, slope.mid() * lengths[i])).collect();
        let equations: Vec<SparseRow<f64>> = conditions.free().map(equation).collect();
        let mut steepest = vec![0.0; active.len()];
        for &(k, slope) in equations.iter().flatten() {
            steepest[k] = slope.abs().max(steepest[k]);
        }
        let units: Vec<f64> = steepest.into_iter().map(|slope| if slope > 0.0 { slope.recip() } else { 1.0 }).collect();
        // An equation with only faint slopes would magnify its errors, so it gets its pivot last.
        let is_safe = |row: &SparseRow<f64>| row.iter().any(|&(k, slope)| slope.abs() * units[k] >= SAFE_PIVOT);
        let turns: Vec<u8> = equations.iter().map(|equation| u8::from(!is_safe(equation))).collect();
        Some(Self { conditions, echelon: Echelon::of(equations, |i| Some(turns[i]), &units, MOST_WORK)?, units })
    }

    /// Multipliers that have the given pull on each free variable.
    fn solve(&self, pull: impl Fn(usize) -> f64) -> Vec<f64> {
        let right = self.conditions.free().map(|i| pull(i) * self.conditions.lengths[i]).collect();
        self.echelon.solve(right, self.units.len())
    }

    /// The proposal, less what it leaves of the conditions.
    fn corrected(&self, proposed: &[f64]) -> Vec<f64> {
        let excess = self.solve(|i| self.conditions.gradient[i].mid() + self.conditions.pull(i, proposed));
        self.conditions.signed(proposed.iter().zip(excess).map(|(value, excess)| value - excess))
    }

    /// Whether the equations fix each multiplier. What a solve cannot recover of a step in no special direction lies in
    /// their null space.
    fn determined(&self) -> Vec<bool> {
        let irregular = |k: usize| 1.0 + ((k + 2) as f64).ln().fract();
        let step: Vec<f64> = self.units.iter().enumerate().map(|(k, unit)| unit * irregular(k)).collect();
        let recovered = self.solve(|i| self.conditions.pull(i, &step));
        (0..step.len()).map(|k| (step[k] - recovered[k]).abs() <= OPEN * self.units[k]).collect()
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
    fn an_estimate_needs_no_stationary_point_and_leaves_out_wrong_signs() {
        let estimate = |text: &str| estimated_multipliers(&nlp(text), &[1.001, 0.999]).unwrap();
        let [(0, multiplier)] = estimate("x^2 + y^2; subject to x + y >= 2; x - y <= 5")[..] else { panic!() };
        assert!((multiplier - 2.0).abs() < 0.01);
        assert_eq!(estimate("x^2 + y^2; subject to x + y <= 2"), []);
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
