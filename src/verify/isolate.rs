//! Isolates every critical point as a zero of the gradient: in the interior, and on each face of the bounds.

use super::boxes::{bisect, is_interior, midpoint};
use super::branch::{CUT, Equations, Pruned, branch_and_prune, clusters};
use super::exterior::Frame;
use super::krawczyk::{stationary_image, tighten};
use super::ray::Ray;
use super::value::{inner_range, true_place};
use super::verdict::Classification;
use crate::budget::{Activity, Budget, INTERVAL_COST, Meter};
use crate::interval::{Decoration, Interval};
use crate::model::Variable;
use crate::nlp::Nlp;
use std::ops::ControlFlow;

/// Variables past which bisection is hopeless: the faces alone number three to this power.
const MOST_VARIABLES: usize = 5;
/// In units. A box this small that is still undecided holds a degenerate point, a kink or a pole.
const SMALLEST: f64 = 1e-9;
/// Each box is tested widened by this share, so that a point on a cut is strictly inside one of its two boxes.
const OVERLAP: f64 = 0.03;
/// What a box costs beyond its tapes, in interval operations.
const BOX_OVERHEAD: u64 = 100;
/// With work for fewer boxes than this, nothing is tried.
const FEWEST_BOXES: u64 = 50;
/// A cone at infinity is tried for each so many boxes, within these limits.
const BOXES_FOR_A_CONE: u64 = 100;
const FEWEST_CONES: u64 = 4;
const MOST_CONES: u64 = 400;
/// Where no frame is proved to hold every critical point, the given one is searched, enlarged so many times.
const UNPROVED_REACH: f64 = 3.0;

/// A box on one face, in which the gradient by the `free` variables vanishes exactly once.
struct Trap {
    sides: Vec<Interval>,
    free: Vec<usize>,
    /// That zero, to rounding error.
    x: Vec<f64>,
    /// Whether the zero is surely inside its face, and surely held on the face's bounds. If not, it cannot be counted.
    is_surely_critical: bool,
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

/// The equations that the gradient is zero. A variable whose side is a point is on a bound, and its slope need only
/// press it against that.
struct Gradient<'a> {
    nlp: &'a Nlp,
    units: Vec<f64>,
    /// The work of enclosing the gradient once. The Hessian takes about as much for each variable.
    cost: u64,
}

impl Equations for Gradient<'_> {
    type Trap = Trap;

    const MOST_UNDECIDED: usize = 200;

    fn prune(&self, sides: Vec<Interval>, meter: &mut Meter) -> Pruned<Trap> {
        meter.spend(self.box_cost());
        let wide = self.widened(&sides);
        let smoothness = meter.budget.account(Activity::Contractor("gradient's sign"), |tally| {
            let smoothness = self.smoothness_if_level(&sides, &wide);
            tally.work = self.cost;
            tally.gains = u64::from(smoothness.is_none());
            smoothness
        });
        let Some(smoothness) = smoothness else { return Pruned::Empty };
        if smoothness == Decoration::Smooth {
            let decided = meter.budget.account(Activity::Contractor("Krawczyk on the gradient"), |tally| {
                let decided = self.decide_by_krawczyk(&sides, wide);
                tally.work = self.cost * sides.len() as u64;
                tally.gains = u64::from(decided.is_some());
                decided
            });
            if let Some(decided) = decided {
                return decided;
            }
        }
        match bisect(&sides, &self.units, CUT, SMALLEST) {
            Some(halves) => Pruned::Halves(halves),
            None => Pruned::Undecided(sides),
        }
    }
}

impl Gradient<'_> {
    fn box_cost(&self) -> u64 {
        (self.nlp.len() as u64 + 1) * self.cost + BOX_OVERHEAD * INTERVAL_COST
    }

    /// The box on which the tests are made: it overlaps its neighbours, and holds the true bounds of its face.
    fn widened(&self, sides: &[Interval]) -> Vec<Interval> {
        let widened = |(&side, variable): (&Interval, &Variable)| {
            let overlap = Interval::UNIT * Interval::point(OVERLAP * side.width());
            if side.is_point() { true_place(variable, side.lo) } else { side + overlap }
        };
        sides.iter().zip(&self.nlp.variables).map(widened).collect()
    }

    /// Whether variable `i` surely can move downhill: it is free, or its slope pushes it off its bound.
    fn can_descend(&self, i: usize, side: Interval, slope: Interval) -> bool {
        has_sign(slope) && !(side.is_point() && self.nlp.region.is_blocked(i, side.lo, slope.mid()))
    }

    /// How smooth the function is on a box. `None` if the box has no critical point, since the function has no value
    /// there or falls all over it.
    fn smoothness_if_level(&self, sides: &[Interval], wide: &[Interval]) -> Option<Decoration> {
        let gradient = self.nlp.gradient_tape().values(wide);
        let value = gradient[0];
        let is_sloped = (0..sides.len()).any(|i| self.can_descend(i, sides[i], gradient[i + 1]));
        if value.is_empty() || (is_sloped && value.decoration >= Decoration::Continuous) {
            return None;
        }
        Some(value.decoration)
    }

    /// Excludes a smooth box, or traps the one critical point in it. `None` if the test can do neither.
    fn decide_by_krawczyk(&self, sides: &[Interval], wide: Vec<Interval>) -> Option<Pruned<Trap>> {
        let nlp = self.nlp;
        let (mut on_bounds, free): (Vec<usize>, Vec<usize>) = (0..sides.len()).partition(|&i| sides[i].is_point());
        let misses_box = |enclosure: &[Interval]| free.iter().any(|&i| enclosure[i].meet(sides[i]).is_empty());
        let image = stationary_image(nlp, &wide, &nlp.hessian_tape().values(&wide), &free)?;
        if misses_box(&image.sides) {
            return Some(Pruned::Empty);
        }
        if !image.proves_one_zero() {
            return None;
        }

        let zero = tighten(nlp, image.sides, &free);
        let slopes = &nlp.gradient_tape().values(&zero)[1..];
        on_bounds.retain(|&i| !nlp.variables[i].range().is_point());
        if misses_box(&zero) || on_bounds.iter().any(|&i| self.can_descend(i, sides[i], slopes[i])) {
            return Some(Pruned::Empty);
        }
        let inner: Vec<Interval> = nlp.variables.iter().map(inner_range).collect();
        let is_surely_critical = is_interior(&zero, &inner, &free) && on_bounds.iter().all(|&i| has_sign(slopes[i]));
        let mut x = midpoint(&zero);
        nlp.region.clamp(&mut x);
        Some(Pruned::Trapped(Trap { sides: wide, free, x, is_surely_critical }))
    }

    /// The middle of each cluster of those undecided boxes on which the function is just so smooth.
    fn cluster_middles(&self, undecided: &[Vec<Interval>], smoothness: Decoration) -> Vec<Vec<f64>> {
        let mut boxes = undecided.to_vec();
        boxes.retain(|sides| self.smoothness_if_level(sides, &self.widened(sides)) == Some(smoothness));
        clusters(boxes).iter().map(|hull| midpoint(hull)).collect()
    }
}

/// What the search established.
#[derive(Default)]
pub struct Isolation {
    /// Places that were left undecided, where the function is smooth.
    pub degenerate: Vec<Vec<f64>>,
    /// Places that were left undecided, where the function is only continuous.
    pub kinks: Vec<Vec<f64>>,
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
        if nlp.len() > MOST_VARIABLES {
            return Self::default();
        }
        let cost = nlp.gradient_tape().size() as u64 * INTERVAL_COST;
        let gradient = Gradient { nlp, units: nlp.region.units(), cost };
        let affordable_boxes = budget.work() / gradient.box_cost();
        if affordable_boxes < FEWEST_BOXES {
            return Self::default();
        }
        let cones = (affordable_boxes / BOXES_FOR_A_CONE).clamp(FEWEST_CONES, MOST_CONES) as usize;
        let holds_all = |frame: &Frame| frame.holds_outside(cones, budget, |cone| has_no_critical_point(nlp, cone));
        let proved = budget.account(Activity::Phase("confinement"), |tally| {
            let proved = frame.candidates(&nlp.region.origin()).find(holds_all);
            tally.gains = u64::from(proved.is_some());
            proved
        });
        let is_confined = proved.is_some();
        let frame = proved.unwrap_or_else(|| frame.scaled(UNPROVED_REACH));

        let mut traps = Vec::new();
        let boxes = faces(&frame.inner(), &nlp.variables);
        let remainder = branch_and_prune(&gradient, boxes, &mut Meter::new(budget), |trap| {
            traps.push(trap);
            ControlFlow::Continue(())
        });
        let is_decided = remainder.accounts_for_all() && remainder.undecided.is_empty();
        Self {
            degenerate: gradient.cluster_middles(&remainder.undecided, Decoration::Smooth),
            kinks: gradient.cluster_middles(&remainder.undecided, Decoration::Continuous),
            is_exhaustive: is_confined && is_decided && traps.iter().all(|trap| trap.is_surely_critical),
            traps,
            variables: nlp.len(),
        }
    }

    /// The critical points that were isolated, to rounding error.
    pub fn isolated(&self) -> impl Iterator<Item = &[f64]> {
        self.traps.iter().map(|trap| &trap.x[..])
    }

    /// Whether every critical point is among those `listed`.
    pub fn is_covered_by(&self, listed: &[&Classification]) -> bool {
        self.is_exhaustive && self.traps.iter().all(|trap| listed.iter().any(|class| trap.holds(class)))
    }

    /// The census, if the points `listed` are the critical points, each once, and nothing else.
    pub fn census(&self, listed: &[&Classification]) -> Option<Census> {
        let is_trapped = |class: &&Classification| self.traps.iter().any(|trap| trap.holds(class));
        let holds_one = |trap: &Trap| listed.iter().filter(|class| trap.holds(class)).count() == 1;
        if !(self.is_exhaustive && listed.iter().all(is_trapped) && self.traps.iter().all(holds_one)) {
            return None;
        }
        Some(Census { variables: self.variables, minima: listed.iter().filter(|class| class.index == 0).count() })
    }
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
fn faces(inner: &[Interval], variables: &[Variable]) -> Vec<Vec<Interval>> {
    let mut faces = vec![Vec::new()];
    for (&side, variable) in inner.iter().zip(variables) {
        let range = variable.range();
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
