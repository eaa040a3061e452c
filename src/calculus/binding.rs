//! Formulas of a bound input, such as the `t` of an integral.

use crate::interval::{Decoration, Interval};
use crate::ir::func::{COS, LN, SIN, SQRT};
use crate::ir::{Graph, Id, Node, Tape, ad};

/// A formula cut from its graph. Its inputs are some that it never reads, then its parameters, and then the bound ones.
pub struct Body {
    pub tape: Tape,
    /// What each parameter is in the graph: a greatest part that reads no bound input, and is not constant.
    pub parameters: Vec<Id>,
}

impl Body {
    pub fn cut(g: &mut Graph, outputs: &[Id], bound: &[Id], unread: usize) -> Self {
        let tape = g.extract(outputs);
        let place = |node: Node| bound.iter().position(|&id| g[id] == node);
        let mut is_inside = tape.scan(|_, node, inside: &[bool]| {
            if node.is_leaf() {
                matches!(node, Node::Input(_)) && place(node).is_some()
            } else {
                node.operands().iter().any(|id| inside[id.index()])
            }
        });
        let mut edge = tape.outputs.clone();
        for (id, node) in tape.iter().rev() {
            for operand in node.operands().into_iter().filter(|_| is_inside[id.index()]).collect::<Vec<_>>() {
                // A list of arguments has no value to pass.
                is_inside[operand.index()] |= matches!(tape[operand], Node::Arguments(..));
                edge.push(operand);
            }
        }
        edge.retain(|&id| !is_inside[id.index()] && tape.constant(id).is_none());
        edge.sort_unstable();
        edge.dedup();
        let mut cut = tape.clone();
        for node in cut.nodes.iter_mut().filter(|node| matches!(node, Node::Input(_))) {
            *node = place(*node).map_or(*node, |k| Node::Input((unread + edge.len() + k) as u32));
        }
        edge.iter().zip(unread as u32..).for_each(|(id, input)| cut.nodes[id.index()] = Node::Input(input));
        let parameters = g.import(&tape.extract(&edge), Graph::input);
        Self { tape: Tape { inputs: unread + edge.len() + bound.len(), ..cut.extract(&cut.outputs) }, parameters }
    }

    /// Whether it is smooth in the bound inputs everywhere, for any parameters at which it has a value.
    pub fn is_smooth(&self) -> bool {
        let tape = &self.tape;
        let anywhere = vec![Interval::ALL; tape.inputs];
        let is_parameter = |id: Id| matches!(tape[id], Node::Input(i) if (i as usize) < self.parameters.len());
        let ranges = tape.scan(|_, node, ranges: &[Interval]| match node {
            // Such a divisor is zero for all the bound inputs or for none.
            Node::Div(dividend, divisor) if is_parameter(divisor) => ranges[dividend.index()] * Interval::ALL,
            _ => tape.result(node, &anywhere, ranges),
        });
        tape.at_outputs(&ranges).iter().all(|range| range.decoration == Decoration::Smooth)
    }

    /// Whether it applies to the inputs from `first` on a function that may level out, as `exp` and `tanh` do. A peak that is
    /// made of those leaves no trace at a distance.
    pub fn may_hide_peak(&self, first: usize) -> bool {
        let reads = self.tape.scan(|_, node, reads: &[bool]| match node {
            Node::Input(i) => i as usize >= first,
            _ => node.operands().iter().any(|id| reads[id.index()]),
        });
        let may_level_out = |node: Node| match node {
            Node::Call(function, ..) => ![&SIN, &COS, &SQRT, &LN].contains(&function),
            _ => node.is_of_loop(),
        };
        self.tape.iter().any(|(id, node)| reads[id.index()] && may_level_out(node))
    }

    /// Writes a tape with this one's inputs into the graph.
    fn pasted(&self, g: &mut Graph, tape: &Tape, bound: Id) -> Id {
        g.import(tape, |_, i| self.parameters.get(i).copied().unwrap_or(bound))[0]
    }
}

/// A formula with `value` in place of an input.
pub fn substituted(g: &mut Graph, formula: Id, input: Id, value: Id) -> Id {
    let body = Body::cut(g, &[formula], &[input], 0);
    body.pasted(g, &body.tape, value)
}

/// A formula's derivative by an input. It is undefined where the formula is.
pub fn derivative(g: &mut Graph, formula: Id, input: Id) -> Id {
    let body = Body::cut(g, &[formula], &[input], 0);
    let slope = body.pasted(g, &ad::by_input(&body.tape, body.parameters.len()), input);
    if g.defined_everywhere(formula) {
        return slope;
    }
    // An integral that is wanted only for its domain would cost as much as the derivative, and could not be enclosed as well.
    let zero = g.number(0.0);
    let nothing = if body.tape.has_operators() { zero } else { g.mul(zero, formula) };
    g.add(slope, nothing)
}
