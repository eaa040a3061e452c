//! A vector of BFGS descents. Their points, directions and curvatures lie across the lanes, so that a step of all of
//! them is vector code. Steps are projected onto the bounds (Bertsekas, 1982).

use super::Goal;
use super::curvature::{Curvature, Pair};
use super::line_search::{LineSearch, NewDirection, Next, Trial};
use crate::codegen::Lines;
use crate::ir::lanes::simd::{Chosen, Line, VECTOR, lanes_of};
use crate::nlp::region::Region;
use fearless_simd::{f64x8, mask64x8, prelude::*};

/// The region, laid out for vector loops.
pub struct Bounds {
    axes: Vec<Bound>,
    /// The square of each variable's unit.
    metric: Vec<f64>,
    is_boxed: bool,
}

struct Bound {
    lo: f64,
    hi: f64,
    inverse_unit: f64,
    /// An integer, or a variable with one value.
    is_fixed: bool,
}

impl Bounds {
    pub fn new(region: &Region) -> Self {
        let bounds = region.axes.iter().map(|axis| Bound {
            lo: axis.range.lo.max(-f64::MAX),
            hi: axis.range.hi.min(f64::MAX),
            inverse_unit: 1.0 / axis.unit,
            is_fixed: axis.integer || axis.range.is_point(),
        });
        Self {
            axes: bounds.collect(),
            metric: region.axes.iter().map(|axis| axis.unit * axis.unit).collect(),
            is_boxed: region.axes.iter().all(|axis| axis.boxed),
        }
    }
}

/// One variable in every lane.
#[derive(Clone, Copy)]
struct Coordinate {
    x: Line,
    direction: Line,
    /// 1 where it can move downhill, and 0 in the active set.
    is_free: Line,
}

pub struct Descents {
    pub searches: [LineSearch; VECTOR],
    coordinates: Vec<Coordinate>,
    /// Zero in the active set.
    gradient: Vec<Line>,
    curvature: Curvature,
    /// Working memory for one step.
    step: Vec<Line>,
    change: Vec<Line>,
}

impl Descents {
    pub fn new(n: usize) -> Self {
        Self {
            searches: [LineSearch::new(Goal::bottom(0)); VECTOR],
            coordinates: vec![Coordinate { x: Line::ZERO, direction: Line::ZERO, is_free: Line::ZERO }; n],
            gradient: vec![Line::ZERO; n],
            curvature: Curvature::new(n),
            step: vec![Line::ZERO; n],
            change: vec![Line::ZERO; n],
        }
    }

    /// The next evaluation in this lane is of a starting point.
    pub fn begin(&mut self, lane: usize, goal: Goal) {
        self.searches[lane] = LineSearch::new(goal);
        self.curvature.forget(lane);
    }

    pub fn read(&self, lane: usize, x: &mut [f64]) {
        x.iter_mut().zip(&self.coordinates).for_each(|(x, coordinate)| *x = coordinate.x.0[lane]);
    }

    fn lines(&mut self) -> impl Iterator<Item = &mut Line> {
        let coordinates = self.coordinates.iter_mut().flat_map(|c| [&mut c.x, &mut c.direction, &mut c.is_free]);
        coordinates.chain(&mut self.gradient).chain(self.curvature.lines())
    }

    /// Moves a descent from one lane of `vectors`, counted through them all, to another.
    pub fn relocate(vectors: &mut [Self], from: usize, to: usize) {
        let source = &mut vectors[from / VECTOR];
        let lane = from % VECTOR;
        let search = source.searches[lane];
        let counts = source.curvature.counts(lane).map(|count| *count);
        let numbers: Vec<f64> = source.lines().map(|line| line.0[lane]).collect();
        let target = &mut vectors[to / VECTOR];
        let lane = to % VECTOR;
        target.searches[lane] = search;
        target.curvature.counts(lane).into_iter().zip(counts).for_each(|(slot, count)| *slot = count);
        target.lines().zip(numbers).for_each(|(line, number)| line.0[lane] = number);
    }

    /// Takes the evaluations of the first `count` lanes, and writes their next trial points. Returns the lanes whose
    /// descents are over.
    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, simd: S, bounds: &Bounds, mut trial: Lines, count: usize) -> u64 {
        let [predicted, still_predicted, product, square] = self.measure(simd, bounds, &trial);
        // Sets of lanes, one bit for each.
        let mut moving = 0;
        let mut learning = 0;
        let mut aiming = 0;
        let mut over = 0;
        for lane in 0..count {
            let search = &mut self.searches[lane];
            let value = trial.values.0[lane];
            let bit = 1 << lane;
            let next =
                search.judge(Trial { value, predicted: predicted[lane], still_predicted: still_predicted[lane] });
            match next {
                Next::Retry => continue,
                Next::Begin => moving |= bit,
                Next::Accept => (moving, learning) = (moving | bit, learning | bit),
                Next::Restart => self.curvature.forget(lane),
                Next::End => {}
            }
            if next != Next::End && search.may_go_on() { aiming |= bit } else { over |= bit }
        }
        let pair = Pair { step: &self.step, change: &self.change, product, square };
        self.curvature.learn(simd, pair, &bounds.metric, mask64x8::from_bitmask(simd, learning & aiming));
        self.move_to(simd, bounds, &trial, Chosen::new(mask64x8::from_bitmask(simd, moving)));
        if aiming != 0 {
            let [slope, longest, farthest] = self.choose_directions(simd, bounds, aiming);
            for lane in lanes_of(aiming) {
                let updates = self.curvature.updates[lane];
                let new =
                    NewDirection { slope: slope[lane], longest: longest[lane], farthest: farthest[lane], updates };
                over |= u64::from(!self.searches[lane].aim(new, bounds.is_boxed)) << lane;
            }
        }
        let lengths = Line(std::array::from_fn(|lane| self.searches[lane].length)).get(simd);
        for ((point, c), bound) in trial.points_mut().zip(&self.coordinates).zip(&bounds.axes) {
            point.set(lengths.mul_add(c.direction.get(simd), c.x.get(simd)).max(bound.lo).min(bound.hi));
        }
        over
    }

    /// Notes the step and the change in the gradient. Returns the two decreases of a [`Trial`], and the two products
    /// of a [`Pair`].
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, bounds: &Bounds, trial: &Lines) -> [f64x8<S>; 4] {
        let n = bounds.metric.len();
        let zero = f64x8::splat(simd, 0.0);
        let [mut before, mut after, mut product, mut square] = [zero; 4];
        let coordinates = &self.coordinates[..n];
        let gradient = &self.gradient[..n];
        let steps = &mut self.step[..n];
        let changes = &mut self.change[..n];
        for (i, (point, slope)) in (0..n).zip(trial.points_and_slopes()) {
            let step = point.get(simd) - coordinates[i].x.get(simd);
            let slope = coordinates[i].is_free.get(simd).simd_gt(0.0).select(slope.get(simd), zero);
            let change = slope - gradient[i].get(simd);
            before = step.mul_add(gradient[i].get(simd), before);
            after = step.mul_add(slope, after);
            product = step.mul_add(change, product);
            square = (change * bounds.metric[i]).mul_add(change, square);
            steps[i].set(step);
            changes[i].set(change);
        }
        [-before, -after, product, square]
    }

    #[inline(always)]
    fn move_to<S: Simd>(&mut self, simd: S, bounds: &Bounds, trial: &Lines, lanes: Chosen<S>) {
        let zero = f64x8::splat(simd, 0.0);
        let one = f64x8::splat(simd, 1.0);
        let variables = self.coordinates.iter_mut().zip(&mut self.gradient).zip(&bounds.axes);
        for (((coordinate, gradient), bound), (x, slope)) in variables.zip(trial.points_and_slopes()) {
            let x = x.get(simd);
            let slope = slope.get(simd);
            coordinate.x.set_where(lanes, x);
            if !bound.is_fixed {
                let is_blocked =
                    (x.simd_le(bound.lo) & slope.simd_gt(0.0)) | (x.simd_ge(bound.hi) & slope.simd_lt(0.0));
                coordinate.is_free.set_where(lanes, is_blocked.select(zero, one));
                gradient.set_where(lanes, is_blocked.select(zero, slope));
            }
        }
    }

    /// Sets the quasi-Newton direction on the free variables, and returns the three numbers of a [`NewDirection`].
    #[inline(always)]
    fn choose_directions<S: Simd>(&mut self, simd: S, bounds: &Bounds, lanes: u64) -> [f64x8<S>; 3] {
        self.curvature.apply(simd, &self.gradient, &bounds.metric, lanes, &mut self.step);
        let lanes = Chosen::new(mask64x8::from_bitmask(simd, lanes));
        let [mut slope, mut longest, mut farthest] = [f64x8::splat(simd, 0.0); 3];
        let variables = self.coordinates.iter_mut().zip(&self.gradient).zip(&self.step);
        for (((coordinate, gradient), ascent), bound) in variables.zip(&bounds.axes) {
            let direction = -ascent.get(simd) * coordinate.is_free.get(simd);
            coordinate.direction.set_where(lanes, direction);
            slope = direction.mul_add(gradient.get(simd), slope);
            longest = longest.max(direction.abs() * bound.inverse_unit);
            farthest = farthest.max(coordinate.x.get(simd).abs() * bound.inverse_unit);
        }
        [slope, longest, farthest]
    }
}
