//! Automatic differentiation, from graph to graph.

use crate::ir::func::Trait;
use crate::ir::structure::degrees;
use crate::ir::tape::{Derivatives, Loop};
use crate::ir::totals::{Form, Hessian, HessianProduct, Sums};
use crate::ir::{Constant, Graph, Id, Node, Tape, Totals};
use smallvec::{SmallVec, smallvec};
use std::sync::{Arc, OnceLock};

/// How the chain rule multiplies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// An ordinary product, which is faster and enough where every factor is finite.
    Plain,
    /// Zero beats an infinite or undefined factor: one from a branch not taken, a root at zero, or an overflow.
    Guarded,
}

impl Rule {
    pub fn needed_by(tape: &Tape) -> Self {
        let nodes = || tape.with_terms().flat_map(|tape| tape.nodes.iter().map(move |&node| (tape, node)));
        let saturates = nodes().any(|(tape, node)| match node {
            Node::Div(_, b) => tape.constant(b).is_none(),
            Node::Powi(_, n) => n < 0,
            Node::Call(f, ..) => !f.has(Trait::Explosive) && f.has(Trait::Increasing),
            _ => false,
        });
        let singular = tape.has_operators()
            || tape.calls(|f| f.has(Trait::Piecewise) || f.has(Trait::Steep))
            || nodes().any(|(_, node)| matches!(node, Node::Select(..)));
        if singular || (saturates && tape.calls(|f| f.has(Trait::Explosive))) { Self::Guarded } else { Self::Plain }
    }

    /// The product, with constant factors gathered in front, where they fold or fuse with an addition.
    fn times(self, g: &mut Graph, a: Id, b: Id) -> Id {
        if g.is(a, 0.0) || g.is(b, 0.0) {
            return g.number(0.0);
        }
        let (factor_a, core_a) = g.factor_of(a);
        let (factor_b, core_b) = g.factor_of(b);
        let (factor, a, b) = match factor_a * factor_b {
            factor if factor.is_ordinary() => (factor, core_a, core_b),
            _ => (Constant::exact(1.0), a, b),
        };
        let product = g.build(if self == Self::Plain { Node::Mul(a, b) } else { Node::Chain(a, b) });
        g.scale(factor, product)
    }
}

/// Each operand of a node that `varies`, with the node's derivative by it.
fn partials(g: &mut Graph, id: Id, varies: impl Fn(Id) -> bool) -> SmallVec<[(Id, Id); 2]> {
    let one = g.number(1.0);
    let mut partials: SmallVec<[(Id, Id); 2]> = match g[id] {
        Node::Input(_) | Node::Const(_) | Node::Powi(_, 0) | Node::Arguments(..) => smallvec![],
        Node::Neg(a) => smallvec![(a, g.number(-1.0))],
        Node::Add(a, b) | Node::Sum(a, b) => smallvec![(a, one), (b, one)],
        Node::Sub(a, b) => smallvec![(a, one), (b, g.number(-1.0))],
        Node::Mul(a, b) | Node::Chain(a, b) => smallvec![(a, b), (b, a)],
        Node::Div(a, b) => {
            let inverse = g.powi(b, -1);
            let ratio = g.mul(id, inverse);
            smallvec![(a, inverse), (b, g.neg(ratio))]
        }
        Node::Powi(a, n) => {
            let lowered = if n == -1 { g.powi(id, 2) } else { g.powi(a, n - 1) };
            smallvec![(a, g.scale(Constant::exact(n as f64), lowered))]
        }
        Node::Select(condition, a, b) => smallvec![(a, condition), (b, g.one_minus(condition))],
        Node::Call(f, a, b) => {
            [a, b].into_iter().zip((f.partials)(g, a, b, id)).filter_map(|(x, p)| Some((x, p?))).collect()
        }
        Node::Total(k, list) if let Some(operator) = g.loops[k as usize].operator.clone() => {
            let arguments = g.arguments(list);
            let wanted: Vec<usize> = (0..arguments.len()).filter(|&i| varies(arguments[i])).collect();
            if wanted.is_empty() {
                return smallvec![];
            }
            let slopes = operator.slopes(g.loops[k as usize].place);
            let slopes = slopes.extract(&wanted.iter().map(|&i| slopes.outputs[i]).collect::<Vec<_>>());
            wanted.iter().map(|&i| arguments[i]).zip(g.import(&slopes, |_, i| arguments[i])).collect()
        }
        Node::Total(k, list) => {
            let repeated = g.loops[k as usize].clone();
            let arguments = g.arguments(list);
            let mut partials = smallvec![];
            for (&argument, slope) in arguments.iter().zip(slope_loops(&repeated)) {
                if varies(argument) {
                    partials.push((argument, g.total_at(&slope.into(), &arguments, list)));
                }
            }
            partials
        }
    };
    partials.retain(|(operand, _)| varies(*operand));
    partials
}

fn accumulate(g: &mut Graph, total: &mut Option<Id>, term: Id) {
    *total = Some(total.map_or(term, |total| g.add(total, term)));
}

/// Whether each node depends on one of the first `inputs` inputs.
pub fn varying(nodes: &[Node], inputs: usize) -> Vec<bool> {
    let mut varies: Vec<bool> = Vec::with_capacity(nodes.len());
    for &node in nodes {
        let is_variable = matches!(node, Node::Input(i) if (i as usize) < inputs);
        varies.push(is_variable || node.operands().iter().any(|operand| varies[operand.index()]));
    }
    varies
}

/// Reverse mode: the derivative of `weight * output` by each of the first `inputs` inputs, or `None` where it is zero.
pub fn adjoint(g: &mut Graph, output: Id, weight: Id, inputs: usize, rule: Rule) -> Vec<Option<Id>> {
    let varies = varying(&g.nodes[..=output.index()], inputs);
    let mut adjoints = vec![None; varies.len()];
    let mut gradient = vec![None; inputs];
    adjoints[output.index()] = Some(weight);
    for id in (0..=output.0).rev().map(Id) {
        let Some(adjoint) = adjoints[id.index()].filter(|_| varies[id.index()]) else { continue };
        if let Node::Input(i) = g[id] {
            gradient[i as usize] = Some(adjoint);
        }
        for (operand, partial) in partials(g, id, |operand| varies[operand.index()]) {
            let term = rule.times(g, adjoint, partial);
            accumulate(g, &mut adjoints[operand.index()], term);
        }
    }
    gradient
}

/// Forward mode: the derivative of each output along `direction`, which gives each input's rate of change.
pub fn tangent(g: &mut Graph, outputs: &[Id], direction: &[Option<Id>], rule: Rule) -> Vec<Option<Id>> {
    let mut tangents: Vec<Option<Id>> = Vec::new();
    for id in (0..outputs.iter().map(|id| id.0 + 1).max().unwrap_or(0)).map(Id) {
        let mut total = if let Node::Input(i) = g[id] { direction.get(i as usize).copied().flatten() } else { None };
        if let Some(rate) = tangent_of_slope(g, id, &tangents) {
            total = rate;
        } else if g[id].is_of_loop() || g[id].operands().iter().any(|operand| tangents[operand.index()].is_some()) {
            for (operand, partial) in partials(g, id, |operand| tangents[operand.index()].is_some()) {
                let term = rule.times(g, partial, tangents[operand.index()].expect("only varying operands are kept"));
                accumulate(g, &mut total, term);
            }
        }
        tangents.push(total);
    }
    outputs.iter().map(|id| tangents[id.index()]).collect()
}

/// With the constant zero for each derivative that is known to vanish.
pub fn or_zero(g: &mut Graph, derivatives: Vec<Option<Id>>) -> Vec<Id> {
    let zero = g.number(0.0);
    derivatives.into_iter().map(|derivative| derivative.unwrap_or(zero)).collect()
}

/// A tape of the first output and then its derivatives by the first `inputs` inputs.
pub fn gradient(tape: &Tape, inputs: usize) -> Tape {
    let (mut g, outputs) = Graph::of(tape);
    let one = g.number(1.0);
    let gradient = adjoint(&mut g, outputs[0], one, inputs, Rule::needed_by(tape));
    let gradient = or_zero(&mut g, gradient);
    g.extract(&[&outputs[..1], &gradient].concat())
}

/// A tape of every output's derivative by one input.
pub fn by_input(tape: &Tape, input: usize) -> Tape {
    let (mut g, outputs) = Graph::of(tape);
    let mut direction = vec![None; input + 1];
    direction[input] = Some(g.number(1.0));
    let derivatives = tangent(&mut g, &outputs, &direction, Rule::needed_by(tape));
    let derivatives = or_zero(&mut g, derivatives);
    g.extract(&derivatives)
}

/// A tape of the Hessian times a vector, which follows the other inputs. It takes a tape made by [`gradient`].
pub fn hessian_product(gradient: &Tape) -> Tape {
    let (mut g, outputs) = Graph::of(gradient);
    let direction: Vec<Option<Id>> = (0..outputs.len() - 1).map(|i| Some(g.input(gradient.inputs + i))).collect();
    let product = tangent(&mut g, &outputs[1..], &direction, Rule::Guarded);
    let product = or_zero(&mut g, product);
    g.extract(&product)
}

/// A tape of the Hessian's lower triangle, row by row. It takes a tape made by [`gradient`].
pub fn hessian(gradient: &Tape) -> Tape {
    let mut triangle = Graph::of(gradient).0;
    let n = gradient.outputs.len() - 1;
    let mut entries = Vec::new();
    for row in 0..n {
        // A graph for each row keeps the sweep from revisiting the rows before it.
        let (mut g, outputs) = Graph::of(gradient);
        let mut direction = vec![None; n];
        direction[row] = Some(g.number(1.0));
        let derivatives = tangent(&mut g, &outputs[1..=row + 1], &direction, Rule::Guarded);
        let derivatives = or_zero(&mut g, derivatives);
        entries.extend(triangle.import(&g.extract(&derivatives), Graph::input));
    }
    triangle.extract(&entries)
}

impl Loop {
    pub fn derivatives(&self) -> &Arc<Derivatives> {
        let make = || {
            let gradient = gradient(&self.term, self.arguments());
            let slopes = Sums::shared(&gradient, &self.columns, self.rows);
            Arc::new(Derivatives { gradient, slopes, hessian: OnceLock::new(), products: OnceLock::new() })
        };
        made_once(&self.derivatives, make)
    }

    /// The sum's Hessian by the arguments, as a whole square matrix.
    pub fn hessian(&self) -> &Arc<dyn Totals> {
        hessian_of_rows(self.derivatives(), self)
    }
}

/// Unlike `get_or_init`, it makes no thread wait, which could then not be interrupted.
fn made_once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
}

/// A loop for the slope by each argument.
fn slope_loops(repeated: &Loop) -> Vec<Loop> {
    let derivatives = repeated.derivatives();
    let mut extract = derivatives.gradient.extractor();
    let slope = |(place, &output): (usize, &Id)| {
        let columns = repeated.columns.clone();
        let slope = Loop::among(derivatives.slopes.clone(), place, extract(&[output]), columns, repeated.rows);
        Loop { slope_of: Some(derivatives.clone()), ..slope }
    };
    derivatives.gradient.outputs.iter().enumerate().skip(1).map(slope).collect()
}

/// The rate of change of a node that is a loop's slope, from that loop's Hessian. `None` if it is no such node.
fn tangent_of_slope(g: &mut Graph, id: Id, tangents: &[Option<Id>]) -> Option<Option<Id>> {
    let Node::Total(k, list) = g[id] else { return None };
    let slope = g.loops[k as usize].clone();
    let derivatives = slope.slope_of.as_ref()?;
    let mut arguments = g.arguments(list);
    let rates: Vec<Option<Id>> = arguments.iter().map(|argument| tangents[argument.index()]).collect();
    if rates.iter().all(Option::is_none) {
        return Some(None);
    }
    arguments.extend(or_zero(g, rates));
    let products = made_once(&derivatives.products, || product_loops(derivatives, &slope));
    Some(Some(g.total(&products[slope.place - 1], &arguments)))
}

/// A loop for each entry of the Hessian times a direction. `over` is any loop over the same rows.
fn product_loops(derivatives: &Derivatives, over: &Loop) -> Vec<Arc<Loop>> {
    let n = over.arguments();
    let inputs = over.term.inputs;
    let mut terms = hessian_product(&derivatives.gradient);
    // The direction goes before the columns.
    terms.renumber_inputs(inputs + n, |i| {
        if i < n {
            i
        } else if i < inputs {
            i + n
        } else {
            i - inputs + n
        }
    });
    let totals: Arc<dyn Totals> = Arc::new(HessianProduct(hessian_of_rows(derivatives, over).clone()));
    let mut extract = terms.extractor();
    let product = |(place, &output): (usize, &Id)| {
        Arc::new(Loop::among(totals.clone(), place, extract(&[output]), over.columns.clone(), over.rows))
    };
    terms.outputs.iter().enumerate().map(product).collect()
}

/// The nodes that are linear in the leading `arguments` inputs, and are operands of nodes that are not.
fn linear_forms(term: &Tape, arguments: usize) -> Vec<Id> {
    let degrees = degrees(term, arguments);
    let nonlinear = term.iter().filter(|(id, _)| degrees[id.index()] > 1);
    let mut forms: Vec<Id> = nonlinear.flat_map(|(_, node)| node.operands()).collect();
    forms.retain(|id| degrees[id.index()] == 1);
    forms.sort_unstable();
    forms.dedup();
    forms
}

/// Derives the factors of a [`Hessian`]. `over` is any loop over the same rows.
fn hessian_of_rows<'a>(derivatives: &'a Derivatives, over: &Loop) -> &'a Arc<dyn Totals> {
    made_once(&derivatives.hessian, || {
        let n = over.arguments();
        let term = derivatives.gradient.extract(&derivatives.gradient.outputs[..1]);
        let forms = linear_forms(&term, n);
        let mut cut = term.clone();
        cut.renumber_inputs(forms.len() + term.inputs, |i| forms.len() + i);
        forms.iter().zip(0..).for_each(|(form, k)| cut.nodes[form.index()] = Node::Input(k));
        let by_forms = gradient(&cut.extract(&cut.outputs), forms.len());

        let (mut g, forms) = Graph::of(&term.extract(&forms));
        let slopes = g.import(&by_forms, |g, i| forms.get(i).copied().unwrap_or_else(|| g.input(i - forms.len())));
        let one = g.number(1.0);
        let mut outputs = Vec::new();
        let mut factors = Vec::new();
        for (&form, &slope) in forms.iter().zip(&slopes[1..]) {
            let gradients = [form, slope].map(|node| adjoint(&mut g, node, one, n, Rule::needed_by(&term)));
            if gradients.iter().any(|gradient| gradient.iter().all(Option::is_none)) {
                continue;
            }
            let [left, right] = gradients.map(|gradient| {
                let entries = gradient.into_iter().enumerate().filter_map(|(i, entry)| Some((i, entry?)));
                let (arguments, nodes): (Vec<usize>, Vec<Id>) = entries.unzip();
                let first = outputs.len();
                outputs.extend(nodes);
                arguments.into_iter().zip(first..).collect()
            });
            factors.push(Form { left, right });
        }
        let tape = Tape { inputs: term.inputs, ..g.extract(&outputs) };
        Arc::new(Hessian::new(tape, factors, &over.columns, over.rows))
    })
}
