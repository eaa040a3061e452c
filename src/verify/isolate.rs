//! Isolates every critical point by bisection and Krawczyk's test (Moore and Jones 1977): in the interior, and on
//! each face of the bounds.

use super::boxes::{bisect, is_interior, midpoint};
use super::exterior::Frame;
use super::krawczyk::{stationary_image, tighten};
use super::ray::Ray;
use super::verdict::{Classification, true_place};
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::model::Variable;
use crate::nlp::Nlp;

/// Variables past which bisection is hopeless: the faces alone number three to this power.
const MOST_VARIABLES: usize = 5;
/// Boxes are cut off centre, since critical points favour round numbers.
const CUT: f64 = 0.4863;
/// In units. A box this small that is still undecided holds a degenerate point, a kink or a pole.
const SMALLEST: f64 = 1e-9;
/// Each box is tested widened by this share, so that a point on a cut is strictly inside one of its two boxes.
const OVERLAP: f64 = 0.03;

// Efforts, all chosen by trial.
/// What a box costs beyond its tapes, in interval operations.
const BOX_OVERHEAD: usize = 100;
/// With work for fewer boxes than this, nothing is tried.
const FEWEST_BOXES: u64 = 50;
/// More undecided boxes than this lie along a curve of critical points, which has no end.
const MOST_UNDECIDED: usize = 200;
/// A cone at infinity is tried for each so many boxes, within these limits.
const BOXES_FOR_A_CONE: u64 = 100;
const FEWEST_CONES: u64 = 4;
const MOST_CONES: u64 = 400;
/// Where no frame is proved to hold every critical point, the given one is searched, enlarged so many times.
const UNPROVED_REACH: f64 = 3.0;

/// A place that the search ended at.
pub enum Find {
    /// A critical point, to rounding error.
    Critical(Vec<f64>),
    /// The middle of an undecided box on which the function is smooth.
    Degenerate(Vec<f64>),
    /// The middle of an undecided box on which it is only continuous.
    Kink(Vec<f64>),
}

/// A box on one face that holds exactly one critical point.
struct Trap {
    sides: Vec<Interval>,
    free: Vec<usize>,
}

impl Trap {
    /// Whether a verified critical point is the one in this box.
    fn holds(&self, class: &Classification) -> bool {
        let Some(enclosure) = class.enclosure() else { return false };
        let is_on_face = |i: usize| self.free.contains(&i) || enclosure[i].contains(self.sides[i].lo);
        class.free == self.free.len()
            && is_interior(enclosure, &self.sides, &self.free)
            && (0..enclosure.len()).all(is_on_face)
    }
}

/// What the search established.
pub struct Isolation {
    finds: Vec<Find>,
    traps: Vec<Trap>,
    /// Whether every critical point is in a trap.
    is_exhaustive: bool,
    variables: usize,
}

/// That a list holds every critical point of a function, and that none is degenerate.
#[derive(Clone, Copy)]
pub struct Census {
    variables: usize,
    minima: usize,
}

impl Census {
    pub fn variables(self) -> usize {
        self.variables
    }

    /// The number of local minima.
    pub fn minima(self) -> usize {
        self.minima
    }
}

impl Isolation {
    /// `frame` holds the critical points that are known.
    pub fn search(nlp: &Nlp, frame: &Frame, budget: &Budget) -> Self {
        let n = nlp.len();
        let mut found = Self { finds: Vec::new(), traps: Vec::new(), is_exhaustive: false, variables: n };
        if n > MOST_VARIABLES {
            return found;
        }
        let mut boxes_left = budget.interval_work() / ((n + 1) * nlp.gradient_tape().size() + BOX_OVERHEAD) as u64;
        if boxes_left < FEWEST_BOXES {
            return found;
        }
        let cones = (boxes_left / BOXES_FOR_A_CONE).clamp(FEWEST_CONES, MOST_CONES) as usize;
        let holds_all = |frame: &Frame| frame.holds_outside(cones, budget, |cone| has_no_critical_point(nlp, cone));
        let proved = frame.candidates(&nlp.region.origin()).find(holds_all);
        found.is_exhaustive = proved.is_some();
        let frame = proved.unwrap_or_else(|| frame.scaled(UNPROVED_REACH));

        let ranges: Vec<Interval> = nlp.variables.iter().map(|variable| variable.range()).collect();
        let units = nlp.region.units();
        let mut pending = faces(&frame.inner(), &ranges);
        let mut undecided = 0;
        while let Some(sides) = pending.pop() {
            if boxes_left == 0 || undecided > MOST_UNDECIDED || budget.is_over() {
                found.is_exhaustive = false;
                break;
            }
            boxes_left -= 1;
            let Some(decoration) = found.examine(nlp, &sides, &ranges) else { continue };
            if let Some(halves) = bisect(&sides, &units, CUT, SMALLEST) {
                pending.extend(halves);
                continue;
            }
            found.is_exhaustive = false;
            undecided += 1;
            match decoration {
                Decoration::Smooth => found.finds.push(Find::Degenerate(midpoint(&sides))),
                Decoration::Continuous => found.finds.push(Find::Kink(midpoint(&sides))),
                Decoration::Defined | Decoration::Partial => {}
            }
        }
        found
    }

    /// Excludes the box, or records the one critical point in it. If neither can be done, returns its decoration.
    fn examine(&mut self, nlp: &Nlp, sides: &[Interval], ranges: &[Interval]) -> Option<Decoration> {
        let free: Vec<usize> = (0..sides.len()).filter(|&i| !sides[i].is_point()).collect();
        let widened = |(&side, variable): (&Interval, &Variable)| {
            let overlap = Interval::UNIT * Interval::point(OVERLAP * side.width());
            if side.is_point() { true_place(variable, side.lo) } else { side + overlap }
        };
        let wide: Vec<Interval> = sides.iter().zip(&nlp.variables).map(widened).collect();
        // Whether a variable surely can move downhill: it is free, or its slope pushes it off its bound.
        let can_descend = |i: usize, slope: Interval| {
            has_sign(slope) && (free.contains(&i) || !nlp.region.is_blocked(i, sides[i].lo, slope.mid()))
        };
        let gradient = nlp.gradient_tape().values(&wide);
        let decoration = gradient[0].decoration;
        let is_sloped = (0..sides.len()).any(|i| can_descend(i, gradient[i + 1]));
        if gradient[0].is_empty() || (is_sloped && decoration >= Decoration::Continuous) {
            return None;
        }
        if decoration < Decoration::Smooth {
            return Some(decoration);
        }
        let Some(image) = stationary_image(nlp, &wide, &nlp.hessian_tape().values(&wide), &free) else {
            return Some(decoration);
        };
        let misses = |image: &[Interval]| free.iter().any(|&i| image[i].meet(sides[i]).is_empty());
        if misses(&image.sides) {
            return None;
        }
        if !image.proves_one_zero() {
            return Some(decoration);
        }

        let zero = tighten(nlp, image.sides, &free);
        let gradient = nlp.gradient_tape().values(&zero);
        let on_bounds: Vec<usize> =
            (0..sides.len()).filter(|&i| sides[i].is_point() && !ranges[i].is_point()).collect();
        if misses(&zero) || on_bounds.iter().any(|&i| can_descend(i, gradient[i + 1])) {
            return None;
        }
        // A point that may or may not be on a bound, or be held by one, cannot be counted.
        let inner: Vec<Interval> = nlp.variables.iter().map(inner_range).collect();
        self.is_exhaustive &= is_interior(&zero, &inner, &free) && on_bounds.iter().all(|&i| has_sign(gradient[i + 1]));
        let mut x = midpoint(&zero);
        nlp.region.clamp(&mut x);
        self.finds.push(Find::Critical(x));
        self.traps.push(Trap { sides: wide, free });
        None
    }

    pub fn finds(&self) -> &[Find] {
        &self.finds
    }

    /// Whether every critical point is among those `listed`.
    pub fn is_covered_by(&self, listed: &[&Classification]) -> bool {
        self.is_exhaustive && self.traps.iter().all(|trap| listed.iter().any(|class| trap.holds(class)))
    }

    /// If those `listed` are the critical points, each once, and nothing else.
    pub fn census(&self, listed: &[&Classification]) -> Option<Census> {
        let is_trapped = |class: &&Classification| self.traps.iter().any(|trap| trap.holds(class));
        let holds_one = |trap: &Trap| listed.iter().filter(|class| trap.holds(class)).count() == 1;
        if !(self.is_exhaustive && listed.iter().all(is_trapped) && self.traps.iter().all(holds_one)) {
            return None;
        }
        Some(Census { variables: self.variables, minima: listed.iter().filter(|class| class.index == 0).count() })
    }
}

/// What is surely within the true bounds, which need not be doubles.
fn inner_range(variable: &Variable) -> Interval {
    let end = |bound: f64, inner: f64| if bound.is_finite() { inner } else { bound };
    let lower = variable.lower.at;
    let upper = variable.upper.at;
    Interval::new(end(lower.value, lower.range.hi), end(upper.value, upper.range.lo))
}

fn has_sign(slope: Interval) -> bool {
    !slope.contains(0.0) && slope.decoration > Decoration::Partial
}

/// Whether some variable can move downhill everywhere in the cone. One with a bound may rest on it, whatever the slope.
fn has_no_critical_point(nlp: &Nlp, cone: &[Ray]) -> bool {
    let gradient = nlp.gradient_tape().values(cone);
    let can_descend = |i: usize| {
        let range = inner_range(&nlp.variables[i]);
        let slope = gradient[i + 1].range;
        let has_room = if slope.lo > 0.0 { cone[i].range.lo > range.lo } else { cone[i].range.hi < range.hi };
        has_sign(slope) && has_room
    };
    gradient[0].range.decoration == Decoration::Smooth && (0..cone.len()).any(can_descend)
}

/// Each choice of free, at the lower bound or at the upper bound, for each variable.
fn faces(inner: &[Interval], ranges: &[Interval]) -> Vec<Vec<Interval>> {
    let mut faces = vec![Vec::new()];
    for (&side, range) in inner.iter().zip(ranges) {
        let ends = [range.lo, range.hi].into_iter().filter(|&end| !side.is_point() && side.contains(end));
        let choices: Vec<Interval> = ends.map(Interval::point).chain([side]).collect();
        faces = faces.iter().flat_map(|face| choices.iter().map(|&choice| [&face[..], &[choice]].concat())).collect();
    }
    faces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verify::classify;

    #[test]
    fn a_census_needs_every_critical_point() {
        let nlp = crate::testing::nlp("x^4 - 2x^2");
        let frame = Frame::around(nlp.outer(), &nlp.region.units(), std::iter::empty());
        let isolation = Isolation::search(&nlp, &frame, &Budget::plain());
        let classes = [-1.0, 0.0, 1.0].map(|x| classify(&nlp, &[x], &mut nlp.compiled.evaluator(), &Budget::plain()));
        let listed = classes.each_ref();
        assert_eq!(isolation.census(&listed).unwrap().minima(), 2);
        assert!(isolation.census(&listed[1..]).is_none());
        assert!(isolation.census(&[&listed[..], &listed[..1]].concat()).is_none());
    }
}
