//! A model with worst cases over intervals, relaxed to some points of those.
//!
//! Each worst case becomes a variable that is at least the formula at each point. That is a relaxation only if the model
//! prefers it low.

use super::monotone::may_fall;
use super::nonlinear_program::{Model, Row};
use super::variable::{Bound, Variable};
use crate::calculus::{Greatest, Notes, procedure_of};
use crate::interval::Interval;
use crate::ir::func::{ABS, MAX};
use crate::ir::{Constant, Graph, Id, Loop, Node, Tape};
use std::sync::Arc;

/// An interval begins with so many points, and two more for each parameter, up to the second number.
const FIRST_POINTS: (usize, usize) = (7, 65);
/// The most points that one round adds to an interval.
const MOST_ADDED: usize = 32;
/// A point that is nearer to another than this share of the interval adds nothing.
const SAME_POINT: f64 = 1e-13;

struct WorstCase {
    repeated: Arc<Loop>,
    /// Its two ends and its parameters.
    arguments: Tape,
    floor: f64,
    /// As shares of the way from one end to the other.
    points: Vec<f64>,
}

impl WorstCase {
    fn greatest(&self) -> &Greatest {
        procedure_of(&self.repeated).expect("it was chosen for that")
    }
}

pub struct SemiInfinite<'a> {
    model: &'a Model,
    /// The objective and the rows, with one more input for each worst case.
    tape: Tape,
    cases: Vec<WorstCase>,
}

/// Adds formulas whose greatest is this one, so that the rows are smooth.
fn branches(g: &mut Graph, formula: Id) -> Vec<Id> {
    let (mut pending, mut found) = (vec![formula], Vec::new());
    while let Some(id) = pending.pop() {
        match g[id] {
            Node::Call(f, a, _) if f == &ABS => found.extend([a, g.neg(a)]),
            Node::Call(f, a, b) if f == &MAX && found.len() + pending.len() < MOST_ADDED => pending.extend([a, b]),
            _ => found.push(id),
        }
    }
    found
}

impl<'a> SemiInfinite<'a> {
    /// `None` if it has no worst case, or would gain by one being higher.
    pub fn of(model: &'a Model) -> Option<Self> {
        let is_worst_case = |repeated: &Arc<Loop>| procedure_of::<Greatest>(repeated).is_some();
        if !model.formula.loops.iter().chain(&model.row_values.loops).any(is_worst_case) {
            return None;
        }
        let joined = model.joined();
        let ranges = joined.values_of_all(&model.variables.iter().map(Variable::outer).collect::<Vec<_>>());
        let mut tape = joined.clone();
        let (mut nodes, mut cases) = (Vec::new(), Vec::new());
        for (id, node) in joined.iter() {
            let Node::Total(k, list) = node else { continue };
            let repeated = joined.loops[k as usize].clone();
            if is_worst_case(&repeated) {
                let last = (FIRST_POINTS.0 + 2 * repeated.arguments()).min(FIRST_POINTS.1) - 1;
                let point = |j: usize| (std::f64::consts::FRAC_PI_2 * j as f64 / last as f64).sin().powi(2);
                tape.nodes[id.index()] = Node::Input((model.variables.len() + cases.len()) as u32);
                let arguments = joined.extract(&joined.arguments(list));
                cases.push(WorstCase {
                    repeated,
                    arguments,
                    floor: ranges[id.index()].lo,
                    points: (0..=last).map(point).collect(),
                });
                nodes.push(id);
            }
        }
        may_fall(model, &joined, &ranges, &nodes).then(|| Self { model, tape: tape.extract(&tape.outputs), cases })
    }

    /// The relaxation, in which each worst case is also kept above the formula by its margin.
    pub fn at_points(&self, margins: &[f64]) -> Model {
        let mut model = self.model.clone();
        let mut g = Graph::default();
        let mut outputs = g.import(&self.tape, Graph::input);
        for (case, &margin) in self.cases.iter().zip(margins) {
            let height = g.input(model.variables.len());
            let lower = Bound::closed(if case.floor.is_finite() { case.floor } else { f64::NEG_INFINITY });
            model.variables.push(Variable { lower, ..Variable::free(String::new()) });
            let arguments = g.import(&case.arguments, Graph::input);
            let length = g.sub(arguments[1], arguments[0]);
            for &share in &case.points {
                let covered = g.scale(Constant::exact(share), length);
                let place = if share == 1.0 { arguments[1] } else { g.add(arguments[0], covered) };
                let formula = g.import(&case.greatest().tape, |_, i| arguments.get(i).copied().unwrap_or(place))[0];
                // A point at which the formula has no value, such as 0 for `t ln(t)`, is left out of the interval.
                if g.extract(&[formula]).constants.iter().any(|constant| constant.range.is_empty())
                    && [0.0, 1.0].contains(&share)
                {
                    continue;
                }
                for branch in branches(&mut g, formula) {
                    outputs.push(g.sub(branch, height));
                    model.rows.push(Row::new(String::new(), Interval::new(f64::NEG_INFINITY, -margin)));
                }
            }
        }
        model.with_outputs(&g, &outputs)
    }

    pub fn count(&self) -> usize {
        self.cases.len()
    }

    /// Adds the points at which a worst case is above what `x`, a point of the relaxation, takes it for. Returns by how much
    /// each is at most, with the size of its formula's terms, and whether any point was new.
    pub fn exchange(&mut self, x: &[f64], notes: &Notes) -> (Vec<(f64, f64)>, bool) {
        let (own, heights) = x.split_at(self.model.variables.len());
        let mut is_any_new = false;
        let mut excesses = Vec::new();
        for (case, &height) in self.cases.iter_mut().zip(heights) {
            let arguments: Vec<f64> = case.arguments.values(own);
            let peaks = case.greatest().peaks(&arguments, notes);
            let (top, place) = peaks.first().copied().unwrap_or((f64::NAN, arguments[0]));
            let tape = &case.greatest().tape;
            let values = tape.values_of_all(&[&arguments[..], &[place]].concat());
            let summed = tape.nodes.iter().filter(|node| matches!(node, Node::Add(..) | Node::Sub(..) | Node::Sum(..)));
            let size =
                summed.flat_map(|node| node.operands()).map(|id| values[id.index()].abs()).fold(top.abs(), f64::max);
            excesses.push((top - height, size));
            for (_, place) in peaks.into_iter().filter(|peak| peak.0 > height).take(MOST_ADDED) {
                let share = ((place - arguments[0]) / (arguments[1] - arguments[0])).clamp(0.0, 1.0);
                if case.points.iter().all(|known| (known - share).abs() > SAME_POINT) {
                    case.points.push(share);
                    is_any_new = true;
                }
            }
        }
        (excesses, is_any_new)
    }
}
