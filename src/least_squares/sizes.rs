//! How large each part of a model is likely to be, from the data alone: the forward pass of the inference of scales.

use super::data::Segment;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::func::{SQRT, Trait};
use crate::ir::{Id, Node, Tape};

/// What is known of a node before any parameter is.
#[derive(Clone, Copy)]
pub struct Size {
    /// The node's values over the data, if it has no parameter.
    pub known: Option<Interval>,
    /// Guesses at how much it varies, and at how large it is.
    pub guess: Option<[f64; 2]>,
    /// A column that the node reads.
    pub column: Option<usize>,
}

/// Each node's finite values over the rows that there is time for, with every parameter at 1.
fn ranges(tape: &Tape, parameters: usize, data: &Segment, budget: &Budget) -> Vec<Interval> {
    let mut ranges = vec![Interval::EMPTY; tape.nodes.len()];
    let mut inputs = vec![1.0; parameters];
    let mut values = Vec::new();
    for row in 0..data.rows() {
        inputs.truncate(parameters);
        inputs.extend(data.row(row));
        tape.run(&inputs, &mut values);
        for (range, &x) in ranges.iter_mut().zip(&values) {
            if x.is_finite() {
                *range = range.hull(Interval::point(x));
            }
        }
        if budget.is_over() {
            break;
        }
    }
    ranges
}

/// The guess for a node that has a parameter, from those for its operands.
fn propagate(node: Node, sizes: &[Size]) -> Option<[f64; 2]> {
    let guess = |id: Id| sizes[id.index()].guess;
    let both = |a: Id, b: Id, combine: fn(f64, f64) -> f64| {
        let a = guess(a)?;
        let b = guess(b)?;
        Some([combine(a[0], b[0]), combine(a[1], b[1])])
    };
    match node {
        Node::Add(a, b) | Node::Sum(a, b) | Node::Sub(a, b) | Node::Select(_, a, b) => {
            both(a, b, f64::max).or(guess(a)).or(guess(b))
        }
        Node::Mul(a, b) => both(a, b, |a, b| a * b),
        Node::Div(a, b) => both(a, b, |a, b| a / b),
        Node::Neg(a) => guess(a),
        Node::Powi(a, n) => Some(guess(a)?.map(|size| size.powf(n as f64))),
        Node::Call(f, a, _) if f == &SQRT => Some(guess(a)?.map(f64::sqrt)),
        Node::Call(f, a, b) if f.has(Trait::Piecewise) => guess(a).or(guess(b)),
        // Other functions have no units, and are of order one where they do something.
        Node::Call(..) => Some([1.0; 2]),
        _ => None,
    }
}

/// A size for each node of a tape that reads the parameters and then the columns.
pub fn sizes(tape: &Tape, parameters: usize, data: &Segment, budget: &Budget) -> Vec<Size> {
    let mut sizes: Vec<Size> = Vec::with_capacity(tape.nodes.len());
    for (&node, range) in tape.nodes.iter().zip(ranges(tape, parameters, data, budget)) {
        let operands = || node.operands().into_iter().map(|operand| sizes[operand.index()]);
        let (is_known, column) = match node {
            Node::Input(i) => (i as usize >= parameters, (i as usize).checked_sub(parameters)),
            _ => (operands().all(|size| size.known.is_some()), operands().find_map(|size| size.column)),
        };
        let guess = if !is_known {
            propagate(node, &sizes)
        } else if range.is_point() {
            Some([range.magnitude(); 2])
        } else {
            Some([range.width(), range.magnitude()])
        };
        let guess = guess.filter(|guess| guess.iter().all(|size| size.is_normal()));
        sizes.push(Size { known: is_known.then_some(range), guess, column });
    }
    sizes
}
