//! Shows that some point attains the minimum, by Weierstrass' theorem: the feasible points that are no higher than a
//! known one form a compact set, and the function is continuous on it.

use super::confine::{Confined, confine, is_bounded, narrow};
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::ir::func::{POW, Trait};
use crate::ir::{Constant, Id, Node, Tape};
use crate::nlp::Nlp;
use crate::verify::bisect;

/// Boxes that may be looked at. Poles and open edges that lie above the best value are cut off within a few dozen.
const MOST_BOXES: u64 = 400;
/// No side is cut below this many units.
const SMALLEST_SIDE: f64 = 1e-12;
/// Two frequencies are known to be commensurable if their ratio times this is whole. It has the divisors up to 16.
const COMMON_MULTIPLE: f64 = 720_720.0;

/// Whether the feasible set below `upper` is compact, and the objective continuous on it. `outer` is a box that holds
/// it, which alone is tried if the budget has no work. Whether the set has any point is the caller's to show.
pub fn is_compact_below(nlp: &Nlp, outer: Vec<Interval>, best: Option<&[f64]>, upper: f64, budget: &Budget) -> bool {
    if is_bounded(&outer) && is_closed_on(nlp, &outer) {
        return true;
    }
    let cost = 3 * (nlp.tape().size() + nlp.row_values.size()) as u64;
    let allowance = (budget.interval_work() / cost).min(MOST_BOXES);
    if allowance == 0 {
        return false;
    }
    let mut sides = outer;
    if !narrow_and_round(nlp, &mut sides, upper) {
        return true;
    }
    // A variable in which the problem repeats can be kept to one period, so it needs no bound.
    let is_confined = |i: usize| is_bounded(&sides[i..=i]) || (!budget.is_over() && is_periodic(nlp, i));
    if !(0..nlp.len()).all(is_confined) {
        match confine(nlp, best, upper, budget) {
            Confined::Within(confined) => sides = confined,
            Confined::Nowhere => return true,
            Confined::Unknown => return false,
        }
    }
    can_cover(nlp, sides, upper, allowance, budget)
}

/// Whether bisection covers a box with at most `allowance` pieces, each of which is excluded or [closed](is_closed_on).
fn can_cover(nlp: &Nlp, sides: Vec<Interval>, upper: f64, allowance: u64, budget: &Budget) -> bool {
    let mut boxes = vec![sides];
    let units = nlp.region.units();
    for _ in 0..allowance {
        let Some(mut sides) = boxes.pop() else { break };
        if narrow_and_round(nlp, &mut sides, upper) && !is_closed_on(nlp, &sides) {
            match bisect(&sides, &units, 0.5, SMALLEST_SIDE) {
                Some(halves) if !budget.is_over() => boxes.extend(halves),
                _ => return false,
            }
        }
    }
    boxes.is_empty()
}

/// Cuts off what is infeasible or above `upper`, and rounds the integers' sides inward. Returns whether anything is
/// left.
fn narrow_and_round(nlp: &Nlp, sides: &mut [Interval], upper: f64) -> bool {
    if !narrow(nlp, sides, upper) {
        return false;
    }
    for (side, _) in sides.iter_mut().zip(&nlp.variables).filter(|(_, variable)| variable.integer) {
        *side = Interval::new(side.lo.ceil(), side.hi.floor());
    }
    sides.iter().all(|side| !side.is_empty())
}

/// Whether the feasible points of a box form a closed set on which the objective is continuous.
fn is_closed_on(nlp: &Nlp, sides: &[Interval]) -> bool {
    let clears_open_bounds = nlp.variables.iter().zip(sides).all(|(variable, side)| {
        let lower = variable.lower;
        let upper = variable.upper;
        (!lower.strict || lower.at.range.hi < side.lo) && (!upper.strict || side.hi < upper.at.range.lo)
    });
    clears_open_bounds && [nlp.tape(), &nlp.row_values].into_iter().all(|tape| is_continuous(nlp, tape, sides))
}

/// Whether every output is continuous on its domain within the box, and that domain is closed.
fn is_continuous(nlp: &Nlp, tape: &Tape, sides: &[Interval]) -> bool {
    let values = tape.values_of_all(sides);
    let mut is_node_continuous = Vec::<bool>::new();
    let mut reads_real_variable = Vec::<bool>::new();
    for (id, node) in tape.iter() {
        let operands = node.operands();
        let is_real_variable = matches!(node, Node::Input(i) if !nlp.variables[i as usize].integer);
        let varies = is_real_variable || operands.iter().any(|operand| reads_real_variable[operand.index()]);
        // Any function of whole numbers alone is continuous, since they are isolated.
        let is_continuous = !varies
            || values[id.index()].decoration >= Decoration::Continuous
            || (operands.iter().all(|operand| is_node_continuous[operand.index()]) && keeps_continuity(node, &values));
        is_node_continuous.push(is_continuous);
        reads_real_variable.push(varies);
    }
    tape.outputs.iter().all(|id| is_node_continuous[id.index()])
}

/// Whether an operation, on operands with these ranges, is continuous on a closed domain.
fn keeps_continuity(node: Node, values: &[Interval]) -> bool {
    let range = |id: Id| Interval { decoration: Decoration::Smooth, ..values[id.index()] };
    match node {
        // What a loop does to its operands is not looked into.
        _ if node.is_of_loop() => false,
        Node::Call(f, _, exponent) if f == &POW && range(exponent).lo > 0.0 => true,
        // Roots and inverse functions are steep at the ends of their domains, which they include.
        Node::Call(f, ..) if f.arity == 1 && f.has(Trait::Steep) => true,
        _ => node.apply(range).decoration >= Decoration::Continuous,
    }
}

/// Whether the problem is unchanged when a variable is shifted by some period: it enters only through sines and cosines
/// of commensurable multiples of itself.
fn is_periodic(nlp: &Nlp, variable: usize) -> bool {
    if nlp.variables[variable].integer {
        return false;
    }
    let Some(in_objective) = frequencies(nlp.tape(), variable) else { return false };
    let Some(in_rows) = frequencies(&nlp.row_values, variable) else { return false };
    let frequencies = [in_objective, in_rows].concat();
    let is_commensurable = |other: &Constant| {
        let first = frequencies[0];
        other.key() == first.key() || (other.divide(first) * Constant::exact(COMMON_MULTIPLE)).whole().is_some()
    };
    frequencies.iter().all(is_commensurable)
}

/// The multiples of the variable inside sines and cosines. `None` if it reaches an output in any other way.
fn frequencies(tape: &Tape, variable: usize) -> Option<Vec<Constant>> {
    let mut frequencies = Vec::new();
    // Each node is its slope times the variable, plus something periodic.
    let mut slopes: Vec<Constant> = Vec::with_capacity(tape.nodes.len());
    for &node in &tape.nodes {
        let slope = |id: Id| slopes[id.index()];
        let node_slope = match node {
            Node::Input(i) => Constant::exact(f64::from(i as usize == variable)),
            _ if node.operands().into_iter().all(|operand| slope(operand).is(0.0)) => Constant::exact(0.0),
            Node::Neg(a) => -slope(a),
            Node::Add(a, b) | Node::Sum(a, b) if slope(b).is(0.0) => slope(a),
            Node::Add(a, b) | Node::Sum(a, b) => slope(a) + slope(b),
            Node::Sub(a, b) if slope(b).is(0.0) => slope(a),
            Node::Sub(a, b) => slope(a) - slope(b),
            Node::Mul(c, a) => *tape.constant(c)? * slope(a),
            Node::Div(a, c) => slope(a).divide(*tape.constant(c)?),
            Node::Call(f, a, _) if f.has(Trait::Sinusoid) && slope(a).is_ordinary() => {
                frequencies.push(slope(a));
                Constant::exact(0.0)
            }
            _ => return None,
        };
        slopes.push(node_slope);
    }
    tape.outputs.iter().all(|id| slopes[id.index()].is(0.0)).then_some(frequencies)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_compact(text: &str, upper: f64) -> bool {
        let nlp = crate::testing::nlp(text);
        is_compact_below(&nlp, nlp.outer(), None, upper, &Budget::plain())
    }

    #[test]
    fn closed_and_bounded_level_sets_are_shown() {
        for (text, upper) in [
            ("x^4 - 3x^2 + 0.5x", 0.0),
            ("sqrt(x - 2) + x; x in [0, 9]", 5.0),
            ("x + 1/x; x > 0", 2.5),
            ("floor(0.1k) + ln(k); integer k; k in [0, 50]", 9.0),
            ("sin(x) + cos(2x)", 0.0),
            ("x + y; subject to x^2 + y^2 <= 2", 0.0),
        ] {
            assert!(is_compact(text, upper), "{text}");
        }
    }

    #[test]
    fn open_ones_are_not() {
        for (text, upper) in [
            ("tanh(x) + (y - x)^2", -0.5),
            ("x; 0 < x <= 1", 0.5),
            ("-x ln(x); x in [0, 0.5]", 0.1),
            ("floor(x) - x; x in [0, 3]", -0.5),
            ("if(x > 0, x^2, 1)", 0.5),
            ("cos(x) + cos(sqrt(2) x)", -1.9),
            ("sin(x) + 1/x; x >= 1", -0.9),
            ("sin(k); integer k", -0.9),
            ("x; x in [0, 3]; subject to ceil(x) >= 2", 1.5),
        ] {
            assert!(!is_compact(text, upper), "{text}");
        }
    }
}
