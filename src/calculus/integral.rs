//! A definite integral. Its derivatives are integrals too, by Leibniz's rule, except where that does not hold.

use super::binding::{Body, derivative, substituted};
use super::enclosure::{Enclosure, sixth_derivative};
use super::flow::reads_slopes_of_states;
use super::panel::{POINTS, Sum};
use super::procedure::{Calculus, Notes, Own, Procedure};
use super::quadrature::Quadrature;
use crate::budget::INTERVAL_COST;
use crate::interval::Interval;
use crate::ir::func::Trait;
use crate::ir::{Graph, Id, Node, Tape, ad};
use std::sync::{Arc, OnceLock};

/// An integral whose error may be above this share of that of its integrand's size has no value. The manual promises it.
const PROMISED: f64 = 1e-9;
/// The share that is allowed to a derivative, which only guides a search.
const PROMISED_OF_SLOPES: f64 = 1e-7;
/// The part of either that is left to the states of differential equations.
const LEFT_TO_STATES: f64 = 0.1;
/// The share of an integral that its enclosure aims at, and of its first and higher derivatives. Those only place a point
/// and show its kind.
const TIGHT: [f64; 3] = [1e-12, 1e-10, 1e-3];
/// In compiled operations: a panel, and each node in it.
const PANEL_COST: usize = 2000;
const NODE_COST: usize = 250;
/// The panels of a usual integral.
const USUAL_PANELS: usize = 4;

/// Its arguments are the two ends and the parameters.
struct Integral {
    /// The integrand as it was typed, whose shape all derivatives share, and then those that are integrated.
    tape: Tape,
    /// How often it has been differentiated.
    order: usize,
    sixth: OnceLock<Option<Tape>>,
}

impl Integral {
    fn new(tape: Tape, order: usize) -> Self {
        Self { tape, order, sixth: OnceLock::new() }
    }

    /// Whether a jump of an integrand moves with the parameters. Its slope is then not the integral of the integrand's.
    fn has_moving_jump(&self) -> bool {
        let varies = ad::varying(&self.tape.nodes, self.arguments());
        let is_jump = |node: Node| matches!(node, Node::Call(f, ..) if f.has(Trait::Discontinuous));
        let has_own_jump = self.tape.loops.iter().any(|repeated| repeated.term.nodes.iter().any(|&node| is_jump(node)));
        has_own_jump || self.tape.iter().any(|(id, node)| varies[id.index()] && is_jump(node))
    }

    /// The leading outputs that are only watched.
    fn watched(&self) -> usize {
        self.order.min(1)
    }

    fn promised(&self) -> f64 {
        if self.order > 0 { PROMISED_OF_SLOPES } else { PROMISED }
    }

    fn panel_cost(&self) -> usize {
        PANEL_COST + NODE_COST * (self.tape.size() - self.tape.size_of_operators())
    }

    fn sums(&self, x: &[f64], notes: &Notes) -> Option<Vec<Sum>> {
        let mut quadrature = Quadrature::new(&self.tape, x, LEFT_TO_STATES * self.promised());
        let sums = quadrature.integrate(x[0].min(x[1]), x[0].max(x[1]));
        notes.spend(quadrature.panels * self.panel_cost());
        sums
    }
}

impl Procedure for Integral {
    fn arguments(&self) -> usize {
        self.tape.inputs - 1
    }

    fn size(&self) -> usize {
        USUAL_PANELS * (self.panel_cost() / 8 + POINTS / 2 * self.tape.size_of_operators())
    }

    fn values(&self, x: &[f64], notes: &Notes) -> Vec<f64> {
        let skipped = self.watched();
        let Some(sums) = self.sums(x, notes) else { return vec![f64::NAN; self.tape.outputs.len() - skipped] };
        let value = |sum: &Sum| {
            let is_good = sum.error <= self.promised() * sum.size + f64::MIN_POSITIVE.sqrt();
            if !is_good && self.order == 0 {
                notes.fail(x);
            }
            if is_good { if x[0] <= x[1] { sum.value } else { -sum.value } } else { f64::NAN }
        };
        sums[skipped..].iter().map(value).collect()
    }

    fn errors(&self, x: &[f64], values: &[f64], notes: &Notes) -> Vec<f64> {
        let error = |sum: &Sum| sum.error + 8.0 * f64::EPSILON * sum.size;
        self.sums(x, notes).map_or(values.to_vec(), |sums| sums[self.watched()..].iter().map(error).collect())
    }

    fn enclose(&self, sides: &[Interval], notes: &Notes) -> Option<Vec<Interval>> {
        if self.tape.has_operators() || !sides[..2].iter().all(|end| end.is_bounded()) {
            return None;
        }
        if self.sixth.get().is_none() {
            let _ = self.sixth.set(sixth_derivative(&self.tape));
        }
        let mut enclosure = Enclosure {
            tape: &self.tape,
            sixth: self.sixth.get()?.as_ref(),
            sides,
            tight: TIGHT[self.order.min(2)],
            work: 0,
        };
        let integrals = enclosure.integrals();
        notes.spend(enclosure.work * INTERVAL_COST as usize);
        Some(integrals?.split_off(self.watched()))
    }

    fn slope(&self, g: &mut Graph, _: Own, place: usize, k: usize) -> Option<Id> {
        let integrand = self.tape.extract(&[self.tape.outputs[place + self.watched()]]);
        if k >= 2 {
            return (!integrand.inputs_read().contains(&k)).then(|| g.number(0.0));
        }
        let height = g.import(&integrand, |g, i| g.input(if i == self.arguments() { k } else { i }))[0];
        Some(if k == 0 { g.neg(height) } else { height })
    }

    fn jacobian(&self) -> Option<Arc<dyn Procedure>> {
        // A state's second derivatives are differences, which are too noisy to integrate.
        if self.has_moving_jump() || reads_slopes_of_states(&self.tape) {
            return None;
        }
        let (mut g, outputs) = Graph::of(&self.tape);
        let by_each: Vec<Vec<Id>> =
            (0..self.arguments()).map(|k| g.import(&ad::by_input(&self.tape, k), Graph::input)).collect();
        let slopes = (self.watched()..outputs.len()).flat_map(|place| by_each.iter().map(move |slopes| slopes[place]));
        let tape = g.extract(&[outputs[0]].into_iter().chain(slopes).collect::<Vec<_>>());
        Some(Arc::new(Self::new(tape, self.order + 1)))
    }
}

/// Whether an integrand or its slopes are singular at an end wherever that is, as `1/sqrt(x - t)` is at `x`.
fn is_singular_at(g: &mut Graph, integrand: Id, t: Id, end: Id) -> bool {
    let undefined_parts =
        |g: &Graph, id: Id| g.extract(&[id]).constants.iter().filter(|constant| constant.range.is_empty()).count();
    let slope = derivative(g, integrand, t);
    let curvature = derivative(g, slope, t);
    let at_end = substituted(g, curvature, t, end);
    undefined_parts(g, at_end) > undefined_parts(g, curvature)
}

impl Calculus {
    /// The integral over the bound input `t`, from one end to the other.
    pub fn integral(&mut self, g: &mut Graph, integrand: Id, t: Id, ends: [Id; 2]) -> Id {
        let is_singular = ends.iter().any(|&end| g.constant(end).is_none() && is_singular_at(g, integrand, t, end));
        let Body { tape, parameters } = Body::cut(g, &[integrand], &[t], 2);
        let operation = self.operation("integral", tape, 1, |tape| Integral::new(tape, 0));
        let integral = operation.node(g, 0, &[&ends[..], &parameters].concat());
        // Each term of Leibniz's rule is then infinite, and an end cannot be moved without the parameters that go with it.
        if is_singular { self.by_differences(g, integral) } else { integral }
    }
}
