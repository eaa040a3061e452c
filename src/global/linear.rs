//! Solves a linear program, with integers or without, by the simplex method and branch and cut alone.

use super::check::Minimum;
use super::outcome::{Effort, Findings};
use super::task::{Budgets, GAP_MARGIN, Request};
use crate::bound::LinearProof;
use crate::budget::{Activity, Budget};
use crate::claims::optimum::Evidence;
use crate::model::Model;
use crate::nlp::{Found, Nlp, scales};
use crate::outcome::{Stop, Verdict};
use crate::verify::{Classification, Multipliers, checked_value, classify_constrained};

/// The search takes only milliseconds on fewer variables, and lists other minima too.
const FEWEST_VARIABLES: usize = 21;
/// With no time limit, `prove` takes so many times the work of a plain run.
const PATIENCE_OF_A_PROOF: u64 = 8;
/// The interval operations for showing that the minimum is attained.
const ATTAINMENT_EFFORT: u64 = 1_000_000;

/// Whether [`solve`] is worth a try.
pub fn suits(model: &Model) -> bool {
    model.variables.len() >= FEWEST_VARIABLES && !model.rows.is_empty() && model.is_linear()
}

/// Branches until the gap is closed, the target is reached, or the work or the time is over. Returns the objective's spread
/// at the best point, and why it ended.
fn close_gap(nlp: &Nlp, proof: &mut LinearProof, request: &Request, budget: &Budget) -> (f64, Stop) {
    let patience = if request.is_for_proof() { PATIENCE_OF_A_PROOF } else { 1 };
    let most_work = if budget.has_deadline() { u64::MAX } else { patience * budget.interval_work() };
    let mut spread = None;
    let mut can_go_on = true;
    loop {
        spread = spread.or_else(|| proof.best_point().map(|x| scales::spread(nlp, x, budget)));
        let spread = spread.unwrap_or(0.0);
        let bounds = proof.bounds();
        let gap = GAP_MARGIN * request.standard.allowed_gap(bounds.upper(), spread);
        if bounds.is_empty() || bounds.are_within(gap) || !can_go_on || proof.work > most_work {
            return (spread, Stop::Work);
        } else if request.search.target.is_some_and(|target| bounds.upper() <= target) {
            return (spread, Stop::Target);
        } else if let Some(halt) = budget.halt() {
            return (spread, halt);
        }
        can_go_on = proof.branch(gap, budget);
    }
}

fn judged(nlp: &Nlp, x: &[f64], proposed: &[f64], budget: &Budget) -> Minimum {
    let at = Found { x: x.to_vec(), value: checked_value(nlp.tape(), &nlp.variables, x) };
    let multipliers = budget.attempt(|| Multipliers::at(nlp, x, proposed)).flatten();
    let values = multipliers.as_ref().map_or(proposed, |known| &known.values);
    let class = budget.attempt(|| classify_constrained(nlp, x, values, budget));
    Minimum { multipliers, ..Minimum::new(at, class.unwrap_or_else(|| Classification::of(Verdict::Unknown))) }
}

/// `None` if the search is needed after all: to show that the problem is unbounded, or that its best value lies on a strict
/// bound, or to find a point that no vertex gave.
pub fn solve(nlp: &Nlp, request: &Request, Budgets { searching, concluding }: &Budgets) -> Option<Findings> {
    let mut proof = searching.attempt(|| LinearProof::new(nlp))??;
    if !proof.has_integers() {
        proof.solve_for_a_vertex(searching);
    }
    let (spread, stop) =
        searching.account(Activity::Phase("proof"), |_| close_gap(nlp, &mut proof, request, searching));
    if proof.has_integers() {
        proof.solve_for_a_vertex(concluding);
    }
    let bounds = proof.bounds();
    let is_cut_short = stop != Stop::Work;
    if !(bounds.is_empty() || is_cut_short || (bounds.lower().is_finite() && bounds.upper().is_finite())) {
        return None;
    }
    let attained = proof.prove_attained(&concluding.with_interval_work(ATTAINMENT_EFFORT));
    let has_strict_bounds = nlp.variables.iter().any(|variable| variable.lower.strict || variable.upper.strict);
    if has_strict_bounds && attained.is_none() && !bounds.is_empty() && !is_cut_short {
        return None;
    }
    let best = concluding.account(Activity::Phase("check"), |_| {
        proof.best_point().map(|x| judged(nlp, x, &proof.multipliers, concluding))
    });
    let evidence = Evidence {
        attained,
        spread,
        has_rows: true,
        ..Evidence::without_proof(best.as_ref().map(|best| best.at.value), None, bounds, is_cut_short)
    };
    Some(Findings {
        minima: best.into_iter().collect(),
        verified: proof.best_point().map(<[f64]>::to_vec),
        evidence,
        effort: Effort { boxes: proof.nodes(), ..Effort::none(stop) },
    })
}
