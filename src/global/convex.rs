//! Solves a large convex problem by Newton's method alone, and proves the result. Nothing is compiled or searched.

use super::check::Minimum;
use super::outcome::{Effort, Findings};
use super::task::{Budgets, Request};
use crate::bound::{Bounds, ROUNDING_WIDTHS};
use crate::budget::{Activity, Budget, Stream};
use crate::claims::optimum::{Claim, Evidence};
use crate::interval::Interval;
use crate::ir::{Tape, ad};
use crate::local::convex::{Iterate, minimise};
use crate::model::Model;
use crate::model::convex::Convex;
use crate::nlp::{Found, Nlp, scales};
use crate::outcome::Stop;
use crate::verify::{ConvexMinimum, Feasible, Multipliers};

/// The search takes only milliseconds on a formula with no loop and fewer nodes, and tidies its answer too.
const FEWEST_NODES: usize = 500;
/// A sample has so many rows for each variable, and at least those for a few.
const ROWS_PER_VARIABLE: usize = 100;
const FEW_VARIABLES: usize = 10;

/// `None` unless the model is of the form of [`Convex`], and its minimum is proved.
pub fn solve(model: &Model, request: &Request, budgets: &Budgets) -> Option<Findings> {
    let budget = &budgets.searching;
    if model.formula.loops.is_empty() && model.formula.nodes.len() < FEWEST_NODES {
        return None;
    }
    let attempt = || {
        let problem = budget.account(Activity::Phase("structure"), |_| Convex::of(model))?;
        let ranges = model.ranges();
        let start = start(&problem.function, &ranges, request.search.start.as_deref())?;
        let (end, hessian) = budget.account(Activity::Method("convex Newton"), |tally| {
            let start = on_a_sample(model, &problem, &ranges, &start, budget).unwrap_or(start);
            minimise(&problem, &ranges, start, f64::INFINITY, budget).inspect(|_| tally.gains = 1)
        })?;
        budget.account(Activity::Contractor("strong convexity"), |tally| {
            proved(model, &problem, end, hessian, request, budget).inspect(|_| tally.gains = 1)
        })
    };
    budget.attempt(attempt)?
}

/// The first point with a value, of the given start and those nearest to all zeros and to all ones.
pub fn start(function: &Tape, ranges: &[Interval], given: Option<&[f64]>) -> Option<Vec<f64>> {
    if ranges.is_empty() || ranges.iter().any(|range| range.is_empty()) {
        return None;
    }
    let point = |(given, otherwise): (Option<&[f64]>, f64)| -> Vec<f64> {
        let wanted = |i: usize| given.map(|x| x[i]).filter(|x| !x.is_nan()).unwrap_or(otherwise);
        ranges.iter().enumerate().map(|(i, range)| wanted(i).clamp(range.lo, range.hi)).collect()
    };
    [(given, 0.0), (None, 0.0), (None, 1.0)].into_iter().map(point).find(|x| function.value(x).is_finite())
}

/// The minimum on a sample of long data, if that is a better start. Newton's first steps cost far less there.
fn on_a_sample(
    model: &Model,
    problem: &Convex,
    ranges: &[Interval],
    start: &[f64],
    budget: &Budget,
) -> Option<Vec<f64>> {
    if problem.is_quadratic {
        return None;
    }
    let formula =
        model.formula.on_a_sample(ROWS_PER_VARIABLE * start.len().max(FEW_VARIABLES), &budget.random(Stream::Rows))?;
    let sampled = Convex::of(&Model { formula: formula.into(), ..model.clone() })?;
    let (end, _) = minimise(&sampled, ranges, start.to_vec(), f64::INFINITY, budget)?;
    let [before, after] = [start, &end.x].map(|x| problem.function.value(x));
    (after < before).then_some(end.x)
}

/// A point next to `x` that is verified to meet the bounds and the rows.
fn feasible_near(model: &Model, x: &[f64]) -> Option<Feasible> {
    if model.rows.is_empty() {
        return Feasible::at(model, x);
    }
    Feasible::near(&Nlp::new(model.without_objective()).ok()?, x)
}

fn proved(
    model: &Model,
    problem: &Convex,
    end: Iterate,
    hessian: Vec<f64>,
    request: &Request,
    budget: &Budget,
) -> Option<Findings> {
    let point = feasible_near(model, &end.x)?;
    let x = point.x();
    let minimum = ConvexMinimum::at(problem, &model.variables, &point, &end.multipliers, &hessian, budget)?;
    let inner: f64 = problem.function.value(x);
    let value = problem.outer.value(&[inner]).clamp(minimum.value().lo, minimum.value().hi);
    let (bounds, attained, unique) = Bounds::of_convex(&minimum, 0.0);
    let mut evidence = Evidence {
        attained: Some(attained),
        unique: request.is_for_proof().then_some(unique),
        has_rows: !model.rows.is_empty(),
        ..Evidence::without_proof(Some(value), None, bounds, false)
    };
    // A value near zero leaves no relative gap, so rounding must excuse the one that there is.
    if !Claim::of(&evidence, &request.standard).is_proved() {
        let nlp = Nlp::new(model.clone()).ok()?;
        let (bounds, ..) = Bounds::of_convex(&minimum, ROUNDING_WIDTHS * nlp.rounding_error(x));
        evidence = Evidence { bounds, spread: scales::spread(&nlp, x, budget), ..evidence };
    }
    if !Claim::of(&evidence, &request.standard).is_proved() {
        return None;
    }

    // At a minimum, the objective's Hessian and multipliers are those of the function inside it times one slope.
    let slope = ad::gradient(&problem.outer, 1).values(&[inner])[1];
    let values: Vec<f64> = end.multipliers.iter().map(|multiplier| slope * multiplier).collect();
    let multipliers =
        (!values.is_empty()).then(|| Multipliers { is_unique: vec![true; values.len()], values, is_stationary: true });
    let best = Minimum::new(Found { x: x.to_vec(), value }, minimum.classify(problem, slope, budget));
    Some(Findings {
        minima: vec![Minimum { multipliers, ..best }],
        verified: Some(x.to_vec()),
        evidence,
        effort: Effort::none(Stop::Work),
    })
}
