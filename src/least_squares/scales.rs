//! Where to look for each parameter, read off the model and the data.
//!
//! An exponential or a sine does something while its argument is of order one, and a sum while its terms are alike.
//! Each such place is a landmark of a node. A backward pass inverts each operation roughly, with the other operand at
//! its likely size, until the landmarks reach the parameters in the data's units.
//!
//! These only guide a search, so a poor one costs time and never truth.

use super::data::{Data, Segment};
use super::separation::Separation;
use super::sizes::{Size, sizes};
use super::waves::{Waves, wave_argument};
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::func::{LN, POW, SQRT, Trait};
use crate::ir::{Constant, Id, Node, Tape};
use crate::linalg::median;
use crate::model::Variable;
use crate::nlp::region::{Axis, Landmark};
use rustc_hash::FxHashMap;
use std::f64::consts::PI;
use std::ops::Range;

/// The most landmarks of one node.
const MOST_LANDMARKS: usize = 10;
/// A landmark repeats another if the ratio of their widths is in this range, and they are within so many widths.
const LIKE_WIDTHS: Range<f64> = 0.4..2.5;
const LIKE_CENTRES: f64 = 0.3;
/// A landmark that stands for a range has this share of its width, so that two widths each way cover it.
const SHARE_OF_RANGE: f64 = 0.25;
/// Sizes of the argument of a function such as `exp`: for a feature as wide as the data, a narrow one and a sharp one.
const ARGUMENT_WIDTHS: [f64; 3] = [2.0, 15.0, 200.0];
/// A wave's argument has widths from the first, in radians, by this ratio, up to this share of the Nyquist limit.
const SLOWEST_WAVE: f64 = 3.0;
const WAVE_RATIO: f64 = 5.0;
const SHARE_OF_NYQUIST: f64 = 0.4;
/// Draws of this width cover a whole turn.
const PHASE_WIDTH: f64 = 2.0;

#[derive(Clone)]
pub struct Scales {
    /// One for each nonlinear parameter.
    pub axes: Vec<Axis>,
    pub waves: Waves,
}

fn about_zero(width: f64) -> Landmark {
    Landmark { centre: 0.0, width }
}

fn covering(range: Interval) -> Landmark {
    Landmark { centre: range.mid(), width: SHARE_OF_RANGE * range.width() }
}

/// The landmarks of a multiple of what has these.
fn scaled(marks: &[Landmark], by: f64) -> impl Iterator<Item = Landmark> {
    marks.iter().map(move |mark| Landmark { centre: mark.centre * by, width: (mark.width * by).abs() })
}

/// The landmarks about zero whose widths are `invert` of the sizes of these.
fn inverted(marks: &[Landmark], invert: impl Fn(f64) -> f64) -> impl Iterator<Item = Landmark> {
    marks.iter().map(move |mark| about_zero(invert(mark.centre.abs().max(mark.width))))
}

/// Adds the landmarks that are usable and unlike those in the list.
fn add_new(list: &mut Vec<Landmark>, marks: impl IntoIterator<Item = Landmark>) {
    for mark in marks {
        let is_like = |other: &Landmark| {
            LIKE_WIDTHS.contains(&(other.width / mark.width))
                && (other.centre - mark.centre).abs() < LIKE_CENTRES * mark.width
        };
        let is_usable = mark.width.is_normal() && mark.centre.is_finite();
        if is_usable && list.len() < MOST_LANDMARKS && !list.iter().any(is_like) {
            list.push(mark);
        }
    }
}

/// The backward pass.
struct Pass<'a> {
    tape: &'a Tape,
    sizes: &'a [Size],
    /// The widest landmark of a wave's argument.
    fastest_wave: f64,
    /// For each node, the landmarks that its users have given it so far.
    landmarks: Vec<Vec<Landmark>>,
}

impl Pass<'_> {
    fn give(&mut self, to: Id, marks: impl IntoIterator<Item = Landmark>) {
        add_new(&mut self.landmarks[to.index()], marks);
    }

    /// What a node is likely to multiply by: a constant's value, and otherwise its spread and its size.
    fn factors(&self, id: Id) -> [f64; 2] {
        let size = self.sizes[id.index()];
        match size.known {
            Some(range) if range.is_point() => [range.lo; 2],
            _ => size.guess.unwrap_or([1.0; 2]),
        }
    }

    /// Gives landmarks to a term of `sum`, which has the landmarks `marks`. It matters where it cancels the `other` term,
    /// which is at `sign` times that one, or where it is as large.
    fn give_to_term(&mut self, term: Id, other: Id, sign: f64, sum: Id, marks: &[Landmark]) {
        let other = self.sizes[other.index()];
        let data_range = other.known.filter(|range| !range.is_point());
        if let Some(range) = data_range {
            self.give(term, [Landmark { centre: sign * range.mid(), ..covering(range) }]);
        }
        self.give(term, other.guess.into_iter().flatten().map(about_zero));
        // Data give the scale outright, and the residual's landmark is only a default.
        if data_range.is_some() || (other.guess.is_some() && sum == self.tape.outputs[0]) {
            return;
        }
        self.give(term, scaled(marks, 1.0));
    }

    /// Gives landmarks to the operands of a node that has the landmarks `marks`.
    fn visit(&mut self, id: Id, node: Node, marks: &[Landmark]) {
        match node {
            Node::Neg(a) => self.give(a, scaled(marks, -1.0)),
            Node::Add(a, b) | Node::Sum(a, b) | Node::Sub(a, b) => {
                let sign = if matches!(node, Node::Sub(..)) { 1.0 } else { -1.0 };
                self.give_to_term(a, b, sign, id, marks);
                self.give_to_term(b, a, sign, id, marks);
            }
            Node::Mul(a, b) => {
                for (factor, other) in [(a, b), (b, a)] {
                    for by in self.factors(other) {
                        self.give(factor, scaled(marks, 1.0 / by));
                    }
                }
            }
            Node::Div(a, b) => {
                for divisor in self.factors(b) {
                    self.give(a, scaled(marks, divisor));
                }
                for dividend in self.factors(a) {
                    self.give(b, inverted(marks, |size| dividend.abs() / size));
                }
            }
            Node::Powi(a, n) => self.give(a, inverted(marks, |size| size.powf(1.0 / n as f64))),
            Node::Select(_, a, b) => {
                self.give(a, scaled(marks, 1.0));
                self.give(b, scaled(marks, 1.0));
            }
            Node::Call(_, a, _) if wave_argument(node, self.sizes).is_some() => {
                let fastest = self.fastest_wave;
                let widths = std::iter::successors(Some(SLOWEST_WAVE), |width| Some(width * WAVE_RATIO));
                self.give(a, widths.take_while(|&width| width < fastest).chain([fastest]).map(about_zero));
            }
            Node::Call(f, a, _) if f == &SQRT => self.give(a, inverted(marks, |size| size.powi(2))),
            Node::Call(f, a, b) if f == &POW || f == &LN => {
                self.give(a, [about_zero(1.0)]);
                self.give(b, [about_zero(1.0)]);
            }
            // A comparison, a `min` or the like turns where its operands are equal.
            Node::Call(f, a, b) if f.has(Trait::Piecewise) || f.arity == 2 => {
                for (operand, other) in [(a, b), (b, a)] {
                    self.give(operand, self.sizes[other.index()].known.map(covering));
                    self.give(operand, scaled(marks, 1.0));
                }
            }
            Node::Call(_, a, _) => self.give(a, ARGUMENT_WIDTHS.map(about_zero)),
            _ => {}
        }
    }

    /// The landmarks of each parameter.
    fn run(mut self, parameters: usize) -> Vec<Vec<Landmark>> {
        let mut found = vec![Vec::new(); parameters];
        for (id, node) in self.tape.iter().rev() {
            let mut marks = std::mem::take(&mut self.landmarks[id.index()]);
            if marks.is_empty() {
                marks.push(about_zero(1.0));
            }
            match node {
                Node::Input(i) if (i as usize) < parameters => found[i as usize] = marks,
                _ => self.visit(id, node, &marks),
            }
        }
        // The place of a resonance matters far more than its size.
        for crossing in self.sizes.iter().filter_map(|size| size.crossing) {
            let others = std::mem::replace(&mut found[crossing.parameter], vec![covering(crossing.range)]);
            add_new(&mut found[crossing.parameter], others.into_iter().take(1));
        }
        found
    }
}

fn axis(variable: &Variable, landmarks: Vec<Landmark>) -> Axis {
    let mut axis = Axis::new(variable.range(), variable.integer, landmarks);
    if !axis.boxed {
        // The widest landmark would make every move too long for the others.
        axis.unit = 2.0 * median(axis.landmarks.iter().map(|mark| mark.width)).unwrap_or(1.0);
    }
    axis
}

impl Scales {
    /// For parameters of which only the likely sizes are known.
    pub fn of_sizes(separation: &Separation, size: impl Fn(usize) -> f64) -> Self {
        let axis = |&i: &usize| {
            let mut landmarks = Vec::new();
            add_new(&mut landmarks, [about_zero(size(i))]);
            axis(&separation.variables[i], landmarks)
        };
        Self { axes: separation.nonlinear.iter().map(axis).collect(), waves: Waves::default() }
    }

    /// The problem with each parameter that `is_meant` kept positive and stepped by factors, unless its bounds or its
    /// landmarks suggest that it may be negative.
    pub fn positive(&self, separation: &Separation, is_meant: impl Fn(usize) -> bool) -> Separation {
        let mut variables = separation.variables.to_vec();
        for (&i, axis) in separation.nonlinear.iter().zip(&self.axes) {
            let is_size = axis.landmarks.iter().all(|mark| mark.centre >= 0.0) && !self.waves.phases.contains(&i);
            if is_meant(i) && is_size && axis.range.lo < 0.0 && axis.range.hi > 0.0 {
                variables[i].lower.at = Constant::exact(0.0);
            }
        }
        Separation { variables: variables.into(), is_geometric: true, ..separation.clone() }
    }

    /// Sizes are taken from `sample`, and the spacing of the rows from `all` of them.
    pub fn infer(separation: &Separation, sample: &Data, all: &Data, budget: &Budget) -> Self {
        let mut waves = Waves::of(sample);
        let mut landmarks = FxHashMap::<usize, Vec<Landmark>>::default();
        let mut segments: Vec<(usize, &Segment)> =
            sample.segments.iter().enumerate().filter(|(_, segment)| segment.response.is_some()).collect();
        // A few rows at a limit say little, and get a word only on what the others do not read.
        segments.sort_by_key(|(_, segment)| std::cmp::Reverse(segment.rows()));
        for (k, segment) in segments {
            if segment.parameters.iter().all(|i| landmarks.contains_key(i)) {
                continue;
            }
            let tape = &segment.formula.residual;
            let slots = segment.formula.slots;
            let sizes = sizes(tape, slots, segment, budget);
            waves.add(k, &sizes, &all.segments[k]);
            let fastest_wave = SHARE_OF_NYQUIST * waves.nyquist().max(PI);
            let pass = Pass { tape, sizes: &sizes, fastest_wave, landmarks: vec![Vec::new(); tape.nodes.len()] };
            for (&i, marks) in segment.parameters.iter().zip(pass.run(slots)) {
                add_new(landmarks.entry(i).or_default(), marks);
            }
        }
        landmarks.extend(waves.phases.iter().map(|&phase| (phase, vec![about_zero(PHASE_WIDTH)])));
        let axis = |i: &usize| axis(&separation.variables[*i], landmarks.remove(i).unwrap_or_default());
        Self { axes: separation.nonlinear.iter().map(axis).collect(), waves }
    }
}
