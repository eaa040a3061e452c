//! Puts the surveys of a formula's independent groups together.

use super::assumptions::Assessor;
use super::graph::{Exit, Flood, flood};
use super::points::Point;
use super::product;
use super::survey::{Survey, step_cost, survey};
use crate::budget::Budget;
use crate::claims::critical::{GroupEvidence, Judgement, LandscapeClaims};
use crate::error::Error;
use crate::ir::parts::{Part, parts_of};
use crate::linalg::gather;
use crate::model::Model;
use crate::nlp::Nlp;
use crate::outcome::{Basis, Verdict};

/// Operations for a landscape that was asked for, under a second, and for one that only comments on a run.
pub const THOROUGH: u64 = 1_500_000_000;
pub const BRIEF: u64 = 60_000_000;
/// About what one core does in a second.
const WORK_IN_A_SECOND: f64 = 2e9;
/// Longer time limits add no work, which keeps the count far from overflow.
const MOST_SECONDS: f64 = 1e6;
/// Newton steps without which a group of variables is not worth exploring.
const FEWEST_STEPS: u64 = 500;

pub struct Map {
    pub points: Vec<Point>,
    pub claims: LandscapeClaims,
    /// Whether the hunt for points ended because it found no more.
    pub exhausted: bool,
    pub flood: Flood,
    pub critical_depth: Option<f64>,
    pub basis: Basis,
    /// Tang and Zhou's assumptions: 1(i), growth, curvature, 2(i), 2(ii), 2(iii) and 3.
    pub assumptions: [Judgement; 7],
}

/// The work for a landscape that was asked for, with or without a time limit.
pub fn work_within(seconds: Option<f64>) -> u64 {
    THOROUGH + seconds.map_or(0, |seconds| (seconds.min(MOST_SECONDS) * WORK_IN_A_SECOND) as u64)
}

/// `minima` are known ones, best first; `has_minimum` is the search's opinion. `None` if the budget is too small.
pub fn map(
    whole: &Nlp,
    minima: &[&[f64]],
    has_minimum: bool,
    name: &dyn Fn(&Point) -> String,
    budget: &Budget,
) -> Result<Option<Map>, Error> {
    let Some(parts) = budget.with_grace().attempt(|| parts_of(whole.tape())) else { return Ok(None) };
    let each_group = budget.with_work(budget.work() / parts.len().max(1) as u64);
    let is_too_large =
        |part: &Part| each_group.work() / step_cost(part.variables.len(), part.tape.size()) < FEWEST_STEPS;
    if parts.is_empty() || parts.iter().any(is_too_large) {
        return Ok(None);
    }
    if parts.len() == 1 && !whole.compiled.prepare_hessian(budget) {
        return Ok(None);
    }
    let mut surveys = Vec::new();
    for part in &parts {
        if budget.with_grace().is_over() {
            return Ok(None);
        }
        let seeds = minima.iter().map(|x| gather(x, &part.variables)).collect();
        if parts.len() == 1 {
            surveys.push(survey(whole, seeds, &each_group));
        } else {
            let variables = part.variables.iter().map(|&i| whole.variables[i].clone()).collect();
            let group = Nlp::new(Model { variables, formula: part.tape.clone().into(), ..Model::default() })?;
            surveys.push(survey(&group, seeds, &each_group));
        }
    }

    let lists: Vec<&[Point]> = surveys.iter().map(|survey| &survey.points[..]).collect();
    let Some((points, all_listed)) = product::combine(&parts, &lists, whole.len()) else { return Ok(None) };
    let evidence: Vec<GroupEvidence> = surveys.iter().map(|survey| survey.evidence).collect();
    let claims = LandscapeClaims::new(&evidence, all_listed);
    let flood = flood(&points);
    let assumptions = judge(&Assessor { points: &points, flood: &flood, claims, name }, &surveys, has_minimum);

    let depth = flood.traps.first().map_or(0.0, |(_, exit)| exit.depth);
    let basis = if has_minimum { depth_basis(depth, &points, &flood, &surveys, claims) } else { Basis::Undefined };
    let critical_depth = match basis {
        Basis::Undefined | Basis::NotComputed => None,
        _ => Some(depth),
    };
    let exhausted = surveys.iter().all(|survey| survey.exhausted);
    Ok(Some(Map { points, claims, exhausted, flood, critical_depth, basis, assumptions }))
}

/// What the critical depth of a formula with a minimum rests on.
fn depth_basis(depth: f64, points: &[Point], flood: &Flood, surveys: &[Survey], claims: LandscapeClaims) -> Basis {
    let has_no_route = flood.global.is_empty() || (!flood.is_connected && flood.traps.is_empty());
    if surveys.iter().any(|survey| survey.rises == Some(false)) {
        Basis::Undefined
    } else if has_no_route || surveys.iter().any(|survey| survey.rises.is_none()) {
        Basis::NotComputed
    } else {
        claims.depth_basis(flood.global.len(), depth, doubt_in_depth(points, flood))
    }
}

/// The most by which the value of a pass, or of a minimum other than the lowest, may be wrong.
fn doubt_in_depth(points: &[Point], flood: &Flood) -> f64 {
    if !flood.is_connected {
        return f64::INFINITY;
    }
    let passes = points.iter().filter(|point| point.joins.iter().any(|&end| end != point.joins[0]));
    let traps = flood.traps.iter().map(|&(trap, _)| &points[trap]);
    passes.chain(traps).map(|point| point.noise).fold(0.0, f64::max)
}

/// The assumptions, in the order of [`Map::assumptions`].
fn judge(assessor: &Assessor, surveys: &[Survey], has_minimum: bool) -> [Judgement; 7] {
    let of_all = |one: fn(&Survey) -> &Judgement| {
        surveys.iter().map(one).cloned().reduce(Judgement::and).expect("a formula has at least one group")
    };
    let [unique_minimum, unique_saddles, dominant_barrier] = if has_minimum {
        [assessor.unique_minimum(), assessor.unique_saddles(), assessor.dominant_barrier()]
    } else {
        let moot = Judgement::unknown("it presumes a global minimum");
        [Judgement::sampled(false, "the formula has no minimum"), moot.clone(), moot]
    };
    [
        assessor.nondegenerate(),
        of_all(|survey| &survey.growth),
        of_all(|survey| &survey.curvature),
        unique_minimum,
        unique_saddles,
        dominant_barrier,
        assessor.roughness().unwrap_or_else(|| of_all(|survey| &survey.lipschitz)),
    ]
}

impl Map {
    /// The Eyring-Kramers rate of escape from a minimum, if it and its saddle are smooth and clear of the bounds.
    pub fn escape_rate(&self, minimum: usize, exit: Exit, tau: f64) -> Option<f64> {
        let well = &self.points[minimum].class;
        let saddle = &self.points[exit.saddle].class;
        if well.verdict != Verdict::Nondegenerate
            || saddle.verdict != Verdict::Nondegenerate
            || well.free != saddle.free
        {
            return None;
        }
        let log_root_determinant =
            |eigenvalues: &[f64]| eigenvalues.iter().map(|value| 0.5 * value.abs().ln()).sum::<f64>();
        let exponent =
            log_root_determinant(&well.eigenvalues) - log_root_determinant(&saddle.eigenvalues) - exit.depth / tau;
        let rate = saddle.eigenvalues.first()?.abs() / std::f64::consts::TAU * exponent.exp();
        rate.is_finite().then_some(rate)
    }

    /// The greatest curvature at the minima and saddles.
    pub fn stiffness(&self) -> f64 {
        let relevant = self.points.iter().filter(|point| point.is_minimum || point.is_pass());
        relevant.flat_map(|point| &point.class.eigenvalues).fold(0.0, |most, value| value.abs().max(most))
    }
}
