//! A formula on the Chebyshev points of one stretch: its integrals by Clenshaw and Curtis's rule, and whether the points miss
//! something.
//!
//! Samples cannot show a peak that lies between them, but intervals can. Plain enclosures are too wide for that, since they
//! forget that two operands move together. So where two do, the result is held to what its samples show, and only
//! functions are asked whether their enclosure far exceeds their samples.

use crate::interval::{Decoration, Interval};
use crate::ir::lanes::routines;
use crate::ir::lanes::simd::Width;
use crate::ir::{Id, Node, Scalar, Tape};
use std::sync::LazyLock;

pub const POINTS: usize = 32;
pub type Row = [f64; POINTS];

/// The last coefficients of the Chebyshev series, which estimate the error.
const TAIL: usize = 3;
/// An enclosure may exceed the samples by this share of their size, beside their spread.
const ROUNDING: f64 = 1e-9;

struct Rule {
    /// From 0 to 1, ascending.
    places: Row,
    weights: Row,
    tail: [Row; TAIL],
}

static RULE: LazyLock<Rule> = LazyLock::new(|| {
    let degree = (POINTS - 1) as f64;
    let angle = |j: usize| std::f64::consts::PI * j as f64 / degree;
    let half_at_ends = |j: usize| if j == 0 || j == POINTS - 1 { 0.5 } else { 1.0 };
    // What sample `j` adds to the coefficient of order `k`.
    let share = |k: usize, j: usize| 2.0 / degree * half_at_ends(k) * half_at_ends(j) * (k as f64 * angle(j)).cos();
    Rule {
        places: std::array::from_fn(|j| (0.5 * angle(j)).sin().powi(2)),
        weights: std::array::from_fn(|j| (0..POINTS).step_by(2).map(|k| share(k, j) / (1.0 - (k * k) as f64)).sum()),
        tail: std::array::from_fn(|back| std::array::from_fn(|j| share(POINTS - 1 - back, j))),
    }
});

/// The points from one end to the other, each measured from the nearer.
pub fn points(from: f64, to: f64) -> Row {
    let places = &RULE.places;
    std::array::from_fn(|j| {
        if j < POINTS / 2 { from + (to - from) * places[j] } else { to - (to - from) * places[POINTS - 1 - j] }
    })
}

/// An integral, that of its integrand's size, and an estimate of its error.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub value: f64,
    pub size: f64,
    pub error: f64,
}

impl std::ops::AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        *self = Self { value: self.value + other.value, size: self.size + other.size, error: self.error + other.error };
    }
}

impl Sum {
    pub fn of(samples: &Row, length: f64) -> Self {
        let rule = &*RULE;
        let weighed = |weights: &Row| crate::linalg::dot(weights, samples);
        let size = crate::linalg::dot(&rule.weights, &samples.map(f64::abs));
        let error: f64 = rule.tail.iter().map(|weights| weighed(weights).abs()).sum();
        Self { value: length * weighed(&rule.weights), size: length * size, error: length * error }
    }
}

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

#[inline]
fn combine(row: &mut Row, a: &Row, b: &Row, operate: impl Fn(f64, f64) -> f64) {
    for j in 0..POINTS {
        row[j] = operate(a[j], b[j]);
    }
}

impl<'a> Sampler<'a> {
    pub fn new(tape: &'a Tape, arguments: &'a [f64]) -> Self {
        Self { tape, arguments, rows: vec![[0.0; POINTS]; tape.nodes.len()], ranges: Vec::new() }
    }

    pub fn run(&mut self, times: &Row) {
        if self.tape.has_operators() {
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
                Node::Total(repeated, _) if self.tape.loops[repeated as usize].operator.is_some() => {
                    extremes(row).map_or(Interval::ALL, |[least, most]| Interval::new(least.1, most.1))
                }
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
                    // Between samples, a smooth value passes its extreme by less than it steps there.
                    let step = |(j, x): (usize, f64)| {
                        (x - row[j.max(1) - 1]).abs().max((x - row[(j + 1).min(POINTS - 1)]).abs())
                    };
                    let seen = Interval::new(least.1 - step(least), most.1 + step(most));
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
