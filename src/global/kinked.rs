//! Solves a convex sum over data with a kink in each row, by rounding the kinks off ever less.
//!
//! Once the rows that lie on their kinks are settled, the rounded problem's minimum moves in proportion to the width. So
//! the last two minima predict the next, and at the end the one for no width at all.

use super::check::Minimum;
use super::convex::start;
use super::outcome::{Effort, Findings};
use super::task::{Budgets, Request};
use crate::bound::Bounds;
use crate::budget::{Activity, Budget};
use crate::claims::optimum::{Claim, Evidence};
use crate::interval::Interval;
use crate::local::convex::minimise;
use crate::model::Model;
use crate::model::convex::Convex;
use crate::model::kinked::Kinked;
use crate::nlp::Found;
use crate::outcome::{Stop, Verdict};
use crate::verify::{Classification, KinkedMinimum};

/// Each width is this share of the last.
const NARROWING: f64 = 0.1;
const MOST_WIDTHS: usize = 30;
/// The last width is below this share of the distance from its kink that the nearest other row is expected to have,
/// and of the mean distance.
const RESOLVED: f64 = 1e-3;
const RESOLVED_OF_FEW: f64 = 1e-6;
/// A row lies on its kink if it is within this share of the width from it, at the end.
const ON_THE_KINK: f64 = 0.01;

/// The minimum for one width.
struct Stage {
    x: Vec<f64>,
    width: f64,
    /// The mean distance of the rows from their kinks.
    distance: f64,
}

fn mean_size(offsets: &[f64]) -> f64 {
    offsets.iter().map(|z| z.abs()).sum::<f64>() / offsets.len() as f64
}

/// The lower on `model` of the last minimum, and of where the last two point for the share `left` of the last width.
fn predicted(model: &Model, before: &[f64], last: &[f64], left: f64) -> Vec<f64> {
    let reach = (1.0 - left) * NARROWING / (1.0 - NARROWING);
    let moved = |i: usize| {
        let range = model.variables[i].range();
        // A variable that has just come to zero may be held there by a kink of its own.
        if last[i] == 0.0 { 0.0 } else { (last[i] + reach * (last[i] - before[i])).clamp(range.lo, range.hi) }
    };
    let next: Vec<f64> = (0..last.len()).map(moved).collect();
    if model.formula.value(&next) < model.formula.value(last) { next } else { last.to_vec() }
}

/// The last stage, and the minimum of the one before it.
fn follow(kinked: &Kinked, ranges: &[Interval], given: Option<&[f64]>, budget: &Budget) -> Option<(Stage, Vec<f64>)> {
    let mut x = start(&kinked.model.formula, ranges, given)?;
    let mut before = x.clone();
    let mut width = mean_size(&kinked.offsets(&x));
    for stage in 0..MOST_WIDTHS {
        let model = (width * width).is_normal().then(|| kinked.rounded(width))?;
        let from = if stage < 2 { x.clone() } else { predicted(&model, &before, &x, NARROWING) };
        let (end, _) = minimise(&Convex::of(&model)?, ranges, from, width * kinked.least_weight(), budget)?;
        before = std::mem::replace(&mut x, end.x);
        let offsets = kinked.offsets(&x);
        let distance = mean_size(&offsets);
        if stage > 0 && width <= distance * RESOLVED_OF_FEW.min(RESOLVED / offsets.len() as f64) {
            return Some((Stage { x, width, distance }, before));
        }
        width *= NARROWING;
    }
    None
}

fn proved(
    kinked: &Kinked,
    ranges: &[Interval],
    last: &Stage,
    x: Vec<f64>,
    request: &Request,
    budget: &Budget,
) -> Option<Findings> {
    let lowest = |problem: &Convex| {
        minimise(problem, ranges, x.clone(), f64::INFINITY, budget).map(|(end, hessian)| (end.x, hessian))
    };
    let minimum = KinkedMinimum::at(&kinked.minorant(&last.x, last.width, last.distance), &x, lowest, budget)?;
    let value = kinked.model.formula.value(&x).clamp(minimum.value().lo, minimum.value().hi);
    let (bounds, attained) = Bounds::of_kinked(&minimum);
    let evidence = Evidence { attained: Some(attained), ..Evidence::without_proof(Some(value), None, bounds, false) };
    let is_on_a_kink = kinked.offsets(&x).iter().any(|z| z.abs() <= ON_THE_KINK * last.width);
    (is_on_a_kink && Claim::of(&evidence, &request.standard).is_proved()).then(|| Findings {
        minima: vec![Minimum::new(Found { x: x.clone(), value }, Classification::of(Verdict::Nonsmooth))],
        verified: Some(x),
        evidence,
        effort: Effort::none(Stop::Work),
    })
}

/// `None` unless the model is [`Kinked`] and convex, and its minimum is on a kink and is proved.
pub fn solve(model: &Model, request: &Request, budgets: &Budgets) -> Option<Findings> {
    let budget = &budgets.searching;
    let attempt = || {
        let kinked = Kinked::of(model)?;
        let ranges = model.ranges();
        let (last, before) = budget.account(Activity::Method("rounded kinks"), |tally| {
            follow(&kinked, &ranges, request.search.start.as_deref(), budget).inspect(|_| tally.gains = 1)
        })?;
        let x = predicted(model, &before, &last.x, 0.0);
        budget.account(Activity::Contractor("strong convexity"), |tally| {
            proved(&kinked, &ranges, &last, x, request, budget).inspect(|_| tally.gains = 1)
        })
    };
    budget.attempt(attempt)?
}
