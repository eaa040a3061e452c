//! Formulas that are hidden in a procedure, because what follows from their parts would be wrong.

use super::procedure::{Calculus, Notes, Own, Procedure};
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::{Constant, Graph, Id, Node, Tape, ad};
use std::rc::Rc;

/// The share of a singular integral that may be error.
const ERROR: f64 = 1e-10;
/// Rounding is measured by moving the arguments by these shares of themselves, and is taken to be so many times what that shows.
const NUDGES: [f64; 2] = [4.0 * f64::EPSILON, -7.0 * f64::EPSILON];
const SAFETY: f64 = 4.0;
/// Intervals are tried at so many points. They have grown apart if they are wider, for each node of the formula, than this
/// share of the values that they come from.
const PROBES: usize = 6;
const GROWN_APART: f64 = 4.0 * f64::EPSILON;
/// An iteration's Hessian is dense, so it may have only so many arguments.
const MOST_ARGUMENTS: usize = 300;
/// Past that, many digits must bring an interval within this share of the values that it comes from.
const RESCUED: f64 = 1e-6;
/// In compiled operations.
const NODE_COST: usize = 16;

/// A formula whose derivatives are taken by differences, since those of its parts do not exist.
struct Singular(Tape);

impl Procedure for Singular {
    fn arguments(&self) -> usize {
        self.0.inputs
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn values(&self, x: &[f64], _: &Notes) -> Vec<f64> {
        self.0.values(x)
    }

    fn errors(&self, _: &[f64], values: &[f64], _: &Notes) -> Vec<f64> {
        vec![ERROR * values[0].abs()]
    }

    fn enclose(&self, sides: &[Interval], _: &Notes) -> Option<Vec<Interval>> {
        Some(self.0.values(sides))
    }
}

/// A long recurrence, whose rounding errors die away though its intervals grow with each step. Its numbers are the value and
/// the gradient.
struct Iteration(Tape);

impl Procedure for Iteration {
    fn arguments(&self) -> usize {
        self.0.inputs
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn values(&self, x: &[f64], notes: &Notes) -> Vec<f64> {
        notes.spend(NODE_COST * self.0.nodes.len());
        self.0.values(x)
    }

    fn errors(&self, x: &[f64], values: &[f64], notes: &Notes) -> Vec<f64> {
        let nudged = NUDGES.map(|share| self.values(&x.iter().map(|x| x + share * x).collect::<Vec<_>>(), notes));
        let error = |(j, value): (usize, &f64)| {
            nudged.iter().map(|other| (other[j] - value).abs()).sum::<f64>() + NUDGES[0] * value.abs()
        };
        values.iter().enumerate().map(|each| SAFETY * error(each)).collect()
    }

    fn slope(&self, g: &mut Graph, own: Own, place: usize, k: usize) -> Option<Id> {
        (place == 0).then(|| own(g, 1 + k))
    }
}

/// A formula as a tape of just the inputs that it reads, and those.
fn cut(g: &mut Graph, formula: Id) -> (Tape, Vec<Id>) {
    let mut tape = g.extract(&[formula]);
    let mut arguments = Vec::new();
    for node in &mut tape.nodes {
        if let Node::Input(i) = *node {
            *node = Node::Input(arguments.len() as u32);
            arguments.push(g.input(i as usize));
        }
    }
    (Tape { inputs: arguments.len(), ..tape }, arguments)
}

/// A point at which an output's interval is far wider than its rounding error can be.
#[derive(Clone)]
struct Growth {
    x: Rc<[f64]>,
    width: f64,
    /// The greatest of the values that it comes from.
    size: f64,
}

/// The widest growth of each output at some points of a box, if it has any.
fn grows_apart(tape: &Tape, sides: &[Interval]) -> Vec<Option<Growth>> {
    let mut grows: Vec<Option<Growth>> = vec![None; tape.outputs.len()];
    for probe in 0..PROBES {
        let place = |(i, side): (usize, &Interval)| {
            let share = (std::f64::consts::GOLDEN_RATIO * ((probe + 1) * (i + 1)) as f64).fract();
            if side.is_bounded() {
                side.lo + share * side.width()
            } else if side.hi.is_finite() {
                side.hi - share
            } else {
                side.lo.max(0.0) + share
            }
        };
        let x: Rc<[f64]> = sides.iter().enumerate().map(place).collect();
        let values = tape.values_of_all(&x);
        let sizes = tape.scan(|id, node, sizes: &[f64]| {
            let own = if node.is_leaf() { 0.0 } else { values[id.index()].abs() };
            node.operands().iter().map(|operand| sizes[operand.index()]).fold(own, f64::max)
        });
        for (k, range) in tape.values(&Interval::points(&x)).into_iter().enumerate() {
            let output = tape.outputs[k].index();
            let (width, size) = (if range.is_bounded() { range.width() } else { f64::INFINITY }, sizes[output]);
            let least = grows[k].as_ref().map_or(GROWN_APART * tape.nodes.len() as f64 * size, |known| known.width);
            if values[output].is_finite() && width > least {
                grows[k] = Some(Growth { x: x.clone(), width, size });
            }
        }
    }
    grows
}

impl Calculus {
    pub(super) fn by_differences(&mut self, g: &mut Graph, formula: Id) -> Id {
        let (tape, arguments) = cut(g, formula);
        self.operation("singular", tape, 1, Singular).node(g, 0, &arguments)
    }

    /// A tape with the same values, in which the outputs whose intervals grow apart within a box have estimates instead.
    /// `None` if there is no such output.
    pub fn with_iterations(&mut self, tape: &Tape, sides: &[Interval]) -> Result<Option<Tape>, Error> {
        let grows = grows_apart(tape, sides);
        let growing = tape.outputs.iter().zip(&grows).filter_map(|(&output, growth)| Some((output, growth.as_ref()?)));
        let Some((output, widest)) = growing.max_by(|a, b| a.1.width.total_cmp(&b.1.width)) else { return Ok(None) };
        if sides.len() > MOST_ARGUMENTS {
            let range =
                tape.extract(&[output]).true_value(&widest.x.iter().map(|&x| Constant::exact(x)).collect::<Vec<_>>());
            let message = format!(
                "a recurrence this long, which reads an element twice in a step, may have at most {MOST_ARGUMENTS} variables"
            );
            let refusal = Error::new(message).with_help("give its elements bounds, which makes each step a constraint");
            return if range.is_bounded() && range.width() <= RESCUED * widest.size { Ok(None) } else { Err(refusal) };
        }
        let (mut g, mut outputs) = Graph::of(tape);
        for (output, _) in outputs.iter_mut().zip(grows).filter(|(_, growth)| growth.is_some()) {
            let (formula, arguments) = cut(&mut g, *output);
            let make = |tape: Tape| Iteration(Tape { inputs: tape.inputs, ..ad::gradient(&tape, tape.inputs) });
            *output = self.operation("iteration", formula, 1 + arguments.len(), make).node(&mut g, 0, &arguments);
        }
        Ok(Some(Tape { inputs: tape.inputs, ..g.extract(&outputs) }))
    }
}
