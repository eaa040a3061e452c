//! Where each variable may go, and where it is worth looking.

use crate::budget::Random;
use crate::interval::Interval;
use crate::ir::{Node, Tape, hc4_revise};
use crate::model::Variable;
use rand::RngExt;
use rand_distr::StandardNormal;

const MOST_LANDMARKS: usize = 12;
/// A range this many times wider than the formula's features tells nothing of where they are.
const VAST: f64 = 1e7;

/// A place and a length at which the formula does something, such as 650 and 20 in `exp(-((x - 650)/20)^2)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Landmark {
    pub centre: f64,
    pub width: f64,
}

#[derive(Clone, Debug)]
pub struct Axis {
    /// The bounds, less what is plainly outside the formula's domain.
    pub range: Interval,
    pub integer: bool,
    /// Whether the range itself says where to look.
    pub boxed: bool,
    /// The length of a long move.
    pub unit: f64,
    pub landmarks: Vec<Landmark>,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub axes: Vec<Axis>,
}

pub fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

/// Reads landmarks off each `a x + b` that goes into something other than a sum, so that they move with the units.
fn landmarks(tape: &Tape, found: &mut [Vec<Landmark>]) {
    let mut lines: Vec<Option<(usize, f64, f64)>> = Vec::with_capacity(tape.nodes.len());
    for &node in &tape.nodes {
        let (line, number) = (|id: crate::ir::Id| lines[id.index()], |id| tape.constant(id).map(|c| c.value));
        let scaled = |id, by: Option<f64>| line(id).zip(by).map(|((x, a, b), by)| (x, a * by, b * by));
        let shifted =
            |line: Option<(usize, f64, f64)>, by: Option<f64>| line.zip(by).map(|((x, a, b), by)| (x, a, b + by));
        let own = match node {
            Node::Input(x) => Some((x as usize, 1.0, 0.0)).filter(|&(x, ..)| x < found.len()),
            Node::Neg(a) => scaled(a, Some(-1.0)),
            Node::Mul(c, a) => scaled(a, number(c)),
            Node::Div(a, c) => scaled(a, number(c).map(f64::recip)),
            Node::Add(a, b) | Node::Sum(a, b) => shifted(line(a), number(b)).or(shifted(line(b), number(a))),
            Node::Sub(a, b) => shifted(line(a), number(b).map(|c| -c)).or(shifted(scaled(b, Some(-1.0)), number(a))),
            _ => None,
        };
        if own.is_none() && !matches!(node, Node::Add(..) | Node::Sum(..) | Node::Sub(..)) {
            // A comparison with a number, or a `min` with one, turns where the two are equal.
            let level = if let Node::Call(_, a, b) = node { number(a).or(number(b)).unwrap_or(0.0) } else { 0.0 };
            let level =
                if matches!(node, Node::Call(f, ..) if f.has(crate::ir::func::Trait::Piecewise)) { level } else { 0.0 };
            for (x, a, b) in node.operands().into_iter().filter_map(line) {
                let mark = Landmark { centre: (level - b) / a + 0.0, width: a.abs().recip() };
                if found[x].len() < MOST_LANDMARKS
                    && mark.centre.is_finite()
                    && mark.width.is_normal()
                    && !found[x].contains(&mark)
                {
                    found[x].push(mark);
                }
            }
        }
        lines.push(own);
    }
}

impl Axis {
    pub fn new(range: Interval, integer: bool, mut landmarks: Vec<Landmark>) -> Self {
        if landmarks.is_empty() {
            landmarks.push(Landmark { centre: 0.0, width: 1.0 });
        }
        landmarks.iter_mut().for_each(|mark| mark.centre = mark.centre.clamp(range.lo, range.hi));
        let span = landmarks.iter().fold(Interval::EMPTY, |span, mark| span.hull(Interval::point(mark.centre))).width();
        let size = landmarks.iter().map(|mark| mark.width).fold(span.min(1e150), f64::max);
        let boxed = range.width() <= VAST * size;
        let unit = if boxed && !range.is_point() { range.width() / 2.0 } else { 2.0 * size };
        Self { range, integer, boxed, unit: unit.clamp(1e-150, 1e150), landmarks }
    }

    /// For a continuous variable whose length is known.
    fn with_length(range: Interval, width: f64) -> Self {
        let landmarks = vec![Landmark { centre: 0f64.clamp(range.lo, range.hi), width }];
        Self { range, integer: false, boxed: false, unit: 2.0 * width, landmarks }
    }

    /// Reflects at the bounds. Clamping would pile points up on them.
    #[inline]
    pub fn fold(&self, x: f64) -> f64 {
        let Interval { lo, hi, .. } = self.range;
        let once = match x {
            _ if x < lo => lo + (lo - x),
            _ if x > hi => hi - (x - hi),
            _ => return x,
        };
        let phase = || (x - lo).rem_euclid(2.0 * (hi - lo));
        if self.range.contains(once) { once } else { (lo + phase().min(2.0 * (hi - lo) - phase())).max(lo).min(hi) }
    }

    /// The nearest value to `x` that the variable can take, after reflection.
    #[inline]
    pub fn admit(&self, x: f64) -> f64 {
        self.fold(if self.integer { x.round() + 0.0 } else { x })
    }

    /// Within the box, or else about `spread` widths from a landmark.
    pub fn sample(&self, spread: Option<f64>, random: &mut Random) -> f64 {
        if self.boxed && spread.is_none() {
            let margin = if self.integer { 0.499 } else { 0.0 };
            return self.admit(self.range.lo - margin + (self.range.width() + 2.0 * margin) * random.random::<f64>());
        }
        let mark = self.landmarks[random.random_range(0..self.landmarks.len())];
        self.admit(mark.centre + mark.width * spread.unwrap_or(1.5) * normal(random))
    }
}

impl Region {
    /// `tapes` are the formulas that must be defined; the first inputs of each are the variables.
    pub fn new(variables: &[Variable], tapes: &[&Tape]) -> Self {
        let mut ranges: Vec<Interval> = variables.iter().map(Variable::range).collect();
        let mut found = vec![Vec::new(); variables.len()];
        for tape in tapes {
            landmarks(tape, &mut found);
            let (mut domain, mut values) = (ranges.clone(), Vec::new());
            domain.resize(tape.inputs.max(ranges.len()), Interval::ALL);
            if tape.calls(|f| f.has(crate::ir::func::Trait::Partial)) {
                tape.run(&domain, &mut values);
                if hc4_revise(tape, &mut values, &vec![Interval::ALL; tape.outputs.len()], &mut domain) {
                    ranges
                        .iter_mut()
                        .zip(domain)
                        .zip(variables)
                        .filter(|(_, v)| !v.integer)
                        .for_each(|((range, domain), _)| *range = domain);
                }
            }
        }
        let axes =
            ranges.into_iter().zip(variables).zip(found).map(|((range, variable), marks)| match variable.length {
                Some(length) => Axis::with_length(range, length),
                None => Axis::new(range, variable.integer, marks),
            });
        Self { axes: axes.collect() }
    }

    pub fn len(&self) -> usize {
        self.axes.len()
    }

    pub fn units(&self) -> Vec<f64> {
        self.axes.iter().map(|axis| axis.unit).collect()
    }

    /// Each variable's first landmark.
    pub fn origin(&self) -> Vec<f64> {
        self.axes.iter().map(|axis| axis.landmarks[0].centre).collect()
    }

    /// A point in the box, or near the landmarks where there is none.
    pub fn near_point(&self, random: &mut Random) -> Vec<f64> {
        self.axes.iter().map(|axis| axis.sample(None, random)).collect()
    }

    /// Like [`Self::near_point`], but now and then at any scale from tiny to huge.
    pub fn any_point(&self, x: &mut [f64], random: &mut Random) {
        let decades: f64 = match random.random_range(0..10) {
            0..5 => random.random_range(-0.3..0.8),
            5..8 => random.random_range(-2.0..3.5),
            _ => random.random_range(-10.0..14.0),
        };
        let (spread, ignore_box, mixed) = (10f64.powf(decades), random.random_ratio(1, 12), random.random_ratio(1, 4));
        for (x, axis) in x.iter_mut().zip(&self.axes) {
            let spread = || if mixed { spread.powf(random.random_range(-0.5..1.5)) } else { spread };
            let spread = (!axis.boxed || ignore_box).then(spread);
            *x = axis.sample(spread, random);
        }
    }

    /// Whether each coordinate is in its box, or else within so many units of its first landmark.
    pub fn is_within(&self, x: &[f64], units: f64) -> bool {
        x.iter()
            .zip(&self.axes)
            .all(|(&x, axis)| axis.boxed || (x - axis.landmarks[0].centre).abs() < units * axis.unit)
    }

    pub fn clamp(&self, x: &mut [f64]) {
        x.iter_mut().zip(&self.axes).for_each(|(x, axis)| *x = x.clamp(axis.range.lo, axis.range.hi));
    }

    /// The largest difference between two points, in units, or relative to their size where that is greater.
    pub fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let each = a.iter().zip(b).zip(&self.axes).map(|((a, b), axis)| (a - b).abs() / (axis.unit + 1e-6 * a.abs()));
        each.fold(0.0, f64::max)
    }

    /// Whether a variable cannot move downhill, because it is whole or is pressed against a bound.
    #[inline(always)]
    pub fn is_blocked(&self, i: usize, x: f64, slope: f64) -> bool {
        let axis = &self.axes[i];
        axis.integer
            || (x <= axis.range.lo && slope > 0.0)
            || (x >= axis.range.hi && slope < 0.0)
            || axis.range.is_point()
    }
}
