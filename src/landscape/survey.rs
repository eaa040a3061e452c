//! Finds the critical points of one group of coupled variables, and how the function behaves far from them.

use super::far::FarField;
use super::points::{Point, Points};
use super::seek::Aim;
use crate::budget::{Activity, Budget, Meter};
use crate::claims::critical::{GroupEvidence, Judgement};
use crate::nlp::Nlp;
use crate::verify::{AtInfinity, Census, FarProof, Frame, Isolation};

/// Isolation gets the work divided by the first, and each proof at infinity by the second.
const ISOLATION_DIVISOR: u64 = 4;
const INFINITY_DIVISOR: u64 = 8;
/// The part of the time that goes to finding points. The rest is for the behaviour far away.
const HUNTING_SHARE: f64 = 0.9;
/// In units, the trust radius of a search from a box that isolation left undecided.
const UNDECIDED_RADIUS: f64 = 1e-4;

pub struct Survey {
    pub points: Vec<Point>,
    pub evidence: GroupEvidence,
    /// Whether the hunt for points ended because it found no more.
    pub exhausted: bool,
    /// Whether the function rises at infinity, by proof or by sample, if there was time to tell and no open end.
    pub rises: Option<bool>,
    pub growth: Judgement,
    pub curvature: Judgement,
    pub lipschitz: Judgement,
}

/// Operations in one Newton step: a Hessian, its eigenvectors and an overhead. A rough estimate.
pub fn step_cost(variables: usize, nodes: usize) -> u64 {
    let n = variables as u64;
    (4 + n / 2) * nodes as u64 + 8 * n.pow(3) + 100 * n * n + 4000
}

fn frame(points: &Points) -> Frame {
    Frame::around(points.nlp.outer(), &points.nlp.region.units(), points.list.iter().map(|point| &point.at.x[..]))
}

/// Lists what interval bisection finds.
fn isolate(points: &mut Points, budget: &Budget) -> Isolation {
    let isolation = Isolation::search(points.nlp, &frame(points), budget);
    let finishing = points.meter.budget;
    for x in isolation.isolated().take_while(|_| !finishing.is_over()) {
        points.admit_isolated(x.to_vec());
    }
    // In more variables, kinks form curves.
    if points.nlp.len() == 1 {
        for x in isolation.kinks.iter().take_while(|_| !finishing.is_over()) {
            points.admit(x.clone());
        }
    }
    for near in &isolation.degenerate {
        if let Some(x) = points.seek(near.clone(), Aim::Any, UNDECIDED_RADIUS) {
            points.admit(x);
        }
    }
    isolation
}

/// `seeds` are known minima.
pub fn survey(nlp: &Nlp, seeds: Vec<Vec<f64>>, budget: &Budget) -> Survey {
    let finishing = budget.with_grace();
    let mut points = Points::new(nlp, step_cost(nlp.len(), nlp.tape().size()), Meter::new(&finishing));
    for x in seeds {
        points.admit(x);
    }
    let hunting = budget.share_of_time(HUNTING_SHARE);
    let isolation = isolate(&mut points, &hunting.with_work(budget.work() / ISOLATION_DIVISOR));
    let has_all = isolation.is_covered_by(&points.classes());
    let exhausted = has_all || points.account(Activity::Phase("exploration"), |points| points.explore(&hunting));
    if nlp.len() == 1 {
        points.connect_line();
    } else if has_all {
        points.connect_from(0);
    }
    let census = isolation.census(&points.classes());
    budget.account(Activity::Phase("far field"), |_| with_far_field(points, census, exhausted))
}

/// Completes a survey with the behaviour beyond its points: by proof, or failing that by sample.
fn with_far_field(points: Points, census: Option<Census>, exhausted: bool) -> Survey {
    let nlp = points.nlp;
    let budget = points.meter.budget;
    let frame = frame(&points);
    let top = points.list.iter().map(|point| point.at.value + point.noise).fold(f64::MIN, f64::max);
    let each_proof = budget.with_work(budget.work() / INFINITY_DIVISOR);
    let proofs = AtInfinity::new(nlp, &frame, &each_proof);
    let samples = FarField::new(nlp, &frame, budget);
    let proved = |proof: Option<FarProof>| proof.map(|proof| Judgement::at_infinity(proof, &nlp.variables));
    let coercive = proofs.rises_above(top).filter(|_| !points.has_open_end);
    let growth = if frame.open_sides().is_empty() {
        Judgement::unknown("it is a condition at infinity, and the variables are bounded")
    } else {
        proved(proofs.growth()).unwrap_or_else(|| samples.growth())
    };
    Survey {
        evidence: GroupEvidence { census, coercive },
        exhausted,
        rises: if coercive.is_some() { Some(true) } else { samples.rises_above(top).filter(|_| !points.has_open_end) },
        growth,
        curvature: proved(proofs.curvature()).unwrap_or_else(|| samples.curvature()),
        lipschitz: proved(proofs.lipschitz()).unwrap_or_else(|| samples.lipschitz()),
        points: points.list,
    }
}
