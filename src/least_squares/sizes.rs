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
    pub crossing: Option<Crossing>,
}

/// A difference such as `f/f0 - 1` passes through zero within the data only if its one parameter is in a narrow range.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub parameter: usize,
    pub range: Interval,
    /// The greatest size of the difference over the data, with the parameter in the middle of that range.
    reach: f64,
}

/// A crossing's range is narrower than this share of its distance from zero.
const NARROW: f64 = 0.5;
/// It is looked for between the sizes that have these logarithms, to a double's precision.
const LOG_SIZES: [f64; 2] = [-100.0, 100.0];
const HALVINGS: usize = 55;
/// A model of more nodes is not examined for crossings.
const LONGEST_EXAMINED: usize = 2000;

/// The positive argument at which a function changes its sign, if its signs at the ends of that search differ.
pub fn positive_zero(function: impl Fn(f64) -> f64) -> Option<f64> {
    let [mut low, mut high] = LOG_SIZES;
    let sign = function(low.exp()).signum();
    (sign * function(high.exp()) < 0.0).then_some(())?;
    for _ in 0..HALVINGS {
        let middle = 0.5 * (low + high);
        if sign * function(middle.exp()) > 0.0 { low = middle } else { high = middle }
    }
    Some(low.exp())
}

/// The crossing of a sum or difference that reads one parameter and one column. A bare parameter needs none.
fn crossing(tape: &Tape, id: Id, parameters: usize, data: &Segment) -> Option<Crossing> {
    let (Node::Add(a, b) | Node::Sub(a, b)) = tape[id] else { return None };
    let is_bare = |id: Id| matches!(tape[id], Node::Input(i) if (i as usize) < parameters);
    if is_bare(a) || is_bare(b) || id == tape.outputs[0] {
        return None;
    }
    let mut difference = tape.extract(&[id]);
    let [parameter, column] = difference.compact_inputs()[..] else { return None };
    let cells = data.columns.get(column.checked_sub(parameters)?).filter(|_| parameter < parameters)?;
    let ends = [f64::min, f64::max].map(|extreme| cells.iter().copied().fold(cells[0], extreme));
    let [first, second] = ends.map(|cell| positive_zero(|x| difference.value(&[x, cell])));
    let range = Interval::point(first?).hull(Interval::point(second?));
    let reach = ends.into_iter().map(|cell| difference.value(&[range.mid(), cell]).abs()).fold(0.0, f64::max);
    (!range.is_point() && range.width() < NARROW * range.lo).then_some(Crossing { parameter, range, reach })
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
    for ((id, node), range) in tape.iter().zip(ranges(tape, parameters, data, budget)) {
        let operands = || node.operands().into_iter().map(|operand| sizes[operand.index()]);
        let (is_known, column) = match node {
            Node::Input(i) => (i as usize >= parameters, (i as usize).checked_sub(parameters)),
            _ => (operands().all(|size| size.known.is_some()), operands().find_map(|size| size.column)),
        };
        let may_cross = !is_known && column.is_some() && tape.nodes.len() <= LONGEST_EXAMINED;
        let crossing = if may_cross { crossing(tape, id, parameters, data) } else { None };
        let guess = if let Some(crossing) = crossing {
            Some([crossing.reach; 2])
        } else if !is_known {
            propagate(node, &sizes)
        } else if range.is_point() {
            Some([range.magnitude(); 2])
        } else {
            Some([range.width(), range.magnitude()])
        };
        let guess = guess.filter(|guess| guess.iter().all(|size| size.is_normal()));
        sizes.push(Size { known: is_known.then_some(range), guess, column, crossing });
    }
    sizes
}
