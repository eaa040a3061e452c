//! The list of critical points, each kept once. None is ever dropped, since the list may be claimed complete.

use crate::budget::{Activity, Meter};
use crate::codegen::Evaluator;
use crate::interval::Interval;
use crate::nlp::{Found, Nlp};
use crate::outcome::Verdict;
use crate::verify::{Classification, classify, overlap};

/// The most points that one group of coupled variables may list.
pub const MOST_POINTS: usize = 4000;

/// In units, the distance within which a point is a listed one. Rounding blurs a degenerate point much more.
const SAME_REGULAR: f64 = 1e-8;
const SAME_DEGENERATE: f64 = 1e-4;
/// Where a floor between two points is sampled. The golden section avoids the round numbers of a periodic formula.
const BETWEEN: f64 = 0.618;
/// An unverified point's value is in doubt by so many rounding errors, a share of itself and a share of the relief.
const NOISE_ROUNDINGS: f64 = 4.0;
const NOISE_OF_VALUE: f64 = 1e-12;
const NOISE_OF_RELIEF: f64 = 1e-20;
/// In units from the landmarks, two places that no symmetry relates.
const RELIEF_PLACES: [f64; 2] = [0.41, -0.13];

#[derive(Clone)]
pub struct Point {
    pub at: Found,
    pub class: Classification,
    /// How far the value may be from the true one.
    pub noise: f64,
    pub is_minimum: bool,
    pub is_maximum: bool,
    /// Whether other degenerate points of the same value were left out, as on the floor of a valley.
    pub has_copies: bool,
    /// For a pass, the minima on its sides: two, unless it is degenerate. Otherwise empty.
    pub joins: Vec<usize>,
}

impl Point {
    pub fn is_pass(&self) -> bool {
        !self.joins.is_empty()
    }

    pub fn ties(&self, other: &Self) -> bool {
        (self.at.value - other.at.value).abs() <= self.noise + other.noise
    }

    pub(super) fn is_above(&self, other: &Found) -> bool {
        other.value < self.at.value - self.noise
    }

    /// Whether their enclosures overlap, if both have one.
    fn overlaps(&self, other: &Self) -> Option<bool> {
        Some(overlap(self.class.enclosure()?, other.class.enclosure()?))
    }
}

pub struct Points<'a> {
    pub nlp: &'a Nlp,
    pub evaluator: Evaluator<'a>,
    pub list: Vec<Point>,
    /// The work of one Newton step.
    pub step_cost: u64,
    /// Whether a point was left out because it lies on a strict bound. The formula then falls towards no minimum there.
    pub has_open_end: bool,
    /// Once its work is spent, the hunt ends. Once its time is, no point is added or followed either.
    pub meter: Meter<'a>,
}

impl<'a> Points<'a> {
    pub fn new(nlp: &'a Nlp, step_cost: u64, meter: Meter<'a>) -> Self {
        Self { nlp, evaluator: nlp.compiled.evaluator(), list: Vec::new(), step_cost, has_open_end: false, meter }
    }

    /// Records an activity in the run's statistics. Its gains are the points that it adds.
    pub fn account<T>(&mut self, activity: Activity, act: impl FnOnce(&mut Self) -> T) -> T {
        let budget = self.meter.budget;
        let spent = self.meter.spent();
        let listed = self.list.len();
        budget.account(activity, |tally| {
            let result = act(self);
            tally.work = self.meter.spent() - spent;
            tally.gains = (self.list.len() - listed) as u64;
            result
        })
    }

    pub fn classes(&self) -> Vec<&Classification> {
        self.list.iter().map(|point| &point.class).collect()
    }

    /// The point's place in the list, to which it is added if it is new.
    pub fn admit(&mut self, x: Vec<f64>) -> Option<usize> {
        if let Some(known) = self.list.iter().position(|known| self.is_near(known, &x)) {
            return Some(known);
        }
        let point = self.judge(x)?;
        if let Some(known) = self.list.iter().position(|known| known.overlaps(&point) == Some(true)) {
            return Some(known);
        }
        if let Some(known) = self.list.iter().position(|known| self.share_a_floor(known, &point)) {
            self.list[known].has_copies = true;
            return Some(known);
        }
        if self.list.len() >= MOST_POINTS {
            return None;
        }
        self.list.push(point);
        Some(self.list.len() - 1)
    }

    /// Adds a point that is known to rounding error. It is new, however near to others, if their enclosures are apart.
    pub fn admit_isolated(&mut self, x: Vec<f64>) {
        if !self.list.iter().any(|known| self.is_near(known, &x)) {
            self.admit(x);
        } else if self.list.len() < MOST_POINTS
            && let Some(point) = self.judge(x)
            && self.list.iter().all(|known| !self.is_near(known, &point.at.x) || known.overlaps(&point) == Some(false))
        {
            self.list.push(point);
        }
    }

    fn is_near(&self, known: &Point, x: &[f64]) -> bool {
        let reach = if known.class.verdict == Verdict::Nondegenerate { SAME_REGULAR } else { SAME_DEGENERATE };
        self.nlp.region.distance(&known.at.x, x) < reach
    }

    /// Whether two points seem to lie in one level valley or on one plateau.
    fn share_a_floor(&self, known: &Point, new: &Point) -> bool {
        if [known, new].iter().any(|point| point.class.verdict == Verdict::Nondegenerate) || !known.ties(new) {
            return false;
        }
        // A valley may curve, so the straight line between its points says nothing.
        if self.nlp.len() > 1 && known.class.verdict == Verdict::Degenerate {
            return true;
        }
        let between = known.at.x.iter().zip(&new.at.x).map(|(a, b)| (1.0 - BETWEEN) * a + BETWEEN * b);
        (self.nlp.found(between.collect()).value - new.at.value).abs() <= known.noise + new.noise
    }

    fn judge(&mut self, x: Vec<f64>) -> Option<Point> {
        let nlp = self.nlp;
        let at = nlp.found(x);
        if !at.value.is_finite() {
            return None;
        }
        let x = &at.x;
        if nlp.variables.iter().zip(x).any(|(variable, &x)| variable.excludes(x)) {
            self.has_open_end = true;
            return None;
        }
        let class = classify(nlp, x, &mut self.evaluator, self.meter.budget);
        if class.verdict == Verdict::Unknown && self.meter.budget.is_over() {
            return None;
        }
        let noise = match class.enclosure() {
            Some(enclosure) => self.doubt_in_value(x, enclosure),
            // A flat point is located only roughly, and its value with it.
            None => {
                NOISE_ROUNDINGS * nlp.rounding_error(x)
                    + NOISE_OF_VALUE * at.value.abs()
                    + NOISE_OF_RELIEF * self.relief()
            }
        };
        let is_minimum = class.index == 0 && class.verdict != Verdict::Unknown;
        let is_maximum = class.index == nlp.len();
        Some(Point { is_minimum, is_maximum, at, class, noise, has_copies: false, joins: Vec::new() })
    }

    /// How far the value at `x` may be from that of the critical point in `enclosure`. A stiff valley fills the box
    /// with high walls, but the slope falls to zero on the way from `x` to that point, so the slope at `x` says more.
    fn doubt_in_value(&self, x: &[f64], enclosure: &[Interval]) -> f64 {
        let at_point = self.nlp.gradient_tape().values(&Interval::points(x));
        let slopes = at_point[1..].iter().zip(enclosure);
        let fall: f64 = slopes.map(|(slope, side)| slope.magnitude() * side.width()).sum();
        self.nlp.tape().value(enclosure).width().min(at_point[0].width() + fall)
    }

    /// How much the function changes over a unit, roughly.
    fn relief(&self) -> f64 {
        let at = |share: f64| {
            let x = self.nlp.region.axes.iter().map(|axis| axis.fold(axis.landmarks[0].centre + share * axis.unit));
            self.nlp.found(x.collect()).value
        };
        let [one, other] = RELIEF_PLACES.map(at);
        let relief = (one - other).abs();
        if relief.is_finite() { relief } else { 0.0 }
    }
}
