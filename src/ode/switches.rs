//! Finds the times at which the rates switch, as a dose does, by interval bisection.
//!
//! Error control sees only the times that a step samples, so a short pulse could pass between them unseen.

use super::pulses::Pulses;
use crate::budget::{Budget, lock};
use crate::interval::{Decoration, Interval};
use crate::ir::func::Trait;
use crate::ir::{Id, Node, Tape};
use crate::sorting::SortByValue;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex};

/// A switch is located to this share of the time that has passed, so that the step across it is among the shortest.
const LOCATED: f64 = 1e-14;
/// How a switch moves with a parameter is a difference over this share of the parameter.
const NUDGE: f64 = 1e-6;

/// A switch lies between two times. They are the same at a stop within a smooth pulse.
#[derive(Clone, Copy)]
pub struct Switch {
    pub between: [f64; 2],
    /// The derivative of its time by the lane's parameter.
    pub shift: f64,
}

type List = Arc<[Switch]>;

/// The times that a solution covers.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub ends: [f64; 2],
    pub start: f64,
    /// From the start to the nearest other time that is asked for.
    pub first_gap: f64,
    /// Bisection ends where so many stretches of time may still hold a switch.
    pub most_stretches: usize,
    pub budget: &'a Budget,
}

impl Span<'_> {
    fn resolution(&self, t: f64) -> f64 {
        (LOCATED * (t - self.start).abs().max(self.first_gap)).max(4.0 * f64::EPSILON * t.abs())
    }
}

/// What a node depends on. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dependence {
    Constant,
    /// Piecewise linear.
    LinearInTime,
    Time,
    State,
}

impl Dependence {
    /// Classifies a node, given the nodes before it. The states are the inputs after `time`.
    fn of(node: Node, time: usize, earlier: &[Self]) -> Self {
        let of = |id: Id| earlier[id.index()];
        let most = node.operands().into_iter().map(of).max().unwrap_or(Self::Constant);
        match node {
            Node::Input(i) if i as usize == time => Self::LinearInTime,
            Node::Input(i) if i as usize > time => Self::State,
            _ if most == Self::Constant || most == Self::State => most,
            Node::Call(f, ..) if f.has(Trait::Piecewise) => most,
            Node::Neg(_) | Node::Add(..) | Node::Sum(..) | Node::Sub(..) => most,
            Node::Mul(a, b) if of(a).min(of(b)) == Self::Constant => most,
            Node::Div(_, b) if of(b) == Self::Constant => most,
            _ => Self::Time,
        }
    }
}

pub struct Switches {
    /// A tape whose outputs are not smooth where the rates switch.
    watched: Tape,
    pulses: Option<Pulses>,
    time: usize,
    /// The parameters and constants that the switches and the pulses depend on.
    read: Vec<usize>,
    /// Those found so far, by the constants read and the span. `None` if they move with a parameter.
    known: Option<Mutex<FxHashMap<Vec<u64>, List>>>,
}

impl Switches {
    /// The inputs of `rates` are the parameters, the constants, the input `time` and the states.
    pub fn of(rates: &Tape, parameters: usize, time: usize) -> Option<Self> {
        let dependences = rates.scan(|_, node, earlier| Dependence::of(node, time, earlier));
        let mut pieces = Vec::new();
        let mut curved = Vec::new();
        for (id, node) in rates.iter() {
            let is_constant = |id: Id| dependences[id.index()] == Dependence::Constant;
            match node {
                _ if !matches!(dependences[id.index()], Dependence::LinearInTime | Dependence::Time) => {}
                Node::Call(f, ..) if f.has(Trait::Piecewise) => pieces.push(id),
                Node::Call(..) | Node::Powi(..) | Node::Total(..) => curved.push(id),
                Node::Mul(a, b) if !is_constant(a) && !is_constant(b) => curved.push(id),
                Node::Div(_, b) if !is_constant(b) => curved.push(id),
                _ => {}
            }
        }
        if pieces.is_empty() && curved.is_empty() {
            return None;
        }
        let mut read = rates.extract(&[&pieces[..], &curved].concat()).inputs_read();
        read.retain(|&i| i < time);
        let known = read.iter().all(|&i| i >= parameters).then(Mutex::default);
        let pulses = (!curved.is_empty()).then(|| Pulses::of(rates, &curved, time));
        Some(Self { watched: rates.extract(&pieces), pulses, time, read, known })
    }

    /// The switches in ascending order, and then the stops within pulses. `work` gains the operations that took.
    pub fn find(&self, inputs: &[f64], span: Span, work: &mut u64) -> List {
        let Some(known) = &self.known else { return self.find_afresh(inputs, span, work) };
        let numbers = self.read.iter().map(|&i| inputs[i]).chain(span.ends).chain([span.first_gap]);
        let key: Vec<u64> = numbers.map(f64::to_bits).chain([span.most_stretches as u64]).collect();
        let mut known = lock(known);
        // Which thread comes first is chance, so this work is not counted.
        let switches = known.get(&key).cloned().unwrap_or_else(|| self.find_afresh(inputs, span, &mut 0));
        if !span.budget.is_over() {
            known.insert(key, switches.clone());
        }
        switches
    }

    fn find_afresh(&self, inputs: &[f64], span: Span, work: &mut u64) -> List {
        let mut switches = self.bisect(inputs, span, work);
        if let Some(pulses) = &self.pulses {
            let stops = pulses.stops(inputs, span.ends, |t| span.resolution(t), span.most_stretches, span.budget, work);
            switches.extend(stops.into_iter().map(|time| Switch { between: [time; 2], shift: 0.0 }));
        }
        switches.into()
    }

    /// What [`Self::find`] gave for these inputs, with the switches' shifts by the parameter `by`.
    pub fn with_shifts(
        &self,
        found: &List,
        inputs: &[f64],
        by: Option<usize>,
        span: Span,
        work: &mut u64,
    ) -> Vec<Switch> {
        let mut switches = found.to_vec();
        let count = switches.partition_point(|switch| switch.between[0] < switch.between[1]);
        if let Some(by) = by.filter(|by| count > 0 && self.read.contains(by)) {
            let mut nudged = inputs.to_vec();
            let nudge = NUDGE * if inputs[by] == 0.0 { 1.0 } else { inputs[by] };
            nudged[by] += nudge;
            let moved = self.bisect(&nudged, span, work);
            if moved.len() == count {
                for (switch, moved) in switches.iter_mut().zip(moved) {
                    switch.shift = (moved.between[0] - switch.between[0]) / nudge;
                }
            }
        }
        switches
    }

    /// Halves each stretch of time on which a watched output is not smooth, until it is as short as the resolution.
    fn bisect(&self, inputs: &[f64], span: Span, work: &mut u64) -> Vec<Switch> {
        let mut sides = Interval::points(&inputs[..self.time]);
        let mut values = Vec::new();
        sides.push(Interval::ZERO);
        let mut may_switch = |[from, to]: [f64; 2]| {
            sides[self.time] = Interval::new(from, to);
            self.watched.run(&sides, &mut values);
            *work += self.watched.size() as u64;
            let mut outputs = self.watched.outputs.iter().map(|id| values[id.index()]);
            outputs.any(|value| value.decoration != Decoration::Smooth && value.lo < value.hi)
        };
        let resolution = |t: f64| span.resolution(t);
        let mut open = vec![span.ends];
        let mut found = Vec::new();
        while !open.is_empty() && open.len() + found.len() <= span.most_stretches && !span.budget.is_over() {
            for [from, to] in std::mem::take(&mut open).into_iter().filter(|&stretch| may_switch(stretch)) {
                let middle = 0.5 * from + 0.5 * to;
                if to - from > resolution(middle) {
                    open.extend([[from, middle], [middle, to]]);
                } else {
                    found.push([from, to]);
                }
            }
        }
        found.extend(open);
        found.sort_ascending(|between| between[0]);
        // A step ends only within rounding of its goal, hence the margins.
        let mut switches: Vec<Switch> = Vec::new();
        for [from, to] in found.into_iter().map(|[from, to]| [from - resolution(from), to + resolution(to)]) {
            match switches.last_mut() {
                Some(last) if from <= last.between[1] => last.between[1] = to,
                _ => switches.push(Switch { between: [from, to], shift: 0.0 }),
            }
        }
        switches
    }
}
