//! HC4-revise (Benhamou, Goualard, Granvilliers and Puget, 1999): narrows a box to the part where a tape's outputs
//! can lie in given ranges.

use super::func::{POW, Trait, with_magnitude};
use super::{Id, Node, Tape};
use crate::interval::Interval;

/// The `x` for which `x * factor` can be in `product`.
pub fn other_factor(product: Interval, factor: Interval) -> Interval {
    if product.contains(0.0) && factor.contains(0.0) { Interval::ALL } else { product / factor }
}

/// The part of `base` whose `n`th power can be in `power`.
pub fn root(power: Interval, base: Interval, n: i64) -> Interval {
    let power = if n < 0 { Interval::ONE / power } else { power };
    let of = |x: Interval| match n.abs() {
        1 => x.meet(Interval::NON_NEGATIVE),
        2 => super::func::SQRT.of(x),
        n => POW.over(x, Interval::ONE / Interval::point(n as f64)),
    };
    if n % 2 == 0 { with_magnitude(base, of(power)) } else { of(power).hull(-of(-power)) }
}

/// Which branch of a `Select` can give its result.
pub enum Branch {
    Either,
    Neither,
    /// Just one can, which demands these ranges of the branch and of the condition.
    One([(Id, Interval); 2]),
}

pub fn branch_taken(result: Interval, [condition, then, otherwise]: [Id; 3], value: impl Fn(Id) -> Interval) -> Branch {
    let can_be = |truth: f64, branch: Id| value(condition).contains(truth) && !value(branch).meet(result).is_empty();
    match (can_be(1.0, then), can_be(0.0, otherwise)) {
        (true, false) => Branch::One([(then, result), (condition, Interval::ONE)]),
        (false, true) => Branch::One([(otherwise, result), (condition, Interval::ZERO)]),
        (true, true) => Branch::Either,
        (false, false) => Branch::Neither,
    }
}

/// Sweeps backwards over `values`, as [`Tape::run`] left them. Points where an output is undefined are dropped too.
///
/// Returns false if no point of the box is left.
pub fn hc4_revise(tape: &Tape, values: &mut [Interval], allowed: &[Interval], inputs: &mut [Interval]) -> bool {
    // A node in a branch that may not be taken need not be defined, so it says nothing about its operands.
    let mut needed = vec![false; values.len()];
    let mut narrowed = vec![false; values.len()];
    for (output, &allowed) in tape.outputs.iter().zip(allowed) {
        (needed[output.index()], narrowed[output.index()]) = (true, true);
        values[output.index()] = values[output.index()].meet(allowed);
    }
    for (id, node) in tape.iter().rev() {
        let y = values[id.index()];
        if !needed[id.index()] {
            continue;
        } else if y.is_empty() {
            return false;
        }
        let informative = narrowed[id.index()] || matches!(node, Node::Call(f, ..) if f.has(Trait::Partial));
        let mut narrow = |target: Id, other: Id, to: &dyn Fn(Interval, Interval) -> Interval| {
            needed[target.index()] = true;
            if informative {
                let before = values[target.index()];
                values[target.index()] = before.meet(to(before, values[other.index()]));
                narrowed[target.index()] |= values[target.index()] != before;
            }
        };
        match node {
            Node::Input(i) => inputs[i as usize] = inputs[i as usize].meet(y),
            Node::Const(_) | Node::Chain(..) | Node::Total(..) | Node::Arguments(..) => {}
            Node::Neg(a) => narrow(a, a, &|_, _| -y),
            Node::Add(a, b) | Node::Sum(a, b) => {
                narrow(a, b, &|_, b| y - b);
                narrow(b, a, &|_, a| y - a);
            }
            Node::Sub(a, b) => {
                narrow(a, b, &|_, b| y + b);
                narrow(b, a, &|_, a| a - y);
            }
            Node::Mul(a, b) => {
                narrow(a, b, &|_, b| other_factor(y, b));
                narrow(b, a, &|_, a| other_factor(y, a));
            }
            Node::Div(a, b) => {
                narrow(a, b, &|_, b| y * b);
                narrow(b, a, &|_, a| other_factor(a, y));
            }
            Node::Powi(a, n) => narrow(a, a, &|a, _| if n == 0 { a } else { root(y, a, n) }),
            Node::Call(f, a, b) => {
                narrow(a, b, &|a, b| (f.preimage)(y, a, b));
                narrow(b, a, &|b, a| if f.has(Trait::Symmetric) { (f.preimage)(y, b, a) } else { b });
            }
            Node::Select(c, a, b) => {
                needed[c.index()] = true;
                match branch_taken(y, [c, a, b], |id| values[id.index()]) {
                    Branch::Either => {}
                    Branch::Neither => return false,
                    Branch::One(demanded) => {
                        for (target, range) in demanded {
                            (needed[target.index()], narrowed[target.index()]) = (true, true);
                            values[target.index()] = values[target.index()].meet(range);
                        }
                    }
                }
            }
        }
    }
    inputs.iter().all(|x| !x.is_empty())
}
