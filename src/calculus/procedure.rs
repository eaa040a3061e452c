//! What all procedures share: their node, the derivatives that they cannot give, and estimates in place of enclosures.

use crate::interval::{Decoration, Interval};
use crate::ir::{Graph, Id, Loop, Memo, Node, Operator, Tape, Totals};
use rustc_hash::FxHashMap;
use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// A box whose sides are within this share of their places, or of `SMALLEST_SCALE`, gets an estimate if it has no enclosure.
const SMALL_BOX: f64 = 1e-5;
const SMALLEST_SCALE: f64 = 1e-2;
/// The step of a difference, as a share of the same.
const STEP: f64 = 2e-4;
/// The share of a slope by differences that may be error.
const ERROR_OF_DIFFERENCES: f64 = 1e-7;

/// Whether a box is so narrow that a tight enclosure on it is worth much work.
pub fn are_nearly_points(sides: &[Interval]) -> bool {
    const NARROW: f64 = 1e-9;
    sides.iter().all(|side| side.width() <= NARROW * side.magnitude())
}

/// What the procedures of one problem have to report.
#[derive(Debug, Default)]
pub struct Notes {
    has_estimated: AtomicBool,
    /// The bits of the reciprocal of the least size of arguments that have failed, which are ordered as that is.
    nearest_failure: AtomicU64,
    /// The compiled operations that they have taken.
    pub work: Arc<AtomicU64>,
}

impl Notes {
    /// Whether some interval was an estimate, so that nothing that rests on intervals is proved.
    pub fn has_estimated(&self) -> bool {
        self.has_estimated.load(Relaxed)
    }

    /// Whether a number that may exist could not be computed and was taken as undefined, at arguments below this size.
    pub fn has_failed_within(&self, size: f64) -> bool {
        f64::from_bits(self.nearest_failure.load(Relaxed)) > size.recip()
    }

    pub(super) fn fail(&self, x: &[f64]) {
        let size = x.iter().filter(|x| x.is_finite()).fold(0.0, |most, x| x.abs().max(most));
        self.nearest_failure.fetch_max(size.recip().to_bits(), Relaxed);
    }

    pub(super) fn spend(&self, work: usize) {
        self.work.fetch_add(work as u64, Relaxed);
        crate::budget::checkpoint(work / crate::budget::INTERVAL_COST as usize);
    }
}

/// Gives the node of a procedure's own number at a place.
pub type Own<'a> = &'a dyn Fn(&mut Graph, usize) -> Id;

pub trait Procedure: Any + Send + Sync {
    fn arguments(&self) -> usize;
    /// The operations on vectors that it usually takes.
    fn size(&self) -> usize;
    /// Its numbers, of which one that has no value is NaN.
    fn values(&self, x: &[f64], notes: &Notes) -> Vec<f64>;
    /// Those for several lists of arguments.
    fn values_at_each(&self, points: &[&[f64]], notes: &Notes) -> Vec<Vec<f64>> {
        points.iter().map(|x| self.values(x, notes)).collect()
    }
    /// Estimates of the errors of those `values`.
    fn errors(&self, x: &[f64], values: &[f64], notes: &Notes) -> Vec<f64>;
    /// True enclosures, if it has any.
    fn enclose(&self, _sides: &[Interval], _notes: &Notes) -> Option<Vec<Interval>> {
        None
    }
    /// Shares of the way from one list of arguments to another, between which its numbers hide nothing, if it knows them.
    fn landmarks(&self, _from: &[f64], _to: &[f64], _notes: &Notes) -> Option<Vec<f64>> {
        None
    }
    /// The derivative of a number by argument `k`, if there is a formula for it. The graph's inputs are the arguments.
    fn slope(&self, _g: &mut Graph, _own: Own, _place: usize, _k: usize) -> Option<Id> {
        None
    }
    /// The derivatives that have no formula: for each number, one by each argument. Without it they are differences.
    fn jacobian(&self) -> Option<Arc<dyn Procedure>> {
        None
    }
}

/// A Jacobian by central differences of the fourth order, or by one-sided ones at the edge of the domain.
struct Differences(Arc<dyn Procedure>);

impl Procedure for Differences {
    fn arguments(&self) -> usize {
        self.0.arguments()
    }

    fn size(&self) -> usize {
        4 * self.arguments() * self.0.size()
    }

    fn values(&self, x: &[f64], notes: &Notes) -> Vec<f64> {
        let step = |k: usize| STEP * x[k].abs().max(SMALLEST_SCALE);
        let varied: Vec<usize> = (0..x.len()).filter(|&k| x[k].is_finite()).collect();
        let moved =
            |&k: &usize| [-2.0, -1.0, 1.0, 2.0].map(|steps| [&x[..k], &[x[k] + steps * step(k)], &x[k + 1..]].concat());
        let points: Vec<Vec<f64>> = varied.iter().flat_map(moved).chain([x.to_vec()]).collect();
        // A failure beside the point is none at it.
        let notes = Notes { work: notes.work.clone(), ..Notes::default() };
        let values = self.0.values_at_each(&points.iter().map(|x| &x[..]).collect::<Vec<_>>(), &notes);
        let (around, centre) = (values.as_chunks().0, &values[values.len() - 1]);
        let mut slopes = vec![0.0; centre.len() * x.len()];
        for (&k, [far_left, left, right, far_right]) in varied.iter().zip(around) {
            let h = step(k);
            for (j, centre) in centre.iter().enumerate() {
                let rules = [
                    (8.0 * (right[j] - left[j]) - (far_right[j] - far_left[j])) / 12.0,
                    (4.0 * right[j] - 3.0 * centre - far_right[j]) / 2.0,
                    (3.0 * centre - 4.0 * left[j] + far_left[j]) / 2.0,
                ];
                slopes[j * x.len() + k] = rules.into_iter().find(|rise| !rise.is_nan()).unwrap_or(f64::NAN) / h;
            }
        }
        slopes
    }

    fn errors(&self, _: &[f64], values: &[f64], _: &Notes) -> Vec<f64> {
        values.iter().map(|slope| ERROR_OF_DIFFERENCES * slope.abs()).collect()
    }
}

/// A procedure as the graph sees it.
pub(super) struct Operation {
    procedure: Arc<dyn Procedure>,
    outputs: usize,
    notes: Arc<Notes>,
    jacobian: OnceLock<Arc<Operation>>,
    values: Memo<f64>,
    ranges: Memo<Interval>,
}

impl Operation {
    pub fn new(procedure: Arc<dyn Procedure>, outputs: usize, notes: &Arc<Notes>) -> Arc<Self> {
        Arc::new(Self {
            procedure,
            outputs,
            notes: notes.clone(),
            jacobian: OnceLock::new(),
            values: Memo::default(),
            ranges: Memo::default(),
        })
    }

    pub fn node(self: &Arc<Self>, g: &mut Graph, place: usize, arguments: &[Id]) -> Id {
        g.total(&Loop::of_operator(self.clone(), place, arguments.len()), arguments)
    }

    /// Intervals that probably hold the numbers, if the box is small. They let a point be polished and judged.
    fn estimate(&self, sides: &[Interval]) -> Option<Vec<Interval>> {
        let centre = |side: &Interval| match () {
            _ if side.distance_from_zero() >= f64::MAX => Some(f64::INFINITY.copysign(side.lo)),
            _ => (side.width() <= SMALL_BOX * side.distance_from_zero().max(SMALLEST_SCALE)).then(|| side.mid()),
        };
        let x: Vec<f64> = sides.iter().map(centre).collect::<Option<_>>()?;
        let values = self.values(&x);
        let mut radii = self.procedure.errors(&x, &values, &self.notes);
        for k in (0..x.len()).filter(|&k| x[k].is_finite() && sides[k].width() > 8.0 * f64::EPSILON * x[k].abs()) {
            let moved = self.procedure.values(&[&x[..k], &[sides[k].hi], &x[k + 1..]].concat(), &self.notes);
            (0..radii.len()).for_each(|j| radii[j] += 2.0 * (moved[j] - values[j]).abs());
        }
        let range = |(&value, radius): (&f64, f64)| {
            if !(value + radius).is_finite() {
                return UNKNOWN;
            }
            self.notes.has_estimated.store(true, Relaxed);
            Interval::new(value - radius, value + radius)
        };
        Some(values.iter().zip(radii).map(range).collect())
    }
}

const UNKNOWN: Interval = Interval { decoration: Decoration::Partial, ..Interval::ALL };

impl Totals for Operation {
    fn values(&self, x: &[f64]) -> Arc<[f64]> {
        if x.iter().any(|x| x.is_nan()) {
            return vec![f64::NAN; self.outputs].into();
        }
        self.values.at(x, || self.procedure.values(x, &self.notes))
    }

    fn ranges(&self, sides: &[Interval]) -> Arc<[Interval]> {
        if sides.iter().any(|side| !(side.lo <= side.hi)) {
            return vec![Interval::EMPTY; self.outputs].into();
        }
        self.ranges.at(sides, || {
            let ranges = self.procedure.enclose(sides, &self.notes).or_else(|| self.estimate(sides));
            let finite = sides.iter().filter(|side| side.distance_from_zero() < f64::MAX);
            let smoothness = finite.map(|side| side.decoration).min().unwrap_or(Decoration::Smooth);
            ranges.map_or_else(
                || vec![UNKNOWN; self.outputs],
                |ranges| ranges.into_iter().map(|range| range.at_most(smoothness)).collect(),
            )
        })
    }

    fn size(&self) -> usize {
        self.procedure.size()
    }
}

impl Operator for Operation {
    fn at_each(&self, points: &[Vec<f64>]) -> Vec<Arc<[f64]>> {
        let is_point = |x: &&[f64]| !x.iter().any(|x| x.is_nan());
        let defined: Vec<&[f64]> = points.iter().map(|x| &x[..]).filter(is_point).collect();
        let mut values = self.procedure.values_at_each(&defined, &self.notes).into_iter();
        let next = |x: &Vec<f64>| {
            is_point(&&x[..]).then(|| values.next()).flatten().unwrap_or_else(|| vec![f64::NAN; self.outputs])
        };
        points.iter().map(next).map(Arc::from).collect()
    }

    fn slopes(self: Arc<Self>, place: usize) -> Tape {
        let mut g = Graph::default();
        let count = self.procedure.arguments();
        let arguments: Vec<Id> = (0..count).map(|i| g.input(i)).collect();
        let mut slopes = Vec::new();
        for k in 0..count {
            let formula = self.procedure.slope(&mut g, &|g, place| self.node(g, place, &arguments), place, k);
            slopes.push(formula.unwrap_or_else(|| {
                // It is made outside the cell, since a thread that waits there could not be interrupted.
                let jacobian = self.jacobian.get().cloned().unwrap_or_else(|| {
                    let procedure =
                        self.procedure.jacobian().unwrap_or_else(|| Arc::new(Differences(self.procedure.clone())));
                    Self::new(procedure, self.outputs * count, &self.notes)
                });
                self.jacobian.get_or_init(|| jacobian).node(&mut g, place * count + k, &arguments)
            }));
        }
        g.extract(&slopes)
    }
}

/// The procedure of which a loop is a number, if it is of this kind.
pub(super) fn procedure_behind<P: Procedure>(repeated: &Loop) -> Option<&P> {
    let operator: &dyn Any = &**repeated.operator.as_ref()?;
    let procedure: &dyn Any = &*operator.downcast_ref::<Operation>()?.procedure;
    procedure.downcast_ref()
}

/// The procedure whose first number a loop is, if it is of this kind.
pub fn procedure_of<P: Procedure>(repeated: &Loop) -> Option<&P> {
    procedure_behind(repeated).filter(|_| repeated.place == 0)
}

/// The [`Procedure::landmarks`] of an operator.
pub(super) fn landmarks_of(operator: &Arc<dyn Operator>, from: &[f64], to: &[f64]) -> Option<Vec<f64>> {
    let operator: &dyn Any = &**operator;
    let Operation { procedure, notes, .. } = operator.downcast_ref()?;
    procedure.landmarks(from, to, notes)
}

/// A kind of procedure, and its formula's nodes, constants and loops.
type Shape = (&'static str, Vec<Node>, Vec<[u64; 3]>, Vec<usize>);

/// Makes the procedures of one problem. Those of one shape, as in the terms of a sum, are one.
#[derive(Default)]
pub struct Calculus {
    pub notes: Arc<Notes>,
    known: FxHashMap<Shape, Arc<Operation>>,
}

impl Calculus {
    pub(super) fn operation<P: Procedure>(
        &mut self,
        kind: &'static str,
        tape: Tape,
        outputs: usize,
        make: impl FnOnce(Tape) -> P,
    ) -> Arc<Operation> {
        let constants = tape.constants.iter().map(|c| [c.value, c.range.lo, c.range.hi].map(f64::to_bits)).collect();
        let loops = tape.loops.iter().map(|repeated| Arc::as_ptr(repeated).addr()).chain([tape.inputs]).collect();
        let shape = (kind, tape.nodes.clone(), constants, loops);
        self.known.entry(shape).or_insert_with(|| Operation::new(Arc::new(make(tape)), outputs, &self.notes)).clone()
    }
}
