//! A formula on the points of a panel, and whether they miss something.
//!
//! Samples cannot show a peak that lies between them, but intervals can. Plain enclosures are too wide for that, since they
//! forget that two operands move together. So where two do, the result is held to what its samples show, and only
//! functions are asked whether their enclosure far exceeds their samples.

use super::chart::Chart;
use super::panel::{POINTS, Row};
use crate::interval::{Decoration, Interval};
use crate::ir::lanes::routines;
use crate::ir::lanes::simd::Width;
use crate::ir::{Id, Node, Scalar, Tape};

/// An enclosure may exceed the samples by this share of their size, beside their spread.
const ROUNDING: f64 = 1e-9;

/// What intervals say of a stretch that has been sampled.
pub struct Sight {
    /// Whether a function's values reach far beyond its samples.
    pub hides: bool,
    /// The first output's range, which is a true enclosure from the first doubt on.
    pub range: Interval,
}

pub struct Sampler<'a> {
    /// Its last input is the bound one.
    tape: &'a Tape,
    arguments: &'a [f64],
    rows: Vec<Row>,
    ranges: Vec<Interval>,
    chart: Option<Chart>,
}

/// The least and the greatest of some samples, each with its place. `None` if one is NaN.
fn extremes(row: &Row) -> Option<[(usize, f64); 2]> {
    let mut found = [(0, row[0]); 2];
    for (j, &x) in row.iter().enumerate() {
        if x < found[0].1 {
            found[0] = (j, x);
        } else if x > found[1].1 {
            found[1] = (j, x);
        } else if x.is_nan() {
            return None;
        }
    }
    Some(found)
}

/// The range of a smooth value. Between samples, it passes its extremes by less than it steps there.
fn reach(row: &Row, [least, most]: [(usize, f64); 2]) -> Interval {
    let step = |(j, x): (usize, f64)| (x - row[j.max(1) - 1]).abs().max((x - row[(j + 1).min(POINTS - 1)]).abs());
    Interval::new(least.1 - step(least), most.1 + step(most))
}

#[inline]
fn combine(row: &mut Row, a: &Row, b: &Row, operate: impl Fn(f64, f64) -> f64) {
    for j in 0..POINTS {
        row[j] = operate(a[j], b[j]);
    }
}

impl<'a> Sampler<'a> {
    pub fn new(tape: &'a Tape, arguments: &'a [f64]) -> Self {
        Self { tape, arguments, rows: vec![[0.0; POINTS]; tape.nodes.len()], ranges: Vec::new(), chart: None }
    }

    /// Gets ready for samples between two points, with states to a relative `tolerance`. Returns the stretches to begin with.
    pub fn survey(&mut self, ends: [f64; 2], tolerance: f64) -> Vec<[f64; 2]> {
        self.chart = Chart::of(self.tape, self.arguments, ends, tolerance);
        self.chart.as_ref().map_or_else(|| vec![ends], Chart::stretches)
    }

    /// The first output at one point.
    pub fn at(&self, t: f64) -> f64 {
        let inputs = [self.arguments, &[t]].concat();
        let times = [t];
        let Some(states) = self.chart.as_ref().and_then(|chart| chart.at(&times)) else {
            return self.tape.value(&inputs);
        };
        let mut states = states.peekable();
        let values = self.tape.scan(|id, node, earlier| match states.next_if(|state| state.0 == id) {
            Some((_, [value])) => value,
            None => self.tape.result(node, &inputs, earlier),
        });
        values[self.tape.outputs[0].index()]
    }

    pub fn run(&mut self, times: &Row) {
        if let Some(states) = self.chart.as_ref().and_then(|chart| chart.at(times)) {
            states.for_each(|(id, row)| self.rows[id.index()] = row);
        } else if self.tape.has_operators() {
            let values = self.tape.values_of_all_at_each(&times.map(|t| [self.arguments, &[t]].concat()));
            return self.rows.iter_mut().enumerate().for_each(|(k, row)| *row = std::array::from_fn(|j| values[j][k]));
        }
        for (k, &node) in self.tape.nodes.iter().enumerate() {
            let (before, rest) = self.rows.split_at_mut(k);
            let (row, at) = (&mut rest[0], |id: Id| &before[id.index()]);
            match node {
                Node::Add(a, b) | Node::Sum(a, b) => combine(row, at(a), at(b), |a, b| a + b),
                Node::Sub(a, b) => combine(row, at(a), at(b), |a, b| a - b),
                Node::Mul(a, b) => combine(row, at(a), at(b), |a, b| a * b),
                Node::Powi(a, 2) => combine(row, at(a), at(a), |a, _| a * a),
                Node::Neg(a) => combine(row, at(a), at(a), |a, _| -a),
                Node::Div(a, b) => combine(row, at(a), at(b), Scalar::divide),
                Node::Chain(a, b) => combine(row, at(a), at(b), Scalar::chain),
                Node::Input(i) => *row = self.arguments.get(i as usize).map_or(*times, |&x| [x; POINTS]),
                Node::Const(c) => row.fill(self.tape.constants[c as usize].value),
                Node::Call(function, a, b) => {
                    *row = *at(a);
                    routines::apply(Width::chosen_level(), function, row, (function.arity == 2).then(|| &at(b)[..]));
                }
                Node::Total(repeated, _) if self.tape.loops[repeated as usize].operator.is_some() => {}
                Node::Total(repeated, list) => {
                    let arguments = self.tape.arguments(list);
                    let at_point = |j: usize| arguments.iter().map(|&id| at(id)[j]).collect::<Vec<_>>();
                    *row = std::array::from_fn(|j| self.tape.loops[repeated as usize].total(&at_point(j)));
                }
                Node::Arguments(..) => {}
                _ => *row = std::array::from_fn(|j| node.apply(|id| at(id)[j])),
            }
        }
    }

    pub fn output(&self, k: usize) -> &Row {
        &self.rows[self.tape.outputs[k].index()]
    }

    /// Judges the first output on the stretch that was last sampled.
    pub fn sight(&mut self, stretch: Interval) -> Sight {
        let mut hides = false;
        let mut is_in_doubt = false;
        self.ranges.clear();
        for (k, &node) in self.tape.nodes[..=self.tape.outputs[0].index()].iter().enumerate() {
            let (row, ranges) = (&self.rows[k], &self.ranges);
            let is_steady = |id: &Id| ranges[id.index()].is_point();
            let mut range = match node {
                Node::Input(i) if i as usize == self.arguments.len() => stretch,
                Node::Total(repeated, _) if self.tape.loops[repeated as usize].operator.is_some() => extremes(row)
                    .map(|found| reach(row, found))
                    .filter(|seen| seen.is_bounded())
                    .unwrap_or(Interval::ALL),
                _ if node.is_of_loop() => self.tape.result(node, &[], ranges),
                _ if node.operands().iter().all(is_steady) && row[0].is_finite() => Interval::point(row[0]),
                _ if node.is_leaf() => Interval::EMPTY,
                _ => node.apply(|id| ranges[id.index()]),
            };
            // What has underflowed is zero, however large its factors are.
            if range.magnitude() < f64::MIN_POSITIVE && range.decoration == Decoration::Smooth {
                range = Interval::ZERO;
            }
            let is_joint = node.operands().iter().filter(|id| !is_steady(id)).count() > 1;
            let is_function =
                matches!(node, Node::Call(..) | Node::Div(..) | Node::Total(..) | Node::Powi(_, ..0 | 3..));
            is_in_doubt |= range.decoration < Decoration::Smooth;
            if (is_joint || is_function)
                && let Some([least, most]) = extremes(row)
            {
                if is_joint && !is_in_doubt && !matches!(node, Node::Total(..)) {
                    let seen = reach(row, [least, most]);
                    range =
                        Some(range.meet(seen)).filter(|range| !range.is_empty() && seen.is_bounded()).unwrap_or(range);
                } else if is_function {
                    let allowed = most.1 - least.1 + ROUNDING * least.1.abs().max(most.1.abs());
                    hides |= range.hi > most.1 + allowed || range.lo < least.1 - allowed;
                    is_in_doubt |= hides;
                }
            }
            self.ranges.push(range);
        }
        Sight { hides, range: self.ranges[self.ranges.len() - 1] }
    }
}
