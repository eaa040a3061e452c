//! Asks whether the best point is a minimum, or only a stop on the way to a pole, an open end or infinity.
//!
//! This proposes the ways, since following one takes local minimisations. `verify` judges each.

use super::check::Minimum;
use super::outward;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::local::{Solver, onto_rows};
use crate::nlp::{Found, Nlp};
use crate::verify::{Escape, Witnessed, at_jump, beyond_troughs, edges};

/// A point within this share of a bound is on it.
const ON_THE_BOUND: f64 = 1e-15;
/// How far inside an open bound, in units, a point is tried: far above rounding, and far below the formula's features.
const JUST_INSIDE: f64 = 1e-6;

/// Why there is no minimum, if there is none. The witness is then put first, and only verified minima stay behind it.
pub fn settle(solver: &Solver, minima: &mut Vec<Minimum>, budget: &Budget) -> Option<Escape> {
    let nlp = &solver.nlp;
    let (best, others) = minima.split_first()?;
    if budget.is_over() {
        return None;
    }
    let is_verified = |minimum: &Minimum| minimum.class.is_proved() && minimum.class.free == nlp.len();
    let from_best = if is_verified(best) && best.at.value.is_finite() {
        at_open_bound(solver, &best.at, budget).or_else(|| beyond_troughs(nlp, &best.at))
    } else {
        escape_from(solver, &best.at, budget).or_else(|| edges::fades_towards_edge(nlp, &best.at))
    };
    // A logarithm's pole may have passed for a lesser minimum.
    let from_others = || {
        let poles = others.iter().filter(|other| !other.class.is_proved());
        poles.filter_map(|other| edges::at_singularity(nlp, &other.at)).find(|(escape, _)| escape.is_unbounded())
    };
    let from_edges = || edges::edge_of_domain(nlp, &best.at, budget);
    let from_nearby =
        || Some(&best.at).filter(|_| !is_verified(best)).and_then(|at| edges::towards_removed_point(nlp, at));
    let (escape, witness) = from_best.or_else(from_edges).or_else(from_others).or_else(from_nearby)?;

    minima.retain(is_verified);
    minima.retain(|minimum| minimum.at.value > witness.value);
    minima.insert(0, Minimum::witness(witness));
    Some(escape)
}

/// `None` if nothing speaks against a minimum at `best`.
pub fn escape_from(solver: &Solver, best: &Found, budget: &Budget) -> Option<Witnessed> {
    let nlp = &solver.nlp;
    let diagnose = || {
        if Escape::is_overflowing(nlp, best) {
            return Escape::by_overflow(nlp, best);
        }
        edges::at_singularity(nlp, best)
            .or_else(|| short_of_a_pole(nlp, best, budget))
            .or_else(|| at_open_bound(solver, best, budget))
            .or_else(|| at_jump(nlp, best))
            .or_else(|| beyond_troughs(nlp, best))
            .or_else(|| outward::towards_infinity(solver, best, budget))
    };
    budget.attempt(diagnose).flatten()
}

/// Near a pole the objective swamps the rows' penalties, so descents end before it. This takes the steepest variable
/// the rest of the way, and the others back onto the rows.
fn short_of_a_pole(nlp: &Nlp, best: &Found, budget: &Budget) -> Option<Witnessed> {
    if nlp.rows.is_empty() {
        return None;
    }
    let slopes = nlp.gradient_tape().values(&best.x).split_off(1);
    let steepness = |&i: &usize| (slopes[i] * nlp.region.axes[i].unit).abs();
    let real = (0..nlp.len()).filter(|&i| !nlp.variables[i].integer);
    let held = real.max_by(|a, b| steepness(a).total_cmp(&steepness(b)))?;
    let mut x = best.x.clone();
    let mut region = nlp.region.clone();
    x[held] = edges::beside_singularity(nlp, best, held, slopes[held])?;
    region.axes[held].range = Interval::point(x[held]);
    let nearer = onto_rows(nlp, &region, nlp.found(x), budget);
    edges::at_singularity(nlp, &nearer).filter(|_| nearer.value < best.value && nlp.is_feasible(&nearer.x))
}

/// Holds each variable that is on a strict bound a little inside it, and minimises over the others.
fn at_open_bound(solver: &Solver, best: &Found, budget: &Budget) -> Option<Witnessed> {
    let mut inside = best.x.clone();
    let mut region = solver.nlp.region.clone();
    for ((x, variable), axis) in inside.iter_mut().zip(&solver.nlp.variables).zip(&mut region.axes) {
        for (bound, inward) in [(variable.lower, 1.0), (variable.upper, -1.0)] {
            if bound.strict && (*x - bound.at.value).abs() <= ON_THE_BOUND * x.abs() {
                *x += inward * JUST_INSIDE * axis.unit;
                axis.range = Interval::point(*x);
            }
        }
    }
    if inside == best.x {
        return None;
    }
    let lowest = outward::finish(solver, &region, solver.nlp.found(inside), budget);
    Escape::at_open_bound(best, lowest.as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::nlp;

    /// Whether there is an escape from `x`, and if so whether it is unbounded.
    fn unbounded(text: &str, x: &[f64]) -> Option<bool> {
        let solver = Solver::new(nlp(text).into()).unwrap();
        escape_from(&solver, &solver.nlp.found(x.to_vec()), &Budget::plain()).map(|(escape, _)| escape.is_unbounded())
    }

    #[test]
    fn ways_to_infinity_are_told_apart() {
        assert_eq!(unbounded("-ln(x)", &[1e6]), Some(true));
        assert_eq!(unbounded("1/x; x >= 1", &[1e6]), Some(false));
        assert_eq!(unbounded("(x - 1e6)^2 + x", &[1e6 - 0.5]), None);
        assert_eq!(unbounded("(x y - 1)^2", &[1024.0, 1.0 / 1024.0]), None);
    }

    #[test]
    fn the_same_ways_are_followed_along_constraints() {
        assert_eq!(unbounded("x; subject to y >= x^2", &[-100.0, 1e4]), Some(true));
        assert_eq!(unbounded("y; x >= 0; subject to x y >= 1", &[1e3, 1e-3]), Some(false));
        assert_eq!(unbounded("-x; subject to x + y^2 <= 1e4", &[1e4, 0.0]), None);
    }

    #[test]
    fn poles_open_bounds_and_jumps_are_no_minima() {
        assert_eq!(unbounded("1/x; x in [-1, 1]", &[-1e-25]), Some(true));
        assert_eq!(unbounded("1/x + 1/y; subject to x + y == 1", &[-2e-6, 1.000002]), Some(true));
        assert_eq!(unbounded("1/x; subject to x + y^2 <= -2e-6", &[-2e-6, 0.0]), None);
        assert_eq!(unbounded("x; x > 0", &[0.0]), Some(false));
        assert_eq!(unbounded("x; x >= 0", &[0.0]), None);
        assert_eq!(unbounded("if(x > 1, x, 5)", &[1f64.next_up()]), Some(false));
        assert_eq!(unbounded("if(x >= 1, x, 5)", &[1.0]), None);
    }
}
