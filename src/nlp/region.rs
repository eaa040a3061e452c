//! Where each variable may go, and where it is worth looking.

use super::{landmarks, periods};
use crate::budget::Random;
use crate::interval::Interval;
use crate::ir::func::Trait;
use crate::ir::{Tape, hc4_revise};
use crate::model::Variable;
use rand::RngExt;
use rand_distr::StandardNormal;

pub use super::landmarks::Landmark;

/// A range this many times wider than the formula's features tells nothing of where they are.
const VAST: f64 = 1e7;
/// No unit is greater than this or less than its reciprocal, so that a unit's square is a double.
const LARGEST_UNIT: f64 = 1e150;
/// The standard deviation, in widths, of a point near a landmark.
const NEAR: f64 = 1.5;
/// Two coordinates far from zero are compared as if the unit were at least this share of their size.
const RELATIVE_UNIT: f64 = 1e-6;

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
    /// The period, if the variable is an angle.
    pub period: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub axes: Vec<Axis>,
}

pub fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

impl Axis {
    pub fn new(range: Interval, integer: bool, mut landmarks: Vec<Landmark>) -> Self {
        if landmarks.is_empty() {
            landmarks.push(Landmark { centre: 0.0, width: 1.0 });
        }
        landmarks.iter_mut().for_each(|mark| mark.centre = mark.centre.clamp(range.lo, range.hi));
        let span = landmarks.iter().fold(Interval::EMPTY, |span, mark| span.hull(Interval::point(mark.centre))).width();
        let size = landmarks.iter().map(|mark| mark.width).fold(span.min(LARGEST_UNIT), f64::max);
        let boxed = range.width() <= VAST * size;
        let unit = if boxed && !range.is_point() { range.width() / 2.0 } else { 2.0 * size };
        Self { range, integer, boxed, unit: unit.clamp(1.0 / LARGEST_UNIT, LARGEST_UNIT), landmarks, period: None }
    }

    /// For a continuous variable whose length is known.
    fn with_length(range: Interval, width: f64) -> Self {
        let landmarks = vec![Landmark { centre: 0f64.clamp(range.lo, range.hi), width }];
        Self { range, integer: false, boxed: false, unit: 2.0 * width, landmarks, period: None }
    }

    /// The place from which distances are counted.
    pub fn centre(&self) -> f64 {
        self.landmarks[0].centre
    }

    /// How many units `x` has gone from the centre towards an infinite bound.
    pub fn distance_out(&self, x: f64) -> f64 {
        let offset = x - self.centre();
        if self.range.contains(f64::INFINITY.copysign(offset)) { offset.abs() / self.unit } else { 0.0 }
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
        let x = self.admit(mark.centre + mark.width * spread.unwrap_or(NEAR) * normal(random));
        // Far out, an angle has nothing new to show and loses its digits.
        self.turned_towards(x, mark.centre)
    }

    /// Moves an angle by whole periods to the allowed place that is nearest to `home`.
    pub fn turned_towards(&self, x: f64, home: f64) -> f64 {
        let Some(period) = self.period.filter(|period| (x - home).abs() > period / 2.0) else { return x };
        let nearest = home + (x - home + period / 2.0).rem_euclid(period) - period / 2.0;
        [nearest, nearest + period.copysign(x - home)].into_iter().find(|&x| self.range.contains(x)).unwrap_or(x)
    }
}

impl Region {
    // What "far away" means, in units.
    /// Past the formula's own features.
    pub const FAR: f64 = 30.0;
    /// Past where the units still suit the variables, so that tolerances measured in them mean little.
    pub const REACH: f64 = 1e4;
    /// Past where a unit is lost within the tolerance on constraints.
    pub const UNRESOLVED: f64 = 1e9;
    /// Past the farthest random start, and about where a unit is lost in rounding.
    pub const HORIZON: f64 = 1e15;

    /// `tapes` are the formulas that must be defined; the first inputs of each are the variables.
    pub fn new(variables: &[Variable], tapes: &[&Tape]) -> Self {
        let mut ranges: Vec<Interval> = variables.iter().map(Variable::range).collect();
        let mut found = vec![Vec::new(); variables.len()];
        for &tape in tapes {
            let viewed = (!tape.loops.is_empty()).then(|| tape.with_rows_in_view());
            let tape = viewed.as_ref().unwrap_or(tape);
            landmarks::read(tape, &mut found);
            let mut domain = ranges.clone();
            let mut values = Vec::new();
            domain.resize(tape.inputs.max(ranges.len()), Interval::ALL);
            if tape.calls(|f| f.has(Trait::Partial)) {
                tape.run(&domain, &mut values);
                if hc4_revise(tape, &mut values, &vec![Interval::ALL; tape.outputs.len()], &mut domain) {
                    for i in (0..variables.len()).filter(|&i| !variables[i].integer) {
                        ranges[i] = domain[i];
                    }
                }
            }
        }
        let axes =
            ranges.into_iter().zip(variables).zip(found).map(|((range, variable), marks)| match variable.length {
                Some(length) => Axis::with_length(range, length),
                None => Axis::new(range, variable.integer, marks),
            });
        let periods = periods::of(tapes, variables.len());
        let with_period =
            |(axis, period): (Axis, Option<f64>)| Axis { period: period.filter(|_| !axis.integer), ..axis };
        Self { axes: axes.zip(periods).map(with_period).collect() }
    }

    pub fn len(&self) -> usize {
        self.axes.len()
    }

    pub fn units(&self) -> Vec<f64> {
        self.axes.iter().map(|axis| axis.unit).collect()
    }

    /// Each variable's first landmark.
    pub fn origin(&self) -> Vec<f64> {
        self.axes.iter().map(Axis::centre).collect()
    }

    /// A point in the box, or near the landmarks where there is none.
    pub fn near_point(&self, random: &mut Random) -> Vec<f64> {
        self.axes.iter().map(|axis| axis.sample(None, random)).collect()
    }

    /// Like [`Self::near_point`], but now and then at any scale from tiny to huge.
    pub fn any_point(&self, x: &mut [f64], random: &mut Random) {
        // Half the points lie within a few widths of a landmark, and a fifth range over all physical scales.
        let decades: f64 = match random.random_range(0..10) {
            0..5 => random.random_range(-0.3..0.8),
            5..8 => random.random_range(-2.0..3.5),
            _ => random.random_range(-10.0..14.0),
        };
        let spread = 10f64.powf(decades);
        // A box can hide a feature far smaller than itself, and variables need not share one scale.
        let ignore_box = random.random_ratio(1, 12);
        let mixed = random.random_ratio(1, 4);
        for (x, axis) in x.iter_mut().zip(&self.axes) {
            let spread = || if mixed { spread.powf(random.random_range(-0.5..1.5)) } else { spread };
            let spread = (!axis.boxed || ignore_box).then(spread);
            *x = axis.sample(spread, random);
        }
    }

    /// Whether each coordinate is in its box, or else within so many units of its first landmark.
    pub fn is_within(&self, x: &[f64], units: f64) -> bool {
        x.iter().zip(&self.axes).all(|(&x, axis)| axis.boxed || (x - axis.centre()).abs() < units * axis.unit)
    }

    /// The greatest [`Axis::distance_out`] of any coordinate.
    pub fn distance_out(&self, x: &[f64]) -> f64 {
        x.iter().zip(&self.axes).map(|(&x, axis)| axis.distance_out(x)).fold(0.0, f64::max)
    }

    /// The nearest point to `x` that the variables can take, after reflection.
    pub fn admit(&self, mut x: Vec<f64>) -> Vec<f64> {
        x.iter_mut().zip(&self.axes).for_each(|(x, axis)| *x = axis.admit(*x));
        x
    }

    pub fn clamp(&self, x: &mut [f64]) {
        x.iter_mut().zip(&self.axes).for_each(|(x, axis)| *x = x.clamp(axis.range.lo, axis.range.hi));
    }

    /// The largest difference between two points, in units, or relative to their size where that is greater.
    pub fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let each =
            a.iter().zip(b).zip(&self.axes).map(|((a, b), axis)| (a - b).abs() / (axis.unit + RELATIVE_UNIT * a.abs()));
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
