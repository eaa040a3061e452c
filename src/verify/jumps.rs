//! Whether the best point presses against a jump whose own edge belongs to the worse side, as in `if(x > 0, x, 1)`.

use super::candidate::checked_value;
use super::escape::{Escape, Witnessed};
use crate::interval::{Decoration, Interval};
use crate::ir::func::{CEIL, EQUAL, FLOOR, Func, LESS_EQUAL, ROUND, Trait};
use crate::ir::{Node, Tape};
use crate::model::FEASIBLE;
use crate::nlp::{Found, Nlp};

/// A change is a jump if it is so many times what the slope explains.
const JUMP: f64 = 1e4;
/// A step that surely crosses a jump next to the point, as a share of the coordinate and its unit.
const ACROSS: f64 = 1e-11;

/// A function's value on the very edge of a jump, given its values on both sides.
fn on_the_edge(function: Func, sides: Interval) -> f64 {
    if function == &FLOOR || (function == &ROUND && sides.hi > 0.0) {
        sides.hi
    } else if function == &CEIL || function == &ROUND {
        sides.lo
    } else {
        // What is left is zero on its edge, as `mod`, `sign` and `<` are, unless it is a comparison that allows a tie.
        f64::from(function == &LESS_EQUAL || function == &EQUAL)
    }
}

/// The outputs on the edge of the jumps between two close points, which may be no double. `None` if there is no jump.
fn values_on_the_edge(tape: &Tape, before: &[f64], beyond: &[f64]) -> Option<Vec<f64>> {
    let between: Vec<Interval> = before.iter().zip(beyond).map(|(&a, &b)| Interval::new(a.min(b), a.max(b))).collect();
    let ranges = tape.values_of_all(&between);
    let from = tape.values_of_all(before);
    let to = tape.values_of_all(beyond);
    let mut values = Vec::with_capacity(ranges.len());
    let mut has_jump = false;
    for (id, node) in tape.iter() {
        let jumps_here = ranges[id.index()].decoration == Decoration::Defined
            && node.operands().iter().all(|operand| ranges[operand.index()].decoration >= Decoration::Continuous)
            && node.operands().iter().any(|operand| from[operand.index()] != to[operand.index()]);
        values.push(match node {
            Node::Call(f, ..) if jumps_here && f.has(Trait::Piecewise) => {
                has_jump = true;
                on_the_edge(f, ranges[id.index()])
            }
            _ => tape.result(node, before, &values),
        });
    }
    has_jump.then(|| tape.outputs.iter().map(|id| values[id.index()]).collect())
}

/// An escape, if the formula falls towards a jump on whose edge it is higher, or a row is broken.
pub fn at_jump(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    let tape = nlp.tape();
    let rows = &*nlp.row_values;
    if ![tape, rows].iter().any(|tape| tape.calls(|f| f.has(Trait::Piecewise))) {
        return None;
    }
    let slopes = &nlp.gradient_tape().values(&best.x)[1..];
    // Rounding decides on which side the best point itself seems to lie, so points clear of it are compared.
    let [before, beyond] = [1.0, -1.0].map(|uphill| {
        let mut x = best.x.clone();
        for i in (0..x.len()).filter(|&i| !nlp.variables[i].integer && slopes[i] != 0.0 && !slopes[i].is_nan()) {
            x[i] += uphill * slopes[i].signum() * ACROSS * (x[i].abs() + nlp.region.axes[i].unit);
        }
        nlp.region.clamp(&mut x);
        x
    });
    let objective_on_edge = values_on_the_edge(tape, &before, &beyond);
    let rows_on_edge = values_on_the_edge(rows, &before, &beyond);
    if objective_on_edge.is_none() && rows_on_edge.is_none() {
        return None;
    }
    let last_fall = checked_value(tape, &nlp.variables, &before) - best.value;
    let rounding = nlp.rounding_at(&before);
    let is_worse = objective_on_edge.is_some_and(|edge| !(edge[0] - best.value <= JUMP * last_fall + rounding));
    let is_barred = rows_on_edge.is_some_and(|edge| {
        let mut values = nlp.constraints.rows.iter().zip(edge).zip(rows.values(&before));
        values.any(|((row, edge), inside)| row.excess(edge) > JUMP * (row.excess(inside) + FEASIBLE * inside.abs()))
            && nlp.is_feasible(&before)
    });
    (last_fall > 0.0 && (is_worse || is_barred)).then(|| (Escape::TO_A_LIMIT, best.clone()))
}
