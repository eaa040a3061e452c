//! The critical points of a function, how they connect, the critical depth, and the assumptions of Tang and Zhou.

mod assumptions;
mod explore;
mod graph;
mod infinity;
mod isolate;
mod points;
mod product;
mod seek;

pub use assumptions::Judgement;
pub use graph::Exit;
pub use points::Point;

use crate::budget::Budget;
use crate::error::Error;
use crate::ir::parts::parts_of;
use crate::model::Model;
use crate::nlp::Nlp;
use crate::outcome::{Basis, Verdict};
use crate::verify::Frame;
use assumptions::Evidence;
use graph::{Flood, flood};
use infinity::Far;
use points::Points;

/// Operations for a landscape that was asked for, and for one that only comments on a run.
pub const THOROUGH: u64 = 1_500_000_000;
pub const BRIEF: u64 = 60_000_000;
/// An interval operation takes about as long as this many compiled ones.
const INTERVAL_COST: u64 = 60;
/// Newton steps without which a group of variables is not worth exploring.
const FEWEST_STEPS: u64 = 500;

pub struct Map {
    pub points: Vec<Point>,
    pub complete: bool,
    /// Whether the hunt for points ended because it found no more.
    pub exhausted: bool,
    pub flood: Flood,
    pub critical_depth: Option<f64>,
    pub basis: Basis,
    /// 1(i), growth, curvature, 2(i), 2(ii), 2(iii) and 3.
    pub assumptions: [Judgement; 7],
}

/// What is known of one group of coupled variables.
struct Group {
    points: Vec<Point>,
    complete: bool,
    exhausted: bool,
    /// Whether it rises; growth; curvature; and the Lipschitz condition.
    far: [Judgement; 4],
}

fn step_cost(variables: usize, nodes: usize) -> u64 {
    let n = variables as u64;
    (4 + n / 2) * nodes as u64 + 8 * n.pow(3) + 100 * n * n + 4000
}

fn survey(nlp: &Nlp, seeds: Vec<Vec<f64>>, effort: u64, budget: &Budget) -> Group {
    let (mut points, n) = (Points::new(nlp), nlp.len());
    for x in seeds {
        points.admit(x);
    }
    let frame = |points: &Points| {
        let units = nlp.region.units();
        Frame::around(nlp.outer(), &units, points.list.iter().map(|point| &point.at.x[..]))
    };
    let around_seeds = frame(&points);
    let complete = isolate::isolate(&mut points, &around_seeds, effort / INTERVAL_COST / 4, budget);
    let steps = effort / step_cost(n, nlp.tape().nodes.len());
    let exhausted = complete || points.explore(steps as i64, budget);
    if n == 1 {
        points.connect_line();
    } else if complete {
        points.connect_from(0, &mut 0);
    }
    let (frame, top) = (frame(&points), points.list.iter().map(|point| point.at.value).fold(f64::MIN, f64::max));
    let far = Far::new(nlp, &frame, effort / 8, budget);
    let far = [far.rises(top), far.growth(), far.curvature(), far.lipschitz()];
    // A seed that no interval test confirmed may be a point that the list has already.
    Group {
        complete: complete && points.list.iter().all(|point| point.class.is_proved()),
        exhausted,
        far,
        points: points.list,
    }
}

/// `minima` are known ones, best first; `has_minimum` is the search's opinion. `None` if `effort` is too little.
pub fn map(
    whole: &Nlp,
    minima: &[&[f64]],
    has_minimum: bool,
    name: &dyn Fn(&Point) -> String,
    effort: u64,
    budget: &Budget,
) -> Result<Option<Map>, Error> {
    let parts = parts_of(whole.tape());
    let share = effort / parts.len().max(1) as u64;
    if parts.is_empty()
        || parts.iter().any(|part| share / step_cost(part.variables.len(), part.tape.nodes.len()) < FEWEST_STEPS)
    {
        return Ok(None);
    }
    let mut groups = Vec::new();
    for part in &parts {
        let seeds = minima.iter().map(|x| part.variables.iter().map(|&i| x[i]).collect()).collect();
        let own = (parts.len() > 1)
            .then(|| {
                Nlp::new(Model {
                    variables: part.variables.iter().map(|&i| whole.variables[i].clone()).collect(),
                    formula: part.tape.clone().into(),
                    ..Model::default()
                })
            })
            .transpose()?;
        groups.push(survey(own.as_ref().unwrap_or(whole), seeds, share, budget));
    }
    let far =
        |k: usize| groups.iter().map(|group| group.far[k].clone()).reduce(Judgement::and).expect("there is a part");
    let [rises, growth, curvature, lipschitz] = [0, 1, 2, 3].map(far);
    let is_routed = |group: &Group| {
        group.points.first().is_some_and(|point| point.at.x.len() == 1)
            || group.points.iter().filter(|point| point.is_minimum).count() == 1
    };
    let (all_found, confined) = (groups.iter().all(|group| group.complete), rises.basis == Basis::Proved);
    let (routed, exhausted) =
        (all_found && confined && groups.iter().all(is_routed), groups.iter().all(|group| group.exhausted));
    let lists: Vec<Vec<Point>> = groups.into_iter().map(|group| group.points).collect();
    let (points, all_listed) = product::combine(&parts, &lists, whole.len());
    let flood = flood(&points);
    let evidence =
        Evidence { points: &points, flood: &flood, complete: all_found, confined, routed: routed && all_listed, name };
    let rough = points.iter().find(|point| point.class.verdict == Verdict::Nonsmooth);
    let mut assumptions = [
        evidence.nondegenerate(),
        growth,
        curvature,
        evidence.unique_minimum(),
        evidence.unique_saddles(),
        evidence.dominant_barrier(),
        rough.map_or(lipschitz, |point| {
            Judgement::sampled(false, format!("the formula is not smooth at {}", name(point)))
        }),
    ];
    if !has_minimum {
        assumptions[3] = Judgement::sampled(false, "the formula has no minimum");
        assumptions[4..6].fill(Judgement::unknown("it presumes a global minimum"));
    }
    let basis = match () {
        _ if !has_minimum || rises.holds == Some(false) => Basis::Undefined,
        _ if flood.global.is_empty() || (!flood.is_connected && flood.traps.is_empty()) => Basis::NotComputed,
        _ if routed && flood.global.len() == 1 => Basis::Proved,
        _ => Basis::Estimate,
    };
    let depth = flood.traps.first().map_or(0.0, |(_, exit)| exit.depth);
    let critical_depth = matches!(basis, Basis::Proved | Basis::Estimate).then_some(depth);
    Ok(Some(Map { points, complete: all_found && all_listed, exhausted, flood, critical_depth, basis, assumptions }))
}

impl Map {
    /// The Eyring-Kramers rate of escape from a minimum, if it and its pass are smooth and clear of the bounds.
    pub fn escape_rate(&self, minimum: usize, exit: Exit, tau: f64) -> Option<f64> {
        let [well, pass] = [minimum, exit.pass].map(|k| &self.points[k].class);
        let is_regular = [well, pass].iter().all(|class| class.verdict == Verdict::Nondegenerate);
        (is_regular && well.free == pass.free).then_some(())?;
        let log_volume = |eigenvalues: &[f64]| eigenvalues.iter().map(|value| 0.5 * value.abs().ln()).sum::<f64>();
        let exponent = log_volume(&well.eigenvalues) - log_volume(&pass.eigenvalues) - exit.depth / tau;
        Some(pass.eigenvalues.first()?.abs() / std::f64::consts::TAU * exponent.exp()).filter(|rate| rate.is_finite())
    }

    /// The greatest curvature at the minima and passes.
    pub fn stiffness(&self) -> f64 {
        let relevant = self.points.iter().filter(|point| point.is_minimum || point.joins.is_some());
        relevant.flat_map(|point| &point.class.eigenvalues).fold(0.0, |most, value| value.abs().max(most))
    }
}
