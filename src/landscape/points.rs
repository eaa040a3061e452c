//! The list of critical points, each kept once.

use crate::codegen::Evaluator;
use crate::nlp::{Found, Nlp};
use crate::outcome::Verdict;
use crate::verify::{Classification, classify_on};

/// The most points that one group of coupled variables may list.
pub const MOST_POINTS: usize = 4000;

#[derive(Clone)]
pub struct Point {
    pub at: Found,
    pub class: Classification,
    /// How far the value may be from the true one.
    pub noise: f64,
    pub is_minimum: bool,
    /// Whether other degenerate points of the same value were left out, as on the floor of a valley.
    pub has_copies: bool,
    /// For a pass, the minima on its two sides.
    pub joins: Option<[usize; 2]>,
}

impl Point {
    pub fn ties(&self, other: &Self) -> bool {
        (self.at.value - other.at.value).abs() <= self.noise + other.noise
    }
}

pub struct Points<'a> {
    pub nlp: &'a Nlp,
    pub evaluator: Evaluator<'a>,
    pub list: Vec<Point>,
}

impl<'a> Points<'a> {
    pub fn new(nlp: &'a Nlp) -> Self {
        Self { nlp, evaluator: nlp.compiled.evaluator(), list: Vec::new() }
    }

    /// The point's place in the list, to which it is added if it is new.
    pub fn admit(&mut self, x: Vec<f64>) -> Option<usize> {
        let (nlp, region) = (self.nlp, &self.nlp.region);
        let is_same = |known: &Point| {
            region.distance(&known.at.x, &x) < if known.class.verdict == Verdict::Nondegenerate { 1e-8 } else { 1e-4 }
        };
        if let Some(known) = self.list.iter().position(is_same) {
            return Some(known);
        }
        let point = self.judge(x)?;
        let is_copy = |known: &Point| {
            let both_flat = [known, &point].iter().all(|each| each.class.verdict != Verdict::Nondegenerate);
            let is_valley = nlp.len() > 1 && known.class.verdict == Verdict::Degenerate;
            let between = || known.at.x.iter().zip(&point.at.x).map(|(a, b)| 0.382 * a + 0.618 * b).collect();
            both_flat && known.ties(&point) && (is_valley || nlp.found(between()).value == point.at.value)
        };
        if let Some(known) = self.list.iter().position(is_copy) {
            self.list[known].has_copies = true;
            return Some(known);
        }
        (self.list.len() < MOST_POINTS).then(|| {
            self.list.push(point);
            self.list.len() - 1
        })
    }

    pub fn judge(&mut self, x: Vec<f64>) -> Option<Point> {
        let (nlp, mut gradient) = (self.nlp, vec![0.0; x.len()]);
        self.evaluator.gradient(&x, &mut gradient);
        let at = Some(nlp.found(x)).filter(|at| at.value.is_finite())?;
        let (x, region) = (&at.x, &nlp.region);
        let free: Vec<usize> = (0..x.len()).filter(|&i| !region.is_blocked(i, x[i], gradient[i])).collect();
        let class = classify_on(nlp, region, x, &free, &mut self.evaluator);
        let noise = match class.enclosure() {
            Some(enclosure) => nlp.tape().value(enclosure).width(),
            // A flat point is located only roughly, and its value with it.
            None => 4.0 * nlp.rounding_error(x) + 1e-12 * at.value.abs() + 1e-20 * self.relief(),
        };
        Some(Point { is_minimum: class.index == 0, at, class, noise, has_copies: false, joins: None })
    }

    /// How much the function changes over a unit, roughly.
    fn relief(&self) -> f64 {
        let at = |share: f64| {
            let x = self.nlp.region.axes.iter().map(|axis| axis.fold(axis.landmarks[0].centre + share * axis.unit));
            self.nlp.found(x.collect()).value
        };
        Some((at(0.41) - at(-0.13)).abs()).filter(|relief| relief.is_finite()).unwrap_or(0.0)
    }
}
