//! Reads off a formula the places and lengths at which it does something.

use crate::ir::func::Trait;
use crate::ir::{Id, Node, Tape};

/// Enough to cover a formula's terms in one variable, and few enough to sample each.
const MOST_LANDMARKS: usize = 12;

/// A place and a length at which the formula does something, such as 650 and 20 in `exp(-((x - 650)/20)^2)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Landmark {
    pub centre: f64,
    pub width: f64,
}

/// `slope * x + intercept`, for one variable `x`.
#[derive(Clone, Copy)]
struct Line {
    variable: usize,
    slope: f64,
    intercept: f64,
}

impl Line {
    fn times(self, factor: f64) -> Self {
        Self { slope: self.slope * factor, intercept: self.intercept * factor, ..self }
    }

    fn plus(self, number: f64) -> Self {
        Self { intercept: self.intercept + number, ..self }
    }
}

/// The node as a line, given those of the nodes before it.
fn as_line(tape: &Tape, node: Node, lines: &[Option<Line>], variables: usize) -> Option<Line> {
    let line = |id: Id| lines[id.index()];
    let number = |id: Id| tape.constant(id).map(|constant| constant.value);
    Some(match node {
        Node::Input(i) if (i as usize) < variables => Line { variable: i as usize, slope: 1.0, intercept: 0.0 },
        Node::Neg(a) => line(a)?.times(-1.0),
        Node::Mul(c, a) => line(a)?.times(number(c)?),
        Node::Div(a, c) => line(a)?.times(number(c)?.recip()),
        Node::Add(a, b) | Node::Sum(a, b) => line(a).or(line(b))?.plus(number(a).or(number(b))?),
        Node::Sub(a, c) if let Some(c) = number(c) => line(a)?.plus(-c),
        Node::Sub(c, a) => line(a)?.times(-1.0).plus(number(c)?),
        _ => return None,
    })
}

/// Adds a landmark for each `a x + b` that goes into something other than a sum, so that they move with the units.
pub fn read(tape: &Tape, found: &mut [Vec<Landmark>]) {
    let mut lines: Vec<Option<Line>> = Vec::with_capacity(tape.nodes.len());
    for &node in &tape.nodes {
        let line = as_line(tape, node, &lines, found.len());
        lines.push(line);
        if line.is_some() || matches!(node, Node::Add(..) | Node::Sum(..) | Node::Sub(..)) {
            continue;
        }
        // A comparison with a number, or a `min` with one, turns where the two are equal.
        let level = match node {
            Node::Call(f, a, b) if f.has(Trait::Piecewise) => {
                tape.constant(a).or(tape.constant(b)).map_or(0.0, |c| c.value)
            }
            _ => 0.0,
        };
        for line in node.operands().into_iter().filter_map(|operand| lines[operand.index()]) {
            let mark =
                Landmark { centre: (level - line.intercept) / line.slope + 0.0, width: line.slope.abs().recip() };
            let marks = &mut found[line.variable];
            if marks.len() < MOST_LANDMARKS
                && mark.centre.is_finite()
                && mark.width.is_normal()
                && !marks.contains(&mark)
            {
                marks.push(mark);
            }
        }
    }
}
