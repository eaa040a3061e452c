//! A model's limit as a column falls to zero, as in `1/(1 + (ec50/dose)^n)` at a dose of 0.
//!
//! The column becomes `exp(-far)`. Its powers are carried as exponents, so that nothing overflows on the way.

use crate::ir::ad::{self, Rule};
use crate::ir::func::{EXP, LN, POW, SQRT};
use crate::ir::{Constant, Graph, Id, Node, Tape};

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

fn derivatives(tape: &Tape, column: usize) -> Tape {
    let (mut g, outputs) = Graph::of(tape);
    let mut direction = vec![None; tape.inputs];
    direction[column] = Some(g.number(1.0));
    let slopes = ad::tangent(&mut g, &outputs, &direction, Rule::Plain);
    let zero = g.number(0.0);
    g.extract(&slopes.into_iter().map(|slope| slope.unwrap_or(zero)).collect::<Vec<_>>())
}

/// With each quotient whose parts both vanish replaced by that of their derivatives.
fn by_lhopital(tape: &Tape, column: usize) -> Tape {
    let mut g = Graph::of(&Tape { inputs: tape.inputs, ..Tape::default() }).0;
    let mut ids = Vec::<Id>::new();
    let vanishes = |g: &Graph, id: Id| {
        let mut at_zero = Graph::default();
        let value = at_zero.import(&g.extract(&[id]), |g, i| if i == column { g.number(0.0) } else { g.input(i) })[0];
        at_zero.is(value, 0.0) || TRIALS.iter().all(|&x| at_zero.extract(&[value]).value(&vec![x; tape.inputs]) == 0.0)
    };
    for &node in &tape.nodes {
        let id = match node.map(|operand| ids[operand.index()]) {
            Node::Const(c) => g.literal(tape.constants[c as usize]),
            Node::Input(i) => g.input(i as usize),
            Node::Div(mut a, mut b) => {
                for _ in 0..HIGHEST_ORDER {
                    let is_smooth = !g.extract(&[a, b]).calls(|f| f == &POW || f == &SQRT);
                    if is_smooth && vanishes(&g, b) && vanishes(&g, a) {
                        let slopes = derivatives(&Tape { inputs: tape.inputs, ..g.extract(&[a, b]) }, column);
                        let slopes = g.import(&slopes, Graph::input);
                        (a, b) = (slopes[0], slopes[1]);
                    }
                }
                g.div(a, b)
            }
            node => g.build(node),
        };
        ids.push(id);
    }
    g.extract(&tape.outputs.iter().map(|id| ids[id.index()]).collect::<Vec<_>>())
}

fn plain(g: &mut Graph, Scaled { factor, exponent }: Scaled, far: f64) -> Id {
    let Some(exponent) = exponent else { return factor };
    let size = match g.constant(exponent).map(|constant| constant.value) {
        Some(0.0) => return factor,
        Some(exponent) => g.number(if exponent < 0.0 { 0.0 } else { far }),
        None => g.call(&EXP, exponent),
    };
    g.mul(factor, size)
}

fn with_tiny(tape: &Tape, zeros: &[usize], far: f64) -> Tape {
    let mut g = Graph::default();
    let mut all = Vec::<Scaled>::new();
    let zero = g.number(0.0);
    let one = g.number(1.0);
    for &node in &tape.nodes {
        let of = |id: Id| all[id.index()];
        let has_exponent = node.operands().iter().any(|&id| of(id).exponent.is_some());
        let factors = node.map(|id| of(id).factor);
        let exponent = |id: Id| of(id).exponent.unwrap_or(zero);
        let (factor, exponent) = match node {
            Node::Const(c) => (g.literal(tape.constants[c as usize]), None),
            Node::Input(i) if zeros.contains(&(i as usize)) => (one, Some(g.number(-far))),
            Node::Input(i) => (g.input(i as usize), None),
            _ if !has_exponent => (g.build(factors), None),
            Node::Neg(a) => (g.build(factors), of(a).exponent),
            Node::Mul(a, b) => (g.build(factors), Some(g.add(exponent(a), exponent(b)))),
            Node::Div(a, b) => (g.build(factors), Some(g.sub(exponent(a), exponent(b)))),
            Node::Powi(a, n) => (g.build(factors), Some(g.scale(Constant::exact(n as f64), exponent(a)))),
            Node::Call(f, a, _) if f == &SQRT => (g.build(factors), Some(g.scale(Constant::exact(0.5), exponent(a)))),
            Node::Call(f, a, b) if f == &POW && of(a).exponent.is_some() => {
                let own = g.call(&LN, of(a).factor);
                let power = plain(&mut g, of(b), far);
                let logarithm = g.add(own, exponent(a));
                (one, Some(g.mul(power, logarithm)))
            }
            Node::Call(f, a, _) if ["ln", "log2", "log10"].contains(&f.name) => {
                let own = g.build(factors);
                let rest = g.scale(Constant::exact(f.at(std::f64::consts::E, 0.0)), exponent(a));
                (g.add(own, rest), None)
            }
            _ => {
                let node = node.map(|id| plain(&mut g, of(id), far));
                (g.build(node), None)
            }
        };
        all.push(Scaled { factor, exponent });
    }
    let outputs: Vec<Id> = tape.outputs.iter().map(|id| plain(&mut g, all[id.index()], far)).collect();
    Tape { inputs: tape.inputs, ..g.extract(&outputs) }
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
