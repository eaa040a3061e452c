//! Shows that a truly feasible point lies at or next to one that is feasible only to rounding error.
//!
//! No double need satisfy an equality. So as many variables as there are independent equalities are left as intervals,
//! in which Newton's test shows a solution (Hansen 1992; Kearfott 1998). Every other row must hold all over that box,
//! or follow exactly from those that were solved.

pub(super) mod face;
mod implied;
mod solution;

use super::value::bound_at;
use super::value::{meaning, true_value};
use crate::interval::{Decoration, Interval};
use crate::ir::Constant;
use crate::linalg::add_scaled;
use crate::linalg::elimination::Echelon;
use crate::model::{Model, Variable};
use crate::nlp::Nlp;
use crate::nlp::projection::ActiveRow;
use face::{Face, active_rows, length};
use solution::SquareSystem;

/// How far inside an active inequality to aim, as shares of its size. The first is about ten roundings.
const MARGINS: [f64; 3] = [2e-15, 1e-13, 1e-11];
/// How far to go along a direction that leaves the limits, in the variables' lengths.
const STEPS_INSIDE: [f64; 3] = [1e-13, 1e-11, 1e-9];

/// A coordinate this near to a whole number, in its length, is tried there.
const NEARLY_WHOLE: f64 = 1e-6;

/// Evidence that a point which meets every bound and row lies in a tiny box.
pub struct Feasible {
    x: Vec<f64>,
    sides: Vec<Interval>,
    /// Whether the point is the one that `x` prints as, rather than one within `sides`.
    is_printed: bool,
}

impl Feasible {
    /// Verifies `x` as it stands.
    pub fn at(model: &Model, x: &[f64]) -> Option<Self> {
        let sides = within_bounds(model, x)?;
        let values = model.row_values.values(&sides);
        let meets_rows = values.into_iter().zip(&model.rows).all(|(value, row)| value.is_surely_within(row.allowed));
        meets_rows.then(|| Self { x: x.to_vec(), sides, is_printed: false })
    }

    /// Verifies the real point that `x` stands for when it is printed: `sqrt(x - 0.1)` is 0 at 0.1, but at no double.
    pub fn as_printed(nlp: &Nlp, x: &[f64]) -> Option<Self> {
        let sides = within_bounds(nlp, x)?;
        let point: Vec<Constant> = nlp.variables.iter().zip(x).map(|(variable, &x)| meaning(variable, x)).collect();
        let is_at_most = |low: Constant, high: Constant| high.key() == low.key() || (high - low).range.lo >= 0.0;
        for (&real, variable) in point.iter().zip(&nlp.variables) {
            if !is_at_most(variable.lower.at, real) || !is_at_most(real, variable.upper.at) {
                return None;
            }
        }
        let values = nlp.row_values.values(&point);
        let meets_rows =
            values.into_iter().zip(&nlp.rows).all(|(value, row)| value.range.is_surely_within(row.allowed));
        meets_rows.then(|| Self { x: x.to_vec(), sides, is_printed: true })
    }

    /// Verifies `x`, or else a point that Newton's method reaches from it.
    pub fn near(nlp: &Nlp, x: &[f64]) -> Option<Self> {
        if let Some(feasible) = Self::at(nlp, x) {
            return Some(feasible);
        }
        within_bounds(nlp, x)?;
        Self::by_newton(nlp, x).or_else(|| {
            // Where rows are degenerate, only the exact point may do, and that is often whole in many coordinates.
            let snap = |(i, &value): (usize, &f64)| {
                let is_near = (value - value.round()).abs() <= NEARLY_WHOLE * length(nlp, x, i);
                if is_near { nlp.region.axes[i].admit(value.round() + 0.0) } else { value }
            };
            let snapped: Vec<f64> = x.iter().enumerate().map(snap).collect();
            (snapped != x).then(|| Self::at(nlp, &snapped).or_else(|| Self::by_newton(nlp, &snapped)))?
        })
    }

    fn by_newton(nlp: &Nlp, x: &[f64]) -> Option<Self> {
        let face = Face { x: x.to_vec(), rows: active_rows(nlp, x) };
        let echelon = face.echelon(nlp)?;
        let margins = if face.rows.iter().all(ActiveRow::is_equality) { &MARGINS[..1] } else { &MARGINS };
        for &margin in margins {
            if let Some(feasible) = Self::on_face(nlp, face.projected(nlp, &echelon, margin), &echelon) {
                return Some(feasible);
            }
        }
        Self::off_face(nlp, &face)
    }

    /// Where more limits meet than there are variables, Newton's method cannot aim inside them all. So this first steps
    /// off every limit that can be left, and then solves for the rest as equalities.
    fn off_face(nlp: &Nlp, face: &Face) -> Option<Self> {
        let (opened, direction) = face.opened(nlp)?;
        let steps = if direction.iter().all(|&change| change == 0.0) { &STEPS_INSIDE[..1] } else { &STEPS_INSIDE };
        steps.iter().find_map(|&step| {
            let mut moved = opened.clone();
            add_scaled(&mut moved.x, step, &direction);
            let echelon = moved.echelon(nlp)?;
            Self::on_face(nlp, moved.projected(nlp, &echelon, 0.0), &echelon)
        })
    }

    /// Solves the face's independent equalities for their pivots' variables, and checks every other limit on the result.
    fn on_face(nlp: &Nlp, face: Face, echelon: &Echelon<f64>) -> Option<Self> {
        let equalities = echelon.pivots.iter().filter(|&&(k, _)| face.rows[k].is_equality());
        let (solved, mut unknowns): (Vec<_>, Vec<_>) = equalities.map(|&(k, i)| (face.rows[k], i)).unzip();
        unknowns.sort_unstable();
        let mut start = within_bounds(nlp, &face.x)?;
        // A variable on a bound such as 0.7 is exactly there, as the rows may need.
        for (i, variable) in nlp.variables.iter().enumerate() {
            if let Some(bound) = bound_at(variable, face.x[i]) {
                start[i] = bound.range;
            }
        }
        if !unknowns.iter().all(|&i| start[i].is_point()) {
            return None;
        }
        let weights = &face.weights(nlp);
        let sides = SquareSystem { nlp, rows: &solved, unknowns: &unknowns, start: &start, weights }.solution()?;
        let is_inside_bounds = |&i: &usize| {
            let variable = &nlp.variables[i];
            variable.lower.at.range.hi < sides[i].lo && sides[i].hi < variable.upper.at.range.lo
        };
        let is_feasible = unknowns.iter().all(is_inside_bounds) && other_rows_hold(nlp, &face.x, &solved, &sides);
        is_feasible.then_some(Self { x: face.x, sides, is_printed: false })
    }

    /// The doubles that stand for the point.
    pub fn x(&self) -> &[f64] {
        &self.x
    }

    /// The box that holds the point.
    pub fn sides(&self) -> &[Interval] {
        &self.sides
    }

    /// Encloses the objective at the point.
    pub fn value(&self, nlp: &Nlp) -> Interval {
        if self.is_printed { true_value(nlp.tape(), &nlp.variables, &self.x) } else { nlp.enclose_on(&self.sides) }
    }
}

/// Whether the rest of the rows hold at the solution of the `solved` ones that lies in `sides`, a box at `x`.
fn other_rows_hold(nlp: &Nlp, x: &[f64], solved: &[ActiveRow], sides: &[Interval]) -> bool {
    let values = nlp.row_values.values(sides);
    if values.iter().any(|value| value.decoration == Decoration::Partial) {
        return false;
    }
    let mut is_met: Vec<bool> =
        values.iter().zip(&nlp.rows).map(|(&value, row)| value.is_surely_within(row.allowed)).collect();
    for active in solved {
        is_met[active.row] = true;
    }
    let doubtful: Vec<usize> = (0..is_met.len()).filter(|&j| !is_met[j]).collect();
    if doubtful.is_empty() {
        return true;
    }
    if doubtful.iter().any(|&j| values[j].meet(nlp.rows[j].allowed).is_empty()) {
        return false;
    }
    let known = nlp.variables.iter().zip(x).map(|(variable, &x)| bound_at(variable, x)?.rational());
    implied::are_implied(nlp, solved, &doubtful, sides, known.collect())
}

/// A box at `x` that surely holds a point within the bounds, though a bound such as `pi` is not a double.
fn within_bounds(model: &Model, x: &[f64]) -> Option<Vec<Interval>> {
    let side = |(variable, &x): (&Variable, &f64)| {
        let is_on_strict_bound =
            [variable.lower, variable.upper].iter().any(|bound| bound.strict && bound.at.range.contains(x));
        let is_fraction = variable.integer && x.fract() != 0.0;
        let is_allowed = x.is_finite() && variable.range().contains(x) && !is_on_strict_bound && !is_fraction;
        is_allowed.then(|| variable.anchor(x))
    };
    model.variables.iter().zip(x).map(side).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::nlp;

    #[test]
    fn encloses_a_solution_that_is_no_double() {
        let nlp = nlp("minimize x; subject to x^2 == 2");
        assert!(Feasible::at(&nlp, &[2f64.sqrt()]).is_none());
        let value = Feasible::near(&nlp, &[2f64.sqrt() - 1e-9]).unwrap().value(&nlp);
        assert!(value.contains(2f64.sqrt()) && value.width() < 1e-14, "{value:?}");
    }

    #[test]
    fn handles_bounds_and_rows_that_depend_on_each_other() {
        let cases: [(&str, &[f64], f64); 6] = [
            ("x, y in [0, 1]; x + 2y^2; subject to x + y <= 0.7; x + y >= 0.7", &[0.45, 0.25], 0.575),
            ("x + y; subject to 0.1x + 0.2y == 0.5; 0.3x + 0.6y == 1.5", &[1.0, 2.0], 3.0),
            ("x in [0.1, 1]; y in [0.2, 1]; x + y; subject to x + y == 0.3", &[0.1, 0.2], 0.3),
            ("x; subject to x^2 + y^2 <= 2; x^2 + y^2 >= 2", &[-1.0, 1.0 + 1e-12], -1.0),
            (
                "a + x; subject to a + b == 1; a x == 0.3; b x == 0.4; x == 0.7",
                &[3.0 / 7.0, 4.0 / 7.0, 0.7],
                79.0 / 70.0,
            ),
            (
                "x, y in [0, 9]; -x - y; subject to x <= sqrt(2); y <= sqrt(2); x y <= 2",
                &[2f64.sqrt(); 2],
                -8f64.sqrt(),
            ),
        ];
        for (text, x, truth) in cases {
            let nlp = nlp(text);
            let value = Feasible::near(&nlp, x).unwrap_or_else(|| panic!("{text}")).value(&nlp);
            assert!((value - Interval::point(truth)).magnitude() < 1e-10, "{text}: {value:?}");
        }
    }

    #[test]
    fn solves_more_equalities_than_a_dense_test_could() {
        let nlp = nlp("x[1000]; subject to x[0] == 1; subject to x[k] == 0.999 x[k-1], k = 1..1000");
        let x: Vec<f64> = (0..=1000).map(|k| 0.999f64.powi(k)).collect();
        let value = Feasible::near(&nlp, &x).unwrap().value(&nlp);
        assert!((value - Interval::point(0.367_695_424_770_964)).magnitude() < 1e-12, "{value:?}");
    }

    #[test]
    fn refuses_a_near_miss() {
        for text in [
            "x + y; subject to x + y == 0.3; x + y == 0.3 + 1e-25",
            "x + y; subject to x + y <= 0.3; x + y >= 0.3 + 1e-25",
            "x in [0.1, 1]; y in [0.2, 1]; x + y; subject to x + y == 0.3 - 1e-25",
        ] {
            assert!(Feasible::near(&nlp(text), &[0.1, 0.2]).is_none(), "{text}");
        }
        assert!(Feasible::near(&nlp("minimize x; subject to (x - 1)^2 + 1e-30 == 0"), &[1.0 + 1e-12]).is_none());
    }
}
