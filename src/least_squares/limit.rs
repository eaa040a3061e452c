//! A model's limit as a column falls to zero, as in `1/(1 + (ec50/dose)^n)` at a dose of 0.
//!
//! The column becomes `exp(-far)`. Its powers are carried as exponents, so that nothing overflows on the way.

use crate::ir::ad::{self, Rule};
use crate::ir::func::{EXP, LN, POW, SQRT, Trait};
use crate::ir::{Constant, Graph, Id, Node, Tape};

/// The column is taken as `exp(-FAR)`.
const FAR: f64 = 1e60;
/// The times that l'Hôpital's rule is applied to one quotient.
const HIGHEST_ORDER: usize = 3;
/// The values of all other inputs at which a limit is looked for. Its existence may hang on their signs.
const TRIALS: [f64; 3] = [0.7, 1.9, -0.7];
/// Each further input is greater by this share, so that no two cancel.
const APART: f64 = 0.01;
/// A limit changes by less than this share when the column falls further.
const SETTLED: f64 = 1e-12;

/// `factor exp(exponent)`.
#[derive(Clone, Copy)]
struct Scaled {
    factor: Id,
    exponent: Option<Id>,
}

/// The outputs' derivatives by one input.
fn derivatives(tape: &Tape, column: usize) -> Tape {
    let (mut graph, outputs) = Graph::of(tape);
    let mut direction = vec![None; tape.inputs];
    direction[column] = Some(graph.number(1.0));
    let slopes = ad::tangent(&mut graph, &outputs, &direction, Rule::Plain);
    let slopes = ad::or_zero(&mut graph, slopes);
    graph.extract(&slopes)
}

/// With each quotient whose parts both vanish replaced by that of their derivatives.
fn by_lhopital(tape: &Tape, column: usize) -> Tape {
    let mut graph = Graph::of(&Tape { inputs: tape.inputs, ..Tape::default() }).0;
    let mut ids = Vec::<Id>::new();
    let vanishes = |graph: &Graph, id: Id| {
        let mut at_zero = Graph::default();
        let value = at_zero
            .import(&graph.extract(&[id]), |graph, i| if i == column { graph.number(0.0) } else { graph.input(i) })[0];
        at_zero.is(value, 0.0) || TRIALS.iter().all(|&x| at_zero.extract(&[value]).value(&vec![x; tape.inputs]) == 0.0)
    };
    for &node in &tape.nodes {
        let id = match node.map(|operand| ids[operand.index()]) {
            Node::Const(c) => graph.literal(tape.constants[c as usize]),
            Node::Input(i) => graph.input(i as usize),
            Node::Div(mut a, mut b) => {
                for _ in 0..HIGHEST_ORDER {
                    let is_smooth = !graph.extract(&[a, b]).calls(|f| f == &POW || f == &SQRT);
                    if is_smooth && vanishes(&graph, b) && vanishes(&graph, a) {
                        let slopes = derivatives(&Tape { inputs: tape.inputs, ..graph.extract(&[a, b]) }, column);
                        let slopes = graph.import(&slopes, Graph::input);
                        (a, b) = (slopes[0], slopes[1]);
                    }
                }
                graph.div(a, b)
            }
            node => graph.build(node),
        };
        ids.push(id);
    }
    graph.extract(&tape.outputs.iter().map(|id| ids[id.index()]).collect::<Vec<_>>())
}

/// A scaled value as one node. A positive constant exponent stands for infinity, which is taken as `far`.
fn plain(graph: &mut Graph, Scaled { factor, exponent }: Scaled, far: f64) -> Id {
    let Some(exponent) = exponent else { return factor };
    let size = match graph.constant(exponent).map(|constant| constant.value) {
        Some(0.0) => return factor,
        Some(exponent) => graph.number(if exponent < 0.0 { 0.0 } else { far }),
        None => graph.call(&EXP, exponent),
    };
    graph.mul(factor, size)
}

/// The tape with each of the inputs `zeros` at `exp(-far)`.
fn with_tiny(tape: &Tape, zeros: &[usize], far: f64) -> Tape {
    let mut graph = Graph::default();
    let mut all = Vec::<Scaled>::new();
    let zero = graph.number(0.0);
    let one = graph.number(1.0);
    for &node in &tape.nodes {
        let of = |id: Id| all[id.index()];
        let has_exponent = node.operands().iter().any(|&id| of(id).exponent.is_some());
        let factors = node.map(|id| of(id).factor);
        let exponent = |id: Id| of(id).exponent.unwrap_or(zero);
        let (factor, exponent) = match node {
            Node::Const(c) => (graph.literal(tape.constants[c as usize]), None),
            Node::Input(i) if zeros.contains(&(i as usize)) => (one, Some(graph.number(-far))),
            Node::Input(i) => (graph.input(i as usize), None),
            _ if !has_exponent => (graph.build(factors), None),
            Node::Neg(a) => (graph.build(factors), of(a).exponent),
            Node::Mul(a, b) => (graph.build(factors), Some(graph.add(exponent(a), exponent(b)))),
            Node::Div(a, b) => (graph.build(factors), Some(graph.sub(exponent(a), exponent(b)))),
            Node::Powi(a, n) => (graph.build(factors), Some(graph.scale(Constant::exact(n as f64), exponent(a)))),
            Node::Call(f, a, _) if f == &SQRT => {
                (graph.build(factors), Some(graph.scale(Constant::exact(0.5), exponent(a))))
            }
            Node::Call(f, a, b) if f == &POW && of(a).exponent.is_some() => {
                let log_factor = graph.call(&LN, of(a).factor);
                let power = plain(&mut graph, of(b), far);
                let logarithm = graph.add(log_factor, exponent(a));
                (one, Some(graph.mul(power, logarithm)))
            }
            Node::Call(f, a, _) if f.has(Trait::Logarithm) => {
                let log_factor = graph.build(factors);
                let rest = graph.scale(Constant::exact(f.at(std::f64::consts::E, 0.0)), exponent(a));
                (graph.add(log_factor, rest), None)
            }
            _ => {
                let node = node.map(|id| plain(&mut graph, of(id), far));
                (graph.build(node), None)
            }
        };
        all.push(Scaled { factor, exponent });
    }
    let outputs: Vec<Id> = tape.outputs.iter().map(|id| plain(&mut graph, all[id.index()], far)).collect();
    Tape { inputs: tape.inputs, ..graph.extract(&outputs) }
}

/// The outputs as these inputs fall to zero together. `None` if the first has no finite limit.
pub fn at_zero(tape: &Tape, zeros: &[usize]) -> Option<Tape> {
    let regular = zeros.iter().fold(tape.clone(), |tape, &column| by_lhopital(&tape, column));
    let [limit, further] = [FAR, 2.0 * FAR].map(|far| with_tiny(&regular, zeros, far));
    let settles = |&x: &f64| {
        let inputs: Vec<f64> = (0..tape.inputs).map(|i| x * (1.0 + APART * i as f64)).collect();
        let [near, far] = [&limit, &further].map(|tape| tape.value(&inputs));
        (near - far).abs() <= SETTLED * near.abs() + 1.0 / FAR.sqrt()
    };
    TRIALS.iter().any(settles).then_some(limit)
}
